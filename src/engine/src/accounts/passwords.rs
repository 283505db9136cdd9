//! Password hashes.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use infi_domain::problem::Problem;
use tokio::sync::Semaphore;

use crate::base::error::{Error, Result};

const PASSWORD_LENGTH: std::ops::RangeInclusive<usize> = 10..=256;

/// A hash takes 19 MiB and a core for tens of milliseconds, so a burst of sign-ins waits in line.
async fn one_at_a_time<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await;
    Ok(tokio::task::spawn_blocking(move || (work(), turn).0).await?)
}

pub async fn hash_password(password: &str) -> Result<String> {
    if !PASSWORD_LENGTH.contains(&password.chars().count()) {
        return Err(Problem::invalid("invalid_password", "A senha deve ter de 10 a 256 caracteres.").into());
    }
    let password = password.to_owned();
    let hash = one_at_a_time(move || Argon2::default().hash_password(password.as_bytes())).await?;
    Ok(hash.map_err(|_| Error::Corrupt("a password"))?.to_string())
}

/// With no hash it does the same work, so that timing doesn't tell which e-mails exist.
pub async fn password_matches(password: &str, hash: Option<String>) -> Result<bool> {
    let password = password.as_bytes().to_vec();
    one_at_a_time(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(&password, &hash).is_ok(),
        None => {
            std::hint::black_box(Argon2::default().hash_password(&password).ok());
            false
        }
    })
    .await
}
