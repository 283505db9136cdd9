//! Proofs of who is asking. Only authentication makes them, and every engine call takes one, so a call
//! that forgets whose data it reads does not compile.

use std::sync::Arc;

use infi_domain::access::mask;
use infi_domain::access::quota::Quota;
use infi_domain::access::role::{Right, Role};
use infi_domain::id::KeyId;
use infi_domain::problem::Problem;
use infi_domain::{Millis, text, view};
use subtle::ConstantTimeEq;

use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::vault::token_hash;
use crate::directory::{Directory, Merchant};
use crate::store::Store;
use crate::store::merchants::ApiKeyRow;

/// The payment platform, or whoever runs the program's commands.
#[derive(Clone, Copy)]
pub struct Platform(());

/// Someone authenticated, before any merchant is chosen.
#[derive(Clone)]
pub struct Caller {
    pub(crate) actor: Arc<str>,
    pub(crate) role: Role,
    /// `None` for staff and the platform, who reach any merchant.
    pub(crate) home: Option<MerchantKey>,
    pub(crate) platform: Option<Platform>,
    /// Set when they signed in with a password.
    pub(crate) user: Option<i64>,
}

/// A caller acting on one merchant.
#[derive(Clone)]
pub struct Scope {
    pub(crate) caller: Caller,
    pub(crate) merchant: Arc<Merchant>,
}

impl Caller {
    pub fn actor(&self) -> &str {
        &self.actor
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn has_password(&self) -> bool {
        self.user.is_some()
    }

    /// What staff with `right` may do, the platform may too.
    pub(crate) fn require_staff(&self, right: Right) -> Result<(), Problem> {
        if self.platform.is_some() { Ok(()) } else { self.require(right) }
    }

    pub fn platform(&self) -> Result<Platform, Problem> {
        self.platform.ok_or_else(|| Problem::forbidden("Esta operação exige a chave da plataforma."))
    }

    pub fn require(&self, right: Right) -> Result<(), Problem> {
        let refusal = || Problem::forbidden(format!("O papel {} não permite esta ação.", self.role.label()));
        self.role.may(right).then_some(()).ok_or_else(refusal)
    }
}

impl From<Platform> for Caller {
    fn from(platform: Platform) -> Self {
        Self { actor: "plataforma".into(), role: Role::Admin, home: None, platform: Some(platform), user: None }
    }
}

impl Scope {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn merchant(&self) -> view::Merchant {
        self.merchant.view()
    }

    pub(crate) fn masks_personal_data(&self) -> bool {
        self.caller.role.is_staff()
    }

    pub(crate) fn sees_query_values(&self) -> bool {
        self.caller.role.may(Right::Configure)
    }

    pub(crate) fn shown_url(&self, url: &str) -> String {
        if self.sees_query_values() { url.to_owned() } else { mask::query_values(url) }
    }
}

pub const API_KEY: &str = "api-key";

pub struct Access {
    store: Arc<Store>,
    directory: Arc<Directory>,
    clock: Clock,
    platform_key: String,
    api_calls: Quota,
    recent_calls: parking_lot::Mutex<rustc_hash::FxHashMap<MerchantKey, Vec<Millis>>>,
}

impl Access {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        clock: Clock,
        platform_key: String,
        api_calls: Quota,
    ) -> Self {
        Self { store, directory, clock, platform_key, api_calls, recent_calls: Default::default() }
    }

    /// For commands run on the server itself: opening the engine already took the keys.
    pub fn local_operator(&self) -> Platform {
        Platform(())
    }

    pub async fn authenticate_key(&self, key: &str) -> Result<Caller> {
        if key.as_bytes().ct_eq(self.platform_key.as_bytes()).into() {
            return Ok(Platform(()).into());
        }
        let owner = self.store.api_key_hashed(token_hash(API_KEY, key)).await?;
        let ApiKeyRow { id, merchant_id: merchant, .. } =
            owner.ok_or_else(|| Problem::unauthorized("A chave de API é inválida ou foi revogada."))?;
        let spent = self.api_calls.spend(self.recent_calls.lock().entry(merchant).or_default(), self.clock.now());
        spent.map_err(|wait| {
            Problem::limited("rate_limit", "A conta fez chamadas demais. Aguarde o tempo de Retry-After.", wait)
        })?;
        Ok(Caller {
            actor: format!("API ({})", KeyId(id)).into(),
            role: Role::Admin,
            home: Some(merchant),
            platform: None,
            user: None,
        })
    }

    /// `wanted` is a merchantId. A merchant's own people may leave it out, and can name no other.
    pub async fn scope(&self, caller: Caller, wanted: Option<&str>) -> Result<Scope> {
        let wanted = wanted.map(text::trimmed).filter(|wanted| !wanted.is_empty());
        let merchant = match (wanted, caller.home) {
            (Some(wanted), home) => {
                self.directory.named(wanted).await?.filter(|found| home.is_none_or(|home| home == found.key))
            }
            (None, Some(home)) => Some(self.directory.cached(home).await?),
            (None, None) => {
                let how = if caller.platform.is_some() { "no cabeçalho X-Infi-Merchant" } else { "em Suporte" };
                return Err(Problem::invalid("merchant_required", format!("Indique a conta {how}.")).into());
            }
        };
        Ok(Scope { caller, merchant: merchant.ok_or_else(|| Problem::not_found("Conta não encontrada."))? })
    }
}
