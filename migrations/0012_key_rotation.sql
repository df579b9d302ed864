-- The secrets that a key had before it was rotated. They stay after their time, so that a refusal can say why.
create table replaced_keys (
    hash bytea primary key,
    key_id uuid not null references keys,
    works_until timestamptz not null
);
create trigger changed after insert or update or delete on replaced_keys execute function raise_registry_revision();

-- The requests with an Idempotency-Key that made or rotated a key, or made a subscription.
create table setup_requests (
    -- A digest of the operation and the Idempotency-Key.
    id uuid primary key,
    fingerprint uuid not null,
    -- The key or the subscription. Not a reference, since a repeat must not bring back one that was deleted.
    subject uuid not null,
    -- With the admin key that sent the request, this gives a key's secret again.
    salt bytea not null
);
