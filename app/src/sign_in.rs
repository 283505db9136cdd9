//! Signing in and out. These forms always load a new document, as everything on it depends on who is in.

use leptos::prelude::*;
use leptos_meta::Title;

use crate::failure::Failure;
use crate::place::{self, Place};
use crate::ui::{Mutation, TextField, hidden};

#[cfg(feature = "ssr")]
pub async fn start_session(
    session: tower_sessions::Session,
    ticket: infi_engine::Ticket,
    back: &str,
) -> Result<(), Failure> {
    let unavailable = |_| infi_domain::problem::Problem::unavailable();
    // A new id, so that one planted before the sign-in is worth nothing.
    session.clear().await;
    session.cycle_id().await.map_err(unavailable)?;
    session.insert(crate::server::TICKET, ticket).await.map_err(unavailable)?;
    crate::server::redirect(back);
    Ok(())
}

#[server(prefix = "/fn", endpoint = "session/password")]
async fn sign_in(email: String, password: String, #[server(default)] back: String) -> Result<(), Failure> {
    let (engine, session) = (crate::server::engine(), crate::server::session()?);
    start_session(session, engine.sign_in(&email, &password).await?, &back).await
}

#[server(prefix = "/fn", endpoint = "session/link")]
async fn use_portal_link(link: String) -> Result<(), Failure> {
    let (engine, session) = (crate::server::engine(), crate::server::session()?);
    start_session(session, engine.spend_portal_link(&link).await?, place::OVERVIEW).await
}

#[server(prefix = "/fn", endpoint = "session/end")]
pub async fn sign_out() -> Result<(), Failure> {
    crate::server::session()?.flush().await.map_err(|_| infi_domain::problem::Problem::unavailable())?;
    crate::server::redirect(place::SIGN_IN);
    Ok(())
}

pub fn page() -> AnyView {
    let here = Place::current(place::SIGN_IN).get_untracked();
    let form = match here.get("link") {
        link if link.is_empty() => password_form(here.get("voltar")),
        link => link_form(link),
    };
    view! {
        <Title text="Entrar" />
        <span class="brand">"INFI"</span>
        <div class="card">{form}</div>
    }
    .into_any()
}

fn password_form(back: String) -> AnyView {
    let form = Mutation::new::<SignIn>("");
    view! {
        <form class="stack" method="post" action=form.endpoint>
            <h1>"Entre na sua conta"</h1>
            {form.error()} {hidden("back", back)}
            <TextField name="email" label="E-mail" kind="email" autocomplete="username" required=true value=form.typed("email", "") />
            <TextField name="password" label="Senha" kind="password" autocomplete="current-password" required=true />
            <button class="button primary wide">"Entrar"</button>
            <p class="muted">"Esqueceu a senha? Peça uma nova a quem administra a sua conta."</p>
        </form>
    }
    .into_any()
}

/// Opening the link spends nothing, so a chat's preview can't use it up.
fn link_form(link: String) -> AnyView {
    let form = Mutation::new::<UsePortalLink>("");
    view! {
        <form class="stack" method="post" action=form.endpoint>
            <h1>"Acesso ao painel"</h1>
            <p class="muted">"Este link vale uma única vez e dá acesso por uma hora."</p>
            {form.error()} {hidden("link", link)}
            <button class="button primary wide">"Entrar"</button>
            <a href=place::SIGN_IN rel="external">"Usar e-mail e senha"</a>
        </form>
    }
    .into_any()
}
