//! Puts the parts together, from the bottom up, and hands them out.

use std::sync::Arc;

use crate::accounts::access::Access;
use crate::accounts::api_keys::ApiKeys;
use crate::accounts::audit::AuditLog;
use crate::accounts::credentials::Credentials;
use crate::accounts::invitations::Invitations;
use crate::accounts::merchants::Merchants;
use crate::accounts::profile::Profile;
use crate::accounts::sessions::Sessions;
use crate::accounts::sign_in::SignIns;
use crate::accounts::users::Users;
use crate::alerts::Alerts;
use crate::alerts::incidents::IncidentReporter;
use crate::alerts::mail::{Mailer, Outbox};
use crate::base::error::{Error, Result};
use crate::base::ids::Ids;
use crate::base::metrics::Metrics;
use crate::base::retention::Retention;
use crate::base::settings::Settings;
use crate::base::tasks::Tasks;
use crate::base::vault::Vault;
use crate::delivery::attempts::AttemptRunner;
use crate::delivery::dispatcher::Dispatcher;
use crate::delivery::lanes::Lanes;
use crate::delivery::recorder::Recorder;
use crate::delivery::sender::stalls::StallDetector;
use crate::delivery::sender::{HttpClient, Sender};
use crate::demo::DemoControls;
use crate::directory::Directory;
use crate::index::Indexer;
use crate::index::signals::IndexSignals;
use crate::index::waiter::IndexWaiter;
use crate::ingest::event_writer::EventWriter;
use crate::ingest::idempotency::IdempotencyKeys;
use crate::ingest::inbox::Inbox;
use crate::ingest::publisher::Publisher;
use crate::maintenance::upgrade;
use crate::maintenance::verify::Verifier;
use crate::queries::detail::DeliveryDetails;
use crate::queries::history::History;
use crate::queries::overview::Statistics;
use crate::queries::payments::Payments;
use crate::queries::reconcile::Reconciliation;
use crate::queries::search::TransactionSearch;
use crate::recovery::Recoveries;
use crate::recovery::missing::MissingEvents;
use crate::recovery::requests::RecoveryRequests;
use crate::recovery::run::RecoveryRunner;
use crate::resend::Resends;
use crate::resend::in_order::OrderedResends;
use crate::resend::probes::Probes;
use crate::resend::signatures::SignatureTools;
use crate::runtime::housekeeping::Housekeeper;
use crate::runtime::metrics_page::MetricsPage;
use crate::runtime::{Runtime, Workers};
use crate::store::{Opening, Store};
use crate::support::SupportConsole;
use crate::support::search::SupportSearch;
use crate::webhooks::Webhooks;
use crate::writer::Committer;

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

/// Declares the parts that callers may reach, each with its accessor.
macro_rules! parts {
    ($($name:ident: $part:ty,)*) => {
        struct Parts {
            settings: Settings,
            demo_controls: DemoControls,
            $($name: Arc<$part>,)*
        }

        impl Engine {$(
            pub fn $name(&self) -> &Arc<$part> {
                &self.0.$name
            }
        )*}
    };
}

parts! {
    audit: AuditLog,
    access: Access,
    merchants: Merchants,
    api_keys: ApiKeys,
    users: Users,
    sign_ins: SignIns,
    sessions: Sessions,
    profile: Profile,
    publisher: Publisher,
    webhooks: Webhooks,
    history: History,
    details: DeliveryDetails,
    payments: Payments,
    reconciliation: Reconciliation,
    statistics: Statistics,
    resends: Resends,
    ordered_resends: OrderedResends,
    probes: Probes,
    signature_tools: SignatureTools,
    recoveries: Recoveries,
    recovery_requests: RecoveryRequests,
    alerts: Alerts,
    support_console: SupportConsole,
    support_search: SupportSearch,
    verifier: Verifier,
    metrics_page: MetricsPage,
    runtime: Runtime,
}

