//! The store's error type. The cause goes to the log, and the API's caller gets only a general problem.

use super::KeyError;
use crate::domain::problem::{Code, Problem};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("the database did not answer in time")]
    TimedOut,
    #[error("commits are waiting for a synchronous standby")]
    NoStandby,
    #[error("a bug stopped this work; the log has the panic")]
    Panicked,
    #[error("{0}")]
    Key(#[from] KeyError),
    // serde's own message could quote a ticket's text.
    #[error("a stored record cannot be read, at column {}", .0.column())]
    Unreadable(#[from] serde_json::Error),
}

impl StoreError {
    pub(super) fn sql_state(&self) -> Option<std::borrow::Cow<'_, str>> {
        let Self::Database(error) = self else { return None };
        error.as_database_error()?.code()
    }

    /// Another replica changed a ticket or the settings after they were loaded.
    pub(super) fn is_conflict(&self) -> bool {
        // Serialization failure (raised by `require_unchanged`), deadlock, and unique violation.
        self.sql_state().is_some_and(|state| ["40001", "40P01", "23505"].contains(&&*state))
    }

    /// The server is out of disk, memory or connections, or its disk fails.
    pub(super) fn is_exhaustion(&self) -> bool {
        self.sql_state().is_some_and(|state| state.starts_with("53") || state.starts_with("58"))
    }

    /// Whether the fault is in the server or the network, rather than in the command or its data.
    pub(super) fn is_outage(&self) -> bool {
        // SQLSTATE classes: connection, transaction state (a standby), authorization, missing database, rollback,
        // resources, lock timeout, shutdown or cancellation, and I/O.
        const CLASSES: [&str; 9] = ["08", "25", "28", "3D", "40", "53", "55", "57", "58"];
        match (self, self.sql_state()) {
            (_, Some(state)) => CLASSES.iter().any(|class| state.starts_with(class)),
            (
                Self::Unreadable(_)
                | Self::Panicked
                | Self::Database(sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_)),
                _,
            ) => false,
            _ => true,
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Key(KeyError::Missing) => {
                let advice = "Set it to 32 characters or more (`openssl rand -hex 32`) on every replica, and restart.";
                return Problem::new(Code::InvalidRequest, format!("Nothing was stored. {error}. {advice}"));
            }
            StoreError::Key(KeyError::Wrong) => {
                tracing::error!(%error, "restart this replica with the key that the others have");
                return Problem::unavailable("This replica lacks the HANDOFFD_SECRET_KEY of its database.");
            }
            _ => {}
        }
        if error.is_outage() {
            tracing::warn!(%error, "database unavailable");
            return Problem::unavailable("handoffd's database is unreachable, or takes no writes.");
        }
        tracing::error!(%error, "database error");
        Problem::internal()
    }
}
