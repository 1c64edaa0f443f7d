//! JSON with comments.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

use super::Tree;

/// What no agent reads is not read here either.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Json(CstRootNode);

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        let root = CstRootNode::parse(text, &OPTIONS)
            .map_err(|error| anyhow!("line {} is not valid JSON", error.line_display()))?;
        ensure!(root.value().is_none() || root.object_value().is_some(), "it is not a JSON object");
        Ok(Self(root))
    }

    fn object(&self, at: &[String]) -> Option<CstObject> {
        at.iter().try_fold(self.0.object_value()?, |object, key| named(&object, key).pop()?.object_value())
    }

    fn member(&self, at: &[String]) -> Option<CstObjectProp> {
        let (key, above) = at.split_last()?;
        named(&self.object(above)?, key).pop()
    }

    /// The member, which is made as `null` if it is missing.
    fn make(&self, at: &[String]) -> Result<CstObjectProp> {
        let (key, above) = at.split_last().context("it has no name")?;
        let object = match above.last() {
            None => self.0.object_value_or_set(),
            Some(name) => {
                let holder = self.make(above)?;
                ensure!(is_null(&holder) || holder.object_value().is_some(), "`{name}` is not an object");
                holder.object_value_or_set()
            }
        };
        Ok(named(&object, key).pop().unwrap_or_else(|| object.append(key, CstInputValue::Null)))
    }

    fn list(&self, at: &[String]) -> Result<CstArray> {
        let member = self.make(at)?;
        ensure!(is_null(&member) || member.array_value().is_some(), "`{}` is not a list", at.join("."));
        Ok(member.array_value_or_set())
    }
}

impl Tree for Json {
    fn value(&self) -> Value {
        self.0.value().map_or_else(|| json!({}), |root| value(&root))
    }

    fn put(&mut self, at: &[String], value: &Value) -> Result<()> {
        self.make(at).map(|member| member.set_value(input(value)))
    }

    fn remove(&mut self, at: &[String]) -> Vec<String> {
        let Some(((key, _), object)) = at.split_last().and_then(|at| Some((at, self.object(at.1)?))) else {
            return Vec::new();
        };
        let mut lost = comments(&object.clone().into());
        named(&object, key).into_iter().for_each(CstObjectProp::remove);
        let mut left = comments(&object.into()).into_iter().peekable();
        lost.retain(|comment| left.next_if_eq(comment).is_none());
        lost
    }

    fn push(&mut self, at: &[String], item: &Value) -> Result<()> {
        self.list(at).map(|list| _ = list.append(input(item)))
    }

    fn pull(&mut self, at: &[String], item: &Value) {
        let items = self.member(at).and_then(|member| member.array_value()).map(|list| list.elements());
        items.into_iter().flatten().filter(|one| value(one) == *item).for_each(CstNode::remove);
    }

    fn annotate(&mut self, at: &[String], comments: &[String]) {
        // The tree cannot be given a comment, so they go in as a part of the first key's spelling.
        let Some(first) = self.object(at).and_then(|object| object.properties().into_iter().next()) else {
            return;
        };
        let indent = first.indent_text().unwrap_or_default();
        if let Some(name) = first.name().and_then(|name| name.as_string_lit()) {
            let spelling = name.raw_value();
            let lines: String = comments.iter().map(|comment| format!("{comment}\n{indent}")).collect();
            name.set_raw_value(lines + &spelling);
            self.read_again();
        }
    }

    fn copy(&mut self, at: &[String], source: &str) -> Result<()> {
        let original = Self::parse(source)?.member(at).context("it was never there")?;
        if let (None, Some((key, above))) = (self.member(at), at.split_last())
            && let Some(object) = self.object(above)
        {
            object.insert(original.property_index().min(object.properties().len()), key, CstInputValue::Null);
        }
        let member = self.make(at)?;
        member.set_value("".into());
        let (place, written) = (member.value().and_then(|value| value.as_string_lit()), original.value());
        place.zip(written).into_iter().for_each(|(place, written)| place.set_raw_value(written.to_string()));
        self.read_again();
        Ok(())
    }
}

impl Json {
    fn read_again(&mut self) {
        if let Ok(again) = Self::parse(&self.to_string()) {
            *self = again;
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Of several, the last counts, as in JavaScript.
fn named(object: &CstObject, key: &str) -> Vec<CstObjectProp> {
    object.properties().into_iter().filter(|member| member.decoded_name().as_deref() == Some(key)).collect()
}

fn is_null(member: &CstObjectProp) -> bool {
    member.value().is_none_or(|value| value.as_null_keyword().is_some())
}

/// One value that cannot be converted, such as a huge number, must not hide the rest of the file.
fn value(node: &CstNode) -> Value {
    let member = |member: CstObjectProp| Some((member.decoded_name()?, value(&member.value()?)));
    match (node.as_object(), node.as_array()) {
        (Some(object), _) => Value::Object(object.properties().into_iter().filter_map(member).collect()),
        (_, Some(list)) => list.elements().iter().map(value).collect(),
        _ => node.to_serde_value().unwrap_or_default(),
    }
}

fn comments(node: &CstNode) -> Vec<String> {
    match node.as_comment() {
        Some(comment) => vec![comment.raw_value()],
        None => node.children().iter().flat_map(comments).collect(),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
