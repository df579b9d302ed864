//! A ticket's state, and [`decide`], the one function through which it changes.
//!
//! Read `decide.rs` first. It takes a [`Ticket`] and a [`Command`], and returns the new ticket and its events. Most
//! other files add methods to `Transition`, which holds the ticket while one command is applied. `docs/lifecycle.md`
//! describes the rules.

mod action;
mod clock;
mod command;
mod conversation;
mod decide;
mod erasure;
mod event;
mod handoff;
mod handoff_check;
mod helpdesk_message;
mod helpdesk_plan;
mod helpdesk_state;
mod job;
mod outbox;
mod person;
mod preconditions;
mod replay;
mod requests;
mod rescue;
mod tally;
mod timers;
mod transition;

use std::{collections::BTreeSet, sync::Arc};

pub use action::{Action, ActionKind, Verb};
use chrono::serde::{ts_microseconds, ts_microseconds_option};
pub use clock::{Clock, ClockState};
pub use command::{Body, Command};
pub use conversation::{CustomerMessage, Reopened};
pub use decide::{Accepted, Decision, Environment, decide, refuse_without_ticket};
pub use event::{Event, EventText, Facts, TextFields};
pub use helpdesk_message::{HelpdeskEvent, Merge, RecentReply};
pub use helpdesk_plan::{NoteKind, SyncPlan, marker_in};
pub use helpdesk_state::{Mirror, PendingMove, Snapshot};
pub use outbox::{Attempt, RelayStep, START_WINDOW, SendFailure, SendOutcome, UnsentReply};
pub use preconditions::LastChange;
pub use requests::*;
pub use rescue::Rescue;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
pub use tally::{Metric, Subject, Tally};
pub use timers::agreed_time;
use uuid::Uuid;

use super::{
    DateTime,
    desk::Desks,
    finding::{Fault, FaultCode},
    ids::{DeskId, Digest, TicketId},
    is_default,
    key::Caller,
    ownership::{Owner, Ownership, Phase, Status},
    packet::Brief,
    wording,
};

/// A ticket is stored as the JSON of this struct, so a new field needs a default and no field may be renamed. Most
/// times are stored as microseconds since 1970, which are shorter than date strings and far quicker to parse.
///
/// The fields marked `skip` are loaded separately. Large texts are among them: they are stored only in their events.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ticket {
    #[serde(skip)]
    pub id: TicketId,
    /// The optimistic lock against other replicas. It is 0 until the ticket is first stored, and rises with every
    /// write. `version`, in contrast, rises only with events.
    #[serde(skip)]
    pub revision: i64,
    /// The packet and context of `handoff`.
    #[serde(skip)]
    pub brief: Option<Arc<Brief>>,
    /// The text of `last_reply`.
    #[serde(skip)]
    pub last_reply_body: Option<String>,
    /// The text of `last_customer_message`.
    #[serde(skip)]
    pub last_customer_body: Option<String>,
    /// The contents of `refused_packet`.
    #[serde(skip)]
    pub refused_brief: Option<Arc<Brief>>,

    pub phase: Phase,
    pub desk: Option<DeskId>,
    pub assignee: Option<String>,
    /// The desk that last handed the ticket back.
    pub last_human_desk: Option<DeskId>,
    /// The other desks that the ticket has had events at. Their subscribers are told when it is erased.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub former_desks: BTreeSet<DeskId>,
    pub epoch: u32,
    pub version: i64,
    /// The last event that made older versions stale for a person's command.
    pub last_change: Option<LastChange>,
    /// When the ticket's owner or status last changed.
    #[serde(with = "ts_microseconds_option")]
    pub moved_at: Option<DateTime>,
    /// When the agents were last locked out.
    #[serde(with = "ts_microseconds_option")]
    pub taken_over_at: Option<DateTime>,
    /// When the ticket was last written to while an agent had it. A takeover clears this.
    #[serde(with = "ts_microseconds_option")]
    pub written_at: Option<DateTime>,
    pub job: Job,
    pub clock: Option<Clock>,
    /// Whether an earlier clock had breached before a reopen replaced it.
    #[serde(skip_serializing_if = "is_default")]
    pub breached_before_reopen: bool,
    /// Whether the assignee got the claimed ticket through someone else's transfer.
    #[serde(skip_serializing_if = "is_default")]
    pub claim_was_passed: bool,
    /// The latest handoff, which may belong to an earlier job. See [`Self::handed_off`].
    pub handoff: Option<Handoff>,
    /// The last reply by an agent. People's replies are not kept in this field.
    pub last_reply: Option<AtDesk<MessageRef>>,
    pub last_customer_message: Option<AtDesk<MessageRef>>,
    /// When anyone last replied to the customer.
    #[serde(with = "ts_microseconds_option")]
    pub replied_at: Option<DateTime>,
    /// When the customer wrote the oldest message that has had no reply.
    #[serde(with = "ts_microseconds_option")]
    pub unanswered_since: Option<DateTime>,
    pub customer: Option<String>,
    pub thread_url: Option<String>,
    /// The version of the event that holds the last refused packet.
    pub refused_packet: Option<AtDesk<i64>>,
    /// The id of the key that wrote `refused_packet`.
    pub refused_packet_author: Option<Uuid>,
    pub rescue: Option<Rescue>,
    /// The replies that handoffd has yet to deliver, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outbox: Vec<UnsentReply>,
    /// Hashes of the latest replies, kept for a connector's ticket so that their echoes from the helpdesk are
    /// recognised.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recent_replies: Vec<RecentReply>,
    pub helpdesk: Option<Box<Mirror>>,
    /// The name of the last agent key that wrote to the ticket. A handoff clears it.
    pub last_agent: Option<String>,
    /// The next action that a person gave with a transfer. It overrides the packet's.
    pub next_action: Option<String>,
    pub hand_back_note: Option<AtDesk<String>>,
    /// When the ticket moves to its desk's `escalate_to`. This is set only where the clock cannot trigger the move:
    /// after a breach, or after a hand-back to an agent desk.
    #[serde(with = "ts_microseconds_option")]
    pub escalates_at: Option<DateTime>,
    pub resolution: Option<AtDesk<Resolution>>,
    pub reopened: Option<AtDesk<Reopened>>,
    /// A person's feedback and where the scorecard counted it, so that later feedback can correct the same counts.
    pub verdict: Option<AtDesk<(Subject, Verdict)>>,
    /// How many agent writes were refused for the lock, the desk or the epoch, over the ticket's whole life.
    #[serde(skip_serializing_if = "is_default")]
    pub writes_refused: u64,
    /// The part of `writes_refused` that falls in this epoch. It caps the number of `write.refused` events.
    #[serde(skip_serializing_if = "is_default")]
    pub refusals_this_epoch: u64,
    /// How many packets were refused since the epoch or the job began.
    #[serde(skip_serializing_if = "is_default")]
    pub packets_refused: u64,
    /// Whether a strict desk has already refused a packet in this epoch because of the judge's doubts.
    #[serde(skip_serializing_if = "is_default")]
    pub doubts_refused: bool,
    /// The time of the last event, from which the retention period counts. It is `None` if retention does not apply.
    #[serde(with = "ts_microseconds_option")]
    pub quiet_since: Option<DateTime>,
    /// The version of the last `ticket.erased` event.
    pub erased_version: Option<i64>,
}

