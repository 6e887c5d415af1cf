//! The OpenAPI description, made from the table of routes.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::reply::{Refusal, Reply};
use super::routes::{Action, ROUTES, Route};

const HEADERS: [(&str, &str); 3] = [
    ("X-Agent-Key", "The agent, unless the body names one. URI-encoded."),
    ("X-User-Role", "The roles for a check whose body has none. URI-encoded, with commas between them."),
    ("X-Shield-Run-Id", "The flow in which a screening is journalled. URI-encoded."),
];

pub(super) fn document() -> Reply<Value> {
    let mut paths = BTreeMap::<_, Map<_, _>>::new();
    for route in &ROUTES {
        paths.entry(route.path).or_default().insert(route.method.as_str().to_lowercase(), operation(route));
    }
    let schemas: Value = serde_json::from_str(include_str!("schemas.json")).map_err(|_| Refusal::fault())?;
    let header = |name| json!({ "type": "apiKey", "in": "header", "name": name });
    Ok(json!({
        "openapi": "3.1.0",
        "info": { "title": "dimgate", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": { "key": header("X-API-Key"), "proxy": header("X-Shield-Proxy-Token") },
        },
    }))
}

fn operation(Route { path, action, summary, schemas: [body, answer], .. }: &Route) -> Value {
    let parameter = |place: &str, (name, about): (&str, &str)| json!({ "in": place, "name": name, "description": about, "required": place == "path", "schema": { "type": "string" } });
    let mut parameters = Vec::from_iter(path.contains("{id}").then(|| parameter("path", ("id", "Its id."))));
    parameters
        .extend((*answer == "Policies").then(|| parameter("query", ("enabled_only", "`true` hides the disabled."))));
    let security = match action {
        Action::Keyed(scope, _) => {
            parameters.extend(HEADERS.map(|header| parameter("header", header)));
            json!([{ "key": [scope] }, { "key": [scope], "proxy": [] }])
        }
        Action::Metrics => json!([{}, { "proxy": [] }]),
        _ => json!([]),
    };
    let responses = json!({
        "200": { "description": "The answer, also to a call or a text that is refused.", "content": content(answer) },
        "default": { "description": "The request is refused, or has failed.", "content": content("Refusal") },
    });
    let members = [
        ("summary", json!(summary)),
        ("parameters", json!(parameters)),
        ("security", security),
        ("responses", responses),
    ];
    let body = (!body.is_empty()).then(|| ("requestBody", json!({ "required": true, "content": content(body) })));
    members.into_iter().chain(body).collect()
}

fn content(schema: &str) -> Value {
    match schema {
        "" => json!({ "*/*": {} }),
        _ => json!({ "application/json": { "schema": { "$ref": format!("#/components/schemas/{schema}") } } }),
    }
}
