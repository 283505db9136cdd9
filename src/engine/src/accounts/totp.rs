//! The second factor, and a user's own credentials.

use infi_domain::problem::Problem;
use infi_domain::{Millis, SECOND};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use totp_rs::{Algorithm, Secret, TOTP};

use super::audit::Action;
use super::passwords::hash_password;
use crate::base::error::Result;
use crate::store::users::UserRow;
use crate::{Caller, Engine, Platform, Ticket};

const STEP: Millis = 30 * SECOND;

/// A secret, in base32, that is waiting for its first code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Enrolment(pub String);

impl Enrolment {
    pub fn generate() -> Self {
        Self(Secret::Raw(rand::random::<[u8; 20]>().to_vec()).to_encoded().to_string())
    }

    /// What an authenticator reads from a QR code.
    pub fn url(&self, email: &str) -> String {
        let label: String = email.chars().filter(|c| c.is_ascii_alphanumeric() || "@.-_".contains(*c)).collect();
        format!("otpauth://totp/INFI:{label}?secret={}&issuer=INFI", self.0)
    }
}

/// RFC 6238, with the settings that every authenticator assumes.
pub fn totp_code(secret: &str, at: Millis) -> Option<String> {
    let key = Secret::Encoded(secret.to_owned()).to_bytes().ok()?;
    Some(TOTP::new(Algorithm::SHA1, 6, 0, (STEP / SECOND) as u64, key).ok()?.generate((at / SECOND) as u64))
}

impl Engine {
    /// Takes a code of this step or the one beside it, once.
    pub(crate) async fn spend_code(&self, user: &UserRow, secret: &str, code: &str) -> Result<()> {
        let (code, now) = (code.replace(|c: char| !c.is_ascii_digit(), ""), self.now() / STEP);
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

    /// For the demo, whose page shows the codes.
    pub async fn preset_totp(&self, by: Platform, email: &str, Enrolment(secret): &Enrolment) -> Result<()> {
        let mut user =
            self.store.user_by_email(email).await?.ok_or_else(|| Problem::not_found("Usuário não encontrado."))?;
        user.totp_sealed = Some(self.vault.seal(user.id, secret)?);
        self.save_credentials(&by.into(), &mut user, Action::TotpEnabled).await
    }

    async fn own_user(&self, caller: &Caller) -> Result<UserRow> {
        let user = self.store.user(caller.user.unwrap_or(0)).await?;
        Ok(user.ok_or_else(|| Problem::forbidden("Você entrou por um link de acesso, que não tem senha."))?)
    }

    pub async fn has_totp(&self, caller: &Caller) -> Result<bool> {
        Ok(self.own_user(caller).await?.totp_sealed.is_some())
    }

    /// Like each change below, it ends their other sign-ins and gives a new ticket for this one.
    pub async fn change_password(&self, caller: &Caller, current: &str, new: &str) -> Result<Ticket> {
        let mut user = self.check_password(&self.own_user(caller).await?.email, current).await?;
        user.password_hash = Some(hash_password(new).await?);
        self.save_credentials(caller, &mut user, Action::PasswordChanged).await.map(|()| self.ticket_for(&user))
    }

    pub async fn enable_totp(
        &self,
        caller: &Caller,
        password: &str,
        enrolment: &Enrolment,
        code: &str,
    ) -> Result<Ticket> {
        let mut user = self.check_password(&self.own_user(caller).await?.email, password).await?;
        self.enrol(&mut user, enrolment, code).await.map(|()| self.ticket_for(&user))
    }

    pub async fn disable_totp(&self, caller: &Caller, password: &str) -> Result<Ticket> {
        if caller.role.is_staff() {
            return Err(Problem::forbidden("A verificação em duas etapas é obrigatória para a equipe da INFI.").into());
        }
        let mut user = self.check_password(&self.own_user(caller).await?.email, password).await?;
        user.totp_sealed = None;
        self.save_credentials(caller, &mut user, Action::TotpDisabled).await.map(|()| self.ticket_for(&user))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_vector_of_rfc_6238() {
        assert_eq!(super::totp_code("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", 1_111_111_109_000).unwrap(), "081804");
    }
}
