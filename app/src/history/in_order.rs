//! Reenviar em ordem: the plan, then its progress.

use infi_domain::format;
use infi_domain::id::DeliveryId;
use infi_domain::view::Delivery;
use infi_engine::{OrderedPlan, OrderedRun};
use leptos::prelude::*;

use super::{IN_ORDER, filter_at, recovery_link};
use crate::failure::Failure;
use crate::place::{CHOSEN, Place, RUN};
use crate::resend::allowance_line;
use crate::server;
use crate::ui::{Mutation, Post, Tone, badge, delivery_badge, empty_state, hidden, hint, link, notice};

fn ids<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<DeliveryId> {
    texts.filter_map(|id| id.parse().ok()).collect()
}

#[server(prefix = "/fn", endpoint = "deliveries/resend-in-order")]
async fn start(account: Option<String>, deliveries: String, #[server(default)] query: String) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    let run = engine.ordered_resends().resend_in_order(&scope, &ids(deliveries.split(' '))).await?;
    server::redirect(&Place::parse(crate::place::HISTORY, &query).with(IN_ORDER, "ordem").with(RUN, run).href());
    Ok(())
}

pub async fn in_order(here: Place) -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let content = if here.get(RUN).is_empty() {
        let chosen = ids(here.pairs.iter().filter(|(name, _)| name == CHOSEN).map(|(_, id)| id.as_str()));
        plan(engine.ordered_resends().plan_resends(&scope, &chosen, &filter_at(&here)).await?, chosen.is_empty(), &here)
    } else {
        let run = engine.ordered_resends().ordered_run(&scope, &here.get(RUN)).await?;
        progress(engine.history().these_deliveries(&scope, &run.deliveries).await?, run, &here)
    };
    Ok(view! { <div class="stack">{content} {allowance_line(engine.resends().resend_allowance(&scope).await?)}</div> }
        .into_any())
}

fn line(delivery: &Delivery, state: AnyView) -> AnyView {
    let when = format!("{} · {}", delivery.event, format::moment(delivery.created_at));
    view! { <li><div><code>{delivery.transaction_id.clone()}</code> <p>{when}</p></div> {state}</li> }.into_any()
}

fn lines(deliveries: &[Delivery]) -> AnyView {
    view! { <ol class="rows">{deliveries.iter().map(|one| line(one, delivery_badge(one))).collect_view()}</ol> }
        .into_any()
}

fn plan(OrderedPlan { fitting, left_out, has_removed_urls }: OrderedPlan, from_filter: bool, here: &Place) -> AnyView {
    let removed = has_removed_urls.then(|| {
        let text =
            view! { <p>"As entregas para URLs removidas ficam de fora: só uma recuperação as leva a outra URL."</p> };
        notice(Tone::Neutral, (text, recovery_link("button small", None)))
    });
    if fitting.is_empty() && left_out.is_empty() {
        return (
            removed,
            empty_state("Nada a reenviar", "Só entram as entregas que falharam ou aguardam retentativa.", None),
        )
            .into_any();
    }
    let form = Mutation::new::<Start>("");
    let source = if from_filter { "Sem nenhuma marcada na lista, valem as mais antigas do filtro atual. " } else { "" };
    let chosen = fitting.iter().map(|one| one.delivery_id.to_string()).collect::<Vec<_>>().join(" ");
    let fields = (hidden("deliveries", chosen), hidden("query", here.without(&[CHOSEN]).query()));
    let overflow = (!left_out.is_empty()).then(|| {
        // A filter's plan looks only at its first page.
        let at_least = if from_filter && fitting.len() + left_out.len() >= 50 { "Pelo menos " } else { "" };
        let count = format::plural(left_out.len() as i64, "entrega não cabe", "entregas não cabem");
        let text = view! { <b>{format!("{at_least}{count} no limite de reenvios.")}</b> <p>"Uma recuperação envia todas de uma vez."</p> };
        notice(Tone::Pending, (text, recovery_link("button small", None)))
    });
    let start = (!fitting.is_empty()).then(|| view! { <Post to=form class="stack">{fields} <div>{form.button("primary", "Começar")}</div> {form.error()}</Post> });
    view! {
        {hint(format!("{source}Enviamos uma de cada vez, da mais antiga à mais nova, e paramos na primeira falha para poupar os seus reenvios."))}
        {removed} {overflow} {start}
        <div><h3>{format!("Serão reenviadas ({})", fitting.len())}</h3> {lines(&fitting)}</div>
        {(!left_out.is_empty()).then(|| view! { <div><h3>"Ficam para depois"</h3> {lines(&left_out)}</div> })}
    }
    .into_any()
}

fn progress(deliveries: Vec<Delivery>, run: OrderedRun, here: &Place) -> AnyView {
    let (accepted, total) = (run.answers.iter().filter(|(ok, _)| *ok).count(), run.deliveries.len());
    let (tone, word) = match run.is_over {
        false => (Tone::Pending, "Reenviando"),
        true if accepted == total => (Tone::Success, "Concluído"),
        true => (Tone::Failed, "Interrompido"),
    };
    let line = |delivery: &Delivery| {
        let answer =
            run.deliveries.iter().position(|id| *id == delivery.delivery_id).and_then(|index| run.answers.get(index));
        line(
            delivery,
            match answer {
                Some((ok, message)) => badge(if *ok { Tone::Success } else { Tone::Failed }, message),
                None => badge(Tone::Neutral, if run.is_over { "Não enviada" } else { "Na fila" }),
            },
        )
    };
    view! {
        <div role="status">{notice(tone, format!("{word}: {accepted} de {total} com sucesso."))}</div>
        <progress aria-label="Progresso" max=total value=run.answers.len()></progress>
        {(!run.is_over).then(|| link("without-script", here.href(), "Atualizar", None))}
        <ol class="rows">{deliveries.iter().map(line).collect_view()}</ol>
    }
    .into_any()
}
