//! What a signed-in person may change of their own access.

use std::sync::Arc;

use infi_domain::problem::Problem;

use super::access::Caller;
use super::audit::Action;
use super::credentials::Credentials;
use super::passwords::hash_password;
use super::sign_in::Ticket;
use super::totp::Enrolment;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::store::Store;
use crate::store::users::UserRow;

pub struct Profile {
    store: Arc<Store>,
    credentials: Arc<Credentials>,
    clock: Clock,
}

impl Profile {
    pub(crate) fn new(store: Arc<Store>, credentials: Arc<Credentials>, clock: Clock) -> Self {
        Self { store, credentials, clock }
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
        let mut user = self.credentials.check_password(&self.own_user(caller).await?.email, current).await?;
        user.password_hash = Some(hash_password(new).await?);
        self.credentials
            .save_credentials(caller, &mut user, Action::PasswordChanged)
            .await
            .map(|()| Ticket::for_user(&user, self.clock.now()))
    }

    pub async fn enable_totp(
        &self,
        caller: &Caller,
        password: &str,
        enrolment: &Enrolment,
        code: &str,
    ) -> Result<Ticket> {
        let mut user = self.credentials.check_password(&self.own_user(caller).await?.email, password).await?;
        self.credentials.enrol(&mut user, enrolment, code).await.map(|()| Ticket::for_user(&user, self.clock.now()))
    }

    pub async fn disable_totp(&self, caller: &Caller, password: &str) -> Result<Ticket> {
        if caller.role.is_staff() {
            return Err(Problem::forbidden("A verificação em duas etapas é obrigatória para a equipe da INFI.").into());
        }
        let mut user = self.credentials.check_password(&self.own_user(caller).await?.email, password).await?;
        user.totp_sealed = None;
        self.credentials
            .save_credentials(caller, &mut user, Action::TotpDisabled)
            .await
            .map(|()| Ticket::for_user(&user, self.clock.now()))
    }
}
