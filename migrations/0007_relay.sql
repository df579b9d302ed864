-- The unmasked text of replies that handoffd has yet to send. A row goes when its reply ends.
create table unsent_replies (
    id uuid not null,
    ticket_id text collate "C" not null,
    body text not null,
    primary key (ticket_id, id)
);

-- When the ticket's oldest unsent reply can next be tried.
alter table tickets add column send_at timestamptz;
create index tickets_by_send on tickets (send_at) where send_at is not null;

-- The start of the receiver's answer. It could quote the ticket, so erasure drops it.
alter table deliveries add column answer text;
create index deliveries_with_answer on deliveries (position) where answer is not null;

-- The tickets that a connector looks at in its helpdesk from time to time, since callbacks get lost.
create table helpdesk_watches (
    target_id uuid not null references targets on delete cascade,
    ticket_id text collate "C" not null,
    look_at timestamptz not null,
    -- The last sign of life. Looks grow rarer as it recedes.
    active_at timestamptz not null,
    -- The helpdesk is known to lack something, or a callback could not be followed up.
    is_urgent boolean not null,
    primary key (target_id, ticket_id)
);
create index helpdesk_watches_by_time on helpdesk_watches (target_id, is_urgent, look_at);

insert into helpdesk_watches
select connector.id, tickets.id, now(), now(), false
from (select id, settings::json #>> '{channel,connector,settings,prefix}' as prefix
      from targets where strpos(settings, '"channel":{"connector":') > 0) connector
join tickets on starts_with(tickets.id, prefix) and substr(tickets.id, length(prefix) + 1) ~ '^[1-9][0-9]*$'
where status in ('queued', 'claimed');

-- Slack channels that have the default types also hear of a reply that could not be sent.
update targets
set settings = replace(settings, '"customer.wrote"]', '"customer.wrote","message.failed"]')
where strpos(settings, '"kind":"slack"') > 0
  and strpos(settings, '["handoff.created","ticket.transferred","ticket.reopened","sla.at_risk","sla.breached",'
                       '"double_reply.detected","customer.wrote"]') > 0;
