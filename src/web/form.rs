//! Parses posted forms and checks their CSRF token.

use std::collections::BTreeMap;

use axum::{body::Body, http::HeaderMap};
use maud::{Html, html};

use crate::{
    domain::{
        key::hash_key,
        problem::{Code, Problem},
    },
    http::extract::{MAX_BODY, read_body},
};

const TOKEN_FIELD: &str = "csrf";

/// The CSRF token. It is derived from a cookie that no other site can read, so any replica can check it without
/// storage.
fn token(cookie: &str) -> String {
    hex::encode(hash_key(&format!("{TOKEN_FIELD}:{cookie}")))
}

pub fn token_field(cookie: &str) -> Html {
    html! { input type="hidden" name=(TOKEN_FIELD) value=(token(cookie)); }
}

/// Whether the browser says that the request came from another origin. The CSRF token is not enough, because a sibling
/// subdomain can plant a cookie and so know its token.
pub fn is_cross_origin(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}

#[derive(Default)]
pub struct Form {
    fields: BTreeMap<String, String>,
    token: String,
}

impl Form {
    pub async fn read(body: Body) -> Result<Self, Problem> {
        Ok(Self::decode(&read_body(body, MAX_BODY).await?))
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let pairs = url::form_urlencoded::parse(bytes);
        // Browsers send a text area's line breaks as CR LF.
        let fields = pairs.map(|(name, value)| (name.into(), value.replace("\r\n", "\n"))).collect();
        let mut form = Self { fields, token: String::new() };
        form.token = form.take(TOKEN_FIELD);
        form
    }

    /// URL-encodes the fields, without the CSRF token.
    pub fn encode(&self) -> String {
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.fields).finish()
    }

    pub fn check_csrf(&self, headers: &HeaderMap, cookie: Option<&str>) -> Result<(), Problem> {
        // Compare hashes of the tokens, so that timing reveals nothing about the expected token.
        if !is_cross_origin(headers) && cookie.is_some_and(|cookie| hash_key(&token(cookie)) == hash_key(&self.token)) {
            return Ok(());
        }
        let detail = "Nothing was changed: the form was out of date or came from another site, or cookies are blocked. Send it again from this page.";
        Err(Problem::new(Code::Forbidden, detail))
    }

    /// Empty if the field was not sent.
    pub fn get(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    pub fn take(&mut self, name: &str) -> String {
        self.fields.remove(name).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }
}
