//! The Intercom client. Intercom calls a ticket a conversation, each event on it a "part", and a staff user a teammate
//! or admin. One part can do several things, such as a reply that also assigns or closes.

mod editor;
mod parts;

use std::time::Duration;

use async_trait::async_trait;
use chrono::Utc;
use editor::Editor;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header::HeaderMap};
use serde_json::Value;
use sha1::Sha1;
use uuid::Uuid;

use super::{
    Callback, Helpdesk, TicketUpdate,
    api::{HelpdeskApi, id_of, items, permanent_error, read_json, text},
    signature::{header, hmac_matches},
};
use crate::{
    domain::{
        DateTime,
        helpdesk::{Assignee, Conversation, Placement, RemoteState},
        target::Secret,
    },
    outbound::{CallError, RetryPolicy},
    render::note::Note,
};

const API_VERSION: &str = "2.16";
/// Intercom's reference gives no limit, so this one is cautious.
const MAX_NOTE_BYTES: usize = 60_000;
/// The assignee id that means "unassigned".
const UNASSIGNED: &str = "0";
/// The name lookup can run during a callback, and Intercom waits only five seconds for the callback's response.
const NAME_LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Intercom {
    api: HelpdeskApi,
}

#[async_trait]
impl Helpdesk for Intercom {
    async fn check(&self) -> Result<String, CallError> {
        let settings = &self.api.connector.settings;
        let me = self.get("/me", "asking whose token this is").await?;
        let own_id =
            id_of(&me["id"]).ok_or_else(|| permanent_error("the answer names no Intercom teammate; check the url"))?;
        self.get("/conversations?per_page=1", "listing conversations").await?;
        let teams = self.get("/teams", "listing teams").await?;
        for (desk, team) in &settings.desks {
            if !items(&teams["teams"]).any(|known| has_id(known, team)) {
                return Err(permanent_error(format!("Intercom has no team {team} (desk {desk})")));
            }
        }
        if let Some(id) = &settings.reply_as {
            let admins = self.get("/admins", "listing teammates").await?;
            if !items(&admins["admins"]).any(|known| has_id(known, id) && !parts::is_bot(known)) {
                return Err(permanent_error(format!(
                    "Intercom has no teammate {id} (reply_as); Fin and Operator will not do, since a bot's reply to \
                     a mail is not sent"
                )));
            }
        }
        Ok(own_id)
    }

    /// `since` is unused, because Intercom returns all the available parts in one response.
    async fn read(&self, ticket: &str, _since: DateTime) -> Result<Conversation, CallError> {
        let response = self.request(Method::GET, &format!("/conversations/{ticket}"))?.send().await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Err(permanent_error(
                "Intercom has no such conversation; use its id, not the ticket number shown in the inbox",
            ));
        }
        let conversation = read_response(response, "reading the conversation").await?;
        let status = parts::status(&self.api, &conversation).ok_or_else(|| {
            CallError::new(RetryPolicy::Retry, "reading the conversation: the answer has no known state; check the url")
        })?;
        let mut messages = Vec::from_iter(parts::first_message(&self.api, ticket, &conversation, parts::Via::Read));
        messages.extend(parts::messages(&self.api, &conversation, parts::Via::Read));
        Ok(Conversation {
            state: RemoteState {
                status,
                assignee: self.assignee(&conversation).await,
                team: assignee_id(&conversation["team_assignee_id"]),
            },
            messages,
            updated_at: parts::time(&conversation["updated_at"]).unwrap_or_else(Utc::now),
            cannot_reply_reason: None,
        })
    }

    async fn write(&self, ticket: &str, seen: &Conversation, change: &TicketUpdate) -> Result<(), CallError> {
        if seen.state.is_closed() {
            return match change.placement {
                Some(Placement::Bot { .. }) | None if change.notes.is_empty() => Ok(()),
                _ => Err(permanent_error("the conversation was merged into another")),
            };
        }
        let mut editor = Editor::new(self, ticket, &seen.state);
        for (note, marker) in &change.notes {
            editor.note(note.fit(MAX_NOTE_BYTES, |note: &Note| format!("{}<p>{marker}</p>", note.html()))).await?;
        }
        match &change.placement {
            Some(Placement::People { team, unassign }) => editor.give_to_people(team.as_deref(), *unassign).await,
            Some(Placement::Bot { user, team }) => editor.give_to_bot(user.as_deref(), team.as_deref()).await,
            None => {
                editor.undo_self_assignment(&self.api.connector.own_user_id).await?;
                editor.undo_reopening().await
            }
        }
    }

    /// The reply's id is unused, because a part has no field to store it in.
    async fn reply(&self, ticket: &str, seen: &Conversation, _id: Uuid, body: &str) -> Result<(), CallError> {
        let reply_as = self.api.connector.settings.reply_as.as_ref();
        let reply_as = reply_as.ok_or_else(|| permanent_error("the connector has no reply_as"))?;
        if seen.state.is_closed() {
            return Err(permanent_error("the conversation was merged into another"));
        }
        let mut editor = Editor::new(self, ticket, &seen.state);
        editor.reply(reply_as, verbatim_html(body)).await?;
        // The reply was delivered, so a failure to unassign is only logged. The next read shows the actual assignee.
        if let Err(failure) = editor.undo_self_assignment(reply_as).await {
            tracing::warn!(reason = failure.reason, "an Intercom conversation stays with the reply_as teammate");
        }
        Ok(())
    }

    /// Intercom signs no timestamp. A replayed callback is harmless, because it carries the same messages.
    fn is_signed(&self, secret: &[u8], headers: &HeaderMap, body: &[u8]) -> bool {
        header(headers, "x-hub-signature")
            .and_then(|value| hex::decode(value.strip_prefix("sha1=")?).ok())
            .is_some_and(|signature| hmac_matches::<Sha1>(secret, &[body], &signature))
    }

    fn read_callback(&self, body: &Value) -> Option<Callback> {
        let (topic, conversation) = (text(&body["topic"]).strip_prefix("conversation.")?, &body["data"]["item"]);
        let ticket = id_of(&conversation["id"])?;
        let is_about_reply = matches!(topic, "user.replied" | "admin.replied" | "operator.replied");
        let via = parts::Via::Callback { is_about_reply };
        let mut messages = Vec::new();
        match topic {
            "user.created" | "admin.single.created" => {
                messages.extend(parts::first_message(&self.api, &ticket, conversation, via));
            }
            _ if is_about_reply || topic.starts_with("admin.") => {}
            _ => return None,
        }
        messages.extend(parts::messages(&self.api, conversation, via));
        let is_only_messages = (is_about_reply || matches!(topic, "user.created" | "admin.noted"))
            && !messages.is_empty()
            && parts::all(conversation).all(parts::is_only_text);
        Some(Callback { ticket, messages, is_only_messages })
    }
}

