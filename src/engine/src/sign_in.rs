//! Signing in, by password or portal link, and the sessions that follow.

use infi_domain::problem::Problem;
use infi_domain::quota::Quota;
use infi_domain::role::Role;
use infi_domain::{HOUR, MINUTE, Millis, format, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::users::password_matches;
use crate::vault::{random_token, token_hash};
use crate::{Caller, Engine, Scope};

/// Tries per e-mail, known or not. A right password clears the count.
const TRIES: Quota = Quota { limit: 10, window: 15 * MINUTE };
const PASSWORD_SIGN_IN: Millis = 12 * HOUR;
const PORTAL_SIGN_IN: Millis = HOUR;
const PORTAL_LINK_LIFE: Millis = 5 * MINUTE;
const PORTAL_LINK: &str = "portal-link";
const SESSION: &str = "session";

/// A sign-in, as kept in its session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    holder: Holder,
    pub expires_at: Millis,
}

#[derive(Clone, Serialize, Deserialize)]
enum Holder {
    User { id: i64, generation: i64 },
    Portal { merchant: i64, actor: String, role: Role },
}

pub fn throttle_name(email: &str) -> String {
    format!("sign-in:{email}")
}

impl Engine {
    pub async fn sign_in(&self, email: &str, password: &str) -> Result<Ticket> {
        let email = text::email(email)?;
        if let Err(wait) = self.store.spend(&throttle_name(&email), TRIES, self.now()).await? {
            let message = format!("Muitas tentativas. Tente de novo em {}.", format::span(wait.max(MINUTE)));
            return Err(Problem::limited("sign_in_limit", message, wait).into());
        }
        let user = self.store.user_by_email(&email).await?;
        let matches = password_matches(password, user.as_ref().and_then(|user| user.password_hash.clone())).await?;
        let user = user
            .filter(|_| matches)
            .ok_or_else(|| Problem::invalid("wrong_password", "E-mail ou senha incorretos."))?;
        self.store.reset_quota(&throttle_name(&email)).await?;
        let holder = Holder::User { id: user.id, generation: user.generation };
        Ok(Ticket { holder, expires_at: self.now() + PASSWORD_SIGN_IN })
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
        match self.store.token(hash.clone(), self.now()).await? {
            Some(holder) if self.store.remove_token(hash).await? => {
                Ok(Ticket { holder: self.vault.open(0, &holder)?, expires_at: self.now() + PORTAL_SIGN_IN })
            }
            _ => Err(Problem::invalid("link_expired", "Este link já foi usado ou expirou. Peça um novo.").into()),
        }
    }

    /// Who holds the ticket, if it is still good.
    pub async fn authenticate_ticket(&self, ticket: &Ticket) -> Result<Option<Caller>> {
        if self.now() >= ticket.expires_at {
            return Ok(None);
        }
        Ok(Some(match ticket.holder {
            Holder::Portal { merchant, ref actor, role } => {
                Caller { actor: actor.as_str().into(), role, home: Some(merchant), platform: None }
            }
            Holder::User { id, generation } => {
                let Some(user) = self.store.user(id).await?.filter(|user| user.generation == generation) else {
                    return Ok(None);
                };
                Caller { actor: user.email.into(), role: user.role.parse()?, home: user.merchant_id, platform: None }
            }
        }))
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
