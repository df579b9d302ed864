//! Applies a helpdesk's status and assignee to a ticket. Each snapshot is compared with the previous one, so a lost
//! callback only delays a change. No change of status or assignee unlocks a ticket.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{Pause, Resolution, Ticket, Transfer, conversation::is_before, person::MAX_PAUSE, transition::Transition};
use crate::domain::{
    DateTime,
    helpdesk::{Assignee, RemoteState, RemoteStatus},
    key::Caller,
    ownership::Phase,
};

const MAX_NOTE_MARKERS: usize = 16;

/// What handoffd knows about the helpdesk's copy of the ticket.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mirror {
    /// Rises when a snapshot changes the state or completes a move. A snapshot whose read began at an older revision
    /// may be stale, so its state is ignored.
    pub revision: u64,
    /// The state in the last snapshot, or `None` before the first.
    pub state: Option<RemoteState>,
    /// The time of the newest message that was read.
    pub read_to: Option<DateTime>,
    /// A change of owner or status in handoffd that has not been written to the helpdesk yet.
    pub pending: Option<PendingMove>,
    /// The marker ids of the latest notes that handoffd wrote in the helpdesk.
    pub notes: Vec<Uuid>,
    /// The helpdesk user and team that had the ticket while the agent did. A hand-back restores them.
    pub bot_user: Option<String>,
    pub bot_team: Option<String>,
    /// Whether a person has replied or been assigned in the helpdesk since the takeover.
    pub is_worked_there: bool,
    /// Whether someone has put the ticket back in the bot's queue since the takeover.
    pub was_put_back: bool,
    /// The helpdesk's id for the person who wrote the `!handback` note.
    pub handed_back_by: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PendingMove {
    /// The ticket's version at the move. It keeps the write of an earlier move from clearing a later one.
    pub version: i64,
    /// Whether the move also unassigns the person who has the ticket in the helpdesk.
    pub unassigns: bool,
    /// The move was written, but the helpdesk kept the assignee of its resolved ticket. The move is written again if
    /// that ticket reopens.
    pub awaits_reopening: bool,
}

/// The result of one read of the helpdesk's ticket. The messages of that read are applied before the snapshot.
#[derive(Clone, Debug, Serialize)]
pub struct Snapshot {
    /// The mirror's revision before the read began.
    pub revision: u64,
    pub state: RemoteState,
    /// When the helpdesk's ticket last changed.
    pub updated_at: DateTime,
    pub read_to: Option<DateTime>,
    pub notes: Vec<Uuid>,
    /// The `version` of the move that was written just before the read.
    pub written: Option<i64>,
}

impl Mirror {
    /// The mirror of a ticket that the connector has never read. Any takeover or hand-back so far is still pending.
    pub fn initial(ticket: &Ticket) -> Self {
        let unassigns = ticket.hand_back_note.is_some();
        let pending = PendingMove { version: ticket.version, unassigns, awaits_reopening: false };
        Self { pending: (ticket.is_with_people() || unassigns).then_some(pending), ..Self::default() }
    }

    pub(super) fn add_note(&mut self, marker: Uuid) {
        if !self.notes.contains(&marker) {
            self.notes.insert(0, marker);
            self.notes.truncate(MAX_NOTE_MARKERS);
        }
    }

    /// Whether this connector syncs the ticket. It does unless the ticket's human desk is not one of the connector's
    /// and no person has worked on the ticket in the helpdesk.
    pub fn is_synced(&self, ticket: &Ticket, connector: &Caller) -> bool {
        let desk = if ticket.human_took_over() { &ticket.desk } else { &ticket.last_human_desk };
        self.is_worked_there || desk.as_ref().is_none_or(|desk| connector.desks.contains(desk))
    }
}

