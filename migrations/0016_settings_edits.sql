-- Edits of the settings run one at a time under a lock of their own, which no ticket write waits for. An edit takes
-- the lock that blocks ticket writes only just before its commit.
create function lock_settings_edits() returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock('settings_revision'::regclass::int, 1);
end $$;
