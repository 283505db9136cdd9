//! The banner over every page of an account that needs attention.

use infi_engine::Alert;
use leptos::prelude::*;

use crate::failure::Failure;
use crate::history::DELIVERY;
use crate::place::{self, Place};
use crate::server;
use crate::ui::{Tone, link, notice};

const INCOMPLETE: &str = "Por uma falha nossa, as listas e os totais desta conta podem estar incompletos. \
    O envio dos webhooks continua normalmente. Contate o suporte.";

pub async fn banner() -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let line = |alert| {
        let (webhook, trouble, (place, label)) = match alert {
            Alert::Incomplete => return Some(notice(Tone::Failed, INCOMPLETE)),
            Alert::Failing(one) => {
                let (why, delivery) = one.failure?;
                (
                    one.webhook,
                    format!(" está falhando. {}. ", why.cause),
                    (Place::at(place::HISTORY).with(DELIVERY, delivery), "Ver a causa"),
                )
            }
            Alert::Expiring(webhook) => (
                webhook,
                " tem entregas prestes a expirar sem envio. ".to_owned(),
                (Place::at(place::WEBHOOKS), "Ver o webhook"),
            ),
        };
        let name = if webhook.description.is_empty() { webhook.url } else { webhook.description };
        Some(notice(
            Tone::Failed,
            view! { "O webhook " <b>{name}</b> {trouble} {link("plain", place.href(), label, None)} },
        ))
    };
    Ok(engine.alerts().alerts(&scope).await?.into_iter().filter_map(line).collect_view().into_any())
}
