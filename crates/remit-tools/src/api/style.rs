//! How a value is written in a path, a query, a header or a form: OpenAPI's `style` and `explode`.
//!
//! An error finishes the sentence "Argument `x` …".

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use remit_json::{Node, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Simple {
        explode: bool,
    },
    Label {
        explode: bool,
    },
    Matrix {
        explode: bool,
    },
    /// A pair for each item or member.
    Exploded,
    /// One pair, with this between its items.
    Joined(char),
    /// `name[key][0]`
    Deep,
    Json,
    /// A form's field by default: a pair for each item, and an object as JSON.
    Field,
}

pub(super) type Escape = fn(&str) -> String;

pub(super) fn percent(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Style {
    /// For a path or a header.
    pub fn text(self, name: &str, value: Node<'_>, escape: Escape) -> Result<String, String> {
        let name = escape(name);
        let joined = |between, explode| join(value, between, if explode { '=' } else { between }, escape);
        Ok(match self {
            Self::Json => escape(&value.canonical().to_string()),
            Self::Label { explode } => format!(".{}", joined(if explode { '.' } else { ',' }, explode)?),
            Self::Matrix { explode: true } if value.is(Type::Object) => format!(";{}", joined(';', true)?),
            Self::Matrix { explode: true } => {
                joined(';', true)?.split(';').map(|item| format!(";{name}={item}")).collect()
            }
            Self::Matrix { explode: false } => format!(";{name}={}", joined(',', false)?),
            Self::Simple { explode } => joined(',', explode)?,
            Self::Exploded | Self::Joined(_) | Self::Deep | Self::Field => joined(',', false)?,
        })
    }

    /// For a query or a form. The values are escaped, and the names are not yet.
    pub fn pairs(self, name: &str, value: Node<'_>, escape: Escape) -> Result<Vec<(String, String)>, String> {
        let pair = |name: &str, value| Ok((name.to_owned(), escape(&scalar(value)?)));
        let items = || value.items().chain((!value.is(Type::Array)).then_some(value)).filter(is_given);
        match self {
            _ if !is_given(&value) => Ok(Vec::new()),
            Self::Json => Ok(vec![(name.to_owned(), escape(value.raw()))]),
            Self::Exploded if value.is(Type::Object) => value
                .entries()
                .filter(|(_, member)| is_given(member))
                .map(|(key, member)| pair(&key, member))
                .collect(),
            Self::Exploded => items().map(|item| pair(name, item)).collect(),
            Self::Field => Ok(items()
                .map(|item| (name.to_owned(), escape(&item.scalar().unwrap_or(item.raw().into()))))
                .collect()),
            Self::Deep => {
                let mut pairs = Vec::new();
                deep(name, value, escape, &mut pairs).map(|()| pairs)
            }
            Self::Joined(between) => Ok(vec![(name.to_owned(), join(value, between, between, escape)?)]),
            Self::Simple { .. } | Self::Label { .. } | Self::Matrix { .. } => {
                Self::Joined(',').pairs(name, value, escape)
            }
        }
    }
}

fn is_given(value: &Node<'_>) -> bool {
    !value.is(Type::Null)
}

fn scalar(value: Node<'_>) -> Result<String, String> {
    value.scalar().map(String::from).ok_or_else(|| "must hold only text, numbers and booleans".into())
}

/// Many servers decode before they split, so an escaped separator would still turn one checked value into two.
fn join(value: Node<'_>, between: char, after_key: char, escape: Escape) -> Result<String, String> {
    let piece = |node: Node<'_>, ends: &[char]| {
        let text = scalar(node)?;
        match text.matches(ends).next() {
            Some(separator) => Err(format!("cannot hold `{separator}` inside an item")),
            None => Ok(escape(&text)),
        }
    };
    let written =
        |mark: char| if matches!(mark, ' ' | '|') { escape(&mark.to_string()) } else { mark.to_string() };
    let pieces: Result<Vec<_>, String> = match value.json_type() {
        Type::Array => value.items().filter(is_given).map(|item| piece(item, &[between])).collect(),
        Type::Object => (value.keys().zip(value.entries()))
            .map(|(key, (_, member))| {
                Ok(piece(key, &[between, after_key])? + &written(after_key) + &piece(member, &[between])?)
            })
            .collect(),
        _ => return Ok(escape(&scalar(value)?)),
    };
    Ok(pieces?.join(&written(between)))
}

fn deep(
    name: &str,
    value: Node<'_>,
    escape: Escape,
    pairs: &mut Vec<(String, String)>,
) -> Result<(), String> {
    // Each leaf repeats the name, so a long one would multiply the request.
    const LONGEST_NAME: usize = 256;
    if name.len() > LONGEST_NAME {
        return Err(format!("has keys that add up to more than {LONGEST_NAME} bytes"));
    }
    pairs.extend(value.scalar().map(|text| (name.to_owned(), escape(&text))));
    for (position, item) in value.items().enumerate() {
        deep(&format!("{name}[{position}]"), item, escape, pairs)?;
    }
    value.entries().try_for_each(|(key, member)| match key.is_empty() || key.contains(['[', ']']) {
        true => Err("cannot have a key that is empty or holds a bracket".into()),
        false => deep(&format!("{name}[{key}]"), member, escape, pairs),
    })
}
