//! Signing in and out. These forms always load a new document, as everything on it depends on who is in.

use infi_domain::problem::Problem;
use infi_engine::{Challenge, SignIn, Ticket};
use leptos::prelude::*;

use crate::account::profile::{code_field, enrolment_steps, new_password_field};
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::server::{self, TICKET};
use crate::ui::{Mutation, TextField, hidden};

const CHALLENGE: &str = "challenge";
const STEP: &str = "etapa";

fn unavailable(_: tower_sessions::session::Error) -> Problem {
    Problem::unavailable()
}

/// Starts afresh under a new id, so that one planted or stolen earlier is worth nothing.
async fn renew_session(key: &str, value: impl serde::Serialize) -> Result<(), Failure> {
    let session = server::session()?;
    session.clear().await;
    session.cycle_id().await.map_err(unavailable)?;
    Ok(session.insert(key, value).await.map_err(unavailable)?)
}

pub async fn start_session(ticket: Ticket) -> Result<(), Failure> {
    renew_session(TICKET, ticket).await
}

async fn go_on(step: SignIn, back: &str) -> Result<(), Failure> {
    match step {
        SignIn::Done(ticket) => start_session(ticket).await.map(|()| server::redirect(back)),
        SignIn::NeedsCode(challenge) => {
            server::redirect(&Place::parse(place::SIGN_IN, "").with(STEP, "codigo").with("voltar", back).href());
            renew_session(CHALLENGE, challenge).await
        }
    }
}

async fn challenge() -> Result<Option<Challenge>, Problem> {
    server::session()?.get(CHALLENGE).await.map_err(unavailable)
}

#[server(prefix = "/fn", endpoint = "session/password")]
async fn use_password(email: String, password: String, #[server(default)] back: String) -> Result<(), Failure> {
    go_on(server::engine().sign_ins().sign_in(&email, &password).await?, &back).await
}

#[server(prefix = "/fn", endpoint = "session/code")]
async fn use_code(code: String, #[server(default)] back: String) -> Result<(), Failure> {
    let challenge = challenge().await?.ok_or_else(|| Problem::unauthorized("Entre primeiro com a sua senha."))?;
    go_on(SignIn::Done(server::engine().sign_ins().answer_challenge(&challenge, &code).await?), &back).await
}

#[server(prefix = "/fn", endpoint = "session/link")]
async fn use_portal_link(link: String) -> Result<(), Failure> {
    go_on(SignIn::Done(server::engine().sign_ins().spend_portal_link(&link).await?), place::OVERVIEW).await
}

#[server(prefix = "/fn", endpoint = "session/invitation")]
async fn use_invitation(link: String, new_password: String) -> Result<(), Failure> {
    go_on(server::engine().sign_ins().accept_invitation(&link, &new_password).await?, place::OVERVIEW).await
}

#[server(prefix = "/fn", endpoint = "session/end")]
async fn sign_out() -> Result<(), Failure> {
    server::session()?.flush().await.map_err(unavailable)?;
    server::redirect(place::SIGN_IN);
    Ok(())
}

/// Opening a link spends nothing, so a chat's preview can't use it up.
pub async fn forms(here: Place) -> Result<AnyView, Failure> {
    let challenge = challenge().await?.filter(|_| !here.get(STEP).is_empty());
    let hint = |text: &'static str| view! { <p class="muted">{text}</p> }.into_any();
    let (form, title, fields) = match (challenge, here.get("link"), here.get("convite")) {
        (Some(challenge), ..) => {
            let steps = match &challenge.enrolment {
                Some(enrolment) => {
                    vec![hint("Ela é obrigatória para a equipe da INFI."), enrolment_steps(enrolment, &challenge.email)]
                }
                None => vec![hint("Digite o código que aparece no seu aplicativo autenticador.")],
            };
            (Mutation::new::<UseCode>(""), "Verificação em duas etapas", (steps, code_field()).into_any())
        }
        (_, link, _) if !link.is_empty() => {
            let fields = (hint("Este link vale uma única vez e dá acesso por uma hora."), hidden("link", link));
            (Mutation::new::<UsePortalLink>(""), "Acesso ao painel", fields.into_any())
        }
        (.., link) if !link.is_empty() => (
            Mutation::new::<UseInvitation>(""),
            "Escolha a sua senha",
            (new_password_field(), hidden("link", link)).into_any(),
        ),
        _ => {
            let form = Mutation::new::<UsePassword>("");
            let fields = view! {
                <TextField name="email" label="E-mail" kind="email" autocomplete="username" required=true value=form.typed("email", "") />
                <TextField name="password" label="Senha" kind="password" autocomplete="current-password" required=true />
            };
            (form, "Entre na sua conta", fields.into_any())
        }
    };
    let way_out = match here.without(&["voltar"]).is_filtered() {
        true => view! { <a href=place::SIGN_IN rel="external">"Usar e-mail e senha"</a> }.into_any(),
        false => hint("Esqueceu a senha? Peça um novo acesso a quem administra a sua conta."),
    };
    let page = view! {
        <span class="brand">"INFI"</span>
        <form class="card stack" method="post" action=form.endpoint>
            <h1>{title}</h1> {form.error()} {fields} {hidden("back", here.get("voltar"))}
            <button class="button primary wide">"Entrar"</button> {way_out}
        </form>
    };
    Ok(page.into_any())
}
