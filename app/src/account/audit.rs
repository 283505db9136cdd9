//! Auditoria.

use infi_domain::format;
use infi_engine::AuditEntry;
use leptos::prelude::*;

use crate::failure::Failure;
use crate::place::Place;
use crate::server;
use crate::state::state;
use crate::ui::{empty_state, pager};

pub async fn audit(here: Place) -> Result<AnyView, Failure> {
    let (engine, caller) = server::caller()?;
    let is_whole = caller.role().is_staff() && state().account().is_none();
    let page = match is_whole {
        true => engine.audit().whole_audit_log(&caller, &here.get("cursor")).await?,
        false => engine.audit().audit_log(&server::page_scope().await?.1, &here.get("cursor")).await?,
    };
    if page.items.is_empty() {
        return Ok(empty_state("Nada registrado ainda", "Acessos, reenvios e mudanças aparecem aqui.", None));
    }
    let row = |entry: AuditEntry| {
        let staff = entry.role.is_staff().then(|| view! { " " <span class="tag">"equipe INFI"</span> });
        let account = entry.merchant.filter(|_| is_whole).map(|name| format!("{name} · "));
        view! {
            <tr>
                <td><b>{entry.action}</b></td> <td class="wrap detail">{account} {entry.detail}</td>
                <td class="actor">{entry.actor} {staff}</td> <td class="when">{format::moment(entry.at)}</td>
            </tr>
        }
    };
    let table = view! {
        <table class="list audit">
            <thead><tr><th>"Ação"</th> <th>"Detalhe"</th> <th>"Quem"</th> <th>"Quando"</th></tr></thead>
            <tbody>{page.items.into_iter().map(row).collect_view()}</tbody>
        </table>
        {pager(&here, page.next_cursor)}
    };
    Ok(table.into_any())
}
