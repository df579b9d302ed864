-- Every accepted command uses up its Idempotency-Key, also one that makes no event.
create table idempotency_keys (
    key uuid not null,
    -- Of the request. Erasure sets it to null, since it could confirm a guess at the text.
    fingerprint uuid,
    ticket_id text collate "C" not null,
    primary key (ticket_id, key)
);
insert into idempotency_keys select retry_key, fingerprint, ticket_id from events where retry_key is not null;
alter table events drop column retry_key, drop column fingerprint;

alter table tickets
    -- The events that hold the customer's last message and the last refused packet.
    add column customer_version bigint,
    add column refusal_version bigint,
    -- What `release_after` and `unanswered_after` count from.
    add column waiting_since timestamptz;

update tickets
set waiting_since = timestamptz 'epoch' + substring(state from '"moved_at":(\d+)')::bigint * interval '1 microsecond'
where status = 'resolved' and human_took_over and desk <> '';
create index tickets_by_wait on tickets (desk, waiting_since) where waiting_since is not null;

-- Retention now reaches tickets that lie quiet with an agent at no desk.
update tickets
set quiet_since = last.at,
    state = left(state, -1) || ',"quiet_since":' || (extract(epoch from last.at) * 1000000)::bigint || '}'
from (select t.id, e.at, e.type
      from tickets t, lateral (select at, type from events where ticket_id = t.id order by version desc limit 1) e
      where t.status = 'with_agent' and t.desk = '') last
where tickets.id = last.id and last.type <> 'ticket.erased';

-- Breached tickets that wait in a queue are woken once, to schedule their next escalation.
update tickets set wake_at = due_at where status = 'queued' and can_breach and wake_at is null;

-- Slack channels that have the default types also get the customer's further messages.
update targets
set settings = replace(settings, '"double_reply.detected"]', '"double_reply.detected","customer.wrote"]')
where strpos(settings, '"kind":"slack"') > 0 and strpos(settings,
    '["handoff.created","ticket.transferred","ticket.reopened","sla.at_risk","sla.breached","double_reply.detected"]') > 0;
