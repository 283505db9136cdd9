//! Pagamentos.

mod drawer;

use infi_domain::format;
use infi_domain::view::{Transaction, TransactionFilter};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

use crate::failure::Failure;
use crate::layout;
use crate::place::{self, Place};
use crate::ui::{
    Drawer, Listed, Listing, QueryForm, Tone, badge, empty_state, link, listing, search_box, tabs, time_ago,
    transaction_badge,
};

/// The query value that opens the drawer.
pub const TRANSACTION: &str = "transacao";
pub const KIND: &str = "tipo";
pub const UNNOTIFIED: &str = "nao-notificados";
const KINDS: [(&str, &str); 4] =
    [("", "Todos"), ("pix_in", "Pix recebidos"), ("withdrawal", "Saques"), (UNNOTIFIED, "Não notificados")];

#[server(prefix = "/fn", endpoint = "payments/list", input = Json)]
async fn list_payments(
    account: Option<String>,
    filter: TransactionFilter,
    keep: Vec<String>,
) -> Result<Listing<Transaction>, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok(Listing::new(
        engine.payments().transactions(&scope, &filter).await?,
        engine.payments().these_transactions(&scope, &keep).await?,
    ))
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
    let open = Memo::new(move |_| here.read().get(TRANSACTION));
    let search = search_box(filtered, "busca", "transactionId, eventId, endToEndId ou externalRef");
    let content = vec![
        tabs(filtered, KIND, "Tipo", KINDS.to_vec()),
        view! { <QueryForm here=filtered keep=KIND>{search}</QueryForm> }.into_any(),
        listing(filtered, filter_at, list_payments, move |rows, place| table(rows, place, open)),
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

impl Listed for Transaction {
    const NO_MATCH: &'static str = "Nenhum pagamento com estes filtros";

    fn id(&self) -> String {
        self.transaction_id.clone()
    }

    fn none_yet() -> AnyView {
        empty_state("Nenhum pagamento ainda", "Os Pix recebidos e os saques aparecem aqui assim que acontecem.", None)
    }
}

fn table(rows: Signal<Vec<Transaction>>, here: StoredValue<Place>, open: Memo<String>) -> AnyView {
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
                <For each=move || rows.get() key=version children=move |payment| row(payment, here, open) />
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
