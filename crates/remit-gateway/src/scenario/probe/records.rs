//! Made-up records, of the shapes that the configuration describes.

use remit_core::{Attribute, AttributeType, AudienceEntry, Condition, LabelCase, ResourceType, ResultTerms};
use serde_json::{Value, json};

use super::values::{LISTED_READER, SAMPLE};
use crate::scenario::form::{put, value_at};

/// What sets the records of one call apart from the usual ones.
#[derive(Clone, Default)]
pub(crate) struct Variety {
    /// They meet the label case in this position, among those that their types have.
    pub case: Option<usize>,
    /// By default, the user's.
    pub tenant: Option<String>,
}

pub(crate) fn of_type(described: &ResourceType, id: &str, tenant: &str, case: Option<usize>) -> Value {
    let mut record = json!({});
    for (name, attribute) in &described.attributes {
        put_attribute(&mut record, name, attribute, usual(attribute, SAMPLE));
    }
    label(&mut record, described.audience.as_deref(), &described.cases, case);
    described.id.iter().for_each(|at| put(&mut record, at.steps(), id.into()));
    described.tenant.iter().for_each(|at| put(&mut record, at.steps(), tenant.into()));
    record
}

/// Adds what a result's own labels point at.
pub(crate) fn in_result(mut record: Value, terms: &ResultTerms, case: Option<usize>) -> Value {
    label(&mut record, terms.audience.as_deref(), &terms.cases, case);
    record
}

pub(crate) fn usual(attribute: &Attribute, text: &str) -> Value {
    match attribute.holds {
        AttributeType::String => text.into(),
        AttributeType::Integer => 1.into(),
        AttributeType::Boolean => false.into(),
        AttributeType::Set => json!([text]),
    }
}

pub(crate) fn put_attribute(record: &mut Value, name: &str, attribute: &Attribute, value: Value) {
    let at = attribute.at.clone().unwrap_or_else(|| remit_core::Pointer::key(name));
    let fan = at.steps().iter().position(|step| !matches!(step, remit_core::Step::Key(_)));
    let (Some((to_list, within)), Some(items)) = (fan.map(|fan| at.steps().split_at(fan)), value.as_array())
    else {
        return put(record, at.steps(), value);
    };
    // Each item is made on its own, as a list or a table of one, and then they are joined.
    let singles = items.iter().map(|item| crate::scenario::form::nested(within, item.clone()));
    let joined = match within.first() {
        Some(remit_core::Step::EachKey) => {
            singles.filter_map(|it| it.as_object().cloned()).flatten().collect()
        }
        _ => singles.filter_map(|it| it.as_array().cloned()).flatten().collect(),
    };
    put(record, to_list, joined);
}

fn label(record: &mut Value, audience: Option<&[AudienceEntry]>, cases: &[LabelCase], case: Option<usize>) {
    let of_cases = cases.iter().filter_map(|case| case.audience.as_deref());
    for entry in audience.into_iter().chain(of_cases).flatten() {
        if let AudienceEntry::Field(scope, at) = entry {
            put(record, at.steps(), if scope.is_some() { SAMPLE } else { LISTED_READER }.into());
        }
    }
    // A record that lacks a field which a case tests has unknown viewers, so each gets another value.
    for (at, condition) in cases.iter().flat_map(|case| &case.when) {
        if let (Condition::OneOf(values), None) = (condition, value_at(record, at)) {
            let other = values.first().and_then(Value::as_bool).map_or(SAMPLE.into(), |flag| json!(!flag));
            put(record, at.steps(), other);
        }
    }
    for (at, condition) in case.and_then(|case| cases.get(case)).into_iter().flat_map(|case| &case.when) {
        let value = match condition {
            Condition::OneOf(values) => values.first().cloned().unwrap_or_default(),
            Condition::Present(true) => SAMPLE.into(),
            Condition::Present(false) => Value::Null,
        };
        put(record, at.steps(), value);
    }
}
