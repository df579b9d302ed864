-- What tickets are looked up by, as 64-bit hashes. handoffd fills these in for stored rows, in this transaction.
alter table tickets
    add column customer_hash bigint,
    -- Of the last handoff. With none, they are 0 and the start of 1970.
    add column agent_hash bigint not null default 0,
    add column handed_off_at timestamptz not null default 'epoch';
create index tickets_by_customer on tickets (customer_hash) where customer_hash is not null;
-- The condition always holds. It keeps queries that do not state it off this index.
create index tickets_by_handoff on tickets (agent_hash, handed_off_at, id) where revision > 0;

-- The evidence ids of a handoff. Erasure sets it to null.
alter table events add column evidence_hashes bigint[];
-- A write only appends to the index's pending list. Every lookup reads that list, so it is kept short.
create index events_by_evidence on events using gin (evidence_hashes) with (gin_pending_list_limit = 256)
    where evidence_hashes is not null;