impl Engine {
    /// Opens the database and migrates it. Nothing runs yet, which is all that a command needs.
    pub async fn open(settings: Settings, opening: Opening) -> Result<Self> {
        let client =
            HttpClient::new(&settings.addresses, &settings.resolver, settings.ca_file.as_deref(), settings.timeout)?;
        let mailer = settings.mail.as_ref().map(|(url, from)| Mailer::new(url, from)).transpose()?;
        let store = upgrade::open(&settings.database, opening, settings.clock.clone(), &settings.progress).await?;
        let vault = Vault::new(&settings.encryption_key);
        if vault.open::<String>(0, &store.key_check(vault.seal(0, &"infi-webhooks")?).await?).is_err() {
            return Err(Error::Setup("INFI_ENCRYPTION_KEY is not the key that this database was created with".into()));
        }
        Ok(Self(Arc::new(Parts::new(settings, Arc::new(store), Arc::new(vault), client, mailer))))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn now(&self) -> infi_domain::Millis {
        self.0.settings.clock.now()
    }

    /// Refused if the installation has a merchant, because the controls bypass the audit log and the resend limit.
    pub async fn demo_controls(&self) -> Result<DemoControls> {
        if !self.merchants().find_merchants(&self.access().local_operator().into(), "").await?.is_empty() {
            return Err(Error::Setup("the demo needs an empty installation".into()));
        }
        Ok(self.0.demo_controls.clone())
    }
}

impl Parts {
    fn new(
        settings: Settings,
        store: Arc<Store>,
        vault: Arc<Vault>,
        client: HttpClient,
        mailer: Option<Mailer>,
    ) -> Self {
        let clock = settings.clock.clone();
        let timing = settings.timing();
        let retention = Retention::new(clock.clone(), settings.retention);
        let ids = Arc::new(Ids::new(clock.clone()));
        let tasks = Tasks::default();
        let metrics = Arc::new(Metrics::default());
        let signals = Arc::new(IndexSignals::default());
        let stalls = Arc::new(StallDetector::default());
        let lanes = Lanes::new(settings.most_in_flight);
        let accepted_keys = settings.metrics_token.iter().chain([&settings.platform_key]).cloned().collect();

        let directory = Arc::new(Directory::new(store.clone(), vault.clone()));

        let audit = Arc::new(AuditLog::new(store.clone(), directory.clone(), ids.clone()));
        let access = Arc::new(Access::new(
            store.clone(),
            directory.clone(),
            clock.clone(),
            settings.platform_key.clone(),
            settings.api_calls,
        ));
        let merchants = Arc::new(Merchants::new(store.clone(), access.clone(), audit.clone(), clock.clone()));
        let api_keys = Arc::new(ApiKeys::new(store.clone(), audit.clone(), ids.clone()));
        let credentials = Arc::new(Credentials::new(store.clone(), vault.clone(), audit.clone(), clock.clone()));
        let invitations =
            Arc::new(Invitations::new(store.clone(), vault.clone(), clock.clone(), settings.public_url.clone()));
        let users = Arc::new(Users::new(
            store.clone(),
            access.clone(),
            audit.clone(),
            credentials.clone(),
            invitations.clone(),
            ids.clone(),
        ));
        let sign_ins = Arc::new(SignIns::new(
            store.clone(),
            vault.clone(),
            audit.clone(),
            credentials.clone(),
            invitations.clone(),
            clock.clone(),
            settings.public_url.clone(),
        ));
        let sessions = Arc::new(Sessions::new(store.clone(), vault.clone(), clock.clone()));
        let profile = Arc::new(Profile::new(store.clone(), credentials.clone(), clock.clone()));

        let indexer = Arc::new(Indexer::new(
            store.clone(),
            directory.clone(),
            signals.clone(),
            clock.clone(),
            timing,
            settings.incident_delay(),
        ));
        let index = Arc::new(IndexWaiter::new(store.clone(), signals.clone()));

        let committer = Arc::new(Committer::new(store.clone(), signals.clone()));

        let sender = Arc::new(Sender::new(client, stalls.clone(), metrics.clone(), clock.clone(), timing));
        let recorder =
            Arc::new(Recorder::new(store.clone(), committer.clone(), lanes.clone(), settings.retry_schedule.clone()));
        let attempts =
            Arc::new(AttemptRunner::new(sender.clone(), recorder.clone(), tasks.clone(), clock.clone(), timing));
        let dispatcher = Arc::new(Dispatcher::new(
            store.clone(),
            directory.clone(),
            lanes.clone(),
            attempts.clone(),
            signals.clone(),
            metrics.clone(),
            tasks.clone(),
            clock.clone(),
            timing,
        ));

        let inbox = Arc::new(Inbox::new(signals.clone()));
        let idempotency = Arc::new(IdempotencyKeys::new(store.clone(), retention.clone()));
        let publisher = Arc::new(Publisher::new(inbox.clone(), idempotency.clone()));
        let event_writer = Arc::new(EventWriter::new(
            inbox.clone(),
            committer.clone(),
            directory.clone(),
            idempotency.clone(),
            lanes.clone(),
            attempts.clone(),
            metrics.clone(),
            ids.clone(),
            clock.clone(),
            timing,
        ));

        let webhooks = Arc::new(Webhooks::new(
            store.clone(),
            directory.clone(),
            audit.clone(),
            sender.clone(),
            lanes.clone(),
            recorder.clone(),
            ids.clone(),
        ));

        let search = Arc::new(TransactionSearch::new(store.clone(), retention.clone()));
        let history = Arc::new(History::new(
            store.clone(),
            index.clone(),
            search.clone(),
            audit.clone(),
            retention.clone(),
            clock.clone(),
        ));
        let details = Arc::new(DeliveryDetails::new(store.clone(), history.clone(), audit.clone(), clock.clone()));
        let payments =
            Arc::new(Payments::new(store.clone(), index.clone(), search.clone(), history.clone(), retention.clone()));
        let reconciliation = Arc::new(Reconciliation::new(
            store.clone(),
            index.clone(),
            search.clone(),
            payments.clone(),
            publisher.clone(),
            clock.clone(),
        ));
        let statistics = Arc::new(Statistics::new(store.clone(), index.clone(), webhooks.clone(), clock.clone()));

        let resends = Arc::new(Resends::new(
            store.clone(),
            directory.clone(),
            history.clone(),
            attempts.clone(),
            audit.clone(),
            tasks.clone(),
            clock.clone(),
            settings.resends,
        ));
        let ordered_resends = Arc::new(OrderedResends::new(
            store.clone(),
            vault.clone(),
            directory.clone(),
            index.clone(),
            history.clone(),
            resends.clone(),
            tasks.clone(),
            clock.clone(),
            timing,
        ));
        let probes = Arc::new(Probes::new(store.clone(), webhooks.clone(), sender.clone(), ids.clone(), clock.clone()));
        let signature_tools = Arc::new(SignatureTools::new(
            store.clone(),
            directory.clone(),
            history.clone(),
            resends.clone(),
            audit.clone(),
            clock.clone(),
        ));

        let missing_events = Arc::new(MissingEvents::new(store.clone(), retention.clone()));
        let recovery_runner = Arc::new(RecoveryRunner::new(
            store.clone(),
            directory.clone(),
            missing_events.clone(),
            attempts.clone(),
            metrics.clone(),
            tasks.clone(),
            clock.clone(),
            timing,
        ));
        let recoveries = Arc::new(Recoveries::new(
            store.clone(),
            index.clone(),
            webhooks.clone(),
            missing_events.clone(),
            recovery_runner.clone(),
            audit.clone(),
            ids.clone(),
            clock.clone(),
        ));
        let recovery_requests =
            Arc::new(RecoveryRequests::new(store.clone(), directory.clone(), audit.clone(), clock.clone()));

        let alerts = Arc::new(Alerts::new(store.clone(), webhooks.clone()));
        let incident_reporter = Arc::new(IncidentReporter::new(
            store.clone(),
            directory.clone(),
            ids.clone(),
            retention.clone(),
            clock.clone(),
            settings.public_url.clone(),
            mailer.is_some(),
        ));
        let outbox = Arc::new(Outbox::new(store.clone(), mailer, clock.clone()));

        let support_console =
            Arc::new(SupportConsole::new(store.clone(), directory.clone(), recovery_requests.clone(), clock.clone()));
        let support_search = Arc::new(SupportSearch::new(
            store.clone(),
            directory.clone(),
            index.clone(),
            search.clone(),
            payments.clone(),
            merchants.clone(),
            retention.clone(),
        ));

        let verifier = Arc::new(Verifier::new(
            store.clone(),
            indexer.clone(),
            retention.clone(),
            clock.clone(),
            settings.incident_delay(),
            settings.progress.clone(),
        ));

        let housekeeper =
            Arc::new(Housekeeper::new(store.clone(), recorder.clone(), retention.clone(), clock.clone(), timing));
        let metrics_page = Arc::new(MetricsPage::new(
            store.clone(),
            index.clone(),
            lanes.clone(),
            metrics.clone(),
            clock.clone(),
            accepted_keys,
        ));

        let demo_controls = DemoControls {
            store: store.clone(),
            directory: directory.clone(),
            credentials: credentials.clone(),
            recorder: recorder.clone(),
            publisher: publisher.clone(),
            vault: vault.clone(),
            clock: clock.clone(),
            retry_schedule: settings.retry_schedule.clone(),
        };
        let runtime = Arc::new(Runtime::new(Workers {
            store,
            lanes,
            stalls,
            metrics,
            tasks,
            timing,
            inbox,
            event_writer,
            recorder,
            committer,
            indexer,
            dispatcher,
            housekeeper,
            incident_reporter,
            outbox,
            recovery_runner,
        }));
        Self {
            settings,
            demo_controls,
            runtime,
            audit,
            access,
            merchants,
            api_keys,
            users,
            sign_ins,
            sessions,
            profile,
            publisher,
            webhooks,
            history,
            details,
            payments,
            reconciliation,
            statistics,
            resends,
            ordered_resends,
            probes,
            signature_tools,
            recoveries,
            recovery_requests,
            alerts,
            support_console,
            support_search,
            verifier,
            metrics_page,
        }
    }
}
