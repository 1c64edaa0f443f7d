//! From OpenAPI's schemas to the JSON Schema of one tool, which refers to nothing outside itself.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::document::{Document, entries, flag, items, text};
use crate::api::names::tidy;

pub(in crate::api) const TYPES: &[&str] =
    &["string", "integer", "number", "boolean", "array", "object", "null"];
const TEXTS: &[&str] = &["description", "format", "pattern", "title"];
const NUMBERS: &[&str] = &[
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
];
const VALUES: &[&str] = &["const", "default", "dependentRequired", "deprecated", "enum", "uniqueItems"];
const ONE_SCHEMA: &[&str] = &[
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const SCHEMA_LISTS: &[&str] = &["allOf", "anyOf", "oneOf", "prefixItems"];
const SCHEMA_MAPS: &[&str] = &["dependentSchemas", "patternProperties", "properties"];

const MOST_DEFINITIONS: usize = 256;

/// Shared by all operations, since each gets its own copy of whatever it refers to.
pub(in crate::api) struct Budget(Cell<Option<usize>>);

impl Budget {
    pub const BYTES: usize = 64 << 20;

    pub fn new() -> Self {
        Self(Cell::new(Some(Self::BYTES)))
    }

    pub fn is_spent(&self) -> bool {
        self.0.get().is_none()
    }

    pub fn spend(&self, bytes: usize) -> Result<(), String> {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(bytes)));
        self.0.get().map(drop).ok_or_else(|| "the schemas are too large".into())
    }
}

pub(super) struct Converter<'a> {
    document: &'a Document,
    budget: &'a Budget,
    /// The name under `$defs` of each reference met.
    names: BTreeMap<&'a str, String>,
    pending: Vec<(String, &'a Value)>,
    /// Keywords that were dropped because they are not JSON Schema's, or their values do not fit.
    pub unknown: BTreeSet<&'a str>,
}

impl<'a> Converter<'a> {
    pub fn new(document: &'a Document, budget: &'a Budget) -> Self {
        Self { document, budget, names: BTreeMap::new(), pending: Vec::new(), unknown: BTreeSet::new() }
    }

    /// An argument's schema is spelt out in place, for clients that follow no `$ref` and for contracts that hide a part.
    pub fn argument(&mut self, schema: &'a Value, description: Option<&str>) -> Result<Value, String> {
        let is_bare = self.document.is_3_0
            || schema
                .as_object()
                .is_some_and(|all| all.keys().all(|key| key == "$ref" || key == "description"));
        let mut converted =
            match self.convert(if is_bare { self.document.resolve(schema)? } else { schema })? {
                Value::Object(converted) => converted,
                Value::Bool(false) => Map::from_iter([("not".into(), json!({}))]),
                _ => Map::new(),
            };
        if let Some(description) = description.or(text(schema, "description")) {
            self.budget.spend(description.len())?;
            converted.insert("description".into(), description.into());
        }
        Ok(converted.into())
    }

    /// Each is converted once, so a cycle stays a cycle and nothing multiplies.
    pub fn definitions(&mut self) -> Result<Map<String, Value>, String> {
        let mut definitions = Map::new();
        while let Some((name, schema)) = self.pending.pop() {
            definitions.insert(name, self.convert(schema)?);
        }
        Ok(definitions)
    }

    /// The server sets such a member, so a request has none.
    pub fn is_read_only(&self, schema: &Value) -> bool {
        flag(schema, "readOnly") || self.document.resolve(schema).is_ok_and(|schema| flag(schema, "readOnly"))
    }

