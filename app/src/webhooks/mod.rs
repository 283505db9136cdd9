//! Webhooks → Configuração.

pub mod cards;
pub mod drawer;
mod editor;
mod headers;
mod secret;
mod testing;

use infi_domain::id::WebhookId;

use crate::place::{self, Place};

const TESTS: &str = "teste";
const SECRET: &str = "segredo";
const HEADERS: &str = "cabecalhos";

fn drawer_at(id: WebhookId, tab: &str) -> String {
    Place::at(place::WEBHOOKS).with(place::WEBHOOK, id).with(place::TAB, tab).href()
}

pub fn tests_href(id: WebhookId) -> String {
    drawer_at(id, TESTS)
}
