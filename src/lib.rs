//! Hands a support ticket from an AI agent to a person. The product is the `handoffd` binary and its
//! HTTP API; this library exists for that binary and its tests, and is not a stable interface.

pub mod api;
pub mod config;
mod delivery;
pub mod domain;
pub mod embedded;
mod first_keys;
mod http;
mod mcp;
mod metrics;
pub mod outbound;
pub mod render;
mod secret_key;
pub mod server;
pub mod service;
pub mod store;
mod supervisor;
mod web;
