//! A planted name and CPF reach neither staff nor a log.

use crate::support::*;

const PLANTED: [&str; 5] = ["Zuleica", "52998224725", "529.982.247-25", "query-token", "header-token"];

async fn staff_see_no_personal_data_until_they_reveal_one_delivery(db: Db) {
    let program = Program::on(db).set("INFI_LOG_LEVEL", "trace").set("INFI_LOG_FORMAT", "json");
    let server = program.serve().await;
    let api = Api::platform(&server.url, "a").create().await;
    let echo = Receiver::with(async |request| {
        (
            axum::http::StatusCode::FOUND,
            [("location", "/Zuleica"), ("retry-after", "52998224725")],
            format!("{request:?}"),
        )
    })
    .await;
    let webhook = json!({ "url": format!("{}?t=query-token", echo.url), "headers": { "X-Key": "header-token" } });
    let secret = text(&api.post("/v1/webhooks", webhook).await.expect(201)["secret"]);
    let planted = json!({
        "payer": { "name": "Zuleica", "document": "52998224725", "bankAccount": { "account": "52998224725" }, "x": "Zuleica" },
        "beneficiary": "Zuleica", "note": { "cpf": "529.982.247-25" }, "Zuleica": 1, "createdAt": ["Zuleica"],
    });
    let (id, other) =
        (api.deliver(with(paid("t"), planted.clone())).await, api.deliver(with(paid("u"), planted)).await);
    let (id, other) = (text(&id["deliveryId"]), text(&other["deliveryId"]));
    api.post("/v1/events", r#"{"event":"a.b","transactionId":"t","status":"s","amountCents":"Zuleica"}"#)
        .await
        .expect(400);

    let added = program.run(&["user", "add", "s@infi.test", "--role", "support"]).await.unwrap();
    let staff = Browser::new(&server.url);
    staff.enrol("s@infi.test", added.split_whitespace().last().unwrap(), infi_engine::Clock::System.now()).await;
    let all_about = async |id: &str| {
        let mut seen = staff.post("deliveries/resend", &[("account", "a"), ("id", id)]).await.text;
        for path in [
            "/?conta=a".to_owned(),
            "/pagamentos?conta=a&transacao=t".into(),
            format!("/webhooks/historico?conta=a&entrega={id}"),
            format!("/webhooks/historico?conta=a&entrega={id}&aba=assinatura"),
            "/webhooks/historico?conta=a&reenvio=ordem".into(),
            "/webhooks/historico.csv?conta=a".into(),
            "/webhooks/configuracao?conta=a".into(),
            "/recuperacao?conta=a".into(),
            "/suporte".into(),
            "/suporte?busca=t".into(),
            "/auditoria".into(),
        ] {
            let page = staff.get(&path).await;
            assert_eq!(page.status, 200, "{path}");
            seen += &page.text;
        }
        for (function, id) in [("deliveries/open", id), ("payments/open", "t")] {
            seen += &staff.ask(function, json!({ "account": "a", "id": id })).await.expect(200).to_string();
        }
        seen
    };
    let found = |seen: &str| {
        PLANTED.into_iter().chain([secret.as_str()]).filter(|one| seen.contains(one)).collect::<Vec<_>>().join(" ")
    };

    let masked = all_about(&id).await;
    assert_eq!(found(&masked), "");
    assert!(
        masked.contains("***.982.247-**")
            && masked.contains("Visão mascarada")
            && masked.contains("data-copy=\"printf")
    );

    staff.post("deliveries/reveal", &[("account", "a"), ("id", &id), ("reason", " ")]).await.refused(400, "motivo");
    staff.post("deliveries/reveal", &[("account", "a"), ("id", &id), ("reason", "chamado 7")]).await.expect(200);
    assert_eq!(found(&all_about(&id).await), "Zuleica 52998224725 529.982.247-25");
    assert_eq!(found(&all_about(&other).await), "");
    assert!(Browser::as_role(&api, "viewer").await.get("/auditoria").await.text.contains(&format!("{id}: chamado 7")));

    let logged = server.output();
    assert_eq!(found(&logged), "");
    assert!(logged.lines().flat_map(serde_json::from_str::<Value>).any(|line| line["delivery"] == id));
}

on_both!(staff_see_no_personal_data_until_they_reveal_one_delivery);
