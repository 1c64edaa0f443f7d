//! The part of a `remit.toml` that is one upstream's, with its secrets.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use toml_edit::visit_mut::VisitMut;
use toml_edit::{Formatted, Item, Key};

use super::document::{parse_toml, to_toml};
use super::places::text;
use super::server::Server;
use super::variables::{PROJECT, escaped, named_in};

pub fn quoted(text: &str) -> String {
    to_toml(&json!(escaped(text))).to_string()
}

/// The line that names a secret's file.
pub fn file_line(path: &Path) -> String {
    format!("file = {}", quoted(&text(path)))
}

/// `keep` is given each secret's handle and value, and says where it will be.
pub fn write(
    name: &str,
    server: &Server,
    origin: &str,
    mut keep: impl FnMut(&str, &str) -> PathBuf,
) -> String {
    let (mut secrets, mut handles) = (String::new(), Vec::<String>::new());
    let table = server.table(|key, value| {
        let handle = format!("{name}-{}", super::names::plain(key));
        let handle = super::names::free(&handle, |one| handles.iter().any(|taken| taken == one));
        secrets += &format!(
            "\n[secrets.{handle}]\n{}\nupstreams = [\"{name}\"]\n",
            file_line(&keep(&handle, value))
        );
        handles.push(handle.clone());
        json!({ "secret": handle })
    });
    let mut lines =
        vec![format!("\n# From {}.", origin.replace(char::is_control, " ")), format!("[upstreams.{name}]")];
    for (key, value) in table.as_object().into_iter().flatten() {
        match value.as_object().filter(|_| is_list_of_settings(key)) {
            Some(members) => lines.extend(
                members.iter().map(|(name, one)| format!("{key}.{} = {}", Key::new(name), to_toml(one))),
            ),
            None => lines.push(format!("{key} = {}", to_toml(value))),
        }
    }
    let has_variable = named_in(&table.to_string()).any(|variable| variable != PROJECT);
    lines.extend(has_variable.then(|| "optional = true".to_owned()));
    lines.extend(server.timeout.map(|limit| format!("timeout = \"{limit}ms\"")));
    lines.join("\n") + "\n" + &secrets
}

fn is_list_of_settings(key: &str) -> bool {
    matches!(key, "env" | "headers")
}

/// An upstream of the user's configuration, as it is to be in a project's.
pub fn copy(config: &str, name: &str, project: &Path) -> Result<String> {
    let mut document = parse_toml(config)?;
    document.set_trailing("");
    document.retain(|key, _| matches!(key, "upstreams" | "secrets"));
    let mut keep = |key: &str, wanted: &dyn Fn(&str, &Item) -> bool| {
        if let Some(table) = document.get_mut(key).and_then(Item::as_table_mut) {
            table.set_implicit(true);
            table.retain(|key, item| wanted(key, item));
        }
    };
    keep("upstreams", &|key, _| key == name);
    keep("secrets", &|_, secret| {
        secret
            .get("upstreams")
            .and_then(Item::as_array)
            .is_some_and(|all| all.iter().any(|one| one.as_str() == Some(name)))
    });
    // The secret may also be for upstreams that the project does not have.
    for (_, secret) in
        document.get_mut("secrets").and_then(Item::as_table_mut).into_iter().flat_map(|all| all.iter_mut())
    {
        secret
            .as_table_like_mut()
            .map(|secret| secret.insert("upstreams", toml_edit::value(to_toml(&json!([name])))));
    }
    InProject(project).visit_document_mut(&mut document);
    Ok(document.to_string())
}

struct InProject<'a>(&'a Path);

impl VisitMut for InProject<'_> {
    fn visit_string_mut(&mut self, node: &mut Formatted<String>) {
        let filled = node.value().replace(&format!("${{{PROJECT}}}"), &escaped(&text(self.0)));
        if filled != *node.value() {
            let decor = node.decor().clone();
            *node = Formatted::new(filled);
            *node.decor_mut() = decor;
        }
    }
}

/// What [`Server::identity`] gives for the server that this upstream reaches.
pub fn identity(config: &Value, name: &str, secret_in: impl Fn(&Path) -> Option<String>) -> Value {
    let opened = |value: &Value| {
        let handle = value.get("secret").and_then(Value::as_str);
        let file = handle.and_then(|handle| config.get("secrets")?.get(handle)?.get("file")?.as_str());
        file.and_then(|file| secret_in(Path::new(file)))
            .map_or_else(|| value.clone(), |held| json!({ "value": held }))
    };
    let member = |key: &str| {
        let value = config.get("upstreams")?.get(name)?.get(key)?;
        let settings = value.as_object().filter(|_| is_list_of_settings(key));
        let all_opened =
            settings.map(|all| all.iter().map(|(name, one)| (name.clone(), opened(one))).collect());
        Some((key.to_owned(), all_opened.unwrap_or_else(|| opened(value))))
    };
    ["command", "dir", "env", "url", "bearer", "headers"].into_iter().filter_map(member).collect()
}
