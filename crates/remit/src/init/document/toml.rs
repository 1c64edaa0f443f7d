//! TOML.

use std::fmt;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use toml_edit::{Array, Decor, DocumentMut, Item, RawString, Table, TableLike};

use super::Tree;

pub struct Toml(pub DocumentMut);

impl Toml {
    pub fn parse(text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(|error: toml_edit::TomlError| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            anyhow!("line {} is not valid TOML", before.filter(|byte| *byte == b'\n').count() + 1)
        })
    }

    fn item(&mut self, at: &[String]) -> Option<&mut Item> {
        at.iter().try_fold(self.0.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key))
    }

    /// The table that holds a member, and the member's key.
    fn make<'a>(&mut self, at: &'a [String]) -> Result<(&mut dyn TableLike, &'a str)> {
        let (key, above) = at.split_last().context("it has no name")?;
        let mut table: &mut dyn TableLike = self.0.as_table_mut();
        for name in above {
            if !table.contains_key(name) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(name, Item::Table(new));
            }
            let inner = table.get_mut(name).and_then(Item::as_table_like_mut);
            table = inner.with_context(|| format!("`{name}` is not a table"))?;
        }
        Ok((table, key))
    }
}

impl Tree for Toml {
    fn value(&self) -> Value {
        toml::from_str(&self.to_string()).unwrap_or_default()
    }

    fn put(&mut self, at: &[String], value: &Value) -> Result<()> {
        let (table, key) = self.make(at)?;
        let item = match to_toml(value) {
            toml_edit::Value::InlineTable(members) => Item::Table(members.into_table()),
            other => Item::Value(other),
        };
        table.insert(key, item);
        Ok(())
    }

    fn remove(&mut self, at: &[String]) -> Vec<String> {
        let mut lost = Vec::new();
        if let Some((key, above)) = at.split_last()
            && let Some(table) = self.item(above).and_then(Item::as_table_like_mut)
        {
            member_comments(table, key, &mut lost);
            table.remove(key);
        }
        lost
    }

    fn push(&mut self, at: &[String], item: &Value) -> Result<()> {
        let (table, key) = self.make(at)?;
        let list = table.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut();
        list.with_context(|| format!("`{key}` is not a list")).map(|list| list.push(to_toml(item)))
    }

    fn pull(&mut self, at: &[String], item: &Value) {
        if let Some(list) = self.item(at).and_then(Item::as_array_mut) {
            list.retain(|one| item.as_str().is_none_or(|text| one.as_str() != Some(text)));
        }
    }

    fn annotate(&mut self, at: &[String], comments: &[String]) {
        if comments.is_empty() {
            return;
        }
        let lines: String = comments.iter().map(|comment| format!("{comment}\n")).collect();
        match self.item(at).and_then(Item::as_table_mut).map(Table::decor_mut) {
            Some(decor) => {
                let earlier = decor.prefix().and_then(RawString::as_str).unwrap_or("\n");
                decor.set_prefix(format!("{earlier}{lines}"));
            }
            None => self.0.set_trailing(format!("{}{lines}", self.0.trailing().as_str().unwrap_or_default())),
        }
    }

    fn copy(&mut self, at: &[String], source: &str) -> Result<()> {
        let mut original = Self::parse(source)?.item(at).context("it was never there")?.clone();
        forget_positions(&mut original);
        let (table, key) = self.make(at)?;
        table.insert(key, original);
        Ok(())
    }
}

impl fmt::Display for Toml {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

pub fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.as_str(), to_toml(value))).collect(),
    }
}

/// A table from another file would otherwise keep the place that it had there.
fn forget_positions(item: &mut Item) {
    if let Some(table) = item.as_table_mut() {
        table.set_position(None);
        table.iter_mut().for_each(|(_, inner)| forget_positions(inner));
    }
}

fn member_comments(table: &dyn TableLike, key: &str, found: &mut Vec<String>) {
    let Some((key, item)) = table.get_key_value(key) else { return };
    decor_comments(key.leaf_decor(), found);
    match item {
        Item::Table(inner) => {
            decor_comments(inner.decor(), found);
            inner.iter().for_each(|(key, _)| member_comments(inner, key, found));
        }
        Item::Value(value) => value_comments(value, found),
        Item::ArrayOfTables(_) | Item::None => {}
    }
}

fn value_comments(value: &toml_edit::Value, found: &mut Vec<String>) {
    if let Some(list) = value.as_array() {
        list.iter().for_each(|item| value_comments(item, found));
        raw_comments(list.trailing(), found);
    } else if let Some(table) = value.as_inline_table() {
        table.iter().for_each(|(key, _)| member_comments(table, key, found));
    }
    decor_comments(value.decor(), found);
}

fn decor_comments(decor: &Decor, found: &mut Vec<String>) {
    [decor.prefix(), decor.suffix()].into_iter().flatten().for_each(|raw| raw_comments(raw, found));
}

fn raw_comments(raw: &RawString, found: &mut Vec<String>) {
    let lines = raw.as_str().unwrap_or_default().lines().map(str::trim);
    found.extend(lines.filter(|line| line.starts_with('#')).map(str::to_owned));
}
