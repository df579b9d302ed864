//! The Chatwoot client. Chatwoot calls a ticket a conversation, and identifies it by the display id in its URL.

mod content;
mod parse;
mod placement;

use std::{collections::HashSet, sync::Mutex};

use async_trait::async_trait;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header::HeaderMap};
use serde_json::{Value, json};
use sha2::Sha256;
use uuid::Uuid;

use super::{
    Callback, Helpdesk, TicketUpdate,
    api::{HelpdeskApi, id_of, permanent_error, read_json, text},
    signature::{header, hmac_matches, is_fresh},
};
use crate::{
    domain::{
        DateTime,
        helpdesk::{Conversation, Placement, RemoteState},
        target::Secret,
    },
    outbound::{CallError, RetryPolicy},
};

/// Chatwoot's limit, in characters. Notes are measured in bytes, which is never the smaller count.
const MAX_MESSAGE_CHARS: usize = 150_000;
const PAGE_SIZE: usize = 20;
const NO_API_HINT: &str = "the account's plan may not include the API";

pub struct Chatwoot {
    api: HelpdeskApi,
    /// The tickets whose channel does not render Markdown, as `read` found. `reply` must not escape Markdown for them,
    /// or the customer would see the backslashes.
    plain_text_tickets: Mutex<HashSet<String>>,
}

impl Chatwoot {
    pub fn new(api: HelpdeskApi) -> Self {
        Self { api, plain_text_tickets: Mutex::default() }
    }

    fn account(&self) -> &str {
        self.api.connector.settings.account_id.as_deref().unwrap_or_default()
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, CallError> {
        let token = self.api.connector.settings.token.as_ref().map_or_default(Secret::reveal);
        Ok(self.api.request(method, &format!("/api/v1{path}"))?.header("api_access_token", token))
    }

    fn conversation_request(&self, method: Method, ticket: &str, subpath: &str) -> Result<RequestBuilder, CallError> {
        self.request(method, &format!("/accounts/{}/conversations/{ticket}{subpath}", self.account()))
    }

    async fn get(&self, ticket: &str, subpath: &str, action: &str) -> Result<Value, CallError> {
        read_conversation_response(self.conversation_request(Method::GET, ticket, subpath)?.send().await?, action).await
    }

    async fn post(&self, ticket: &str, subpath: &str, body: Value, action: &str) -> Result<Value, CallError> {
        read_conversation_response(
            self.conversation_request(Method::POST, ticket, subpath)?.json(&body).send().await?,
            action,
        )
        .await
    }

    async fn add_message(&self, ticket: &str, message: Value, action: &str) -> Result<(), CallError> {
        let response = self.conversation_request(Method::POST, ticket, "/messages")?.json(&message).send().await?;
        // This endpoint answers 422 to every exception, even a busy database, so a 422 is retried.
        let may_be_transient = response.status() == StatusCode::UNPROCESSABLE_ENTITY;
        match read_conversation_response(response, action).await {
            Err(failure) if may_be_transient => Err(CallError { policy: RetryPolicy::Retry, ..failure }),
            answer => answer.map(drop),
        }
    }

    async fn conversation(&self, ticket: &str) -> Result<(RemoteState, Value), CallError> {
        let conversation = self.get(ticket, "", "reading the conversation").await?;
        let unknown = || CallError::new(RetryPolicy::Retry, "reading the conversation: it has no known status");
        Ok((parse::state(&self.api.connector, &conversation).ok_or_else(unknown)?, conversation))
    }

    /// Pages back from the newest message. Returns the oldest first.
    async fn messages(&self, ticket: &str, since: DateTime) -> Result<Vec<Value>, CallError> {
        let (mut pages, mut before) = (Vec::new(), None);
        loop {
            let query = before.map_or_default(|id| format!("?before={id}"));
            let mut answer = self.get(ticket, &format!("/messages{query}"), "reading the messages").await?;
            let page = list(answer["payload"].take(), "reading the messages")?;
            // Timestamps are whole seconds, so the next page may hold more messages from the same second as `since`.
            let is_recent = |message: &Value| message["created_at"].as_i64() >= Some(since.timestamp());
            let has_more = page.len() >= PAGE_SIZE && page.iter().all(is_recent);
            let oldest = page.iter().filter_map(|message| message["id"].as_u64()).min();
            pages.push(page);
            before = oldest.filter(|&oldest| has_more && before.is_none_or(|before| oldest < before));
            if before.is_none() {
                return Ok(pages.into_iter().rev().flatten().collect());
            }
        }
    }

    /// The ids in one of the account's lists.
    async fn ids(&self, path: &str, action: &str) -> Result<Vec<String>, CallError> {
        let account = self.account();
        let response = self.request(Method::GET, &format!("/accounts/{account}/{path}"))?.send().await?;
        match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => Err(permanent_error(format!(
                "the token's user has no access to account {account}; check the account_id"
            ))),
            StatusCode::FORBIDDEN => Err(permanent_error(format!("{action}: HTTP 403; {NO_API_HINT}"))),
            _ => {
                Ok(list(read_json(response, action).await?, action)?.iter().filter_map(|it| id_of(&it["id"])).collect())
            }
        }
    }
}

#[async_trait]
impl Helpdesk for Chatwoot {
    async fn check(&self) -> Result<String, CallError> {
        let response = self.request(Method::GET, "/profile")?.send().await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            return Err(permanent_error(
                "the token was refused; it must be a user's access token, not a bot's, and any proxy must pass on \
                 the api_access_token header",
            ));
        }
        let profile = read_json(response, "reading the token's profile").await?;
        let user = id_of(&profile["id"]).ok_or_else(|| permanent_error("the profile has no id; check the url"))?;

