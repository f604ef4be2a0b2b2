//! The one client that every server is measured with: a connection, and no more work than it must do.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub struct Line {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl Line {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: Vec::with_capacity(4096) })
    }

    /// The body of a reply that must be a success. `target` is a method and a path.
    pub async fn http(&mut self, target: &str, headers: &str, body: &str) -> Result<&str> {
        self.send(target, headers, body).await?;
        self.buffer.clear();
        let head = loop {
            self.fill().await?;
            if let Some(end) = self.buffer.windows(4).position(|bytes| bytes == b"\r\n\r\n") {
                break end + 4;
            }
        };
        let mut fields =
            str::from_utf8(&self.buffer[..head])?.lines().filter_map(|line| line.split_once(": "));
        let length = fields.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
        let length: usize = length.context("no Content-Length")?.1.parse()?;
        while self.buffer.len() < head + length {
            self.fill().await?;
        }
        let body = str::from_utf8(&self.buffer[head..])?;
        ensure!(self.buffer.starts_with(b"HTTP/1.1 2"), "{target} was refused: {body}");
        Ok(body)
    }

    /// Sends a request, and leaves its reply unread.
    pub async fn send(&mut self, target: &str, headers: &str, body: &str) -> Result<()> {
        self.buffer.clear();
        write!(self.buffer, "{target} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}")?;
        write!(self.buffer, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        Ok(self.stream.write_all(&self.buffer).await?)
    }

    /// A Redis command whose reply must be the one line `expected`.
    pub async fn redis(&mut self, command: &str, expected: &str) -> Result<()> {
        self.buffer.clear();
        write!(self.buffer, "{command}\r\n")?;
        self.stream.write_all(&self.buffer).await?;
        self.buffer.clear();
        while !self.buffer.ends_with(b"\r\n") {
            self.fill().await?;
        }
        ensure!(self.buffer.trim_ascii() == expected.as_bytes(), "{command} was refused");
        Ok(())
    }

    async fn fill(&mut self) -> Result<()> {
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server hung up");
        Ok(())
    }
}

/// The first string under `name`. Parsing the whole reply would take CPU from the server.
pub fn field<'a>(json: &'a str, name: &str) -> Result<&'a str> {
    let rest = json.split_once(&format!("\"{name}\":\"")).map(|(_, rest)| rest);
    Ok(rest
        .and_then(|rest| rest.split_once('"'))
        .with_context(|| format!("no {name} in {json}"))?
        .0)
}
