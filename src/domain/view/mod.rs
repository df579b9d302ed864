//! Tickets and events as one caller sees them. Every route and every delivery shows a view that was
//! made here. The stored types are never serialised to a caller.

mod event;
mod ticket;
mod visible_parts;

pub use event::{EventData, EventView};
pub use ticket::{HandoffView, MessageState, MessageView, ReplyView, SlaState, SlaView, TicketView};
