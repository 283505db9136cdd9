//! Parts of pages that only the server draws. The browser gets their HTML, and one small component makes
//! their forms post in place. Their views stay out of the wasm, which would otherwise grow with each page.

#[cfg(feature = "ssr")]
mod draw;

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use leptos::task::spawn_local;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use serde::{Deserialize, Serialize};
use web_sys::Element;

use crate::failure::{Failure, offline};
use crate::place::Place;
use crate::state::{Flash, state};
use crate::ui::{encoded_fields, focus_soon, live, post};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Section {
    SignIn,
    Alerts,
    Overview,
    FurtherFilters,
    HistoryTools,
    DeliveryTool,
    ResendInOrder,
    RecoveryRequest,
    Webhooks,
    WebhookEditor,
    Keys,
    Team,
    Audit,
    Profile,
    Console,
    NewMerchant,
    RecoveryForm,
    Recoveries,
}

impl Section {
    /// Whether it is drawn again on every tick, and not only after a form is posted.
    fn is_live(self) -> bool {
        matches!(
            self,
            Self::Alerts | Self::Overview | Self::HistoryTools | Self::ResendInOrder | Self::Console | Self::Recoveries
        )
    }
}

/// `flash` is the result of the section's last form. It comes from the browser, and is only ever shown back.
#[server(prefix = "/fn", endpoint = "section", input = Json)]
async fn draw_section(
    account: Option<String>,
    section: Section,
    query: String,
    flash: Option<Flash>,
) -> Result<String, Failure> {
    if account.is_some() && section != Section::SignIn {
        crate::server::scope(account).await?;
    }
    Box::pin(draw::draw(section, &query, flash)).await
}

/// Whether drawing it again would take away a focus or a selection.
fn is_in_use(id: &str) -> bool {
    let holds = |node: Option<web_sys::Node>| {
        document().get_element_by_id(id).is_some_and(|section| section.contains(node.as_ref()))
    };
    let selection = window().get_selection().ok().flatten().filter(|selection| !selection.is_collapsed());
    let in_use = format!("#{id} :is(input:focus, select:focus, a:focus-visible, button:focus-visible, :active)");
    holds(selection.and_then(|selection| selection.anchor_node()))
        || matches!(document().query_selector(&in_use), Ok(Some(_)))
}

pub fn section(section: Section, here: Signal<Place>) -> AnyView {
    let (state, navigate) = (state(), StoredValue::new(use_navigate()));
    let id = move || format!("section-{}", section as u8);
    // A result holds until the next post, here or elsewhere, which may have outdated it.
    let flash = StoredValue::new((0, state.page.with_value(|page| page.flash.clone())));
    let (drawn_after, wants_focus, is_offline) = (StoredValue::new(0), StoredValue::new(false), RwSignal::new(false));

    let load = move |account, query: String, shown: Option<String>| {
        let posts = state.posts.get_value();
        let is_current = drawn_after.try_get_value() == Some(posts);
        let kept = shown.clone().filter(|_| is_current && (!section.is_live() || is_in_use(&id())));
        async move {
            if let Some(kept) = kept {
                return Ok(kept);
            } else if shown.is_none() && cfg!(feature = "hydrate") {
                flash.try_set_value((posts, None));
                wants_focus
                    .try_set_value(matches!(document().query_selector(&format!("#{} :focus", id())), Ok(Some(_))));
            }
            let flash = flash.try_get_value().and_then(|(at, flash)| flash.filter(|_| at == posts));
            let html = draw_section(account, section, query, flash).await?;
            drawn_after.try_set_value(posts);
            Ok(html)
        }
    };
    let submit = move |event: SubmitEvent| {
        let form: Element = event_target(&event);
        // Searches are handled for the whole page, and a change of session loads a new document.
        let action = form
            .get_attribute("action")
            .filter(|action| action.starts_with("/fn/") && !action.starts_with("/fn/session/"));
        let Some((action, fields)) = action.zip(encoded_fields(&event)) else { return };
        event.prevent_default();
        if form.has_attribute("aria-busy") {
            return;
        }
        form.set_attribute("aria-busy", "true").ok();
        spawn_local(async move {
            let (result, next_page) = post(action, &fields).await;
            form.remove_attribute("aria-busy").ok();
            // The server can't draw this answer, and the form is left as it was typed.
            is_offline.try_set(result.result == Err(offline()));
            if result.result == Err(offline()) {
                return;
            }
            flash.try_set_value((state.posts.get_value() + 1, Some(result)));
            wants_focus.try_set_value(true);
            if let Some(page) = next_page {
                navigate.try_with_value(|navigate| {
                    navigate(&page, NavigateOptions { scroll: false, ..NavigateOptions::default() })
                });
            }
            state.posted();
        });
    };
    let show = move |_, html: Signal<String>| {
        // Drawing it again drops the focus. It goes to the form's answer, which screen readers then read.
        let refocus = move |(): &(), _: Option<&()>, _| {
            if wants_focus.try_update_value(std::mem::take) == Some(true) {
                focus_soon(
                    [" .answer", " [aria-current]", " [type=search]", ""].map(|part| format!("#{}{part}", id())).into(),
                );
            }
        };
        Effect::watch(move || html.track(), refocus, true);
        view! {
            {move || is_offline.get().then(|| view! { <p class="notice failed offline" role="alert">{offline().message}</p> })}
            <div class="served" id=id() tabindex="-1" on:submit=submit inner_html=move || html.get()></div>
        }
        .into_any()
    };
    live(move || here.read().query(), load, show)
}
