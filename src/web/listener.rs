//! Accepts connections. `axum::serve` would let a client take for ever over its headers.

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

/// It also closes a connection that stays idle this long between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
const HEADER_BYTES: usize = 64 * 1024;
/// Long enough for a resend that has just started.
const LAST_REQUESTS: Duration = Duration::from_secs(10);

pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(HEADER_BYTES);
    // Turns every route into a service now, instead of on each request.
    let service = TowerToHyperService::new(router.with_state(()));
    let connections = GracefulShutdown::new();
    let mut stop = std::pin::pin!(stop);
    loop {
        let (stream, _) = tokio::select! {
            accepted = axum::serve::Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        stream.set_nodelay(true).ok();
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service.clone())));
    }
    drop(listener);
    tokio::time::timeout(LAST_REQUESTS, connections.shutdown()).await.ok();
}
