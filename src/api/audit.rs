//! The audit log.

use axum::{
    Json,
    extract::{RawQuery, State},
};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{audit::AuditEntry, problem::Problem},
    http::{
        extract::{App, Auth},
        query::read_query,
    },
    service::{AuditFilter, Page, Paging},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(audit_log))
}

/// List who changed a desk, key or target, or erased a ticket
///
/// Each entry is stored in the same commit as its change, and holds no secret.
#[utoipa::path(get, path = "/v1/audit", tag = "Admin", params(AuditFilter, Paging),
    responses((status = 200, description = "A page of entries, newest first.", body = Page<AuditEntry>)))]
async fn audit_log(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<AuditEntry>>, Problem> {
    let (filter, paging) = read_query(query.as_deref(), |fields| (AuditFilter::read(fields), Paging::read(fields)))?;
    service.audit_log(&caller, &filter, &paging).await.map(Json)
}
