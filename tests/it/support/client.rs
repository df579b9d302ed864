use handoffd::domain::desk::url_segment;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

/// One key at one instance.
#[derive(Clone)]
pub struct Client {
    pub base: String,
    pub key: String,
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Answer {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The body, if the status is as expected.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.text);
        self.json
    }
}

impl Client {
    pub fn new(base: &str, key: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Self { base: base.into(), key: key.into(), http: http.build().unwrap() }
    }

    /// The same key at another instance.
    pub fn at(&self, other: &Client) -> Self {
        Self { base: other.base.clone(), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::of(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Answer::of(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::DELETE, path)).await
    }

    pub async fn new_key(&self, name: &str, role: &str, desks: &[&str]) -> Self {
        let made = self.post("/v1/keys", json!({"name": name, "role": role, "desks": desks})).await.expect(201);
        Self { key: made["key"].as_str().unwrap().into(), ..self.clone() }
    }

    /// Registers or replaces a desk; the description is filled in.
    pub async fn desk(&self, id: &str, mut settings: Value) -> Value {
        settings.as_object_mut().unwrap().entry("description").or_insert(format!("The {id} desk.").into());
        let answer = self.put(&format!("/v1/desks/{id}"), settings).await;
        assert!(answer.status < 300, "{}", answer.text);
        answer.json
    }

    pub async fn hand_off(&self, desk: &str, body: Value) -> Answer {
        self.post(&format!("/v1/desks/{desk}/handoffs"), body).await
    }

    /// A command under a ticket, such as `claim` or `messages`.
    pub async fn act(&self, ticket_id: &str, command: &str, body: Value) -> Answer {
        self.post(&format!("/v1/tickets/{}/{command}", url_segment(ticket_id)), body).await
    }

    /// A POST with an Idempotency-Key.
    pub async fn keyed(&self, key: &str, path: &str, body: Value) -> Answer {
        Answer::of(self.request(Method::POST, path).header("idempotency-key", key).json(&body)).await
    }

    pub async fn inbound(&self, ticket_id: &str, text: &str) -> Value {
        self.act(ticket_id, "inbound", json!({"body": text})).await.expect(200)
    }

    pub async fn note(&self, ticket_id: &str) -> String {
        self.get(&format!("/v1/tickets/{}?format=text", url_segment(ticket_id))).await.text
    }

    /// Waits until a timer has brought the ticket to where `pointer` has this value.
    pub async fn ticket_once(&self, ticket_id: &str, pointer: &str, value: impl Into<Value>) -> Value {
        let (value, what) = (value.into(), format!("{pointer} of {ticket_id} changes"));
        let look = async || Some(self.ticket(ticket_id).await).filter(|ticket| ticket.pointer(pointer) == Some(&value));
        super::eventually(&what, look).await
    }

    pub async fn reply(&self, ticket_id: &str, text: &str) -> Answer {
        self.act(ticket_id, "messages", json!({"kind": "reply", "body": text})).await
    }

    pub async fn ticket(&self, ticket_id: &str) -> Value {
        self.get(&format!("/v1/tickets/{}", url_segment(ticket_id))).await.expect(200)
    }

    /// Every item of a list, through all its pages.
    pub async fn all(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = Answer::of(self.request(Method::GET, path).query(&[("cursor", &cursor)])).await.expect(200);
            items.extend(page["data"].as_array().unwrap().iter().cloned());
            if page["has_more"] == false {
                return items;
            }
            cursor = page["next_cursor"].as_str().unwrap().into();
        }
    }

    pub async fn history(&self, ticket_id: &str) -> Vec<Value> {
        self.all(&format!("/v1/tickets/{}/events", url_segment(ticket_id))).await
    }

    pub async fn event_types(&self, ticket_id: &str) -> Vec<String> {
        self.history(ticket_id).await.iter().map(|event| event["type"].as_str().unwrap().into()).collect()
    }
}
