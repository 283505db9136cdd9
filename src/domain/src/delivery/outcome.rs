//! What came of one request. A merchant's server failing is a value, not an error.

use serde::{Deserialize, Serialize};

/// Why no HTTP status came. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Timeout = 1,
    NameNotFound = 2,
    ForbiddenAddress = 3,
    ConnectionRefused = 4,
    ConnectionFailed = 5,
    ConnectionClosed = 6,
    CertificateExpired = 7,
    CertificateWrongName = 8,
    CertificateUntrusted = 9,
    Tls = 10,
    NotHttp = 11,
    /// Our own process stalled or ran out of sockets.
    Interrupted = 12,
}

impl Fault {
    pub const ALL: [Self; 12] = [
        Self::Timeout,
        Self::NameNotFound,
        Self::ForbiddenAddress,
        Self::ConnectionRefused,
        Self::ConnectionFailed,
        Self::ConnectionClosed,
        Self::CertificateExpired,
        Self::CertificateWrongName,
        Self::CertificateUntrusted,
        Self::Tls,
        Self::NotHttp,
        Self::Interrupted,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Answered(u16),
    Failed(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Transient,
    Refused,
}

impl Outcome {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Answered(200..=299) => Verdict::Accepted,
            Self::Answered(408 | 429) => Verdict::Transient,
            Self::Answered(300..=499) => Verdict::Refused,
            _ => Verdict::Transient,
        }
    }

    pub fn is_success(self) -> bool {
        self.verdict() == Verdict::Accepted
    }

    pub fn http_status(self) -> Option<u16> {
        match self {
            Self::Answered(status) => Some(status),
            Self::Failed(_) => None,
        }
    }

    pub fn fault(self) -> Option<Fault> {
        match self {
            Self::Answered(_) => None,
            Self::Failed(fault) => Some(fault),
        }
    }

    /// One stored number: HTTP statuses start at 100, and faults sit below.
    pub fn code(self) -> i64 {
        match self {
            Self::Answered(status) => status.into(),
            Self::Failed(fault) => fault as i64,
        }
    }

    pub fn from_code(code: i64) -> Option<Self> {
        match code {
            100.. => u16::try_from(code).ok().map(Self::Answered),
            _ => Fault::ALL.into_iter().find(|fault| *fault as i64 == code).map(Self::Failed),
        }
    }

    /// The published answer to a resend.
    pub fn resend_message(self) -> String {
        match self {
            Self::Answered(status) if self.is_success() => format!("Reenviado (HTTP {status})"),
            Self::Answered(status) => format!("Falhou (HTTP {status})"),
            Self::Failed(_) => "Falhou (erro de rede)".to_owned(),
        }
    }
}

pub const RESEND_LIMIT_MESSAGE: &str = "Limite de reenvios atingido";
pub const URL_REMOVED_MESSAGE: &str = "Falhou (URL removida)";
