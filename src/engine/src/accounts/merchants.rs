//! Merchants and their API keys.

use infi_domain::access::role::Right;
use infi_domain::id::KeyId;
use infi_domain::problem::Problem;
use infi_domain::wire::event::MAX_CENTS;
use infi_domain::{text, view};

use super::access::API_KEY;
use super::audit::Action;
use crate::base::error::Result;
use crate::base::vault::{random_token, token_hash};
use crate::{Caller, Engine, Scope};

impl Engine {
    pub async fn add_merchant(
        &self,
        by: &Caller,
        id: &str,
        name: &str,
        opening_balance: i64,
    ) -> Result<view::Merchant> {
        by.require_staff(Right::Operate)?;
        let (id, name) = (text::merchant_id(id)?, text::line("name", name, 200)?);
        if !(-MAX_CENTS..=MAX_CENTS).contains(&opening_balance) {
            let message = format!("O campo openingBalanceCents passa do limite de {MAX_CENTS}.");
            return Err(Problem::invalid("invalid_field", message).into());
        }
        if !self.store.add_merchant(id, name, opening_balance, self.now()).await? {
            return Err(Problem::conflict("merchant_exists", format!("A conta {id} já existe.")).into());
        }
        let scope = self.scope(by.clone(), Some(id)).await?;
        self.audit(&scope, Action::MerchantAdded, name).await.map(|()| scope.merchant())
    }

    /// Up to 50 merchants whose name or id holds `search`.
    pub async fn find_merchants(&self, caller: &Caller, search: &str) -> Result<Vec<view::Merchant>> {
        caller.require_staff(Right::Support)?;
        let rows = self.store.merchants_matching(text::optional_line("busca", search, 512)?, 50).await?;
        Ok(rows.into_iter().map(|row| view::Merchant { merchant_id: row.public_id, name: row.name }).collect())
    }

    pub async fn add_api_key(&self, scope: &Scope, name: &str) -> Result<view::NewKey> {
        scope.caller.require(Right::Configure)?;
        let name = text::optional_line("name", name, 100)?;
        let (key_id, key) = (KeyId(self.new_key(self.now())), format!("infi_{}", random_token()));
        let ending = &key[key.len() - 4..];
        let mut tx = self.store.begin().await?;
        tx.add_api_key(key_id.0, scope.merchant.key, token_hash(API_KEY, &key), name, ending).await?;
        tx.audit(self.entry(scope, Action::KeyAdded, &format!("{key_id} {name}"))).await?;
        tx.commit().await?;
        Ok(view::NewKey { key_id, key })
    }

    pub async fn api_keys(&self, scope: &Scope) -> Result<Vec<view::ApiKey>> {
        scope.caller.require(Right::Configure)?;
        let key = |(id, name, last_characters)| view::ApiKey {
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
                tx.audit(self.entry(scope, Action::KeyRevoked, &KeyId(key).to_string())).await?;
                tx.commit().await
            }
            _ => Err(Problem::not_found("Chave não encontrada.").into()),
        }
    }
}
