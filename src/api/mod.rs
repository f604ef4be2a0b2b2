//! HTTP. A handler reads the published view, or parses a request into a command for the broker;
//! it changes nothing itself, since it can be dropped at any await.

pub mod access;
mod app;
mod dashboard;
mod error;
mod extract;
mod lease_token;
pub mod listen;
mod metrics;
mod render;
mod routes;
mod spec;
mod terms;
mod trace;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::http::{Method, StatusCode, Uri};
use axum::response::Response;
use tower::Service;
use tower::layer::layer_fn;
use utoipa_swagger_ui::SwaggerUi;

use self::access::Gate;
pub use self::app::App;
use self::error::ApiError;
use crate::wire::ProblemCode;

/// A route, or what wraps one. Unlike axum's middleware, a plain service allocates nothing.
trait Endpoint:
    Service<Request, Response = Response, Error = Infallible, Future: Send + 'static>
    + Clone
    + Send
    + Sync
    + 'static
{
}

impl<S> Endpoint for S where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send + 'static>
        + Clone
        + Send
        + Sync
        + 'static
{
}

pub fn router(app: Arc<App>, gate: Gate) -> Router {
    let (router, document) = routes::all().split_for_parts();
    // Without this the page would show a badge fetched from another host.
    let offline = utoipa_swagger_ui::Config::from("/openapi.json").validator_url("none");
    let docs = SwaggerUi::new("/docs").url("/openapi.json", spec::complete(document));
    // It lasts as long as the server, and counting references would cost every request.
    let gate: &Gate = Box::leak(Box::new(gate));
    router
        .merge(dashboard::routes())
        .merge(docs.config(offline))
        // Every route goes above this line. A mistaken path or method is told so, whoever calls.
        .route_layer(layer_fn(|route| trace::around(gate.before(route))))
        .fallback(no_such_route.layer(layer_fn(trace::around)))
        .method_not_allowed_fallback(no_such_method.layer(layer_fn(trace::around)))
        .with_state(app)
}

async fn no_such_route(uri: Uri) -> ApiError {
    ApiError::new(
        ProblemCode::NotFound,
        format!("There is no route {}. /docs lists them all.", uri.path()),
    )
}

async fn no_such_method(method: Method, uri: Uri) -> ApiError {
    let detail =
        format!("{} does not take {method}. The Allow header says what it takes.", uri.path());
    ApiError::invalid(detail).with_status(StatusCode::METHOD_NOT_ALLOWED)
}
