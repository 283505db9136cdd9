//! A paged list that stays live, but holds its rows still while it is being read.

use infi_domain::view::Page;
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{empty_state, live, pager, part};
use crate::failure::Failure;
use crate::place::Place;
use crate::state::state;

pub trait Listed: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    const NO_MATCH: &'static str;

    fn id(&self) -> String;
    fn none_yet() -> AnyView;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing<T> {
    page: Page<T>,
    has_newer: bool,
}

#[cfg(feature = "ssr")]
impl<T: Listed> Listing<T> {
    /// The page or, if the browser asked to keep rows, those rows, even if they have left the filter.
    pub fn new(mut page: Page<T>, kept: Vec<T>) -> Self {
        let ids: Vec<String> = kept.iter().map(T::id).collect();
        let has_newer = !kept.is_empty() && page.items.iter().any(|row| !ids.contains(&row.id()));
        if !kept.is_empty() {
            page.items = kept;
        }
        Self { page, has_newer }
    }
}

/// Whether adding or removing rows now would move something under the reader.
fn is_being_read() -> bool {
    let is_in_use = document().query_selector(".list:hover, .list:focus-within, .list :checked, .drawer");
    matches!(is_in_use, Ok(Some(_))) || window().scroll_y().unwrap_or(0.0) > 0.0
}

/// `fetch` takes the account, the filter and the ids of the rows to keep.
pub fn listing<F, T: Listed, Loading>(
    filtered: Memo<Place>,
    filter_at: fn(&Place) -> F,
    fetch: fn(Option<String>, F, Vec<String>) -> Loading,
    table: impl Fn(Signal<Vec<T>>, StoredValue<Place>) -> AnyView + Copy + Send + Sync + 'static,
) -> AnyView
where
    F: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    Loading: Future<Output = Result<Listing<T>, Failure>> + Send + 'static,
{
    let let_go = StoredValue::new(false);
    let load = move |account, filter, shown: Option<Listing<T>>| {
        let is_held = |shown: &Listing<T>| !shown.page.items.is_empty() && is_being_read();
        let held = shown.filter(|shown| let_go.try_update_value(std::mem::take) == Some(false) && is_held(shown));
        let loading = fetch(account, filter, held.iter().flat_map(|held| &held.page.items).map(T::id).collect());
        async move {
            let mut listing = loading.await?;
            if let Some(held) = held {
                listing.page.next_cursor = held.page.next_cursor;
            }
            Ok(listing)
        }
    };
    let show = move |_, listing: Signal<Listing<T>>| {
        let (place, rows) =
            (StoredValue::new(filtered.get()), Signal::derive(move || listing.read().page.items.clone()));
        let body = move |is_empty| match is_empty {
            false => table(rows, place),
            true if place.read_value().is_filtered() => no_match(T::NO_MATCH, place.read_value().path),
            true => T::none_yet(),
        };
        vec![
            offer(Signal::derive(move || listing.read().has_newer), let_go),
            part(listing, |listing| listing.page.items.is_empty(), body),
            part(listing, |listing| listing.page.next_cursor.clone(), move |next| pager(&place.read_value(), next)),
        ]
        .into_any()
    };
    live(move || filter_at(&filtered.read()), load, show)
}

fn no_match(title: &'static str, path: &'static str) -> AnyView {
    let hint = "A busca é pelo identificador inteiro, e diferencia maiúsculas de minúsculas.";
    empty_state(title, hint, Some((Place::at(path).href(), "Limpar filtros")))
}

/// It floats, so it moves nothing.
fn offer(has_newer: Signal<bool>, let_go: StoredValue<bool>) -> AnyView {
    let refresh = state().refresh;
    let show = move |_| {
        let_go.set_value(true);
        window().scroll_to_with_x_and_y(0.0, 0.0);
        refresh.notify();
    };
    view! {
        <div class="newer" hidden=move || !has_newer.get()>
            <button type="button" class="button small" on:click=show>"Mostrar novidades"</button>
        </div>
    }
    .into_any()
}
