//! What policy saw of a call, so that a later policy can be asked about the same one.

use remit_json::{Draft, Object};

use crate::principal::Fact;
use crate::{Call, Facts, Pointer, Resource, Subject, Tool};

impl Subject {
    /// The declared attributes of the call's looked-up resources, by `TYPE:ID`, with a null for each
    /// that is absent. Nothing of another tenant's is among them.
    pub fn attributes_weighed(&self, call: &Call, facts: &Facts) -> Object {
        let attributes_of = |resource: &Resource| {
            let described = self.rules().declared.resources.get(&resource.type_name)?;
            let record = facts.record_of(&resource.type_name, &resource.id)?;
            let is_own = |at: &Pointer| {
                at.get(record).and_then(|tenant| tenant.scalar()).as_deref()
                    == Some(self.principal().tenant())
            };
            if described.attributes.is_empty() || !described.tenant.as_ref().is_none_or(is_own) {
                return None;
            }
            let readable = described.attributes.iter().filter_map(|(name, attribute)| {
                Some((name.as_str(), attribute.read(name, record).ok()?.map_or(Draft::Null, draft)))
            });
            Some(Object::from_distinct(readable))
        };
        let mut all = Object::new();
        for resource in &call.resources {
            attributes_of(resource).into_iter().for_each(|found| all.set(resource.to_string(), found));
        }
        all
    }

    /// Whether any rule for this tool reads this argument.
    pub fn weighs_argument(&self, tool: &Tool, at: &Pointer) -> bool {
        let slice = self.rules().policy.slices.get(&tool.action);
        slice.is_some_and(|slice| slice.arguments.contains(|| at.to_string()))
    }
}

fn draft(fact: Fact) -> Draft {
    match fact {
        Fact::String(text) => text.into(),
        Fact::Integer(number) => number.into(),
        Fact::Boolean(flag) => flag.into(),
        Fact::Set(texts) => texts.into(),
    }
}
