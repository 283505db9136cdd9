//! Just enough HTTP/1.1 for a driver and a receiver that cost almost nothing.

use std::io::{Error, ErrorKind, Result};
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

pub struct Message<'a> {
    /// A request's path, or a response's status.
    pub subject: &'a str,
    headers: &'a [u8],
    pub body: &'a [u8],
}

impl Message<'_> {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.split(|byte| *byte == b'\n').find_map(|line| {
            let (found, value) = line.split_at_checked(name.len())?;
            let value = value.strip_prefix(b":").filter(|_| found.eq_ignore_ascii_case(name.as_bytes()))?;
            str::from_utf8(value.trim_ascii()).ok()
        })
    }

    /// The text between `marker` and the next quote.
    pub fn text_after(&self, marker: &str) -> Option<&str> {
        let rest = &self.body[memchr::memmem::find(self.body, marker.as_bytes())? + marker.len()..];
        str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()
    }
}

pub struct Connection<S = TcpStream> {
    pub stream: S,
    buffer: Vec<u8>,
}

impl<S: AsyncRead + Unpin> Connection<S> {
    fn new(stream: S) -> Self {
        Self { stream, buffer: Vec::with_capacity(2048) }
    }

    /// Neither side pipelines, so each read holds one message.
    pub async fn read(&mut self) -> Result<Message<'_>> {
        self.buffer.clear();
        let mut bounds = None;
        loop {
            if self.stream.read_buf(&mut self.buffer).await? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            bounds = bounds.or_else(|| {
                let head = memchr::memmem::find(&self.buffer, b"\r\n\r\n")? + 4;
                let message = Message { subject: "", headers: &self.buffer[..head], body: &[] };
                Some((head, head + message.header("content-length").and_then(|n| n.parse().ok()).unwrap_or(0usize)))
            });
            if let Some((head, _)) = bounds.filter(|(_, end)| self.buffer.len() >= *end) {
                let (headers, body) = self.buffer.split_at(head);
                let subject = str::from_utf8(headers.split(|byte| *byte == b' ').nth(1).unwrap_or_default());
                return Ok(Message { subject: subject.map_err(Error::other)?, headers, body });
            }
        }
    }
}

impl Connection {
    pub async fn open(url: &str) -> Result<Self> {
        let stream = TcpStream::connect(url.trim_start_matches("http://")).await?;
        stream.set_nodelay(true).map(|()| Self::new(stream))
    }

    /// `head` is the request line and headers, each with its line end.
    pub async fn post(&mut self, head: &str, body: &str) -> Result<Message<'_>> {
        let request = format!(
            "{head}Host: lab\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        self.stream.write_all(request.as_bytes()).await?;
        self.read().await
    }
}

pub enum Reply {
    After(std::time::Duration, u16),
    /// Keeps the connection until the sender gives up.
    Never,
    HangUp,
}

pub type Handler = Arc<dyn Fn(&Message<'_>) -> Reply + Send + Sync>;

/// Starts a receiver, and gives its URL.
pub fn receiver(handler: Handler, tls: Option<rustls::ServerConfig>) -> Result<String> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(16_384)?;
    let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
    let tls = tls.map(|config| tokio_rustls::TlsAcceptor::from(Arc::new(config)));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (handler, tls) = (handler.clone(), tls.clone());
            tokio::spawn(async move {
                stream.set_nodelay(true)?;
                match tls {
                    Some(tls) => answer(Connection::new(tls.accept(stream).await?), handler).await,
                    None => answer(Connection::new(stream), handler).await,
                }
            });
        }
    });
    Ok(url)
}

async fn answer(mut connection: Connection<impl AsyncRead + AsyncWrite + Unpin>, handler: Handler) -> Result<()> {
    loop {
        match handler(&connection.read().await?) {
            Reply::After(pause, status) => {
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
                connection
                    .stream
                    .write_all(format!("HTTP/1.1 {status} OK\r\ncontent-length: 2\r\n\r\nok").as_bytes())
                    .await?;
            }
            Reply::Never => {}
            Reply::HangUp => return Ok(()),
        }
    }
}
