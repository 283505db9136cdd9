//! A page and its query. Filters and open drawers live here, so reload, Back and pasted links all work.

use leptos::prelude::*;
use leptos_router::hooks::use_location;

use crate::state::state;

pub const OVERVIEW: &str = "/";
pub const SIGN_IN: &str = "/entrar";
pub const PAYMENTS: &str = "/pagamentos";
pub const HISTORY: &str = "/webhooks/historico";
pub const WEBHOOKS: &str = "/webhooks/configuracao";
pub const SUPPORT: &str = "/suporte";
pub const RECOVERY: &str = "/recuperacao";
pub const KEYS: &str = "/chaves";
pub const TEAM: &str = "/equipe";
pub const AUDIT: &str = "/auditoria";
pub const PROFILE: &str = "/perfil";
pub const GUIDE: &str = "/guia";
pub const EXPORT: &str = "/webhooks/historico.csv";

pub const ACCOUNT: &str = "conta";
/// Opens a webhook's drawer, with its id or `NEW`.
pub const WEBHOOK: &str = "webhook";
pub const NEW: &str = "novo";
pub const TAB: &str = "aba";
pub const ATTEMPT: &str = "tentativa";
pub const CHOSEN: &str = "entregas";
pub const RUN: &str = "lote";
/// These go when their drawer closes.
pub const WITHIN_DRAWERS: [&str; 4] = [TAB, ATTEMPT, CHOSEN, RUN];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub path: &'static str,
    pub pairs: Vec<(String, String)>,
}

impl Place {
    /// The router's own query map decodes twice, which would turn an id holding `%41` into another.
    pub fn parse(path: &'static str, query: &str) -> Self {
        let pairs = form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).into_owned();
        Self { path, pairs: pairs.filter(|(_, value)| !value.is_empty()).collect() }
    }

    /// Another page of the account being looked at.
    pub fn at(path: &'static str) -> Self {
        Self { path, pairs: Vec::new() }.with(ACCOUNT, state().account().unwrap_or_default())
    }

    /// The current query, while the browser is on `path`.
    pub fn current(path: &'static str) -> Memo<Self> {
        let location = use_location();
        Memo::new(move |before: Option<&Self>| match before {
            Some(before) if location.pathname.get() != path => before.clone(),
            _ => Self::parse(path, &location.search.get()),
        })
    }

    /// Empty when it is absent.
    pub fn get(&self, name: &str) -> String {
        self.pairs.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()).unwrap_or_default()
    }

    /// An empty value removes it.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut place = self.without(&[name]);
        place.pairs.extend(Some((name.to_owned(), value.to_string())).filter(|(_, value)| !value.is_empty()));
        place
    }

    pub fn without(&self, names: &[&str]) -> Self {
        let pairs = self.pairs.iter().filter(|(name, _)| !names.contains(&name.as_str())).cloned().collect();
        Self { path: self.path, pairs }
    }

    pub fn is_filtered(&self) -> bool {
        self.pairs.iter().any(|(name, _)| name != ACCOUNT)
    }

    pub fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.pairs).finish()
    }

    pub fn href(&self) -> String {
        match self.query() {
            query if query.is_empty() => self.path.to_owned(),
            query => format!("{}?{query}", self.path),
        }
    }
}
