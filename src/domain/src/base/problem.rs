//! Why a request was refused, in words for the person who made it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// The HTTP status that stands for it.
    pub status: u16,
    pub code: String,
    pub message: String,
    pub retry_after_seconds: Option<i64>,
    /// How many pending deliveries a change would end.
    pub pending: Option<i64>,
}

impl Problem {
    pub fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.to_owned(), message: message.into(), retry_after_seconds: None, pending: None }
    }

    pub fn invalid(code: &str, message: impl Into<String>) -> Self {
        Self::new(400, code, message)
    }

    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(401, "unauthorized", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(403, "forbidden", message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(404, "not_found", message)
    }

    pub fn conflict(code: &str, message: impl Into<String>) -> Self {
        Self::new(409, code, message)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(413, "too_large", message)
    }

    pub fn limited(code: &str, message: impl Into<String>, wait: crate::Millis) -> Self {
        let seconds = (wait + crate::SECOND - 1) / crate::SECOND;
        Self { retry_after_seconds: Some(seconds.max(1)), ..Self::new(429, code, message) }
    }

    pub fn unavailable() -> Self {
        let message = "O serviço está indisponível no momento. Tente de novo em instantes.";
        Self { retry_after_seconds: Some(1), ..Self::new(503, "unavailable", message) }
    }

    /// Says where in a larger request the problem is.
    pub fn within(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
