//! The controls on the ticket page. They offer the likely actions, and the service decides what is allowed. All are in
//! one HTML form, so that pressing any button preserves the text typed in the other fields.

use maud::{Html, html};

use super::{FormAction, Submission};
use crate::{
    domain::{
        desk::DeskKind,
        event_type::EventType,
        ownership::Status,
        ticket::MessageKind,
        view::{EventView, SlaState, TicketView},
    },
    service::{Choices, random_token},
    web::{
        TICKET_SCRIPT,
        form::token_field,
        parts::{desk_of, desk_options, ticket_path},
        session::Session,
    },
};

pub const IDEMPOTENCY_KEY_FIELD: &str = "idempotency_key";

pub struct Actions<'a> {
    pub ticket: &'a TicketView,
    pub choices: &'a Choices,
    pub session: &'a Session,
    pub submission: &'a Submission,
}

impl Actions<'_> {
    pub fn form(&self, content: Html) -> Html {
        let kept = |name: &str| self.submission.form.has(name).then(|| self.typed(name).to_owned());
        let version = self.ticket.version;
        html! {
            form #ticket method="post" action=(ticket_path(&self.ticket.ticket_id)) data-version=(version) {
                (token_field(&self.session.token))
                input type="hidden" name="version" value=(kept("version").unwrap_or_else(|| version.to_string()));
                input type="hidden" name=(IDEMPOTENCY_KEY_FIELD) value=(kept(IDEMPOTENCY_KEY_FIELD).unwrap_or_else(random_token));
                // Enter in a field presses the form's first button. This disabled button stops that from running an
                // action.
                button hidden disabled {}
                p #changed .message.warn role="status" hidden {
                    "The ticket changed while you were writing. Your text is kept. Read what is new before you send it."
                }
                (content)
            }
            script type="module" src=(TICKET_SCRIPT) {}
        }
    }

    /// The buttons for actions that need no other input.
    pub fn buttons(&self) -> Html {
        let status = self.ticket.status;
        html! {
            div.buttons {
                @if !self.ticket.human_took_over || status == Status::Queued {
                    (button(FormAction::Claim, "Claim", true))
                } @else if status == Status::Resolved {
                    (button(FormAction::Reopen, "Reopen", false))
                }
                @if self.is_open() {
                    (button(FormAction::Resolve, "Resolve", status == Status::Claimed))
                    @match self.ticket.sla.as_ref().map(|sla| sla.state) {
                        Some(SlaState::Running) => (button(FormAction::Pause, "Pause clock", false)),
                        Some(SlaState::Paused) => (button(FormAction::Resume, "Resume clock", false)),
                        Some(SlaState::Stopped) | None => {},
                    }
                }
            }
        }
    }

    /// The box for a reply or a note.
    pub fn composer(&self, events: &[EventView]) -> Html {
        let can_reply = self.choices.has_reply_route;
        let is_answered =
            events.iter().rev().take_while(|event| event.r#type != EventType::HandoffCreated).any(|event| {
                event.r#type == EventType::MessageRecorded && event.data.facts.kind == Some(MessageKind::Reply)
            });
        // Prefill the agent's draft, unless someone has replied since the handoff or the form is being shown again.
        let should_prefill_draft = can_reply && self.is_open() && !is_answered && !self.submission.form.has("body");
        let draft = self.ticket.context.draft.as_deref().filter(|_| should_prefill_draft);
        html! {
            div.card.composer {
                label {
                    @if can_reply { "Reply or note" } @else { "Note for colleagues" }
                    textarea name="body" rows="5" dir="auto" data-typed[self.is_typed("body")] {
                        (draft.unwrap_or(self.typed("body")))
                    }
                }
                @if draft.is_some() { p.hint { "This starts from the agent's draft. Check it before you send it." } }
                div.buttons {
                    @if can_reply { (button(FormAction::Reply, "Send to customer", true)) }
                    (button(FormAction::Note, "Add note", false))
                }
                p.hint {
                    "The customer never sees a note."
                    @if !can_reply {
                        " To reply from here, this ticket needs a reply route: ask an admin to give its helpdesk's connector a "
                        code { "reply_as" } ", or to add a subscription of the kind " code { "replies" }
                        ". Until then, answer in your own mail or chat tool."
                    }
                }
            }
        }
    }

    /// The collapsible sections for actions that take input.
    pub fn forms(&self) -> Html {
        let folds = [
            (FormAction::Resolve, "Resolve with a summary", self.is_open(), self.resolve()),
            (FormAction::Transfer, "Transfer", self.is_open(), self.transfer()),
            (FormAction::HandBack, "Hand back to an agent", self.ticket.human_took_over, self.hand_back()),
        ];
        // A section that does not apply is hidden but still rendered, because it may have to show text that was typed
        // in it.
        let is_shown = |command, applies| applies || self.has_input(command);
        html! {
            div.card.folds hidden[!folds.iter().any(|fold| is_shown(fold.0, fold.2))] {
                @for (command, title, applies, fields) in &folds {
                    details open[self.has_input(*command)] hidden[!is_shown(*command, *applies)] {
                        summary { (title) }
                        div.fields { (fields) }
                    }
                }
            }
        }
    }

    pub fn verdict(&self) -> Html {
        // A new verdict replaces the stored one, so prefill the form with the stored one.
        let given = self.ticket.feedback.clone().unwrap_or_default();
        let flags = [
            ("false_escalation", "The agent could have finished it", given.false_escalation),
            ("missed_escalation", "It should have come sooner", given.missed_escalation),
            ("reopened_by_guess", "It came back because the agent guessed", given.reopened_by_guess),
        ];
        // Browsers omit unticked checkboxes but send empty inputs, so this input shows whether the form was submitted.
        let was_sent = self.submission.form.has("clarifying_pings");
        let pings = was_sent.then(|| self.typed("clarifying_pings").to_owned());
        let pings = pings.or(given.clarifying_pings.map(|count| count.to_string()));
        let has_input = self.has_input(FormAction::Feedback);
        html! {
            div.card.verdict hidden[self.ticket.handoff.is_none() && !has_input] {
                h2 { "Could you act from the packet alone?" }
                div.buttons {
                    @for (usable, label) in [(true, "Usable"), (false, "Not usable")] {
                        button name="usable" value=(usable) aria-pressed=(given.usable == Some(usable)) { (label) }
                    }
                }
                details open[has_input] {
                    summary { "Add detail" }
                    @for (name, label, stored) in flags { (self.checkbox(name, label, !was_sent && stored == Some(true))) }
                    label {
                        "Questions you had to ask"
                        input type="number" min="0" name="clarifying_pings" data-typed[self.is_typed("clarifying_pings")] value=[pings];
                    }
                    (self.text_area("comment", "Comment"))
                    p.hint { "Saved when you choose Usable or Not usable." }
                }
            }
        }
    }

    fn is_open(&self) -> bool {
        matches!(self.ticket.status, Status::Queued | Status::Claimed)
    }

    fn typed(&self, name: &str) -> &str {
        self.submission.form.get(name)
    }

    fn is_typed(&self, name: &str) -> bool {
        !self.typed(name).is_empty()
    }

    /// Whether the submitted form had a value in any of this action's fields.
    fn has_input(&self, command: FormAction) -> bool {
        command.fields().iter().any(|name| self.is_typed(name))
    }

    fn resolve(&self) -> Html {
        html! {
            (self.text_area("summary", "Summary"))
            (self.checkbox("follow_up_needed", "Needs a follow-up", false))
            (button(FormAction::Resolve, "Save and resolve", false))
        }
    }

    fn transfer(&self) -> Html {
        html! {
            (self.desk_menu("desk", DeskKind::Human, "Stay at this desk"))
            label {
                "Person (optional)"
                input name="assignee" list="people" autocomplete="off" data-typed[self.is_typed("assignee")] value=(self.typed("assignee"));
            }
            datalist #people { @for name in &self.choices.people { option value=(name) {} } }
            (self.text_area("next_action", "New next action (optional)"))
            (button(FormAction::Transfer, "Transfer", false))
        }
    }

    fn hand_back(&self) -> Html {
        html! {
            (self.text_area("note", "What the agent needs to know"))
            (self.text_area("finish_line", "New finish line (optional)"))
            (self.desk_menu("agent_desk", DeskKind::Agent, "Any agent"))
            p.hint { "This lifts the lock: the agent may write to the customer again." }
            (button(FormAction::HandBack, "Hand back", false))
        }
    }

    fn desk_menu(&self, name: &str, kind: DeskKind, none: &str) -> Html {
        let here = desk_of(self.ticket);
        let others = self.choices.desks.iter().filter(|desk| desk.kind == kind && Some(&*desk.id) != here);
        let options = desk_options(none, others, Some(self.typed(name)));
        html! { label { "Desk" select name=(name) data-typed[self.is_typed(name)] { (options) } } }
    }

    fn text_area(&self, name: &str, label: &str) -> Html {
        html! {
            label { (label) textarea name=(name) rows="3" dir="auto" data-typed[self.is_typed(name)] { (self.typed(name)) } }
        }
    }

    fn checkbox(&self, name: &str, label: &str, is_stored: bool) -> Html {
        let is_typed = self.is_typed(name);
        html! {
            label.check { input type="checkbox" name=(name) value="true" data-typed[is_typed] checked[is_typed || is_stored]; (label) }
        }
    }
}

fn button(command: FormAction, label: &str, is_primary: bool) -> Html {
    html! { button.primary[is_primary] name="command" value=(<&str>::from(command)) { (label) } }
}
