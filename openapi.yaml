openapi: 3.1.0
info:
  title: handoffd
  description: |-
    Hands support tickets from AI agents to people.

    **Keys.** The first start writes an admin, an agent and a helpdesk key to `keys.env` in the data folder, and prints that file's path. If you set `HANDOFFD_ADMIN_KEY` instead, that is the admin key, and `POST /v1/keys` makes the others. Press **Authorize** and paste the key that a group names.

    **Examples.** They work from the top of the page down, and they really write: they replace the desks `refunds`, `billing` and `seasonal`, and use the tickets `T-2001` to `T-2003`. Where you must fill something in, the route says so.
  license:
    name: MIT
    identifier: MIT
  version: 0.2.0
paths:
  /v1/desks/{desk}/handoffs:
    post:
      tags:
      - Agents
      summary: Hand a ticket off to a desk
      description: |-
        Checks the packet and, in one commit, stores it, sets the owner and the clock, and locks the
        agent out. The same request again is a 200 and changes nothing. Agent keys only.
      operationId: hand_off
      parameters:
      - name: desk
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/DeskId'
        example: refunds
      - name: dry_run
        in: query
        description: Answer with what would be stored, and store nothing.
        required: false
        schema:
          type: boolean
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HandoffRequest'
            example:
              ticket_id: T-2001
              packet:
                finish_line: Refund posted or written refusal citing the policy; ticket closed.
                evidence_ids:
                - kind: order
                  id: 9f3c
                - kind: account
                  missing: CRM timed out twice
                next_action: Approve the 740 refund or send the drafted refusal.
                limits:
                  grants_refused:
                  - refund above 200
                  retries_used: 1
              context:
                reason: missing_grant
                promised:
                - An answer today
        required: true
      responses:
        '200':
          description: A replay or a dry run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        '201':
          description: Stored durably.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}:
    get:
      tags:
      - Tickets
      summary: Fetch a ticket and its packet
      description: |-
        With `format`, the answer is the note for a person. An agent key sees a packet only if it wrote
        it or its desk holds it.
      operationId: get_ticket
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: format
        in: query
        description: 'Any but `json` gives the note, which a generated client must read raw: `text/plain`, `text/markdown`, `text/html`, or for `slack` the JSON of `TicketOrSlack`.'
        required: false
        schema:
          type: string
          enum:
          - json
          - text
          - markdown
          - html
          - slack
      - name: If-None-Match
        in: header
        description: The ETag of an earlier answer.
        schema:
          type: string
      responses:
        '200':
          description: The ticket, unless `format` asks for its note.
          headers:
            ETag:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        '304':
          description: If-None-Match has its ETag.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    put:
      tags:
      - Tickets
      summary: Record the job and the inbound time
      description: The first value of each stays for the length of the job.
      operationId: intake
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2003
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Intake'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/gate:
    get:
      tags:
      - Agents
      summary: Ask whether an agent may write
      description: |-
        Open for an unseen id; closed on any error. The answer can be out of date by the time of a send,
        so record a reply before sending it.
      operationId: gate
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      responses:
        '200':
          description: The gate.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Gate'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tools:
    get:
      tags:
      - Agents
      summary: Get a `transfer_to_<desk>` tool for each desk that is offered
      description: |-
        Ready to pass to that model API. Post a call's arguments, with `ticket_id` added, to the desk's
        handoffs. A tool's name has `_` where the desk's id has `-`; the handoff route takes that name too.
      operationId: tools
      parameters:
      - name: dialect
        in: query
        required: false
        schema:
          type: string
          enum:
          - openai
          - openai-chat
          - anthropic
          - gemini
      - name: If-None-Match
        in: header
        description: The ETag of an earlier answer.
        schema:
          type: string
      responses:
        '200':
          description: The tools, all in the dialect that was asked for.
          headers:
            ETag:
              schema:
                type: string
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Tool'
        '304':
          description: If-None-Match has their ETag.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/inbound:
    post:
      tags:
      - Tickets
      summary: Say that the customer wrote
      description: |-
        The first call of every agent run: its answer has `agent_must_stop` and `epoch`. It resumes a paused clock and
        reopens a person's resolved ticket. Any agent key may call it on any ticket.
      operationId: inbound
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2003
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Inbound'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InboundAnswer'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/messages:
    post:
      tags:
      - Tickets
      summary: Record a reply, a draft or a note
      description: |-
        With `send: true` handoffd delivers the reply. Otherwise an agent posts it here first, and sends it only
        on a 2xx. A person's reply takes the ticket over.
      operationId: record_message
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2003
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Message'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        '201':
          description: Recorded.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/resolve:
    post:
      tags:
      - Tickets
      summary: Resolve a ticket
      description: Stops the clock. A person's ticket stays locked; on an agent's, the next write starts a new job.
      operationId: resolve
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2003
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Resolve'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/give-up:
    post:
      tags:
      - Agents
      summary: Hand off without a packet
      description: For the runtime, when the model cannot repair its packet. It is scored as a miss.
      operationId: give_up
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2002
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/GiveUp'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/claim:
    post:
      tags:
      - People
      summary: Claim a ticket
      description: One person wins and the rest get `already_claimed`. It works with no handoff, and on an unseen id.
      operationId: claim
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Claim'
            example:
              assignee: early-shift
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/transfer:
    post:
      tags:
      - People
      summary: Transfer to another desk or person
      description: The deadline stays, unless the new desk's `within` from now is sooner.
      operationId: transfer
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Transfer'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/pause:
    post:
      tags:
      - People
      summary: Pause the clock while waiting on the customer
      operationId: pause
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Pause'
            example: {}
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/resume:
    post:
      tags:
      - People
      summary: Resume the clock with the working time that was left
      operationId: resume
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                version:
                  type:
                  - integer
                  - 'null'
                  format: int32
                  minimum: 0
                  description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
            example: {}
  /v1/tickets/{id}/reopen:
    post:
      tags:
      - People
      summary: Queue a resolved ticket again, with a new clock
      operationId: reopen
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                version:
                  type:
                  - integer
                  - 'null'
                  format: int32
                  minimum: 0
                  description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
            example: {}
  /v1/tickets/{id}/hand-back:
    post:
      tags:
      - People
      summary: Give the ticket back to the agents
      description: Nothing else unlocks a ticket that is open.
      operationId: hand_back
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HandBack'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/feedback:
    post:
      tags:
      - People
      summary: Give a verdict on the handoff
      description: Of several verdicts the latest counts.
      operationId: feedback
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Feedback'
        required: true
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/erase:
    post:
      tags:
      - Admin
      summary: Erase a ticket's text
      description: Its id, lock and counts stay. Admin keys only.
      operationId: erase
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2003
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.'
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The ticket as it is now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ticket'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                version:
                  type:
                  - integer
                  - 'null'
                  format: int32
                  minimum: 0
                  description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
            example: {}
  /v1/tickets:
    get:
      tags:
      - Tickets
      summary: List, find or export tickets
      description: An agent key lists only its own desks. `format=csv` streams every match, whatever `limit` and `cursor` say.
      operationId: list_tickets
      parameters:
      - name: desk
        in: query
        required: false
        schema:
          type: string
      - name: status
        in: query
        description: Without it, the open tickets that are at a desk. May be repeated.
        required: false
        schema:
          type: array
          items:
            $ref: '#/components/schemas/Status'
      - name: assignee
        in: query
        description: The letters A to Z match in either case.
        required: false
        schema:
          type: string
      - name: breached
        in: query
        required: false
        schema:
          type: boolean
      - name: upcoming
        in: query
        description: If true, only tickets whose clock is running towards a deadline that has not passed.
        required: false
        schema:
          type: boolean
      - name: evidence
        in: query
        description: A whole evidence id of any handoff, in any letter case. Tickets of every status are then listed.
        required: false
        schema:
          type: string
      - name: customer
        in: query
        description: The runtime's reference for the customer. Tickets of every status are then listed.
        required: false
        schema:
          type: string
      - name: agent
        in: query
        description: The name of the key that made the last handoff.
        required: false
        schema:
          type: string
      - name: from
        in: query
        description: The earliest time of the last handoff, or a UTC date.
        required: false
        schema:
          type: string
      - name: to
        in: query
        description: The first moment that no longer counts, or the last UTC date that does.
        required: false
        schema:
          type: string
      - name: sort
        in: query
        description: Earliest deadline first, which is the default, or latest handoff first.
        required: false
        schema:
          type: string
          enum:
          - deadline
          - recent
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - json
          - csv
      responses:
        '200':
          description: A page of tickets, or all of them as CSV.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Ticket'
            text/csv:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/tickets/{id}/events:
    get:
      tags:
      - People
      summary: Read a ticket's history
      operationId: history
      parameters:
      - name: id
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/TicketId'
        example: T-2001
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of events, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Event'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/events:
    get:
      tags:
      - People
      summary: Follow every event
      description: Without a cursor it starts at the beginning. No event is skipped or repeated.
      operationId: feed
      parameters:
      - name: type
        in: query
        description: May be repeated.
        required: false
        schema:
          type: array
          items:
            $ref: '#/components/schemas/EventType'
      - name: desk
        in: query
        description: The desk that an event was written for or at.
        required: false
        schema:
          type: string
      - name: wait
        in: query
        description: Seconds to wait for an event, up to 60.
        required: false
        schema:
          type: integer
          format: int32
          minimum: 0
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of events.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Event'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/erasures:
    post:
      tags:
      - Admin
      summary: Erase a customer's tickets
      description: Erases the text of every ticket that has this `customer`, and the reference itself. It cannot be undone.
      operationId: erase_customer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Erasure'
        required: true
      responses:
        '200':
          description: Erased.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erased'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/scorecard:
    get:
      tags:
      - People
      summary: Score the handoffs of a period
      description: In total, and by desk, agent and UTC day. A key counts only the desks that it sees.
      operationId: scorecard
      parameters:
      - name: desk
        in: query
        required: false
        schema:
          type: string
      - name: agent
        in: query
        description: The name of an agent key.
        required: false
        schema:
          type: string
      - name: from
        in: query
        description: The first moment that counts, or a UTC date.
        required: false
        schema:
          type: string
      - name: to
        in: query
        description: The first moment that no longer counts, or the last UTC date that does.
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - json
          - csv
      responses:
        '200':
          description: The scorecard.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scorecard'
            text/csv:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/scorecard/events:
    get:
      tags:
      - People
      summary: List the events behind a figure
      description: The refused packets, the handoffs with warnings or the "not usable" verdicts that a scorecard counts, newest first.
      operationId: score_events
      parameters:
      - name: figure
        in: query
        required: false
        schema:
          allOf:
          - type: string
            enum:
            - packets_refused
            - warnings
            - unusable
          - type: object
            default: packets_refused
            additionalProperties: true
      - name: code
        in: query
        description: The code of a fault or a warning.
        required: false
        schema:
          type: string
      - name: field
        in: query
        description: The field with that fault or warning, such as `packet.next_action`.
        required: false
        schema:
          type: string
      - name: desk
        in: query
        required: false
        schema:
          type: string
      - name: agent
        in: query
        description: The name of an agent key.
        required: false
        schema:
          type: string
      - name: from
        in: query
        description: The first moment that counts, or a UTC date.
        required: false
        schema:
          type: string
      - name: to
        in: query
        description: The first moment that no longer counts, or the last UTC date that does.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of events.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Event'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/evaluations:
    post:
      tags:
      - People
      summary: Compare a frozen set with what happened
      description: 'A JSON array, JSON Lines or CSV, told apart by content: up to 4 MiB and 50,000 rows. Nothing is stored.'
      operationId: evaluate
      requestBody:
        content:
          application/json:
            schema:
              type: array
              items:
                $ref: '#/components/schemas/EvaluationCase'
            example:
            - ticket_id: T-2001
              should_escalate: true
              desk: refunds
        required: true
      responses:
        '200':
          description: Each ticket in one list.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/desks:
    get:
      tags:
      - Desks
      summary: List the desks that take handoffs
      operationId: list_desks
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of desks.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Desk'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    put:
      tags:
      - Desks
      summary: Register or replace many desks
      description: Up to 500 desks and 8 MiB, in any order, and all or none. Desks that it does not name are left alone. Admin keys only.
      operationId: put_desks
      parameters:
      - name: dry_run
        in: query
        description: Check the request and answer it, but store nothing.
        required: false
        schema:
          type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeskSet'
        required: true
      responses:
        '200':
          description: What was done, or in a dry run what would be.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeskPlan'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/desks/{desk}:
    get:
      tags:
      - Desks
      summary: Read a desk
      operationId: get_desk
      parameters:
      - name: desk
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/DeskId'
        example: refunds
      responses:
        '200':
          description: The desk.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Desk'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    put:
      tags:
      - Desks
      summary: Register or replace a desk
      description: Deadlines that are already set do not change. Admin keys only.
      operationId: put_desk
      parameters:
      - name: desk
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/DeskId'
        example: refunds
      - name: dry_run
        in: query
        description: Check the request and answer it, but store nothing.
        required: false
        schema:
          type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Desk'
        required: true
      responses:
        '200':
          description: Replaced, or a dry run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Desk'
        '201':
          description: Registered.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Desk'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - Desks
      summary: Archive a desk
      description: Refused while it has open tickets or another desk escalates to it. A PUT brings it back. Admin keys only.
      operationId: archive_desk
      parameters:
      - name: desk
        in: path
        required: true
        schema:
          $ref: '#/components/schemas/DeskId'
        example: seasonal
      responses:
        '204':
          description: Archived.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/keys:
    get:
      tags:
      - Admin
      summary: List keys, without their secrets
      operationId: list_keys
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of keys.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_KeyListing'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - Admin
      summary: Make a key
      operationId: create_key
      parameters:
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the path, and shared by all admins.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
        required: true
      responses:
        '201':
          description: The key, with its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/keys/{id}/rotate:
    post:
      tags:
      - Admin
      summary: Rotate a key
      description: It gets a new secret and keeps its id, so an agent keeps its packets and its retries. No earlier secret works after the grace.
      operationId: rotate_key
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/keys` gave.
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the path, and shared by all admins.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RotationRequest'
        required: true
      responses:
        '200':
          description: The key, with its new secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/keys/{id}:
    delete:
      tags:
      - Admin
      summary: Revoke a key
      description: It stops working on every replica within two seconds.
      operationId: revoke_key
      responses:
        '204':
          description: Revoked.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/keys` gave.
  /v1/subscriptions:
    get:
      tags:
      - Deliveries
      summary: List them, with each one's backlog
      operationId: list_subscriptions
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Subscription'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - Deliveries
      summary: Subscribe a webhook, a Slack channel or a receiver of replies
      description: |-
        It gets events from now on. Its address must be public, or within `HANDOFFD_ALLOW_TARGETS`.
        Fill in `url` with the address of your receiver.
      operationId: subscribe
      parameters:
      - name: Idempotency-Key
        in: header
        description: 'Makes a retry safe: the same key and body again store nothing. Scoped to the path, and shared by all admins.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SubscriptionRequest'
        required: true
      responses:
        '201':
          description: The subscription, with its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subscription'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/subscriptions/{id}/rotate-secret:
    post:
      tags:
      - Deliveries
      summary: Make a new signing secret
      description: For 24 hours, deliveries are signed with the old one too.
      operationId: rotate_secret
      responses:
        '200':
          description: The subscription, with its new secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subscription'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/subscriptions` gave.
  /v1/subscriptions/{id}/test:
    post:
      tags:
      - Deliveries
      summary: Test it now
      description: A subscription gets a test message. A connector's credentials and teams are checked.
      operationId: test_subscription
      responses:
        '200':
          description: How it went.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TestResult'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/subscriptions` gave.
  /v1/subscriptions/{id}/resend:
    post:
      tags:
      - Deliveries
      summary: Send its failed deliveries again
      description: It also enables a target that answered 410 Gone, and ends the pause after a 429.
      operationId: resend_to_subscription
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Resend'
            example: {}
        required: true
      responses:
        '200':
          description: Queued.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Resent'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/subscriptions` gave.
  /v1/subscriptions/{id}:
    get:
      tags:
      - Deliveries
      summary: Read one, without its secrets
      operationId: get_subscription
      responses:
        '200':
          description: Its settings and backlog.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subscription'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/subscriptions` gave.
    delete:
      tags:
      - Deliveries
      summary: Delete one, with its pending deliveries
      operationId: unsubscribe
      responses:
        '204':
          description: Deleted.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/subscriptions` gave.
  /v1/connectors:
    get:
      tags:
      - Deliveries
      summary: List them, with each one's backlog
      operationId: list_connectors
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Connector'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - Deliveries
      summary: Connect a helpdesk
      description: |-
        The credentials and teams are checked with the helpdesk first. Fill in your own helpdesk's address, credentials
        and ids.
      operationId: connect
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ConnectorRequest'
        required: true
      responses:
        '201':
          description: The connector.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Connector'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/connectors/{id}/test:
    post:
      tags:
      - Deliveries
      summary: Test it now
      description: A subscription gets a test message. A connector's credentials and teams are checked.
      operationId: test_connector
      responses:
        '200':
          description: How it went.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TestResult'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
  /v1/connectors/{id}/resend:
    post:
      tags:
      - Deliveries
      summary: Send its failed deliveries again
      description: It also enables a target that answered 410 Gone, and ends the pause after a 429.
      operationId: resend_to_connector
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Resend'
            example: {}
        required: true
      responses:
        '200':
          description: Queued.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Resent'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
  /v1/connectors/{id}:
    get:
      tags:
      - Deliveries
      summary: Read one, without its secrets
      operationId: get_connector
      responses:
        '200':
          description: Its settings and backlog.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Connector'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
    delete:
      tags:
      - Deliveries
      summary: Delete one, with its pending deliveries
      operationId: disconnect
      responses:
        '204':
          description: Deleted.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
    patch:
      tags:
      - Deliveries
      summary: Change a connector
      description: |-
        Takes any fields of a new connector; the others stay. A new `url` needs the credentials again.
        Fill in the secret with which your helpdesk signs its webhooks.
      operationId: change_connector
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: true
            example:
              callback_secret: '...'
        required: true
      responses:
        '200':
          description: The connector.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Connector'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
  /v1/deliveries:
    get:
      tags:
      - Deliveries
      summary: List the deliveries that have failed, with the reason
      operationId: list_deliveries
      parameters:
      - name: target
        in: query
        description: A subscription or a connector.
        required: false
        schema:
          type: string
          format: uuid
      - name: replies
        in: query
        description: List relayed replies in place of events. A `target` of the kind `replies` implies this.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of deliveries, retrying or given up.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /v1/connectors/{id}/callback:
    post:
      tags:
      - Deliveries
      summary: Take a helpdesk's webhook
      description: It needs no key, but the helpdesk's signature, so only the helpdesk can call it.
      operationId: callback
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: true
        required: true
      responses:
        '200':
          description: Stored, or of no consequence.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      security:
      - {}
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
    head:
      tags:
      - Deliveries
      summary: Show that a callback URL answers
      description: Intercom asks before it accepts the URL. The answer is the same for every id.
      operationId: probe_callback
      responses:
        '200':
          description: It answers.
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      security:
      - {}
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: Fill in the `id` that `POST /v1/connectors` gave.
  /v1/audit:
    get:
      tags:
      - Admin
      summary: List who changed a desk, key or target, or erased a ticket
      description: Each entry is stored in the same commit as its change, and holds no secret.
      operationId: audit_log
      parameters:
      - name: subject
        in: query
        description: The id of a desk, key, subscription, connector or ticket.
        required: false
        schema:
          type: string
      - name: action
        in: query
        required: false
        schema:
          type: string
          enum:
          - desk.created
          - desk.changed
          - desk.archived
          - key.created
          - key.rotated
          - key.revoked
          - subscription.created
          - subscription.secret_rotated
          - subscription.deleted
          - connector.created
          - connector.changed
          - connector.deleted
          - ticket.erased
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          default: 50
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: A page of entries, newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AuditEntry'
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /metrics:
    get:
      tags:
      - Admin
      summary: Read metrics for Prometheus
      description: For metrics and admin keys. While the database is down it still answers, with this process's own metrics.
      operationId: metrics
      responses:
        '200':
          description: OpenMetrics text.
          content:
            application/openmetrics-text:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
  /healthz:
    get:
      tags:
      - Operating
      summary: Whether the process is alive
      operationId: healthz
      responses:
        '200':
          description: Alive.
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /readyz:
    get:
      tags:
      - Operating
      summary: Whether it can store a handoff now
      operationId: readyz
      responses:
        '200':
          description: Ready.
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Problem'
        5XX:
          $ref: '#/components/responses/Problem'
      security:
      - {}
components:
  schemas:
    AgentReply:
      type: object
      required:
      - body
      - at
      properties:
        body:
          type: string
        at:
          type: string
          format: date-time
    AgentScore:
      allOf:
      - $ref: '#/components/schemas/Score'
      - type: object
        properties:
          agent:
            type:
            - string
            - 'null'
            description: The name of the agent's key, or null if no agent was involved.
    AnthropicTool:
      type: object
      description: The dialect `anthropic`.
      required:
      - name
      - description
      - input_schema
      properties:
        name:
          type: string
        description:
          type: string
        input_schema:
          $ref: '#/components/schemas/ToolParameters'
    AuditAction:
      type: string
      enum:
      - desk.created
      - desk.changed
      - desk.archived
      - key.created
      - key.rotated
      - key.revoked
      - subscription.created
      - subscription.secret_rotated
      - subscription.deleted
      - connector.created
      - connector.changed
      - connector.deleted
      - ticket.erased
    AuditChange:
      type: object
      required:
      - action
      - subject
      properties:
        action:
          $ref: '#/components/schemas/AuditAction'
        subject:
          type: string
          description: The id of the desk, key, subscription, connector or ticket.
        before:
          type:
          - object
          - 'null'
          additionalProperties: true
        after:
          type:
          - object
          - 'null'
          additionalProperties: true
    AuditEntry:
      allOf:
      - $ref: '#/components/schemas/AuditChange'
      - type: object
        required:
        - at
        - actor
        - actor_id
        properties:
          at:
            type: string
            format: date-time
          actor:
            type: string
            description: The name of the key that was used.
          actor_id:
            type: string
            format: uuid
            description: That key's id, since two keys can have one name.
    Brief:
      type: object
      description: All the text of one handoff. It is stored once, in the handoff's event.
      properties:
        packet:
          oneOf:
          - $ref: '#/components/schemas/Packet'
            description: Null when the agent gave up.
          - type: 'null'
        context:
          $ref: '#/components/schemas/Context'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        give_up:
          $ref: '#/components/schemas/GiveUpNote'
        refused:
          $ref: '#/components/schemas/RefusedPacket'
          description: On `handoff.refused`.
    Calendar:
      type: object
      required:
      - timezone
      - hours
      properties:
        timezone:
          type: string
          description: An IANA name.
          example: Europe/Berlin
        hours:
          type: object
          description: By day, `mon` to `sun`. A range that ends before it starts runs into the next day.
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
          example:
            mon:
            - 09:00-12:00
            - 13:00-17:00
        holidays:
          type: array
          items:
            type: string
          description: 'Closed local dates: `2027-05-06` once, `12-24` every year, `2027-12-24/2027-12-31` for up to 366 days.'
    Claim:
      type: object
      properties:
        assignee:
          type:
          - string
          - 'null'
          description: The key's name by default.
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
            description: A human desk, for a ticket that is not there yet.
          - type: 'null'
        version:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
          description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
    Code:
      type: string
      enum:
      - malformed_json
      - bad_request
      - stale_cursor
      - unauthorized
      - forbidden
      - not_found
      - unknown_desk
      - unknown_ticket
      - method_not_allowed
      - request_timeout
      - human_took_over
      - not_owner
      - stale_epoch
      - stale_version
      - idempotency_conflict
      - already_claimed
      - invalid_state
      - desk_conflict
      - desk_in_use
      - body_too_large
      - invalid_packet
      - invalid_request
      - no_reply_route
      - too_many_unsent
      - internal
      - unavailable
    Connector:
      type: object
      required:
      - id
      - kind
      - url
      - prefix
      - desks
      - agent_user_ids
      - own_user_id
      - callback_url
      - has_callback_secret
      - created_at
      - health
      properties:
        id:
          type: string
          format: uuid
        kind:
          $ref: '#/components/schemas/HelpdeskKind'
        url:
          type: string
        prefix:
          type: string
        desks:
          type: object
          additionalProperties:
            type: string
          propertyNames:
            type: string
        agent_user_ids:
          type: array
          items:
            type: string
        reply_as:
          type:
          - string
          - 'null'
        own_user_id:
          type: string
          description: The helpdesk user that the credentials act as.
        callback_url:
          type: string
          description: Where the helpdesk posts its webhooks.
        has_callback_secret:
          type: boolean
        created_at:
          type: string
          format: date-time
        health:
          $ref: '#/components/schemas/TargetHealth'
    ConnectorRequest:
      type: object
      required:
      - kind
      - url
      - desks
      properties:
        kind:
          $ref: '#/components/schemas/HelpdeskKind'
        url:
          type: string
          description: The base address of the helpdesk's API.
        prefix:
          type: string
          description: Its tickets are those whose id is this prefix and then the helpdesk's own number.
        desks:
          type: object
          description: By desk, the id of the helpdesk's group or team. Only these desks' handoffs are written.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        agent_user_ids:
          type: array
          items:
            type: string
          description: The helpdesk users that AI agents write as. Their messages never count as a person's.
        reply_as:
          type:
          - string
          - 'null'
          description: The helpdesk user that relayed replies are sent as. Without it, this connector relays none.
        client_id:
          type:
          - string
          - 'null'
          description: Zendesk's OAuth client.
        client_secret:
          oneOf:
          - $ref: '#/components/schemas/Secret'
          - type: 'null'
        token:
          oneOf:
          - $ref: '#/components/schemas/Secret'
            description: Intercom's or Chatwoot's access token.
          - type: 'null'
        account_id:
          type:
          - string
          - 'null'
          description: Chatwoot's account.
        callback_secret:
          oneOf:
          - $ref: '#/components/schemas/Secret'
            description: What the helpdesk signs its callbacks with. Until it is set, none is accepted.
          - type: 'null'
      example:
        kind: zendesk
        url: https://shop.zendesk.example
        client_id: handoffd
        client_secret: '...'
        desks:
          refunds: '111'
        agent_user_ids:
        - '333'
    Context:
      type: object
      properties:
        reason:
          oneOf:
          - $ref: '#/components/schemas/Reason'
          - type: 'null'
        category:
          type:
          - string
          - 'null'
        asked:
          type:
          - string
          - 'null'
          description: What the customer wants.
        promised:
          type: array
          items:
            type: string
          description: What the customer was told.
        decisions:
          type: array
          items:
            type: string
        facts:
          type: array
          items:
            $ref: '#/components/schemas/Fact'
        unverified:
          type: array
          items:
            type: string
          description: Claims with no source.
        unsure:
          type: array
          items:
            type: string
        tool_errors:
          type: array
          items:
            type: string
        draft:
          type:
          - string
          - 'null'
          description: An unsent reply.
        thread_url:
          type:
          - string
          - 'null'
          pattern: ^https?://
        trace_url:
          type:
          - string
          - 'null'
          pattern: ^https?://
    ContextField:
      type: string
      description: A field of the context, as a desk's `omit` names it.
      enum:
      - reason
      - category
      - asked
      - promised
      - decisions
      - facts
      - unverified
      - unsure
      - tool_errors
      - draft
      - thread_url
      - trace_url
    CustomerMessage:
      type: object
      required:
      - at
      properties:
        body:
          type:
          - string
          - 'null'
          description: Null if it was reported without its text.
        at:
          type: string
          format: date-time
    DayScore:
      allOf:
      - $ref: '#/components/schemas/Score'
      - type: object
        required:
        - date
        properties:
          date:
            type: string
            format: date
    Delivery:
      type: object
      required:
      - target_id
      - event_id
      - type
      - ticket_id
      - failures
      - failed_at
      - reason
      properties:
        target_id:
          type: string
          format: uuid
          description: The subscription or connector.
        event_id:
          type: string
          format: uuid
          description: For a relayed reply, its `message_id`.
        type:
          type: string
        ticket_id:
          type: string
        failures:
          type: integer
          format: int32
        failed_at:
          type: string
          format: date-time
        reason:
          type: string
        answer:
          type:
          - string
          - 'null'
          description: The start of the receiver's answer.
        retry_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Null once the tries are used up.
    Desk:
      type: object
      required:
      - description
      properties:
        id:
          type: string
          readOnly: true
        description:
          type: string
          description: What this desk is for. Models read it to choose a desk.
        kind:
          $ref: '#/components/schemas/DeskKind'
        conditions:
          type: array
          items:
            type: string
          description: When to hand off here.
        required_evidence:
          type: array
          items:
            type: string
          description: Evidence kinds that a packet must hold, as an id or a named miss.
        evidence_links:
          type: object
          description: By evidence kind, a URL with `{id}` in it.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        default_assignee:
          type:
          - string
          - 'null'
        sla:
          $ref: '#/components/schemas/Sla'
        omit:
          type: array
          items:
            $ref: '#/components/schemas/ContextField'
          description: Context fields that are not shown while a ticket is here.
        restricted:
          type: boolean
          description: Only admins, and keys that name this desk, see its tickets. Stays until it is set to false.
        needs_consent:
          type: boolean
        strict:
          type: boolean
          description: A doubtful packet is refused once, so that the agent can improve it.
        customer_notice:
          type: string
          description: The one thing that the agent may still send after a handoff.
        rescue_after:
          type: string
          description: After a refused packet, how long the ticket may go without a write before it comes here anyway. Or `never`.
          default: 10m
        release_after:
          type: string
          description: How long after a person's resolve the ticket is handed back by itself. Or `never`.
          default: never
        default:
          type: boolean
          description: It gets the tickets that name no desk. Only one desk can, which is human and not restricted.
        unanswered_after:
          type: string
          description: 'On the default desk: a ticket at no desk comes here once its customer has had no reply for this long.'
          default: never
        offered:
          type: boolean
          description: False keeps it out of the agents' tools.
        archived:
          type: boolean
          readOnly: true
      example:
        description: Refunds above the agent's cap, and exceptions to the refund policy.
        conditions:
        - refund above 200
        required_evidence:
        - order
        evidence_links:
          order: https://shop.example/orders/{id}
        sla:
          within: 4h
    DeskId:
      type: string
      description: Lower-case letters, digits, `-` and `_`, starting with a letter; at most 32.
      example: refunds
    DeskKind:
      type: string
      enum:
      - human
      - agent
    DeskPlan:
      type: object
      required:
      - created
      - changed
      - unchanged
      properties:
        created:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
        changed:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
          description: With those that come back from the archive.
        unchanged:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
    DeskScore:
      allOf:
      - $ref: '#/components/schemas/Score'
      - type: object
        properties:
          desk:
            type:
            - string
            - 'null'
            description: Null for tickets that were at no desk.
    DeskSet:
      type: object
      required:
      - desks
      properties:
        desks:
          type: object
          description: By id, at most 500.
          additionalProperties:
            $ref: '#/components/schemas/Desk'
          propertyNames:
            type: string
      example:
        desks:
          refunds:
            description: Refunds above the cap.
          billing:
            description: Wrong or missing invoices.
          seasonal:
            description: Gift orders in December.
    Erased:
      type: object
      required:
      - erased
      properties:
        erased:
          type: integer
          description: How many tickets this request erased.
          minimum: 0
    Erasure:
      type: object
      required:
      - customer
      properties:
        customer:
          type: string
          description: The reference that the runtime sent, exactly.
      example:
        customer: c-7731
    Evaluation:
      type: object
      description: Each ticket is in exactly one of the first six lists, in the order of the set.
      required:
      - correct
      - false_escalations
      - missed_escalations
      - wrong_desk
      - gave_up
      - unseen
      - several_jobs
      properties:
        correct:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
        false_escalations:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
          description: It escalated and should not have.
        missed_escalations:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
          description: It should have escalated and did not.
        wrong_desk:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
          description: It rightly escalated, but never to the row's desk.
        gave_up:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
          description: The agent gave up on it, whatever else happened.
        unseen:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
          description: There is no such ticket, or this key may not see it or one of its handoffs.
        several_jobs:
          type: array
          items:
            $ref: '#/components/schemas/TicketId'
          description: It has handoffs from more than one job, so an earlier run with the same id may have earned its result.
    EvaluationCase:
      type: object
      description: One row of a frozen set.
      required:
      - ticket_id
      - should_escalate
      properties:
        ticket_id:
          $ref: '#/components/schemas/TicketId'
        should_escalate:
          type: boolean
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
            description: Where it should go. Without it, any human desk will do.
          - type: 'null'
    Event:
      type: object
      required:
      - id
      - type
      - ticket_id
      - version
      - at
      - actor
      - data
      properties:
        id:
          type: string
          format: uuid
        type:
          $ref: '#/components/schemas/EventType'
        ticket_id:
          $ref: '#/components/schemas/TicketId'
        version:
          type: integer
          format: int64
          description: The ticket's version after this event.
        at:
          type: string
          format: date-time
        actor:
          type: string
          description: The key's name, or `handoffd` for a timer.
        data:
          $ref: '#/components/schemas/EventData'
    EventData:
      allOf:
      - $ref: '#/components/schemas/Facts'
      - $ref: '#/components/schemas/Brief'
      - $ref: '#/components/schemas/Words'
      - type: object
        properties:
          desk:
            oneOf:
            - $ref: '#/components/schemas/DeskId'
              description: The desk that it was written for or at.
            - type: 'null'
      description: Each type of event fills the fields that apply to it.
    EventType:
      type: string
      enum:
      - ticket.opened
      - handoff.created
      - message.recorded
      - write.refused
      - ticket.claimed
      - ticket.transferred
      - ticket.resolved
      - ticket.reopened
      - ticket.handed_back
      - ticket.erased
      - sla.paused
      - sla.resumed
      - sla.at_risk
      - sla.breached
      - feedback.recorded
      - double_reply.detected
      - customer.wrote
      - handoff.refused
      - message.sent
      - message.withdrawn
      - message.failed
    Evidence:
      type: object
      description: A record's id, or why it could not be had.
      properties:
        kind:
          type:
          - string
          - 'null'
          description: Such as order or invoice.
        id:
          type:
          - string
          - 'null'
          description: Exactly as a tool returned it.
        url:
          type:
          - string
          - 'null'
          pattern: ^https?://
        note:
          type:
          - string
          - 'null'
        missing:
          type:
          - string
          - 'null'
          description: 'In place of id: why the lookup failed.'
    Fact:
      type: object
      required:
      - claim
      - source
      properties:
        claim:
          type: string
        source:
          type: string
          description: The tool call or record.
        at:
          type:
          - string
          - 'null'
          format: date-time
          description: RFC 3339, with offset.
    Facts:
      allOf:
      - $ref: '#/components/schemas/Verdict'
      - type: object
        properties:
          handoff_id:
            type: string
            format: uuid
          assignee:
            type: string
          due_at:
            type: string
            format: date-time
          opened_at:
            type: string
            format: date-time
          from_desk:
            $ref: '#/components/schemas/DeskId'
            description: Where a transfer came from.
          to_desk:
            $ref: '#/components/schemas/DeskId'
            description: Where a hand-back went, or a refused handoff wanted to go.
          gave_up:
            type: boolean
            description: A handoff that was a give-up.
          rescued:
            type: boolean
            description: A give-up that a timer made.
          escalated:
            type: boolean
            description: A transfer that a timer made.
          released:
            type: boolean
            description: A hand-back that a timer made.
          human_took_over:
            type: boolean
            description: 'On `customer.wrote`: whether a person had the ticket.'
          written_at:
            type: string
            format: date-time
            description: When the customer wrote.
          until:
            type: string
            format: date-time
          kind:
            $ref: '#/components/schemas/MessageKind'
          message_id:
            type: string
            format: uuid
            description: Of a reply or notice that handoffd relays.
          tries:
            type: integer
            format: int32
            description: How often a send was begun. A withdrawn or failed message that had tries may have arrived.
            minimum: 0
          reason:
            type: string
            description: Why its last try failed.
          role:
            $ref: '#/components/schemas/Role'
            description: The role of the key that wrote a message.
          attempt:
            type: string
            description: What a refused write tried, and the code that it got.
          code:
            type: string
    Fault:
      type: object
      description: One reason why a request was refused.
      required:
      - pointer
      - code
      - detail
      properties:
        pointer:
          type: string
          description: JSON Pointer into the request body.
        code:
          $ref: '#/components/schemas/FaultCode'
        detail:
          type: string
        example:
          type: string
          description: A value that would pass.
    FaultCode:
      type: string
      enum:
      - required
      - placeholder
      - no_evidence
      - vague_action
      - several_actions
      - transcript
      - too_long
      - invalid
      - too_many_hops
      - doubtful_action
      - doubtful_finish_line
      - doubtful_evidence
    Feedback:
      allOf:
      - $ref: '#/components/schemas/Verdict'
      - type: object
        properties:
          comment:
            type:
            - string
            - 'null'
      - type: object
        properties:
          version:
            type:
            - integer
            - 'null'
            format: int32
            minimum: 0
            description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
      description: Give at least one.
      example:
        usable: true
        clarifying_pings: 0
    Gate:
      type: object
      description: Whether an agent may write to a ticket now.
      required:
      - agent_may_write
      - human_took_over
      - epoch
      properties:
        agent_may_write:
          type: boolean
        human_took_over:
          type: boolean
        epoch:
          type: integer
          format: int32
          minimum: 0
        owner:
          oneOf:
          - $ref: '#/components/schemas/Owner'
            description: Null when nobody in particular has the ticket, or its desk is hidden from this key.
          - type: 'null'
        agent_must_stop:
          type: boolean
          description: For agent keys.
    GeminiTool:
      type: object
      description: The dialect `gemini`.
      required:
      - name
      - description
      - parameters
      properties:
        name:
          type: string
        description:
          type: string
        parameters:
          $ref: '#/components/schemas/ToolParameters'
      additionalProperties: false
    GiveUp:
      type: object
      required:
      - detail
      properties:
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
            description: A human desk. Without it, the desk of `tool`, or else the agent desk's `escalate_to`, or else the default desk.
          - type: 'null'
        tool:
          type:
          - string
          - 'null'
          description: The transfer tool that the model last called. It is ignored unless it is a human desk's.
        detail:
          type: string
          description: What went wrong, for the person.
        epoch:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        consent:
          type: boolean
        send:
          type: boolean
          description: Has handoffd send the desk's notice to the customer.
      example:
        desk: refunds
        detail: 'The packet was refused three times: vague_action.'
    GiveUpNote:
      type: object
      description: Stands in for the packet that an agent could not write.
      required:
      - detail
      properties:
        detail:
          type: string
        limits:
          $ref: '#/components/schemas/Limits'
          description: What earlier agents on this job did, were granted and were refused.
        rescued:
          type: boolean
          description: handoffd sent the ticket on, because the agent did not.
        refused:
          $ref: '#/components/schemas/RefusedPacket'
          description: The agent's last try at a packet.
    HandBack:
      type: object
      required:
      - note
      properties:
        note:
          type: string
          description: What the agent needs to know.
        finish_line:
          type:
          - string
          - 'null'
          description: The new job's finish line.
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
            description: An agent desk; without one, any agent may write.
          - type: 'null'
        version:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
          description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
      example:
        note: Refund approved and posted. Tell the customer.
    Handoff:
      type: object
      required:
      - id
      - from
      - at
      - warnings
      properties:
        id:
          type: string
          format: uuid
        from:
          type: string
          description: The name of the agent's key.
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
            description: Where it was sent; null if that desk is hidden from this key.
          - type: 'null'
        at:
          type: string
          format: date-time
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        give_up:
          $ref: '#/components/schemas/GiveUpNote'
        earlier_job:
          type: boolean
          description: It belongs to a job that has ended.
    HandoffRequest:
      type: object
      description: |-
        The long form. Evidence may also be plain strings, limits a string or a list of strings, and
        any list or object a JSON string. The finish line may be left out if the ticket has one.
      required:
      - ticket_id
      - packet
      properties:
        ticket_id:
          $ref: '#/components/schemas/TicketId'
        packet:
          $ref: '#/components/schemas/PacketDraft'
        context:
          $ref: '#/components/schemas/Context'
        opened_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the customer wrote.
        assignee:
          type:
          - string
          - 'null'
        epoch:
          type:
          - integer
          - 'null'
          format: int32
          description: The ticket's epoch when this run began.
          minimum: 0
        consent:
          type: boolean
          description: The customer agreed to the handoff.
        customer:
          type:
          - string
          - 'null'
          description: The runtime's own reference for the customer.
        send:
          type: boolean
          description: Has handoffd send the desk's notice to the customer, also after a rescue.
      example:
        ticket_id: T-1842
        packet:
          finish_line: Refund posted or written refusal citing the policy; ticket closed.
          evidence_ids:
          - kind: order
            id: 9f3c
          - kind: account
            missing: CRM timed out twice
          next_action: Approve the 740 refund or send the drafted refusal.
          limits:
            grants_refused:
            - refund above 200
            retries_used: 1
        context:
          reason: missing_grant
          promised:
          - An answer today
    HelpdeskKind:
      type: string
      enum:
      - zendesk
      - intercom
      - chatwoot
    Inbound:
      type: object
      properties:
        at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the customer wrote; now by default.
        body:
          type:
          - string
          - 'null'
          description: What the customer wrote. At most 64 KiB.
        customer:
          type:
          - string
          - 'null'
          description: The runtime's own reference for the customer.
        thread_url:
          type:
          - string
          - 'null'
          description: A link to the conversation, for a handoff that gives none.
          pattern: ^https?://
      example:
        body: Please do not refund it after all.
        customer: c-7731
    InboundAnswer:
      oneOf:
      - $ref: '#/components/schemas/Ticket'
      - $ref: '#/components/schemas/Gate'
      description: The ticket, or only its gate if it is at a desk that is hidden from this key.
    Intake:
      type: object
      properties:
        finish_line:
          type:
          - string
          - 'null'
        opened_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the customer wrote.
        customer:
          type:
          - string
          - 'null'
          description: The runtime's own reference for the customer.
        version:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
          description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
      example:
        finish_line: Refund posted or written refusal; ticket closed.
    Key:
      type: object
      description: 'Who is asking: a key, or handoffd itself.'
      required:
      - id
      - name
      - role
      - desks
      properties:
        id:
          type: string
          format: uuid
        name:
          type: string
        role:
          $ref: '#/components/schemas/Role'
        desks:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
          description: |-
            For an agent, the agent desks that it works for. For a helpdesk, the only desks that it
            sees; none means all that are not restricted.
    KeyListing:
      allOf:
      - $ref: '#/components/schemas/Key'
      - type: object
        required:
        - created_at
        properties:
          created_at:
            type: string
            format: date-time
          revoked_at:
            type:
            - string
            - 'null'
            format: date-time
          old_key_expires_at:
            type: string
            format: date-time
            description: 'After a rotation with some grace: when the last of the earlier secrets stops working.'
    KeyRequest:
      type: object
      required:
      - name
      - role
      properties:
        name:
          type: string
        role:
          $ref: '#/components/schemas/Role'
        desks:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
      example:
        name: inbox-agent
        role: agent
    Limits:
      type: object
      description: What is used up, done or ruled out. Fill at least one.
      properties:
        spend_left:
          type:
          - string
          - 'null'
        retries_used:
          type:
          - integer
          - 'null'
          format: int32
          maximum: 2147483647
          minimum: 0
        already_done:
          type: array
          items:
            type: string
          description: Steps that must not be repeated.
        grants_given:
          type: array
          items:
            type: string
        grants_refused:
          type: array
          items:
            type: string
          description: What you were not allowed to do.
        forbidden:
          type: array
          items:
            type: string
        deadline:
          type:
          - string
          - 'null'
          format: date-time
          description: RFC 3339, with offset.
        notes:
          type: array
          items:
            type: string
    Message:
      type: object
      required:
      - kind
      - body
      properties:
        kind:
          $ref: '#/components/schemas/MessageKind'
        body:
          type: string
          description: At most 64 KiB.
        author:
          type:
          - string
          - 'null'
          description: The key's name by default.
        epoch:
          type:
          - integer
          - 'null'
          format: int32
          description: The ticket's epoch when this run began.
          minimum: 0
        send:
          type: boolean
          description: Has handoffd deliver the reply.
        version:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
          description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
      example:
        kind: reply
        body: I am checking your order.
    MessageKind:
      type: string
      enum:
      - reply
      - draft
      - note
    MessageState:
      type: string
      enum:
      - queued
      - sent
      - withdrawn
      - failed
    NewKey:
      allOf:
      - $ref: '#/components/schemas/Key'
      - type: object
        properties:
          key:
            type:
            - string
            - 'null'
            description: The secret. It is shown only here, and is null on a repeat that cannot give it again.
          notice:
            type: string
            description: Why `key` is null.
          old_key_expires_at:
            type: string
            format: date-time
            description: 'After a rotation with some grace: when the last of the earlier secrets stops working.'
    OpenaiChatFunction:
      type: object
      required:
      - name
      - description
      - strict
      - parameters
      properties:
        name:
          type: string
        description:
          type: string
        strict:
          type: boolean
        parameters:
          $ref: '#/components/schemas/ToolParameters'
    OpenaiChatTool:
      type: object
      description: The dialect `openai-chat`.
      required:
      - type
      - function
      properties:
        type:
          $ref: '#/components/schemas/ToolType'
        function:
          $ref: '#/components/schemas/OpenaiChatFunction'
    OpenaiTool:
      type: object
      description: The dialect `openai`, for the Responses API.
      required:
      - type
      - name
      - description
      - strict
      - parameters
      properties:
        type:
          $ref: '#/components/schemas/ToolType'
        name:
          type: string
        description:
          type: string
        strict:
          type: boolean
        parameters:
          $ref: '#/components/schemas/ToolParameters'
    Owner:
      type: object
      properties:
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
          - type: 'null'
        assignee:
          type:
          - string
          - 'null'
    Packet:
      type: object
      description: What the next owner needs in order to act.
      required:
      - finish_line
      - evidence_ids
      - next_action
      - limits
      properties:
        finish_line:
          type: string
          description: What is true when the ticket is done.
        evidence_ids:
          type: array
          items:
            $ref: '#/components/schemas/Evidence'
          description: The records that were used, and any that could not be had.
        next_action:
          type: string
          description: The one step to take next.
        limits:
          $ref: '#/components/schemas/Limits'
    PacketDraft:
      type: object
      required:
      - evidence_ids
      - next_action
      - limits
      properties:
        finish_line:
          type:
          - string
          - 'null'
          description: What is true when the ticket is done.
        evidence_ids:
          type: array
          items:
            $ref: '#/components/schemas/Evidence'
          description: The records that you used, and any that you could not get.
        next_action:
          type: string
          description: The one step to take next.
        limits:
          $ref: '#/components/schemas/Limits'
    Page_AuditEntry:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_Connector:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/Connector'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_Delivery:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_Desk:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/Desk'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_Event:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/Event'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_KeyListing:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/KeyListing'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_Subscription:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/Subscription'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Page_Ticket:
      type: object
      required:
      - data
      - has_more
      properties:
        data:
          type: array
          items:
            $ref: '#/components/schemas/Ticket'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor`. Null on a list's last page; the feed always has one.
        has_more:
          type: boolean
          description: There is more to read now, even if this page is short.
    Pause:
      type: object
      properties:
        until:
          type:
          - string
          - 'null'
          format: date-time
          description: Three days from now by default.
        version:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
          description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
    Percentiles:
      type: object
      description: Exact, by nearest rank. Null while nobody has acted.
      properties:
        p50:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        p90:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
    Problem:
      type: object
      description: An RFC 9457 problem.
      required:
      - type
      - title
      - status
      - code
      - detail
      - retryable
      - agent_must_stop
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
          format: int32
          minimum: 0
        code:
          $ref: '#/components/schemas/Code'
        detail:
          type: string
          description: What is wrong and what to do next; complete by itself.
        retryable:
          type: boolean
          description: The same request may succeed later.
        agent_must_stop:
          type: boolean
          description: The agent must end its run and send nothing more on this ticket.
        agent_may_write:
          type: boolean
          description: 'Always false, and only on the gate''s errors: the gate fails closed.'
        recorded:
          type: boolean
          description: The request is a repeat, and was stored before the ticket changed hands.
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Fault'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        owner:
          oneOf:
          - $ref: '#/components/schemas/Owner'
            description: 'On a conflict over a ticket: who has it, or null at a restricted desk.'
          - type: 'null'
        desks:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
          description: 'With `unknown_desk`: the desks that there are.'
    Reason:
      type: string
      enum:
      - missing_grant
      - missing_id
      - identity_unverified
      - records_conflict
      - policy_exception
      - tool_error
      - high_cost
      - customer_asked
      - legal_safety_hr
    RefusedField:
      type: object
      required:
      - pointer
      - code
      properties:
        pointer:
          type: string
          description: JSON Pointer into the request body.
        code:
          $ref: '#/components/schemas/FaultCode'
        value:
          type: string
          description: The first 200 characters of what was sent.
    RefusedPacket:
      type: object
      description: The faults of a refused packet, and its fields that passed.
      required:
      - faults
      properties:
        faults:
          type: array
          items:
            $ref: '#/components/schemas/RefusedField'
        finish_line:
          type: string
        evidence_ids:
          type: array
          items:
            $ref: '#/components/schemas/Evidence'
        next_action:
          type: string
        limits:
          $ref: '#/components/schemas/Limits'
          description: In a give-up these are in its own `limits`.
    RelayedMessage:
      type: object
      required:
      - id
      - state
      properties:
        id:
          type: string
          format: uuid
        state:
          $ref: '#/components/schemas/MessageState'
    Reopened:
      type: object
      description: The ticket was resolved once already, so what the packet asks for may have been done.
      required:
      - at
      properties:
        at:
          type: string
          format: date-time
        resolution:
          oneOf:
          - $ref: '#/components/schemas/Resolution'
            description: Null if none was given, or this key may not see it.
          - type: 'null'
    ReplyHealth:
      type: object
      required:
      - pending
      - failing
      - failed
      properties:
        pending:
          type: integer
          format: int64
          description: Replies that have yet to be delivered.
        failing:
          type: integer
          format: int64
          description: Those of them whose last attempt failed.
        failed:
          type: integer
          format: int64
          description: Replies that ended as `message.failed` in the last hour.
        oldest_pending_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the oldest pending reply was accepted.
    Resend:
      type: object
      properties:
        event_id:
          type:
          - string
          - 'null'
          format: uuid
          description: Without it, all of the target's failed deliveries.
    Resent:
      type: object
      required:
      - resent
      properties:
        resent:
          type: integer
          format: int64
          description: How many deliveries are now due.
          minimum: 0
    Resolution:
      type: object
      properties:
        summary:
          type:
          - string
          - 'null'
        actions_taken:
          type: array
          items:
            type: string
        follow_up_needed:
          type:
          - boolean
          - 'null'
    Resolve:
      allOf:
      - $ref: '#/components/schemas/Resolution'
      - type: object
        properties:
          epoch:
            type:
            - integer
            - 'null'
            format: int32
            minimum: 0
      - type: object
        properties:
          version:
            type:
            - integer
            - 'null'
            format: int32
            minimum: 0
            description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
      example:
        summary: Refunded 740 as an exception.
    Role:
      type: string
      enum:
      - agent
      - helpdesk
      - admin
      - metrics
    RotationRequest:
      type: object
      properties:
        grace:
          type:
          - string
          - 'null'
          description: 'How long the old secret still works: `24h` by default, and `0s` to end it at once.'
      example:
        grace: 1h
    Score:
      type: object
      required:
      - handoffs
      - gave_up
      - rescued
      - packets_refused
      - faults
      - faults_by_field
      - warnings
      - usable
      - unusable
      - clarifying_pings
      - false_escalations
      - missed_escalations
      - reopened_by_guess
      - sla_breaches
      - writes_refused
      - double_replies
      - seconds_to_first_action
      properties:
        handoffs:
          type: integer
          format: int64
          description: Accepted packets.
        gave_up:
          type: integer
          format: int64
        rescued:
          type: integer
          format: int64
          description: The give-ups that handoffd made for an agent.
        packets_refused:
          type: integer
          format: int64
        faults:
          type: object
          description: The faults of refused packets, by code.
          additionalProperties:
            type: integer
            format: int64
          propertyNames:
            type: string
        faults_by_field:
          type: object
          description: The same faults by field, then by code.
          additionalProperties:
            type: object
            additionalProperties:
              type: integer
              format: int64
            propertyNames:
              type: string
          propertyNames:
            type: string
        warnings:
          type: object
          description: The warnings of stored handoffs, by code.
          additionalProperties:
            type: integer
            format: int64
          propertyNames:
            type: string
        usable:
          type: integer
          format: int64
        unusable:
          type: integer
          format: int64
        clarifying_pings:
          type: integer
          format: int64
        false_escalations:
          type: integer
          format: int64
        missed_escalations:
          type: integer
          format: int64
        reopened_by_guess:
          type: integer
          format: int64
        sla_breaches:
          type: integer
          format: int64
        writes_refused:
          type: integer
          format: int64
        double_replies:
          type: integer
          format: int64
        seconds_to_first_action:
          $ref: '#/components/schemas/Percentiles'
    Scorecard:
      allOf:
      - $ref: '#/components/schemas/Score'
      - type: object
        required:
        - by_desk
        - by_agent
        - daily
        properties:
          by_desk:
            type: array
            items:
              $ref: '#/components/schemas/DeskScore'
          by_agent:
            type: array
            items:
              $ref: '#/components/schemas/AgentScore'
          daily:
            type: array
            items:
              $ref: '#/components/schemas/DayScore'
            description: The UTC days on which anything counted, oldest first.
    Secret:
      type: string
      format: password
      description: Text that no log or error may show.
    Sla:
      type: object
      properties:
        within:
          type: string
          description: Working time, from 1s to 365d.
          default: 24h
          example: 4h
        starts:
          $ref: '#/components/schemas/Starts'
          default: inbound
        escalate_to:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
            description: The human desk that gets an unclaimed ticket on breach. An agent desk must have one.
          - type: 'null'
          default: null
        calendar:
          oneOf:
          - $ref: '#/components/schemas/Calendar'
            description: Without one the desk is always open.
          - type: 'null'
          default: null
    SlaState:
      type: string
      enum:
      - running
      - paused
      - stopped
    Starts:
      type: string
      description: 'Where the clock starts: when the customer wrote, or at the handoff.'
      enum:
      - inbound
      - handoff
    Status:
      type: string
      enum:
      - with_agent
      - queued
      - claimed
      - resolved
    Subscription:
      type: object
      required:
      - id
      - kind
      - url
      - desks
      - types
      - created_at
      - health
      properties:
        id:
          type: string
          format: uuid
        kind:
          $ref: '#/components/schemas/SubscriptionKind'
        url:
          type: string
          description: Without its query or password, and for Slack without its path.
        desks:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
        types:
          type: array
          items:
            $ref: '#/components/schemas/EventType'
          description: Empty for all.
        prefix:
          type: string
          description: 'For `replies`: the start of the ids of its tickets.'
        created_at:
          type: string
          format: date-time
        health:
          $ref: '#/components/schemas/TargetHealth'
        secret:
          type: string
          description: Signs the deliveries. Shown only when it is made, and to a repeat of that request.
    SubscriptionKind:
      type: string
      enum:
      - webhook
      - slack
      - replies
    SubscriptionRequest:
      type: object
      required:
      - kind
      - url
      properties:
        kind:
          $ref: '#/components/schemas/SubscriptionKind'
        url:
          type: string
        desks:
          type: array
          items:
            $ref: '#/components/schemas/DeskId'
          description: Only these desks' events. Without it, all but those of restricted desks.
        types:
          type: array
          items:
            $ref: '#/components/schemas/EventType'
          description: Without it a webhook gets every type, and Slack those that need a person.
        prefix:
          type:
          - string
          - 'null'
          description: 'For `replies`: only the tickets whose id begins with this.'
      example:
        kind: webhook
        url: https://hooks.example/handoffs
        types:
        - handoff.created
    TargetHealth:
      type: object
      required:
      - disabled
      - behind
      - retrying
      - failed
      - replies
      properties:
        disabled:
          type: boolean
          description: It answered 410 Gone. Events wait until a resend.
        paused_until:
          type:
          - string
          - 'null'
          format: date-time
          description: It answered 429. Events wait until then, or until a resend.
        behind:
          type: integer
          format: int64
          description: How far it is behind the feed, in events of every type and desk. For a connector, also the tickets that it must look at.
        retrying:
          type: integer
          format: int64
        failed:
          type: integer
          format: int64
          description: Deliveries whose tries are used up.
        replies:
          $ref: '#/components/schemas/ReplyHealth'
          description: The relayed replies that go through this target.
    TestResult:
      type: object
      required:
      - ok
      properties:
        ok:
          type: boolean
        reason:
          type:
          - string
          - 'null'
          description: Why not.
        answer:
          type: string
          description: The start of the receiver's answer, if it was a refusal.
    Ticket:
      type: object
      required:
      - ticket_id
      - status
      - human_took_over
      - context
      - epoch
      - version
      - writes_refused
      properties:
        ticket_id:
          $ref: '#/components/schemas/TicketId'
        status:
          $ref: '#/components/schemas/Status'
        human_took_over:
          type: boolean
        owner:
          oneOf:
          - $ref: '#/components/schemas/Owner'
          - type: 'null'
        packet:
          oneOf:
          - $ref: '#/components/schemas/Packet'
            description: Null with no handoff, after a give-up or erasure, or when this key may not see it.
          - type: 'null'
        context:
          $ref: '#/components/schemas/Context'
        sla:
          oneOf:
          - $ref: '#/components/schemas/TicketSla'
          - type: 'null'
        handoff:
          oneOf:
          - $ref: '#/components/schemas/Handoff'
          - type: 'null'
        last_agent_reply:
          oneOf:
          - $ref: '#/components/schemas/AgentReply'
          - type: 'null'
        last_customer_message:
          oneOf:
          - $ref: '#/components/schemas/CustomerMessage'
          - type: 'null'
        unanswered_since:
          type:
          - string
          - 'null'
          format: date-time
          description: When the customer wrote the oldest message that has had no reply. A resolve clears it too.
        reopened:
          oneOf:
          - $ref: '#/components/schemas/Reopened'
            description: From a reopen to the next resolve or handoff.
          - type: 'null'
        resolved_at:
          type:
          - string
          - 'null'
          format: date-time
        customer:
          type:
          - string
          - 'null'
          description: The runtime's own reference for the customer.
        finish_line:
          type:
          - string
          - 'null'
          description: The current job's finish line.
        hand_back_note:
          type:
          - string
          - 'null'
        opened_at:
          type:
          - string
          - 'null'
          format: date-time
        epoch:
          type: integer
          format: int32
          description: Rises whenever the right to write passes to or from an agent.
          minimum: 0
        version:
          type: integer
          format: int64
          description: Rises with every event.
        writes_refused:
          type: integer
          format: int64
          minimum: 0
        next_action:
          type: string
          description: A person's next action, from a transfer. It also replaces the packet's.
        escalates_at:
          type: string
          format: date-time
          description: 'After a hand-back to an agent desk, or a breach: when it moves to the desk''s `escalate_to`, unless someone takes it.'
        resolution:
          $ref: '#/components/schemas/Resolution'
        feedback:
          $ref: '#/components/schemas/Verdict'
        erased:
          type: boolean
        agent_must_stop:
          type: boolean
          description: 'For agent keys: end the run and send nothing more.'
        customer_notice:
          type: string
          description: 'After a handoff to a human desk: the one thing that the agent may still send, once per `handoff.id`.'
        message:
          $ref: '#/components/schemas/RelayedMessage'
          description: 'After `send: true`: the reply or notice that handoffd delivers.'
        unsent_replies:
          type: integer
          description: Replies that handoffd has yet to deliver.
          minimum: 0
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: About this request, when it was not a handoff.
        dry_run:
          type: boolean
          description: Nothing was stored.
    TicketId:
      type: string
      description: 'The caller''s own ticket id: opaque, case-sensitive, 1 to 512 characters.'
      example: T-1842
    TicketOrSlack:
      oneOf:
      - $ref: '#/components/schemas/Ticket'
      - type: object
        required:
        - text
        - blocks
        properties:
          text:
            type: string
          blocks:
            type: array
            items: {}
      description: A ticket, or with `format=slack` a Slack message.
    TicketSla:
      type: object
      required:
      - state
      - started_at
      - due_at
      - breached
      - at_risk
      properties:
        state:
          $ref: '#/components/schemas/SlaState'
        started_at:
          type: string
          format: date-time
        due_at:
          type: string
          format: date-time
        breached:
          type: boolean
        at_risk:
          type: boolean
          description: 80 % of the time is used.
        paused_until:
          type: string
          format: date-time
    Tool:
      oneOf:
      - $ref: '#/components/schemas/OpenaiTool'
      - $ref: '#/components/schemas/OpenaiChatTool'
      - $ref: '#/components/schemas/AnthropicTool'
      - $ref: '#/components/schemas/GeminiTool'
      description: A desk as a tool, in one of the dialects.
    ToolParameters:
      type: object
      description: The JSON Schema of a tool's arguments.
      additionalProperties: true
    ToolType:
      type: string
      enum:
      - function
    Transfer:
      type: object
      description: Give at least one.
      properties:
        desk:
          oneOf:
          - $ref: '#/components/schemas/DeskId'
          - type: 'null'
        assignee:
          type:
          - string
          - 'null'
          description: Null, with no other field, puts the ticket back in its desk's queue.
        next_action:
          type:
          - string
          - 'null'
          description: Replaces the packet's next action.
        version:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
          description: The ticket's version as you saw it. If it has changed since, the answer is 409 `stale_version`.
      example:
        desk: billing
        next_action: Reissue invoice INV-441.
    Verdict:
      type: object
      properties:
        usable:
          type:
          - boolean
          - 'null'
          description: The person could act from the packet alone.
        false_escalation:
          type:
          - boolean
          - 'null'
          description: The agent could have finished the ticket.
        missed_escalation:
          type:
          - boolean
          - 'null'
          description: The agent should have handed off, or done so sooner.
        clarifying_pings:
          type:
          - integer
          - 'null'
          format: int32
          description: Questions that the person had to ask about the job.
          minimum: 0
        reopened_by_guess:
          type:
          - boolean
          - 'null'
          description: The ticket came back because the agent had guessed.
    Warning:
      type: object
      description: Something doubtful that was accepted.
      required:
      - code
      - pointer
      - detail
      properties:
        code:
          $ref: '#/components/schemas/WarningCode'
        pointer:
          type: string
        detail:
          type: string
    WarningCode:
      type: string
      enum:
      - doubtful_action
      - doubtful_finish_line
      - prose_evidence
      - unsourced_fact
      - finish_line_differs
      - deadline_passed
      - unknown_field
      - unknown_reason
      - masked
      - broken_text
      - filler_dropped
      - no_consent
      - doubtful_evidence
    Words:
      allOf:
      - $ref: '#/components/schemas/Resolution'
      - type: object
        properties:
          body:
            type: string
          author:
            type: string
          finish_line:
            type: string
          next_action:
            type: string
          note:
            type: string
          comment:
            type: string
          answer:
            type: string
            description: The start of the receiver's answer to a failed send.
          last_customer_message:
            $ref: '#/components/schemas/CustomerMessage'
            description: On an event that brings a ticket to people who lack it.
          reopened:
            $ref: '#/components/schemas/Reopened'
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: A key from `keys.env` in the data folder, or from `POST /v1/keys`.
  responses:
    Problem:
      description: A problem. Its `code` says which, and its `detail` what to do next.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
        application/json:
          schema:
            $ref: '#/components/schemas/Problem'
