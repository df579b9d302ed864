//! The steps that honour an Idempotency-Key on keys and subscriptions.

use uuid::Uuid;

use crate::{
    domain::{
        problem::Problem,
        setup::{Receipt, SetupRequest},
    },
    store::SettingsEdit,
};

/// If this request repeats an accepted one, returns what was stored of that one.
pub(super) async fn earlier(
    edit: &mut SettingsEdit<'_>,
    request: Option<&SetupRequest<'_>>,
) -> Result<Option<Receipt>, Problem> {
    let Some(request) = request else { return Ok(None) };
    let Some(receipt) = edit.receipt(request.id).await? else { return Ok(None) };
    request.check_repeats(&receipt)?;
    Ok(Some(receipt))
}

/// Stores the request's receipt, and returns the bytes of a new secret. With an Idempotency-Key the
/// bytes are derived, so that a repeat can be given the same secret.
pub(super) async fn record(
    edit: &mut SettingsEdit<'_>,
    request: Option<&SetupRequest<'_>>,
    subject: Uuid,
) -> Result<[u8; 32], Problem> {
    let random = rand::random();
    let Some(request) = request else { return Ok(random) };
    edit.add_receipt(request.id, &request.receipt(subject, random)).await?;
    Ok(request.secret(&random))
}
