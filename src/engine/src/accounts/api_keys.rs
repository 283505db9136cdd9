//! A merchant's API keys.

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::id::KeyId;
use infi_domain::problem::Problem;
use infi_domain::{text, view};

use super::access::{API_KEY, Scope};
use super::audit::{Action, AuditLog};
use crate::base::error::Result;
use crate::base::ids::Ids;
use crate::base::vault::{random_token, token_hash};
use crate::store::Store;
use crate::store::merchants::ApiKeyRow;

pub struct ApiKeys {
    store: Arc<Store>,
    audit: Arc<AuditLog>,
    ids: Arc<Ids>,
}

impl ApiKeys {
    pub(crate) fn new(store: Arc<Store>, audit: Arc<AuditLog>, ids: Arc<Ids>) -> Self {
        Self { store, audit, ids }
    }

    pub async fn add_api_key(&self, scope: &Scope, name: &str) -> Result<view::NewKey> {
        scope.caller.require(Right::Configure)?;
        let name = text::optional_line("name", name, 100)?;
        let (key_id, key) = (KeyId(self.ids.next()), format!("infi_{}", random_token()));
        let ending = &key[key.len() - 4..];
        let mut tx = self.store.begin().await?;
        tx.add_api_key(key_id.0, scope.merchant.key, token_hash(API_KEY, &key), name, ending).await?;
        tx.audit(self.audit.entry(scope, Action::KeyAdded, &format!("{key_id} {name}"))).await?;
        tx.commit().await?;
        Ok(view::NewKey { key_id, key })
    }

    pub async fn api_keys(&self, scope: &Scope) -> Result<Vec<view::ApiKey>> {
        scope.caller.require(Right::Configure)?;
        let key = |ApiKeyRow { id, name, last_characters, .. }| view::ApiKey {
            key_id: KeyId(id),
            name,
            last_characters,
            created_at: KeyId(id).created_at(),
        };
        Ok(self.store.api_keys(scope.merchant.key).await?.into_iter().map(key).collect())
    }

    pub async fn revoke_api_key(&self, scope: &Scope, id: &str) -> Result<()> {
        scope.caller.require(Right::Configure)?;
        let mut tx = self.store.begin().await?;
        match id.parse() {
            Ok(KeyId(key)) if tx.remove_api_key(scope.merchant.key, key).await? => {
                tx.audit(self.audit.entry(scope, Action::KeyRevoked, &KeyId(key).to_string())).await?;
                tx.commit().await
            }
            _ => Err(Problem::not_found("Chave não encontrada.").into()),
        }
    }
}
