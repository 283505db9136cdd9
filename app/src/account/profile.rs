//! Meu acesso.

use infi_engine::Enrolment;
use leptos::prelude::*;
use qrcodegen::{QrCode, QrCodeEcc};

use crate::failure::Failure;
use crate::server;
use crate::sign_in::start_session;
use crate::ui::{Mutation, Post, TextField, Tone, badge, fold, hidden, hint, id_with_copy};

#[server(prefix = "/fn", endpoint = "session/change-password")]
async fn change_password(password: String, new_password: String) -> Result<(), Failure> {
    let (engine, caller) = server::caller()?;
    start_session(engine.profile().change_password(&caller, &password, &new_password).await?).await
}

#[server(prefix = "/fn", endpoint = "session/enable-totp")]
async fn enable_totp(password: String, secret: String, code: String) -> Result<(), Failure> {
    let (engine, caller) = server::caller()?;
    start_session(engine.profile().enable_totp(&caller, &password, &Enrolment(secret), &code).await?).await
}

#[server(prefix = "/fn", endpoint = "session/disable-totp")]
async fn disable_totp(password: String) -> Result<(), Failure> {
    let (engine, caller) = server::caller()?;
    start_session(engine.profile().disable_totp(&caller, &password).await?).await
}

fn password_field() -> AnyView {
    view! { <TextField name="password" label="Senha atual" kind="password" autocomplete="current-password" required=true /> }.into_any()
}

pub fn new_password_field() -> AnyView {
    view! { <TextField name="new_password" label="Nova senha" kind="password" autocomplete="new-password" required=true hint="Pelo menos 10 caracteres." /> }.into_any()
}

pub fn code_field() -> AnyView {
    view! { <TextField name="code" label="Código de 6 dígitos" autocomplete="one-time-code" required=true /> }
        .into_any()
}

pub fn enrolment_steps(enrolment: &Enrolment, email: &str) -> AnyView {
    let picture = QrCode::encode_text(&enrolment.url(email), QrCodeEcc::Low).ok().map(|code| {
        let cells = (0..code.size()).flat_map(|y| (0..code.size()).map(move |x| (x, y)));
        let path: String = cells.filter(|(x, y)| code.get_module(*x, *y)).map(|(x, y)| format!("M{x} {y}h1v1h-1z")).collect();
        view! { <svg class="qr" role="img" aria-label="QR code" viewBox=format!("-4 -4 {0} {0}", code.size() + 8)><path d=path /></svg> }
    });
    view! { <p>"Leia o código no seu aplicativo autenticador, ou digite a chave."</p> {picture} {id_with_copy(&enrolment.0)} }.into_any()
}

pub async fn profile() -> Result<AnyView, Failure> {
    let (engine, caller) = server::caller()?;
    let has_totp = engine.profile().has_totp(&caller).await?;
    let (change, enable, disable) =
        (Mutation::new::<ChangePassword>(""), Mutation::new::<EnableTotp>(""), Mutation::new::<DisableTotp>(""));
    let second_factor = if !has_totp {
        let enrolment = Enrolment(enable.typed("secret", &Enrolment::generate().0));
        let steps = (enrolment_steps(&enrolment, caller.actor()), hidden("secret", &enrolment.0));
        let form = view! { <Post to=enable class="stack">{steps} {code_field()} {password_field()} <div>{enable.button("primary", "Ativar")}</div></Post> };
        fold("", "Configurar", enable.problem().is_some(), form.into_any())
    } else if caller.role().is_staff() {
        hint("Obrigatória para a equipe da INFI. Se perder o aparelho, peça a um operador para redefinir o seu acesso.")
    } else {
        let form = view! { <Post to=disable class="stack">{password_field()} <div>{disable.button("danger", "Desativar")}</div></Post> };
        fold("", "Deixar de usar", disable.problem().is_some(), form.into_any())
    };
    let status = if has_totp { badge(Tone::Success, "Ativa") } else { badge(Tone::Neutral, "Desativada") };
    let page = view! {
        <div class="stack narrower">
            <Post to=change class="card stack">
                <h2>"Senha"</h2> {password_field()} {new_password_field()}
                <div>{change.button("primary", "Alterar senha")}</div>
                {change.confirmation("Senha alterada. As suas outras sessões terminaram.")}
            </Post>
            <section class="card stack">
                <div class="line"><h2>"Verificação em duas etapas"</h2> {status}</div>
                {enable.error()} {disable.error()} {second_factor}
            </section>
        </div>
    };
    Ok(page.into_any())
}
