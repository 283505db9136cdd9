//! Stores events, delivers them and answers questions about them, behind one [`Engine`] handle.

mod accounts;
mod alerts;
mod base;
mod delivery;
mod demo;
mod directory;
mod formats;
mod index;
mod ingest;
mod maintenance;
mod queries;
mod recovery;
mod resend;
mod runtime;
mod store;
mod support;
mod webhooks;
mod writer;

use std::sync::Arc;

pub use accounts::access::{Caller, Platform, Scope};
pub use accounts::audit::AuditEntry;
pub use accounts::sign_in::{Challenge, SignIn, Ticket};
pub use accounts::totp::{Enrolment, totp_code};
pub use accounts::users::User;
pub use alerts::{Alert, WebhookHealth};
pub use base::clock::Clock;
pub use base::error::{Error, Result};
pub use base::progress_reporter::ProgressReporter;
pub use base::settings::Settings;
pub use base::vault::random_token;
pub use delivery::sender::{Resolver, SystemResolver};
use infi_domain::Millis;
use infi_domain::id::{KeySequence, first_key_at};
pub use ingest::publisher::Submission;
pub use maintenance::verify::{Differences, Indexer, Kind, Reindexed, Report};
use parking_lot::Mutex;
pub use queries::overview::{Bar, Overview, Period};
pub use recovery::RecoveryRequest;
pub use resend::in_order::{OrderedPlan, OrderedRun};
pub use store::{Database, Opening, backup, move_to_postgres};
pub use support::{Console, Finding, Lead, Trouble};
pub use webhooks::secrets::Rotation;

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

/// What an [`Engine`]'s roles share. Its fields are private to this crate.
pub struct Parts {
    settings: Settings,
    store: store::Store,
    vault: base::vault::Vault,
    directory: directory::Directory,
    lanes: Arc<delivery::lanes::Lanes>,
    sender: delivery::sender::Sender,
    writer: writer::Inbox,
    indexer: index::Signals,
    life: runtime::Life,
    keys: Mutex<KeySequence>,
    metrics: base::metrics::Metrics,
    mailer: Option<alerts::mail::Mailer>,
    /// When each merchant's keys were last used.
    api_calls: Mutex<rustc_hash::FxHashMap<i64, Vec<Millis>>>,
}

impl std::ops::Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Engine {
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn now(&self) -> Millis {
        self.settings.clock.now()
    }

    fn new_key(&self, at: Millis) -> i64 {
        self.keys.lock().next(at, rand::random)
    }

    /// The lowest key still in the history. Older rows are hidden, purged or not.
    fn horizon(&self) -> i64 {
        first_key_at(self.now() - self.settings.retention + 1)
    }
}
