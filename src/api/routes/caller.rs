//! Who is calling, for a client that offers only what will be allowed.

use axum::Json;

use crate::api::access::{Caller, Role};
use crate::wire;

/// Say who is calling
#[utoipa::path(
    get, path = "/caller", tag = "monitoring",
    responses((status = 200, description = "The caller, as the server sees it", body = wire::Caller)),
)]
pub async fn get_caller(caller: Caller) -> Json<wire::Caller> {
    let role = match caller.role {
        Some(Role::Admin) => wire::Role::Admin,
        Some(Role::User) => wire::Role::User,
        Some(Role::Reader) | None => wire::Role::Reader,
    };
    Json(wire::Caller { owner: caller.owner.name.to_string(), role })
}
