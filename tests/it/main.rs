//! One integration binary, a file per behaviour. Each test has a real database of its own.

mod support;

mod backup;
mod calendar_property;
mod conversation;
mod database_tls;
mod decide_property;
mod deliveries;
mod desks;
mod embedded;
mod evaluations;
mod faults;
mod feed;
mod fuzz;
mod handoff;
mod keys;
mod lists;
mod mcp;
mod metrics;
mod openapi;
mod operating_page;
mod overload;
mod ownership;
mod pages;
mod permissions;
mod pgbouncer;
mod process;
mod readme;
mod recovery;
mod replicas;
mod retention;
mod scorecard;
mod sla_clock;
mod stored;
mod tools;
mod visibility;
