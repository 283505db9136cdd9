//! Pagamentos.

mod drawer;

use infi_domain::format;
use infi_domain::view::{Page, Transaction, TransactionFilter};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

use crate::failure::Failure;
use crate::layout;
use crate::place::{self, Place};
use crate::ui::{
    Drawer, Held, QueryForm, Tone, badge, empty_state, link, live, pager, part, search_box, tabs, time_ago,
    transaction_badge,
};

/// The query value that opens the drawer.
pub const TRANSACTION: &str = "transacao";
pub const KIND: &str = "tipo";
pub const UNNOTIFIED: &str = "nao-notificados";
const KINDS: [(&str, &str); 4] =
    [("", "Todos"), ("pix_in", "Pix recebidos"), ("withdrawal", "Saques"), (UNNOTIFIED, "Não notificados")];

#[server(prefix = "/fn", endpoint = "payments/list", input = Json)]
async fn list_payments(account: Option<String>, filter: TransactionFilter) -> Result<Page<Transaction>, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok(engine.transactions(&scope, &filter).await?)
}

fn filter_at(place: &Place) -> TransactionFilter {
    let (r#type, unnotified) = match place.get(KIND) {
        kind if kind == UNNOTIFIED => (String::new(), "true".to_owned()),
        kind => (kind, String::new()),
    };
    TransactionFilter {
        r#type,
        unnotified,
        search: place.get("busca"),
        cursor: place.get("cursor"),
        ..TransactionFilter::default()
    }
}

pub fn page() -> AnyView {
    let here = Place::current(place::PAYMENTS);
    let filtered = Memo::new(move |_| here.read().without(&[TRANSACTION]));
    let search = search_box(filtered, "busca", "transactionId, eventId, endToEndId ou externalRef");
    let content = vec![
        tabs(filtered, KIND, "Tipo", KINDS.to_vec()),
        view! { <QueryForm here=filtered keep=KIND>{search}</QueryForm> }.into_any(),
        list(here, filtered),
    ];
    vec![
        layout::page(
            "Pagamentos",
            "Abra uma transação para ver os webhooks que ela disparou.".to_owned(),
            None,
            content,
        ),
        view! { <Drawer here=here name=TRANSACTION title="Detalhes do pagamento" content=drawer::content /> }
            .into_any(),
    ]
    .into_any()
}

/// The page, and how many new rows are held back while it is being read.
type Listing = (Page<Transaction>, usize);

fn updated_in_place(mut shown: Page<Transaction>, fresh: Page<Transaction>) -> Listing {
    let mut newer = 0;
    for row in fresh.items {
        match shown.items.iter_mut().find(|old| old.transaction_id == row.transaction_id) {
            Some(old) => *old = row,
            None => newer += 1,
        }
    }
    (shown, newer)
}

fn list(here: Memo<Place>, filtered: Memo<Place>) -> AnyView {
    let rows = Held::default();
    let open = Memo::new(move |_| here.read().get(TRANSACTION));
    let load = move |account, filter, shown: Option<Listing>| {
        let held = shown.filter(|(shown, _)| !shown.items.is_empty() && rows.is_holding());
        async move {
            let fresh = list_payments(account, filter).await?;
            Ok(match held {
                Some((shown, _)) => updated_in_place(shown, fresh),
                None => (fresh, 0),
            })
        }
    };
    live(
        move || filter_at(&filtered.read()),
        load,
        move |_, listing| {
            let place = StoredValue::new(filtered.get());
            let body =
                move |is_empty| if is_empty { nothing(&place.read_value()) } else { table(listing, place, open) };
            view! {
                {rows.offer(Signal::derive(move || listing.read().1 > 0))}
                {part(listing, |(page, _)| page.items.is_empty(), body)}
                {part(listing, |(page, _)| page.next_cursor.clone(), move |next| pager(&place.read_value(), next))}
            }
            .into_any()
        },
    )
}

fn nothing(here: &Place) -> AnyView {
    match here.is_filtered() {
        true => empty_state(
            "Nenhum pagamento com estes filtros",
            "A busca é pelo identificador inteiro, e diferencia maiúsculas de minúsculas.",
            Some((Place::at(place::PAYMENTS).href(), "Limpar filtros")),
        ),
        false => empty_state(
            "Nenhum pagamento ainda",
            "Os Pix recebidos e os saques aparecem aqui assim que acontecem.",
            None,
        ),
    }
}

fn table(listing: Signal<Listing>, here: StoredValue<Place>, open: Memo<String>) -> AnyView {
    let version = |row: &Transaction| (row.transaction_id.clone(), row.updated_at);
    view! {
        <table class="list payments">
            <thead>
                <tr>
                    <th class="number">"Valor"</th> <th>"Status"</th> <th>"Transação"</th> <th>"Pagador ou favorecido"</th>
                    <th>"Referência"</th> <th>"Criado"</th>
                </tr>
            </thead>
            <tbody>
                <For each=move || listing.read().0.items.clone() key=version children=move |payment| row(payment, here, open) />
            </tbody>
        </table>
    }
    .into_any()
}

/// Withdrawals are money going out.
pub fn amount(payment: &Transaction) -> String {
    let sign = if payment.r#type == "withdrawal" { -1 } else { 1 };
    payment.amount_cents.map_or_else(|| "—".to_owned(), |cents| format::money(sign * cents))
}

pub fn badges(payment: &Transaction) -> AnyView {
    (transaction_badge(&payment.status), payment.unnotified.then(|| badge(Tone::Pending, "Não notificado"))).into_any()
}

fn row(payment: Transaction, here: StoredValue<Place>, open: Memo<String>) -> AnyView {
    let (amount, badges, id) = (amount(&payment), badges(&payment), payment.transaction_id.clone());
    let (href, opener) = (here.read_value().with(TRANSACTION, &id).href(), Some(id.clone()));
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "—".to_owned());
    view! {
        <tr class:open=move || *open.read() == id>
            <td class="number amount"><b>{amount}</b></td>
            <td class="status">{badges}</td>
            <td class="clip transaction"><code>{link("cover", href, payment.transaction_id, opener)}</code></td>
            <td class="clip party">{or_dash(payment.payer.or(payment.beneficiary).and_then(|party| party.name))}</td>
            <td class="clip reference">{or_dash(payment.external_ref)}</td>
            <td class="when">{time_ago(payment.created_at)}</td>
        </tr>
    }
    .into_any()
}
