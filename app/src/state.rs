//! What every component may ask: who is looking, what time it is, and when to load again.

use std::time::Duration;

use infi_domain::Millis;
use infi_domain::access::role::{Right, Role};
use infi_domain::problem::Problem;
use infi_domain::view::Merchant;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

const REFRESH_EVERY: Duration = Duration::from_millis(1500);

/// A form's result and what was typed into it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flash {
    pub endpoint: String,
    pub typed: Vec<(String, String)>,
    /// The function's value, as JSON.
    pub result: Result<String, Problem>,
}

impl Flash {
    pub fn new(endpoint: String, fields: &[u8], result: Result<String, Problem>) -> Self {
        let is_kept = |(name, _): &(String, String)| !matches!(name.as_str(), "password" | "new_password" | "code");
        Self { endpoint, typed: form_urlencoded::parse(fields).into_owned().filter(is_kept).collect(), result }
    }

    pub fn field(&self, name: &str) -> &str {
        self.typed.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Viewer {
    pub has_password: bool,
    pub actor: String,
    pub role: Role,
    pub merchant: Option<Merchant>,
}

/// Fixed when the document is served. Signing in or changing accounts loads a new one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PageState {
    pub viewer: Option<Viewer>,
    /// `?conta=`: the merchant that staff are looking at.
    pub account: Option<String>,
    pub now: Millis,
    pub retention: Millis,
    pub flash: Option<Flash>,
}

#[derive(Clone, Copy)]
pub struct State {
    pub page: StoredValue<PageState>,
    /// The server's clock, whatever the browser's says.
    pub now: RwSignal<Millis>,
    pub refresh: Trigger,
    /// How many forms have been posted from this document.
    pub posts: StoredValue<u32>,
}

pub fn provide() {
    #[cfg(feature = "ssr")]
    let served = || crate::server::visit().map(|visit| visit.page).unwrap_or_default();
    #[cfg(not(feature = "ssr"))]
    let served = PageState::default;
    let state = State::new(SharedValue::new(served).into_inner());
    provide_context(state);
    Effect::new(move || {
        let browser_now = || web_sys::js_sys::Date::now() as Millis;
        let offset = state.now.get_untracked() - browser_now();
        let tick = move || {
            if !document().hidden() {
                state.now.set(browser_now() + offset);
                state.refresh.notify();
            }
        };
        set_interval(tick, REFRESH_EVERY);
        // A flash is shown once: by now its form has taken it.
        state.page.update_value(|page| page.flash = None);
        document().body().map(|body| body.set_attribute("data-hydrated", ""));
    });
}

pub fn state() -> State {
    expect_context()
}

impl State {
    pub fn new(page: PageState) -> Self {
        Self {
            now: RwSignal::new(page.now),
            page: StoredValue::new(page),
            refresh: Trigger::new(),
            posts: StoredValue::new(0),
        }
    }

    /// Anything on screen may have changed.
    pub fn posted(self) {
        self.posts.update_value(|posts| *posts += 1);
        self.refresh.notify();
    }

    pub fn account(self) -> Option<String> {
        self.page.with_value(|page| page.account.clone())
    }

    /// Sent with every call, so that an old tab is refused once another account has signed in.
    pub fn merchant_id(self) -> Option<String> {
        self.viewer().and_then(|viewer| viewer.merchant).map(|merchant| merchant.merchant_id).or(self.account())
    }

    pub fn viewer(self) -> Option<Viewer> {
        self.page.with_value(|page| page.viewer.clone())
    }

    /// Only decides what to offer. The server checks again.
    pub fn may(self, right: Right) -> bool {
        self.page.with_value(|page| page.viewer.as_ref().is_some_and(|viewer| viewer.role.may(right)))
    }

    pub fn is_staff(self) -> bool {
        self.page.with_value(|page| page.viewer.as_ref().is_some_and(|viewer| viewer.role.is_staff()))
    }

    /// As in "os últimos 60 dias".
    pub fn retention(self) -> String {
        infi_domain::format::span(self.page.with_value(|page| page.retention))
    }
}
