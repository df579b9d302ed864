//! A webhook receiver that records what it gets and answers as it is told.

use std::sync::{Arc, Mutex};

use axum::{Router, http::HeaderMap, response::Response};
use serde_json::{Value, json};
use tokio::sync::{RwLock, RwLockWriteGuard};

use super::listen;
use crate::support::{Client, eventually, with};

#[derive(Clone, Debug)]
pub struct Post {
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
    /// What it was answered, if at all.
    pub status: Option<u16>,
}

impl Post {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        standardwebhooks::Webhook::new(secret).unwrap().verify(self.text.as_bytes(), &self.headers).is_ok()
    }
}

/// `None` never answers.
type Rule = Box<dyn Fn(&Value) -> Option<Response<String>> + Send>;

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<Post>>>,
    rule: Arc<Mutex<Rule>>,
    response_lock: Arc<RwLock<()>>,
}

pub fn answer(status: u16, headers: &[(&str, &str)], body: &str) -> Option<Response<String>> {
    let response = headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, *value));
    Some(response.status(status).body(body.into()).unwrap())
}

impl Receiver {
    pub async fn start() -> Self {
        let rule: Rule = Box::new(|_| answer(200, &[], "ok"));
        let receiver = Self {
            url: String::new(),
            posts: Arc::default(),
            rule: Arc::new(Mutex::new(rule)),
            response_lock: Arc::default(),
        };
        let shared = receiver.clone();
        let url = listen(Router::new().fallback(move |headers, text| shared.clone().take(headers, text))).await;
        Self { url, ..receiver }
    }

    async fn take(self, headers: HeaderMap, text: String) -> Response<String> {
        let json = serde_json::from_str(&text).unwrap_or_default();
        let response = self.rule.lock().unwrap()(&json);
        let status = response.as_ref().map(|response| response.status().as_u16());
        self.posts.lock().unwrap().push(Post { headers, text, json, status });
        drop(self.response_lock.read().await);
        match response {
            Some(response) => response,
            None => std::future::pending().await,
        }
    }

    pub fn follow(&self, rule: impl Fn(&Value) -> Option<Response<String>> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// Posts are still recorded, but get their responses only when the guard is dropped.
    pub async fn delay_responses(&self) -> RwLockWriteGuard<'_, ()> {
        self.response_lock.write().await
    }

    pub fn always(&self, status: u16) {
        self.follow(move |_| answer(status, &[], ""));
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    /// Every post, once there are at least `count`.
    pub async fn wait_for(&self, count: usize) -> Vec<Post> {
        eventually(&format!("{count} posts"), async || Some(self.posts()).filter(|posts| posts.len() >= count)).await
    }

    /// The first post about this ticket that it answered with 200.
    pub async fn accepted(&self, ticket_id: &str) -> Post {
        let is_it = |post: &Post| post.json["ticket_id"] == ticket_id && post.status == Some(200);
        eventually(&format!("{ticket_id} is delivered"), async || self.posts().into_iter().find(is_it)).await
    }

    /// A webhook to this receiver; `changes` are JSON Pointers into the request.
    pub async fn subscribe(&self, admin: &Client, changes: Value) -> Subscription {
        let request = with(json!({"kind": "webhook", "url": self.url}), changes);
        let made = admin.post("/v1/subscriptions", request).await.expect(201);
        let text = |name: &str| made[name].as_str().unwrap().to_owned();
        Subscription { admin: admin.clone(), id: text("id"), secret: text("secret") }
    }
}

pub struct Subscription {
    pub admin: Client,
    pub id: String,
    pub secret: String,
}

impl Subscription {
    pub fn path(&self) -> String {
        format!("/v1/subscriptions/{}", self.id)
    }

    pub async fn act(&self, command: &str, body: Value) -> Value {
        self.admin.post(&format!("{}/{command}", self.path()), body).await.expect(200)
    }

    pub async fn health(&self) -> Value {
        self.admin.get(&self.path()).await.expect(200)["health"].take()
    }

    /// Waits until nothing is left to send.
    pub async fn settled(&self) {
        let is_idle = |health: &Value| health["behind"] == 0 && health["retrying"] == 0;
        eventually("nothing is left to send", async || Some(self.health().await).filter(is_idle)).await;
    }

    pub async fn failed(&self) -> Vec<Value> {
        self.admin.all(&format!("/v1/deliveries?target={}", self.id)).await
    }

    /// The delivery that has failed this often.
    pub async fn failure(&self, failures: u64) -> Value {
        let look = async || self.failed().await.into_iter().find(|delivery| delivery["failures"] == failures);
        eventually(&format!("failure {failures}"), look).await
    }
}
