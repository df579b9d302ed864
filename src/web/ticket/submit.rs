//! Handles a submitted ticket form. On success or failure, the response shows any typed text that was not stored.

use axum::{
    body::Body,
    extract::State,
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use maud::html;

use super::{FormAction, Submission, actions::IDEMPOTENCY_KEY_FIELD, command::texts_in, page};
use crate::{
    domain::problem::{Code, Problem},
    http::extract::{App, Id},
    service::Service,
    web::{
        QUEUE,
        form::{Form, is_cross_origin},
        layout::{ErrorPage, Screen},
        parts::ticket_path,
        session::Session,
        sign_in::{self, CARRIED_FIELD},
    },
};

pub async fn act(
    State(service): App,
    id: Result<Id, Problem>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ErrorPage> {
    let (id, mut form) = (id?.0, Form::read(body).await?);
    let is_back_from_sign_in = form.has(CARRIED_FIELD);
    if is_back_from_sign_in {
        form = Form::decode(form.get(CARRIED_FIELD).as_bytes());
    }
    // Discard a cross-origin form, or another site could prefill the page with its own text.
    if is_cross_origin(&headers) {
        form = Form::default();
    }
    let session = match Session::of(&service, &headers).await {
        Ok(Some(session)) => session,
        Ok(None) if texts_in(&form).is_empty() => return Ok(sign_in::redirect(&ticket_path(&id))),
        Ok(None) => return Ok(sign_in::carry(&service, &headers, &ticket_path(&id), &form)),
        Err(problem) => return Err(ErrorPage { typed: texts_in(&form), ..problem.into() }),
    };
    if is_back_from_sign_in {
        let notice = Some("You are signed in again. Nothing was sent yet, and your text is below.");
        return show_again(&service, &session, &id, Submission { form, notice, problem: None }).await;
    }
    let acting = async {
        form.check_csrf(&headers, Some(&session.token))?;
        let unknown = || Problem::new(Code::BadRequest, "The form names no action. Reload the page and try again.");
        let command = FormAction::pressed(&form).ok_or_else(unknown)?;
        let body = command.body(&form);
        // The idempotency key includes the body, so that a form which is edited and sent again counts as a new request.
        let key = form.has(IDEMPOTENCY_KEY_FIELD).then(|| format!("{}{body}", form.get(IDEMPOTENCY_KEY_FIELD)));
        service.act(&session.caller, &id, command.verb(), Ok(body), key.as_deref().map(str::as_bytes)).await?;
        Ok::<_, Problem>(command)
    };
    match acting.await {
        Ok(command) => Ok(confirm(&service, &session, &id, command, form).await),
        Err(problem) => {
            // Move the form to the current version only after `StaleVersion`, the one error that tells the person what
            // changed.
            if problem.code == Code::StaleVersion {
                form.take("version");
            }
            show_again(&service, &session, &id, Submission { form, notice: None, problem: Some(problem) }).await
        }
    }
}

async fn show_again(
    service: &Service,
    session: &Session,
    id: &str,
    submission: Submission,
) -> Result<Response, ErrorPage> {
    let shown = page(service, session, id, None, &submission).await;
    shown.map_err(|problem| ErrorPage {
        typed: texts_in(&submission.form),
        ..session.error_page(submission.problem.unwrap_or(problem))
    })
}

/// Responds to a successful action with a redirect, or with the page itself if other fields still hold unsent text.
async fn confirm(service: &Service, session: &Session, id: &str, command: FormAction, mut form: Form) -> Response {
    let seen = service.ticket(&session.caller, id).await;
    let draft = seen.as_ref().ok().and_then(|ticket| ticket.context.draft.as_deref());
    // The agent's draft does not count as unsent text unless the person edited it.
    let untouched = (draft == Some(form.get("body"))).then_some("body");
    for name in command.fields().iter().copied().chain(["version", IDEMPOTENCY_KEY_FIELD]).chain(untouched) {
        form.take(name);
    }
    let unsent = texts_in(&form);
    if unsent.is_empty() {
        let is_gone = seen.is_err_and(|problem| problem.code == Code::UnknownTicket);
        let path = if is_gone { QUEUE.into() } else { ticket_path(id) };
        return Redirect::to(&format!("{path}?done={}", <&str>::from(command))).into_response();
    }
    // A redirect would lose the unsent text. Reloading repeats the POST, which the idempotency key makes harmless.
    let notice = Some(command.confirmation());
    page(service, session, id, None, &Submission { form, notice, problem: None }).await.unwrap_or_else(|_| {
        let content = html! {
            div.card.empty {
                h1 { "You had also written this, which was not sent" }
                @for text in &unsent { blockquote.text dir="auto" { (text) } }
                a.button href=(QUEUE) { "Back to the queue" }
            }
        };
        Screen { notice, ..Screen::new(id, Some(session), content) }.into_response()
    })
}