/// One piece of work on a ticket. It lasts from the first write to a hand-back, or to a resolve while no person owns
/// the ticket.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    #[serde(with = "ts_microseconds_option")]
    pub opened_at: Option<DateTime>,
    pub finish_line: Option<String>,
    /// Whether the finish line was given before a long silence. If so, the next finish line replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub finish_line_is_old: bool,
    /// An `opened_at` at or before this time is ignored, because it belongs to an earlier job. Some runtimes always
    /// send the ticket's creation time, which would start every new job in breach.
    #[serde(with = "ts_microseconds_option")]
    pub not_before: Option<DateTime>,
    #[serde(skip_serializing_if = "is_default")]
    pub had_intake: bool,
    /// Whether an intake has given `opened_at`. Only the first intake that does so counts.
    #[serde(skip_serializing_if = "is_default")]
    pub had_intake_time: bool,
    /// The fingerprints of this job's handoffs, by which a retry is recognised.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handoffs: Vec<Digest>,
    /// How many of this job's handoffs went to an agent desk.
    #[serde(skip_serializing_if = "is_default")]
    pub agent_hops: u8,
    /// Whether the scorecard has recorded a person's first action on this job's handoff.
    #[serde(skip_serializing_if = "is_default")]
    pub acted_on: bool,
}

impl Job {
    /// The job's finish line, unless it is old and may be replaced.
    fn fixed_finish_line(&self) -> Option<&String> {
        self.finish_line.as_ref().filter(|_| !self.finish_line_is_old)
    }

