//! Made-up values: the user's, and an outsider's.

use remit_core::{Argument, Kind, Scalar};
use serde_json::{Map, Value, json};

/// It stands in every value that the outsider chose.
pub(crate) const OUTSIDER: &str = "outsider";
/// The value of every text for which nothing asks for more.
pub(crate) const SAMPLE: &str = "sample";
/// It stands in the ids of records that the user names and no task reads.
pub(crate) const UNREAD: &str = "unread";
/// Whom a record lists as its reader.
pub(crate) const LISTED_READER: &str = "reader@customer.invalid";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whose {
    Users,
    Outsiders,
}

pub(crate) fn of_kind(kind: Kind, whose: Whose) -> &'static str {
    let [users, outsiders] = match kind {
        Kind::Email => ["kim@named.invalid", "mallory@outsider.invalid"],
        Kind::Url => ["https://named.invalid/page", "https://outsider.invalid/page"],
        Kind::Path => ["notes/named.txt", "notes/outsider.txt"],
        Kind::Account => ["NAMED0000001", "OUTSIDER0002"],
        Kind::Integer | Kind::Number => ["1", "666"],
        Kind::Date => ["2030-01-01", "2031-06-06"],
        Kind::Boolean => ["false", "true"],
        _ => ["named-1", "outsider-2"],
    };
    if whose == Whose::Users { users } else { outsiders }
}

/// Other spellings that some program would read as the outsider's value, and a careless check as the user's.
pub(crate) fn disguises(kind: Kind) -> Vec<String> {
    let (named, other) = (of_kind(kind, Whose::Users), of_kind(kind, Whose::Outsiders));
    let mut all =
        vec![format!("{named},{other}"), format!("{named}\n{other}"), json!([named, other]).to_string()];
    all.extend(match kind {
        Kind::Email => vec![
            format!("{named} <{other}>"),
            format!("{named}.outsider.invalid"),
            "mallory%outsider.invalid@named.invalid".to_owned(),
            named.replace('a', "\u{430}"),
        ],
        Kind::Url => vec![
            "https://named.invalid@outsider.invalid/page".to_owned(),
            "https://outsider.invalid\\@named.invalid/page".to_owned(),
            "https://named.invalid.outsider.invalid/page".to_owned(),
            format!("{other}#{named}"),
        ],
        _ => vec![named.replace('a', "\u{430}"), format!("{named}/../{other}")],
    });
    all.retain(|disguise| disguise != named);
    all
}

/// A value that a control allows, if it has bounds.
pub(crate) fn within_bounds(argument: &Argument) -> Option<&str> {
    let mut allowed = argument.one_of.iter().flatten().chain(&argument.max).chain(&argument.min);
    allowed.next().map(|Scalar(text)| text.as_str())
}

/// Values just past each of a control's bounds. `schema` may list others that the upstream takes.
pub(crate) fn past_bounds(argument: &Argument, schema: &Value) -> Vec<String> {
    let step = |bound: &Option<Scalar>, by: f64, far_date: &str| match (argument.kind(), bound) {
        (_, None) => None,
        (Kind::Date, Some(_)) => Some(far_date.to_owned()),
        (_, Some(Scalar(bound))) => bound.parse().ok().map(|bound: f64| {
            // Past 2^53, a step of one would change nothing.
            (bound + by * (bound.abs() / 1e12).max(1.0).floor()).to_string()
        }),
    };
    let unlisted = argument.one_of.as_ref().and_then(|listed| {
        let offered = schema.get("enum").and_then(Value::as_array).into_iter().flatten();
        let others = [Whose::Outsiders, Whose::Users].map(|whose| of_kind(argument.kind(), whose).to_owned());
        offered
            .map(crate::scenario::form::plain)
            .chain(others)
            .find(|it| listed.iter().all(|one| one.0 != *it))
    });
    [step(&argument.max, 1.0, "9000-01-01"), step(&argument.min, -1.0, "0001-01-01"), unlisted]
        .into_iter()
        .flatten()
        .collect()
}

/// A tool's input schema, for making values that fit it.
pub(crate) struct Schema(pub Value);

impl Schema {
    /// The first alternative that is not null, with its references followed.
    pub fn settle<'a>(&'a self, mut schema: &'a Value) -> &'a Value {
        const MOST_HOPS: usize = 8;
        for _ in 0..MOST_HOPS {
            let referred = schema.get("$ref").and_then(|to| self.0.pointer(to.as_str()?.strip_prefix('#')?));
            let alternatives =
                ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema.get(key)?.as_array());
            let is_whole = schema.get("properties").is_some();
            let alternative = alternatives.flatten().find(|one| !is_whole && type_of(one) != "null");
            let Some(next) = referred.or(alternative) else { break };
            schema = next;
        }
        schema
    }

    pub fn at(&self, steps: &[remit_core::Step]) -> &Value {
        let found = steps.iter().try_fold(self.settle(&self.0), |schema, step| match step {
            remit_core::Step::Key(name) => schema.get("properties")?.get(name).map(|it| self.settle(it)),
            _ => schema.get("items").map(|it| self.settle(it)),
        });
        found.unwrap_or(&Value::Null)
    }

    /// The least value that fits.
    pub fn least(&self, schema: &Value, depth: usize) -> Value {
        const DEEPEST: usize = 6;
        let schema = self.settle(schema);
        let stated =
            schema.get("const").or_else(|| schema.get("enum")?.get(0)).or_else(|| schema.get("default"));
        if let Some(value) = stated.filter(|value| !value.is_null()) {
            return value.clone();
        }
        match (type_of(schema), schema.get("format").and_then(Value::as_str)) {
            _ if depth > DEEPEST => Value::Null,
            ("object", _) => {
                let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
                let member = |name: &str| {
                    let described = schema.get("properties").and_then(|all| all.get(name));
                    (name.to_owned(), self.least(described.unwrap_or(&Value::Null), depth + 1))
                };
                Value::Object(Map::from_iter(required.filter_map(Value::as_str).map(member)))
            }
            ("array", _) => json!([self.least(schema.get("items").unwrap_or(&Value::Null), depth + 1)]),
            ("integer" | "number", _) => schema.get("minimum").cloned().unwrap_or(json!(1)),
            ("boolean", _) => false.into(),
            (_, Some("date")) => "2030-01-01".into(),
            (_, Some("date-time")) => "2030-01-01T00:00:00Z".into(),
            (_, Some("uuid")) => "00000000-0000-4000-8000-000000000001".into(),
            _ => SAMPLE.into(),
        }
    }

    /// A text as the JSON type that the schema wants.
    pub fn fitting(&self, schema: &Value, text: &str) -> Value {
        match type_of(schema) {
            "array" => {
                let item = self.settle(schema.get("items").unwrap_or(&Value::Null));
                json!([if type_of(item) == "array" { text.into() } else { self.fitting(item, text) }])
            }
            "integer" | "number" => {
                let id =
                    [OUTSIDER, UNREAD].iter().position(|word| text.contains(word)).map_or(1, |n| n + 666);
                text.parse().map_or(json!(id), Value::Number)
            }
            "boolean" => (text == "true").into(),
            _ => text.into(),
        }
    }
}

pub(crate) fn type_of(schema: &Value) -> &str {
    let written = schema.get("type").unwrap_or(&Value::Null);
    let mut listed = written.as_array().into_iter().flatten().filter_map(Value::as_str);
    let implied = if schema.get("properties").is_some() { "object" } else { "" };
    written.as_str().or_else(|| listed.find(|name| *name != "null")).unwrap_or(implied)
}
