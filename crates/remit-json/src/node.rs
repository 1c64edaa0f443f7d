//! Reading a parsed message.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::{Number, Value};

use crate::parse::{Document, Slot};
use crate::{Draft, Error, Limits, Object};

/// A value within a parsed message. Cloning shares the message.
#[derive(Clone)]
pub struct Json {
    document: Arc<Document>,
    index: u32,
}

/// A borrowed [`Json`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Arc<Document>,
    index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Json {
    pub fn parse(bytes: impl AsRef<[u8]>, limits: Limits) -> Result<Self, Error> {
        Ok(Self { document: Arc::new(Document::parse(bytes.as_ref(), limits)?), index: 0 })
    }

    pub fn empty_object() -> Self {
        let slots = vec![Slot { start: 0, end: 2, next: 1, plain_key: false }];
        Self { document: Arc::new(Document { text: "{}".into(), slots }), index: 0 }
    }

    pub fn from_serialize(value: &impl serde::Serialize) -> Result<Self, Error> {
        let bytes = serde_json::to_vec(value).map_err(|e| Error::Syntax { at: 0, cause: e.to_string() })?;
        Self::parse(bytes, Limits::OWN)
    }

    pub fn node(&self) -> Node<'_> {
        Node { document: &self.document, index: self.index }
    }

    pub fn get(&self, key: &str) -> Option<Node<'_>> {
        self.node().get(key)
    }

    /// How many values and keys the whole message has.
    pub fn nodes(&self) -> usize {
        self.document.slots.len()
    }

    /// The value's original text.
    pub fn raw(&self) -> &str {
        self.node().raw()
    }
}

impl<'a> Node<'a> {
    fn slot(self) -> Slot {
        self.document.slots.get(self.index as usize).copied().unwrap_or_default()
    }

    pub fn to_json(self) -> Json {
        Json { document: Arc::clone(self.document), index: self.index }
    }

    /// The value's original text.
    pub fn raw(self) -> &'a str {
        self.slot().raw(&self.document.text)
    }

    pub fn json_type(self) -> Type {
        match self.document.text.as_bytes().get(self.slot().start as usize) {
            Some(b'{') => Type::Object,
            Some(b'[') => Type::Array,
            Some(b'"') => Type::String,
            Some(b't' | b'f') => Type::Bool,
            Some(b'n') | None => Type::Null,
            Some(_) => Type::Number,
        }
    }

    pub fn is(self, json_type: Type) -> bool {
        self.json_type() == json_type
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.slot().string(&self.document.text)
    }

    pub fn as_bool(self) -> Option<bool> {
        self.raw().parse().ok()
    }

    pub fn as_i64(self) -> Option<i64> {
        self.raw().parse().ok()
    }

    /// A string's text, or a number or boolean as it was written.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        match self.json_type() {
            Type::String => self.as_str(),
            Type::Number | Type::Bool => Some(Cow::Borrowed(self.raw())),
            Type::Null | Type::Array | Type::Object => None,
        }
    }

    fn children(self, of: Type) -> impl Iterator<Item = Node<'a>> + Clone {
        let end = if self.is(of) { self.slot().next } else { 0 };
        let first = Node { index: self.index + 1, ..self };
        std::iter::successors(Some(first), move |child| Some(Node { index: child.slot().next, ..self }))
            .take_while(move |child| child.index < end)
    }

    /// An array's items. Any other value has none.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.children(Type::Array)
    }

    /// An object's members, in their original order. Any other value has none.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Node<'a>)> + Clone {
        let mut children = self.children(Type::Object);
        std::iter::from_fn(move || Some((children.next()?.as_str()?, children.next()?)))
    }

    /// An object's keys, as string values.
    pub fn keys(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.children(Type::Object).step_by(2)
    }

    pub fn get(self, key: &str) -> Option<Node<'a>> {
        let name = self.keys().find(|name| name.slot().spells(&self.document.text, key))?;
        Some(Node { index: name.index + 1, ..self })
    }

    /// The member `key`, if it is a string.
    pub fn get_str(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// The value with its keys sorted and its strings re-escaped, for hashing and comparing. Numbers
    /// keep their digits, so two that round to one float stay apart.
    pub fn canonical(self) -> Draft {
        match self.json_type() {
            Type::Object => {
                let mut entries: Vec<_> = self.entries().collect();
                entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                Object::from_distinct(entries.into_iter().map(|(key, value)| (key, value.canonical()))).into()
            }
            Type::Array => Draft::Array(self.items().map(Node::canonical).collect()),
            Type::String => self.as_str().unwrap_or_default().into_owned().into(),
            Type::Null | Type::Bool | Type::Number => self.into(),
        }
    }

    /// The value on indented lines, for people. Numbers keep their digits.
    pub fn pretty(self) -> String {
        let mut out = String::new();
        self.write_pretty(0, &mut out);
        out
    }

    fn write_pretty(self, depth: usize, out: &mut String) {
        let (open, close) = match self.json_type() {
            Type::Object => ('{', '}'),
            Type::Array => ('[', ']'),
            // Written anew, so that `\u0061` shows as the `a` that it is.
            _ => return out.push_str(&self.canonical().to_string()),
        };
        let mut keys = self.keys();
        let mut empty = true;
        out.push(open);
        for value in self.items().chain(self.entries().map(|(_, value)| value)) {
            out.extend([if empty { "\n" } else { ",\n" }, &"  ".repeat(depth + 1)]);
            out.extend(keys.next().map(|key| format!("{}: ", key.canonical())));
            value.write_pretty(depth + 1, out);
            empty = false;
        }
        if !empty {
            out.extend(["\n", &"  ".repeat(depth)]);
        }
        out.push(close);
    }

    /// A copy for libraries that need a tree. Numbers outside 64 bits are rounded, so never forward it.
    pub fn to_value(self) -> Value {
        match self.json_type() {
            Type::Null => Value::Null,
            Type::Bool => Value::Bool(self.raw() == "true"),
            Type::Number => nearest_number(self.raw()).map_or(Value::Null, Value::Number),
            Type::String => Value::String(self.as_str().unwrap_or_default().into_owned()),
            Type::Array => self.items().map(Node::to_value).collect(),
            Type::Object => self.entries().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }
}

fn nearest_number(digits: &str) -> Option<Number> {
    (digits.parse::<i64>().ok().map(Number::from))
        .or_else(|| digits.parse::<u64>().ok().map(Number::from))
        .or_else(|| Number::from_f64(digits.parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX)))
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.raw())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node().fmt(out)
    }
}
