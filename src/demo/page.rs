//! The demo's control page. Everything on it is fixed text, so it is plain HTML.

use axum::Router;
use axum::extract::{Form, State};
use axum::response::{Html, Redirect};
use axum::routing::get;
use infi_engine::totp_code;
use serde::Deserialize;

use super::receivers::{Kind, Receivers};
use super::{OPERATOR_EMAIL, PASSWORD, SHOPS, SUPPORT_EMAIL, TOTP_SECRET};
use crate::api::Refusal;
use crate::web::plain_page;

pub fn router(receivers: Receivers) -> Router {
    Router::new().route("/demo", get(show).post(act)).with_state(receivers)
}

fn button(name: &str, value: &str, label: &str, class: &str) -> String {
    format!(
        r#"<form method="post"><button class="button {class}" name="{name}" value="{value}">{label}</button></form>"#
    )
}

async fn show(State(receivers): State<Receivers>) -> Result<Html<String>, Refusal> {
    let mut page = String::from(
        r#"<h1>Controles da demonstração</h1>
        <p class="lead">Tudo aqui são dados de exemplo. Entre como Café Aurora, veja uma entrega recusada no histórico,
        conserte o receptor abaixo e clique em <b>Reenviar webhook</b>.</p>
        <section class="card"><h2>Receptores</h2><ul class="rows">"#,
    );
    for kind in Kind::ALL {
        let (name, habit) = match kind {
            Kind::Refusing => ("Recusa", "Responde 401, como depois de um deploy com o segredo errado."),
            Kind::Flaky => ("Instável", "Responde 500 em metade das vezes."),
            Kind::Hanging => ("Travado", "Nunca responde."),
            Kind::Healthy => ("Saudável", "Confere a assinatura e responde 200."),
        };
        let (badge, control) = match receivers.is_fixed(kind) {
            _ if kind == Kind::Healthy => (r#"success">funcionando"#, String::new()),
            true => (r#"success">consertado"#, button("spoil", kind.slug(), "Quebrar de novo", "")),
            false => (r#"failed">com defeito"#, button("fix", kind.slug(), "Consertar", "primary")),
        };
        page +=
            &format!(r#"<li><div><b>{name}</b> <span class="badge {badge}</span><p>{habit}</p></div>{control}</li>"#);
    }
    page += r#"</ul></section><section class="card"><h2>Contas</h2><ul class="rows">"#;
    for shop in &SHOPS {
        let left = receivers.engine.resends().resend_allowance(&shop.scope(&receivers.engine).await?).await?;
        page += &format!(
            r#"<li><div><b>{}</b><p>{} · {} de {} reenvios disponíveis</p></div><div class="actions">{}{}</div></li>"#,
            shop.name,
            shop.email(),
            left.remaining,
            left.limit,
            button("reset", shop.id, "Zerar reenvios", ""),
            button("enter", shop.id, "Entrar", ""),
        );
    }
    let code = totp_code(TOTP_SECRET, receivers.engine.now()).unwrap_or_default();
    page += &format!(
        r#"<li><div><b>Equipe da INFI</b><p>{SUPPORT_EMAIL} ou {OPERATOR_EMAIL}</p>
        <p>Código de verificação deste momento: <code id="code">{code}</code>. Conserte o receptor Travado e recupere a queda do Pet Maré.</p></div>
        <a class="button" href="/entrar">Entrar com senha</a></li>
        </ul></section><p class="muted">A senha de todos é <code>{PASSWORD}</code>.</p>"#
    );
    Ok(plain_page("Demonstração", &page))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    fix: String,
    spoil: String,
    reset: String,
    enter: String,
}

async fn act(State(receivers): State<Receivers>, Form(choice): Form<Choice>) -> Result<Redirect, Refusal> {
    let engine = &receivers.engine;
    for (slug, fixed) in [(&choice.fix, true), (&choice.spoil, false)] {
        Kind::named(slug).into_iter().for_each(|kind| receivers.set_fixed(kind, fixed));
    }
    for shop in &SHOPS {
        if shop.id == choice.reset {
            receivers
                .controls
                .reset_resend_counts(engine.access().local_operator(), &shop.scope(engine).await?)
                .await?;
        }
        if shop.id == choice.enter {
            let link = shop.sign_in_link(engine).await?;
            return Ok(Redirect::to(link.trim_start_matches(&engine.settings().public_url)));
        }
    }
    Ok(Redirect::to("/demo"))
}
