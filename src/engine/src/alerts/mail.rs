//! Sends what is in the outbox.

use std::sync::Arc;
use std::time::Duration;

use infi_domain::id::time_of;
use infi_domain::{DAY, MINUTE};
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};

use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::store::Store;
use crate::store::alerts::Mail;

/// Well within the minute for which a mail is leased.
const SMTP_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

impl Mailer {
    pub fn new(url: &str, from: &str) -> Result<Self> {
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url).map_err(|_| {
            Error::Setup(
                "INFI_SMTP_URL must be a URL such as smtps://user:password@host or smtp://host:587?tls=required".into(),
            )
        })?;
        let from = from
            .parse()
            .map_err(|_| Error::Setup("INFI_MAIL_FROM must be an address, such as INFI <avisos@example.com>".into()))?;
        Ok(Self { transport: transport.build(), from })
    }

    /// False when it is worth trying again.
    async fn send(&self, mail: Mail) -> bool {
        let draft = Message::builder().from(self.from.clone()).subject(mail.subject).header(ContentType::TEXT_PLAIN);
        let draft = draft.message_id(Some(format!("<{}@{}>", mail.id, self.from.email.domain())));
        let Some(message) = mail.recipient.parse().ok().and_then(|to| draft.to(to).body(mail.body).ok()) else {
            return true;
        };
        match tokio::time::timeout(SMTP_TIMEOUT, self.transport.send(message)).await {
            Ok(Ok(_)) => return true,
            // The server's text may quote the address.
            Ok(Err(error)) => tracing::warn!(code = ?error.status().map(u16::from), "an alert could not be mailed"),
            Err(_) => tracing::warn!("the SMTP server did not answer in time"),
        }
        false
    }
}

pub struct Outbox {
    store: Arc<Store>,
    mailer: Option<Mailer>,
    clock: Clock,
}

impl Outbox {
    pub(crate) fn new(store: Arc<Store>, mailer: Option<Mailer>, clock: Clock) -> Self {
        Self { store, mailer, clock }
    }

    /// A mail that fails is tried once a minute for a day.
    pub(crate) async fn send_mail(&self) -> Result<()> {
        let Some(mailer) = &self.mailer else { return Ok(()) };
        while let Some(mail) = self.store.next_mail(self.clock.now()).await? {
            let (id, now) = (mail.id, self.clock.now());
            if self.store.lease_mail(id, now, now + MINUTE).await?
                && (mailer.send(mail).await || now > time_of(id) + DAY)
            {
                self.store.remove_mail(id).await?;
            }
        }
        Ok(())
    }
}
