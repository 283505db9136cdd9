//! Merchants and their API keys.

use infi_domain::event::MAX_CENTS;
use infi_domain::id::KeyId;
use infi_domain::problem::Problem;
use infi_domain::role::Right;
use infi_domain::{text, view};

use crate::access::API_KEY;
use crate::error::Result;
use crate::vault::{random_token, token_hash};
use crate::{Caller, Engine, Platform, Scope};

impl Engine {
    pub async fn add_merchant(
        &self,
        _: Platform,
        id: &str,
        name: &str,
        opening_balance: i64,
    ) -> Result<view::Merchant> {
        let (id, name) = (text::merchant_id(id)?, text::line("name", name, 200)?);
        if !(-MAX_CENTS..=MAX_CENTS).contains(&opening_balance) {
            let message = format!("O campo openingBalanceCents passa do limite de {MAX_CENTS}.");
            return Err(Problem::invalid("invalid_field", message).into());
        }
        if !self.store.add_merchant(id, name, opening_balance, self.now()).await? {
            return Err(Problem::conflict("merchant_exists", format!("A conta {id} já existe.")).into());
        }
        Ok(view::Merchant { merchant_id: id.to_owned(), name: name.to_owned() })
    }

    /// Up to 50 merchants whose name or id holds `search`.
    pub async fn find_merchants(&self, caller: &Caller, search: &str) -> Result<Vec<view::Merchant>> {
        if caller.home.is_some() {
            return Err(Problem::forbidden("Esta página é só para a equipe da INFI.").into());
        }
        let rows = self.store.merchants_matching(text::optional_line("busca", search, 512)?, 50).await?;
        Ok(rows.into_iter().map(|row| view::Merchant { merchant_id: row.public_id, name: row.name }).collect())
    }

    pub async fn add_api_key(&self, scope: &Scope, name: &str) -> Result<view::NewKey> {
        scope.caller.require(Right::Configure)?;
        let name = text::optional_line("name", name, 100)?;
        let (key_id, key) = (KeyId(self.new_key(self.now())), format!("infi_{}", random_token()));
        let ending = &key[key.len() - 4..];
        self.store.add_api_key(key_id.0, scope.merchant.key, token_hash(API_KEY, &key), name, ending).await?;
        Ok(view::NewKey { key_id, key })
    }
}
