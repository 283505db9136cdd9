//! The frame around every page.

use infi_domain::problem::Problem;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use leptos_meta::Title;
use leptos_router::hooks::use_location;

use crate::place::{self, Place};
use crate::sign_in::SignOut;
use crate::state::{Viewer, state};
use crate::ui::{icon, problem_state};

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    let signing_in = use_location().pathname.get_untracked() == place::SIGN_IN;
    match state().viewer().filter(|_| !signing_in) {
        None => view! { <main class="entrance">{children()}</main> }.into_any(),
        Some(viewer) => view! {
            <a class="skip" href="#conteudo" rel="external">"Pular para o conteúdo"</a>
            <div class="frame">{sidebar(&viewer)} <main id="conteudo" tabindex="-1">{staff_banner(&viewer)} {children()}</main></div>
        }
        .into_any(),
    }
}

fn link(path: &'static str, symbol: &'static str, label: &'static str) -> AnyView {
    let here = use_location().pathname;
    view! {
        <a href=Place::at(path).href() aria-current=move || (here.get() == path).then_some("page")>{icon(symbol)} {label}</a>
    }
    .into_any()
}

fn heading(label: &'static str) -> AnyView {
    view! { <span class="group">{label}</span> }.into_any()
}

fn sidebar(viewer: &Viewer) -> AnyView {
    let mut links = Vec::new();
    if viewer.merchant.is_some() {
        links.extend([
            link(place::PAYMENTS, "payments", "Pagamentos"),
            heading("Webhooks"),
            link(place::HISTORY, "history", "Histórico de entregas"),
            link(place::WEBHOOKS, "settings", "Configuração"),
        ]);
    } else if viewer.role.is_staff() {
        links.push(link(place::SUPPORT, "search", "Suporte"));
    }
    view! {
        <header class="sidebar">
            <div class="identity">
                <a class="brand" href="/" rel="external">"INFI"</a>
                <span class="merchant">{viewer.merchant.as_ref().map(|merchant| merchant.name.clone())}</span>
            </div>
            <nav aria-label="Principal">{links}</nav>
            <form class="person" method="post" action=SignOut::PATH>
                <div><b>{viewer.actor.clone()}</b> <span>{viewer.role.label()}</span></div>
                <button class="button quiet small">"Sair"</button>
            </form>
        </header>
    }
    .into_any()
}

fn staff_banner(viewer: &Viewer) -> Option<AnyView> {
    let name = viewer.merchant.as_ref().filter(|_| viewer.role.is_staff())?.name.clone();
    let banner = view! {
        <p class="staff-banner">
            {icon("eye")} <span>"Você está vendo " <b>{name}</b> " como equipe da INFI. Os dados pessoais estão mascarados."</span>
            <a href=place::SUPPORT rel="external">"Voltar ao suporte"</a>
        </p>
    };
    Some(banner.into_any())
}

/// `title` is not escaped by the library, so it must be ours.
#[component]
pub fn Heading(
    title: &'static str,
    #[prop(into)] lead: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <Title text=title />
        <div class="heading">
            <div><h1>{title}</h1> <p class="lead">{lead}</p></div>
            <div class="actions">{children.map(|children| children())}</div>
        </div>
    }
    .into_any()
}

pub fn not_found() -> AnyView {
    view! {
        <Heading title="Página não encontrada" lead="" />
        {problem_state(Problem::not_found("Este endereço não existe. Confira o link ou use o menu."))}
    }
    .into_any()
}
