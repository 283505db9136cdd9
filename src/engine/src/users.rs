//! Users and their passwords.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use infi_domain::problem::Problem;
use infi_domain::role::Role;
use infi_domain::text;
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::store::users::UserRow;
use crate::{Engine, Platform};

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

impl Engine {
    /// Staff belong to no merchant, and everyone else to one.
    pub async fn add_user(
        &self,
        by: Platform,
        merchant: Option<&str>,
        email: &str,
        role: Role,
        password: &str,
    ) -> Result<()> {
        let merchant_id = match (merchant, role.is_staff()) {
            (None, true) => None,
            (Some(_), false) => Some(self.scope(by.into(), merchant).await?.merchant.key),
            (_, staff) => {
                let rule =
                    if staff { "é da equipe e não pertence a uma conta" } else { "exige uma conta (merchant)" };
                return Err(Problem::invalid("invalid_role", format!("O papel {} {rule}.", role.name())).into());
            }
        };
        let user = UserRow {
            id: self.new_key(self.now()),
            merchant_id,
            email: text::email(email)?,
            role: role.name().to_owned(),
            password_hash: Some(hash_password(password).await?),
            generation: 0,
        };
        if !self.store.add_user(&user).await? {
            return Err(Problem::conflict("user_exists", format!("O e-mail {} já está em uso.", user.email)).into());
        }
        Ok(())
    }

    /// Also ends the user's sign-ins, and lifts the throttle.
    pub async fn reset_password(&self, _: Platform, email: &str, password: &str) -> Result<()> {
        let user = self.store.user_by_email(&text::email(email)?).await?;
        let user = user.ok_or_else(|| Problem::not_found("Nenhum usuário tem esse e-mail."))?;
        self.store.set_password(user.id, &hash_password(password).await?).await?;
        self.store.reset_quota(&crate::sign_in::throttle_name(&user.email)).await
    }
}
