//! Showing and rotating a webhook's secret.

use infi_domain::access::role::Right;
use infi_domain::problem::Problem;
use infi_domain::view::Secrets;
use infi_domain::webhook::signature::Secret;

use super::Webhooks;
use crate::accounts::access::Scope;
use crate::accounts::audit::Action;
use crate::base::error::Result;
use crate::directory::Webhook;

const OLD_SECRETS_KEPT: usize = 3;

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rotation {
    /// Makes the next secret, or shows again the one that is waiting.
    Start,
    Activate,
    Cancel,
    /// For a leak: a new secret signs from now on, and the old one no longer does.
    Replace,
}

impl Webhook {
    pub fn secrets(&self) -> Secrets {
        Secrets {
            secret: self.secret.text().to_owned(),
            standard_secret: self.secret.standard_text(),
            next_secret: self.next_secret.as_ref().map(|secret| secret.text().to_owned()),
            headers: self.headers.clone(),
        }
    }

    pub fn replace_secret(&mut self, secret: Secret) {
        self.old_secrets.insert(0, std::mem::replace(&mut self.secret, secret));
        self.old_secrets.truncate(OLD_SECRETS_KEPT);
        self.next_secret = None;
    }
}

impl Webhooks {
    pub async fn webhook_secrets(&self, scope: &Scope, id: &str) -> Result<Secrets> {
        scope.caller.require(Right::Configure)?;
        let webhook = self.webhook(scope, id).await?;
        self.audit.record(scope, Action::SecretViewed, &webhook.described()).await.map(|()| webhook.secrets())
    }

    pub async fn rotate_secret(&self, scope: &Scope, id: &str, step: Rotation) -> Result<Secrets> {
        let rotate = |webhook: &mut Webhook| {
            let (new, waiting) = (Secret::generate(rand::random()), webhook.next_secret.take());
            let none_waiting = || Problem::conflict("no_rotation", "Não há um novo segredo à espera de ativação.");
            match step {
                Rotation::Start => webhook.next_secret = Some(waiting.unwrap_or(new)),
                Rotation::Activate => webhook.replace_secret(waiting.ok_or_else(none_waiting)?),
                Rotation::Cancel => {}
                Rotation::Replace => webhook.replace_secret(new),
            }
            Ok(())
        };
        Ok(self.edit_webhook(scope, id, false, rotate).await?.secrets())
    }
}
