//! Signing in, by password, invitation or portal link.

use std::sync::Arc;

use infi_domain::access::role::Role;
use infi_domain::problem::Problem;
use infi_domain::{HOUR, MINUTE, Millis, text};
use serde::{Deserialize, Serialize};

use super::access::{Caller, Scope};
use super::audit::{Action, AuditLog};
use super::credentials::{Credentials, throttle_name};
use super::invitations::{Invitations, link_expired};
use super::passwords::hash_password;
use super::totp::Enrolment;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::vault::{Vault, random_token, token_hash};
use crate::store::Store;
use crate::store::users::UserRow;

pub const PASSWORD_SIGN_IN: Millis = 12 * HOUR;
const PORTAL_SIGN_IN: Millis = HOUR;
const PORTAL_LINK_LIFE: Millis = 5 * MINUTE;
const CHALLENGE_LIFE: Millis = 10 * MINUTE;
const PORTAL_LINK: &str = "portal-link";

/// A sign-in, as kept in its session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    holder: Holder,
    expires_at: Millis,
}

#[derive(Clone, Serialize, Deserialize)]
enum Holder {
    User { id: i64, generation: i64 },
    Portal { merchant: MerchantKey, actor: String, role: Role },
}

impl Ticket {
    pub(crate) fn for_user(user: &UserRow, now: Millis) -> Self {
        Self { holder: Holder::User { id: user.id, generation: user.generation }, expires_at: now + PASSWORD_SIGN_IN }
    }
}

/// The password was right, and a code is still owed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Challenge {
    user: i64,
    generation: i64,
    expires_at: Millis,
    pub email: String,
    /// Set for staff who have no second factor yet.
    pub enrolment: Option<Enrolment>,
}

pub enum SignIn {
    Done(Ticket),
    NeedsCode(Challenge),
}

pub struct SignIns {
    store: Arc<Store>,
    vault: Arc<Vault>,
    audit: Arc<AuditLog>,
    credentials: Arc<Credentials>,
    invitations: Arc<Invitations>,
    clock: Clock,
    public_url: String,
}

impl SignIns {
    pub(crate) fn new(
        store: Arc<Store>,
        vault: Arc<Vault>,
        audit: Arc<AuditLog>,
        credentials: Arc<Credentials>,
        invitations: Arc<Invitations>,
        clock: Clock,
        public_url: String,
    ) -> Self {
        Self { store, vault, audit, credentials, invitations, clock, public_url }
    }

    pub async fn sign_in(&self, email: &str, password: &str) -> Result<SignIn> {
        self.after_password(self.credentials.check_password(&text::email(email)?, password).await?).await
    }

    /// Spends an invitation on a password, and goes on as a sign-in with it.
    pub async fn accept_invitation(&self, token: &str, password: &str) -> Result<SignIn> {
        let mut user = self.invitations.invited(token).await?;
        user.password_hash = Some(hash_password(password).await?);
        self.credentials.save_credentials(&user.caller()?, &mut user, Action::PasswordChanged).await?;
        self.after_password(user).await
    }

    async fn after_password(&self, user: UserRow) -> Result<SignIn> {
        if user.totp_sealed.is_none() && user.merchant_id.is_some() {
            return self.admit(&user).await.map(SignIn::Done);
        }
        let (enrolment, expires_at) =
            (user.totp_sealed.is_none().then(Enrolment::generate), self.clock.now() + CHALLENGE_LIFE);
        Ok(SignIn::NeedsCode(Challenge {
            user: user.id,
            generation: user.generation,
            expires_at,
            email: user.email,
            enrolment,
        }))
    }

    pub async fn answer_challenge(&self, challenge: &Challenge, code: &str) -> Result<Ticket> {
        let is_open =
            |user: &UserRow| user.generation == challenge.generation && self.clock.now() < challenge.expires_at;
        let user = self.store.user(challenge.user).await?.filter(is_open);
        let mut user = user.ok_or_else(|| Problem::unauthorized("O prazo para o código terminou. Entre de novo."))?;
        self.credentials.throttle(&user.email).await?;
        match (&challenge.enrolment, user.totp_sealed.clone()) {
            (Some(enrolment), _) => self.credentials.enrol(&mut user, enrolment, code).await?,
            (None, sealed) => {
                self.credentials
                    .spend_code(&user, &self.vault.open::<String>(user.id, &sealed.unwrap_or_default())?, code)
                    .await?
            }
        }
        self.admit(&user).await
    }

    async fn admit(&self, user: &UserRow) -> Result<Ticket> {
        self.store.reset_quota(&throttle_name(&user.email)).await?;
        self.audit.save(self.audit.entry_by(&user.caller()?, user.merchant_id, Action::SignedIn, "com senha")).await?;
        Ok(Ticket::for_user(user, self.clock.now()))
    }

    pub async fn portal_link(&self, scope: &Scope, actor: &str, role: Role) -> Result<String> {
        scope.caller.platform()?;
        if role.is_staff() {
            return Err(Problem::invalid("invalid_role", "O papel de um link deve ser viewer, member ou admin.").into());
        }
        let actor = text::line("actor", actor, 254)?.to_owned();
        let holder = self.vault.seal(0, &Holder::Portal { merchant: scope.merchant.key, actor, role })?;
        let token = random_token();
        self.store.add_token(token_hash(PORTAL_LINK, &token), holder, self.clock.now() + PORTAL_LINK_LIFE).await?;
        Ok(format!("{}/entrar?link={token}", self.public_url))
    }

    pub async fn spend_portal_link(&self, token: &str) -> Result<Ticket> {
        let hash = token_hash(PORTAL_LINK, text::trimmed(token));
        let holder = self.store.token(hash.clone(), self.clock.now()).await?.ok_or_else(link_expired)?;
        let ticket = Ticket { holder: self.vault.open(0, &holder)?, expires_at: self.clock.now() + PORTAL_SIGN_IN };
        match self.authenticate_ticket(&ticket).await? {
            Some(caller) if self.store.remove_token(hash).await? => self
                .audit
                .save(self.audit.entry_by(&caller, caller.home, Action::SignedIn, "por link de acesso"))
                .await
                .map(|()| ticket),
            _ => Err(link_expired().into()),
        }
    }

    /// Who holds the ticket, if it is still good.
    pub async fn authenticate_ticket(&self, ticket: &Ticket) -> Result<Option<Caller>> {
        if self.clock.now() >= ticket.expires_at {
            return Ok(None);
        }
        match ticket.holder {
            Holder::Portal { merchant, ref actor, role } => Ok(Some(Caller {
                actor: actor.as_str().into(),
                role,
                home: Some(merchant),
                platform: None,
                user: None,
            })),
            Holder::User { id, generation } => self
                .store
                .user(id)
                .await?
                .filter(|user| user.generation == generation)
                .map(|user| user.caller())
                .transpose(),
        }
    }
}
