//! Accepting connections, and bounding what each may take.
//!
//! `axum::serve` would wait for ever on a half-sent header, and accept until no file can be opened.

mod line;
mod room;
mod socket;
mod tls;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use nix::sys::socket::{Backlog, listen};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower::Service;

pub use self::line::{Connection, Line};
pub use self::room::Room;
pub use self::socket::Socket;
pub use self::tls::tls_acceptor;
use super::App;
use crate::limits;

pub struct Listeners {
    pub port: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub socket: Option<Socket>,
    pub room: Room,
}

impl Listeners {
    pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
        let port = TcpListener::bind(address)?;
        // With the standard backlog of 128, a burst makes the callers behind it wait for seconds.
        listen(&port, Backlog::MAXCONN)?;
        port.set_nonblocking(true)?;
        Ok(port)
    }

    pub fn url(&self) -> io::Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.port.local_addr()?))
    }
}

/// Serves until the app is stopped and the replies under way have left.
pub async fn serve(listeners: Listeners, router: Router, app: &App) -> io::Result<()> {
    let Listeners { port, tls, socket, mut room } = listeners;
    let mut port = tokio::net::TcpListener::from_std(port)?;
    let mut unix = socket.as_ref().map(Socket::register).transpose()?;
    let connections = GracefulShutdown::new();
    let session = |line| Session { line, router: router.clone(), watcher: connections.watcher() };
    let accepting = async {
        loop {
            let on_socket = async {
                let (listener, admins) = unix.as_mut()?;
                Some((Listener::accept(listener).await.0, *admins))
            };
            tokio::select! {
                Some((stream, admins)) = on_socket => {
                    room.admit(|line| session(line).over_socket(stream, admins)).await;
                }
                (stream, _) = Listener::accept(&mut port) => {
                    stream.set_nodelay(true).ok();
                    match tls.clone() {
                        Some(tls) => room.admit(|line| session(line).over_tls(stream, tls)).await,
                        None => room.admit(|line| session(line).over(stream)).await,
                    }
                }
            }
        }
    };
    tokio::select! {
        () = accepting => {}
        () = app.stopped() => {}
    }
    drop((port, unix, socket));
    timeout(limits::SHUTDOWN, connections.shutdown()).await.ok();
    Ok(())
}

/// The requests of one connection.
struct Session {
    line: Arc<Line>,
    router: Router,
    watcher: Watcher,
}

impl Session {
    async fn over(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let Self { line, router, watcher } = self;
        let service = service_fn(move |mut request: hyper::Request<_>| {
            line.note_use();
            request.extensions_mut().insert(line.clone());
            router.clone().call(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits::REQUEST_TIME)
            .max_header_size(limits::HEAD_BYTES)
            .max_buf_size(limits::HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        watcher.watch(connection).await.ok();
    }
}
