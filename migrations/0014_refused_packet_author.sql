-- A give-up carries a refused packet only if the same key wrote it. The packet's event has the name of that key, and
-- names need not be unique. So the author is the only agent key with that name, or else the key that started the rescue
-- timer, if it has that name. A packet with neither is carried by no give-up.
update tickets
set state = left(state, -1) || ',"refused_packet_author":"' || author.key_id || '"}'
from (select t.id,
             coalesce(case when count(*) = 1 then min(k.id::text) end,
                      min(k.id::text) filter (where strpos(t.state, '"sender":"' || k.id || '","from":'
                                                           || to_json(e.actor)::text || ',"consent":') > 0)) as key_id
      from tickets t
      join events e on e.ticket_id = t.id and e.version = t.refusal_version
      join keys k on k.caller::json ->> 'name' = e.actor and k.caller::json ->> 'role' = 'agent'
      group by t.id) author
where tickets.id = author.id and author.key_id is not null;
