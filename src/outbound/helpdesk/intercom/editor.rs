//! Changes an Intercom conversation by adding parts to it. Intercom has no conditional write, and a part can assign or
//! reopen as a side effect, so each step uses the state that the previous request returned.

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Intercom, UNASSIGNED, assignee_id, has_id, parts, read_response};
use crate::{
    domain::helpdesk::{Assignee, RemoteState, RemoteStatus},
    outbound::{CallError, RetryPolicy, helpdesk::api::text},
};

pub struct Editor<'a> {
    intercom: &'a Intercom,
    ticket: &'a str,
    seen: &'a RemoteState,
    /// `state`, `teammate` and `team` come from Intercom's latest response.
    state: String,
    teammate: Option<String>,
    team: Option<String>,
    /// Whether a part that this editor added reopened or unsnoozed the conversation as a side effect.
    was_reopened: bool,
}

impl<'a> Editor<'a> {
    pub fn new(intercom: &'a Intercom, ticket: &'a str, seen: &'a RemoteState) -> Self {
        let (state, teammate) = (state_of(seen).into(), teammate_of(seen).map(Into::into));
        Self { intercom, ticket, seen, state, teammate, team: seen.team.clone(), was_reopened: false }
    }

    pub async fn note(&mut self, html: String) -> Result<(), CallError> {
        self.add("reply", json!({"message_type": "note", "type": "admin", "body": html}), "writing the note").await
    }

    pub async fn reply(&mut self, author: &str, html: String) -> Result<(), CallError> {
        let part = json!({"message_type": "comment", "type": "admin", "admin_id": author, "body": html});
        self.add("reply", part, "sending the reply").await
    }

    pub async fn give_to_people(&mut self, team: Option<&str>, unassign: bool) -> Result<(), CallError> {
        self.open().await?;
        self.check_assignee_unchanged()?;
        let person_to_keep = self.seen.person().filter(|_| !unassign).map(|person| person.id.as_str());
        // Intercom keeps a teammate assigned alongside a team. Set the teammate first, so that unassigning does not
        // undo the team's automatic assignment.
        self.assign_teammate(person_to_keep).await?;
        if team.is_some() {
            self.assign_team(team).await?;
        }
        // A team with round-robin assignment replaces the teammate, so assign the person who must keep the ticket
        // again.
        if person_to_keep.is_some() { self.assign_teammate(person_to_keep).await } else { Ok(()) }
    }

    pub async fn give_to_bot(&mut self, user: Option<&str>, team: Option<&str>) -> Result<(), CallError> {
        if !self.seen.is_resolved() {
            self.open().await?;
        }
        self.check_assignee_unchanged()?;
        // Assign the bot's team, if it has one. Otherwise clear a desk's team, so the conversation leaves that inbox.
        let mut desks = self.intercom.api.connector.settings.desks.values();
        if team.is_some() || desks.any(|desk| Some(desk) == self.team.as_ref()) {
            ignore_permanent_error(self.assign_team(team).await)?;
        }
        let user = user.or(teammate_of(self.seen).filter(|_| self.seen.person().is_none()));
        // The bot's teammate account may have been deleted. In that case, leave the conversation unassigned.
        if ignore_permanent_error(self.assign_teammate(user).await)?.is_none() {
            self.assign_teammate(None).await?;
        }
        if self.seen.is_resolved() { self.undo_reopening().await } else { Ok(()) }
    }

    /// Reverts Intercom's default of assigning an unassigned conversation to the teammate who writes on it.
    pub async fn undo_self_assignment(&mut self, author: &str) -> Result<(), CallError> {
        if self.teammate.as_deref() != Some(author) || teammate_of(self.seen) == Some(author) {
            return Ok(());
        }
        self.assign_teammate(None).await?;
        if self.team.is_none() { self.assign_team(self.seen.team.as_deref()).await } else { Ok(()) }
    }