        let (account, settings) = (self.account(), &self.api.connector.settings);
        let teams = self.ids("teams", "listing the teams").await?;
        if let Some((desk, team)) = settings.desks.iter().find(|(_, team)| !teams.contains(team)) {
            return Err(permanent_error(format!("account {account} has no team {team}, given for desk {desk}")));
        }
        // Given an unknown sender, Chatwoot would silently send as the token's user, so check the sender now.
        if let Some(sender) = settings.reply_as.as_ref().filter(|&sender| *sender != user)
            && !self.ids("agent_bots", "listing the agent bots").await?.contains(sender)
        {
            return Err(permanent_error(format!(
                "reply_as must be the token's own user, {user}, or an agent bot; account {account} has no bot {sender}"
            )));
        }
        Ok(user)
    }

    async fn read(&self, ticket: &str, since: DateTime) -> Result<Conversation, CallError> {
        let (state, conversation) = self.conversation(ticket).await?;
        let messages = self.messages(ticket, since).await?;
        if !content::renders_markdown(text(&conversation["meta"]["channel"])) {
            self.plain_text_tickets.lock().unwrap().insert(ticket.into());
        }
        let campaign = messages.first().is_some_and(|first| parse::is_campaign(&conversation, first));
        let messages = messages.iter().skip(campaign.into());
        let times = [&conversation["updated_at"], &conversation["last_activity_at"]];
        Ok(Conversation {
            state,
            messages: messages.filter_map(|message| parse::message(&self.api.connector, message)).collect(),
            updated_at: times.into_iter().filter_map(parse::time_of).max().unwrap_or_default(),
            // When `can_reply` is false, Chatwoot would accept a reply and then fail to deliver it.
            cannot_reply_reason: (conversation["can_reply"] == false)
                .then_some("the channel's window for replies has closed"),
        })
    }

    async fn write(&self, ticket: &str, seen: &Conversation, change: &TicketUpdate) -> Result<(), CallError> {
        let is_for_people = matches!(change.placement, Some(Placement::People { .. }));
        if seen.state.is_closed() && is_for_people {
            return Err(permanent_error("the contact is blocked in Chatwoot, so the conversation stays resolved"));
        }
        for (note, marker) in &change.notes {
            let content = note.fit(MAX_MESSAGE_CHARS, |note| format!("{}\n{marker}", note.markdown()));
            let message = json!({"content": content, "message_type": "outgoing", "private": true});
            self.add_message(ticket, message, "writing the note").await?;
        }
        match &change.placement {
            Some(Placement::People { team, unassign }) => {
                self.give_to_people(ticket, &seen.state, team.as_deref(), *unassign).await
            }
            Some(Placement::Bot { .. }) => self.give_to_bot(ticket, &seen.state).await,
            None => Ok(()),
        }
    }

    async fn reply(&self, ticket: &str, _: &Conversation, id: Uuid, body: &str) -> Result<(), CallError> {
        let is_verbatim = self.plain_text_tickets.lock().unwrap().contains(ticket);
        let content = content::escape_liquid(&if is_verbatim { body.into() } else { content::escape_markdown(body) });
        if content.chars().count() > MAX_MESSAGE_CHARS {
            return Err(permanent_error("the reply is too long for Chatwoot once it is escaped"));
        }
        // The reply's id goes in `content_attributes`, because Chatwoot treats a message with a `source_id` as already
        // sent.
        let mut message = json!({
            "content": content, "message_type": "outgoing", "private": false,
            "content_attributes": {parse::RELAY_ID_KEY: id}
        });
        let connector = &self.api.connector;
        if let Some(bot) = connector.settings.reply_as.as_ref().filter(|&sender| *sender != connector.own_user_id) {
            message["sender_type"] = "AgentBot".into();
            message["sender_id"] = json!(bot.parse::<u64>().ok());
        }
        self.add_message(ticket, message, "sending the reply").await
    }

    fn is_signed(&self, secret: &[u8], headers: &HeaderMap, body: &[u8]) -> bool {
        let verify = || {
            let timestamp = header(headers, "x-chatwoot-timestamp")?;
            let signature = hex::decode(header(headers, "x-chatwoot-signature")?.strip_prefix("sha256=")?).ok()?;
            let signed_at = DateTime::from_timestamp(timestamp.parse().ok()?, 0)?;
            Some(is_fresh(signed_at) && hmac_matches::<Sha256>(secret, &[timestamp.as_bytes(), b".", body], &signature))
        };
        verify().unwrap_or(false)
    }

    fn read_callback(&self, body: &Value) -> Option<Callback> {
        parse::callback(&self.api.connector, body)
    }
}

/// Parses the response to a request about one conversation, and explains Chatwoot's error statuses.
async fn read_conversation_response(response: Response, action: &str) -> Result<Value, CallError> {
    let (policy, cause) = match response.status() {
        StatusCode::NOT_FOUND => (RetryPolicy::Permanent, "Chatwoot has no such conversation"),
        // Chatwoot answers 401 for "not allowed" too.
        StatusCode::UNAUTHORIZED => (RetryPolicy::Retry, "the token was refused, or its user is not in this inbox"),
        StatusCode::FORBIDDEN => (RetryPolicy::Retry, NO_API_HINT),
        _ => return read_json(response, action).await,
    };
    let failure = CallError::from_response(response).await;
    Err(CallError { reason: format!("{action}: {}; {cause}", failure.reason), policy, ..failure })
}

fn list(value: Value, action: &str) -> Result<Vec<Value>, CallError> {
    match value {
        Value::Array(items) => Ok(items),
        _ => Err(CallError::new(RetryPolicy::Retry, format!("{action}: the answer has no list; check the url"))),
    }
}
