-- Who changed a setting or erased a ticket. It holds no secret and none of a ticket's text, and is never trimmed.
create table audit_log (
    seq bigint generated always as identity primary key,
    at timestamptz not null,
    actor_id uuid not null,
    actor text not null,
    action text collate "C" not null,
    subject text collate "C" not null,
    before text,
    after text
);
-- `seq + 0` keeps a filtered list off the primary key, where a rare value means a full scan.
create index audit_log_by_subject on audit_log (subject, (seq + 0));
create index audit_log_by_action on audit_log (action, (seq + 0)) where action <> '';
