//! The commands under a ticket. They differ only in their verb and their description.

use axum::{extract::State, http::StatusCode};
use utoipa_axum::routes;

use super::{
    Routes,
    parameters::{TicketIdempotencyKey, TicketPath},
};
use crate::{
    domain::{problem::Problem, ticket::*, view::TicketView},
    http::{
        answer::Tagged,
        extract::{App, Auth, Id, IdempotencyKey, JsonBody},
    },
    service::{TicketOrGate, Written},
};

pub fn created_or_repeated(written: Written) -> (StatusCode, Tagged) {
    let status = if written.accepted == Accepted::Applied { StatusCode::CREATED } else { StatusCode::OK };
    (status, Tagged::json(&written.ticket))
}

fn ok(written: Written) -> (StatusCode, Tagged) {
    (StatusCode::OK, Tagged::json(&written.ticket))
}

/// Say that the customer wrote
///
/// The first call of every agent run: its answer has `agent_must_stop` and `epoch`. It resumes a paused clock and
/// reopens a person's resolved ticket. Any agent key may call it on any ticket.
#[utoipa::path(post, path = "/v1/tickets/{id}/inbound", tag = "Tickets", request_body = Inbound,
    params(TicketPath, TicketIdempotencyKey),
    responses((status = 200, description = "The ticket as it is now.", body = TicketOrGate)))]
async fn inbound(
    State(service): App,
    Auth(caller): Auth,
    Id(id): Id,
    key: IdempotencyKey,
    body: Result<JsonBody, Problem>,
) -> Result<Tagged, Problem> {
    Ok(Tagged::json(&service.customer_wrote(&caller, &id, body.map(|JsonBody(body)| body), key.bytes()).await?))
}

macro_rules! actions {
    ($($(#[doc = $doc:tt])+ $name:ident: $method:ident $path:tt, $tag:tt, $verb:ident $(($body:ident))?, $answer:ident $(, $created:tt)?;)*) => {
        $(
            $(#[doc = $doc])+
            #[utoipa::path($method, path = $path, tag = $tag, params(TicketPath, TicketIdempotencyKey), $(request_body = $body,)? responses(
                $((status = 201, description = $created, body = TicketView),)?
                (status = 200, description = "The ticket as it is now.", body = TicketView)))]
            async fn $name(
                State(service): App,
                Auth(caller): Auth,
                Id(id): Id,
                key: IdempotencyKey,
                body: Result<JsonBody, Problem>,
            ) -> Result<(StatusCode, Tagged), Problem> {
                service.act(&caller, &id, Verb::$verb, body.map(|JsonBody(body)| body), key.bytes()).await.map($answer)
            }
        )*

        /// By operation id.
        pub const VERBS: &[(&str, Verb)] = &[$((stringify!($name), Verb::$verb)),*];

        pub fn routes() -> Routes {
            Routes::new().routes(routes!(inbound))$(.routes(routes!($name)))*
        }
    };
}

actions! {
    /// Record the job and the inbound time
    ///
    /// The first value of each stays for the length of the job.
    intake: put "/v1/tickets/{id}", "Tickets", Intake(Intake), ok;

    /// Record a reply, a draft or a note
    ///
    /// With `send: true` handoffd delivers the reply. Otherwise an agent posts it here first, and sends it only
    /// on a 2xx. A person's reply takes the ticket over.
    record_message: post "/v1/tickets/{id}/messages", "Tickets", Message(Message), created_or_repeated, "Recorded.";

    /// Resolve a ticket
    ///
    /// Stops the clock. A person's ticket stays locked; on an agent's, the next write starts a new job.
    resolve: post "/v1/tickets/{id}/resolve", "Tickets", Resolve(Resolve), ok;

    /// Hand off without a packet
    ///
    /// For the runtime, when the model cannot repair its packet. It is scored as a miss.
    give_up: post "/v1/tickets/{id}/give-up", "Agents", GiveUp(GiveUp), ok;

    /// Claim a ticket
    ///
    /// One person wins and the rest get `already_claimed`. It works with no handoff, and on an unseen id.
    claim: post "/v1/tickets/{id}/claim", "People", Claim(Claim), ok;

    /// Transfer to another desk or person
    ///
    /// The deadline stays, unless the new desk's `within` from now is sooner.
    transfer: post "/v1/tickets/{id}/transfer", "People", Transfer(Transfer), ok;

    /// Pause the clock while waiting on the customer
    pause: post "/v1/tickets/{id}/pause", "People", Pause(Pause), ok;

    /// Resume the clock with the working time that was left
    resume: post "/v1/tickets/{id}/resume", "People", Resume, ok;

    /// Queue a resolved ticket again, with a new clock
    reopen: post "/v1/tickets/{id}/reopen", "People", Reopen, ok;

    /// Give the ticket back to the agents
    ///
    /// Nothing else unlocks a ticket that is open.
    hand_back: post "/v1/tickets/{id}/hand-back", "People", HandBack(HandBack), ok;

    /// Give a verdict on the handoff
    ///
    /// Of several verdicts the latest counts.
    feedback: post "/v1/tickets/{id}/feedback", "People", Feedback(Feedback), ok;

    /// Erase a ticket's text
    ///
    /// Its id, lock and counts stay. Admin keys only.
    erase: post "/v1/tickets/{id}/erase", "Admin", Erase, ok;
}
