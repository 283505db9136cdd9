//! Histórico de entregas.

mod drawer;
mod filters;
mod list;
mod timeline;

use leptos::prelude::*;

use crate::layout::Heading;
use crate::place::{self, Place};
use crate::state::state;
use crate::ui::Drawer;

/// The query value that opens the drawer.
pub const DELIVERY: &str = "entrega";

pub fn page() -> AnyView {
    let here = Place::current(place::HISTORY);
    let filtered = Memo::new(move |_| here.read().without(&[DELIVERY]));
    let lead = format!("Tudo o que foi enviado aos seus servidores nos últimos {}.", state().retention());
    view! {
        <div class="page">
            <Heading title="Histórico de entregas" lead=lead />
            {filters::filters(filtered)} {list::list(here, filtered)}
        </div>
        <Drawer here=here name=DELIVERY title="Detalhes da entrega" content=drawer::content />
    }
    .into_any()
}
