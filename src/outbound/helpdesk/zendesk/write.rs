//! Updates a Zendesk ticket. Tags and custom fields are never sent, because they would replace the existing ones.

use chrono::SecondsFormat;
use maud::html;
use reqwest::{Method, Response, StatusCode};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{RELAY_ID_KEY, Zendesk, oauth, permanent_error};
use crate::{
    domain::helpdesk::{Assignee, Conversation, Placement, RemoteState, RemoteStatus},
    outbound::{
        CallError, RetryPolicy,
        helpdesk::{
            TicketUpdate,
            api::{id_of, items, read_json, text},
        },
    },
    render::note::{
        Note,
        sanitise::{WORD_JOINER, opens_template},
    },
};

/// Zendesk truncates a comment at 64 KiB, after adding markup of its own. That would cut off a note's marker.
const MAX_COMMENT_BYTES: usize = 60_000;
const CLOSED: &str = "the ticket is closed in Zendesk, and takes no changes";

type Fields = Map<String, Value>;

impl Zendesk {
    pub(super) async fn apply(
        &self,
        ticket: &str,
        seen: &Conversation,
        change: &TicketUpdate,
    ) -> Result<(), CallError> {
        let state = &seen.state;
        if state.is_closed() {
            let is_needed = !change.notes.is_empty() || matches!(change.placement, Some(Placement::People { .. }));
            return if is_needed { Err(permanent_error(CLOSED)) } else { Ok(()) };
        }
        let (placement_fields, fallback) = match &change.placement {
            None => (Fields::new(), None),
            Some(Placement::People { team, unassign }) => {
                (self.fields_for_people(state, team.as_deref(), *unassign).await?, None)
            }
            Some(Placement::Bot { user, team }) => (
                self.fields_for_bot(state, user.as_deref(), team.as_deref()).await?,
                Some(fields_without_bot_user(state, None)?),
            ),
        };
        // An update holds only one comment. The last note shares an update with the placement, so that triggers see
        // both.
        let mut notes: Vec<_> = change.notes.iter().map(|(note, marker)| private_comment(note, marker)).collect();
        let last = notes.pop().unwrap_or_default();
        let mut stamp = stamp_of(seen);
        for note in notes {
            stamp = new_stamp(self.put(ticket, &stamp, note).await?).await?;
        }
        let mut attempts = [placement_fields].into_iter().chain(fallback).peekable();
        while let Some(mut fields) = attempts.next() {
            fields.extend(last.clone());
            if fields.is_empty() {
                break;
            }
            let response = self.put(ticket, &stamp, fields).await?;
            // On a 422, try the fallback: the bot's user may not be assignable, or its group may have been deleted.
            if response.status() != StatusCode::UNPROCESSABLE_ENTITY || attempts.peek().is_none() {
                return new_stamp(response).await.map(drop);
            }
        }
        Ok(())
    }

    /// The fields to change so that the ticket is open and with people.
    async fn fields_for_people(
        &self,
        state: &RemoteState,
        team: Option<&str>,
        unassign: bool,
    ) -> Result<Fields, CallError> {
        let mut fields = Fields::new();
        let mut group = team.filter(|team| state.team.as_deref() != Some(team));
        match state.person().filter(|_| !unassign) {
            // An assignee must be in the ticket's group, and keeping the person matters more than the group.
            Some(person) if group.is_some() => {
                let user_groups = self.groups_of(&person.id).await?;
                group = group.filter(|group| user_groups.iter().any(|each| each == group));
                if group.is_some() {
                    fields.insert("assignee_id".into(), numeric_id(&person.id)?);
                }
            }
            None if state.assignee != Assignee::Nobody => _ = fields.insert("assignee_id".into(), Value::Null),
            _ => {}
        }
        if let Some(group) = group {
            fields.insert("group_id".into(), numeric_id(group)?);
        }
        if state.status != RemoteStatus::Open {
            fields.insert("status".into(), "open".into());
        }
        Ok(fields)
    }

    /// The fields to change so that the ticket is assigned to the bot's user.
    async fn fields_for_bot(
        &self,
        state: &RemoteState,
        user: Option<&str>,
        team: Option<&str>,
    ) -> Result<Fields, CallError> {
        let current_bot = if let Assignee::Bot { id } = &state.assignee { id.as_deref() } else { None };
        let Some(user) = user.or(current_bot) else { return fields_without_bot_user(state, team) };
        if current_bot == Some(user) && team.is_none_or(|team| state.team.as_deref() == Some(team)) {
            return Ok(Fields::new());
        }
        // An assignee must be in the ticket's group.
        let user_groups = self.groups_of(user).await?;
        let mut wanted = [team, state.team.as_deref()].into_iter().flatten();
        let group = wanted.find(|group| user_groups.iter().any(|each| each == group));
        let Some(group) = group.or(user_groups.first().map(String::as_str)) else {
            return fields_without_bot_user(state, team);
        };
        let mut fields = unsnooze(state);
        if current_bot != Some(user) || state.team.as_deref() != Some(group) {
            fields.extend([("assignee_id".into(), numeric_id(user)?), ("group_id".into(), numeric_id(group)?)]);
        }
        Ok(fields)
    }

