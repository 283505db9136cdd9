//! Errors as JSON.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use infi_domain::problem::Problem;
use serde::Serialize;
use utoipa::ToSchema;

pub type Reply<T> = Result<T, Refusal>;

pub struct Refusal(pub Problem);

impl<E: Into<Problem>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

#[derive(Serialize, ToSchema)]
pub struct Error {
    /// A sentence in Portuguese that names the cause.
    error: String,
    /// A stable name for the cause, in snake case.
    code: String,
    /// With `pending_deliveries`: how many the change would end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<i64>,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Problem { status, code, message, retry_after_seconds, pending } = self.0;
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
        let mut response = (status, Json(Error { error: message, code, pending })).into_response();
        response.headers_mut().extend(retry_after_seconds.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
