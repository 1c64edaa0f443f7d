//! The route table as an OpenAPI 3.1 description.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::inputs::Described;
use super::route::{JSON, Route};
use super::{routes, shapes};

pub fn description() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.definitions_path = "/components/schemas".into();
    });
    let (mut generator, routes) = (settings.into_generator(), routes::all());
    let mut paths = BTreeMap::<_, Map<_, _>>::new();
    for route in &routes {
        let method = route.method.as_str().to_lowercase();
        paths.entry(route.path).or_default().insert(method, operation(route, &mut generator));
    }
    let schemes = routes.iter().flat_map(|route| route.schemes).map(|(name, description)| {
        (name, json!({ "type": "http", "scheme": "bearer", "description": description }))
    });
    let refusal = content(JSON, generator.subschema_for::<shapes::Refusal>());
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Remit",
            "summary": env!("CARGO_PKG_DESCRIPTION"),
            "version": env!("CARGO_PKG_VERSION"),
        },
        "paths": paths,
        "components": {
            "securitySchemes": BTreeMap::from_iter(schemes),
            "responses": { "Refusal": { "description": "The request was refused.", "content": refusal } },
            "schemas": BTreeMap::from_iter(generator.take_definitions(true)),
        },
    })
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let text = json!({ "type": "string" });
    let in_path = |name| json!({ "name": name, "in": "path", "required": true, "schema": text });
    let mut parameters = Vec::from_iter(route.parameters().map(in_path));
    for (name, description) in route.headers {
        parameters.push(json!({ "name": name, "in": "header", "description": description, "schema": text }));
    }
    let mut body = Value::Null;
    match (route.input)(generator) {
        Described::Nothing => {}
        Described::Body(schema) => body = json!({ "required": true, "content": content(JSON, schema) }),
        Described::Query(schema) => parameters.extend(query_parameters(&schema)),
    }
    let success = route.status.canonical_reason();
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "security": Vec::from_iter(route.schemes.iter().map(|(name, _)| json!({ *name: [] }))),
        "parameters": (!parameters.is_empty()).then_some(parameters),
        "requestBody": body,
        "responses": {
            route.status.as_str(): { "description": success, "content": content(route.media_type, (route.answer)(generator)) },
            "default": { "$ref": "#/components/responses/Refusal" },
        },
    });
    operation.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    operation
}

fn query_parameters(query: &Schema) -> impl Iterator<Item = Value> {
    let required = query.get("required").and_then(Value::as_array);
    query.get("properties").and_then(Value::as_object).into_iter().flatten().map(move |(name, schema)| {
        let is_required = required.is_some_and(|names| names.iter().any(|listed| listed == name));
        json!({ "name": name, "in": "query", "required": is_required, "schema": schema })
    })
}

fn content(media_type: &str, schema: Schema) -> Value {
    json!({ media_type: { "schema": schema } })
}
