//! Merchants and their webhooks, cached and ready to send to. An entry carries the merchant's version:
//! a publish asserts it in its own commit, and a claim compares it, so no change is missed on any node.

use std::sync::Arc;

use infi_domain::id::WebhookId;
use infi_domain::webhook::category::Categories;
use infi_domain::webhook::headers::Headers;
use infi_domain::webhook::signature::Secret;
use infi_domain::webhook::url::WebhookUrl;
use infi_domain::{text, view};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::ids::{MerchantKey, TargetId};
use crate::base::vault::Vault;
use crate::store::Store;
use crate::store::merchants::{MerchantVersion, WebhookRow, webhooks_of};

pub struct Merchant {
    pub key: MerchantKey,
    pub public_id: String,
    pub name: String,
    pub opening_balance: i64,
    pub version: i64,
    pub webhooks: Vec<Arc<Webhook>>,
}

impl Merchant {
    pub fn webhook_at(&self, target: TargetId) -> Option<&Arc<Webhook>> {
        self.webhooks.iter().find(|webhook| webhook.target == target)
    }

    pub fn view(&self) -> view::Merchant {
        view::Merchant { merchant_id: self.public_id.clone(), name: self.name.clone() }
    }
}

#[derive(Clone)]
pub struct Webhook {
    pub id: WebhookId,
    pub target: TargetId,
    pub url: WebhookUrl,
    pub categories: Categories,
    pub description: String,
    pub paused: bool,
    pub secret: Secret,
    pub next_secret: Option<Secret>,
    /// Newest first. They sign nothing, and are kept so that the signature checker can recognise them.
    pub old_secrets: Vec<Secret>,
    pub headers: Headers,
}

/// The encrypted part of a stored webhook.
#[derive(Serialize, Deserialize)]
struct Sealed {
    secret: String,
    next_secret: Option<String>,
    old_secrets: Vec<String>,
    credentials: Option<String>,
    headers: Headers,
}

pub struct Directory {
    store: Arc<Store>,
    vault: Arc<Vault>,
    merchants: RwLock<FxHashMap<MerchantKey, Arc<Merchant>>>,
    keys: RwLock<std::collections::HashMap<String, MerchantKey>>,
}

impl Directory {
    pub(crate) fn new(store: Arc<Store>, vault: Arc<Vault>) -> Self {
        Self { store, vault, merchants: Default::default(), keys: Default::default() }
    }

    /// Its webhooks may be out of date.
    pub(crate) async fn cached(&self, key: MerchantKey) -> Result<Arc<Merchant>> {
        let cached = self.merchants.read().get(&key).cloned();
        match cached {
            Some(merchant) => Ok(merchant),
            None => self.current(key).await,
        }
    }

    pub(crate) async fn named(&self, public_id: &str) -> Result<Option<Arc<Merchant>>> {
        let Ok(public_id) = text::merchant_id(public_id) else { return Ok(None) };
        let mut key = self.keys.read().get(public_id).copied();
        if key.is_none() {
            key = self.store.merchant_key(public_id).await?;
            self.keys.write().extend(key.map(|key| (public_id.to_owned(), key)));
        }
        let Some(key) = key else { return Ok(None) };
        self.cached(key).await.map(Some)
    }

    pub(crate) async fn current(&self, key: MerchantKey) -> Result<Arc<Merchant>> {
        // The version is read first, so the webhooks are at least that new.
        let row = self.store.merchant(key).await?;
        let webhooks =
            webhooks_of(&*self.store, key).await?.into_iter().map(|row| self.open_webhook(row).map(Arc::new));
        let merchant = Arc::new(Merchant {
            key,
            public_id: row.public_id,
            name: row.name,
            opening_balance: row.opening_balance_cents,
            version: row.version,
            webhooks: webhooks.collect::<Result<_>>()?,
        });
        let mut cache = self.merchants.write();
        if cache.get(&key).is_none_or(|cached| cached.version < merchant.version) {
            cache.insert(key, merchant.clone());
        }
        Ok(merchant)
    }

    /// Brings these merchants' entries up to date.
    pub(crate) async fn refresh(&self, keys: &[MerchantKey]) -> Result<()> {
        for MerchantVersion { id: key, version } in self.store.merchant_versions(keys).await? {
            if self.cached(key).await?.version < version {
                self.current(key).await?;
            }
        }
        Ok(())
    }

    pub(crate) fn open_webhook(&self, row: WebhookRow) -> Result<Webhook> {
        let sealed: Sealed = self.vault.open(row.id, &row.sealed)?;
        let corrupt = |_| Error::Corrupt("a webhook");
        let secret = |text: &String| Secret::parse(text).map_err(corrupt);
        Ok(Webhook {
            id: WebhookId(row.id),
            target: row.target_id,
            url: WebhookUrl { credentials: sealed.credentials, ..WebhookUrl::parse(&row.url).map_err(corrupt)? },
            categories: Categories(row.categories),
            description: row.description,
            paused: row.paused != 0,
            secret: secret(&sealed.secret)?,
            next_secret: sealed.next_secret.as_ref().map(secret).transpose()?,
            old_secrets: sealed.old_secrets.iter().map(secret).collect::<Result<_>>()?,
            headers: sealed.headers,
        })
    }

    pub(crate) fn seal_webhook(&self, webhook: &Webhook) -> Result<WebhookRow> {
        let text = |secret: &Secret| secret.text().to_owned();
        let sealed = Sealed {
            secret: text(&webhook.secret),
            next_secret: webhook.next_secret.as_ref().map(text),
            old_secrets: webhook.old_secrets.iter().map(text).collect(),
            credentials: webhook.url.credentials.clone(),
            headers: webhook.headers.clone(),
        };
        Ok(WebhookRow {
            id: webhook.id.0,
            target_id: webhook.target,
            url: webhook.url.address.to_string(),
            categories: webhook.categories.0,
            description: webhook.description.clone(),
            paused: webhook.paused.into(),
            sealed: self.vault.seal(webhook.id.0, &sealed)?,
        })
    }
}
