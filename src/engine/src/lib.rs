//! Stores events, delivers them and answers questions about them, behind one [`Engine`] handle.

mod access;
mod alerts;
mod amounts;
mod audit;
mod clock;
mod detail;
mod directory;
mod dispatch;
mod error;
mod history;
mod index;
mod journal;
mod lanes;
mod lifecycle;
mod mail;
mod merchants;
mod metrics;
mod model;
mod overview;
mod packed;
mod paging;
mod passwords;
mod payments;
mod probes;
mod progress_reporter;
mod prune;
mod publish;
mod rebuild;
mod reconcile;
mod recovery;
mod resend;
mod resend_in_order;
mod sample;
mod secrets;
mod send;
mod settings;
mod sign_in;
mod signatures;
mod store;
mod support;
mod totp;
mod transaction_row;
mod upgrade;
mod users;
mod vault;
mod verify;
mod webhooks;
mod writer;

use std::sync::Arc;

pub use access::{Caller, Platform, Scope};
pub use alerts::{Alert, WebhookHealth};
pub use audit::AuditEntry;
pub use clock::Clock;
pub use error::{Error, Result};
use infi_domain::Millis;
use infi_domain::id::{KeySequence, first_key_at};
pub use overview::{Bar, Overview, Period};
use parking_lot::Mutex;
pub use progress_reporter::ProgressReporter;
pub use publish::Submission;
pub use recovery::RecoveryRequest;
pub use resend_in_order::{OrderedPlan, OrderedRun};
pub use secrets::Rotation;
pub use send::{Resolver, SystemResolver};
pub use settings::Settings;
pub use sign_in::{Challenge, SignIn, Ticket};
pub use store::{Database, Opening, backup, move_to_postgres};
pub use support::{Console, Finding, Lead, Trouble};
pub use totp::{Enrolment, totp_code};
pub use users::User;
pub use vault::random_token;
pub use verify::{Differences, Indexer, Kind, Reindexed, Report};

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

/// What an [`Engine`]'s roles share. Its fields are private to this crate.
pub struct Parts {
    settings: Settings,
    store: store::Store,
    vault: vault::Vault,
    directory: directory::Directory,
    lanes: Arc<lanes::Lanes>,
    sender: send::Sender,
    writer: writer::Inbox,
    indexer: index::Signals,
    life: lifecycle::Life,
    keys: Mutex<KeySequence>,
    metrics: metrics::Metrics,
    mailer: Option<mail::Mailer>,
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
