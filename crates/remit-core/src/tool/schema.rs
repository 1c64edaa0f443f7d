//! A tool's input schema: validating arguments, and finding out which arguments it has.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use jsonschema::{PatternOptions, Retrieve, Uri, Validator};
use remit_json::{Draft, Json, Node, Object, Type};
use serde_json::Value;

use crate::syntax::Step;
use crate::{Pointer, Problem};

pub(crate) struct InputSchema {
    json: Json,
    /// A schema that cannot be compiled is still listed, but no call to it can be checked. Most tools are never
    /// called, so each is compiled at its first call.
    validator: OnceLock<Result<Validator, String>>,
}

/// The subschemas that may apply to one value.
#[derive(Clone)]
pub(crate) struct View<'a> {
    root: Node<'a>,
    variants: Vec<Node<'a>>,
}

/// A `$ref` that leaves the schema is never fetched. It stands for a schema that nothing satisfies.
struct NeverFetch;

impl Retrieve for NeverFetch {
    fn retrieve(&self, _: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Value::Bool(false))
    }
}

pub(super) fn validator(schema: Node<'_>, checks_formats: bool) -> Result<Validator, String> {
    const MOST_BACKTRACKS: usize = 100_000;
    let value = schema.to_value();
    let options = || jsonschema::options().with_retriever(NeverFetch).should_validate_formats(checks_formats);
    // Only a pattern with look-around needs backtracking, and then it is bounded.
    let bounded = PatternOptions::fancy_regex().backtrack_limit(MOST_BACKTRACKS);
    (options().with_pattern_options(PatternOptions::regex()).build(&value))
        .or_else(|_| options().with_pattern_options(bounded).build(&value))
        .map_err(|error| error.to_string())
}

impl InputSchema {
    pub fn new(json: Json) -> Self {
        Self { validator: OnceLock::new(), json }
    }

    pub fn json(&self) -> &Json {
        &self.json
    }

    pub fn view(&self) -> View<'_> {
        View::new(self.json.node(), vec![self.json.node()])
    }

    /// The outer error is a broken schema. The inner one gives the place and fault of a bad argument.
    pub fn validate(&self, arguments: Node<'_>) -> Result<Result<(), (String, String)>, &str> {
        let validator = self.validator.get_or_init(|| validator(self.json.node(), false));
        let validator = validator.as_ref().map_err(String::as_str)?;
        let fault = |error: jsonschema::ValidationError<'_>| {
            (error.instance_path().to_string(), error.masked().to_string())
        };
        Ok(validator.validate(&arguments.to_value()).map_err(fault))
    }
}

impl<'a> View<'a> {
    fn new(root: Node<'a>, mut pending: Vec<Node<'a>>) -> Self {
        let (mut variants, mut followed) = (Vec::new(), BTreeSet::new());
        while let Some(schema) = pending.pop() {
            for (keyword, value) in schema.entries() {
                match &*keyword {
                    "allOf" | "anyOf" | "oneOf" => pending.extend(value.items()),
                    "then" | "else" => pending.push(value),
                    "$ref" if followed.insert(value.raw()) => pending.extend(resolve(root, value)),
                    _ => {}
                }
            }
            variants.push(schema);
        }
        Self { root, variants }
    }

    fn keyword(&self, name: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.variants.iter().filter_map(move |schema| schema.get(name))
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.keyword("properties").flat_map(Node::entries).map(|(name, _)| name.into_owned()).collect()
    }

    /// The members that every value has, whichever alternative it takes.
    pub fn required(&self) -> impl Iterator<Item = std::borrow::Cow<'a, str>> {
        let own = self.variants.first().and_then(|schema| schema.get("required"));
        own.into_iter().flat_map(Node::items).filter_map(Node::as_str)
    }

    /// Whether it says which members an object has.
    fn lists_members(&self) -> bool {
        self.keyword("properties").next().is_some()
    }

    /// Whether it goes out of its way to admit members that it does not list.
    pub fn is_open(&self) -> bool {
        !self.lists_members()
            || self.keyword("patternProperties").next().is_some()
            || self.keyword("additionalProperties").any(|extra| extra.as_bool() != Some(false))
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        let schemas: Vec<_> =
            self.keyword("properties").filter_map(|properties| properties.get(name)).collect();
        (!schemas.is_empty()).then(|| Self::new(self.root, schemas))
    }

    /// The schemas of an array's items, and of an object's unlisted members.
    pub fn each(&self) -> Self {
        let single = self.keyword("items").chain(self.keyword("additionalProperties"));
        let tuple = self.keyword("prefixItems").chain(self.keyword("items")).flat_map(Node::items);
        let patterned = self.keyword("patternProperties").flat_map(Node::entries).map(|(_, schema)| schema);
        Self::new(
            self.root,
            single.chain(tuple).chain(patterned).filter(|schema| schema.is(Type::Object)).collect(),
        )
    }

    pub fn has_type(&self, name: &str) -> bool {
        let mut types = self.keyword("type").flat_map(|types| types.items().chain([types]));
        types.any(|declared| declared.as_str().is_some_and(|declared| declared == name))
    }

    /// Follows a contract's pointer, and objects to a name that the schema does not have.
    pub fn follow(&self, pointer: &Pointer) -> Result<Self, Problem> {
        pointer.steps().iter().try_fold(self.clone(), |view, step| match step {
            Step::Key(name) => view
                .member(name)
                .or_else(|| (view.names().is_empty() && view.is_open()).then(|| view.each()))
                .ok_or_else(|| {
                    Problem::new(format!("the upstream has no argument `{pointer}`"))
                        .fix("it takes no arguments")
                        .nearest(name, view.names())
                }),
            Step::Each | Step::EachKey => Ok(view.each()),
        })
    }
}

fn resolve<'a>(root: Node<'a>, reference: Node<'a>) -> Option<Node<'a>> {
    let reference = reference.as_str()?;
    let fragment = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    fragment.parse::<Pointer>().ok()?.get(root)
}

/// Takes an argument out of a schema. `false` if it is not written out in place, as behind a `$ref`.
pub(crate) fn hide(schema: &mut Object, steps: &[Step]) -> bool {
    let Some((Step::Key(name), rest)) = steps.split_first() else { return false };
    let mut properties = schema.get("properties").cloned().map(Draft::into_object).unwrap_or_default();
    let Some(inner) = properties.get(name).cloned() else { return false };
    if rest.is_empty() {
        properties.remove(name);
        if let Some(required) = schema.get("required").cloned().map(Draft::into_items) {
            let others =
                required.into_iter().filter(|other| other.as_str().is_none_or(|other| other != *name));
            schema.set("required", others.collect::<Vec<_>>());
        }
    } else {
        let mut inner = inner.into_object();
        if !hide(&mut inner, rest) {
            return false;
        }
        properties.set(name.clone(), inner);
    }
    schema.set("properties", properties);
    true
}
