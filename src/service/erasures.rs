//! Erasing all the tickets of one customer.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Service, background::MAX_QUEUED_ERASURES};
use crate::domain::{
    ids::TicketId,
    input::{Findings, Unknown},
    key::{Audience, Caller},
    packet::MAX_CUSTOMER,
    problem::Problem,
    ticket::{Action, Command},
};

#[derive(ToSchema)]
#[schema(example = json!({"customer": "c-7731"}))]
pub struct Erasure {
    /// The reference that the runtime sent, exactly.
    pub customer: String,
}

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// How many tickets this request erased.
    pub erased: usize,
}

impl Erasure {
    fn read(body: Value) -> Result<Self, Problem> {
        Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let customer = fields.required("customer", "the customer's reference").and_then(|it| it.line(MAX_CUSTOMER));
            fields.finish(Unknown::Refuse);
            Some(Self { customer: customer? })
        })
    }
}

impl Service {
    /// Each ticket is erased by itself, so after a failure the same request erases the rest.
    pub async fn erase_customer(&self, caller: &Arc<Caller>, body: Value) -> Result<Erased, Problem> {
        caller.require(Audience::Admins)?;
        let Erasure { customer } = Erasure::read(body)?;
        let tickets = stream::iter(self.store.tickets_of_customer(&customer).await?);
        let outcomes = tickets.map(|id| self.erase_if_of(caller, id, &customer)).buffer_unordered(MAX_QUEUED_ERASURES);
        let outcomes: Vec<bool> = outcomes.try_collect().await?;
        Ok(Erased { erased: outcomes.into_iter().filter(|erased| *erased).count() })
    }

    async fn erase_if_of(&self, caller: &Arc<Caller>, id: TicketId, customer: &str) -> Result<bool, Problem> {
        let (ticket, _) = self.store.ticket(&id).await?;
        if ticket.customer.as_deref() != Some(customer) {
            return Ok(false);
        }
        self.run(Command::new(caller.clone(), id, Action::Erase)).await.map(|_| true)
    }
}
