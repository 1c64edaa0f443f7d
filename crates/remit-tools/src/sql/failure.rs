//! Why a query gave no result, and whether anything happened.

use remit_core::{Period, Tier};

use crate::{Fault, Output};

/// After all but `InDoubt`, nothing was committed.
pub(super) enum Failure {
    /// The call's values do not suit the data. The text is Remit's own, since a database's quotes rows.
    Rejected(String),
    OutOfBounds(String),
    TooSlow,
    /// The one row that was asked for is over this many bytes.
    TooLarge(usize),
    /// The database is down. The text is for the record.
    Unavailable(String),
    /// The query does not fit the database, and only the operator can mend that. The text is for them.
    Misconfigured(String),
    /// The commit was sent, and no answer came.
    InDoubt,
}

impl Failure {
    pub fn not_read_only() -> Self {
        Self::OutOfBounds("This query writes, and it may only read. Nothing was changed".into())
    }

    pub fn stale() -> Self {
        let why = "The record has changed since it was checked, or the statement's other conditions \
                   do not hold, and nothing was done";
        Self::OutOfBounds(why.into())
    }

    pub fn rejected(error: &dyn sqlx::error::DatabaseError) -> Self {
        use sqlx::error::ErrorKind;
        let why = match error.kind() {
            ErrorKind::UniqueViolation => "such a row exists already",
            ErrorKind::ForeignKeyViolation => "a row would refer to one that is not there",
            ErrorKind::NotNullViolation => "a value is missing",
            _ => "a value or a row is not allowed",
        };
        Self::Rejected(format!("The database refused: {why} (code {})", error.code().unwrap_or_default()))
    }

    /// For an error that the database did not send. Most such texts can quote the connection string.
    pub fn unreachable(error: &sqlx::Error) -> Self {
        Self::Unavailable(match error {
            sqlx::Error::Io(error) => match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    "the database's certificate is not trusted for this host".into()
                }
                _ => format!("the database cannot be reached: {}", error.kind()),
            },
            sqlx::Error::Tls(_) => "there is no trusted TLS connection to the database".into(),
            sqlx::Error::Database(error) => {
                format!("the database refused the connection with code {}", error.code().unwrap_or_default())
            }
            _ => "the database gave no usable answer".into(),
        })
    }

    /// Only `Rejected` is a result: to a look-up, a failed result means that the record is missing.
    pub fn told(self, timeout: Period, tier: Tier) -> Result<Output, Fault> {
        let over_limit = |text| if tier == Tier::Read { Fault::Unknown(text) } else { Fault::NotRun(text) };
        Err(match self {
            Self::Rejected(why) => return Ok(Output::text(format!("{why}. Nothing was changed.")).failed()),
            Self::OutOfBounds(why) => Fault::Refused(why),
            Self::TooSlow => over_limit(format!("the query was stopped at its limit of {timeout}")),
            Self::TooLarge(limit) => over_limit(format!("the row is over the limit of {limit} bytes")),
            Self::Unavailable(why) => Fault::NotRun(why),
            Self::Misconfigured(why) => Fault::Misconfigured(why),
            Self::InDoubt => Fault::Unknown("the database did not answer the commit".into()),
        })
    }
}
