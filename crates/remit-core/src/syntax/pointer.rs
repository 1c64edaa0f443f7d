use std::fmt;
use std::str::FromStr;

use remit_json::{Draft, Node, Object, Type};

/// A place in a JSON value: a bare key, or a JSON pointer in which `*` stands for every item or
/// member and a final `*~` for every key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pointer(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(String),
    Each,
    EachKey,
}

super::written_as_string!(Pointer, "A key, or a JSON pointer such as /files/*/path");

impl Pointer {
    pub fn key(name: &str) -> Self {
        Self(vec![Step::Key(name.to_owned())])
    }

    pub(crate) fn from_steps(steps: Vec<Step>) -> Self {
        Self(steps)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// Whether it can point at more than one value.
    pub fn fans_out(&self) -> bool {
        self.0.iter().any(|step| !matches!(step, Step::Key(_)))
    }

    pub fn join(&self, inner: &Self) -> Self {
        Self([self.steps(), inner.steps()].concat())
    }

    /// Every value that it points at. A null counts as absent.
    pub fn select<'a>(&self, root: Node<'a>) -> Vec<Node<'a>> {
        let mut found = Vec::new();
        collect(root, &self.0, &mut found);
        found
    }

    /// Like [`Pointer::select`], with each array replaced by its items.
    pub fn select_flat<'a>(&self, root: Node<'a>) -> Vec<Node<'a>> {
        let spread = |node: Node<'a>| node.items().chain((!node.is(Type::Array)).then_some(node));
        self.select(root).into_iter().flat_map(spread).collect()
    }

    /// The one value that a pointer without wildcards points at.
    pub fn get<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        self.find(root).filter(|node| !node.is(Type::Null))
    }

    /// Like [`Pointer::get`], except that a null counts as there.
    pub fn find<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        self.0.iter().try_fold(root, |node, step| match step {
            Step::Key(key) => node.get(key),
            Step::Each | Step::EachKey => None,
        })
    }

    /// Whether every field on the way is there, if only as a null or an empty list.
    pub fn is_whole_in(&self, root: Node<'_>) -> bool {
        is_whole(root, &self.0)
    }

    /// Puts a value where a pointer without wildcards points, making objects on the way.
    pub fn set(&self, root: &mut Object, value: Draft) {
        place(root, &self.0, value);
    }
}

fn collect<'a>(node: Node<'a>, steps: &[Step], found: &mut Vec<Node<'a>>) {
    match steps.split_first() {
        None => found.extend((!node.is(Type::Null)).then_some(node)),
        Some((Step::Key(key), rest)) => node.get(key).into_iter().for_each(|next| collect(next, rest, found)),
        Some((Step::Each, rest)) => {
            node.items()
                .chain(node.entries().map(|(_, value)| value))
                .for_each(|next| collect(next, rest, found));
        }
        Some((Step::EachKey, _)) => found.extend(node.keys()),
    }
}

fn is_whole(node: Node<'_>, steps: &[Step]) -> bool {
    match (steps.split_first(), node.json_type()) {
        (None, _) | (_, Type::Null) | (Some((Step::EachKey, _)), Type::Object) => true,
        (Some((Step::Key(key), rest)), _) => node.get(key).is_some_and(|next| is_whole(next, rest)),
        (Some((Step::Each, rest)), Type::Array | Type::Object) => {
            node.items().chain(node.entries().map(|(_, value)| value)).all(|next| is_whole(next, rest))
        }
        _ => false,
    }
}

fn place(object: &mut Object, steps: &[Step], value: Draft) {
    match steps {
        [Step::Key(key)] => object.set(key.clone(), value),
        [Step::Key(key), rest @ ..] => {
            let mut inner = object.remove(key).map(Draft::into_object).unwrap_or_default();
            place(&mut inner, rest, value);
            object.set(key.clone(), inner);
        }
        _ => {}
    }
}

impl FromStr for Pointer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(path) = text.strip_prefix('/') else {
            return Ok(if text.is_empty() { Self::default() } else { Self::key(text) });
        };
        let steps: Vec<_> = (path.split('/'))
            .map(|part| match part {
                "*" => Step::Each,
                "*~" => Step::EachKey,
                key => Step::Key(key.replace("~1", "/").replace("~0", "~")),
            })
            .collect();
        if steps.iter().rev().skip(1).any(|step| *step == Step::EachKey) {
            return Err(format!("in `{text}`, `*~` stands for keys, so nothing can follow it"));
        }
        if steps.contains(&Step::Key(String::new())) {
            return Err(format!("`{text}` has an empty step; the whole value is written \"\""));
        }
        Ok(Self(steps))
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [Step::Key(key)] = self.steps()
            && !key.starts_with('/')
        {
            return out.write_str(key);
        }
        self.0.iter().try_for_each(|step| match step {
            Step::Key(key) => write!(out, "/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Each => out.write_str("/*"),
            Step::EachKey => out.write_str("/*~"),
        })
    }
}

impl serde::Serialize for Pointer {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
