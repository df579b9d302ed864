//! Signing in to the pages. A session is a key under a person's name: the key is looked up on every
//! request, so the session has its rights and ends with it.

use std::sync::Arc;

use chrono::TimeDelta;
use serde_json::json;

use super::Service;
use crate::domain::{
    input::{Field, Findings},
    key::{Audience, Caller, hash_key},
    problem::{Code, Problem},
};

pub const SESSION_LENGTH: TimeDelta = TimeDelta::days(7);

pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

impl Service {
    /// Returns the session's token.
    pub async fn sign_in(&self, key: &str, name: &str) -> Result<String, Problem> {
        self.authenticate(key).await?.require(Audience::People)?;
        let name = Findings::check(|findings| {
            let mut fields = findings.root(json!({"name": name})).object()?;
            fields.required("name", "the name that your colleagues know you by").and_then(Field::name)
        })?;
        let token = random_token();
        self.store.add_session(hash_key(&token), hash_key(key), &name, self.now() + SESSION_LENGTH).await?;
        Ok(token)
    }

    /// `None` once the session has ended, for whatever reason.
    pub async fn signed_in(&self, token: &str) -> Result<Option<Arc<Caller>>, Problem> {
        let Some((key, name)) = self.store.session(hash_key(token)).await? else { return Ok(None) };
        match self.holder_of(key).await {
            Ok(caller) => Ok(Some(Arc::new(Caller { name, ..(*caller).clone() }))),
            Err(problem) if problem.code == Code::Unauthorized => Ok(None),
            Err(problem) => Err(problem),
        }
    }

    pub async fn sign_out(&self, token: &str) -> Result<(), Problem> {
        Ok(self.store.remove_session(hash_key(token)).await?)
    }

    pub fn is_reached_over_https(&self) -> bool {
        url::Url::parse(&self.public_url).is_ok_and(|url| url.scheme() == "https")
    }
}
