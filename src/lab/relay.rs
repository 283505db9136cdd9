//! A bare axum and reqwest relay: the most that a sender on these libraries could do.

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::post;

pub async fn run(to: String) -> anyhow::Result<()> {
    let client = crate::peer::http_client();
    let forward = async move |Path(path): Path<String>, body: Bytes| {
        tokio::spawn(client.post(format!("{to}/{path}")).body(body).send());
        StatusCode::ACCEPTED
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    Ok(axum::serve(listener, axum::Router::new().route("/{*path}", post(forward))).await?)
}
