//! One-time links with which a user chooses a password.

use std::sync::Arc;

use infi_domain::problem::Problem;
use infi_domain::{DAY, Millis, text};

use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::vault::{Vault, random_token, token_hash};
use crate::store::Store;
use crate::store::users::UserRow;

const INVITATION: &str = "invitation";
const INVITATION_LIFE: Millis = 3 * DAY;

pub fn link_expired() -> Problem {
    Problem::invalid("link_expired", "Este link já foi usado ou expirou. Peça um novo.")
}

pub struct Invitations {
    store: Arc<Store>,
    vault: Arc<Vault>,
    clock: Clock,
    public_url: String,
}

impl Invitations {
    pub(crate) fn new(store: Arc<Store>, vault: Arc<Vault>, clock: Clock, public_url: String) -> Self {
        Self { store, vault, clock, public_url }
    }

    pub(crate) async fn invitation(&self, user: &UserRow) -> Result<String> {
        let (token, sealed) = (random_token(), self.vault.seal(0, &(user.id, user.generation))?);
        self.store.add_token(token_hash(INVITATION, &token), sealed, self.clock.now() + INVITATION_LIFE).await?;
        Ok(format!("{}/entrar?convite={token}", self.public_url))
    }

    /// Whose invitation it is. Choosing a password moves the generation on, which spends the link.
    pub(crate) async fn invited(&self, token: &str) -> Result<UserRow> {
        let sealed = self.store.token(token_hash(INVITATION, text::trimmed(token)), self.clock.now()).await?;
        let (id, generation) = sealed.map(|sealed| self.vault.open(0, &sealed)).transpose()?.unwrap_or((0, 0));
        Ok(self.store.user(id).await?.filter(|user| user.generation == generation).ok_or_else(link_expired)?)
    }
}
