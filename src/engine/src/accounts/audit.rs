//! Who did what, and when.

use std::sync::Arc;

use infi_domain::Millis;
use infi_domain::access::role::{Right, Role};
use infi_domain::id::time_of;
use infi_domain::view::Page;

use super::access::{Caller, Scope};
use crate::base::error::Result;
use crate::base::ids::{Ids, MerchantKey};
use crate::base::paging;
use crate::directory::Directory;
use crate::store::Store;
use crate::store::audit::AuditRow;

const PAGE: usize = 50;

macro_rules! actions {
    ($($name:ident $label:literal,)*) => {
        /// The variant's name is what is stored.
        #[derive(Clone, Copy, Debug)]
        pub enum Action { $($name),* }

        fn label(stored: &str) -> &'static str {
            match stored {
                $(stringify!($name) => $label,)*
                _ => "Ação desconhecida",
            }
        }
    };
}

actions! {
    SignedIn "Entrou",
    Resent "Reenviou uma entrega",
    Revealed "Revelou uma entrega",
    Exported "Exportou um CSV",
    RecoveryRequested "Pediu uma recuperação",
    RequestDismissed "Arquivou o pedido de recuperação",
    RecoveryStarted "Iniciou uma recuperação",
    RecoveryCancelled "Cancelou uma recuperação",
    WebhookAdded "Adicionou um webhook",
    WebhookChanged "Alterou um webhook",
    WebhookRemoved "Removeu um webhook",
    SecretViewed "Viu um segredo",
    RequestSigned "Gerou um cURL assinado",
    KeyAdded "Criou uma chave de API",
    KeyRevoked "Revogou uma chave de API",
    UserAdded "Adicionou um usuário",
    UserReset "Redefiniu o acesso de um usuário",
    UserRemoved "Removeu um usuário",
    PasswordChanged "Definiu a senha",
    TotpEnabled "Ativou a verificação em duas etapas",
    TotpDisabled "Desativou a verificação em duas etapas",
    MerchantAdded "Criou a conta",
}

pub struct AuditEntry {
    pub at: Millis,
    /// The merchant's name, if it concerns one.
    pub merchant: Option<String>,
    pub actor: String,
    pub role: Role,
    pub action: &'static str,
    pub detail: String,
}

pub struct AuditLog {
    store: Arc<Store>,
    directory: Arc<Directory>,
    ids: Arc<Ids>,
}

impl AuditLog {
    pub(crate) fn new(store: Arc<Store>, directory: Arc<Directory>, ids: Arc<Ids>) -> Self {
        Self { store, directory, ids }
    }

    /// For a change to store in its own transaction.
    pub(crate) fn entry(&self, scope: &Scope, action: Action, detail: &str) -> AuditRow {
        self.entry_by(&scope.caller, Some(scope.merchant.key), action, detail)
    }

    pub(crate) fn entry_by(
        &self,
        caller: &Caller,
        merchant: Option<MerchantKey>,
        action: Action,
        detail: &str,
    ) -> AuditRow {
        AuditRow {
            id: self.ids.next(),
            merchant_id: merchant.unwrap_or(MerchantKey::NONE),
            actor: caller.actor.to_string(),
            role: caller.role.name().to_owned(),
            action: format!("{action:?}"),
            detail: detail.trim().to_owned(),
        }
    }

    pub(crate) async fn record(&self, scope: &Scope, action: Action, detail: &str) -> Result<()> {
        self.save(self.entry(scope, action, detail)).await
    }

    pub(crate) async fn save(&self, entry: AuditRow) -> Result<()> {
        let mut tx = self.store.begin().await?;
        tx.audit(entry).await?;
        tx.commit().await
    }

    /// One merchant's log, staff's actions on it included.
    pub async fn audit_log(&self, scope: &Scope, cursor: &str) -> Result<Page<AuditEntry>> {
        self.audit_page(Some(scope.merchant.key), cursor).await
    }

    pub async fn whole_audit_log(&self, caller: &Caller, cursor: &str) -> Result<Page<AuditEntry>> {
        caller.require(Right::Support)?;
        self.audit_page(None, cursor).await
    }

    async fn audit_page(&self, merchant: Option<MerchantKey>, cursor: &str) -> Result<Page<AuditEntry>> {
        let rows = self.store.audit_rows(merchant, paging::cursor(cursor)?.unwrap_or(i64::MAX), PAGE + 1).await?;
        let (page, mut items) = (paging::page(rows, PAGE, |row| row.id.to_string()), Vec::new());
        for row in page.items {
            let merchant = if row.merchant_id == MerchantKey::NONE {
                None
            } else {
                Some(self.directory.cached(row.merchant_id).await?.name.clone())
            };
            let (at, role, action) = (time_of(row.id), row.role.parse()?, label(&row.action));
            items.push(AuditEntry { at, merchant, actor: row.actor, role, action, detail: row.detail });
        }
        Ok(Page { items, next_cursor: page.next_cursor })
    }
}
