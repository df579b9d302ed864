//! Decides whether a customer, a person or a bot wrote a Zendesk comment. Reads and callbacks share this rule.

use serde_json::Value;

use crate::{
    domain::helpdesk::Author,
    outbound::helpdesk::api::{HelpdeskApi, id_of, text},
};

/// Reads a user id. Returns `None` for Zendesk's system user, whose id is -1.
pub fn user_id(value: &Value) -> Option<String> {
    id_of(value).filter(|id| id.parse::<u64>().is_ok_and(|id| id > 0))
}

pub fn name_of(user: &Value, id: &str) -> String {
    match text(&user["name"]).trim() {
        "" => format!("Zendesk user {id}"),
        name => name.into(),
    }
}

pub struct Commenter {
    pub id: String,
    pub name: String,
    /// `None` if Zendesk did not give the user's role.
    pub is_staff: Option<bool>,
}

impl Commenter {
    /// Returns `None` if the comment must be ignored.
    pub fn author(&self, api: &HelpdeskApi, ticket: &Value, is_public: bool) -> Option<Author> {
        let matches_field = |field: &str| id_of(&ticket[field]).is_some_and(|id| id == self.id);
        if !api.is_person(&self.id) {
            // Ignore an AI agent's private notes, so that one which quotes a marker is not mistaken for the
            // connector's.
            return (is_public || self.id == api.connector.own_user_id).then_some(Author::Bot);
        }
        let person = api.author(&self.id, &self.name);
        if !is_public {
            // A private comment counts only from staff, because Zendesk also makes a stranger's email a private
            // comment.
            return self.is_staff.unwrap_or_else(|| matches_field("assignee_id")).then_some(person);
        }
        // A member of staff who requested the ticket is its customer. Any other user whose role is unknown counts as
        // staff, because a needless lock does less harm than a missed takeover.
        let is_customer =
            self.is_staff == Some(false) || (matches_field("requester_id") && !matches_field("assignee_id"));
        Some(if is_customer { Author::Customer } else { person })
    }
}
