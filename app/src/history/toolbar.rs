//! What can be done with the current filter.

use infi_domain::access::role::Right;
use infi_domain::format;
use leptos::prelude::*;

use super::{IN_ORDER, recovery_link};
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::server;
use crate::state::state;
use crate::ui::{Tone, hidden, icon, link, notice};

pub async fn toolbar(here: Place) -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    // After a short outage most deliveries are still pending, and so are not under this filter.
    let waiting = if here.get("status") == "failed" { engine.history().pending_count(&scope).await? } else { 0 };
    let waiting = (waiting > 0).then(|| {
        let pending = Place::at(place::HISTORY).with("status", "pending").href();
        notice(
            Tone::Pending,
            (
                "Além destas: ",
                link("plain", pending, format!("{} aguardando retentativa", format::count(waiting)), None),
            ),
        )
    });
    let resending = state().may(Right::Resend).then(|| {
        view! {
            <form id="selection" method="get" action=place::HISTORY>
                {here.pairs.iter().map(|(name, value)| hidden(name, value)).collect_view()}
                <button class="button small" name=IN_ORDER value="ordem" data-opens="ordem">{icon("recover")} "Reenviar em ordem"</button>
            </form>
            {recovery_link("button small", Some(&here))}
        }
    });
    let export = Place { path: place::EXPORT, ..here.without(&["cursor"]) }.href();
    let toolbar = view! {
        <div class="toolbar">
            {waiting}
            <div class="actions">{resending} <a class="button small" href=export download>{icon("download")} "Exportar CSV"</a></div>
        </div>
    };
    Ok(toolbar.into_any())
}
