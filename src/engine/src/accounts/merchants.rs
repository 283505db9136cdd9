//! Adding and finding merchants.

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::problem::Problem;
use infi_domain::wire::event::MAX_CENTS;
use infi_domain::{text, view};

use super::access::{Access, Caller};
use super::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::store::Store;

pub struct Merchants {
    store: Arc<Store>,
    access: Arc<Access>,
    audit: Arc<AuditLog>,
    clock: Clock,
}

impl Merchants {
    pub(crate) fn new(store: Arc<Store>, access: Arc<Access>, audit: Arc<AuditLog>, clock: Clock) -> Self {
        Self { store, access, audit, clock }
    }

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
        if !self.store.add_merchant(id, name, opening_balance, self.clock.now()).await? {
            return Err(Problem::conflict("merchant_exists", format!("A conta {id} já existe.")).into());
        }
        let scope = self.access.scope(by.clone(), Some(id)).await?;
        self.audit.record(&scope, Action::MerchantAdded, name).await.map(|()| scope.merchant())
    }

    /// Up to 50 merchants whose name or id holds `search`.
    pub async fn find_merchants(&self, caller: &Caller, search: &str) -> Result<Vec<view::Merchant>> {
        caller.require_staff(Right::Support)?;
        let rows = self.store.merchants_matching(text::optional_line("busca", search, 512)?, 50).await?;
        Ok(rows.into_iter().map(|row| view::Merchant { merchant_id: row.public_id, name: row.name }).collect())
    }
}
