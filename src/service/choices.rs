//! What a person may choose from when acting on a ticket.

use std::collections::BTreeSet;

use super::Service;
use crate::domain::{
    desk::Desk,
    key::{Audience, Caller},
    problem::{Code, Problem},
};

pub struct Choices {
    /// Where the key may send a ticket, without the desks that are restricted from it.
    pub desks: Vec<Desk>,
    /// Who is signed in with a key that sees one of the human desks among those.
    pub people: BTreeSet<String>,
    pub has_reply_route: bool,
}

impl Service {
    pub async fn choices(&self, caller: &Caller, ticket_id: &str) -> Result<Choices, Problem> {
        caller.require(Audience::People)?;
        let settings = self.store.settings_cache.fresh().await?;
        let is_offered = |desk: &&Desk| !desk.restricted || caller.sees_desk(desk);
        let mut people = BTreeSet::new();
        for (key, names) in self.store.names_by_key().await? {
            match self.holder_of(key).await {
                Ok(holder) if settings.desks.active_human().filter(is_offered).any(|desk| holder.sees_desk(desk)) => {
                    people.extend(names);
                }
                Err(problem) if problem.code != Code::Unauthorized => return Err(problem),
                _ => {}
            }
        }
        let desks = settings.desks.active().filter(is_offered).map(|desk| caller.view_desk(desk, &settings.desks));
        let has_reply_route = settings.targets.reply_route(ticket_id).is_some();
        Ok(Choices { desks: desks.collect(), people, has_reply_route })
    }
}
