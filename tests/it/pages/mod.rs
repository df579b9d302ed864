//! The pages, as a browser without JavaScript uses them. `tests/browser` has the real one.

mod actions;
mod conversation;
mod forms;
mod queue;
mod sessions;
mod showing;

use std::collections::BTreeMap;

use handoffd::domain::desk::url_segment;
use reqwest::RequestBuilder;

use crate::support::{Answer, Client};

/// A cookie jar at one instance. It follows no redirect.
#[derive(Clone)]
pub struct Browser {
    client: Client,
    cookies: BTreeMap<String, String>,
}

impl Browser {
    fn new(client: &Client) -> Self {
        Self { client: client.clone(), cookies: BTreeMap::new() }
    }

    pub async fn signed_in(client: &Client, name: &str) -> Self {
        let mut browser = Self::new(client);
        assert_eq!(location(&browser.sign_in(name, "").await), "/desk");
        browser
    }

    async fn sign_in(&mut self, name: &str, next: &str) -> Answer {
        let (token, key) = (self.token("/desk/sign-in").await, self.client.key.clone());
        self.post("/desk/sign-in", &[("csrf", &token), ("name", name), ("key", &key), ("next", next)]).await
    }

    async fn send(&mut self, request: RequestBuilder) -> Answer {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let answer = Answer::of(request.header("cookie", cookies.join("; ").into_bytes())).await;
        for line in answer.headers.get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        answer
    }

    async fn get(&mut self, path: &str) -> Answer {
        self.send(self.client.http.get(format!("{}{path}", self.client.base))).await
    }

    pub async fn page(&mut self, path: &str) -> String {
        let answer = self.get(path).await;
        assert_eq!(answer.status, 200, "{path}: {}", answer.text);
        answer.text
    }

    async fn token(&mut self, path: &str) -> String {
        between(&self.page(path).await, r#"name="csrf" value=""#, "\"").into()
    }

    fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = self.client.http.post(format!("{}{path}", self.client.base));
        request.header("content-type", "application/x-www-form-urlencoded").body(body)
    }

    async fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Answer {
        self.send(self.form(path, fields)).await
    }

    async fn act(&mut self, ticket_id: &str, command: &str, fields: &[(&str, &str)]) -> Answer {
        let token = self.token("/desk").await;
        self.post(&path_of(ticket_id), &[&[("csrf", &*token), ("command", command)], fields].concat()).await
    }

    async fn is_signed_in(&mut self) -> bool {
        let answer = self.get("/desk").await;
        answer.status == 200 || !location(&answer).starts_with("/desk/sign-in")
    }
}

fn path_of(ticket_id: &str) -> String {
    format!("/desk/tickets/{}", url_segment(ticket_id))
}

#[track_caller]
fn location(answer: &Answer) -> &str {
    assert_eq!(answer.status, 303, "{}", answer.text);
    answer.headers["location"].to_str().unwrap()
}

#[track_caller]
fn between<'t>(text: &'t str, start: &str, end: &str) -> &'t str {
    let (_, rest) = text.split_once(start).unwrap_or_else(|| panic!("no {start} in {text}"));
    rest.split(end).next().unwrap()
}
