//! Staff's pages, and a merchant's way of asking them for a recovery.

pub mod console;
pub mod recovery;
pub mod request;
mod search;

use infi_domain::view::Merchant;
use leptos::prelude::*;

use crate::place::{ACCOUNT, Place};

fn page_of(merchant: &Merchant, path: &'static str) -> Place {
    Place::parse(path, "").with(ACCOUNT, &merchant.merchant_id)
}

/// Another account is another document, with its own menu and banner.
fn enter(class: &'static str, place: Place, label: impl ToString) -> AnyView {
    view! { <a class=class href=place.href() rel="external">{label.to_string()}</a> }.into_any()
}
