-- One row. A search that stops at its bound gives a cursor that can name any ticket, so that cursor is encrypted. The
-- key protects nothing that this database does not hold in the clear.
create table cursor_key (
    sole boolean primary key default true check (sole),
    key text not null
);
insert into cursor_key values (true, gen_random_uuid()::text || gen_random_uuid()::text);
