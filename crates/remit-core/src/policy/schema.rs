//! The Cedar schema that follows from the contracts.

use std::collections::{BTreeMap, BTreeSet};

use cedar_policy::{EntityId, EntityTypeName, EntityUid, Schema, SchemaFragment};
use serde_json::{Map, Value, json};

use super::advice::SUSPICION;
use crate::contract::{Argument, Compiled};
use crate::principal::{AttributeType, Attributes};
use crate::rules::{Contracted, Declared};
use crate::{Kind, Pointer, Problem, Surface};

type Contracts = BTreeMap<(Surface, String), Contracted>;

pub(super) const USER: &str = "User";
/// Stands as the resource of a call that names none.
pub(super) const UPSTREAM: &str = "Upstream";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// Seeing a resource at all: as the subject of a call, or as a record in a result.
    Read,
    /// Calling any tool or prompt that has no contract.
    Uncontracted,
    Call(Surface, String),
}

impl Action {
    fn namespace_and_name(&self, contracts: &Contracts) -> (&'static str, &str) {
        // Cedar lets no action in a namespace share its name with one outside.
        let is_taken = |name: &str| {
            matches!(name, "read" | "uncontracted")
                || [Surface::Prompt, Surface::Resource]
                    .into_iter()
                    .any(|surface| contracts.contains_key(&(surface, name.to_owned())))
        };
        match self {
            Self::Read => ("Remit", "read"),
            Self::Uncontracted => ("Remit", "uncontracted"),
            Self::Call(Surface::Tool, name) if is_taken(name) => ("Tool", name),
            Self::Call(Surface::Tool, name) => ("", name),
            Self::Call(Surface::Prompt, name) => ("Prompt", name),
            Self::Call(Surface::Resource, name) => ("Resource", name),
        }
    }

    pub(super) fn uid(&self, contracts: &Contracts) -> Result<EntityUid, Problem> {
        let (namespace, name) = self.namespace_and_name(contracts);
        let type_name =
            if namespace.is_empty() { "Action".to_owned() } else { format!("{namespace}::Action") };
        let type_name =
            type_name.parse().map_err(|_| Problem::new(format!("`{type_name}` is no Cedar type")))?;
        Ok(EntityUid::from_type_name_and_id(type_name, EntityId::new(name)))
    }
}

pub(crate) fn is_free_type_name(name: &str) -> bool {
    const TAKEN: [&str; 16] = [
        USER, UPSTREAM, "Action", "Remit", "Prompt", "Resource", "Bool", "Boolean", "Long", "String", "Set",
        "Record", "decimal", "datetime", "duration", "ipaddr",
    ];
    !TAKEN.contains(&name) && !name.contains(':') && name.parse::<EntityTypeName>().is_ok()
}

