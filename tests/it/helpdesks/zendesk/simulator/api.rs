//! The part of Zendesk's API that the connector uses.

use std::{collections::HashMap, io};

use axum::{
    Json,
    body::{Body, Bytes},
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{
    CLIENT_SECRET, Zendesk,
    account::{Account, BOT_GROUP, DELETED_GROUP, DESK_GROUPS, OWN_USER, Trap, stamp, via},
};

type Parameters = HashMap<String, String>;

fn error(status: u16, code: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"error": code}))).into_response()
}

pub async fn serve(
    State(zendesk): State<Zendesk>,
    Query(query): Query<Parameters>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response {
    let (mut account, body) = (zendesk.account(), serde_json::from_slice(&body).unwrap_or(Value::Null));
    if account.is_down {
        return error(503, "ServiceUnavailable");
    }
    if (method.as_str(), uri.path()) == ("POST", "/oauth/tokens") {
        return account.grant(&body);
    }
    let bearer = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if !account.valid_tokens.iter().any(|token| Some(token.as_str()) == bearer) {
        account.refused_calls += 1;
        return error(401, "invalid_token");
    }
    account.requests.push(format!("{method} {uri}"));
    let path: Vec<_> = uri.path().trim_start_matches("/api/v2/").split('/').collect();
    let answer = match (method.as_str(), path.as_slice()) {
        ("GET", path) => account.get(path, &query).map(|found| Json(found).into_response()),
        ("PUT", ["tickets", number]) => account.known(number).map(|number| account.put(number, &body["ticket"])),
        _ => Some(error(404, "InvalidEndpoint")),
    };
    answer.unwrap_or_else(|| error(404, "RecordNotFound"))
}

impl Account {
    fn grant(&mut self, body: &Value) -> Response {
        if body["grant_type"] != "client_credentials"
            || body["client_id"] != "handoffd"
            || body["client_secret"] != CLIENT_SECRET
        {
            return error(401, "invalid_client");
        }
        self.tokens_made += 1;
        let token = format!("access-token-{}", self.tokens_made);
        self.valid_tokens.push(token.clone());
        let answer =
            json!({"access_token": token, "token_type": "bearer", "scope": self.scope, "expires_in": self.token_life});
        (StatusCode::CREATED, Json(answer)).into_response()
    }

    fn known(&self, number: &str) -> Option<u64> {
        number.parse().ok().filter(|number| self.tickets.contains_key(number))
    }

    fn user_json(&self, id: i64) -> Option<Value> {
        let user = self.users.get(&id)?;
        let role_type = user.is_light.then_some(1);
        Some(json!({
            "id": id, "name": user.name, "role": user.role, "role_type": role_type, "active": true, "suspended": false,
        }))
    }

    fn ticket_json(&self, number: u64) -> Value {
        let ticket = &self.tickets[&number];
        json!({
            "id": number, "status": ticket.status, "requester_id": ticket.requester, "assignee_id": ticket.assignee,
            "group_id": ticket.group, "tags": ticket.tags, "updated_at": stamp(ticket.updated_at),
            "via": via(ticket.channel), "from_messaging_channel": ticket.channel == "native_messaging",
        })
    }

    fn with_users(&self, mut answer: Value, query: &Parameters, ids: impl Iterator<Item = i64>) -> Value {
        if query.get("include").is_some_and(|include| include == "users") && !self.hides_users {
            answer["users"] = ids.filter_map(|id| self.user_json(id)).collect();
        }
        answer
    }

    fn get(&self, path: &[&str], query: &Parameters) -> Option<Value> {
        Some(match path {
            ["users", "me"] => {
                let anonymous = json!({"id": null, "name": "Anonymous user", "role": "end-user"});
                json!({"user": self.me.and_then(|id| self.user_json(id)).unwrap_or(anonymous)})
            }
            ["users", "show_many"] if !self.hides_users => {
                let users = query["ids"].split(',').filter_map(|id| self.user_json(id.parse().ok()?));
                json!({"users": users.collect::<Value>()})
            }
            ["users", id] => json!({"user": self.user_json(id.parse().ok()?)?}),
            ["users", id, "group_memberships"] => {
                let groups = &self.users.get(&id.parse().ok()?)?.groups;
                let membership = |group: &i64| json!({"group_id": group, "default": *group == groups[0]});
                json!({"group_memberships": groups.iter().rev().map(membership).collect::<Value>(), "next_page": null})
            }
            ["groups", id] => {
                let exists = |id: &i64| [BOT_GROUP, DELETED_GROUP].contains(id) || DESK_GROUPS.contains(id);
                let id = id.parse().ok().filter(exists)?;
                json!({"group": {"id": id, "deleted": id == DELETED_GROUP}})
            }
            ["tickets", number] => {
                let number = self.known(number)?;
                let ticket = &self.tickets[&number];
                let ids = ticket.assignee.into_iter().chain([ticket.requester]);
                self.with_users(json!({"ticket": self.ticket_json(number)}), query, ids)
            }
            ["tickets", number, "audits"] => self.audits(self.known(number)?, query),
            _ => return None,
        })
    }

    fn audits(&self, number: u64, query: &Parameters) -> Value {
        let mut all: Vec<_> = self.tickets[&number].audits.iter().collect();
        if query.get("sort_order").is_some_and(|order| order == "desc") {
            all.reverse();
        }
        let given = |name: &str, default: usize| query.get(name).map_or(default, |text| text.parse().unwrap());
        let (page, size) = (given("page", 1), given("per_page", 100).min(100));
        let audits = all.chunks(size).nth(page - 1).unwrap_or_default();
        let next = (page * size < all.len()).then(|| format!("/api/v2/tickets/{number}/audits?page={}", page + 1));
        let authors = audits.iter().filter_map(|audit| audit["author_id"].as_i64());
        self.with_users(json!({"audits": audits, "next_page": next, "count": all.len()}), query, authors)
    }

    fn put(&mut self, number: u64, changes: &Value) -> Response {
        let trap = self.traps.pop_front();
        match &trap {
            Some(Trap::Overtaken(actor, first)) => {
                self.ticket(number).updated_at += TimeDelta::seconds(1);
                self.update(number, *actor, via("web"), first).unwrap();
            }
            Some(Trap::RateLimit) => return ([("retry-after", "600")], error(429, "TooManyRequests")).into_response(),
            Some(Trap::LostAnswer) | None => {}
        }
        // Even `false` switches it on.
        if changes.get("safe_update").is_some() && changes["updated_stamp"] != stamp(self.tickets[&number].updated_at) {
            return error(409, "UpdateConflict");
        }
        if let Err(field) = self.update(number, OWN_USER, via("api"), changes) {
            let details = json!({field: [{"description": "is not valid"}]});
            let body = json!({"error": "RecordInvalid", "description": "Record validation errors", "details": details});
            return (StatusCode::UNPROCESSABLE_ENTITY, Json(body)).into_response();
        }
        let is_reply = changes["comment"]["public"] == true;
        if matches!(trap, Some(Trap::LostAnswer)) || (is_reply && std::mem::take(&mut self.loses_next_reply)) {
            let broken = futures_util::stream::iter([Err::<Bytes, _>(io::Error::other("connection lost"))]);
            return Body::from_stream(broken).into_response();
        }
        Json(json!({"ticket": self.ticket_json(number), "audit": self.tickets[&number].audits.last()})).into_response()
    }
}
