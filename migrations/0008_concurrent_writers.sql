-- Writers no longer take turns, so events can commit out of order. A replica of an earlier version
-- would skip some as it follows the feed. These renames make it fail instead.
alter table registry rename to settings_revision;
alter table target_progress rename column held_until to lease_until;
alter table tally_cursor rename column position to summed_to;
drop function begin_write, lock_writes;

-- The time keeps a number from being used twice when a failover has lost the latest change.
create or replace function raise_registry_revision() returns trigger language plpgsql as $$
begin
    update settings_revision
    set revision = greatest(revision + 1, (extract(epoch from clock_timestamp()) * 1000000)::bigint) where sole;
    return null;
end $$;

-- A change of settings waits for the writes that were decided under the old ones. Advisory locks are
-- keyed by an object of this schema, which keeps them apart from other programs' and other schemas'.
create function lock_settings(is_change boolean) returns void language plpgsql as $$
begin
    if is_change then
        perform pg_advisory_xact_lock('settings_revision'::regclass::int, 0);
    else
        perform pg_advisory_xact_lock_shared('settings_revision'::regclass::int, 0);
    end if;
end $$;

-- Before a writer draws numbers from a sequence, it takes a shared lock whose key is the sequence's last
-- value. Until it ends, `horizon` can therefore tell that numbers above that key may still appear.
-- A function sees what was committed while it waited for a lock; its calling statement does not.
create function start_write(decided_under bigint) returns boolean language plpgsql as $$
declare
    -- As an assignment, this needs no plan.
    held boolean :=
        pg_advisory_xact_lock_shared('settings_revision'::regclass::int, 0) is not null
        and pg_advisory_xact_lock_shared('events_seq_seq'::regclass::int,
                                         coalesce(pg_sequence_last_value('events_seq_seq'), 0)::bit(32)::int) is not null
        and pg_advisory_xact_lock_shared('tallies_seq_seq'::regclass::int,
                                         coalesce(pg_sequence_last_value('tallies_seq_seq'), 0)::bit(32)::int) is not null;
    current bigint;
begin
    select revision into current from settings_revision where sole;
    return require_unchanged(current = decided_under) and held;
end $$;

-- Every number up to this one is committed or will never be. Read the rows in a later snapshot.
create function horizon(sequence regclass) returns bigint language plpgsql as $$
declare
    drawn bigint := coalesce(pg_sequence_last_value(sequence), 0);
begin
    -- A key holds the low 32 bits of a number that is close to `drawn`.
    return drawn + least(0, (
        select min((objid::bigint - drawn)::bit(32)::int) from pg_locks
        where locktype = 'advisory' and classid = sequence and objsubid = 2
          and database = (select oid from pg_database where datname = current_database())));
end $$;

-- The last event within the horizon. A number that was drawn and not used can be drawn again after a crash,
-- so a reader's place is always an event.
create function feed_head(out head_seq bigint, out head_id uuid) language plpgsql as $$
declare
    settled bigint := horizon('events_seq_seq');
begin
    select seq, id into head_seq, head_id from events where seq <= settled order by seq desc limit 1;
end $$;

-- One row, which the readiness probe rewrites.
create table readiness (
    sole boolean primary key default true check (sole),
    padding text not null
);
alter table readiness alter column padding set storage external;
