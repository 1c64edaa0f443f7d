//! Writing JSON out of new values and values kept from a parsed message.

use std::borrow::Cow;
use std::fmt;

use crate::{Error, Json, Limits, Node};

/// JSON on its way out. It is always written on one line, as stdio and SSE framing require.
#[derive(Clone, Debug)]
pub enum Draft {
    /// Written byte for byte, except that line breaks between tokens become spaces.
    Kept(Json),
    Null,
    Bool(bool),
    Int(i64),
    String(Cow<'static, str>),
    /// One string made of several. See [`Draft::between`].
    Joined(Vec<Draft>),
    Array(Vec<Draft>),
    Object(Object),
}

/// Members in the order in which they were added, each key once.
#[derive(Clone, Debug, Default)]
pub struct Object(Vec<(Cow<'static, str>, Draft)>);

impl Draft {
    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            // A string has no line break to look for.
            Self::Kept(json) if json.node().is(crate::Type::String) => {
                out.extend_from_slice(json.raw().as_bytes())
            }
            Self::Kept(json) => write_on_one_line(json.raw().as_bytes(), out),
            Self::Null => out.extend_from_slice(b"null"),
            Self::Bool(value) => write_scalar(value, out),
            Self::Int(value) => write_scalar(value, out),
            Self::String(text) => write_scalar(text, out),
            Self::Joined(parts) => {
                out.push(b'"');
                for part in parts {
                    // Each part's opening quote is written over the last byte so far, which is then put back.
                    let (last, at) = (out.pop(), out.len());
                    part.write(out);
                    out.pop();
                    out.get_mut(at).into_iter().zip(last).for_each(|(quote, last)| *quote = last);
                }
                out.push(b'"');
            }
            Self::Array(items) => write_list(*b"[]", items, out, Self::write),
            Self::Object(object) => object.write(out),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.size_hint());
        self.write(&mut out);
        out
    }

    /// Reads the draft back, for the rare step that must inspect what it has built.
    pub fn to_json(&self) -> Result<Json, Error> {
        match self {
            Self::Kept(json) => Ok(json.clone()),
            _ => Json::parse(self.to_bytes(), Limits::OWN),
        }
    }

    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Kept(json) => json.node().as_str(),
            Self::String(text) => Some(Cow::Borrowed(text)),
            Self::Joined(parts) => parts.iter().map(Self::as_str).collect::<Option<String>>().map(Cow::Owned),
            _ => None,
        }
    }

    /// A string that is escaped now, and not each time that it is written.
    pub fn escaped(text: String) -> Self {
        let plain = Self::from(text);
        plain.to_json().map_or(plain, Self::Kept)
    }

    /// Puts text around a string without decoding it. Any other value stays as it is.
    #[must_use]
    pub fn between(self, before: String, after: String) -> Self {
        match &self {
            Self::Kept(json) if !json.node().is(crate::Type::String) => self,
            Self::Kept(_) | Self::String(_) | Self::Joined(_) => {
                Self::Joined(vec![before.into(), self, after.into()])
            }
            _ => self,
        }
    }

    /// The members of an object, built or kept. Any other value has none.
    pub fn into_object(self) -> Object {
        match self {
            Self::Kept(json) => Object::copy_of(json.node()),
            Self::Object(object) => object,
            _ => Object::new(),
        }
    }

    /// The items of an array, built or kept. Any other value has none.
    pub fn into_items(self) -> Vec<Draft> {
        match self {
            Self::Kept(json) => json.node().items().map(Self::from).collect(),
            Self::Array(items) => items,
            _ => Vec::new(),
        }
    }

    /// Close to the written size, so that a large result is copied once.
    pub fn size_hint(&self) -> usize {
        match self {
            Self::Kept(json) => json.raw().len(),
            Self::Null | Self::Bool(_) | Self::Int(_) => 20,
            Self::String(text) => text.len() + text.len() / 4 + 2,
            Self::Array(items) | Self::Joined(items) => {
                2 + items.iter().map(|item| item.size_hint() + 1).sum::<usize>()
            }
            Self::Object(object) => object.size_hint(),
        }
    }
}

