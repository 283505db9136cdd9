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

use crate::failure::Failure;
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
async fn draw_section(section: Section, query: String, flash: Option<Flash>) -> Result<String, Failure> {
    Box::pin(draw::draw(section, &query, flash)).await
}

/// Whether drawing it again would take away a focus or a selection.
fn is_in_use(id: &str) -> bool {
    let holds = |node: Option<web_sys::Node>| {
        document().get_element_by_id(id).is_some_and(|section| section.contains(node.as_ref()))
    };
    let selection = window().get_selection().ok().flatten().filter(|selection| !selection.is_collapsed());
    let in_use =
        format!("#{id} :is(input:focus, select:focus, a:focus-visible, button:focus-visible, :active, details[open])");
    holds(selection.and_then(|selection| selection.anchor_node()))
        || matches!(document().query_selector(&in_use), Ok(Some(_)))
}

pub fn section(section: Section, here: Signal<Place>) -> AnyView {
    let (state, navigate) = (state(), StoredValue::new(use_navigate()));
    let id = move || format!("section-{}", section as u8);
    let flash = StoredValue::new(state.page.with_value(|page| page.flash.clone()));
    let (drawn_after, has_posted) = (StoredValue::new(0), StoredValue::new(false));

    let load = move |_, query: String, shown: Option<String>| {
        let posts = state.posts.get_value();
        let is_current = drawn_after.try_get_value() == Some(posts);
        let kept = shown.clone().filter(|_| is_current && (!section.is_live() || is_in_use(&id())));
        async move {
            if let Some(kept) = kept {
                return Ok(kept);
            } else if shown.is_none() && cfg!(feature = "hydrate") {
                flash.try_set_value(None);
            }
            let html = draw_section(section, query, flash.try_get_value().flatten()).await?;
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
            flash.try_set_value(Some(result));
            has_posted.try_set_value(true);
            if let Some(page) = next_page {
                navigate.try_with_value(|navigate| {
                    navigate(&page, NavigateOptions { scroll: false, ..NavigateOptions::default() })
                });
            }
            state.posted();
        });
    };
    live(
        move || here.read().query(),
        load,
        move |_, html: Signal<String>| {
            // Drawing it again drops the focus, so it goes to the form's answer, which screen readers then read.
            let refocus = move |(): &(), _: Option<&()>, _| {
                if has_posted.try_update_value(std::mem::take) == Some(true) {
                    focus_soon(vec![format!("#{} .answer", id()), format!("#{}", id())]);
                }
            };
            Effect::watch(move || html.track(), refocus, false);
            view! { <div class="served" id=id() tabindex="-1" on:submit=submit inner_html=move || html.get()></div> }
                .into_any()
        },
    )
}
