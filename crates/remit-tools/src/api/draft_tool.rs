//! A contract for an MCP server's tool, for a person to review. The tool is guessed at as a route would be.

use http::Method;
use serde_json::Value;

use super::draft::{comment, quoted, reviewed};
use super::guess::{role, tier, words};
use super::openapi::document::{entries, text};
use super::route::{Parameter, Place, Route};
use super::style::Style;
use super::template::Template;

const READS: &[&str] = &["describe", "find", "get", "list", "lookup", "read", "search", "show", "view"];
/// It reaches whatever one of these says.
const OPEN_ENDED: &[&str] = &["cmd", "code", "command", "script", "sql", "uri", "url", "urls"];
const PATHS: &[&str] = &["directory", "file", "filename", "folder", "path", "paths"];

/// Its table in `remit.toml`, from its definition as the server lists it.
pub fn draft_tool(upstream: &str, definition: &Value) -> String {
    let route = as_route(definition);
    let ends_in = |parameter: &Parameter, list: &[&str]| {
        words(&parameter.name).last().is_some_and(|word| list.contains(&word.as_str()))
    };
    let (tier, doubt) = match tier(&route) {
        (3, doubt) => (3, doubt),
        _ if route.parameters.iter().any(|parameter| ends_in(parameter, OPEN_ENDED)) => {
            (3, Some("it seems to take an address or a program, which could do anything"))
        }
        (0, _) => (0, Some("only its server's hint or its name says that it changes nothing")),
        other => other,
    };
    let mut lines = vec![
        String::new(),
        comment(&format!("{:.100}", route.description.lines().next().unwrap_or(&route.name))),
        format!("[upstreams.{}.tools.{}]", key(upstream), key(&route.name)),
        reviewed(format!("tier = {tier}"), doubt),
    ];
    lines.extend(route.parameters.iter().map(|parameter| {
        let (terms, doubt) =
            match ends_in(parameter, PATHS) && text(&parameter.schema, "type") == Some("string") {
                true => (r#"role = "target", kind = "path""#.to_owned(), Some("which files can it reach?")),
                false => role(&route, parameter),
            };
        let name = &parameter.name;
        let pointer = if name.starts_with('/') {
            format!("/{}", name.replace('~', "~0").replace('/', "~1"))
        } else {
            name.clone()
        };
        reviewed(format!("args.{} = {{ {terms} }}", key(&pointer)), doubt)
    }));
    lines.push(reviewed(
        "result.audience = []".into(),
        Some("who else may read it; sending it to others asks"),
    ));
    lines.join("\n") + "\n"
}

fn as_route(definition: &Value) -> Route {
    let name = text(definition, "name").unwrap_or_default();
    let hint = |name: &str| definition.get("annotations")?.get(name)?.as_bool();
    let seems_to_read = || words(name).first().is_some_and(|verb| READS.contains(&verb.as_str()));
    let method = match (hint("readOnlyHint").unwrap_or_else(seems_to_read), hint("destructiveHint")) {
        (true, None | Some(false)) => Method::GET,
        (_, Some(true)) => Method::DELETE,
        (false, _) => Method::POST,
    };
    let schema = definition.get("inputSchema").unwrap_or(&Value::Null);
    let parameter = |(name, schema): (&String, &Value)| Parameter {
        argument: name.clone(),
        name: name.clone(),
        place: Place::Member,
        style: Style::Json,
        required: false,
        schema: schema.clone(),
    };
    Route {
        name: name.to_owned(),
        description: text(definition, "description").unwrap_or_default().to_owned(),
        method,
        template: Template { parts: Vec::new(), query: String::new() },
        parameters: entries(schema, "properties").map(parameter).collect(),
        body: None,
        accept: None,
        definitions: schema.get("$defs").and_then(Value::as_object).cloned().unwrap_or_default(),
        left_out: Vec::new(),
    }
}

/// No variable is read in a key, so `${` stays as it is.
fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { name.to_owned() } else { quoted(name).replace("$${", "${") }
}
