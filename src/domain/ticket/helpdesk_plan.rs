//! Works out what a connector must write to bring the helpdesk's ticket in step with handoffd's.

use uuid::Uuid;

use super::{ClockState, Mirror, Ticket};
use crate::domain::{
    helpdesk::{Placement, RemoteState, RemoteStatus},
    ids::digest,
    key::Caller,
    ownership::Phase,
    pattern::{Pattern, define_patterns},
    target::ConnectorRequest,
};

/// The private notes that a connector writes in the helpdesk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoteKind {
    Packet,
    /// The resolution from before the ticket was reopened.
    Reopened,
    HandBack,
    /// Explains `!handback` to someone who put a locked ticket in the bot's queue.
    HowToHandBack,
}

impl NoteKind {
    /// The note's deduplication id. It changes only when a new note is needed, so a retry does not write the note
    /// twice.
    pub fn marker_id(self, ticket: &Ticket) -> Uuid {
        let handoff = ticket.handoff.as_ref().map_or_default(|handoff| handoff.id);
        match self {
            Self::Packet => ticket.next_action.as_ref().map_or(handoff, |next_action| digest(&(handoff, next_action))),
            Self::Reopened => digest(&(&ticket.id, ticket.reopened.as_ref().map(|reopened| reopened.value.at))),
            Self::HandBack => digest(&(&ticket.id, "handed back", ticket.taken_over_at)),
            Self::HowToHandBack => digest(&(&ticket.id, "locked", ticket.epoch)),
        }
    }

    pub fn marker(self, ticket: &Ticket) -> String {
        format!("{} {}", if self == Self::Packet { "Handoff" } else { "Note" }, self.marker_id(ticket))
    }
}

define_patterns!(
    static MARKER: Pattern = Pattern::new("(?-i)(?:Handoff|Note) [0-9a-f-]{36}");
);

/// The id in the marker that ends one of handoffd's notes.
pub fn marker_in(note: &str) -> Option<Uuid> {
    note[MARKER.find_iter(note).last()?].split_once(' ')?.1.parse().ok()
}

/// The writes that the helpdesk's ticket needs.
#[derive(Debug, Default, PartialEq)]
pub struct SyncPlan {
    pub notes: Vec<NoteKind>,
    pub placement: Option<Placement>,
    /// The `version` of the pending move that is complete once this plan has been written.
    pub completes_move: Option<i64>,
}

impl SyncPlan {
    /// Compares the ticket with the last snapshot of the helpdesk. If there is no snapshot yet, the plan has no writes,
    /// and is non-empty only if the helpdesk needs to be read.
    pub fn of(ticket: &Ticket, settings: &ConnectorRequest, connector: &Caller) -> Self {
        let mirror = ticket.helpdesk.as_deref().cloned().unwrap_or_else(|| Mirror::initial(ticket));
        if !mirror.is_synced(ticket, connector) {
            return Self::default();
        }
        let Some(state) = &mirror.state else {
            let needs_read = ticket.human_took_over() || mirror.pending.is_some();
            return Self { completes_move: needs_read.then_some(ticket.version), ..Self::default() };
        };
        let pending = mirror.pending.filter(|pending| !(pending.awaits_reopening && state.is_resolved()));
        let team = ticket.desk.as_ref().and_then(|desk| settings.desks.get(desk));
        let has_packet = team.is_some() && ticket.current_brief().is_some();
        let has_resolution = ticket.reopened.as_ref().is_some_and(|reopened| reopened.value.resolution.is_some());
        let (notes, placement) = match ticket.phase {
            Phase::Queued | Phase::Claimed => (
                vec![
                    has_packet.then_some(NoteKind::Packet),
                    (team.is_some() && has_resolution).then_some(NoteKind::Reopened),
                    mirror.was_put_back.then_some(NoteKind::HowToHandBack),
                ],
                placement_with_people(ticket, &mirror, state, team),
            ),
            Phase::Resolved => (vec![(has_packet && !state.is_resolved()).then_some(NoteKind::Packet)], None),
            Phase::WithAgent | Phase::Finished if pending.is_some() && !state.is_closed() => {
                let user = mirror.bot_user.as_ref().or(settings.agent_user_ids.first()).or(settings.reply_as.as_ref());
                let placement = Placement::Bot { user: user.cloned(), team: mirror.bot_team.clone() };
                (vec![ticket.hand_back_note.as_ref().map(|_| NoteKind::HandBack)], Some(placement))
            }
            Phase::WithAgent | Phase::Finished => (Vec::new(), None),
        };
        let notes = notes.into_iter().flatten().filter(|note| !mirror.notes.contains(&note.marker_id(ticket)));
        Self { notes: notes.collect(), placement, completes_move: pending.map(|pending| pending.version) }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The placement of a queued or claimed ticket, or `None` if the helpdesk needs no change. People may change the team
/// in the helpdesk, so it is set only after a move, when it is missing, or when the ticket is out of their queues.
fn placement_with_people(
    ticket: &Ticket,
    mirror: &Mirror,
    state: &RemoteState,
    team: Option<&String>,
) -> Option<Placement> {
    let is_running = ticket.clock.as_ref().is_some_and(|clock| clock.state == ClockState::Running);
    let is_snoozed = matches!(state.status, RemoteStatus::Snoozed { .. });
    let is_out_of_queue =
        state.is_with_bot() || state.is_resolved() || is_snoozed && (is_running || mirror.pending.is_some());
    let is_queued = ticket.phase == Phase::Queued;
    let unassign = is_queued && state.person().is_some() && mirror.pending.is_some_and(|pending| pending.unassigns);
    let needs_team = mirror.pending.is_some() || is_out_of_queue || is_queued && state.team.is_none() && !is_snoozed;
    // Changing the team could unassign the person who has claimed the ticket in the helpdesk.
    let team = team.filter(|_| needs_team && (is_queued || state.person().is_none()));
    let changes_team = team.is_some_and(|team| state.team.as_ref() != Some(team));
    (is_out_of_queue || unassign || changes_team).then(|| Placement::People { team: team.cloned(), unassign })
}