    /// Closes or snoozes the conversation again if this editor reopened it as a side effect.
    pub async fn undo_reopening(&mut self) -> Result<(), CallError> {
        let part = match self.seen.status {
            _ if !self.was_reopened => return Ok(()),
            RemoteStatus::Resolved { .. } => json!({"message_type": "close", "type": "admin"}),
            RemoteStatus::Snoozed { until: Some(until) } => {
                json!({"message_type": "snoozed", "snoozed_until": until.timestamp()})
            }
            _ => return Ok(()),
        };
        self.add("parts", part, "putting the conversation back").await
    }

    async fn open(&mut self) -> Result<(), CallError> {
        match self.state.as_str() {
            "open" => Ok(()),
            state if state != state_of(self.seen) => Err(conflict_error()),
            _ => self.add("parts", json!({"message_type": "open"}), "opening the conversation").await,
        }
    }

    /// Fails with `ReadAgain` if someone took or left the conversation after the read that the placement is based on.
    fn check_assignee_unchanged(&self) -> Result<(), CallError> {
        let is_ours = self.teammate.as_ref() == Some(&self.intercom.api.connector.own_user_id);
        if is_ours || self.teammate.as_deref() == teammate_of(self.seen) { Ok(()) } else { Err(conflict_error()) }
    }

    async fn assign_teammate(&mut self, id: Option<&str>) -> Result<(), CallError> {
        if self.teammate.as_deref() == id {
            return Ok(());
        }
        let action = if id.is_some() { "assigning the teammate" } else { "unassigning the teammate" };
        self.add("parts", assignment("admin", id), action).await
    }

    async fn assign_team(&mut self, id: Option<&str>) -> Result<(), CallError> {
        if self.team.as_deref() == id {
            return Ok(());
        }
        self.add("parts", assignment("team", id), "assigning the team").await
    }

    async fn add(&mut self, route: &str, mut part: Value, action: &str) -> Result<(), CallError> {
        let own_id = &self.intercom.api.connector.own_user_id;
        if part["admin_id"].is_null() {
            part["admin_id"] = own_id.as_str().into();
        }
        let request = self.intercom.request(Method::POST, &format!("/conversations/{}/{route}", self.ticket))?;
        let response = request.json(&part).send().await?;
        let is_missing = response.status() == StatusCode::NOT_FOUND;
        let conversation = read_response(response, action).await.map_err(|failure| match is_missing {
            true => CallError { policy: RetryPolicy::Permanent, ..failure },
            false => failure,
        })?;
        self.state = text(&conversation["state"]).into();
        self.teammate = assignee_id(&conversation["admin_assignee_id"]);
        self.team = assignee_id(&conversation["team_assignee_id"]);
        let added = parts::all(&conversation).rfind(|part| has_id(&part["author"], own_id));
        self.was_reopened |= added.is_some_and(parts::reopens_as_side_effect);
        Ok(())
    }
}

/// An assignment part. It must have no `body`, because Intercom could send that text to the customer.
fn assignment(kind: &str, id: Option<&str>) -> Value {
    json!({"message_type": "assignment", "type": kind, "assignee_id": id.unwrap_or(UNASSIGNED)})
}

/// Turns a permanent error into `Ok(None)`, and passes other errors on.
fn ignore_permanent_error(result: Result<(), CallError>) -> Result<Option<()>, CallError> {
    match result {
        Err(failure) if failure.policy == RetryPolicy::Permanent => Ok(None),
        other => other.map(Some),
    }
}

fn conflict_error() -> CallError {
    CallError::new(RetryPolicy::ReadAgain, "the conversation changed during the write")
}

fn state_of(seen: &RemoteState) -> &'static str {
    match seen.status {
        RemoteStatus::Open | RemoteStatus::WithBot => "open",
        RemoteStatus::Snoozed { .. } => "snoozed",
        RemoteStatus::Resolved { .. } | RemoteStatus::Closed | RemoteStatus::Merged { .. } => "closed",
    }
}

fn teammate_of(seen: &RemoteState) -> Option<&str> {
    match &seen.assignee {
        Assignee::Nobody => None,
        Assignee::Person(person) => Some(&person.id),
        Assignee::Bot { id } => id.as_deref(),
    }
}
