//! Moves a Chatwoot conversation to people or to the bot. Status, team and assignee each need their own request, and
//! changing one can change another, so the order matters.

use serde_json::json;

use super::{Chatwoot, permanent_error};
use crate::{
    domain::helpdesk::{Assignee, Person, RemoteState, RemoteStatus},
    outbound::{CallError, RetryPolicy},
};

/// No user has this id, so assigning it unassigns the conversation.
const UNASSIGNED: u64 = 0;

impl Chatwoot {
    async fn state(&self, ticket: &str) -> Result<RemoteState, CallError> {
        Ok(self.conversation(ticket).await?.0)
    }

    async fn set_status(&self, ticket: &str, status: &str) -> Result<(), CallError> {
        self.post(ticket, "/toggle_status", json!({"status": status}), "setting the status").await.map(drop)
    }

    async fn assign(&self, ticket: &str, person: Option<&Person>) -> Result<(), CallError> {
        let id = person.and_then(|person| person.id.parse().ok()).unwrap_or(UNASSIGNED);
        self.post(ticket, "/assignments", json!({"assignee_id": id}), "setting the assignee").await.map(drop)
    }

    async fn assign_team(&self, ticket: &str, team: &str) -> Result<(), CallError> {
        let unknown = || permanent_error(format!("Chatwoot has no team {team}"));
        let id: u64 = team.parse().map_err(|_| unknown())?;
        let assigned = self.post(ticket, "/assignments", json!({"team_id": id}), "assigning the team").await?;
        // Chatwoot answers 200 with `null` if the team has been deleted.
        if assigned.is_null() { Err(unknown()) } else { Ok(()) }
    }

    pub(super) async fn give_to_people(
        &self,
        ticket: &str,
        seen: &RemoteState,
        team: Option<&str>,
        unassign: bool,
    ) -> Result<(), CallError> {
        let person_to_keep = seen.person().filter(|_| !unassign);
        if person_to_keep.is_none() && seen.assignee != Assignee::Nobody {
            self.assign(ticket, None).await?;
        }
        let mut outcome = Ok(());
        // Assign the team before opening the conversation, or the inbox could auto-assign someone outside the team.
        if let Some(team) = team.filter(|&team| seen.team.as_deref() != Some(team)) {
            outcome = self.assign_team(ticket, team).await;
            // Changing the team unassigns a person who is not in it. Check even after an error, because only the
            // response may have been lost.
            if person_to_keep.is_some() && self.state(ticket).await?.person() != person_to_keep {
                self.assign(ticket, person_to_keep).await?;
            }
            // After a permanent error, such as a deleted team, still open the conversation so that it leaves the bot's
            // queue.
            if outcome.as_ref().is_err_and(|failure| failure.policy != RetryPolicy::Permanent) {
                return outcome;
            }
        }
        if seen.status != RemoteStatus::Open {
            self.open(ticket).await?;
        }
        outcome
    }

    /// Opens the conversation and restores its assignee. Chatwoot assigns an opened conversation to the token's user,
    /// unless that user is an administrator.
    async fn open(&self, ticket: &str) -> Result<(), CallError> {
        let before = self.state(ticket).await?;
        let opened = self.set_status(ticket, "open").await;
        // Restore the assignee even if the request failed: it may have taken effect, and a retry would not know who had
        // it.
        if let Assignee::Bot { .. } = self.state(ticket).await?.assignee {
            self.assign(ticket, before.person()).await?;
        }
        opened
    }

    /// Leaves the team unchanged, because changing the team can auto-assign a person.
    pub(super) async fn give_to_bot(&self, ticket: &str, seen: &RemoteState) -> Result<(), CallError> {
        // Set the status before unassigning, because an open conversation with no assignee can be auto-assigned.
        if seen.status != RemoteStatus::WithBot && !seen.is_closed() {
            self.set_status(ticket, "pending").await?;
        }
        match seen.assignee {
            Assignee::Person(_) | Assignee::Bot { id: Some(_) } => self.assign(ticket, None).await,
            Assignee::Nobody | Assignee::Bot { id: None } => Ok(()),
        }
    }
}
