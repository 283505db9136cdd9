//! Merchants, their API keys, and links into their dashboard.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use infi_domain::access::role::Role;
use infi_domain::view::{Merchant, NewKey};
use infi_engine::Engine;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Authenticated, JsonBody, Scoped};
use super::reply::Reply;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewMerchant {
    #[schema(pattern = "^[A-Za-z0-9_.:@-]{1,100}$")]
    merchant_id: String,
    #[schema(min_length = 1, max_length = 200)]
    name: String,
    opening_balance_cents: Option<i64>,
}

/// Add a merchant
#[utoipa::path(post, path = "/v1/merchants", tag = "Platform", request_body = NewMerchant,
    responses((status = 201, description = "Added", body = Merchant)))]
pub async fn add_merchant(
    State(engine): State<Engine>,
    Authenticated(caller): Authenticated,
    JsonBody(new): JsonBody<NewMerchant>,
) -> Reply<(StatusCode, Json<Merchant>)> {
    caller.platform()?;
    let opening_balance = new.opening_balance_cents.unwrap_or(0);
    Ok((
        StatusCode::CREATED,
        Json(engine.merchants().add_merchant(&caller, &new.merchant_id, &new.name, opening_balance).await?),
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyName {
    #[schema(max_length = 100)]
    name: Option<String>,
}

/// Make an API key for a merchant
///
/// The key is shown this once, and stored hashed.
#[utoipa::path(post, path = "/v1/api-keys", tag = "Platform", request_body = Option<KeyName>,
    responses((status = 201, description = "Made", body = NewKey)))]
pub async fn add_api_key(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    JsonBody(key): JsonBody<KeyName>,
) -> Reply<(StatusCode, Json<NewKey>)> {
    scope.caller().platform()?;
    Ok((StatusCode::CREATED, Json(engine.api_keys().add_api_key(&scope, &key.name.unwrap_or_default()).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPortalLink {
    /// Who is signing in, as it will appear in the audit log.
    #[schema(min_length = 1, max_length = 254)]
    actor: String,
    /// `viewer`, `member` (the default) or `admin`.
    #[schema(pattern = "^(viewer|member|admin)$")]
    role: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct PortalLink {
    url: String,
}

/// Make a sign-in link
///
/// It is good once, within 5 minutes, for an hour's sign-in.
#[utoipa::path(post, path = "/v1/portal-links", tag = "Platform", request_body = NewPortalLink,
    responses((status = 201, description = "Made", body = PortalLink)))]
pub async fn add_portal_link(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    JsonBody(new): JsonBody<NewPortalLink>,
) -> Reply<(StatusCode, Json<PortalLink>)> {
    let role = new.role.map(|role| role.parse()).transpose()?.unwrap_or(Role::Member);
    Ok((StatusCode::CREATED, Json(PortalLink { url: engine.sign_ins().portal_link(&scope, &new.actor, role).await? })))
}