    /// The ids of the user's groups, with the default group first.
    async fn groups_of(&self, user: &str) -> Result<Vec<String>, CallError> {
        let answer = self.get(&format!("users/{user}/group_memberships"), &[], "reading the user's groups").await?;
        let mut memberships: Vec<_> = items(&answer["group_memberships"]).collect();
        memberships.sort_by_key(|membership| membership["default"] != true);
        Ok(memberships.into_iter().filter_map(|membership| id_of(&membership["group_id"])).collect())
    }

    pub(super) async fn comment_in_public(
        &self,
        ticket: &str,
        seen: &Conversation,
        id: Uuid,
        body: &str,
    ) -> Result<(), CallError> {
        if let Some(reason) = seen.cannot_reply_reason.or(seen.state.is_closed().then_some(CLOSED)) {
            return Err(permanent_error(reason));
        }
        let author = self.api.connector.settings.reply_as.as_ref();
        let author = numeric_id(author.ok_or_else(|| permanent_error("the connector has no reply_as"))?)?;
        let html = verbatim_html(body);
        if html.len() > MAX_COMMENT_BYTES {
            return Err(permanent_error("the reply is longer than a comment in Zendesk can be"));
        }
        let fields = Fields::from_iter([
            ("comment".into(), json!({"html_body": html, "public": true, "author_id": author})),
            ("metadata".into(), json!({RELAY_ID_KEY: id})),
        ]);
        new_stamp(self.put(ticket, &stamp_of(seen), fields).await?).await.map(drop)
    }

    async fn put(&self, ticket: &str, stamp: &str, mut fields: Fields) -> Result<Response, CallError> {
        fields.extend([("safe_update".into(), true.into()), ("updated_stamp".into(), stamp.into())]);
        let request = self.api.request(Method::PUT, &format!("/api/v2/tickets/{ticket}"))?;
        oauth::send(&self.api, request.json(&json!({"ticket": fields}))).await
    }
}

/// The fields that take a ticket away from people when there is no bot user to assign it to.
fn fields_without_bot_user(state: &RemoteState, team: Option<&str>) -> Result<Fields, CallError> {
    let mut fields = unsnooze(state);
    // Zendesk requires a solved ticket to keep its assignee, and therefore its group. A ticket with a bot need not
    // move.
    if state.is_resolved() || state.is_with_bot() {
        return Ok(fields);
    }
    if state.person().is_some() {
        fields.insert("assignee_id".into(), Value::Null);
    }
    if let Some(team) = team.filter(|team| state.team.as_deref() != Some(team)) {
        fields.insert("group_id".into(), numeric_id(team)?);
    }
    Ok(fields)
}

/// Reopens a ticket that people had set to pending or on hold. If a bot has the ticket, its status stays.
fn unsnooze(state: &RemoteState) -> Fields {
    let is_snoozed_by_people = matches!(state.status, RemoteStatus::Snoozed { .. }) && !state.is_with_bot();
    is_snoozed_by_people.then(|| ("status".into(), "open".into())).into_iter().collect()
}

fn private_comment(note: &Note, marker: &str) -> Fields {
    let body = note.fit(MAX_COMMENT_BYTES, |note| note.html() + &html! { p { (marker) } }.into_string());
    // If `public` is omitted, Zendesk copies the visibility of the ticket's first comment.
    Fields::from_iter([("comment".into(), json!({"html_body": body, "public": false}))])
}

/// HTML that displays `text` verbatim. Zendesk would read a plain `body` as Markdown.
fn verbatim_html(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut before = '\n';
    for c in text.chars() {
        match (before, c) {
            // Break up a placeholder. An HTML entity is not enough, because a sanitiser may decode it first.
            _ if opens_template(Some(before), c) => escaped.extend([WORD_JOINER, c]),
            // HTML would drop this space.
            (' ' | '\n', ' ') => escaped.push('\u{a0}'),
            _ => escaped.push(c),
        }
        before = c;
    }
    html! { p { @for (index, line) in escaped.lines().enumerate() { @if index > 0 { br; } (line) } } }.into_string()
}

fn numeric_id(id: &str) -> Result<Value, CallError> {
    id.parse::<u64>().map(Into::into).map_err(|_| permanent_error("the id of a user or group is no number"))
}

/// The `updated_stamp` for a conditional update. Zendesk answers 409 if the ticket has changed since that time.
fn stamp_of(seen: &Conversation) -> String {
    seen.updated_at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Checks the response to an update, and returns the ticket's new `updated_stamp`.
async fn new_stamp(response: Response) -> Result<String, CallError> {
    match response.status() {
        StatusCode::CONFLICT => {
            Err(CallError::new(RetryPolicy::ReadAgain, "updating the ticket: it has changed since it was read"))
        }
        StatusCode::NOT_FOUND => Err(permanent_error("Zendesk has no such ticket")),
        _ => Ok(text(&read_json(response, "updating the ticket").await?["ticket"]["updated_at"]).into()),
    }
}
