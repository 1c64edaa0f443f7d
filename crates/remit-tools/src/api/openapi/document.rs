//! An OpenAPI description, and the references within it.

use percent_encoding::percent_decode_str;
use remit_core::{Problem, brief};
use serde_json::Value;

const LARGEST: usize = 32 << 20;

pub(in crate::api) struct Document {
    pub root: Value,
    /// 3.0 has a dialect of its own, where 3.1 has JSON Schema.
    pub is_3_0: bool,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.len() > LARGEST {
            let problem = Problem::new(format!("the description is larger than {} MiB", LARGEST >> 20));
            return Err(problem.fix("use a copy that keeps its `$ref`s, or has fewer operations"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let root = if text.trim_start().starts_with('{') { json(text) } else { yaml(text) }?;
        // Unquoted in YAML, `3.1` is a number.
        let version = root.get("openapi").map(|version| version.to_string().replace('"', ""));
        match version.as_deref().map(|version| version.split('.').take(2).collect::<Vec<_>>()).as_deref() {
            Some(["3", minor @ ("0" | "1")]) => Ok(Self { is_3_0: *minor == "0", root }),
            _ if root.get("swagger").is_some() => {
                Err(Problem::new("the description is Swagger 2.0").fix("convert it to OpenAPI 3.0 or 3.1"))
            }
            _ => Err(Problem::new("the description is not OpenAPI 3.0 or 3.1")
                .fix("name a file that has a line such as `openapi: 3.1.0`")),
        }
    }

    /// What one `$ref` points at.
    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        let Some(fragment) = reference.strip_prefix('#') else {
            return Err(format!("`{}` is outside the file, and no `$ref` is fetched", brief(reference)));
        };
        let target = self.root.pointer(&percent_decode_str(fragment).decode_utf8_lossy());
        target.ok_or_else(|| format!("`{}` points at nothing", brief(reference)))
    }

    /// Follows `$ref`s to something that is not one.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        const MOST_HOPS: usize = 32;
        for _ in 0..MOST_HOPS {
            match text(value, "$ref") {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("a `$ref` leads through more than {MOST_HOPS} others, or to itself"))
    }
}

fn json(text: &str) -> Result<Value, Problem> {
    serde_json::from_str(text)
        .map_err(|error| Problem::new(format!("the description is not valid JSON: {error}")))
}

fn yaml(text: &str) -> Result<Value, Problem> {
    let options = serde_saphyr::options! {
        // OpenAPI asks for YAML 1.2, in which `on` and `NO` are text.
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000 },
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| Problem::new(format!("the description is not valid YAML: {error}")))
}

pub(in crate::api) fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}

pub(in crate::api) fn flag(value: &Value, key: &str) -> bool {
    value.get(key) == Some(&Value::Bool(true))
}

pub(in crate::api) fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value.get(key).and_then(Value::as_array).into_iter().flatten()
}

pub(in crate::api) fn entries<'a>(
    value: &'a Value,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.get(key).and_then(Value::as_object).into_iter().flatten()
}
