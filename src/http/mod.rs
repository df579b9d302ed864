//! What the REST API, MCP and the pages share: connections, admission, reading requests, answering and the request log.

pub mod admission;
pub mod answer;
mod common_headers;
pub mod extract;
pub mod listener;
pub mod middleware;
pub mod query;
mod request_log;
