use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::*;

#[derive(Clone, Debug)]
pub struct Received {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn has_infi_signature(&self, secret: &Value) -> bool {
        super::peer::infi_signature(&text(secret), self.header("x-infi-timestamp"), self.body.as_bytes())
            == self.header("x-infi-signature")
    }

    pub fn has_standard_signature(&self, secret: &Value) -> bool {
        standardwebhooks::Webhook::new(&text(secret)).unwrap().verify(self.body.as_bytes(), &self.headers).is_ok()
    }
}

/// A merchant's server, with its own log.
#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    pub port: u16,
    log: Arc<Mutex<Vec<Received>>>,
    status: watch::Sender<u16>,
}

impl Receiver {
    /// As a status, it holds each request until another status is set.
    pub const HANG: u16 = 0;

    pub async fn answering(status: u16) -> Self {
        let status = watch::Sender::new(status);
        let current = status.subscribe();
        let answer = move |_| {
            let mut current = current.clone();
            async move { StatusCode::from_u16(*current.wait_for(|status| *status != Self::HANG).await.unwrap()).unwrap() }
        };
        Self { status, ..Self::with(answer).await }
    }

    pub async fn with<R: IntoResponse, F: Future<Output = R> + Send>(
        answer: impl Fn(Received) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, log) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<Received>>>::default());
        let writing = log.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: String| -> Response {
            let received = Received { uri: uri.to_string(), headers, body };
            writing.lock().push(received.clone());
            answer(received).await.into_response()
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url: format!("http://127.0.0.1:{port}/hook"), port, log, status: watch::Sender::new(200) }
    }

    pub fn answer(&self, status: u16) {
        self.status.send_replace(status);
    }

    pub fn log(&self) -> Vec<Received> {
        self.log.lock().clone()
    }

    pub fn event_ids(&self) -> Vec<Value> {
        self.log.lock().iter().map(|received| received.header("x-infi-event-id").into()).collect()
    }

    pub fn count(&self) -> usize {
        self.log.lock().len()
    }

    /// Waits for the request with this number, counted from 1.
    pub async fn request(&self, number: usize) -> Received {
        eventually(&format!("request {number}"), async || self.log.lock().get(number - 1).cloned()).await
    }
}

/// A server that speaks bytes. `serve` gets each connection once a request has come on it.
pub async fn raw_server<F: Future<Output = std::io::Result<()>> + Send>(
    serve: impl Fn(TcpStream) -> F + Clone + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let serve = serve.clone();
            tokio::spawn(
                async move { if stream.read(&mut [0; 8192]).await? > 0 { serve(stream).await } else { Ok(()) } },
            );
        }
    });
    url
}

/// A port that refuses connections for as long as the socket is kept.
pub fn free_port() -> (u16, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (socket.local_addr().unwrap().port(), socket)
}
