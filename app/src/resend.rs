//! Reenviar, as both drawers offer it.

use infi_domain::access::role::Right;
use infi_domain::format;
use infi_domain::id::DeliveryId;
use infi_domain::view::{Allowance, Resent};
use leptos::prelude::*;

use crate::failure::Failure;
use crate::state::state;
use crate::ui::{Mutation, Post, Tone, notice};

const NOTE: &str = "Já foi aceita: um servidor que deduplica por eventId vai ignorar o reenvio.";

#[server(prefix = "/fn", endpoint = "deliveries/resend")]
async fn resend(account: Option<String>, id: String) -> Result<Resent, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok(engine.resends().resend(&scope, &id).await?)
}

/// The button and its answer. Nothing, for a role that may not resend.
pub fn resend_form(
    delivery: DeliveryId,
    class: &'static str,
    label: &'static str,
    is_success: bool,
) -> Option<AnyView> {
    let form = state().may(Right::Resend).then(|| Mutation::new::<Resend>(delivery))?;
    let answer = move || match (form.pending.get(), form.value::<Resent>(), form.problem()) {
        (true, ..) => Some(notice(Tone::Pending, "Reenviando…")),
        (_, Some(resent), _) => Some(notice(if resent.ok { Tone::Success } else { Tone::Failed }, resent.message)),
        (_, _, problem) => problem.map(|problem| notice(Tone::Failed, problem.message)),
    };
    let view = view! {
        <Post to=form class="resend">{form.button(class, label)} <div class="message" role="status">{answer}</div> {is_success.then(|| view! { <small>{NOTE}</small> })}</Post>
    };
    Some(view.into_any())
}

pub fn allowance_line(allowance: Allowance) -> AnyView {
    let state = state();
    let left = format!("{} de {} reenvios disponíveis.", allowance.remaining, allowance.limit);
    let frees = move || {
        let at = allowance.next_free_at?;
        Some(format!(
            " O próximo será liberado {} ({} BRT).",
            format::relative(at, state.now.get().min(at - 1000)),
            format::clock(at)
        ))
    };
    let recover = (allowance.remaining == 0).then(|| crate::history::recovery_link("plain", None));
    state.may(Right::Resend).then(|| view! { <p class="allowance muted">{left} {frees} " " {recover}</p> }).into_any()
}
