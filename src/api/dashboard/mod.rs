//! The dashboard: the files beside this one, served as they are written. It calls only the API.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::ApiError;
use super::extract::Path;
use crate::wire::ProblemCode;

/// Nothing from another host, nothing inline, no string taken for markup, and no framing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($kind:literal: $($name:literal)+;)+) => { &[$($(($name, $kind, include_str!($name)),)+)+] };
}

/// The name, media type and content of each.
const ASSETS: &[(&str, &str, &str)] = assets! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8":
        "styles/cards.css" "styles/cluster.css"
        "styles/leases.css" "styles/links.css" "styles/page.css"
        "styles/theme.css";
    "text/javascript; charset=utf-8":
        "actions.js" "api.js" "colours.js" "dialog.js" "dom.js" "feeds.js" "graph.js" "main.js"
        "parts.js" "state.js" "words.js"
        "panels/cards.js" "panels/cluster.js"
        "panels/gauges.js" "panels/header.js" "panels/matrix.js"
        "panels/notices.js" "panels/preview.js" "panels/queue.js" "panels/summary.js"
        "panels/timeline.js" "panels/topology.js" "panels/usage.js";
};

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = async || file("text/html; charset=utf-8", include_str!("index.html"));
    Router::new().route("/", get(page)).route("/assets/{*name}", get(asset))
}

async fn asset(Path(wanted): Path<String>) -> Result<Response, ApiError> {
    let (_, kind, content) = ASSETS.iter().find(|(name, ..)| *name == wanted).ok_or_else(|| {
        ApiError::new(ProblemCode::NotFound, "The dashboard has no such file. Reload the page.")
    })?;
    Ok(file(kind, content))
}

fn file(kind: &'static str, content: &'static str) -> Response {
    let headers = [
        (CONTENT_TYPE, kind),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // After an upgrade, old modules must not meet new ones.
        (CACHE_CONTROL, "no-cache"),
    ];
    (headers, content).into_response()
}
