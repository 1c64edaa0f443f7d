//! A contract's cases, each with all that holds for it, and JSON in the shapes that they describe.

use std::collections::BTreeMap;

use remit_core::{Argument, Condition, Contract, Pointer, ResourcePattern, ResultTerms, Role, Step, Tier};
use serde_json::{Value, json};

/// One thing that a tool does.
#[derive(Clone)]
pub(crate) struct Form {
    pub when: BTreeMap<Pointer, Condition>,
    pub tier: Tier,
    pub resource: Option<ResourcePattern>,
    pub args: BTreeMap<Pointer, Argument>,
    pub result: ResultTerms,
}

impl Form {
    /// Its cases, or the contract itself if it has none.
    pub fn all_of(contract: &Contract) -> Vec<Self> {
        let own = Self {
            when: BTreeMap::new(),
            tier: contract.tier.unwrap_or(Tier::Grave),
            resource: contract.resource.clone(),
            args: contract.args.clone(),
            result: contract.result.clone().unwrap_or_default(),
        };
        let cases = contract.cases.iter().map(|case| Self {
            when: case.when.clone(),
            tier: case.tier,
            resource: case.resource.clone().or_else(|| own.resource.clone()),
            args: own.args.clone().into_iter().chain(case.args.clone()).collect(),
            result: case.result.clone().unwrap_or_else(|| own.result.clone()),
        });
        let forms = if contract.cases.is_empty() { vec![own.clone()] } else { cases.collect() };
        forms.into_iter().map(Self::with_implied_arguments).collect()
    }

    fn with_implied_arguments(mut self) -> Self {
        let holes = self.holes().into_iter().map(|at| (at, Role::Target));
        for (at, role) in holes.chain(self.when.keys().map(|at| (at.clone(), Role::Control))) {
            self.args.entry(at).or_insert_with(|| Argument { role: Some(role), ..Argument::default() });
        }
        self
    }

    /// The arguments that its resource's id is built from.
    pub fn holes(&self) -> Vec<Pointer> {
        let holes = self.resource.iter().flat_map(|pattern| pattern.id.holes());
        holes.filter_map(|hole| hole.name.parse().ok()).collect()
    }

    /// The resource types that it names or returns.
    pub fn types(&self) -> impl Iterator<Item = &String> {
        self.named_types().chain(&self.result.resource)
    }

    pub fn named_types(&self) -> impl Iterator<Item = &String> {
        let of_arguments = self.args.values().filter_map(|argument| argument.resource.as_ref());
        self.resource.iter().map(|pattern| &pattern.type_name).chain(of_arguments)
    }

    pub fn applies_to(&self, arguments: &Value) -> bool {
        self.when.iter().all(|(at, condition)| match (condition, value_at(arguments, at)) {
            (Condition::Present(wanted), given) => given.is_some() == *wanted,
            (Condition::OneOf(values), given) => given.is_some_and(|given| values.contains(given)),
        })
    }
}

pub(crate) fn id_of(resource: &remit_core::Resource) -> String {
    resource.to_string().split_once(':').map(|(_, id)| id.to_owned()).unwrap_or_default()
}

/// The value that a pointer points at, or the first of them.
pub(crate) fn value_at<'a>(root: &'a Value, at: &Pointer) -> Option<&'a Value> {
    value_along(root, at.steps())
}

pub(crate) fn value_along<'a>(root: &'a Value, steps: &[Step]) -> Option<&'a Value> {
    let found = steps.iter().try_fold(root, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Each | Step::EachKey => value.get(0),
    });
    found.filter(|value| !value.is_null())
}

/// Puts a value where a pointer points. For a `*`, that is in the first item of a list.
pub(crate) fn put(root: &mut Value, steps: &[Step], value: Value) {
    match steps.split_first() {
        None => *root = value,
        Some((Step::EachKey, _)) => *root = json!({ plain(&value): true }),
        Some((Step::Each, rest)) => {
            let mut item = root.get_mut(0).map(Value::take).unwrap_or_default();
            put(&mut item, rest, value);
            *root = json!([item]);
        }
        Some((Step::Key(key), rest)) => {
            if !root.is_object() {
                *root = json!({});
            }
            if let Some(members) = root.as_object_mut() {
                put(members.entry(key).or_insert(Value::Null), rest, value);
            }
        }
    }
}

/// The least JSON that has this value at this place.
pub(crate) fn nested(steps: &[Step], value: Value) -> Value {
    let mut root = Value::Null;
    put(&mut root, steps, value);
    root
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
