//! Outbound calls to webhooks, Slack and the helpdesks. This module never reads or changes handoffd's database.

mod client;
mod error;
pub mod helpdesk;
pub mod webhook;

pub use client::Outbound;
pub use error::{CallError, RetryPolicy};
