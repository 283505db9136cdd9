//! Equipe: a merchant's users or, for an operator outside any account, the staff.

use infi_domain::access::role::Role;
use infi_engine::User;
use leptos::prelude::*;

use crate::failure::Failure;
use crate::server;
use crate::state::state;
use crate::ui::{Mutation, Post, TextField, Tone, badge, choice, fold, hint, id_with_copy, notice, select};

#[server(prefix = "/fn", endpoint = "users/invite")]
async fn invite(account: Option<String>, email: String, role: String) -> Result<String, Failure> {
    let (engine, caller) = server::caller()?;
    Ok(engine.users().invite_user(&caller, account.as_deref(), &email, role.parse()?).await?)
}

#[server(prefix = "/fn", endpoint = "users/reset")]
async fn reset(account: Option<String>, user: String) -> Result<String, Failure> {
    let (engine, caller) = server::caller()?;
    Ok(engine.users().reset_user(&caller, account.as_deref(), &user).await?)
}

#[server(prefix = "/fn", endpoint = "users/remove")]
async fn remove(account: Option<String>, user: String) -> Result<(), Failure> {
    let (engine, caller) = server::caller()?;
    Ok(engine.users().remove_user(&caller, account.as_deref(), &user).await?)
}

fn powers(role: Role) -> &'static str {
    match role {
        Role::Viewer => "só consulta",
        Role::Member => "também reenvia e testa",
        Role::Admin => "também configura e convida",
        Role::Support => "consulta, revela e recupera",
        Role::Operator => "também gerencia contas e equipe",
    }
}

fn one_time_link(url: String) -> AnyView {
    notice(
        Tone::Success,
        view! { <b>"Envie este link à pessoa. Ele vale uma vez, por 3 dias."</b> <p>{id_with_copy(url)}</p> },
    )
}

pub async fn team() -> Result<AnyView, Failure> {
    let ((engine, caller), account) = (server::caller()?, state().account());
    let users = engine.users().users(&caller, account.as_deref()).await?;
    let (invite, reset, remove) =
        (Mutation::new::<Invite>(""), Mutation::new::<Reset>(""), Mutation::new::<Remove>(""));
    let of_staff = caller.role().is_staff() && account.is_none();
    let roles = Role::ALL
        .into_iter()
        .filter(move |role| role.is_staff() == of_staff)
        .map(|role| (role.name(), format!("{}: {}", role.label(), powers(role))));
    let row = |user: User| {
        let actions = view! {
            <div class="actions">
                <Post to=reset>{choice("user", user.id, "small", "Redefinir acesso")}</Post>
                <Post to=remove>{choice("user", user.id, "small danger", "Remover")}</Post>
            </div>
        };
        let marks = (
            user.has_totp.then(|| badge(Tone::Success, "Duas etapas")),
            (!user.has_password).then(|| badge(Tone::Pending, "Convite pendente")),
        );
        view! {
            <li>
                <div><span class="line"><b>{user.email}</b> {marks}</span> <p>{user.role.label()} {user.is_caller.then_some(" · você")}</p></div>
                {(!user.is_caller).then(|| fold("inline", "Gerenciar", false, actions.into_any()))}
            </li>
        }
    };
    let page = view! {
        <div class="stack narrow">
            <Post to=invite class="card stack">
                <div class="field-row">
                    <TextField name="email" label="E-mail" kind="email" required=true value=invite.typed("email", "") />
                    {select("role", "Papel", invite.typed("role", ""), roles)} {invite.button("primary", "Convidar")}
                </div>
                {invite.outcome(one_time_link)}
            </Post>
            {reset.outcome(one_time_link)} {remove.confirmation("A pessoa foi removida, e as sessões dela terminaram.")}
            <section class="card">
                <h2>"Pessoas"</h2> {users.is_empty().then(|| hint("Ninguém ainda. Quem chega por um link de acesso não aparece aqui."))}
                <ul class="rows">{users.into_iter().map(row).collect_view()}</ul>
            </section>
        </div>
    };
    Ok(page.into_any())
}