    fn set_finish_line(&mut self, finish_line: Option<&String>) {
        if finish_line.is_some() && self.fixed_finish_line().is_none() {
            (self.finish_line, self.finish_line_is_old) = (finish_line.cloned(), false);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub id: Uuid,
    /// The id of the agent's key.
    pub sender: Uuid,
    /// The name of the agent's key.
    pub from: String,
    /// The desk that the handoff was sent to.
    pub desk: DeskId,
    /// The desk whose restriction applies to the packet. A transfer changes it to the new desk. A hand-back leaves it,
    /// so a restricted packet stays hidden.
    pub held_by: DeskId,
    #[serde(with = "ts_microseconds")]
    pub at: DateTime,
    /// The version of the event that holds the brief.
    pub version: i64,
    /// Whether handoffd sends the desk's notice to the customer. That message has the same id as the handoff.
    #[serde(default, skip_serializing_if = "is_default")]
    pub relays_notice: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageRef {
    #[serde(with = "ts_microseconds")]
    pub at: DateTime,
    /// The version of the event that holds the message's body.
    pub version: i64,
}

/// A value and the desk at which it was written. That desk's restriction still applies after the ticket has moved on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AtDesk<T> {
    pub desk: Option<DeskId>,
    pub value: T,
}

/// Refuses a placeholder such as `undefined` as a new ticket's id. Otherwise every caller with a broken template would
/// write to the same ticket.
pub fn fault_of_new_id(id: &TicketId) -> Option<Fault> {
    let complaint = "is filler or an unfilled template; send the ticket's real id";
    wording::is_placeholder_id(id).then(|| Fault::new("/ticket_id", FaultCode::Placeholder, complaint))
}

impl Ticket {
    /// The starting state of a ticket that is not stored yet.
    pub fn unseen(id: TicketId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn exists(&self) -> bool {
        self.revision > 0
    }

    /// Only a new ticket's id is checked, so a stored ticket stays usable if a later release treats its id as a
    /// placeholder.
    pub fn id_fault(&self) -> Option<Fault> {
        if self.exists() { None } else { fault_of_new_id(&self.id) }
    }

    pub fn ownership(&self) -> Ownership {
        let owner = Owner { desk: self.desk.clone(), assignee: self.assignee.clone() };
        Ownership { phase: self.phase, owner, epoch: self.epoch }
    }

    pub fn human_took_over(&self) -> bool {
        self.phase.human_took_over()
    }

    pub fn was_handed_off_by(&self, caller: &Caller) -> bool {
        self.handoff.as_ref().is_some_and(|handoff| handoff.sender == caller.id)
    }

    pub fn is_visible_to(&self, caller: &Caller, desks: &Desks) -> bool {
        caller.sees_tickets_at(self.desk.as_ref(), desks) || self.was_handed_off_by(caller)
    }

    /// Whether the ticket is open and people own it. Unlike `human_took_over`, this is false after a person's resolve.
    pub fn is_with_people(&self) -> bool {
        matches!(self.phase, Phase::Queued | Phase::Claimed)
    }

    pub fn status(&self) -> Status {
        match self.phase {
            Phase::WithAgent => Status::WithAgent,
            Phase::Queued => Status::Queued,
            Phase::Claimed => Status::Claimed,
            Phase::Finished | Phase::Resolved => Status::Resolved,
        }
    }

    pub fn agent_may_write(&self, caller: &Caller) -> bool {
        caller.agent_may_write(self.phase, self.desk.as_ref())
    }

    /// Whether `handoff` and `brief` belong to this job, and not to an earlier one.
    pub fn handed_off(&self) -> bool {
        !self.job.handoffs.is_empty()
    }

    /// The latest handoff, unless it belongs to an earlier job.
    pub fn current_handoff(&self) -> Option<&Handoff> {
        self.handoff.as_ref().filter(|_| self.handed_off())
    }

    /// The version of the event that holds `brief`, unless the ticket has been erased since.
    pub fn brief_version(&self) -> Option<i64> {
        self.handoff.as_ref().map(|handoff| handoff.version).filter(|version| Some(*version) > self.erased_version)
    }

    fn current_brief(&self) -> Option<&Arc<Brief>> {
        self.brief.as_ref().filter(|_| self.handed_off())
    }

    /// When the earliest of the ticket's stored timers is due.
    pub fn wake_at(&self) -> Option<DateTime> {
        self.timers().map(|(at, _)| at).min()
    }

    pub fn resolved_at(&self) -> Option<DateTime> {
        self.moved_at.filter(|_| self.status() == Status::Resolved)
    }

    /// The time from which `release_after` counts for a resolved ticket, or `unanswered_after` for a ticket at no desk.
    /// The start is stored instead of the deadline, so that a change to either setting applies to waiting tickets too.
    pub fn waiting_since(&self) -> Option<DateTime> {
        match (self.phase, &self.desk) {
            (Phase::Resolved, Some(_)) => self.moved_at,
            // After a hand-back the agent gets the full time.
            (Phase::WithAgent, None) => self.unanswered_since.and(self.unanswered_since.max(self.moved_at)),
            _ => None,
        }
    }

    /// Whether the ticket's text was erased and no new text has replaced it.
    pub fn is_erased(&self) -> bool {
        let Some(erased) = self.erased_version else { return false };
        match &self.handoff {
            Some(handoff) => handoff.version < erased,
            None => self.last_reply.is_none() && self.last_customer_message.is_none() && self.job.finish_line.is_none(),
        }
    }

    /// Retention skips a ticket that is open at a desk or with people, and one that has had no event since its erasure.
    fn retention_applies(&self) -> bool {
        let is_open = self.status() != Status::Resolved && (self.human_took_over() || self.desk.is_some());
        !is_open && self.erased_version != Some(self.version)
    }
}
