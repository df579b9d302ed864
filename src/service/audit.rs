//! Reading the audit log.

use utoipa::IntoParams;

use super::{Page, Paging, Service};
use crate::domain::{
    audit::{AuditAction, AuditEntry},
    input::{Field, Object},
    key::{Audience, Caller},
    problem::Problem,
};

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// The id of a desk, key, subscription, connector or ticket.
    subject: Option<String>,
    #[param(inline)]
    action: Option<AuditAction>,
}

impl AuditFilter {
    pub fn read(fields: &mut Object<'_>) -> Self {
        Self {
            subject: fields.optional("subject").and_then(|field| field.line(1_000)),
            action: fields.optional("action").and_then(Field::choice),
        }
    }
}

impl Service {
    pub async fn audit_log(
        &self,
        caller: &Caller,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Problem> {
        caller.require(Audience::Admins)?;
        let before = paging.after("audit")?.unwrap_or(i64::MAX);
        let entries = self.store.audit_log(filter.subject.as_deref(), filter.action, before, paging.limit + 1).await?;
        let page: Page<(i64, AuditEntry)> = paging.cut("audit", entries, |(position, _)| *position);
        Ok(page.map(|(_, entry)| Some(entry)))
    }
}