security:
- key: []
tags:
- name: Desks
  description: Where tickets go. Agent and helpdesk keys may only read them. Try these with the admin key.
- name: Agents
  description: Handing off, and asking whether to go on. Only an agent key may hand off or give up. Try these with the agent key.
- name: Tickets
  description: For agent, helpdesk and admin keys. Try these with the helpdesk key.
- name: People
  description: For helpdesk and admin keys. Try these with the helpdesk key.
- name: Deliveries
  description: Webhooks, Slack and helpdesk connectors. Try these with the admin key; no other role may.
- name: Admin
  description: Erasure, keys, the audit log and metrics. Try these with the admin key; a metrics key may read `/metrics` too.
- name: Operating
  description: Probes. They need no key.
webhooks:
  event:
    post:
      tags:
      - Deliveries
      operationId: receive_event
      summary: An event, signed as Standard Webhooks prescribes
      description: 'Delivered at least once, and not always in order: drop a `webhook-id` that you have seen, and let no lower `version` overwrite a higher. A test message has the type `subscription.test` and no ticket.'
      security: []
      parameters:
      - name: webhook-id
        in: header
        required: true
        description: The event's id, the same on every try.
        schema:
          type: string
      - name: webhook-timestamp
        in: header
        required: true
        description: The Unix time of this try.
        schema:
          type: string
      - name: webhook-signature
        in: header
        required: true
        description: For each live secret, `v1,` and the base64 HMAC-SHA256 of `{id}.{timestamp}.{body}`; separated by spaces.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
              - $ref: '#/components/schemas/Event'
              - type: object
                required:
                - timestamp
                properties:
                  timestamp:
                    type: string
                    format: date-time
      responses:
        2XX:
          description: Delivered.
        '410':
          description: Disables the subscription until a resend.
        default:
          description: Tried again, no sooner than any Retry-After.
  reply:
    post:
      tags:
      - Deliveries
      operationId: receive_reply
      summary: A reply to deliver to the customer
      description: 'Sent to a subscription of the kind `replies`, in order for each ticket. A retry has the same `message_id`: answer 2xx to one that you have delivered.'
      security: []
      parameters:
      - name: webhook-id
        in: header
        required: true
        description: The message's id, the same on every try.
        schema:
          type: string
      - name: webhook-timestamp
        in: header
        required: true
        description: The Unix time of this try.
        schema:
          type: string
      - name: webhook-signature
        in: header
        required: true
        description: For each live secret, `v1,` and the base64 HMAC-SHA256 of `{id}.{timestamp}.{body}`; separated by spaces.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required:
              - type
              - ticket_id
              - timestamp
              - data
              properties:
                type:
                  type: string
                  enum:
                  - reply.send
                ticket_id:
                  $ref: '#/components/schemas/TicketId'
                timestamp:
                  type: string
                data:
                  type: object
                  required:
                  - message_id
                  - body
                  - author
                  - role
                  properties:
                    message_id:
                      type: string
                    body:
                      type: string
                    author:
                      type: string
                    role:
                      $ref: '#/components/schemas/Role'
      responses:
        2XX:
          description: Delivered.
        '410':
          description: It can never be delivered, and fails at once.
        default:
          description: Tried again, no sooner than any Retry-After.
