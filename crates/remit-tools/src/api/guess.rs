//! Guesses at a route's tier and its arguments' roles, each with the doubt that a person should settle.

use std::collections::BTreeSet;

use http::Method;
use serde_json::Value;

use super::draft::quoted;
use super::openapi::document::{items, text};
use super::route::{Parameter, Place, Route};

const GRAVE: &[&str] = &[
    "charge",
    "charges",
    "delete",
    "deploy",
    "deployment",
    "destroy",
    "merge",
    "password",
    "pay",
    "payment",
    "payments",
    "payout",
    "payouts",
    "purge",
    "refund",
    "refunds",
    "revoke",
    "transfer",
    "transfers",
];
const SECRET: &[&str] = &["credential", "credentials", "password", "secret", "secrets", "token", "tokens"];
const PEOPLE: &[&str] = &[
    "assignee",
    "assignees",
    "attendees",
    "bcc",
    "cc",
    "channel",
    "invitee",
    "invitees",
    "phone",
    "recipient",
    "recipients",
    "reviewers",
    "to",
];

pub(super) fn tier(route: &Route) -> (u8, Option<&'static str>) {
    let suggests = |list: &[&str]| words(&route.name).iter().any(|word| list.contains(&word.as_str()));
    match route.method {
        Method::DELETE => (3, None),
        _ if suggests(SECRET) => (3, Some("its name suggests that it handles a secret")),
        _ if route.method.is_safe() => (0, None),
        _ if suggests(GRAVE) => (3, Some("its name suggests that it cannot be undone")),
        _ => (2, Some("3 if it pays, deploys, grants access or cannot be undone")),
    }
}

/// The inside of the argument's table.
pub(super) fn role(route: &Route, parameter: &Parameter) -> (String, Option<&'static str>) {
    let (schema, words) = (item_schema(route, &parameter.schema), words(&parameter.name));
    let types: BTreeSet<_> =
        items(schema, "type").filter_map(Value::as_str).chain(text(schema, "type")).collect();
    let is_only = |allowed: &[&str]| {
        !types.is_empty() && types.iter().all(|one| *one == "null" || allowed.contains(one))
    };
    let ends_in = |list: &[&str]| words.last().is_some_and(|word| list.contains(&word.as_str()));
    let has_effects = !route.method.is_safe();
    let is_sent_to = |format: &[&str], names: &[&str]| {
        has_effects
            && is_only(&["string"])
            && (text(schema, "format").is_some_and(|one| format.contains(&one)) || ends_in(names))
    };
    let choices: Vec<_> = items(schema, "enum").filter_map(Value::as_str).map(quoted).collect();
    let (terms, doubt) = match parameter.place {
        Place::Path if route.template.holes().any(|hole| hole == (&parameter.name, true)) => {
            (r#"role = "target", kind = "path""#, None)
        }
        Place::Path if !types.contains("object") => (r#"role = "target""#, None),
        _ if is_only(&["boolean"]) => (
            r#"role = "control", kind = "boolean""#,
            has_effects.then_some("fix it, if one value is dangerous"),
        ),
        _ if is_only(&["string"]) && !choices.is_empty() => {
            let terms = format!(r#"role = "control", one_of = [{}]"#, choices.join(", "));
            return (terms, has_effects.then_some("remove the values that a person should approve"));
        }
        _ if is_sent_to(&["email"], &["email", "emails"]) => {
            (r#"role = "destination", kind = "email""#, Some("does it receive anything?"))
        }
        _ if is_sent_to(&["uri", "url"], &["url", "uri", "urls"]) => {
            (r#"role = "destination", kind = "url""#, Some("does the server call it?"))
        }
        _ if is_sent_to(&[], PEOPLE) => {
            (r#"role = "destination""#, Some("does it receive anything, and what kind is it?"))
        }
        _ if is_only(&["string", "integer"]) && ends_in(&["id", "ids"]) => {
            (r#"role = "target""#, Some("an attachment if its content travels"))
        }
        _ if is_only(&["integer"]) => {
            (r#"role = "control", kind = "integer""#, has_effects.then_some("add min and max"))
        }
        _ if is_only(&["integer", "number"]) => {
            (r#"role = "control", kind = "number""#, has_effects.then_some("add min and max"))
        }
        _ if is_only(&["string"]) => (r#"role = "content""#, has_effects.then_some("is it only text?")),
        _ => (
            r#"role = "content""#,
            has_effects.then_some("give a role to each recipient, target or amount inside it"),
        ),
    };
    (terms.to_owned(), doubt)
}

/// A role applies to each item of a list.
fn item_schema<'a>(route: &'a Route, schema: &'a Value) -> &'a Value {
    let item = schema.get("items").unwrap_or(schema);
    let defined =
        text(item, "$ref").and_then(|reference| route.definitions.get(reference.strip_prefix("#/$defs/")?));
    defined.unwrap_or(item)
}

/// `createRefund` and `create_refund` have the same.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        spaced.extend((character.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(character);
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
