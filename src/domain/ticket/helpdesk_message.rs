//! Applies a helpdesk's messages and merges to a ticket. Messages can arrive late, twice or out of order, so each
//! counts at the time when it was written and never undoes a newer change.

use std::sync::Arc;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Facts, Feedback, HandBack, Handoff, Inbound, MessageKind, Metric, NoteKind, Snapshot, TextFields, Verdict,
    conversation::is_before, handoff::Sender, transition::Transition,
};
use crate::domain::{
    DateTime,
    event_type::EventType,
    helpdesk::{Author, EchoHash, Person, RemoteMessage, echo_hash},
    ids::DeskId,
    input::MAX_PROSE,
    key::Role,
    ownership::Phase,
    packet::Brief,
};

const MAX_RECENT_REPLIES: usize = 16;
/// A helpdesk may name a person as the author of an agent's reply. Within this time of the reply, the same text counts
/// as an echo. After it, the person is assumed to have typed the text.
const ECHO_WINDOW: TimeDelta = TimeDelta::minutes(15);

/// What a connector learned from its helpdesk.
#[derive(Clone, Debug, Serialize)]
pub enum HelpdeskEvent {
    /// `is_resolved` is true if the helpdesk shows the ticket as resolved even though it has this message.
    Message {
        message: RemoteMessage,
        is_resolved: bool,
    },
    State(Snapshot),
    Merge(Merge),
}

/// A ticket that was with people has been merged into this one.
#[derive(Clone, Debug, Serialize)]
pub struct Merge {
    pub desk: Option<DeskId>,
    pub handoff: Option<(Handoff, Arc<Brief>)>,
}

/// A reply that was recorded in handoffd, kept so that its echo from the helpdesk is recognised.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecentReply {
    #[serde(rename = "words")]
    hash: EchoHash,
    /// When an agent's reply was recorded. It is `None` for a person's reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<DateTime>,
}

