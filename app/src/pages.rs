//! The pages that are only a heading over sections.

use infi_domain::access::role::Right;
use leptos::prelude::*;
use leptos_meta::Title;

use crate::layout::page;
use crate::place::{self, Place};
use crate::sections::{Section, section};
use crate::state::state;
use crate::ui::{Drawer, link, problem_state};

fn served(path: &'static str, title: &'static str, lead: &'static str, sections: &[Section]) -> AnyView {
    let here = Place::current(path);
    page(title, lead.to_owned(), None, sections.iter().map(|one| section(*one, here.into())).collect())
}

pub fn sign_in() -> AnyView {
    view! { <Title text="Entrar" /> {section(Section::SignIn, Place::current(place::SIGN_IN).into())} }.into_any()
}

pub fn overview() -> AnyView {
    served(
        place::OVERVIEW,
        "Visão geral",
        "Como os avisos de pagamento estão chegando aos seus servidores.",
        &[Section::Overview],
    )
}

pub fn webhooks() -> AnyView {
    let lead = "Para onde enviamos os eventos da sua conta. Até 6 webhooks, cada um com o seu segredo.";
    let new = Place::at(place::WEBHOOKS).with(place::WEBHOOK, place::NEW);
    let add = state()
        .may(Right::Configure)
        .then(|| link("button primary", new.href(), "Adicionar webhook", Some(place::NEW.to_owned())));
    let cards = section(Section::Webhooks, Signal::stored(Place::at(place::WEBHOOKS)));
    let editor = |here| section(Section::WebhookEditor, here);
    let drawer =
        view! { <Drawer here=Place::current(place::WEBHOOKS) name=place::WEBHOOK title="Webhook" content=editor /> };
    vec![page("Configuração", lead.to_owned(), add, vec![cards]), drawer.into_any()].into_any()
}

pub fn keys() -> AnyView {
    served(place::KEYS, "Chaves de API", "Uma chave dá acesso à API desta conta, e só desta.", &[Section::Keys])
}

pub fn team() -> AnyView {
    served(place::TEAM, "Equipe", "Quem entra com e-mail e senha, e o que cada um pode fazer.", &[Section::Team])
}

pub fn audit() -> AnyView {
    served(
        place::AUDIT,
        "Auditoria",
        "Quem fez o quê, e quando. Nada aqui pode ser alterado ou apagado.",
        &[Section::Audit],
    )
}

pub fn profile() -> AnyView {
    served(place::PROFILE, "Meu acesso", "Sua senha e a verificação em duas etapas.", &[Section::Profile])
}

pub fn support() -> AnyView {
    served(
        place::SUPPORT,
        "Suporte",
        "Todas as contas, com os dados pessoais mascarados.",
        &[Section::Console, Section::NewMerchant],
    )
}

pub fn recovery() -> AnyView {
    let lead = "Envia a um webhook o que ele não recebeu, do mais antigo ao mais novo, fora do limite de reenvios.";
    served(place::RECOVERY, "Recuperação", lead, &[Section::RecoveryForm, Section::Recoveries])
}

pub fn not_found() -> AnyView {
    let problem = infi_domain::problem::Problem::not_found("Este endereço não existe. Confira o link ou use o menu.");
    page("Página não encontrada", String::new(), None, vec![problem_state(problem)])
}
