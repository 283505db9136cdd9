//! Runs all of a page's reactive work inside its request's own task.
//!
//! Leptos spawns a task for each resource and effect. On a runtime with several threads they race: a signal
//! that is read while another thread writes it looks disposed, and about one page in three hundred panics.

use any_spawner::{CustomExecutor, Executor};
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use futures_util::{StreamExt, stream};
use leptos::prelude::Owner;
use tokio::sync::mpsc;

tokio::task_local! {
    static SPAWNED: mpsc::UnboundedSender<BoxFuture<'static, ()>>;
}

struct WithinRequest;

impl CustomExecutor for WithinRequest {
    fn spawn(&self, work: BoxFuture<'static, ()>) {
        match SPAWNED.try_with(Clone::clone) {
            Ok(request) => drop(request.send(work)),
            Err(_) => drop(tokio::spawn(work)),
        }
    }

    fn spawn_local(&self, work: LocalBoxFuture<'static, ()>) {
        tokio::task::spawn_local(work);
    }

    fn poll_local(&self) {}
}

/// It must come before Leptos sets its own.
pub fn install() {
    Executor::init_custom_executor(WithinRequest).expect("Leptos has no executor yet");
}

pub async fn render(request: Request, next: Next) -> Response {
    let (sender, mut spawned) = mpsc::unbounded_channel();
    let spawned = stream::poll_fn(move |context| spawned.poll_recv(context)).for_each_concurrent(None, |work| work);
    // The body is still being drawn as it is read.
    let whole = async {
        let (parts, body) = next.run(request).await.into_parts();
        Response::from_parts(parts, Body::from(to_bytes(body, usize::MAX).await.unwrap_or_default()))
    };
    let both = async {
        tokio::select! {
            response = whole => response,
            () = spawned => unreachable!("the sender lives as long as this"),
        }
    };
    let mut both = std::pin::pin!(SPAWNED.scope(sender, both));
    std::future::poll_fn(|context| {
        let polled = both.as_mut().poll(context);
        // A page leaves its owner on the thread. A server function would adopt it, and be disposed of with it.
        if let Some(page) = Owner::current() {
            page.unset();
        }
        polled
    })
    .await
}
