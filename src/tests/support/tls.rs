use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};

pub use super::peer::Authority;

impl Authority {
    /// Puts TLS in front of a plain port, and gives the new one.
    pub async fn front(&self, name: &str, last_year: i32, plain_port: u16) -> u16 {
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(self.server(name, last_year)));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let accepting = acceptor.accept(stream);
                tokio::spawn(async move {
                    let mut plain = TcpStream::connect(("127.0.0.1", plain_port)).await?;
                    tokio::io::copy_bidirectional(&mut accepting.await?, &mut plain).await
                });
            }
        });
        port
    }
}
