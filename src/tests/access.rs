//! Every route, page and server function, against every role, another merchant and nobody.

use std::collections::BTreeSet;

use crate::support::*;

/// `{x}` stands for one of merchant `a`'s ids. The last column lists who gets through:
/// `v`iewer, `m`ember, `a`dmin, `s`upport, `o`perator, another merchant's admin (`x`) and nobody (`n`);
/// for the API, the `p`latform, the merchant's `k`ey, another merchant's (`x`) and nobody (`n`).
type Row = (&'static str, &'static str, &'static str);

const API: &[Row] = &[
    ("POST /v1/merchants", r#"{"merchantId":"new","name":"New"}"#, "p"),
    ("POST /v1/events", r#"{"event":"a.b","transactionId":"t","status":"s"}"#, "p"),
    ("POST /v1/events/batch", r#"{"events":[]}"#, "p"),
    ("POST /v1/api-keys", "", "p"),
    ("POST /v1/portal-links", r#"{"actor":"a"}"#, "p"),
    ("POST /v1/recoveries", r#"{"webhookId":"{webhook}","since":0}"#, "p"),
    ("GET /v1/recoveries/{recovery}", "", "pk"),
    ("POST /v1/recoveries/{recovery}/cancel", "", "p"),
    ("PUT /v1/transactions/{transaction}", r#"{"status":"pending"}"#, "p"),
    ("GET /v1/transactions/{transaction}", "", "pk"),
    ("GET /v1/transactions", "", "pk"),
    ("GET /v1/balance", "", "pk"),
    ("GET /v1/deliveries", "", "pk"),
    ("GET /v1/deliveries/{delivery}", "", "pk"),
    ("POST /v1/deliveries/{delivery}/resend", "", "pk"),
    ("GET /v1/webhooks", "", "pk"),
    ("POST /v1/webhooks", r#"{"url":"{url}"}"#, "pk"),
    ("PATCH /v1/webhooks/{webhook}", "{}", "pk"),
    ("POST /v1/webhooks/{webhook}/test", "", "pk"),
    ("POST /v1/webhooks/{webhook}/test-integration", "", "pk"),
    ("GET /v1/webhooks/{webhook}/secret", "", "pk"),
    ("POST /v1/webhooks/{webhook}/secret", r#"{"step":"start"}"#, "pk"),
    ("DELETE /v1/webhooks/{waiting}", "", "pk"),
    ("GET /metrics", "", "p"),
    ("GET /healthz", "", "pkxn"),
    ("GET /readyz", "", "pkxn"),
];

const PAGES: &[Row] = &[
    ("/entrar", "", "vmasoxn"),
    ("/", "conta=a", "vmaso"),
    ("/pagamentos", "conta=a&transacao={transaction}", "vmaso"),
    ("/webhooks/historico", "conta=a&entrega={delivery}", "vmaso"),
    ("/webhooks/historico", "conta=a&entrega={delivery}&aba=assinatura", "vmaso"),
    ("/webhooks/historico", "conta=a&reenvio=ordem&entregas={delivery}", "maso"),
    ("/webhooks/historico", "conta=a&recuperacao=pedir", "maso"),
    ("/webhooks/historico.csv", "conta=a", "vmaso"),
    ("/webhooks/configuracao", "conta=a", "vmaso"),
    ("/webhooks/configuracao", "conta=a&webhook={webhook}&aba=teste", "ma"),
    ("/webhooks/configuracao", "conta=a&webhook={webhook}", "a"),
    ("/chaves", "conta=a", "a"),
    ("/equipe", "conta=a", "ao"),
    ("/auditoria", "conta=a", "vmaso"),
    // The merchants here signed in by link, and have no password.
    ("/perfil", "", "so"),
    ("/suporte", "busca={transaction}", "so"),
    ("/recuperacao", "conta=a&webhookId={webhook}&since=0", "so"),
];

const FUNCTIONS: &[Row] = &[
    ("payments/list", r#"{"account":"a","filter":{},"keep":["{transaction}"]}"#, "vmaso"),
    ("payments/open", r#"{"account":"a","id":"{transaction}"}"#, "vmaso"),
    ("deliveries/list", r#"{"account":"a","filter":{},"keep":["{delivery}"]}"#, "vmaso"),
    ("deliveries/open", r#"{"account":"a","id":"{delivery}"}"#, "vmaso"),
    ("section", r#"{"section":"Overview","query":"conta=a"}"#, "vmaso"),
    ("section", r#"{"section":"FurtherFilters","query":"conta=a"}"#, "vmaso"),
    ("section", r#"{"section":"HistoryTools","query":"conta=a"}"#, "vmaso"),
    ("section", r#"{"section":"DeliveryTool","query":"conta=a&entrega={delivery}&aba=assinatura"}"#, "vmaso"),
    ("section", r#"{"section":"Recoveries","query":"conta=a"}"#, "vmaso"),
    ("section", r#"{"section":"Console","query":""}"#, "so"),
    ("deliveries/resend", "account=a&id={delivery}", "maso"),
    ("deliveries/resend-in-order", "account=a&deliveries={delivery}", "maso"),
    ("deliveries/check-signature", "account=a&id={delivery}&attempt=1&signature=x", "vmaso"),
    ("deliveries/signed-curl", "account=a&id={delivery}&url=http://localhost", "a"),
    ("deliveries/reveal", "account=a&id={delivery}&reason=why", "so"),
    ("webhooks/save", "account=a&id={webhook}&url={url}", "a"),
    ("webhooks/pause", "account=a&id={webhook}&paused=false", "a"),
    ("webhooks/headers", "account=a&id={webhook}&name=X-A&value=b", "a"),
    ("webhooks/reveal-secret", "account=a&id={webhook}", "a"),
    ("webhooks/rotate-secret", "account=a&id={webhook}&step=cancel", "a"),
    ("webhooks/test", "account=a&id={webhook}", "ma"),
    ("webhooks/test-integration", "account=a&id={webhook}", "ma"),
    ("webhooks/remove", "account=a&id={waiting}", "a"),
    ("keys/add", "account=a", "a"),
    ("keys/revoke", "account=a&key={key}", "a"),
    ("users/invite", "account=a&email=new@a.test&role=viewer", "ao"),
    ("users/invite", "email=new@infi.test&role=support", "o"),
    ("users/reset", "account=a&user={user}", "ao"),
    ("users/remove", "account=a&user={user}", "ao"),
    ("merchants/add", "merchant_id=new&name=New", "o"),
    ("recoveries/request", "account=a&note=please", "maso"),
    ("recoveries/dismiss-request", "account=a", "so"),
    ("recoveries/start", "account=a&query=webhookId%3D{webhook}%26since%3D0", "so"),
    ("recoveries/cancel", "account=a&recovery={recovery}", "so"),
    ("session/change-password", "password=wrong&new_password=x", "so"),
    ("session/enable-totp", "password=wrong&secret=x&code=1", "so"),
    ("session/disable-totp", "password=wrong", ""),
    ("session/code", "code=1", ""),
    ("session/password", "email=a@b.c&password=wrong", "vmasoxn"),
    ("session/link", "link=x", "vmasoxn"),
    ("session/invitation", "link=x&new_password=x", "vmasoxn"),
    ("session/end", "", "vmasoxn"),
];

struct World {
    app: App,
    ids: Vec<(&'static str, String)>,
    receiver: Receiver,
}

impl World {
    async fn new(db: Db) -> Self {
        let app = App::start_with(db, |settings| settings.resends.limit = 100).await;
        let (api, receiver, webhook) = app.shop("a", 400).await;
        app.merchant("x").await;
        let delivery = api.deliver(paid("only-in-a")).await;
        // Its pending delivery makes every removal stop at the confirmation.
        let waiting =
            api.post("/v1/webhooks", json!({ "url": format!("{}/2", receiver.url), "paused": true })).await.expect(201);
        api.publish(paid("only-in-a")).await;
        let recovery = api
            .post("/v1/recoveries", json!({ "webhookId": webhook["webhookId"], "since": app.now() + 1 }))
            .await
            .expect(201);
        let ids = vec![
            ("{transaction}", "only-in-a".to_owned()),
            ("{delivery}", text(&delivery["deliveryId"])),
            ("{webhook}", text(&webhook["webhookId"])),
            ("{waiting}", text(&waiting["webhookId"])),
            ("{recovery}", text(&recovery["recoveryId"])),
            ("{key}", text(&api.post("/v1/api-keys", "").await.expect(201)["keyId"])),
            ("{url}", receiver.url.clone()),
        ];
        Self { app, ids, receiver }
    }

    async fn fill(&self, template: &str) -> String {
        let mut text = self.ids.iter().fold(template.to_owned(), |text, (name, id)| text.replace(name, id));
        if text.contains("{user}") {
            let (engine, email) = (&self.app.engine, format!("{}@a.test", infi_engine::random_token()));
            let operator = engine.access().local_operator().into();
            engine.users().invite_user(&operator, Some("a"), &email, "viewer".parse().unwrap()).await.unwrap();
            let users = engine.users().users(&operator, Some("a")).await.unwrap();
            text = text.replace("{user}", &users.iter().find(|user| user.email == email).unwrap().id.to_string());
        }
        text
    }

    /// Whatever another merchant is answered holds nothing of `a`'s but the ids that it sent.
    fn assert_no_leak(&self, answer: &Answer, request: &str) {
        for private in ["52998224725", "Conceição", "Loja a", &self.receiver.url, "only-in-a"] {
            assert!(!answer.text.contains(private) || request.contains(private), "{request} gave {private}");
        }
    }
}

/// Getting as far as a complaint about the input, or a conflict, is getting through.
fn got_through(answer: &Answer) -> bool {
    assert!(answer.status < 500 && !answer.text.contains("invalid_form"), "{answer:?}");
    !matches!(answer.status, 303 | 401 | 403 | 404)
}

/// The same request with merchant `a`'s ids, made within the caller's own account.
fn in_own_account(request: &str) -> Option<String> {
    let has_id = ["dlv_", "whk_", "usr_", "key_", "rec_", "only-in-a"].iter().any(|prefix| request.contains(prefix));
    has_id.then(|| request.replace("conta=a", "").replace("account=a&", "").replace(r#""account":"a","#, ""))
}

async fn the_api_lets_in_only_who_it_should(db: Db) {
    let world = World::new(db).await;
    let platform = world.app.api("a");
    let naming_a = |api: Api| Api::platform(&api.url, "a").with_key(&api.key);
    let other = world.app.api("x").own_key().await;
    let callers = [
        ('p', platform.clone()),
        ('k', platform.own_key().await),
        ('x', naming_a(other.clone())),
        ('n', platform.clone().with_key("none")),
    ];
    for (route, body, allowed) in API {
        let (route, body) = (world.fill(route).await, world.fill(body).await);
        let (method, path) = route.split_once(' ').unwrap();
        for (who, api) in &callers {
            assert_eq!(got_through(&api.call(method, path, &body).await), allowed.contains(*who), "{route} as {who}");
        }
        let answer = other.call(method, path, &body).await;
        world.assert_no_leak(&answer, &format!("{route} {body}"));
        assert!(in_own_account(path).is_none() || !got_through(&answer), "{route} with another merchant's own key");
    }
}

async fn the_dashboard_lets_in_only_who_it_should(db: Db) {
    let world = World::new(db).await;
    let (app, api) = (&world.app, world.app.api("a"));
    let callers = [
        ('n', Browser::new(&app.url)),
        ('x', Browser::as_role(&app.api("x"), "admin").await),
        ('v', Browser::as_role(&api, "viewer").await),
        ('m', Browser::as_role(&api, "member").await),
        ('s', Browser::as_staff(app, "support").await),
        ('o', Browser::as_staff(app, "operator").await),
        ('a', Browser::as_role(&api, "admin").await),
    ];
    for (route, input, allowed) in PAGES.iter().chain(FUNCTIONS) {
        for (who, browser) in &callers {
            let call = async |input: &str| match route.starts_with('/') {
                true => browser.get(&format!("{route}?{input}")).await,
                false => browser.send(browser.form(route, &[]).body(input.to_owned())).await,
            };
            let input = world.fill(input).await;
            let mut answers = vec![call(&input).await];
            assert_eq!(
                got_through(&answers[0]),
                allowed.contains(*who),
                "{route} {input} as {who}: {}",
                answers[0].status
            );
            if *who == 'x' {
                if let Some(own) = in_own_account(&input) {
                    answers.push(call(&own).await);
                    // Lists simply leave out ids that are not the caller's.
                    let is_list = own.contains("keep") || own.contains("entregas=");
                    assert!(is_list || !got_through(&answers[1]), "{route} {own} in x's own account");
                }
                answers.iter().for_each(|answer| world.assert_no_leak(answer, &input));
            }
        }
    }
}

#[tokio::test]
async fn every_route_has_a_row() {
    let names = |rows: &[Row]| rows.iter().map(|(name, ..)| name.to_string()).collect::<BTreeSet<_>>();
    let generic = |route: String| {
        route.split('/').map(|part| if part.starts_with('{') { "{id}" } else { part }).collect::<Vec<_>>().join("/")
    };
    let paths = infi_webhooks::api::DOCUMENT["paths"].as_object().unwrap();
    let routes = paths.iter().flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    assert_eq!(routes.collect::<BTreeSet<_>>(), names(API).into_iter().map(generic).collect());

    let functions = leptos::server_fn::axum::server_fn_paths().map(|(path, _)| path.replace("/fn/", ""));
    assert_eq!(functions.collect::<BTreeSet<_>>(), names(FUNCTIONS));

    // The server must be the first to set Leptos up.
    App::start(Db::sqlite()).await;
    let pages = leptos_axum::generate_route_list(infi_app::Pages).into_iter().map(|route| route.path().to_owned());
    assert_eq!(pages.chain([infi_app::place::EXPORT.to_owned()]).collect::<BTreeSet<_>>(), names(PAGES));
}

on_both!(the_api_lets_in_only_who_it_should, the_dashboard_lets_in_only_who_it_should);
