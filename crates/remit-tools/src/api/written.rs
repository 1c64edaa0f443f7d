//! Routes written in TOML. Each is put as an OpenAPI operation, so both kinds are checked and encoded alike.

use std::collections::BTreeMap;

use remit_core::Problem;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::names;
use super::openapi::{Budget, Document, Importer, METHODS, Operation, TYPES};
use super::reserved::Reserved;
use super::route::Route;

type Arguments = BTreeMap<String, Value>;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteConfig {
    /// A method and a path, such as `GET /tickets/{id}`. `{name}` is one segment, and `{+name}` may be several.
    pub route: String,
    /// What the model is told of it.
    pub description: Option<String>,
    /// The path's arguments, each with a type's name or a JSON Schema. By default, a string or an integer.
    #[serde(default)]
    pub path: Arguments,
    /// Arguments that go in the query.
    #[serde(default)]
    pub query: Arguments,
    /// Arguments that go in headers.
    #[serde(default)]
    pub headers: Arguments,
    /// Arguments that make up a JSON body.
    #[serde(default)]
    pub json: Arguments,
    /// Arguments that make up a URL-encoded form.
    #[serde(default)]
    pub form: Arguments,
    /// The arguments that a call must have, beside the path's.
    #[serde(default)]
    pub required: Vec<String>,
}

impl RouteConfig {
    pub(super) fn build(&self, name: &str, reserved: &Reserved) -> Result<Route, Problem> {
        if !names::is_valid(name) {
            let problem = Problem::new(format!("`{name}` cannot be a tool's name"));
            return Err(problem.fix("use up to 64 ASCII letters, digits, `_` and `-`"));
        }
        let unusable =
            |why: String| Problem::new(why).fix("write it like `GET /tickets/{id}`").under(&[&"route"]);
        let (word, path) = self.route.trim().split_once(char::is_whitespace).unwrap_or_default();
        let method = METHODS.into_iter().find(|method| method.as_str().eq_ignore_ascii_case(word));
        let method = method.ok_or_else(|| unusable("a route is a method and a path".into()))?;
        let (path, terms) = (path.trim_start(), self.operation()?);
        let template = super::template::Template::parse(path).map_err(unusable)?;
        let holes = || template.holes().map(|(hole, _)| hole);
        if let Some(stray) = self.path.keys().find(|name| !holes().any(|hole| hole == *name)) {
            let problem = Problem::new(format!("the path has no `{{{stray}}}`"));
            return Err(problem.nearest(stray, holes()).under(&[&"path", stray]));
        }
        let tables = [&self.query, &self.headers, &self.json, &self.form];
        let known = || tables.iter().flat_map(|table| table.keys()).map(String::as_str).chain(holes());
        if let Some(stray) = self.required.iter().find(|name| !known().any(|known| known == *name)) {
            let problem = Problem::new(format!("the route has no argument `{stray}`"));
            return Err(problem.nearest(stray, known()).under(&[&"required"]));
        }
        let (document, budget) = (Document { root: Value::Null, is_3_0: false }, Budget::new());
        let operation = Operation { name: name.to_owned(), method, path, item: &Value::Null, terms: &terms };
        let (route, unknown) =
            Importer::new(&document, reserved, &budget).route(&operation).map_err(Problem::new)?;
        if let Some(keyword) = unknown.first() {
            let problem =
                Problem::new(format!("`{keyword}` is no keyword of JSON Schema, or cannot have that value"));
            return Err(
                problem.fix("correct it; required arguments are listed in the route's own `required`")
            );
        }
        if let Some(name) = route.left_out.first() {
            let problem = Problem::new(format!(
                "no argument may set `{name}`, since it could choose the account or the route"
            ));
            return Err(
                problem.fix("remove it; or, if it only looks like a credential, list it in `ordinary`")
            );
        }
        Ok(route)
    }

    fn operation(&self) -> Result<Value, Problem> {
        let mut parameters = Vec::new();
        for (key, place, table) in [
            ("path", "path", &self.path),
            ("query", "query", &self.query),
            ("headers", "header", &self.headers),
        ] {
            parameters.extend(schemas(key, table)?.into_iter().map(|(name, schema)| {
                json!({ "in": place, "required": self.required.contains(&name), "name": name, "schema": schema })
            }));
        }
        let body = |media_type: &str, properties| {
            let schema = json!({ "properties": properties, "required": self.required });
            json!({ "required": true, "content": { media_type: { "schema": schema } } })
        };
        let body = match (self.json.is_empty(), self.form.is_empty()) {
            (true, true) => Value::Null,
            (false, true) => body("application/json", schemas("json", &self.json)?),
            (true, false) => body("application/x-www-form-urlencoded", schemas("form", &self.form)?),
            (false, false) => {
                return Err(Problem::new("a request has one body")
                    .fix("keep `json` or `form`")
                    .under(&[&"form"]));
            }
        };
        Ok(json!({ "description": self.description, "parameters": parameters, "requestBody": body }))
    }
}

fn schemas(key: &str, table: &Arguments) -> Result<Map<String, Value>, Problem> {
    let schema = |(name, written): (&String, &Value)| match written {
        Value::String(word) if TYPES.contains(&word.as_str()) => Ok((name.clone(), json!({ "type": word }))),
        Value::Object(_) => Ok((name.clone(), written.clone())),
        _ => Err(Problem::new(format!("`{name}` needs a type's name or a JSON Schema"))
            .fix("write `\"string\"`, `\"integer\"`, `\"number\"`, `\"boolean\"` or `{ type = …, … }`")
            .under(&[&key, name])),
    };
    table.iter().map(schema).collect()
}