    fn convert(&mut self, schema: &'a Value) -> Result<Value, String> {
        const OVERHEAD: usize = 32;
        self.budget.spend(OVERHEAD)?;
        let Some(keywords) = schema.as_object() else {
            return Ok(schema.as_bool().map_or(json!({}), Value::Bool));
        };
        let ignores_siblings = self.document.is_3_0 && keywords.contains_key("$ref");
        let mut converted = Map::new();
        for (keyword, value) in keywords {
            self.budget.spend(keyword.len())?;
            if ignores_siblings && !matches!(&**keyword, "$ref" | "description") {
                continue;
            }
            match self.keyword(schema, keyword, value)? {
                Some(value) => drop(converted.insert(keyword.clone(), value)),
                None => drop(self.unknown.insert(keyword)),
            }
        }
        // These forms of 3.0 are read in 3.1 too, where they linger and can mean nothing else.
        for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if flag(schema, exclusive)
                && let Some(bound) = converted.remove(bound)
            {
                converted.insert(exclusive.into(), bound);
            }
        }
        // A discriminator picks the branch, so several may fit.
        if keywords.contains_key("discriminator")
            && !converted.contains_key("anyOf")
            && let Some(branches) = converted.remove("oneOf")
        {
            converted.insert("anyOf".into(), branches);
        }
        Ok(if flag(schema, "nullable") { or_null(converted) } else { converted.into() })
    }

    fn keyword(
        &mut self,
        schema: &'a Value,
        keyword: &str,
        value: &'a Value,
    ) -> Result<Option<Value>, String> {
        let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let is_kept = match (keyword, value) {
            ("$ref", Value::String(reference)) => return self.refer(reference, schema).map(Some),
            ("$dynamicRef", _) => return Err("it uses `$dynamicRef`".into()),
            ("required", Value::Array(_)) => {
                let is_sent = |name: &&str| {
                    !schema
                        .get("properties")
                        .and_then(|all| all.get(name))
                        .is_some_and(|one| self.is_read_only(one))
                };
                let names: BTreeSet<_> =
                    items(schema, keyword).filter_map(Value::as_str).filter(is_sent).collect();
                self.budget.spend(weight(value))?;
                return Ok(Some(json!(names)));
            }
            (_, Value::Object(_) | Value::Bool(_)) if ONE_SCHEMA.contains(&keyword) => {
                return self.convert(value).map(Some);
            }
            (_, Value::Array(all)) if SCHEMA_LISTS.contains(&keyword) && !all.is_empty() => {
                return all.iter().map(|one| self.convert(one)).collect::<Result<_, _>>().map(Some);
            }
            (_, Value::Object(_)) if SCHEMA_MAPS.contains(&keyword) => {
                let mut members = Map::new();
                for (name, member) in entries(schema, keyword) {
                    self.budget.spend(name.len())?;
                    if !self.is_read_only(member) {
                        members.insert(name.clone(), self.convert(member)?);
                    }
                }
                return Ok(Some(members.into()));
            }
            ("type", Value::Array(names)) => !names.is_empty() && names.iter().all(is_type),
            ("type", name) => is_type(name),
            ("enum", values) => values.is_array(),
            (_, Value::String(_)) if TEXTS.contains(&keyword) => true,
            (_, Value::Number(_)) if NUMBERS.contains(&keyword) => true,
            _ => VALUES.contains(&keyword),
        };
        self.budget.spend(if is_kept { weight(value) } else { 0 })?;
        Ok(is_kept.then(|| value.clone()))
    }

    fn refer(&mut self, reference: &'a str, holder: &'a Value) -> Result<Value, String> {
        self.document.resolve(holder)?;
        if !self.names.contains_key(reference) {
            if self.names.len() == MOST_DEFINITIONS {
                return Err(format!("its arguments refer to more than {MOST_DEFINITIONS} schemas"));
            }
            let mut name = format!("{:.48}", tidy(reference.rsplit('/').next().unwrap_or_default()));
            if name.is_empty() || self.names.values().any(|taken| *taken == name) {
                name = format!("{name}.{}", self.names.len());
            }
            self.pending.push((name.clone(), self.document.target(reference)?));
            self.names.insert(reference, name);
        }
        Ok(json!(self.names.get(reference).map(|name| format!("#/$defs/{name}"))))
    }
}

fn or_null(mut schema: Map<String, Value>) -> Value {
    if ["$ref", "allOf", "anyOf", "oneOf", "const"].iter().any(|keyword| schema.contains_key(*keyword)) {
        return json!({ "anyOf": [schema, { "type": "null" }] });
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    if let Some(name) = schema.get_mut("type").filter(|name| name.is_string() && **name != "null") {
        *name = json!([name, "null"]);
    }
    schema.into()
}

/// About its size as JSON.
fn weight(value: &Value) -> usize {
    8 + match value {
        Value::String(text) => text.len(),
        Value::Array(all) => all.iter().map(weight).sum(),
        Value::Object(all) => all.iter().map(|(key, member)| key.len() + weight(member)).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}
