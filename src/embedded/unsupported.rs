//! The module's interface on platforms without Unix sockets and signals, where starting fails and asks for
//! `DATABASE_URL`.

use std::path::Path;

pub struct Sources;

impl Sources {
    pub fn new(_bin: Option<&str>, _mirror: Option<&str>) -> Self {
        Self
    }
}

/// Cannot be started on this platform.
#[derive(Debug)]
pub enum Postgres {}

impl Postgres {
    pub fn start_with(_data_dir: &Path, _sources: &Sources) -> anyhow::Result<Self> {
        anyhow::bail!(
            "the private Postgres runs on Linux and macOS only; \
             set DATABASE_URL to a PostgreSQL server, version 15 or later"
        )
    }

    pub fn url(&self) -> String {
        match *self {}
    }

    pub fn bin_dir(&self) -> &Path {
        match *self {}
    }
}

pub fn backup(data_dir: &Path, sources: &Sources, _file: &Path) -> anyhow::Result<()> {
    Postgres::start_with(data_dir, sources).map(drop)
}

pub use backup as restore;
