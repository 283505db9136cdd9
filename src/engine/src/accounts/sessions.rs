//! Browsers' sessions.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sign_in::PASSWORD_SIGN_IN;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::vault::{Vault, token_hash};
use crate::store::Store;

const SESSION: &str = "session";

pub struct Sessions {
    store: Arc<Store>,
    vault: Arc<Vault>,
    clock: Clock,
}

impl Sessions {
    pub(crate) fn new(store: Arc<Store>, vault: Arc<Vault>, clock: Clock) -> Self {
        Self { store, vault, clock }
    }

    /// A session may carry a secret to the next page, so it is encrypted like one.
    pub async fn create_session(&self, id: &str, data: &impl Serialize) -> Result<()> {
        self.store
            .add_token(token_hash(SESSION, id), self.vault.seal(0, data)?, self.clock.now() + PASSWORD_SIGN_IN)
            .await
    }

    pub async fn save_session(&self, id: &str, data: &impl Serialize) -> Result<()> {
        self.store
            .update_token(token_hash(SESSION, id), self.vault.seal(0, data)?, self.clock.now() + PASSWORD_SIGN_IN)
            .await
    }

    pub async fn load_session<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        let sealed = self.store.token(token_hash(SESSION, id), self.clock.now()).await?;
        sealed.map(|sealed| self.vault.open(0, &sealed)).transpose()
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        self.store.remove_token(token_hash(SESSION, id)).await.map(drop)
    }
}
