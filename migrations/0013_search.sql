-- An assignee is matched in any letter case.
drop index tickets_by_assignee;
create index tickets_by_assignee on tickets (lower(left(assignee, 100)), desk, status, can_breach, due_at, id)
    where assignee is not null;

-- Ids backwards, so that those with one ending lie together whatever their prefix.
create index tickets_by_ending on tickets (reverse(lower(right(id, 100))));
