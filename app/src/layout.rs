//! The frame around every page.

use infi_domain::access::role::Right;
use leptos::prelude::*;
use leptos_meta::Title;
use leptos_router::hooks::use_location;

use crate::place::{self, Place};
use crate::sections::{Section, section};
use crate::state::{Viewer, state};
use crate::ui::{icon, listen_to_gestures};

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    listen_to_gestures();
    let signing_in = use_location().pathname.get_untracked() == place::SIGN_IN;
    let Some(viewer) = state().viewer().filter(|_| !signing_in) else {
        return view! { <main class="entrance">{children()}</main> }.into_any();
    };
    let alerts =
        viewer.merchant.is_some().then(|| section(Section::Alerts, Signal::stored(Place::at(place::OVERVIEW))));
    view! {
        <a class="skip" href="#conteudo" rel="external">"Pular para o conteúdo"</a>
        <div class="frame">
            {sidebar(&viewer)}
            <main id="conteudo" tabindex="-1">{staff_banner(&viewer)} <div class="alerts">{alerts}</div> {children()}</main>
        </div>
    }
    .into_any()
}

fn item(path: &'static str, symbol: &'static str, label: &'static str) -> AnyView {
    let (here, outside) = (use_location().pathname, (path == place::GUIDE).then_some("external"));
    let current = move || (here.get() == path).then_some("page");
    view! { <a href=Place::at(path).href() rel=outside aria-current=current>{icon(symbol)} {label}</a> }.into_any()
}

fn menu(viewer: &Viewer) -> Vec<AnyView> {
    let (role, in_account) = (viewer.role, viewer.merchant.is_some());
    let in_support = role.is_staff() && !in_account;
    // An entry with no path is a heading.
    let entries = [
        (in_support, place::SUPPORT, "search", "Suporte"),
        (in_account, place::OVERVIEW, "home", "Visão geral"),
        (in_account, place::PAYMENTS, "payments", "Pagamentos"),
        (in_account, "", "", "Webhooks"),
        (in_account, place::HISTORY, "history", "Histórico de entregas"),
        (in_account, place::WEBHOOKS, "settings", "Configuração"),
        (in_account && role.is_staff(), place::RECOVERY, "recover", "Recuperação"),
        (in_account, place::GUIDE, "book", "Guia de integração"),
        (in_account, "", "", "Conta"),
        (role.may(Right::Configure), place::KEYS, "key", "Chaves de API"),
        (role.may(Right::ManageUsers), place::TEAM, "people", "Equipe"),
        (true, place::AUDIT, "log", "Auditoria"),
        (viewer.has_password, place::PROFILE, "lock", "Meu acesso"),
    ];
    let entry = |(_, path, symbol, label)| match path {
        "" => view! { <span class="group">{label}</span> }.into_any(),
        _ => item(path, symbol, label),
    };
    entries.into_iter().filter(|(shown, ..)| *shown).map(entry).collect()
}

fn sidebar(viewer: &Viewer) -> AnyView {
    view! {
        <header class="sidebar">
            <div class="identity">
                <a class="brand" href="/" rel="external">"INFI"</a>
                <span class="merchant">{viewer.merchant.as_ref().map(|merchant| merchant.name.clone())}</span>
            </div>
            <nav aria-label="Principal">{menu(viewer)}</nav>
            <form class="person" method="post" action="/fn/session/end">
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
pub fn page(title: &'static str, lead: String, actions: Option<AnyView>, content: Vec<AnyView>) -> AnyView {
    view! {
        <Title text=title />
        <div class="page">
            <div class="heading"><div><h1>{title}</h1> <p class="lead">{lead}</p></div> {actions}</div>
            {content}
        </div>
    }
    .into_any()
}
