//! Reads a Zendesk ticket and its audits. Audits are used instead of the list of comments because they also tell who
//! solved the ticket, where it was merged, and the id of a relayed reply.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::SubsecRound;
use serde_json::Value;

use super::{
    RELAY_ID_KEY, Zendesk,
    authors::{Commenter, name_of, user_id},
    is_messaging, permanent_error,
};
use crate::{
    domain::{
        DateTime,
        helpdesk::{Assignee, Author, Conversation, RemoteMessage, RemoteState, RemoteStatus, plain_text},
        pattern::{Pattern, define_patterns},
    },
    outbound::{
        CallError, RetryPolicy,
        helpdesk::api::{HelpdeskApi, id_of, items, text},
    },
    render::note::sanitise::WORD_JOINER,
};

/// Zendesk serves no page past this one.
const MAX_AUDIT_PAGES: usize = 100;
const MAX_USERS_PER_LOOKUP: usize = 100;
const MERGE_TAG: &str = "closed_by_merge";
const NO_REPLIES: &str = "the ticket is a conversation in Zendesk messaging, which handoffd reads but cannot write to";

define_patterns!(
    static MERGE_NOTICE: Pattern = Pattern::new(r"(?-i)merged into request #\d+");
);

/// The id of the ticket that a merge comment names.
fn find_merge_target(comment: &str) -> Option<String> {
    Some(comment[MERGE_NOTICE.find(comment)?].split_once('#')?.1.to_owned())
}

/// What Zendesk answered about one ticket.
struct FetchedTicket<'w> {
    api: &'w HelpdeskApi,
    ticket: Value,
    /// Keyed by time and id to drop duplicates. A new audit shifts the pages, so an old audit can arrive twice.
    audits: BTreeMap<(DateTime, i64), Value>,
    users: HashMap<String, Value>,
}

impl Zendesk {
    pub(super) async fn conversation(&self, number: &str, since: DateTime) -> Result<Conversation, CallError> {
        // Read the ticket before its audits. A comment that arrives in between then makes `updated_at` stale, so the
        // next conditional write fails instead of overlooking the comment.
        let response = self.get(&format!("tickets/{number}"), &[("include", "users")], "reading the ticket").await?;
        if response.is_null() {
            return Err(permanent_error("Zendesk has no such ticket"));
        }
        let ticket = response["ticket"].clone();
        let mut fetched = FetchedTicket { api: &self.api, ticket, audits: BTreeMap::new(), users: HashMap::new() };
        fetched.add_users(&response);
        self.read_audits(number, since.trunc_subsecs(0), &mut fetched).await?;
        let unknown = fetched.unknown_users().join(",");
        // A failed lookup is ignored, because a takeover must lock the ticket even if the person's name is unknown.
        if !unknown.is_empty()
            && let Ok(response) = self.get("users/show_many", &[("ids", &unknown)], "reading the users").await
        {
            fetched.add_users(&response);
        }
        let malformed =
            || CallError::new(RetryPolicy::Retry, "reading the ticket: the answer has no known status or time");
        fetched.conversation().ok_or_else(malformed)
    }

    async fn read_audits(
        &self,
        number: &str,
        since: DateTime,
        fetched: &mut FetchedTicket<'_>,
    ) -> Result<(), CallError> {
        for page in 1..=MAX_AUDIT_PAGES {
            let page = page.to_string();
            let query = [("include", "users"), ("sort_order", "desc"), ("per_page", "100"), ("page", &page)];
            let response = self.get(&format!("tickets/{number}/audits"), &query, "reading the audits").await?;
            // Treating a malformed response as an empty list would send a reply or a note twice.
            if !response["audits"].is_array() {
                return Err(CallError::new(RetryPolicy::Retry, "reading the audits: the answer has none"));
            }
            fetched.add_users(&response);
            let keyed = |audit: &Value| Some(((time_of(&audit["created_at"])?, audit["id"].as_i64()?), audit.clone()));
            fetched.audits.extend(items(&response["audits"]).filter_map(keyed));
            if response["next_page"].is_null() || fetched.audits.keys().next().is_some_and(|(at, _)| *at < since) {
                break;
            }
        }
        Ok(())
    }
}

