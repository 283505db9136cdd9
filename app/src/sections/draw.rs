//! Draws a section. Each one asks the engine as the caller, so each authorises for itself.

use leptos::prelude::*;

use super::Section;
use crate::failure::Failure;
use crate::place::{AUDIT, HISTORY, OVERVIEW, Place, RECOVERY, SIGN_IN, SUPPORT, WEBHOOKS};
use crate::state::{Flash, State};
use crate::{account, history, overview, server, sign_in, support, webhooks};

pub async fn draw(section: Section, query: &str, flash: Option<Flash>) -> Result<String, Failure> {
    let mut visit = server::visit().ok_or_else(infi_domain::problem::Problem::unavailable)?;
    visit.prepare_page(&server::engine(), query).await?;
    visit.page.flash = flash;
    let state = State::new(visit.page);
    provide_context(state);
    let at = |path| Place::parse(path, query);
    let view = match section {
        Section::SignIn => sign_in::forms(at(SIGN_IN)).await?,
        Section::Alerts => overview::alerts::banner().await.unwrap_or_else(|_| ().into_any()),
        Section::Overview => overview::overview(at(OVERVIEW)).await?,
        Section::FurtherFilters => history::further::fields(at(HISTORY)).await?,
        Section::HistoryTools => history::toolbar::toolbar(at(HISTORY)).await?,
        Section::DeliveryTool => history::tools::tool(at(HISTORY)).await?,
        Section::ResendInOrder => history::in_order::in_order(at(HISTORY)).await?,
        Section::RecoveryRequest => support::request::request().await?,
        Section::Webhooks => webhooks::cards::cards().await?,
        Section::WebhookEditor => webhooks::drawer::drawer(at(WEBHOOKS)).await?,
        Section::Keys => account::keys::keys().await?,
        Section::Team => account::team::team().await?,
        Section::Audit => account::audit::audit(at(AUDIT)).await?,
        Section::Profile => account::profile::profile().await?,
        Section::Console => support::console::console(at(SUPPORT)).await?,
        Section::NewMerchant => support::console::new_account().into_any(),
        Section::RecoveryForm => support::recovery::form(at(RECOVERY)).await?,
        Section::Recoveries => support::recovery::list().await?,
    };
    Ok(view.to_html())
}
