//! HTTP. A handler reads the published view, or parses a request into a command for the broker;
//! it changes nothing itself, since it can be dropped at any await.

mod access;
mod app;
mod error;
mod extract;
mod lease_token;
mod listen;
mod render;
mod routes;
mod spec;
mod terms;
mod trace;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_swagger_ui::SwaggerUi;

pub use self::app::App;
use self::error::ApiError;
pub use self::listen::serve;
use crate::limits;
use crate::wire::ProblemCode;

pub fn router(app: Arc<App>) -> Router {
    let (router, document) = routes::all().split_for_parts();
    // Without this the page would show a badge fetched from another host.
    let offline = utoipa_swagger_ui::Config::from("/openapi.json").validator_url("none");
    router
        .merge(
            SwaggerUi::new("/docs").url("/openapi.json", spec::complete(document)).config(offline),
        )
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method)
        .layer((
            middleware::from_fn(trace::request),
            CatchPanicLayer::custom(panicked),
            DefaultBodyLimit::max(limits::BODY_BYTES),
        ))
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

fn panicked(_: Box<dyn std::any::Any + Send>) -> Response {
    ApiError::unavailable("The server met a bug, which its log describes. Please report it.")
        .with_status(StatusCode::INTERNAL_SERVER_ERROR)
        .into_response()
}