impl FetchedTicket<'_> {
    fn add_users(&mut self, response: &Value) {
        self.users.extend(items(&response["users"]).filter_map(|user| Some((id_of(&user["id"])?, user.clone()))));
    }

    /// The ids of the comment authors and the assignee that Zendesk did not sideload with the ticket or its audits.
    fn unknown_users(&self) -> Vec<String> {
        let authors = self.audits.values().flat_map(comments).map(|comment| &comment["author_id"]);
        let ids: BTreeSet<_> = authors.chain([&self.ticket["assignee_id"]]).filter_map(user_id).collect();
        let is_unknown = |id: &String| self.api.is_person(id) && !self.users.contains_key(id);
        ids.into_iter().filter(is_unknown).take(MAX_USERS_PER_LOOKUP).collect()
    }

    fn user(&self, id: String) -> Commenter {
        let user = self.users.get(&id).unwrap_or(&Value::Null);
        Commenter { name: name_of(user, &id), id, is_staff: user["role"].as_str().map(|role| role != "end-user") }
    }

    fn conversation(&self) -> Option<Conversation> {
        let assignee = user_id(&self.ticket["assignee_id"]).map(|id| self.user(id));
        let messages = self
            .audits
            .iter()
            .flat_map(|((at, _), audit)| comments(audit).filter_map(move |comment| self.message(*at, audit, comment)));
        Some(Conversation {
            state: RemoteState {
                status: self.status()?,
                assignee: assignee.map_or(Assignee::Nobody, |user| self.api.assignee(&user.id, &user.name)),
                team: id_of(&self.ticket["group_id"]),
            },
            messages: messages.collect(),
            updated_at: time_of(&self.ticket["updated_at"])?,
            cannot_reply_reason: is_messaging(&self.ticket).then_some(NO_REPLIES),
        })
    }

    fn status(&self) -> Option<RemoteStatus> {
        Some(match text(&self.ticket["status"]) {
            "new" | "open" => RemoteStatus::Open,
            "pending" | "hold" => RemoteStatus::Snoozed { until: None },
            "solved" => RemoteStatus::Resolved { by_person: self.is_solved_by_person() },
            "closed" => self.merged().unwrap_or(RemoteStatus::Closed),
            _ => return None,
        })
    }

    fn last_audit_to(&self, status: &str) -> Option<&Value> {
        self.audits.values().rfind(|audit| change_of(audit, "status")["value"] == status)
    }

    /// `Some(true)` for a person and `Some(false)` for a bot. `None` if an automation, the customer or an unknown user
    /// solved it.
    fn is_solved_by_person(&self) -> Option<bool> {
        let solver = self.user(user_id(&self.last_audit_to("solved")?["author_id"])?);
        if self.api.is_person(&solver.id) { solver.is_staff.filter(|is_staff| *is_staff) } else { Some(false) }
    }

    /// Detects a merge from the audit that closed the ticket. Other signs mislead: the merge's target gets a merge
    /// audit too, and a follow-up ticket inherits the merge tag.
    fn merged(&self) -> Option<RemoteStatus> {
        let audit = self.last_audit_to("closed")?;
        let source = Some(&audit["via"]["source"]).filter(|source| source["rel"] == "merge");
        let has_tag = |side: &str| items(&change_of(audit, "tags")[side]).any(|tag| tag == MERGE_TAG);
        let gains_tag = has_tag("value") && !has_tag("previous_value");
        let is_other = |id: &String| Some(id) != id_of(&self.ticket["id"]).as_ref();
        let linked = source.and_then(|source| id_of(&source["from"]["ticket_id"])).filter(is_other);
        let named = || comments(audit).find_map(|comment| find_merge_target(text(&comment["body"])));
        (source.is_some() || gains_tag).then(|| RemoteStatus::Merged { into: linked.or_else(named) })
    }

    fn message(&self, at: DateTime, audit: &Value, comment: &Value) -> Option<RemoteMessage> {
        // An event has a `via` of its own only where that differs from the audit's.
        let via = comment.get("via").unwrap_or(&audit["via"]);
        if matches!(text(&via["channel"]), "chat_transcript" | "rule") {
            return None;
        }
        let is_public = comment["public"].as_bool()?;
        let author = self.user(user_id(&comment["author_id"])?).author(self.api, &self.ticket, is_public)?;
        // Zendesk's API lets a caller name any author. Ignore a private note that a bot posted under a person's name,
        // or the bot could hand the ticket back with `!handback`.
        let is_from_bot = id_of(&audit["author_id"]).is_some_and(|id| !self.api.is_person(&id));
        if !is_public && is_from_bot && author != Author::Bot {
            return None;
        }
        let body = comment["html_body"].as_str().map_or_else(|| text(&comment["body"]).into(), plain_text);
        Some(RemoteMessage {
            id: format!("comment {}", id_of(&comment["id"])?),
            at,
            relay_id: text(&audit["metadata"]["custom"][RELAY_ID_KEY]).parse().ok().filter(|_| author == Author::Bot),
            author,
            is_private: !is_public,
            body: body.replace(WORD_JOINER, "").replace('\u{a0}', " "),
        })
    }
}

fn time_of(value: &Value) -> Option<DateTime> {
    text(value).parse().ok()
}

fn comments(audit: &Value) -> impl Iterator<Item = &Value> {
    items(&audit["events"]).filter(|event| matches!(text(&event["type"]), "Comment" | "FacebookComment"))
}

/// The audit's last change to `field`, or null. The last one wins, because a trigger's change follows the author's.
fn change_of<'a>(audit: &'a Value, field: &str) -> &'a Value {
    items(&audit["events"]).rfind(|event| event["field_name"] == field).unwrap_or(&Value::Null)
}
