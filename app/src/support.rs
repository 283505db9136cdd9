//! Where staff choose a merchant.

use infi_domain::view::Merchant;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

use crate::failure::Failure;
use crate::layout::Heading;
use crate::place::{self, Place};
use crate::ui::{QueryForm, live, search_box};

#[server(prefix = "/fn", endpoint = "support/merchants", input = Json)]
async fn find_merchants(search: String) -> Result<Vec<Merchant>, Failure> {
    let (engine, caller) = crate::server::caller()?;
    Ok(engine.find_merchants(&caller, &search).await?)
}

pub fn page() -> AnyView {
    let here = Place::current(place::SUPPORT);
    let search = move || here.read().get("busca");
    let row = |merchant: Merchant| {
        let href = Place::parse(place::HISTORY, "").with(place::ACCOUNT, &merchant.merchant_id).href();
        view! { <li><a href=href rel="external">{merchant.name}</a> <code>{merchant.merchant_id}</code></li> }
    };
    let rows = move |_, found: Signal<Vec<Merchant>>| {
        view! { <ul class="rows">{found.get().into_iter().map(row).collect_view()}</ul> }.into_any()
    };
    view! {
        <div class="page">
            <Heading title="Suporte" lead="Abra as páginas de qualquer conta, com os dados pessoais mascarados." />
            <QueryForm here=here>{search_box("busca", "Nome ou id da conta", search)}</QueryForm>
            {live(search, |_, search, _| find_merchants(search), rows)}
        </div>
    }
    .into_any()
}
