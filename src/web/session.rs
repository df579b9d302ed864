//! The session cookie, and the extractor that redirects to the sign-in page when there is no session.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, header, request::Parts},
    response::{IntoResponse, Response},
};
use chrono::TimeDelta;
use cookie::{Cookie, SameSite, time::Duration};

use super::{QUEUE, layout::ErrorPage, sign_in};
use crate::{
    domain::{key::Caller, problem::Problem},
    service::Service,
};

pub struct CookieName(&'static str);

pub const SESSION_COOKIE: CookieName = CookieName("handoffd_session");
/// The source of the sign-in form's CSRF token, since no session exists yet.
pub const SIGN_IN_COOKIE: CookieName = CookieName("handoffd_sign_in");

impl CookieName {
    /// Parses the header directly. axum-extra's `CookieJar` drops the whole header if another program's cookie on this
    /// host is not ASCII.
    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
        let is_ours =
            |cookie: &Cookie| cookie.name() == self.0 && !cookie.value().is_empty() && cookie.value().is_ascii();
        cookies.find(is_ours).map(|cookie| cookie.value().into())
    }

    /// `SameSite` is `Lax` and not `Strict`, so that a person who follows a link from Slack is still signed in.
    pub fn set(&self, service: &Service, value: &str, max_age: TimeDelta) -> [(HeaderName, String); 1] {
        let cookie = Cookie::build((self.0, value))
            .path(QUEUE)
            .max_age(Duration::seconds(max_age.num_seconds()))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(service.is_reached_over_https());
        [(header::SET_COOKIE, cookie.to_string())]
    }
}

#[derive(Clone)]
pub struct Session {
    /// The permissions of the key used to sign in, with the name that the person entered.
    pub caller: Arc<Caller>,
    pub token: String,
}

impl Session {
    /// Returns `None` if the request has no session cookie, or the session has ended.
    pub async fn of(service: &Service, headers: &HeaderMap) -> Result<Option<Self>, Problem> {
        let Some(token) = SESSION_COOKIE.read(headers) else { return Ok(None) };
        Ok(service.signed_in(&token).await?.map(|caller| Self { caller, token }))
    }

    pub fn error_page(&self, problem: Problem) -> ErrorPage {
        ErrorPage { session: Some(self.clone()), ..problem.into() }
    }
}

impl FromRequestParts<Arc<Service>> for Session {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Response> {
        let session =
            Self::of(service, &parts.headers).await.map_err(|problem| ErrorPage::from(problem).into_response())?;
        session.ok_or_else(|| sign_in::redirect(parts.uri.path_and_query().map_or(QUEUE, |path| path.as_str())))
    }
}
