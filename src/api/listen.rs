//! Accepting connections. `axum::serve` would wait for ever on a half-sent header.

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use super::App;
use crate::limits;

/// Serves until the app is stopped and the replies under way have left.
pub async fn serve(mut listener: TcpListener, router: Router, app: &App) {
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits::REQUEST_TIME);
    while let Ok((stream, _)) = app.unless_stopped(Listener::accept(&mut listener)).await {
        stream.set_nodelay(true).ok();
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
    drop(listener);
    tokio::time::timeout(limits::SHUTDOWN, connections.shutdown()).await.ok();
}
