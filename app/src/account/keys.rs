//! Chaves de API.

use infi_domain::format;
use infi_domain::view::{ApiKey, NewKey};
use leptos::prelude::*;

use crate::failure::Failure;
use crate::server;
use crate::ui::{Mutation, Post, TextField, Tone, choice, empty_state, fold, id_with_copy, notice};

#[server(prefix = "/fn", endpoint = "keys/add")]
async fn add_key(account: Option<String>, #[server(default)] name: String) -> Result<NewKey, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.api_keys().add_api_key(&scope, &name).await?)
}

#[server(prefix = "/fn", endpoint = "keys/revoke")]
async fn revoke_key(account: Option<String>, key: String) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.api_keys().revoke_api_key(&scope, &key).await?)
}

pub async fn keys() -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let (keys, add, revoke) =
        (engine.api_keys().api_keys(&scope).await?, Mutation::new::<AddKey>(""), Mutation::new::<RevokeKey>(""));
    let shown_once = |new: NewKey| {
        notice(
            Tone::Success,
            view! { <b>"Copie a chave agora: ela não será mostrada de novo."</b> <p>{id_with_copy(new.key)}</p> },
        )
    };
    let row = |key: ApiKey| {
        let confirm = view! { <Post to=revoke>{choice("key", key.key_id, "small danger", "Revogar de vez")}</Post> };
        view! {
            <li>
                <div>
                    <b>{if key.name.is_empty() { "Sem nome".to_owned() } else { key.name }}</b>
                    <p><code>{format!("infi_…{}", key.last_characters)}</code> {format!(" · criada em {}", format::moment(key.created_at))}</p>
                </div>
                {fold("inline", "Revogar", false, confirm.into_any())}
            </li>
        }
    };
    let list = match keys.is_empty() {
        true => empty_state("Nenhuma chave ainda", "Com uma chave, o seu sistema consulta transações e saldo, e reenvia entregas.", None),
        false => view! { <section class="card"><h2>"Chaves ativas"</h2> <ul class="rows">{keys.into_iter().map(row).collect_view()}</ul></section> }.into_any(),
    };
    let page = view! {
        <div class="stack narrow">
            <Post to=add class="card stack">
                <div class="field-row"><TextField name="name" label="Nome da nova chave" placeholder="Conciliação" value=add.typed("name", "") /> {add.button("primary", "Criar chave")}</div>
                {add.outcome(shown_once)}
            </Post>
            {revoke.confirmation("A chave foi revogada e já não funciona.")} {list}
        </div>
    };
    Ok(page.into_any())
}
