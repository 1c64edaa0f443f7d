//! Why the store refused.

use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A condition did not hold, and nothing was written. Read again and decide again.
    #[error("the stored state was changed by someone else")]
    Conflict,
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("there is no store at {0:?}")]
    Missing(PathBuf),
    #[error("cannot open the store at {path:?}: {cause}")]
    CannotOpen { path: PathBuf, cause: String },
    #[error("cannot open the store in PostgreSQL: {0}")]
    CannotConnect(String),
    #[error(
        "the store was written by a newer version of Remit (format {found}; this version reads up to \
         format {supported}): upgrade Remit, or use another store"
    )]
    Newer { found: i64, supported: i64 },
    #[error("the store is damaged: {0}")]
    Damaged(String),
}

impl Error {
    pub(crate) fn unavailable(cause: impl ToString) -> Self {
        Self::Unavailable(printable(cause))
    }

    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(printable(cause))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Database(error) => Self::unavailable(error.message()),
            sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) => Self::damaged(error),
            _ => Self::unavailable(error),
        }
    }
}

/// The database's messages can quote the file, which whoever tampered with it has chosen.
fn printable(cause: impl ToString) -> String {
    cause.to_string().replace(char::is_control, " ")
}
