//! A ticket as one caller sees it.

use std::sync::Arc;

use serde::Serialize;
use strum::IntoStaticStr;
use utoipa::ToSchema;
use uuid::Uuid;

use super::visible_parts::VisibleParts;
use crate::domain::{
    DateTime,
    desk::Desks,
    event_type::EventType,
    finding::Warning,
    ids::{DeskId, TicketId},
    is_default,
    key::Caller,
    ownership::{Owner, Status},
    packet::{Context, GiveUpNote, Packet},
    ticket::{Clock, ClockState, CustomerMessage, Reopened, Resolution, Ticket, Verdict},
};

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Ticket)]
pub struct TicketView {
    pub ticket_id: TicketId,
    pub status: Status,
    pub human_took_over: bool,
    pub owner: Option<Owner>,
    /// Null with no handoff, after a give-up or erasure, or when this key may not see it.
    pub packet: Option<Packet>,
    pub context: Context,
    pub sla: Option<SlaView>,
    pub handoff: Option<HandoffView>,
    pub last_agent_reply: Option<ReplyView>,
    pub last_customer_message: Option<CustomerMessage>,
    /// When the customer wrote the oldest message that has had no reply. A resolve clears it too.
    pub unanswered_since: Option<DateTime>,
    /// From a reopen to the next resolve or handoff.
    pub reopened: Option<Reopened>,
    pub resolved_at: Option<DateTime>,
    /// The runtime's own reference for the customer.
    pub customer: Option<String>,
    /// The current job's finish line.
    pub finish_line: Option<String>,
    pub hand_back_note: Option<String>,
    pub opened_at: Option<DateTime>,
    /// Rises whenever the right to write passes to or from an agent.
    pub epoch: u32,
    /// Rises with every event.
    pub version: i64,
    pub writes_refused: u64,
    /// A person's next action, from a transfer. It also replaces the packet's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub next_action: Option<String>,
    /// After a hand-back to an agent desk, or a breach: when it moves to the desk's `escalate_to`, unless someone takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub escalates_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub resolution: Option<Resolution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub feedback: Option<Verdict>,
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub erased: bool,
    /// For agent keys: end the run and send nothing more.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub agent_must_stop: Option<bool>,
    /// After a handoff to a human desk: the one thing that the agent may still send, once per `handoff.id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub customer_notice: Option<String>,
    /// After `send: true`: the reply or notice that handoffd delivers.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub message: Option<MessageView>,
    /// Replies that handoffd has yet to deliver.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub unsent_replies: usize,
    /// About this request, when it was not a handoff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// Nothing was stored.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub dry_run: bool,
    /// A clock that a reopen replaced had breached.
    #[serde(skip)]
    pub breached_before_reopen: bool,
    /// Someone else passed the claim to its assignee.
    #[serde(skip)]
    pub claim_was_passed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SlaState {
    Running,
    Paused,
    Stopped,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageState {
    Queued,
    Sent,
    Withdrawn,
    Failed,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = RelayedMessage)]
pub struct MessageView {
    pub id: Uuid,
    pub state: MessageState,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = TicketSla)]
pub struct SlaView {
    pub state: SlaState,
    pub started_at: DateTime,
    pub due_at: DateTime,
    pub breached: bool,
    /// 80 % of the time is used.
    pub at_risk: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub paused_until: Option<DateTime>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Handoff)]
