//! The queries that depend on a particular query plan. They are exported for the test that checks their plans.

pub use super::connection::SESSION;
pub use super::{
    audit::{AUDIT_OF_ACTION, AUDIT_OF_SUBJECT},
    erasures::CLEAR_CHUNK,
    evaluations::OUTCOMES,
    events::{FILTERED_FEED, HISTORY, LATEST_OF_TYPE, WITH_EVIDENCE},
    lookups::{BY_CUSTOMER, BY_ENDING, BY_EVIDENCE, BY_HANDOFF, BY_ID, HAVING_EVIDENCE, IN_ORDER},
    metrics::DEADLINES,
    queue::{ANY_AT_DESKS, ANY_OF_ASSIGNEE, AT_DESKS, CANDIDATES_AT_DESKS, CANDIDATES_OF_ASSIGNEE, OF_ASSIGNEE},
    scorecard::SUMS,
    settings::HAS_OPEN_TICKETS,
    tickets::{OWNERSHIPS, TICKETS, TICKETS_TO_WRITE},
    timers::DUE_TICKETS,
};
