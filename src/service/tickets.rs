//! Operations on one ticket.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Service,
    offload::{estimate_bytes, run_by_size},
    relay::relayed_message,
};
use crate::{
    domain::{
        access::Gate,
        desk::DeskKind,
        ids::{DeskId, TOOL_PREFIX, TicketId},
        input::Findings,
        key::{Audience, Caller},
        problem::Problem,
        ticket::{Accepted, ActionKind, Command, Ticket, Verb, fault_of_new_id},
        view::TicketView,
    },
    store::{Committed, Settings},
};

pub struct Written {
    pub accepted: Accepted,
    pub ticket: TicketView,
}

impl Written {
    fn of(command: &Command, Committed { accepted, ticket, settings, now, .. }: Committed) -> Self {
        let sent_to = command.desk().or(ticket.handoff.as_ref().map(|handoff| &handoff.desk));
        let desk = sent_to.and_then(|id| settings.desks.get(id)).filter(|desk| desk.kind == DeskKind::Human);
        let mut ticket = command.caller.view(Arc::unwrap_or_clone(ticket), &settings.desks, now);
        if command.kind().audience() == Audience::Agents {
            ticket.customer_notice = desk.map(|desk| desk.customer_notice.clone());
        } else {
            ticket.warnings.clone_from(&command.warnings);
        }
        Self { accepted, ticket }
    }
}

/// The ticket, or only its gate if it is at a desk that is hidden from this key.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = InboundAnswer)]
pub enum TicketOrGate {
    Ticket(Box<TicketView>),
    Gate(Gate),
}

fn parse_id(id: &str) -> Result<TicketId, Problem> {
    Findings::check(|findings| findings.named("ticket_id", id).ticket_id())
}

impl Service {
    /// `desk` is a desk's id or its tool's name.
    async fn parse_handoff(&self, caller: &Arc<Caller>, desk: &str, body: Value) -> Result<Command, Problem> {
        let mut settings = self.store.settings_cache.cached();
        if desk.starts_with(TOOL_PREFIX) && settings.desks.by_tool_name(desk).is_none() {
            settings = self.store.settings_cache.fresh().await?;
        }
        let desk = settings.desks.by_tool_name(desk).map_or_else(|| DeskId::unchecked(desk), |desk| desk.id.clone());
        let caller = caller.clone();
        run_by_size(estimate_bytes(&body), move || Command::handoff(caller, &desk, body)).await
    }

    pub async fn hand_off(
        &self,
        caller: &Arc<Caller>,
        desk: &str,
        body: Value,
        idempotency_key: Option<&[u8]>,
    ) -> Result<Written, Problem> {
        self.run(self.parse_handoff(caller, desk, body).await?.idempotent(idempotency_key)).await
    }

    pub async fn dry_run_handoff(
        &self,
        caller: &Arc<Caller>,
        desk: &str,
        body: Value,
        idempotency_key: Option<&[u8]>,
    ) -> Result<TicketView, Problem> {
        let command = Arc::new(self.parse_handoff(caller, desk, body).await?.idempotent(idempotency_key));
        let Committed { accepted, ticket, settings, now, .. } = self.store.dry_run(&command).await?;
        let view = caller.view(Arc::unwrap_or_clone(ticket), &settings.desks, now);
        // No lock was taken, so the agent goes on and has no notice to send.
        Ok(TicketView {
            dry_run: true,
            agent_must_stop: view.agent_must_stop.map(|stop| stop && accepted == Accepted::Repeated),
            ..view
        })
    }

    /// It takes a body that could not be decoded too, so that even that refusal tells an agent whether to stop.
    async fn parse_command(
        &self,
        caller: &Arc<Caller>,
        id: &str,
        verb: Verb,
        body: Result<Value, Problem>,
    ) -> Result<Command, Problem> {
        match body {
            Ok(body) => {
                let (caller, id) = (caller.clone(), parse_id(id)?);
                run_by_size(estimate_bytes(&body), move || Command::read(caller, id, verb, body)).await
            }
            Err(problem) => Err(self.explain(caller, id, problem).await),
        }
    }

    pub async fn customer_wrote(
        &self,
        caller: &Arc<Caller>,
        id: &str,
        body: Result<Value, Problem>,
        idempotency_key: Option<&[u8]>,
    ) -> Result<TicketOrGate, Problem> {
        let command = Arc::new(self.parse_command(caller, id, Verb::Inbound, body).await?.idempotent(idempotency_key));
        let committed = self.submit(command.clone()).await?;
        let (ticket, desks) = (&committed.ticket, &committed.settings.desks);
        Ok(match caller.sees_tickets_at(ticket.desk.as_ref(), desks) {
            true => TicketOrGate::Ticket(Box::new(Written::of(&command, committed).ticket)),
            false => TicketOrGate::Gate(caller.gate(ticket.ownership(), desks)),
        })
    }