pub struct HandoffView {
    pub id: Uuid,
    /// The name of the agent's key.
    pub from: String,
    /// Where it was sent; null if that desk is hidden from this key.
    pub desk: Option<DeskId>,
    pub at: DateTime,
    pub warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub give_up: Option<GiveUpNote>,
    /// It belongs to a job that has ended.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub earlier_job: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = AgentReply)]
pub struct ReplyView {
    pub body: String,
    pub at: DateTime,
}

impl MessageState {
    /// The state of a message whose last event is of this type.
    pub fn after(event: EventType) -> Self {
        match event {
            EventType::MessageSent => Self::Sent,
            EventType::MessageWithdrawn => Self::Withdrawn,
            EventType::MessageFailed => Self::Failed,
            _ => Self::Queued,
        }
    }
}

impl SlaView {
    fn of(clock: &Clock, now: DateTime) -> Self {
        let (state, paused_until) = match clock.state {
            ClockState::Running => (SlaState::Running, None),
            ClockState::Paused { until, .. } => (SlaState::Paused, Some(until)),
            ClockState::Stopped => (SlaState::Stopped, None),
        };
        let at_risk = clock.at_risk_at.is_none_or(|at| state == SlaState::Running && at <= now);
        Self {
            state,
            started_at: clock.started_at,
            due_at: clock.due_at,
            breached: clock.is_breached(now),
            at_risk,
            paused_until,
        }
    }
}

impl Caller {
    /// Builds the view for any caller, leaving out what the caller may not see. A caller whose write moved the ticket
    /// to a hidden desk still needs a response, and gets little more than the gate's fields.
    pub fn view(&self, mut ticket: Ticket, desks: &Desks, now: DateTime) -> TicketView {
        let sees = VisibleParts::of(self, &ticket, desks);
        let (handed_off, erased, resolved_at) = (ticket.handed_off(), ticket.is_erased(), ticket.resolved_at());
        let last_customer_message = ticket.customer_message().filter(|_| sees.customer_message);

        let mut brief = ticket.brief.take().filter(|_| sees.packet).map_or_default(Arc::unwrap_or_clone);
        brief.context.thread_url = brief.context.thread_url.or(ticket.thread_url.take().filter(|_| sees.current_desk));
        if let Some(desk) = ticket.desk.as_ref().and_then(|id| desks.get(id)) {
            desk.present(&mut brief);
        }
        let next_action = ticket.next_action.take().filter(|_| sees.next_action);
        if let (Some(packet), Some(next_action), true) = (&mut brief.packet, &next_action, handed_off) {
            packet.next_action.clone_from(next_action);
        }
        // An agent that handed off to a hidden desk is shown that desk, but not the assignee.
        let destination = || sees.sent_to_current_desk.then(|| Owner { desk: ticket.desk.clone(), assignee: None });
        let gate = self.gate(ticket.ownership(), desks);

        TicketView {
            status: ticket.status(),
            human_took_over: ticket.human_took_over(),
            agent_must_stop: gate.agent_must_stop,
            owner: gate.owner.or_else(destination),
            packet: brief.packet,
            context: brief.context,
            sla: ticket.clock.as_ref().filter(|_| sees.clock).map(|clock| SlaView::of(clock, now)),
            handoff: ticket.handoff.filter(|_| sees.handoff).map(|handoff| HandoffView {
                id: handoff.id,
                from: handoff.from,
                desk: sees.handoff_desk.then_some(handoff.desk),
                at: handoff.at,
                warnings: brief.warnings,
                give_up: brief.give_up,
                earlier_job: !handed_off,
            }),
            last_agent_reply: (ticket.last_reply.zip(ticket.last_reply_body))
                .filter(|_| sees.last_reply)
                .map(|(reply, body)| ReplyView { body, at: reply.value.at }),
            last_customer_message,
            unanswered_since: ticket.unanswered_since.filter(|_| sees.current_desk),
            reopened: ticket.reopened.filter(|_| sees.current_desk).map(|reopened| Reopened {
                at: reopened.value.at,
                resolution: reopened.value.resolution.filter(|_| sees.earlier_resolution),
            }),
            resolved_at: resolved_at.filter(|_| sees.current_desk),
            customer: ticket.customer.filter(|_| sees.current_desk),
            finish_line: ticket.job.finish_line.filter(|_| sees.finish_line),
            hand_back_note: ticket.hand_back_note.filter(|_| sees.hand_back_note).map(|note| note.value),
            opened_at: ticket.job.opened_at.filter(|_| sees.opened_at),
            epoch: ticket.epoch,
            version: ticket.version,
            writes_refused: ticket.writes_refused,
            next_action,
            escalates_at: ticket.escalates_at.filter(|_| sees.current_desk),
            resolution: ticket.resolution.filter(|_| sees.resolution).map(|written| written.value),
            feedback: ticket.verdict.filter(|_| sees.verdict).map(|given| given.value.1),
            erased,
            customer_notice: None,
            message: None,
            unsent_replies: if sees.current_desk { ticket.outbox.len() } else { 0 },
            warnings: Vec::new(),
            dry_run: false,
            breached_before_reopen: ticket.breached_before_reopen,
            claim_was_passed: ticket.claim_was_passed,
            ticket_id: ticket.id,
        }
    }
}
