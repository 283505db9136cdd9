//! One webhook's drawer and its tabs.

use infi_domain::access::role::Right;
use infi_domain::problem::Problem;
use leptos::prelude::*;

use super::{HEADERS, SECRET, TESTS, editor, headers, secret, testing};
use crate::failure::Failure;
use crate::place::{NEW, Place, TAB, WEBHOOK};
use crate::server;
use crate::state::state;
use crate::ui::tabs;

pub async fn drawer(here: Place) -> Result<AnyView, Failure> {
    let ((engine, scope), id, tab) = (server::page_scope().await?, here.get(WEBHOOK), here.get(TAB));
    scope.caller().require(if tab == TESTS { Right::Test } else { Right::Configure })?;
    if id == NEW {
        return Ok(editor::form(None));
    }
    let webhook =
        engine.webhooks().webhooks(&scope).await?.into_iter().find(|webhook| webhook.webhook_id.to_string() == id);
    let webhook = webhook.ok_or_else(|| Problem::not_found("Webhook não encontrado."))?;
    let content = match tab.as_str() {
        TESTS => testing::tests(&webhook),
        SECRET => secret::rotation(&webhook),
        HEADERS => headers::headers(&webhook),
        _ => (editor::form(Some(&webhook)), editor::removal(&webhook)).into_any(),
    };
    let options = vec![("", "Editar"), (TESTS, "Testar"), (SECRET, "Segredo"), (HEADERS, "Cabeçalhos")];
    let tabs = state()
        .may(Right::Configure)
        .then(|| tabs(Memo::new(move |_| here.clone()), TAB, "Seções do webhook", options));
    Ok((tabs, content).into_any())
}
