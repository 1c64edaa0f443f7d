//! The one place that chooses between SQLite and PostgreSQL.

mod peek;

use std::time::{Duration, Instant};

use crate::{Error, Result, connection::Connection, postgres, sqlite};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Engine {
    Sqlite,
    Postgres,
}

#[derive(Debug)]
pub(crate) enum Database {
    Sqlite(sqlite::File),
    Postgres(postgres::Server),
}

/// Whether a transaction lets others write beside it. In SQLite none does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    Shared,
    /// Starts once every earlier transaction has ended.
    Alone,
}

/// How long a server may be silent while a caller waits, who is promised an answer within a second.
const CALLERS_PATIENCE: Duration = Duration::from_millis(850);
/// The same while nobody waits. A slow server then gets to finish what would never fit into a second.
const OWN_PATIENCE: Duration = Duration::from_secs(5);

impl Database {
    pub(crate) fn is_server(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub(crate) fn engine(&self) -> Engine {
        if self.is_server() { Engine::Postgres } else { Engine::Sqlite }
    }

    pub(crate) fn callers_patience(&self) -> Duration {
        if self.is_server() { CALLERS_PATIENCE } else { Duration::MAX }
    }

    pub(crate) fn own_patience(&self) -> Duration {
        if self.is_server() { OWN_PATIENCE } else { Duration::MAX }
    }

    /// Says which store an error met while opening is about.
    pub(crate) fn cannot_open(&self, error: Error) -> Error {
        match (self, error) {
            (Self::Sqlite(file), Error::Unavailable(cause)) => file.cannot_open(cause),
            (Self::Postgres(_), Error::Unavailable(cause)) => Error::CannotConnect(cause),
            (_, other) => other,
        }
    }

    pub(crate) fn check_in_place(&self) -> Result<()> {
        match self {
            Self::Sqlite(file) => file.check_in_place(),
            Self::Postgres(_) => Ok(()),
        }
    }

    pub(crate) async fn reader(&self) -> Result<Connection> {
        match self {
            Self::Sqlite(file) => file.reader().await,
            Self::Postgres(server) => server.connect(OWN_PATIENCE).await,
        }
    }

    /// `deadline` is for other processes' locks, and `patience` for a server's silence.
    pub(crate) async fn writer(&self, deadline: Instant, patience: Duration) -> Result<Connection> {
        match self {
            Self::Sqlite(file) => file.writer(deadline).await,
            Self::Postgres(server) => server.connect(patience).await,
        }
    }
}

impl Connection {
    /// Starts a transaction that will write, unless others keep it waiting until `deadline`.
    pub(crate) async fn begin_write(&mut self, turn: Turn, deadline: Instant) -> Result<()> {
        match self.engine {
            Engine::Sqlite => sqlite::begin_write(self, deadline).await,
            Engine::Postgres => postgres::begin_write(self, turn, deadline).await,
        }
    }

    /// Starts a transaction all of whose reads see one moment.
    pub(crate) async fn begin_snapshot(&mut self) -> Result<()> {
        match self.engine {
            Engine::Sqlite => self.run("BEGIN").await,
            Engine::Postgres => postgres::begin_snapshot(self).await,
        }
    }

    /// Checks the database's own structure. A server's is its administrator's to check.
    pub(crate) async fn check_integrity(&mut self) -> Result<()> {
        match self.engine {
            Engine::Sqlite => sqlite::check_integrity(self).await,
            Engine::Postgres => Ok(()),
        }
    }
}
