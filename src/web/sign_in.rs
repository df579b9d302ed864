//! Signing in and out.

use axum::{
    body::Body,
    extract::{RawQuery, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use chrono::TimeDelta;
use maud::html;
use url::{Position, Url};

use super::{
    QUEUE, SIGN_IN, SIGN_OUT,
    form::{Form, token_field},
    layout::{ErrorPage, Screen},
    parts::query_parameter,
    session::{SESSION_COOKIE, SIGN_IN_COOKIE},
};
use crate::{
    domain::{desk::url_segment, problem::Problem},
    http::extract::App,
    service::{SESSION_LENGTH, Service, random_token},
};

/// The hidden field that preserves a form which was posted after its session had ended, so that its text is not lost.
pub const CARRIED_FIELD: &str = "carried";

pub fn redirect(next: &str) -> Response {
    Redirect::to(&format!("{SIGN_IN}?next={}", url_segment(next))).into_response()
}

/// Asks the person to sign in, and then posts `form` back to `next`.
pub fn carry(service: &Service, headers: &HeaderMap, next: &str, form: &Form) -> Response {
    page(service, headers, next, "", &form.encode(), None)
}

pub async fn show(State(service): App, RawQuery(query): RawQuery, headers: HeaderMap) -> Response {
    page(&service, &headers, &query_parameter(query.as_deref(), "next").unwrap_or_default(), "", "", None)
}

pub async fn submit(State(service): App, headers: HeaderMap, body: Body) -> Result<Response, ErrorPage> {
    let form = Form::read(body).await?;
    let carried = form.get(CARRIED_FIELD);
    let signing_in = async {
        form.check_csrf(&headers, SIGN_IN_COOKIE.read(&headers).as_deref())?;
        let token = service.sign_in(form.get("key").trim(), form.get("name")).await?;
        if let Some(replaced) = SESSION_COOKIE.read(&headers) {
            service.sign_out(&replaced).await?;
        }
        Ok(token)
    };
    Ok(match signing_in.await {
        Ok(token) => {
            let onward = match safe_redirect_path(form.get("next")) {
                // A 307 makes the browser post the sign-in form, with the carried form in it, to `next`.
                Some(next) if !carried.is_empty() => Redirect::temporary(&next),
                next => Redirect::to(next.as_deref().unwrap_or(QUEUE)),
            };
            (SESSION_COOKIE.set(&service, &token, SESSION_LENGTH), onward).into_response()
        }
        Err(problem) => page(&service, &headers, form.get("next"), form.get("name"), carried, Some(&problem)),
    })
}

pub async fn sign_out(State(service): App, headers: HeaderMap, body: Body) -> Response {
    let Some(token) = SESSION_COOKIE.read(&headers) else { return Redirect::to(SIGN_IN).into_response() };
    let signing_out = async {
        Form::read(body).await?.check_csrf(&headers, Some(&token))?;
        service.sign_out(&token).await
    };
    let Err(problem) = signing_out.await else {
        return (SESSION_COOKIE.set(&service, "", TimeDelta::zero()), Redirect::to(SIGN_IN)).into_response();
    };
    let content = html! {
        form.card.empty method="post" action=(SIGN_OUT) {
            h1 { "You are still signed in" }
            p { "Signing out failed, so anyone at this browser can still act under your name." }
            (token_field(&token))
            button.primary { "Sign out" }
        }
    };
    Screen { problem: Some(&problem), ..Screen::new("Still signed in", None, content) }.into_response()
}

/// Resolves `next` as a browser would, and returns it only if it is under `/desk`. This prevents an open redirect.
fn safe_redirect_path(next: &str) -> Option<String> {
    let here = Url::parse("http://handoffd.invalid/").ok()?;
    let url = here.join(next).ok().filter(|url| url.origin() == here.origin())?;
    let rest = url.path().strip_prefix(QUEUE)?;
    (rest.is_empty() || rest.starts_with('/')).then(|| url[Position::BeforePath..].into())
}

fn page(
    service: &Service,
    headers: &HeaderMap,
    next: &str,
    name: &str,
    carried: &str,
    problem: Option<&Problem>,
) -> Response {
    // Reuse an existing cookie, so that a sign-in form in another tab stays valid.
    let cookie = SIGN_IN_COOKIE.read(headers).unwrap_or_else(random_token);
    let content = html! {
        form.card.sign-in method="post" action=(SIGN_IN) {
            h1 { "Sign in to the desk" }
            @if carried.is_empty() {
                p.quiet { "Pick up the tickets that an agent has handed to a person." }
            } @else {
                p.message.warn role="status" { "Your session has ended, so nothing was sent. Sign in to get your text back." }
                input type="hidden" name=(CARRIED_FIELD) value=(carried);
            }
            (token_field(&cookie))
            input type="hidden" name="next" value=(next);
            label for="name" { "Your name" }
            input #name name="name" value=(name) required autocomplete="username" autofocus[name.is_empty()]
                aria-describedby="name-hint";
            p.hint #name-hint { "Shown on the tickets that you claim." }
            label for="key" { "Key" }
            input #key type="password" name="key" required autocomplete="current-password" autofocus[!name.is_empty()]
                aria-describedby="key-hint";
            p.hint #key-hint { "A helpdesk or admin key, from whoever runs handoffd." }
            button.primary { "Sign in" }
        }
    };
    let screen = Screen { problem, ..Screen::new("Sign in", None, content) };
    (SIGN_IN_COOKIE.set(service, &cookie, SESSION_LENGTH), screen).into_response()
}
