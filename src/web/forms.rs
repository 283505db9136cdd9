//! Makes server functions answer properly: with their problem's status, and without JavaScript.
//!
//! A plain form post gets a 303 back to its page. The result and what was typed wait in the session, to be
//! shown once.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use infi_app::Flash;
use infi_app::server::{FLASH, local_path};
use infi_domain::problem::Problem;
use parking_lot::Mutex;
use tower_sessions::Session;

use crate::api::read_body;

/// A section is sent its last result, which may be a command that holds a whole payload.
const FORM_BYTES: usize = 2 << 20;
/// How much of a form is kept in the session, which even a stranger has.
const TYPED_BYTES: usize = 16 * 1024;

/// A signed-in browser's post: its cookie, the function and the fields.
type Post = (Option<HeaderValue>, String, Bytes);
/// Where the function sends the browser, and its result.
type Outcome = (Option<String>, Result<String, Problem>);

/// Without JavaScript nothing stops a double click, so the second post joins the first.
#[derive(Clone, Default)]
pub struct InFlight(Arc<Mutex<HashMap<Post, Shared<BoxFuture<'static, Outcome>>>>>);

pub async fn answer(State(in_flight): State<InFlight>, session: Session, request: Request, next: Next) -> Response {
    if request.method().is_safe() || !request.uri().path().starts_with("/fn/") {
        return next.run(request).await;
    }
    let (mut parts, body) = request.into_parts();
    let body = match read_body(body, FORM_BYTES).await {
        Ok(body) => body,
        Err(problem) => return refusal(problem),
    };
    // Seeing that header, the library would redirect by itself, with the error in a forgeable query.
    let wants_page =
        parts.headers.remove(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    let (endpoint, referer) = (parts.uri.path().to_owned(), parts.headers.get(header::REFERER).cloned());
    let post = (parts.headers.get(header::COOKIE).cloned(), endpoint.clone(), body.clone());
    let response = next.run(Request::from_parts(parts, Body::from(body.clone())));
    if !wants_page {
        let response = response.await;
        return if response.status().is_success() { response } else { refusal(problem_in(response).await) };
    }

    let running = async move { outcome(response.await).await };
    let (destination, result) =
        if endpoint.starts_with("/fn/session") { running.await } else { in_flight.once(post, running).await };
    if let (Some(destination), Ok(_)) = (&destination, &result) {
        return Redirect::to(destination).into_response();
    }
    if session.insert(FLASH, Flash::new(endpoint, &body[..body.len().min(TYPED_BYTES)], result)).await.is_err() {
        return refusal(Problem::unavailable());
    }
    let page = referer.and_then(|referer| url::Url::parse(referer.to_str().ok()?).ok());
    Redirect::to(page.as_ref().map_or("/", |page| local_path(&page[url::Position::BeforePath..]))).into_response()
}

impl InFlight {
    async fn once(&self, post: Post, running: impl Future<Output = Outcome> + Send + 'static) -> Outcome {
        let start = || {
            let (in_flight, post) = (self.clone(), post.clone());
            // A task of its own, as the browser drops the first post when it sends the second.
            let task = tokio::spawn(running);
            let finish = tokio::spawn(async move {
                let outcome = task.await;
                in_flight.0.lock().remove(&post);
                outcome
            });
            finish
                .map(|joined| joined.flatten().unwrap_or_else(|_| (None, Err(Problem::unavailable()))))
                .boxed()
                .shared()
        };
        let shared = self.0.lock().entry(post.clone()).or_insert_with(start).clone();
        shared.await
    }
}

async fn outcome(response: Response) -> Outcome {
    let destination = response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()).map(str::to_owned);
    if !response.status().is_success() {
        return (None, Err(problem_in(response).await));
    }
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    (destination, Ok(String::from_utf8_lossy(&body).into_owned()))
}

/// The library answers 500 for every error, with our problem as the body.
async fn problem_in(response: Response) -> Problem {
    let status = response.status();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_else(|_| match status.is_client_error() {
        true => Problem::not_found("Esta ação não existe. Recarregue a página."),
        false => Problem::unavailable(),
    })
}

fn refusal(problem: Problem) -> Response {
    (StatusCode::from_u16(problem.status).unwrap_or(StatusCode::BAD_REQUEST), Json(problem)).into_response()
}
