//! `demo`: the real server on loopback, with sample merchants and receivers built in.

mod history;
mod page;
mod receivers;
mod samples;

use std::time::Duration;

use anyhow::{Result, ensure};
use infi_domain::access::role::Role;
use infi_domain::view::WebhookChange;
use infi_engine::{DemoControls, Engine, Enrolment, Scope, random_token};
use rand::SeedableRng;
use rand::rngs::StdRng;

use self::receivers::{Kind, Receivers};
use crate::cli::options::Options;
use crate::cli::serve::{Node, publish_command};

const PASSWORD: &str = "demonstracao";
const SUPPORT_EMAIL: &str = "suporte@infi.example";
const OPERATOR_EMAIL: &str = "operador@infi.example";
/// Staff need a second factor, so the demo's page plays the authenticator.
const TOTP_SECRET: &str = "DEMODEMODEMODEMODEMODEMODEMODEMO";
const LIVE_EVENT_EVERY: Duration = Duration::from_secs(4);

struct Shop {
    id: &'static str,
    name: &'static str,
    /// Each webhook's receiver, description and categories.
    webhooks: &'static [(Kind, &'static str, &'static [&'static str])],
}

const SHOPS: [Shop; 4] = [
    Shop {
        id: "aurora",
        name: "Café Aurora (exemplo)",
        webhooks: &[
            (Kind::Flaky, "Atendimento", &["refund", "chargeback", "dispute"]),
            (Kind::Healthy, "Financeiro", &["cashout"]),
            (Kind::Refusing, "Loja virtual", &["cashin"]),
        ],
    },
    Shop {
        id: "horizonte",
        name: "Livraria Horizonte (exemplo)",
        webhooks: &[(Kind::Flaky, "Relatórios", &[]), (Kind::Healthy, "Pedidos", &[])],
    },
    Shop { id: "mare", name: "Pet Maré (exemplo)", webhooks: &[(Kind::Hanging, "Pedidos", &[])] },
    Shop { id: "nova", name: "Loja Nova (exemplo)", webhooks: &[] },
];

impl Shop {
    fn email(&self) -> String {
        format!("admin@{}.example", self.id)
    }

    async fn scope(&self, engine: &Engine) -> infi_engine::Result<Scope> {
        engine.access().scope(engine.access().local_operator().into(), Some(self.id)).await
    }

    async fn sign_in_link(&self, engine: &Engine) -> infi_engine::Result<String> {
        engine.sign_ins().portal_link(&self.scope(engine).await?, &self.email(), Role::Admin).await
    }

    async fn create(&self, engine: &Engine, controls: &DemoControls) -> Result<()> {
        let operator = engine.access().local_operator();
        engine.merchants().add_merchant(&operator.into(), self.id, self.name, 0).await?;
        engine.users().add_user(operator, Some(self.id), &self.email(), Role::Admin, PASSWORD).await?;
        let scope = self.scope(engine).await?;
        for (kind, description, categories) in self.webhooks {
            let webhook = WebhookChange {
                url: Some(format!("{}/demo/{}/{}", engine.settings().public_url, self.id, kind.slug())),
                description: Some((*description).to_owned()),
                categories: Some(categories.iter().map(|name| (*name).to_owned()).collect()),
                ..WebhookChange::default()
            };
            engine.webhooks().add_webhook(&scope, webhook).await?;
        }
        if !self.webhooks.is_empty() {
            history::add(engine, controls, &scope).await?;
        }
        Ok(())
    }
}

pub async fn run(mut options: Options) -> Result<()> {
    ensure!(
        options.listen.ip().is_loopback(),
        "the demo has known passwords, so INFI_LISTEN must be a loopback address"
    );
    // Whatever points at a real installation is set aside.
    options.data_dir = std::env::temp_dir().join(format!("infi-webhooks-demo-{}", &random_token()[..12]));
    (options.database_url, options.public_url) = (None, None);
    (options.platform_key, options.encryption_key) = (None, None);
    (options.smtp_url, options.metrics_token) = (None, None);
    options.allow_loopback();
    let result = serve(&options).await;
    std::fs::remove_dir_all(&options.data_dir).ok();
    result
}

async fn serve(options: &Options) -> Result<()> {
    let node = Node::open(options).await?;
    let engine = node.engine.clone();
    let controls = engine.demo_controls().await?;
    for shop in &SHOPS {
        shop.create(&engine, &controls).await?;
    }
    for (email, role) in [(SUPPORT_EMAIL, Role::Support), (OPERATOR_EMAIL, Role::Operator)] {
        engine.users().add_user(engine.access().local_operator(), None, email, role, PASSWORD).await?;
        controls.preset_totp(engine.access().local_operator(), email, &Enrolment(TOTP_SECRET.to_owned())).await?;
    }

    let settings = engine.settings();
    let url = &settings.public_url;
    let mut welcome = format!("The demo is running at {url} with sample data, which is deleted when it stops.\n\n");
    welcome += "Sign-in links, good once within 5 minutes:\n";
    for shop in &SHOPS {
        welcome += &format!("  {}\n    {}\n", shop.name, shop.sign_in_link(&engine).await?);
    }
    let logins: Vec<String> = SHOPS
        .iter()
        .map(Shop::email)
        .chain([SUPPORT_EMAIL, OPERATOR_EMAIL].map(|email| format!("{email} (its code is on the page below)")))
        .collect();
    welcome += &format!("\nLogins, all with the password {PASSWORD}:\n  {}\n", logins.join("\n  "));
    welcome += &format!("\nFix or break a receiver, reset the resend count, or sign in again:\n  {url}/demo\n");
    welcome += &format!("\nPublish an event:\n  {}\n", publish_command(url, &settings.platform_key, SHOPS[0].id));

    let live = tokio::spawn(publish_live_events(engine.clone()));
    let receivers = Receivers::new(engine, controls);
    let result = node.run(receivers.router().merge(page::router(receivers)), &welcome).await;
    live.abort();
    result
}

async fn publish_live_events(engine: Engine) -> Result<()> {
    let mut random = StdRng::from_os_rng();
    for shop in [0, 1, 0, 2].map(|index| &SHOPS[index]).into_iter().cycle() {
        tokio::time::sleep(LIVE_EVENT_EVERY).await;
        let scope = shop.scope(&engine).await?;
        let (_, event) = samples::story(&mut random, engine.now()).swap_remove(0);
        engine
            .publisher()
            .publish(vec![engine.publisher().submission(&scope, None, event.as_bytes()).await?])
            .await
            .ok();
    }
    Ok(())
}
