//! The queue's tabs, and which tickets each holds.

use strum::{IntoStaticStr, VariantArray};

use crate::{
    domain::ownership::Status,
    service::{Sort, TicketFilter},
};

pub const WITH_PEOPLE: [Status; 2] = [Status::Queued, Status::Claimed];

#[derive(Clone, Copy, Default, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum View {
    #[default]
    Open,
    DueNext,
    Unclaimed,
    Mine,
    Breached,
    WithAgents,
    Resolved,
}

/// The caption for a sort order, and the labels of the links to its first and next pages.
pub struct Order {
    pub caption: &'static str,
    pub first: &'static str,
    pub next: &'static str,
}

/// A view's name, and the message shown when it has no tickets.
pub struct Labels {
    pub tab: &'static str,
    pub when_empty: &'static str,
}

impl View {
    pub fn labels(self) -> Labels {
        let (tab, when_empty) = match self {
            Self::Open => ("Open", "Nobody is waiting"),
            Self::DueNext => ("Due next", "No deadline lies ahead"),
            Self::Unclaimed => ("Unclaimed", "Nothing is waiting to be claimed"),
            Self::Mine => ("Mine", "You have no open tickets"),
            Self::Breached => ("Breached", "No open ticket has breached its SLA"),
            Self::WithAgents => ("With agents", "No ticket is with an agent"),
            Self::Resolved => ("Resolved", "Nothing has been resolved yet"),
        };
        Labels { tab, when_empty }
    }

    pub fn order(self) -> Order {
        let by_deadline =
            Order { caption: "Earliest deadline first.", first: "Earliest deadlines", next: "Later deadlines" };
        match self {
            Self::Resolved => {
                Order { caption: "Newest handoff first.", first: "Newest tickets", next: "Older tickets" }
            }
            Self::DueNext => Order { caption: "Deadlines that can still be met, earliest first.", ..by_deadline },
            _ => by_deadline,
        }
    }

    pub fn filter(self, desk: Option<&str>, person: &str) -> TicketFilter {
        TicketFilter {
            desk: desk.map(String::from),
            status: match self {
                Self::Open | Self::DueNext | Self::Mine | Self::Breached => WITH_PEOPLE.into(),
                Self::Unclaimed => vec![Status::Queued],
                Self::WithAgents => vec![Status::WithAgent],
                Self::Resolved => vec![Status::Resolved],
            },
            assignee: (self == Self::Mine).then(|| person.into()),
            breached: (self == Self::Breached).then_some(true),
            upcoming: self == Self::DueNext,
            sort: (self == Self::Resolved).then_some(Sort::Recent),
            ..TicketFilter::default()
        }
    }
}
