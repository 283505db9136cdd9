//! Checks and changes a user's password and second factor.

use std::sync::Arc;

use infi_domain::access::quota::Quota;
use infi_domain::problem::Problem;
use infi_domain::{MINUTE, format};
use subtle::ConstantTimeEq;

use super::access::Caller;
use super::audit::{Action, AuditLog};
use super::passwords::password_matches;
use super::totp::{Enrolment, STEP, totp_code};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::vault::Vault;
use crate::store::Store;
use crate::store::users::UserRow;

/// Tries per e-mail, known or not. A sign-in clears the count.
const TRIES: Quota = Quota { limit: 10, window: 15 * MINUTE };

pub fn throttle_name(email: &str) -> String {
    format!("sign-in:{email}")
}

pub struct Credentials {
    store: Arc<Store>,
    vault: Arc<Vault>,
    audit: Arc<AuditLog>,
    clock: Clock,
}

impl Credentials {
    pub(crate) fn new(store: Arc<Store>, vault: Arc<Vault>, audit: Arc<AuditLog>, clock: Clock) -> Self {
        Self { store, vault, audit, clock }
    }

    pub(crate) async fn throttle(&self, email: &str) -> Result<()> {
        let Err(wait) = self.store.spend(&throttle_name(email), TRIES, self.clock.now()).await? else { return Ok(()) };
        let message = format!("Muitas tentativas. Tente de novo em {}.", format::span(wait.max(MINUTE)));
        Err(Problem::limited("sign_in_limit", message, wait).into())
    }

    pub(crate) async fn check_password(&self, email: &str, password: &str) -> Result<UserRow> {
        self.throttle(email).await?;
        let user = self.store.user_by_email(email).await?;
        let matches = password_matches(password, user.as_ref().and_then(|user| user.password_hash.clone())).await?;
        Ok(user.filter(|_| matches).ok_or_else(|| Problem::invalid("wrong_password", "E-mail ou senha incorretos."))?)
    }

    /// Takes a code of this step or the one beside it, once.
    pub(crate) async fn spend_code(&self, user: &UserRow, secret: &str, code: &str) -> Result<()> {
        let (code, now) = (code.replace(|c: char| !c.is_ascii_digit(), ""), self.clock.now() / STEP);
        let matches = |step: &i64| {
            totp_code(secret, step * STEP).is_some_and(|right| right.as_bytes().ct_eq(code.as_bytes()).into())
        };
        match (now - 1..=now + 1).find(matches) {
            Some(step) if self.store.spend_totp_step(user.id, step).await? => Ok(()),
            _ => Err(Problem::invalid("wrong_code", "Código incorreto ou já usado. Tente o próximo.").into()),
        }
    }

    pub(crate) async fn enrol(&self, user: &mut UserRow, Enrolment(secret): &Enrolment, code: &str) -> Result<()> {
        self.spend_code(user, secret, code).await?;
        user.totp_sealed = Some(self.vault.seal(user.id, secret)?);
        self.save_credentials(&user.caller()?, user, Action::TotpEnabled).await
    }

    /// Ends every sign-in and link that the user had, and lifts the throttle.
    pub(crate) async fn save_credentials(&self, by: &Caller, user: &mut UserRow, action: Action) -> Result<()> {
        let mut tx = self.store.begin().await?;
        if !tx.save_credentials(user).await? {
            return Err(Problem::conflict("user_changed", "Este acesso acabou de mudar. Tente de novo.").into());
        }
        tx.audit(self.audit.entry_by(by, user.merchant_id, action, &user.email)).await?;
        tx.commit().await?;
        user.generation += 1;
        self.store.reset_quota(&throttle_name(&user.email)).await
    }
}