impl Transition<'_> {
    /// The ticket's mirror, which is created on first use.
    pub(super) fn mirror(&mut self) -> &mut Mirror {
        let first = self.ticket.helpdesk.is_none().then(|| Mirror::initial(&self.ticket));
        self.ticket.helpdesk.get_or_insert_with(|| first.unwrap_or_default().into())
    }

    /// Records that the ticket's new owner or status must be written to the helpdesk.
    pub(super) fn mark_move_pending(&mut self, unassigns: bool) {
        let Some(mirror) = &mut self.ticket.helpdesk else { return };
        let unassigns = unassigns || mirror.pending.is_some_and(|earlier| earlier.unassigns);
        mirror.pending = Some(PendingMove { version: self.ticket.version + 1, unassigns, awaits_reopening: false });
    }

    /// Runs `apply` for a change that was made in the helpdesk at `at`. The change is dated to that time, and is not
    /// written back to the helpdesk.
    pub(super) fn apply_remote_change(&mut self, at: DateTime, apply: impl FnOnce(&mut Self)) {
        let (moved_at, taken_over_at) = (self.ticket.moved_at, self.ticket.taken_over_at);
        let pending = self.mirror().pending;
        apply(self);
        self.mirror().pending = pending;
        // Later reports must be compared with when this change happened, not with when handoffd learned of it.
        if self.ticket.moved_at != moved_at {
            self.ticket.moved_at = moved_at.max(Some(at));
        }
        if self.ticket.taken_over_at != taken_over_at {
            self.ticket.taken_over_at = Some(at);
            // The new takeover cancels a hand-back that has not been written to the helpdesk yet.
            (self.mirror().pending, self.mirror().was_put_back) = (None, false);
        }
    }

    pub(super) fn apply_snapshot(&mut self, snapshot: &Snapshot) {
        let (before, is_locked) = (self.mirror().clone(), self.ticket.human_took_over());
        let (state, mirror) = (&snapshot.state, self.mirror());
        snapshot.notes.iter().for_each(|marker| mirror.add_note(*marker));
        mirror.read_to = mirror.read_to.max(snapshot.read_to);
        if let Some(written) = mirror.pending.take_if(|pending| Some(pending.version) == snapshot.written) {
            let keeps_person = !is_locked && state.is_resolved() && !state.is_closed() && state.person().is_some();
            mirror.pending = keeps_person.then_some(PendingMove { awaits_reopening: true, ..written });
            mirror.revision += 1;
        }
        // Another snapshot was stored during this read, and it may be the newer one.
        if snapshot.revision != before.revision {
            return;
        }
        mirror.revision += u64::from(before.state.as_ref() != Some(state));
        mirror.state = Some(state.clone());
        // Remember where the bot had the ticket. A locked ticket's first snapshot also shows that, because the handoff
        // has not been written to the helpdesk yet.
        if let Assignee::Bot { id } = &state.assignee
            && (!is_locked || before.state.is_none())
        {
            (mirror.bot_user, mirror.bot_team) = (id.clone(), state.team.clone());
        }
        let at = snapshot.updated_at.min(self.now);
        self.apply_remote_change(at, |transition| {
            transition.apply_assignee(&before, state, at);
            transition.apply_status(&before, state, at, is_locked);
        });
        let is_locked = self.ticket.human_took_over();
        let mirror = self.mirror();
        if !is_locked && mirror.pending.is_none() {
            (mirror.is_worked_there, mirror.was_put_back, mirror.handed_back_by) = (false, false, None);
        }
    }

    fn apply_assignee(&mut self, before: &Mirror, state: &RemoteState, at: DateTime) {
        let (pending, earlier) = (self.mirror().pending, before.state.as_ref().and_then(RemoteState::person));
        let (phase, is_old) = (self.ticket.phase, is_before(at, self.ticket.moved_at));
        let Some(person) = state.person() else {
            let was_assignee = earlier.is_some_and(|person| self.ticket.assignee.as_ref() == Some(&person.name));
            if was_assignee && phase == Phase::Claimed && !state.is_resolved() {
                self.apply_remote_transfer(Transfer { unassign: true, ..Transfer::default() });
            }
            return;
        };
        let is_new = earlier.is_none_or(|earlier| earlier.id != person.id);
        // The helpdesk still shows an assignee whom a pending move is about to remove. That is not a new claim.
        let is_being_unassigned = pending.is_some_and(|pending| pending.unassigns)
            && (is_old || before.handed_back_by.as_ref() == Some(&person.id));
        let takes_ticket = match phase {
            _ if is_being_unassigned => false,
            Phase::Queued | Phase::Claimed => is_new,
            Phase::Resolved => is_new && !is_old && !state.is_resolved(),
            // A resolved ticket often keeps its last assignee, so only a new assignment counts as a takeover.
            _ if state.is_resolved() => is_new && !is_old && self.ticket.exists(),
            Phase::WithAgent | Phase::Finished => is_new || pending.is_none(),
        };
        if !takes_ticket {
            return;
        }
        match phase {
            Phase::Claimed => {
                self.apply_remote_transfer(Transfer { assignee: Some(person.name.clone()), ..Transfer::default() })
            }
            Phase::Resolved => {
                self.reopen(at);
                self.assign_to(&person.name, None);
            }
            Phase::WithAgent | Phase::Finished | Phase::Queued => self.assign_to(&person.name, None),
        }
        self.mirror().is_worked_there = true;
    }

    fn apply_remote_transfer(&mut self, transfer: Transfer) {
        self.transfer(&transfer).expect("only a transfer that names a desk can be refused");
    }

    fn apply_status(&mut self, before: &Mirror, state: &RemoteState, at: DateTime, was_locked: bool) {
        let earlier = before.state.as_ref();
        // While a move of a locked ticket is pending, the helpdesk's status is either stale or handoffd's own doing.
        let is_settled = before.pending.is_none() || !was_locked;
        let was_resolved = earlier.is_some_and(RemoteState::is_resolved);
        let was_snoozed = earlier.is_some_and(|earlier| matches!(earlier.status, RemoteStatus::Snoozed { .. }));
        if state.is_resolved() {
            return self.apply_resolved(earlier, state, at, is_settled);
        }
        if !is_settled || !self.ticket.human_took_over() {
            return;
        }
        // A customer's message to a resolved ticket also puts it in the bot's queue. No person did that, so it needs no
        // note.
        let customer_wrote = self.ticket.reopened.is_some() && self.ticket.unanswered_since.is_some();
        let was_with_people = was_locked && earlier.is_some_and(|earlier| !earlier.is_with_bot()) && !was_resolved;
        let is_put_back = state.is_with_bot() && was_with_people && !customer_wrote;
        self.mirror().was_put_back |= is_put_back;
        if self.ticket.phase == Phase::Resolved && (was_resolved || is_put_back) {
            self.reopen(at);
        }
        match state.status {
            _ if !self.ticket.is_with_people() => {}
            RemoteStatus::Snoozed { until }
                if !was_locked || earlier.is_none_or(|earlier| earlier.status != state.status) =>
            {
                // A snooze without an end lasts until the customer writes, so it becomes the longest pause allowed.
                let latest_end = self.now + MAX_PAUSE;
                // The pause fails if the ticket has no clock or the snooze has already ended. Neither case needs a
                // pause.
                let _ = self.pause(&Pause { until: Some(until.map_or(latest_end, |until| until.min(latest_end))) });
            }
            RemoteStatus::Open | RemoteStatus::WithBot if was_snoozed => self.resume_clock(self.now),
            _ => {}
        }
    }

    /// The helpdesk shows the ticket as resolved, closed or merged. This decides whether to resolve it in handoffd too.
    fn apply_resolved(&mut self, earlier: Option<&RemoteState>, state: &RemoteState, at: DateTime, is_settled: bool) {
        let ticket = &self.ticket;
        let is_new = !earlier.is_some_and(RemoteState::is_resolved);
        let by_person = match (&state.status, &state.assignee) {
            (RemoteStatus::Resolved { by_person: Some(by_person) }, _) => *by_person,
            // If the helpdesk does not say who resolved the ticket, assume that whoever had it did.
            (RemoteStatus::Resolved { .. }, Assignee::Nobody) => !earlier.is_some_and(RemoteState::is_with_bot),
            (RemoteStatus::Resolved { .. }, Assignee::Bot { .. }) => false,
            _ => true,
        };
        let is_synced = ticket.helpdesk.as_ref().is_some_and(|mirror| mirror.is_synced(ticket, &self.command.caller));
        let earlier_resolution = ticket.reopened.as_ref().and_then(|reopened| reopened.value.resolution.clone());
        let resolution = match &state.status {
            _ if ticket.phase == Phase::WithAgent => {
                let is_current = !is_before(at, ticket.moved_at.max(ticket.job.opened_at));
                if ticket.exists() && by_person && is_new && is_current {
                    self.resolve_unlocked(&Resolution::default());
                }
                return;
            }
            _ if !ticket.is_with_people() || !by_person => return,
            // The helpdesk does not name the merge's target, so this ticket stays open or the customer's request would
            // be lost.
            RemoteStatus::Merged { into: None } => return,
            RemoteStatus::Merged { into: Some(other) } => {
                Resolution { summary: Some(format!("Merged into ticket {other}.")), ..Resolution::default() }
            }
            // handoffd reopened the ticket but the helpdesk cannot, so the earlier resolution is restored.
            RemoteStatus::Closed if ticket.reopened.is_some() => earlier_resolution.unwrap_or_default(),
            // handoffd never opens an unsynced ticket in the helpdesk, so only a fresh resolve counts.
            _ if !is_synced && is_new && !is_before(at, ticket.moved_at) => Resolution::default(),
            // The helpdesk has every move, so its status is current.
            _ if is_synced && is_settled => earlier_resolution.filter(|_| !is_new).unwrap_or_default(),
            // A move is pending, but the resolve came after that move.
            _ if is_new && Some(at) > ticket.moved_at => Resolution::default(),
            // The helpdesk's resolve is older than the ticket's last move in handoffd.
            _ => return,
        };
        self.resolve(&resolution);
    }
}
