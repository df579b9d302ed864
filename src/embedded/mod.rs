//! A private, persistent Postgres in the data folder, for running with no `DATABASE_URL`.
//!
//! `binaries` finds the programs, and `download` fetches one of the pinned `releases` when the machine has none.
//! `folder` owns the files and `account` picks the user who runs the server. `server` is one run of the server,
//! `cleanup` removes what a killed run left, `watchdog` stops the server when this process dies, and `supervisor`
//! restarts it. `backup` dumps and restores the database.

#[cfg(unix)]
mod account;
#[cfg(unix)]
mod backup;
#[cfg(unix)]
mod binaries;
#[cfg(unix)]
mod cleanup;
#[cfg(unix)]
mod download;
#[cfg(unix)]
mod folder;
#[cfg(unix)]
mod initdb;
#[cfg(unix)]
mod releases;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod socket;
#[cfg(unix)]
mod supervisor;
#[cfg(not(unix))]
mod unsupported;
#[cfg(unix)]
mod watchdog;

#[cfg(not(unix))]
pub use unsupported::{Postgres, Sources, backup, restore};
#[cfg(unix)]
pub use {
    backup::{backup, restore},
    binaries::Sources,
    releases::Release,
    supervisor::Postgres,
};
