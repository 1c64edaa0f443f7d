//! Definitions for an upstream that has not been asked for its own and is in no lock file.

use std::collections::{BTreeMap, BTreeSet};

use remit_core::{Contract, Definition, Pointer, Rules, Step, Surface, Tier};
use remit_json::Json;
use serde_json::{Value, json};

use super::form::Form;
use crate::pins::{Definitions, keyed};

/// What is known of the tools beside their contracts.
#[derive(Default)]
pub(crate) struct Hearsay {
    /// What upstreams that were asked offer.
    pub offered: BTreeMap<String, Definitions>,
    /// By upstream.
    pub uncontracted: BTreeMap<String, BTreeSet<String>>,
    /// The arguments that each was called with, by the name that the model sees.
    pub arguments: BTreeMap<(Surface, String), BTreeSet<String>>,
}

pub(super) fn from_contracts(rules: &Rules, upstream: &str, hearsay: &Hearsay) -> Definitions {
    let mut arguments: BTreeMap<(Surface, &str), Vec<Pointer>> = BTreeMap::new();
    let contracts = rules.declared().upstreams.get(upstream).into_iter().flat_map(|terms| &terms.contracts);
    for ((surface, name), contract) in contracts.filter(|((surface, _), _)| *surface != Surface::Resource) {
        let public = rules.public_name(upstream, *surface, name);
        let heard = public.and_then(|public| hearsay.arguments.get(&(*surface, public)));
        arguments.insert((*surface, name), arguments_of(contract, heard));
    }
    for (_, lookup) in rules.declared().lookups().filter(|(_, lookup)| lookup.upstream == upstream) {
        arguments.entry((Surface::Tool, &lookup.tool)).or_default().extend(lookup.args.keys().cloned());
    }
    for name in hearsay.uncontracted.get(upstream).into_iter().flatten() {
        arguments.entry((Surface::Tool, name)).or_default();
    }
    let define = |((surface, name), arguments): ((Surface, &str), Vec<Pointer>)| {
        let json = match surface {
            Surface::Prompt => {
                let names = BTreeSet::from_iter(arguments.iter().map(Pointer::to_string));
                json!({ "name": name, "arguments": Vec::from_iter(names.iter().map(|name| json!({ "name": name }))) })
            }
            Surface::Tool | Surface::Resource => {
                let mut schema = json!({ "type": "object" });
                arguments.iter().for_each(|at| describe(&mut schema, at.steps()));
                json!({ "name": name, "inputSchema": schema })
            }
        };
        Definition::new(surface, Json::from_serialize(&json).ok()?)
    };
    arguments.into_iter().filter_map(define).map(keyed).collect()
}

/// Above tier 0 a contract lists every argument. At tier 0 it need not.
fn arguments_of(contract: &Contract, heard: Option<&BTreeSet<String>>) -> Vec<Pointer> {
    let forms = Form::all_of(contract);
    let only_reads = forms.iter().all(|form| form.tier == Tier::Read);
    let heard = heard.filter(|_| only_reads).into_iter().flatten().map(|name| Pointer::key(name));
    let delegating = contract.runs.iter().flat_map(|runs| [runs.tool.clone(), runs.args.clone()]);
    let described = forms
        .into_iter()
        .flat_map(|form| form.args.into_keys().chain(form.result.cursor.map(|cursor| cursor.arg)));
    described.chain(delegating).chain(heard).collect()
}

/// Says that there is such an argument, and nothing of its type.
fn describe(schema: &mut Value, steps: &[Step]) {
    let (Some((step, rest)), Some(members)) = (steps.split_first(), schema.as_object_mut()) else { return };
    match step {
        Step::Key(name) => {
            members.insert("additionalProperties".into(), true.into());
            if let Some(properties) = members.entry("properties").or_insert(json!({})).as_object_mut() {
                describe(properties.entry(name).or_insert(json!({})), rest);
            }
        }
        Step::Each => describe(members.entry("items").or_insert(json!({})), rest),
        Step::EachKey => {}
    }
}