impl Object {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// A shallow copy of an object's members. Any other value has none.
    pub fn copy_of(node: Node<'_>) -> Self {
        Self::from_distinct(node.entries())
    }

    /// Collects members whose keys are known to differ, such as those of one parsed object, without
    /// the search that [`Object::set`] makes for each.
    pub fn from_distinct(members: impl IntoIterator<Item = (impl Into<String>, impl Into<Draft>)>) -> Self {
        Self(members.into_iter().map(|(key, value)| (Cow::Owned(key.into()), value.into())).collect())
    }

    #[must_use]
    pub fn with(mut self, key: impl Into<Cow<'static, str>>, value: impl Into<Draft>) -> Self {
        self.set(key, value);
        self
    }

    #[must_use]
    pub fn with_some(self, key: impl Into<Cow<'static, str>>, value: Option<impl Into<Draft>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Replaces the member in its place, or adds it at the end.
    pub fn set(&mut self, key: impl Into<Cow<'static, str>>, value: impl Into<Draft>) {
        let key = key.into();
        match self.0.iter_mut().find(|(name, _)| *name == key) {
            Some((_, old)) => *old = value.into(),
            None => self.0.push((key, value.into())),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Draft> {
        self.iter().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// Replaces a member, if there is one, with something made of it.
    pub fn map(&mut self, key: &str, change: impl FnOnce(Draft) -> Draft) {
        if let Some((_, value)) = self.0.iter_mut().find(|(name, _)| name == key) {
            *value = change(std::mem::replace(value, Draft::Null));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Draft> {
        let position = self.0.iter().position(|(name, _)| name == key)?;
        Some(self.0.remove(position).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }

    /// Changes the object under `key`. It starts empty if absent, and is left out if it ends empty.
    pub fn edit(&mut self, key: &'static str, change: impl FnOnce(&mut Object)) {
        let mut inner = self.remove(key).map(Draft::into_object).unwrap_or_default();
        change(&mut inner);
        if !inner.is_empty() {
            self.set(key, inner);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Draft)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        write_list(*b"{}", &self.0, out, |(key, value), out| {
            write_scalar(key, out);
            out.push(b':');
            value.write(out);
        });
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.size_hint());
        self.write(&mut out);
        out
    }

    /// See [`Draft::to_json`].
    pub fn to_json(&self) -> Result<Json, Error> {
        Json::parse(self.to_bytes(), Limits::OWN)
    }

    /// See [`Draft::size_hint`].
    pub fn size_hint(&self) -> usize {
        2 + self.0.iter().map(|(key, value)| key.len() + 4 + value.size_hint()).sum::<usize>()
    }
}

fn write_scalar(value: &impl serde::Serialize, out: &mut Vec<u8>) {
    // Writing a scalar to memory has no way to fail.
    let _ = serde_json::to_writer(out, value);
}

fn write_list<T>([open, close]: [u8; 2], items: &[T], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>)) {
    out.push(open);
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(close);
}

/// Valid JSON has raw line breaks only between tokens, where a space means the same.
fn write_on_one_line(raw: &[u8], out: &mut Vec<u8>) {
    match memchr::memchr2(b'\n', b'\r', raw) {
        None => out.extend_from_slice(raw),
        Some(_) => {
            out.extend(raw.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }))
        }
    }
}

macro_rules! draft_from {
    ($($source:ty => $build:expr),* $(,)?) => {$(
        impl From<$source> for Draft {
            fn from(value: $source) -> Self {
                $build(value)
            }
        }
    )*};
}

draft_from! {
    Json => Self::Kept,
    Node<'_> => |node: Node<'_>| Self::Kept(node.to_json()),
    bool => Self::Bool,
    i64 => Self::Int,
    &'static str => |text| Self::String(Cow::Borrowed(text)),
    String => |text| Self::String(Cow::Owned(text)),
    Object => Self::Object,
}

impl<T: Into<Draft>> From<Vec<T>> for Draft {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(&self.to_bytes(), out)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(&self.to_bytes(), out)
    }
}

fn show(written: &[u8], out: &mut fmt::Formatter<'_>) -> fmt::Result {
    out.write_str(simdutf8::basic::from_utf8(written).map_err(|_| fmt::Error)?)
}
