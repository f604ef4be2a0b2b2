//! A way to the server that misbehaves.

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use crate::support::Server;

#[derive(Clone, Copy)]
pub enum Mishap {
    /// The server acts, and its reply is lost.
    LostReply,
    /// Something else answers, with this status line and any headers.
    Answer(&'static str),
}

/// Gives an address whose first connections meet these mishaps. It lasts as long as the runtime.
pub async fn relay(server: &Server, mishaps: Vec<Mishap>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let upstream = server.url.trim_start_matches("http://").to_owned();
    tokio::spawn(async move {
        for mishap in mishaps.into_iter().map(Some).chain(std::iter::repeat(None)) {
            let (near, _) = listener.accept().await.unwrap();
            tokio::spawn(carry(near, TcpStream::connect(&upstream).await.unwrap(), mishap));
        }
    });
    address
}

async fn carry(
    mut near: TcpStream,
    mut far: TcpStream,
    mishap: Option<Mishap>,
) -> std::io::Result<()> {
    match mishap {
        None => copy_bidirectional(&mut near, &mut far).await.map(drop),
        Some(Mishap::LostReply) => {
            let (mut replies, mut requests) = far.split();
            tokio::select! {
                sent = tokio::io::copy(&mut near, &mut requests) => sent.map(drop),
                first = replies.read_u8() => first.map(drop),
            }
        }
        Some(Mishap::Answer(head)) => {
            near.read_u8().await?;
            let reply =
                format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: 6\r\n\r\n<html>");
            near.write_all(reply.as_bytes()).await?;
            near.read_to_end(&mut Vec::new()).await.map(drop)
        }
    }
}
