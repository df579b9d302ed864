#!/usr/bin/env bash
# A customer wants 740 USD back, and the agent may refund 200. Start handoffd, then run this.
#
# HANDOFFD_URL names the service. The keys are HANDOFFD_ADMIN_KEY, HANDOFFD_AGENT_KEY and
# HANDOFFD_HELPDESK_KEY, or else those in the data folder's keys.env.
set -euo pipefail

url=${HANDOFFD_URL:-http://127.0.0.1:8080}
if [[ -z ${HANDOFFD_ADMIN_KEY:-} || -z ${HANDOFFD_AGENT_KEY:-} || -z ${HANDOFFD_HELPDESK_KEY:-} ]]; then
  data_home=${XDG_DATA_HOME:-$HOME/.local/share}
  if [[ $OSTYPE == darwin* ]]; then data_home="$HOME/Library/Application Support"; fi
  keys=${HANDOFFD_DATA_DIR:-$data_home/handoffd}/keys.env
  if [[ ! -r $keys ]]; then
    echo "Cannot read $keys. Start handoffd, or export the three keys named at the top of this script." >&2
    exit 1
  fi
  # shellcheck source=/dev/null
  . "$keys"
fi
admin=$HANDOFFD_ADMIN_KEY agent=$HANDOFFD_AGENT_KEY helpdesk=$HANDOFFD_HELPDESK_KEY
ticket=refund-$(date +%s)-$$

say() { printf '\n== %s\n' "$1"; }

# call STATUS_PATTERN KEY METHOD PATH [BODY]
call() {
  local answer status
  answer=$(curl -sS --max-time 30 -w '\n%{http_code}' -H "Authorization: Bearer $2" -X "$3" "${url%/}/v1$4" ${5:+-d "$5"})
  status=${answer##*$'\n'}
  printf '%s %s -> %s\n%s\n' "$3" "$4" "$status" "${answer%$'\n'*}"
  if [[ ! $status =~ ^($1)$ ]]; then
    echo "Expected $1, but got $status." >&2
    exit 1
  fi
}

say "An operator registers the desk for refunds above the agent's cap."
call '200|201' "$admin" PUT /desks/refund-exceptions '{
  "description": "Refunds above the cap of 200 USD, and exceptions to the refund policy.",
  "required_evidence": ["order"],
  "sla": {"within": "4h"}}'

say "The customer asks for 740 USD. The agent's run begins with that message."
call 200 "$agent" POST "/tickets/$ticket/inbound" '{"body": "Refund my order 9f3c in full.", "customer": "c-7731"}'

say "The agent records its reply, then may send it."
call 201 "$agent" POST "/tickets/$ticket/messages" '{"kind": "reply", "body": "I am looking at order 9f3c now."}'

say "740 is above its cap. Its first packet is vague, and the refusal says what to mend."
call 422 "$agent" POST /desks/refund-exceptions/handoffs '{
  "ticket_id": "'"$ticket"'",
  "packet": {"finish_line": "TBD", "evidence_ids": [], "next_action": "Please handle this.", "limits": "none"}}'

say "Its second packet is accepted. The desk owns the ticket, and the clock runs."
call 201 "$agent" POST /desks/refund-exceptions/handoffs '{
  "ticket_id": "'"$ticket"'",
  "packet": {
    "finish_line": "Refund posted or written refusal citing the policy; ticket closed.",
    "evidence_ids": ["INV-441", {"kind": "order", "id": "9f3c", "note": "740 USD"}],
    "next_action": "Approve or refuse the 740 USD refund on order 9f3c.",
    "limits": {"grants_refused": ["refund above 200"], "already_done": ["order checked"]}},
  "context": {"reason": "missing_grant", "asked": "Refund my order in full.", "promised": ["An answer today"]}}'

say "A late reply from the agent is refused, so it sends nothing."
call 409 "$agent" POST "/tickets/$ticket/messages" '{"kind": "reply", "body": "I can offer you 200 USD."}'

say "A person reads the note and claims the ticket. They have now seen version 6."
call 200 "$helpdesk" GET "/tickets/$ticket?format=text"
call 200 "$helpdesk" POST "/tickets/$ticket/claim"

say "The customer writes again. The agent is told to stop, and the ticket is marked as unanswered."
call 200 "$agent" POST "/tickets/$ticket/inbound" '{"body": "Stop, do not refund it. I would rather have a voucher."}'

say "The person has not seen that, so their resolve is refused."
call 409 "$helpdesk" POST "/tickets/$ticket/resolve" '{"summary": "Refund approved.", "version": 6}'

say "The note now begins with the customer's message. They send a voucher and resolve."
call 200 "$helpdesk" GET "/tickets/$ticket?format=text"
call 200 "$helpdesk" POST "/tickets/$ticket/resolve" '{"summary": "Sent voucher V-12 for 740 USD.", "version": 7}'

say "The customer returns. The ticket is queued again, and its note leads with what was already done."
call 200 "$agent" POST "/tickets/$ticket/inbound" '{"body": "Where do I find the voucher?"}'
call 200 "$helpdesk" GET "/tickets/$ticket?format=text"
