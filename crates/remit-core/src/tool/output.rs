//! Keeping a masked result to its tool's output schema, which clients check.

use std::collections::BTreeSet;

use remit_json::{Draft, Json, Node, Object, Type};

use super::Tool;
use super::schema::validator;

impl Tool {
    /// `masked` without the values that their masks have made unfit, such as a number or a mail address.
    /// `None` if the schema requires one of those.
    pub fn fitting_output(&self, original: Node<'_>, masked: Node<'_>) -> Option<Json> {
        let schema = self.listing().get("outputSchema").and_then(|schema| validator(schema, true).ok());
        let Some(schema) = schema else { return Some(masked.to_json()) };
        let faults = |value: Node<'_>| -> BTreeSet<_> {
            let value = value.to_value();
            let faults = schema.iter_errors(&value);
            faults.map(|fault| (fault.instance_path().to_string(), fault.schema_path().to_string())).collect()
        };
        // The upstream's own faults are not Remit's to mend.
        let before = faults(original);
        let unfit = BTreeSet::from_iter(faults(masked).difference(&before).map(|(place, _)| place.clone()));
        if unfit.is_empty() {
            return Some(masked.to_json());
        }
        let left = without(masked, "", &unfit)?.to_json().ok()?;
        faults(left.node()).is_subset(&before).then_some(left)
    }
}

fn without(value: Node<'_>, at: &str, unfit: &BTreeSet<String>) -> Option<Draft> {
    let inner = |value, step: &str| without(value, &format!("{at}/{step}"), unfit);
    let member = |(key, value): (std::borrow::Cow<'_, str>, _)| {
        inner(value, &key.replace('~', "~0").replace('/', "~1")).map(|value| (key.into_owned(), value))
    };
    (!unfit.contains(at)).then(|| match value.json_type() {
        Type::Object => Object::from_distinct(value.entries().filter_map(member)).into(),
        Type::Array => Draft::Array(
            value.items().zip(0_u32..).filter_map(|(item, nth)| inner(item, &nth.to_string())).collect(),
        ),
        Type::Null | Type::Bool | Type::Number | Type::String => value.into(),
    })
}
