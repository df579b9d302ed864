//! The types of events, with their names in the API.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

macro_rules! event_types {
    // `$name` is a `tt` because utoipa ignores a serde rename that is passed as a `literal`.
    ($($variant:ident = $name:tt,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, IntoStaticStr, EnumString, VariantArray)]
        pub enum EventType {
            $(#[serde(rename = $name)] #[strum(serialize = $name)] $variant,)*
        }
    };
}

event_types! {
    Opened = "ticket.opened",
    HandoffCreated = "handoff.created",
    MessageRecorded = "message.recorded",
    WriteRefused = "write.refused",
    Claimed = "ticket.claimed",
    Transferred = "ticket.transferred",
    Resolved = "ticket.resolved",
    Reopened = "ticket.reopened",
    HandedBack = "ticket.handed_back",
    Erased = "ticket.erased",
    Paused = "sla.paused",
    Resumed = "sla.resumed",
    AtRisk = "sla.at_risk",
    Breached = "sla.breached",
    FeedbackRecorded = "feedback.recorded",
    DoubleReply = "double_reply.detected",
    CustomerWrote = "customer.wrote",
    HandoffRefused = "handoff.refused",
    MessageSent = "message.sent",
    MessageWithdrawn = "message.withdrawn",
    MessageFailed = "message.failed",
}