pub(super) struct Generated {
    pub schema: Schema,
    pub json: Value,
    pub text: String,
    pub actions: Vec<Action>,
    /// The attributes that exist, under `principal`, `resource`, `context` and `context.args`.
    pub attributes: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Generated {
    pub fn new(declared: &Declared, contracts: &Contracts) -> Result<Self, Problem> {
        let mut attributes: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let mut record = |holder: &'static str, members: Map<String, Value>| {
            attributes.entry(holder).or_default().extend(members.keys().cloned());
            json!({ "type": "Record", "attributes": members })
        };

        let mut types = Map::new();
        let upstreams: Vec<_> = declared.upstreams.keys().collect();
        types.insert(
            UPSTREAM.into(),
            if upstreams.is_empty() { json!({}) } else { json!({ "enum": upstreams }) },
        );
        types.insert(
            USER.into(),
            json!({ "shape": record("principal", members(&declared.principal.attributes, true)) }),
        );
        for (name, resource) in &declared.resources {
            let shape = record("resource", members(&resource.attributes, resource.tenant.is_some()));
            types.insert(name.clone(), json!({ "shape": shape }));
        }

        let mut actions = vec![
            (Action::Read, declared.resources.keys().map(String::as_str).collect(), Map::new()),
            (Action::Uncontracted, BTreeSet::from([UPSTREAM]), Map::new()),
        ];
        // A tool that only runs others is never decided itself, so a rule about it would do nothing.
        for ((surface, name), entry) in contracts.iter().filter(|(_, entry)| entry.contract.runs.is_none()) {
            let arguments =
                argument_members(&entry.contract).map_err(|p| p.under(&[&"upstreams", &entry.upstream]))?;
            actions.push((
                Action::Call(*surface, name.clone()),
                resource_types(&entry.contract, declared),
                arguments,
            ));
        }

        let mut namespaces: BTreeMap<_, Map<_, _>> = BTreeMap::from([("", Map::new())]);
        for (action, resources, arguments) in &actions {
            let mut context = Map::from_iter([
                ("tier".into(), json!({ "type": "Long" })),
                ("upstream".into(), json!({ "type": "Entity", "name": UPSTREAM })),
                ("destinations".into(), set_of(json!({ "type": "String" }))),
                ("args".into(), record("context.args", arguments.clone())),
            ]);
            context.extend(declared.has_detectors.then(|| (SUSPICION.into(), json!({ "type": "Long" }))));
            let applies = json!({ "principalTypes": [USER], "resourceTypes": resources, "context": record("context", context) });
            let (namespace, name) = action.namespace_and_name(contracts);
            namespaces.entry(namespace).or_default().insert(name.into(), json!({ "appliesTo": applies }));
        }
        let whole = namespaces.into_iter().map(|(namespace, actions)| {
            let types = if namespace.is_empty() { std::mem::take(&mut types) } else { Map::new() };
            (namespace, json!({ "entityTypes": types, "actions": actions }))
        });

        let unusable = |e: &dyn std::error::Error| {
            Problem::new(format!("the contracts give no valid Cedar schema: {e}"))
        };
        let json: Value = whole.collect();
        let fragment = SchemaFragment::from_json_value(json.clone()).map_err(|e| unusable(&e))?;
        let text = fragment.to_cedarschema().map_err(|e| unusable(&e))?;
        let schema = Schema::from_schema_fragments([fragment]).map_err(|e| unusable(&e))?;
        Ok(Self {
            schema,
            json,
            text,
            actions: actions.into_iter().map(|(action, ..)| action).collect(),
            attributes,
        })
    }
}

fn members(attributes: &Attributes, has_tenant: bool) -> Map<String, Value> {
    let built_in = ["id"].into_iter().chain(has_tenant.then_some("tenant"));
    let declared = attributes.iter().map(|(name, attribute)| {
        let holds = match attribute.holds {
            AttributeType::String => json!({ "type": "String" }),
            AttributeType::Integer => json!({ "type": "Long" }),
            AttributeType::Boolean => json!({ "type": "Boolean" }),
            AttributeType::Set => set_of(json!({ "type": "String" })),
        };
        (name.clone(), if attribute.optional { optional(holds) } else { holds })
    });
    built_in.map(|name| (name.to_owned(), json!({ "type": "String" }))).chain(declared).collect()
}

/// The types that can stand as the resource when the call itself is decided.
fn resource_types<'a>(contract: &'a Compiled, declared: &Declared) -> BTreeSet<&'a str> {
    let early =
        |name: &&String| declared.resources.get(*name).is_some_and(|resource| !resource.is_checked_late());
    let mut types = BTreeSet::new();
    for terms in contract.all_terms() {
        types.extend(terms.resource_types().filter(early).map(String::as_str));
        if terms.resource.as_ref().is_none_or(|pattern| !early(&&pattern.type_name)) {
            types.insert(UPSTREAM);
        }
    }
    types
}

fn argument_members(contract: &Compiled) -> Result<Map<String, Value>, Problem> {
    let mut members = Map::new();
    for (at, argument) in contract.all_terms().flat_map(|terms| &terms.args) {
        let single = match argument.kind() {
            Kind::Integer => json!({ "type": "Long" }),
            Kind::Boolean => json!({ "type": "Boolean" }),
            Kind::Number => json!({ "type": "Extension", "name": "decimal" }),
            Kind::Date => json!({ "type": "Extension", "name": "datetime" }),
            _ => json!({ "type": "String" }),
        };
        let holds = optional(if is_set(at, argument) { set_of(single) } else { single });
        if members.insert(at.to_string(), holds.clone()).is_some_and(|earlier| earlier != holds) {
            let problem = Problem::new(format!("the cases of one contract give `{at}` different types"));
            return Err(problem.fix("give it one `kind`, on the tool"));
        }
    }
    Ok(members)
}

pub(super) fn is_set(at: &Pointer, argument: &Argument) -> bool {
    argument.list || at.fans_out()
}

fn set_of(element: Value) -> Value {
    json!({ "type": "Set", "element": element })
}

fn optional(mut holds: Value) -> Value {
    if let Some(members) = holds.as_object_mut() {
        members.insert("required".into(), false.into());
    }
    holds
}