impl Transition<'_> {
    pub(super) fn remember_reply(&mut self, body: &str, is_from_agent: bool) {
        if self.environment.targets.connector_of(&self.ticket.id).is_some() {
            let recent = &mut self.ticket.recent_replies;
            recent.insert(0, RecentReply { hash: echo_hash(body), at: is_from_agent.then_some(self.now) });
            recent.truncate(MAX_RECENT_REPLIES);
        }
    }

    pub(super) fn apply_helpdesk_event(&mut self, event: &HelpdeskEvent) {
        self.mirror();
        match event {
            HelpdeskEvent::Message { message, is_resolved } => self.apply_message(message, *is_resolved),
            HelpdeskEvent::State(snapshot) => self.apply_snapshot(snapshot),
            HelpdeskEvent::Merge(merge) => self.apply_merge(merge),
        }
        // If the ticket still has no event, drop the mirror so that the ticket is unchanged and is not stored.
        self.ticket.helpdesk.take_if(|_| self.ticket.version == 0);
    }

    fn apply_message(&mut self, message: &RemoteMessage, is_resolved: bool) {
        let (ticket, at) = (&self.ticket, message.at.min(self.now));
        // A message is late if it was written before the ticket last moved. While agents have the ticket, it must also
        // predate the job, so that a handoff between agents cannot cancel a person's takeover.
        let opened_at = ticket.job.opened_at.filter(|_| ticket.phase == Phase::WithAgent);
        let is_late = is_before(at, ticket.moved_at) && opened_at.is_none_or(|opened| is_before(at, Some(opened)));
        match &message.author {
            Author::Person(person) if message.is_private => self.run_note_command(person, &message.body, at),
            _ if message.is_private => {}
            Author::Customer => {
                self.apply_remote_change(at, |transition| transition.apply_customer_message(at, is_late, is_resolved))
            }
            _ if self.is_echo(message) => {}
            Author::Person(person) => {
                self.apply_remote_change(at, |transition| transition.apply_reply(person, &message.body, at, is_late))
            }
            Author::Bot if ticket.phase == Phase::WithAgent && ticket.exists() => self.mark_answered(at),
            Author::Bot if ticket.human_took_over() && !is_before(at, ticket.taken_over_at) => {
                let text = TextFields { body: Some(message.body.clone()), ..TextFields::default() };
                self.emit(EventType::DoubleReply, self.common_facts(), text);
                self.count(&self.current_subject(), Metric::DoubleReplies, "", 1);
            }
            Author::Bot => {}
        }
    }

    /// Whether the message is a copy of the desk's notice, or of a reply that handoffd recorded or relayed.
    fn is_echo(&self, message: &RemoteMessage) -> bool {
        let (ticket, hash) = (&self.ticket, echo_hash(&message.body));
        let notice = ticket
            .handoff
            .as_ref()
            .and_then(|handoff| Some((&self.desks.get(&handoff.desk)?.customer_notice, handoff.at)));
        let last_reply = ticket.last_reply_body.as_ref().zip(ticket.last_reply.as_ref().map(|last| last.value.at));
        let stored = notice.into_iter().chain(last_reply).map(|(text, at)| (echo_hash(text), Some(at)));
        let mut known = stored.chain(ticket.recent_replies.iter().map(|reply| (reply.hash, reply.at)));
        let is_near = |at: Option<DateTime>| at.is_some_and(|at| (message.at - at).abs() < ECHO_WINDOW);
        message.relay_id.is_some()
            || known.any(|(known, at)| known == hash && (message.author == Author::Bot || is_near(at)))
    }

    fn apply_customer_message(&mut self, at: DateTime, is_late: bool, is_resolved: bool) {
        let ticket = &self.ticket;
        let reported_at = ticket.customer_message().filter(|last| last.body.is_some()).map(|last| last.at.timestamp());
        // The agent's runtime may have reported this message already. The agent may also have answered within the same
        // second, so the message must not be marked unanswered again.
        let is_known = !ticket.human_took_over() && reported_at >= Some(at.timestamp());
        let stays_resolved = ticket.resolved_at().is_some() && (is_late || is_resolved);
        if !(is_known || stays_resolved || is_late) {
            return self.customer_wrote(&Inbound { at: Some(at), ..Inbound::default() });
        }
        self.record_customer_message(at, None);
        if !is_known && !stays_resolved {
            self.mark_unanswered(at);
        }
    }

    fn apply_reply(&mut self, person: &Person, body: &str, at: DateTime, is_late: bool) {
        if !is_late {
            self.ensure_job(None);
            self.person_replies(&person.name);
            self.mirror().is_worked_there = true;
        } else if self.ticket.human_took_over() {
            self.withdraw_agents_replies();
        }
        self.mark_answered(at);
        let facts = Facts { kind: Some(MessageKind::Reply), role: Some(Role::Helpdesk), ..Facts::default() };
        let text = TextFields { body: Some(body.into()), author: Some(person.name.clone()), ..TextFields::default() };
        let held_by = self.ticket.handoff.as_ref().map(|handoff| handoff.held_by.clone());
        let event = self.emit(EventType::MessageRecorded, facts, text);
        // A late reply may arrive after a hand-back. Its event belongs to the desk that had the ticket, whose
        // restriction applies.
        event.desk = held_by.filter(|_| is_late).or(event.desk.take());
    }

    /// Runs `!handback`, `!usable` or `!unusable` if a person's private note begins with one of them.
    fn run_note_command(&mut self, person: &Person, body: &str, at: DateTime) {
        let Some(body) = body.trim_start().strip_prefix('!') else { return };
        let (command, rest) =
            body.split_at(body.find(|c: char| !c.is_alphanumeric() && c != '-').unwrap_or(body.len()));
        let rest = rest.trim_start_matches([':', ',', '.']).trim();
        let rest = Some(rest.chars().take(MAX_PROSE).collect::<String>()).filter(|rest| !rest.is_empty());
        let (ticket, first) = (&self.ticket, self.events.len());
        if !ticket.exists() || self.command.caller.restricted_from(ticket.desk.as_ref(), self.desks) {
            return;
        }
        match &*command.to_lowercase().replace('-', "") {
            "handback" if ticket.human_took_over() && !is_before(at, ticket.moved_at) => {
                let note = rest.unwrap_or_else(|| format!("{} handed this ticket back.", person.name));
                self.count_first_action();
                self.unlock(&HandBack { note, ..HandBack::default() }, None, None);
                self.ticket.moved_at = Some(at);
                // The person's own note is already in the helpdesk, so the connector must not write a hand-back note.
                let marker = NoteKind::HandBack.marker_id(&self.ticket);
                self.mirror().add_note(marker);
                self.mirror().handed_back_by = Some(person.id.clone());
            }
            verdict @ ("usable" | "unusable") if !is_before(at, ticket.handoff.as_ref().map(|handoff| handoff.at)) => {
                let earlier = ticket.verdict.as_ref().map_or_default(|given| given.value.1.clone());
                let verdict = Verdict { usable: Some(verdict == "usable"), ..earlier };
                self.feedback(&Feedback { verdict, comment: rest });
            }
            _ => {}
        }
        for event in &mut self.events[first..] {
            event.actor.clone_from(&person.name);
        }
    }

    fn apply_merge(&mut self, Merge { desk, handoff }: &Merge) {
        // A merge must not move a locked ticket out of a restricted desk.
        let desk = self
            .current_desk()
            .filter(|own| own.restricted && self.ticket.human_took_over())
            .or(desk.as_ref().and_then(|id| self.desks.get(id)));
        let has_packet = self.ticket.human_took_over() && self.ticket.handed_off();
        match (self.ticket.phase, desk, handoff) {
            (phase, Some(desk), Some((handoff, brief))) if !has_packet => {
                // The helpdesk's merge comment may already have claimed this ticket for a person, who then keeps it.
                let owner = self.ticket.assignee.clone().filter(|_| phase == Phase::Claimed);
                let (id, name) = (handoff.sender, handoff.from.clone());
                self.ensure_job(None);
                let sender = Sender { id, name, fingerprint: Uuid::nil(), sends_notice: false };
                self.store_handoff(Brief::clone(brief), desk, None, sender);
                self.ticket.resolution = None;
                if let Some(owner) = owner {
                    self.assign_to(&owner, None);
                }
            }
            (Phase::Queued | Phase::Claimed, ..) => {}
            (Phase::Resolved, ..) => self.reopen(self.now),
            _ => {
                self.take_over();
                if let Some(desk) = desk {
                    self.queue_at(desk, None);
                }
                self.emit_transfer(None);
            }
        }
    }
}