    /// Every command but the handoff and the customer's message.
    pub async fn act(
        &self,
        caller: &Arc<Caller>,
        id: &str,
        verb: Verb,
        body: Result<Value, Problem>,
        idempotency_key: Option<&[u8]>,
    ) -> Result<Written, Problem> {
        self.run(self.parse_command(caller, id, verb, body).await?.idempotent(idempotency_key)).await
    }

    /// A command that a model makes as a tool call.
    pub async fn act_for_model(
        &self,
        caller: &Arc<Caller>,
        id: &str,
        verb: Verb,
        body: Value,
        idempotency_key: Option<&[u8]>,
    ) -> Result<TicketOrGate, Problem> {
        caller.require(Audience::Models)?;
        match verb {
            Verb::Inbound => self.customer_wrote(caller, id, Ok(body), idempotency_key).await,
            _ => Ok(TicketOrGate::Ticket(self.act(caller, id, verb, Ok(body), idempotency_key).await?.ticket.into())),
        }
    }

    /// For a refusal that was made before the ticket was read: adds whether the agent must stop.
    pub async fn explain(&self, caller: &Caller, id: &str, mut problem: Problem) -> Problem {
        let Ok(id) = parse_id(id) else { return problem };
        match self.store.ownership(&id).await {
            Ok((ownership, settings)) => caller.explain(&mut problem, ownership.unwrap_or_default(), &settings.desks),
            Err(outage) => return outage,
        }
        problem
    }

    pub(super) async fn run(&self, command: Command) -> Result<Written, Problem> {
        let command = Arc::new(command);
        let committed = self.submit(command.clone()).await?;
        // Boxed, or every handoff would carry a future that few of them need.
        let message = match relayed_message(&command, &committed.ticket) {
            Some(id) => Some(Box::pin(self.message_view(&committed.ticket, id)).await?),
            None => None,
        };
        if !command.caller.is_agent() && !committed.ticket.outbox.is_empty() {
            Box::pin(self.wait_for_outdated_send(&committed)).await?;
        }
        if command.kind() == ActionKind::Erase {
            Box::pin(self.store.complete_erasures(&committed.ticket.id)).await?;
        }
        let mut written = Written::of(&command, committed);
        written.ticket.customer_notice.take_if(|_| message.is_some());
        written.ticket.message = message;
        Ok(written)
    }

    /// Commits a command and wakes the relay if a reply is due. Any command can queue one, since it may fire a rescue.
    pub(super) async fn submit(&self, command: Arc<Command>) -> Result<Committed, Problem> {
        let committed = self.store.committer.submit(command).await?;
        if committed.ticket.is_send_due(committed.database_now) {
            let _ = self.queued_replies.send(committed.ticket.id.clone());
        }
        Ok(committed)
    }

    pub async fn ticket(&self, caller: &Caller, id: &str) -> Result<TicketView, Problem> {
        let (ticket, settings) = self.visible(caller, id, Audience::Anyone).await?;
        Ok(caller.view(ticket, &settings.desks, self.now()))
    }

    /// Loads a ticket for a read. A ticket that the caller may not see is reported as unknown.
    pub(super) async fn visible(
        &self,
        caller: &Caller,
        id: &str,
        audience: Audience,
    ) -> Result<(Ticket, Arc<Settings>), Problem> {
        let Ok(id) = parse_id(id) else { return caller.require(audience).and(Err(Problem::unknown_ticket())) };
        let (ticket, settings) = self.store.ticket(&id).await?;
        let mut problem = match caller.require(audience) {
            Ok(()) if ticket.exists() && ticket.is_visible_to(caller, &settings.desks) => {
                return Ok((ticket, settings));
            }
            Ok(()) => Problem::unknown_ticket(),
            Err(problem) => problem,
        };
        caller.explain(&mut problem, ticket.ownership(), &settings.desks);
        Err(problem)
    }

    pub async fn gate(&self, caller: &Caller, id: &str) -> Result<Gate, Problem> {
        let id = parse_id(id)?;
        let (stored, settings) = self.store.ownership(&id).await?;
        // An agent with a broken template must not be told to go on.
        if stored.is_none()
            && let Some(fault) = fault_of_new_id(&id)
        {
            return Err(Problem::invalid(vec![fault]));
        }
        Ok(caller.gate(stored.unwrap_or_default(), &settings.desks))
    }
}
