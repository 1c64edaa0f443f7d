//! A configuration for an OpenAPI description, with contracts for a person to review.

use remit_core::Problem;
use serde_json::{Map, Value};

use super::config::{base_url, usual_reserved};
use super::guess::{role, tier};
use super::names;
use super::openapi::document::{entries, items, text};
use super::openapi::{Document, import, security_schemes};
use super::route::Route;

pub struct DraftOptions {
    /// The upstream's name.
    pub name: String,
    /// The description's path, as the configuration is to have it.
    pub file: String,
    /// By default, the description's first server.
    pub url: Option<String>,
    /// Patterns. With none, every operation is picked.
    pub operations: Vec<String>,
    pub exclude: Vec<String>,
}

/// The text of a whole `remit.toml`.
pub fn draft(description: &str, options: &DraftOptions) -> Result<String, Problem> {
    let DraftOptions { name, file, url, operations, exclude } = options;
    if !names::is_valid(name) {
        return Err(
            Problem::new(format!("`{name}` cannot name an upstream")).fix("use letters, digits, `_` and `-`")
        );
    }
    let document = Document::parse(description)?;
    let wanted = Some(operations.as_slice()).filter(|wanted| !wanted.is_empty());
    let imported = import(&document, wanted, exclude, &mut usual_reserved())?;
    if imported.routes.is_empty() {
        return Err(super::config::no_routes(&imported.skipped));
    }
    let url_line = match (url, server(&document)) {
        (Some(url), _) => base_url(url).map(|_| format!("url = {}", quoted(url)))?,
        (None, Some(url)) => format!("url = {} # review: the credential goes here", quoted(&url)),
        (None, None) => {
            "url = \"https://api.example.invalid\" # review: the description names no server".into()
        }
    };
    let mut lines = vec![
        "# A draft. Each tier follows from a method, and each role from a name and a type.".to_owned(),
        "# Check every line marked `review`. Results stay untrusted and restricted until you label them."
            .into(),
        "policy = \"policy.cedar\"\n".into(),
        format!("[upstreams.{name}.api]"),
        url_line,
        format!("openapi = {}", quoted(file)),
    ];
    for (key, patterns) in [("operations", operations), ("exclude", exclude)] {
        let list: Vec<_> = patterns.iter().map(|pattern| quoted(pattern)).collect();
        lines.extend((!list.is_empty()).then(|| format!("{key} = [{}]", list.join(", "))));
    }
    lines.extend(credentials(&document, name));
    lines.extend(imported.skipped.iter().map(|why| comment(&format!("Not a tool: {why}"))));
    lines.extend(imported.routes.iter().flat_map(|route| contract(name, route)));
    Ok(lines.join("\n") + "\n")
}

fn contract(upstream: &str, route: &Route) -> Vec<String> {
    let (tier, doubt) = tier(route);
    let summary = route.description.lines().next().unwrap_or_default();
    let mut lines = vec![
        String::new(),
        comment(&format!("{}: {summary:.100}", route.method)),
        format!("[upstreams.{upstream}.tools.{}]", route.name),
        reviewed(format!("tier = {tier}"), doubt),
    ];
    lines.extend(route.parameters.iter().map(|parameter| {
        let (terms, doubt) = role(route, parameter);
        reviewed(format!("args.{} = {{ {terms} }}", parameter.argument), doubt)
    }));
    lines.extend(
        route.left_out.iter().map(|name| comment(&format!("Left out, since no argument may set it: {name}"))),
    );
    lines
}

pub(super) fn reviewed(line: String, doubt: Option<&str>) -> String {
    doubt.map_or(line.clone(), |doubt| format!("{line} # review: {doubt}"))
}

fn server(document: &Document) -> Option<String> {
    items(&document.root, "servers").find_map(|server| {
        let fill = |url: String, (name, variable): (&String, &Value)| {
            url.replace(&format!("{{{name}}}"), text(variable, "default").unwrap_or("{}"))
        };
        let url = entries(server, "variables")
            .try_fold(text(server, "url")?.to_owned(), |url, variable| {
                (url.len() < 2048).then(|| fill(url, variable))
            })?;
        (!url.contains('{') && base_url(&url).is_ok()).then_some(url)
    })
}

/// As comments, since a variable that is not set yet would stop the file from loading.
fn credentials(document: &Document, upstream: &str) -> Vec<String> {
    let secret = format!("{{ env = \"{}_TOKEN\" }}", upstream.to_uppercase().replace('-', "_"));
    let line = |scheme: &Value| match (text(scheme, "type"), text(scheme, "in"), text(scheme, "name")) {
        (Some("apiKey"), Some("query"), Some(name)) => format!("params.{} = {secret}", quoted(name)),
        (Some("apiKey"), Some("header"), Some(name)) => format!("headers.{} = {secret}", quoted(name)),
        (Some("apiKey"), ..) => format!("headers.Cookie = {secret}"),
        _ if text(scheme, "scheme").is_some_and(|name| name.eq_ignore_ascii_case("basic")) => {
            format!("basic = {{ user = \"NAME\", password = {secret} }}")
        }
        _ => format!("bearer = {secret}"),
    };
    let distinct: Map<_, _> = security_schemes(document).map(|scheme| (line(scheme), Value::Null)).collect();
    let lines = distinct.keys().cloned().chain(distinct.is_empty().then(|| line(&Value::Null)));
    lines.map(|line| comment(&line)).collect()
}

/// A description's text must not be able to start a line of its own.
pub(super) fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

/// In ASCII, so that it shows as what it is.
pub(super) fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.replace("${", "$${").chars().map(escape).collect::<String>())
}
