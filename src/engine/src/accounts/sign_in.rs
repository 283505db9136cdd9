//! Signing in, by password or portal link, and the sessions that follow.

use infi_domain::access::quota::Quota;
use infi_domain::access::role::Role;
use infi_domain::problem::Problem;
use infi_domain::{HOUR, MINUTE, Millis, format, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::audit::Action;
use super::passwords::{hash_password, password_matches};
use crate::base::error::Result;
use crate::base::vault::{random_token, token_hash};
use crate::store::users::UserRow;
use crate::{Caller, Engine, Enrolment, Scope};

/// Tries per e-mail, known or not. A sign-in clears the count.
const TRIES: Quota = Quota { limit: 10, window: 15 * MINUTE };
const PASSWORD_SIGN_IN: Millis = 12 * HOUR;
const PORTAL_SIGN_IN: Millis = HOUR;
const PORTAL_LINK_LIFE: Millis = 5 * MINUTE;
const CHALLENGE_LIFE: Millis = 10 * MINUTE;
const PORTAL_LINK: &str = "portal-link";
const SESSION: &str = "session";

/// A sign-in, as kept in its session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    holder: Holder,
    expires_at: Millis,
}

#[derive(Clone, Serialize, Deserialize)]
enum Holder {
    User { id: i64, generation: i64 },
    Portal { merchant: i64, actor: String, role: Role },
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

pub fn link_expired() -> Problem {
    Problem::invalid("link_expired", "Este link já foi usado ou expirou. Peça um novo.")
}

pub fn throttle_name(email: &str) -> String {
    format!("sign-in:{email}")
}

impl Engine {
    async fn throttle(&self, email: &str) -> Result<()> {
        let Err(wait) = self.store.spend(&throttle_name(email), TRIES, self.now()).await? else { return Ok(()) };
        let message = format!("Muitas tentativas. Tente de novo em {}.", format::span(wait.max(MINUTE)));
        Err(Problem::limited("sign_in_limit", message, wait).into())
    }

    pub(crate) async fn check_password(&self, email: &str, password: &str) -> Result<UserRow> {
        self.throttle(email).await?;
        let user = self.store.user_by_email(email).await?;
        let matches = password_matches(password, user.as_ref().and_then(|user| user.password_hash.clone())).await?;
        Ok(user.filter(|_| matches).ok_or_else(|| Problem::invalid("wrong_password", "E-mail ou senha incorretos."))?)
    }

    pub async fn sign_in(&self, email: &str, password: &str) -> Result<SignIn> {
        self.after_password(self.check_password(&text::email(email)?, password).await?).await
    }

    /// Spends an invitation on a password, and goes on as a sign-in with it.
    pub async fn accept_invitation(&self, token: &str, password: &str) -> Result<SignIn> {
        let mut user = self.invited(token).await?;
        user.password_hash = Some(hash_password(password).await?);
        self.save_credentials(&user.caller()?, &mut user, Action::PasswordChanged).await?;
        self.after_password(user).await
    }

    async fn after_password(&self, user: UserRow) -> Result<SignIn> {
        if user.totp_sealed.is_none() && user.merchant_id.is_some() {
            return self.admit(&user).await.map(SignIn::Done);
        }
        let (enrolment, expires_at) =
            (user.totp_sealed.is_none().then(Enrolment::generate), self.now() + CHALLENGE_LIFE);
        Ok(SignIn::NeedsCode(Challenge {
            user: user.id,
            generation: user.generation,
            expires_at,
            email: user.email,
            enrolment,
        }))
    }

    pub async fn answer_challenge(&self, challenge: &Challenge, code: &str) -> Result<Ticket> {
        let is_open = |user: &UserRow| user.generation == challenge.generation && self.now() < challenge.expires_at;
        let user = self.store.user(challenge.user).await?.filter(is_open);
        let mut user = user.ok_or_else(|| Problem::unauthorized("O prazo para o código terminou. Entre de novo."))?;
        self.throttle(&user.email).await?;
        match (&challenge.enrolment, user.totp_sealed.clone()) {
            (Some(enrolment), _) => self.enrol(&mut user, enrolment, code).await?,
            (None, sealed) => {
                self.spend_code(&user, &self.vault.open::<String>(user.id, &sealed.unwrap_or_default())?, code).await?
            }
        }
        self.admit(&user).await
    }

    async fn admit(&self, user: &UserRow) -> Result<Ticket> {
        self.store.reset_quota(&throttle_name(&user.email)).await?;
        self.record(self.entry_by(&user.caller()?, user.merchant_id, Action::SignedIn, "com senha")).await?;
        Ok(self.ticket_for(user))
    }

    pub(crate) fn ticket_for(&self, user: &UserRow) -> Ticket {
        Ticket {
            holder: Holder::User { id: user.id, generation: user.generation },
            expires_at: self.now() + PASSWORD_SIGN_IN,
        }
    }

    pub async fn portal_link(&self, scope: &Scope, actor: &str, role: Role) -> Result<String> {
        scope.caller.platform()?;
        if role.is_staff() {
            return Err(Problem::invalid("invalid_role", "O papel de um link deve ser viewer, member ou admin.").into());
        }
        let actor = text::line("actor", actor, 254)?.to_owned();
        let holder = self.vault.seal(0, &Holder::Portal { merchant: scope.merchant.key, actor, role })?;
        let token = random_token();
        self.store.add_token(token_hash(PORTAL_LINK, &token), holder, self.now() + PORTAL_LINK_LIFE).await?;
        Ok(format!("{}/entrar?link={token}", self.settings.public_url))
    }

    pub async fn spend_portal_link(&self, token: &str) -> Result<Ticket> {
        let hash = token_hash(PORTAL_LINK, text::trimmed(token));
        let holder = self.store.token(hash.clone(), self.now()).await?.ok_or_else(link_expired)?;
        let ticket = Ticket { holder: self.vault.open(0, &holder)?, expires_at: self.now() + PORTAL_SIGN_IN };
        match self.authenticate_ticket(&ticket).await? {
            Some(caller) if self.store.remove_token(hash).await? => self
                .record(self.entry_by(&caller, caller.home, Action::SignedIn, "por link de acesso"))
                .await
                .map(|()| ticket),
            _ => Err(link_expired().into()),
        }
    }

    /// Who holds the ticket, if it is still good.
    pub async fn authenticate_ticket(&self, ticket: &Ticket) -> Result<Option<Caller>> {
        if self.now() >= ticket.expires_at {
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

    /// A session may carry a secret to the next page, so it is encrypted like one.
    pub async fn create_session(&self, id: &str, data: &impl Serialize) -> Result<()> {
        self.store.add_token(token_hash(SESSION, id), self.vault.seal(0, data)?, self.now() + PASSWORD_SIGN_IN).await
    }

    pub async fn save_session(&self, id: &str, data: &impl Serialize) -> Result<()> {
        self.store.update_token(token_hash(SESSION, id), self.vault.seal(0, data)?, self.now() + PASSWORD_SIGN_IN).await
    }

    pub async fn load_session<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        let sealed = self.store.token(token_hash(SESSION, id), self.now()).await?;
        sealed.map(|sealed| self.vault.open(0, &sealed)).transpose()
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        self.store.remove_token(token_hash(SESSION, id)).await.map(drop)
    }
}
