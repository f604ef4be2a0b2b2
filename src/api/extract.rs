//! Extractors that refuse with a problem document which names the field.

use std::error::Error;
use std::fmt::Display;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::AsHeaderName;
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use super::ApiError;
use crate::limits;
use crate::wire::ProblemCode;

/// JSON whatever the Content-Type says, so that plain `curl -d` works. No body means `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let bytes = receive(request.into_body()).await?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        parse(text.trim()).map(Self)
    }
}

async fn receive(body: axum::body::Body) -> Result<Bytes, ApiError> {
    let (most, time) = (limits::BODY_BYTES, limits::REQUEST_TIME);
    let too_large =
        || ApiError::new(ProblemCode::TooLarge, format!("A body may have up to {most} bytes."));
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(time, Limited::new(body, most).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(ApiError::invalid(format!("The body cannot be read: {error}."))),
        Err(_) => Err(ApiError::invalid(format!(
            "The body did not arrive within {time:?}. Send it at once."
        ))),
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ApiError> {
    let text = if text.is_empty() { "{}" } else { text };
    // serde would read a struct from an array, field by field.
    if !text.starts_with('{') {
        return Err(ApiError::invalid(r#"The body must be a JSON object, such as {"count": 1}."#));
    }
    serde_json::from_str(text).map_err(|error| {
        let again =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        ApiError::invalid(match again {
            // The path is `?` where a name should begin, and `.` outside all fields.
            Err(located) if !["?", "."].contains(&&*located.path().to_string()) => {
                format!("`{}`: {error}.", located.path())
            }
            _ if error.is_syntax() => format!(
                "The body is not JSON: {error}. Names need double quotes, which a shell may remove."
            ),
            _ => format!("The body is not valid: {error}."),
        })
    })
}

/// Wraps one of axum's extractors.
macro_rules! refusing_with_a_problem {
    ($($name:ident),+) => {$(
        pub struct $name<T>(pub T);

        impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for $name<T> {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
                match axum::extract::$name::from_request_parts(parts, state).await {
                    Ok(extracted) => Ok(Self(extracted.0)),
                    Err(rejection) => Err(bad_url(&rejection)),
                }
            }
        }
    )+};
}

refusing_with_a_problem!(Path, Query);

/// axum's own words around the cause speak of deserializing.
fn bad_url(rejection: &dyn Error) -> ApiError {
    ApiError::invalid(format!("The URL is not valid: {}.", rejection.source().unwrap_or(rejection)))
}

/// The query of a route that takes none, where ignoring a parameter could mislead.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoQuery {}

/// The same for a body.
pub type NoBody = Body<NoQuery>;

/// A time in a query, where the `+` of an offset arrives as a space unless it was escaped.
pub fn time<'de, D: Deserializer<'de>>(query: D) -> Result<Option<Timestamp>, D::Error> {
    let text = String::deserialize(query)?;
    let signed = text.rsplit_once(' ').filter(|(time, _)| time.contains(':'));
    let signed = signed.map(|(time, offset)| format!("{time}+{offset}"));
    signed.as_ref().unwrap_or(&text).parse().map(Some).map_err(|_| {
        D::Error::custom(format!("{text:?} is not a time such as 2026-01-05T09:30:00Z"))
    })
}

pub fn header(
    headers: &HeaderMap,
    name: impl AsHeaderName + Clone + Display,
) -> Result<Option<&str>, ApiError> {
    let text = headers.get(name.clone()).map(|value| value.to_str()).transpose();
    text.map_err(|_| ApiError::invalid(format!("The header {name} must be printable ASCII.")))
}
