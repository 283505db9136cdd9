use infi_domain::problem::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller's to fix. Every other variant is ours.
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error("{0}")]
    Setup(String),
    #[error("the database must be upgraded first")]
    NeedsUpgrade,
    #[error("rows kept changing under a write")]
    Stale,
    #[error("the database rejected a value: {0}")]
    BadRow(String),
    #[error("database: {0}")]
    Database(String),
    #[error("the database did not answer in time")]
    TimedOut,
    #[error("stored data can't be read: {0}")]
    Corrupt(&'static str),
    #[error("the engine has stopped")]
    Stopped,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn no_database(place: impl std::fmt::Display) -> Self {
        Self::Setup(format!(
            "there is no installation in {place}: check INFI_DATA_DIR or INFI_DATABASE_URL, or run `infi-webhooks serve` first"
        ))
    }
}

/// Our own faults are logged here, and reach the caller only as "unavailable".
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(problem) => problem,
            error => {
                tracing::error!(%error, "request failed");
                Self::unavailable()
            }
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if matches!(error, sqlx::Error::ColumnDecode { .. }) {
            return Self::Corrupt("a column's value");
        }
        let postgres =
            error.as_database_error().and_then(|error| error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>());
        // The message alone: a detail may quote a row.
        match postgres.map(|error| error.code()) {
            // Unique violation, failed assumption, deadlock.
            Some("23505" | "40001" | "40P01") => Self::Stale,
            Some(code) if ["22", "23", "54"].contains(&&code[..2]) => Self::BadRow(error.to_string()),
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{ConstraintViolation, TooBig};
        match error.sqlite_error() {
            Some(code) if code.extended_code == rusqlite::ffi::SQLITE_CONSTRAINT_PRIMARYKEY => Self::Stale,
            // SQLite's sums turn into floats past 64 bits, and a strict table then refuses them.
            Some(code) if code.extended_code == rusqlite::ffi::SQLITE_CONSTRAINT_DATATYPE => {
                Self::BadRow(format!("a total overflows ({error})"))
            }
            Some(code) if matches!(code.code, ConstraintViolation | TooBig) => Self::BadRow(error.to_string()),
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(_: serde_json::Error) -> Self {
        Self::Corrupt("a JSON column")
    }
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::Corrupt("a packed column")
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_panic() { Self::Corrupt("a value made the program panic") } else { Self::Stopped }
    }
}