impl Intercom {
    pub fn new(api: HelpdeskApi) -> Self {
        Self { api }
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, CallError> {
        let token = self.api.connector.settings.token.as_ref().map_or("", Secret::reveal);
        Ok(self.api.request(method, path)?.bearer_auth(token).header("intercom-version", API_VERSION))
    }

    async fn get(&self, path: &str, action: &str) -> Result<Value, CallError> {
        read_response(self.request(Method::GET, path)?.send().await?, action).await
    }

    /// The conversation holds only the assignee's id, which may belong to Fin, Intercom's AI agent. The name and the
    /// kind of user come from the parts, or else from a lookup.
    async fn assignee(&self, conversation: &Value) -> Assignee {
        let Some(id) = assignee_id(&conversation["admin_assignee_id"]) else { return Assignee::Nobody };
        let user = match parts::teammate(conversation, &id) {
            Some(known) => known.clone(),
            None if self.api.is_person(&id) => self.fetch_teammate(&id).await.unwrap_or_default(),
            None => Value::Null,
        };
        if parts::is_bot(&user) {
            Assignee::Bot { id: Some(id) }
        } else {
            self.api.assignee(&id, &parts::name_or_id(&user, &id))
        }
    }

    /// Fetches a teammate. A failure returns `None`, because recording a claim matters more than the person's name.
    async fn fetch_teammate(&self, id: &str) -> Option<Value> {
        let path = format!("/admins/{}", id.parse::<u64>().ok()?);
        tokio::time::timeout(NAME_LOOKUP_TIMEOUT, self.get(&path, "reading the teammate")).await.ok()?.ok()
    }
}

/// Parses a response. On a 429, Intercom sends the time when its rate limit resets instead of `Retry-After`.
async fn read_response(response: Response, action: &str) -> Result<Value, CallError> {
    let until_reset = header(response.headers(), "x-ratelimit-reset")
        .filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS)
        .and_then(|reset| Some(DateTime::from_timestamp_secs(reset.parse().ok()?)? - Utc::now()));
    read_json(response, action).await.map_err(|failure| failure.with_retry_after(until_reset))
}

/// HTML that shows the text as it is, with its line breaks and indents.
fn verbatim_html(text: &str) -> String {
    let line = |line: &str| {
        // HTML drops a space that follows another or begins a line.
        let line = html_escape::encode_text(line).replace('{', "&#123;").replace("  ", " &nbsp;");
        line.strip_prefix(' ').map(|rest| format!("&nbsp;{rest}")).unwrap_or(line)
    };
    format!("<p>{}</p>", text.lines().map(line).collect::<Vec<_>>().join("<br>"))
}

fn assignee_id(id: &Value) -> Option<String> {
    id_of(id).filter(|id| id != UNASSIGNED)
}

fn has_id(user: &Value, id: &str) -> bool {
    id_of(&user["id"]).is_some_and(|found| found == id)
}
