//! Names the cause of a failed request from its typed errors. Their text, which holds the URL, is dropped.

use std::error::Error;
use std::io::{self, ErrorKind};

use infi_domain::delivery::outcome::Fault;
use rustls::CertificateError;

use super::guard::Unresolved;

/// ENFILE or EMFILE: this machine or process is out of open files.
pub fn is_our_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(23 | 24))
}

pub fn classify(error: &reqwest::Error) -> Fault {
    // `source()` skips the error that an `io::Error` wraps, which is where TLS errors sit.
    let causes = std::iter::successors(Some(error as &(dyn Error + 'static)), |error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner),
            None => (*error).source(),
        }
    });
    causes.filter_map(recognise).next().unwrap_or(match error {
        error if error.is_timeout() => Fault::Timeout,
        error if error.is_connect() => Fault::ConnectionFailed,
        _ => Fault::ConnectionClosed,
    })
}

fn recognise(error: &(dyn Error + 'static)) -> Option<Fault> {
    if let Some(Unresolved(fault)) = error.downcast_ref() {
        return Some(*fault);
    }
    if let Some(error) = error.downcast_ref::<rustls::Error>() {
        return Some(of_tls(error));
    }
    if error.downcast_ref().is_some_and(hyper::Error::is_parse) {
        return Some(Fault::NotHttp);
    }
    match error.downcast_ref::<io::Error>()? {
        error if is_our_shortage(error) => Some(Fault::Interrupted),
        error if error.kind() == ErrorKind::ConnectionRefused => Some(Fault::ConnectionRefused),
        _ => None,
    }
}

fn of_tls(error: &rustls::Error) -> Fault {
    use CertificateError::*;
    match error {
        rustls::Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => Fault::CertificateExpired,
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            Fault::CertificateWrongName
        }
        rustls::Error::InvalidCertificate(_) => Fault::CertificateUntrusted,
        _ => Fault::Tls,
    }
}
