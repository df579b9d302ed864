-- One row for each `ticket.erased` event. The write that erases a ticket only inserts this row, and from then on no
-- query returns the text of the ticket's earlier events. The rows that hold that text are then cleared in chunks.
create table erasures (
    ticket_id text collate "C" not null,
    -- The version of the `ticket.erased` event.
    version bigint not null,
    is_pending boolean not null default true,
    -- Events up to this version, and idempotency keys up to this key, are cleared.
    cleared_version bigint not null default 0,
    cleared_key uuid not null default '00000000-0000-0000-0000-000000000000',
    primary key (ticket_id, version)
);
create index erasures_pending on erasures (ticket_id, version) where is_pending;

insert into erasures (ticket_id, version, is_pending)
select ticket_id, version, false from events where type = 'ticket.erased';

-- The ticket's version after the command, so that an erasure leaves the fingerprints of later commands.
alter table idempotency_keys add column version bigint not null default 0;

-- Version 0.2.0 stored a receiver's response that arrived after the erasure.
update deliveries set answer = null
where answer is not null and exists (
    select from events e join erasures on erasures.ticket_id = e.ticket_id and erasures.version > e.version
    where e.seq = deliveries.position);

update tickets
set state = regexp_replace(state, '("is_outdated":true,[^{}]*(?:"attempt":\{[^{}]*\}[^{}]*)?),"failure":\{"reason":"(?:[^"\\]|\\.)*","answer":(?:null|"(?:[^"\\]|\\.)*")\}', '\1')
where send_at is not null and strpos(state, '"is_outdated":true') > 0;
