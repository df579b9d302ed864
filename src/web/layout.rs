//! The layout that every page shares: response headers, navigation and messages.

use axum::{
    Extension,
    http::{StatusCode, header},
    response::{self, IntoResponse, Response},
};
use maud::{DOCTYPE, Html, html};

use super::{ICON, QUEUE, SCORECARD, SCRIPT, SIGN_OUT, STYLE, form::token_field, problems, session::Session};
use crate::domain::problem::Problem;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A page's content, and what the layout shows around it.
pub struct Screen<'a> {
    pub title: &'a str,
    pub session: Option<&'a Session>,
    /// The navigation link to mark as current.
    pub section: &'static str,
    /// Confirms what was just done.
    pub notice: Option<&'static str>,
    /// An error to show above the content. It also sets the HTTP status.
    pub problem: Option<&'a Problem>,
    pub content: Html,
}

impl<'a> Screen<'a> {
    pub fn new(title: &'a str, session: Option<&'a Session>, content: Html) -> Self {
        Self { title, session, section: "", notice: None, problem: None, content }
    }

    fn banner(&self) -> Html {
        html! {
            header.banner {
                a.brand href=(QUEUE) aria-label="handoffd" { img src=(ICON) alt="" width="24" height="24"; span { "handoffd" } }
                @if let Some(session) = self.session {
                    nav aria-label="Pages" {
                        @for (path, name) in [(QUEUE, "Queue"), (SCORECARD, "Scorecard")] {
                            a href=(path) aria-current=[(path == self.section).then_some("page")] { (name) }
                        }
                    }
                    form.account method="post" action=(SIGN_OUT) {
                        (token_field(&session.token))
                        bdi { (session.caller.name) }
                        button.plain { "Sign out" }
                    }
                }
            }
        }
    }

    fn document(&self) -> Html {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · handoffd" }
                    link rel="icon" href=(ICON);
                    link rel="stylesheet" href=(STYLE);
                    script type="module" src=(SCRIPT) {}
                }
                body {
                    a.skip href="#content" { "Skip to content" }
                    (self.banner())
                    main #content .narrow[self.session.is_none()] {
                        p #stale .message.warn role="status" hidden { "This page cannot refresh and may be out of date. Trying again." }
                        @if let Some(notice) = self.notice { p.message.good role="status" { (notice) } }
                        @if let Some(problem) = self.problem {
                            p.message.bad role="alert" { strong { (problem.title) "." } " " (problems::describe(problem)) }
                        }
                        (self.content)
                    }
                }
            }
        }
    }
}

impl IntoResponse for Screen<'_> {
    fn into_response(self) -> Response {
        let status = self.problem.and_then(|problem| StatusCode::from_u16(problem.status).ok()).unwrap_or_default();
        let headers = [
            (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
            // A page's URL holds a ticket id, which must not leak to the site behind an evidence link.
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        let code = self.problem.map(|problem| Extension(problem.code));
        (status, headers, code, response::Html(self.document().into_string())).into_response()
    }
}

/// The page for an error that prevents the requested page from being shown.
pub struct ErrorPage {
    pub problem: Problem,
    pub session: Option<Session>,
    /// What the person had written, for them to copy.
    pub typed: Vec<String>,
}

impl From<Problem> for ErrorPage {
    fn from(problem: Problem) -> Self {
        Self { problem, session: None, typed: Vec::new() }
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let content = html! {
            div.card.empty {
                h1 { "This page cannot be shown" }
                @if !self.typed.is_empty() { p { "You had written:" } }
                @for text in &self.typed { blockquote.text { (text) } }
                a.button href=(QUEUE) { "Back to the queue" }
            }
        };
        let screen = Screen::new(self.problem.title, self.session.as_ref(), content);
        Screen { problem: Some(&self.problem), ..screen }.into_response()
    }
}
