//! What the OpenAPI document has beyond the handlers' own annotations.

use std::collections::BTreeMap;

use axum::http::Method;
use serde_json::Value;
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::schema::{Object, OneOf, Schema, SchemaType, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, RefOr, Required, Response};

use super::access::{Need, Role};
use super::error::PROBLEM_JSON;
use super::routes::{ClosestPolicy, UsageFormat};
use crate::wire;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "lessor",
        description = "Leases a machine's best-connected free and healthy GPUs.\n\n\
            A body is read as JSON whatever its Content-Type, and no body means `{}`. \
            Whatever is unknown is null. Later releases add fields, states and codes.",
        license(name = "Apache-2.0", identifier = "Apache-2.0"),
    ),
    security(("token" = []), ()),
    components(schemas(ClosestPolicy, UsageFormat, wire::Event, wire::Problem)),
    tags(
        (name = "leases", description = "Getting, keeping and giving back devices"),
        (name = "devices", description = "The machine and what is on it"),
        (name = "topology", description = "Links between devices"),
        (name = "cluster", description = "Many machines, and leases over several of them"),
        (name = "admin", description = "Taking devices in and out of service"),
        (name = "monitoring", description = "Probes, events, metrics and usage"),
    ),
)]
pub struct Root;

type Schemas = BTreeMap<String, RefOr<Schema>>;

/// A handler lists only the statuses that are particular to it.
const EVERYWHERE: [&str; 2] = ["400", "503"];
const BEHIND_THE_GATE: [&str; 2] = ["401", "403"];

fn meaning(status: &str) -> Option<&'static str> {
    Some(match status {
        "400" => "`invalid_request`",
        "401" => "`unauthenticated`",
        "403" => "`forbidden`",
        "404" => "`not_found`",
        "409" => "`busy`, with `Retry-After`; or `no_safe_devices`",
        "410" => "`lease_ended`",
        "413" => "`too_large`",
        "422" => "`unsatisfiable`, or `idempotency_conflict`",
        "429" => "`over_limit`",
        "503" => "`unavailable`, with `Retry-After`",
        _ => return None,
    })
}

/// Gives each operation its role, errors and examples.
pub fn complete(mut document: openapi::OpenApi) -> openapi::OpenApi {
    let examples: BTreeMap<String, Value> =
        serde_json::from_str(include_str!("examples.json")).expect("a test reads it");
    let components = document.components.get_or_insert_default();
    name_maps(&mut components.schemas);
    for (path, item) in &mut document.paths.paths {
        let operations = [
            (Method::GET, &mut item.get),
            (Method::PUT, &mut item.put),
            (Method::POST, &mut item.post),
            (Method::DELETE, &mut item.delete),
        ];
        for (method, operation) in operations {
            let Some(operation) = operation else { continue };
            let need = Need::of(&method, path);
            add_role(operation, need);
            add_examples(operation, &examples);
            add_errors(operation, need);
            let_body_be_left_out(operation, &components.schemas);
        }
    }
    let bearer = Http::builder().scheme(HttpAuthScheme::Bearer).description(Some(
        "From `lessor token create`. Without one, a caller is its Unix user on the socket, and \
         elsewhere has the role that the server's `--anonymous` gives.",
    ));
    components.add_security_scheme("token", SecurityScheme::Http(bearer.build()));
    document
}

/// As `x-role`, since generators take a role under `security` to mean that a token is required.
fn add_role(operation: &mut Operation, need: Need) {
    let (role, alternative) = match need {
        Need::Nothing => return operation.security = Some(Vec::new()),
        Need::Role(role) => (role, ""),
        Need::RoleOrLeaseToken(role) => (role, ", or the lease's own token"),
        Need::AdminOrClusterSecret => (Role::Admin, ", or the cluster's secret"),
    };
    operation.extensions.get_or_insert_default().insert("x-role".into(), role.to_string().into());
    let needs = format!("Needs the role `{role}`{alternative}.");
    operation.description = Some(match operation.description.take() {
        Some(description) => format!("{description}\n\n{needs}"),
        None => needs,
    });
}

fn add_errors(operation: &mut Operation, need: Need) {
    let too_large = operation.request_body.is_some().then_some("413");
    let refusals = BEHIND_THE_GATE.into_iter().filter(|_| need != Need::Nothing);
    let responses = &mut operation.responses.responses;
    for status in EVERYWHERE.into_iter().chain(refusals).chain(too_large) {
        responses.entry(status.into()).or_insert_with(|| Response::default().into());
    }
    for (status, response) in responses {
        if let Some(meaning) = meaning(status) {
            let problem = Content::new(Some(Ref::from_schema_name("Problem")));
            *response = Response::builder()
                .description(meaning)
                .content(PROBLEM_JSON, problem)
                .build()
                .into();
        }
    }
}

/// No body means `{}`, which will do unless a field is required.
fn let_body_be_left_out(operation: &mut Operation, schemas: &Schemas) {
    let Some(body) = operation.request_body.as_mut().and_then(inline) else { return };
    let name =
        body.content.values_mut().filter_map(inline).find_map(|content| schema_name(content));
    if let Some(RefOr::T(Schema::Object(fields))) = name.and_then(|name| schemas.get(name))
        && fields.required.is_empty()
    {
        body.required = Some(Required::False);
    }
}

/// Gives each map a schema of its own. A generator would call one `LeaseEnvType0`.
fn name_maps(schemas: &mut Schemas) {
    let mut named = Schemas::new();
    for schema in schemas.values_mut() {
        let RefOr::T(Schema::Object(Object { properties, .. })) = schema else { continue };
        for (field, property) in properties {
            let RefOr::T(Schema::Object(map)) = property else { continue };
            let name = match &**field {
                "env" => "Environment",
                "attributes" => "Attributes",
                _ if field.ends_with("labels") => "Labels",
                _ => continue,
            };
            let mut map = std::mem::take(map);
            let description = map.description.take();
            let nullable = matches!(map.schema_type, SchemaType::Array(_));
            *property = if nullable {
                let either = OneOf::builder().item(Ref::from_schema_name(name));
                let either = either.item(Object::with_type(Type::Null)).description(description);
                Schema::OneOf(either.build()).into()
            } else {
                let reference = Ref::builder().ref_location_from_schema_name(name);
                reference.description(description).build().into()
            };
            map.schema_type = Type::Object.into();
            named.insert(name.into(), Schema::Object(map).into());
        }
    }
    schemas.extend(named);
}

/// Examples go by the name of the schema.
fn add_examples(operation: &mut Operation, examples: &BTreeMap<String, Value>) {
    let replies = operation
        .responses
        .responses
        .values_mut()
        .filter_map(inline)
        .flat_map(|reply| reply.content.values_mut());
    let bodies = operation
        .request_body
        .iter_mut()
        .filter_map(inline)
        .flat_map(|body| body.content.values_mut());
    for content in replies.chain(bodies).filter_map(inline) {
        if content.example.is_none() {
            content.example = schema_name(content).and_then(|name| examples.get(name)).cloned();
        }
    }
}

fn schema_name(content: &Content) -> Option<&str> {
    let RefOr::Ref(schema) = content.schema.as_ref()? else { return None };
    schema.ref_location.rsplit('/').next()
}

fn inline<T>(item: &mut RefOr<T>) -> Option<&mut T> {
    match item {
        RefOr::T(item) => Some(item),
        RefOr::Ref(_) => None,
    }
}
