//! OpenAPI parameters that several routes have. Extractors in `http/extract.rs` read them.

#![expect(dead_code, reason = "only their schemas are used")]

use utoipa::IntoParams;

use crate::domain::ids::{DeskId, TicketId};

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct TicketPath {
    id: TicketId,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct DeskPath {
    desk: DeskId,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct TicketIdempotencyKey {
    /// Makes a retry safe: the same key and body again store nothing. Scoped to the caller and the ticket.
    #[param(rename = "Idempotency-Key", required = false)]
    key: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct SetupIdempotencyKey {
    /// Makes a retry safe: the same key and body again store nothing. Scoped to the path, and shared by all admins.
    #[param(rename = "Idempotency-Key", required = false)]
    key: String,
}
