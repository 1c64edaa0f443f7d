//! Cedar types each rule once for every action, so a rule for each of many tools would take quadratic time.
//!
//! For an action outside its scope a rule is false, and nothing after the scope is looked at. So a schema
//! with only the actions that it names finds the same mistakes.

use cedar_policy::{ActionConstraint, Policy, PolicySet, Schema, ValidationMode, Validator};
use serde_json::{Map, Value, json};

/// Each group pays for a schema, and each of its rules for all of the group's actions.
const GROUP: usize = 32;

/// The rules that must still meet the whole schema, which also words any mistake best.
pub(super) fn not_cleared<'a>(rules: &'a PolicySet, whole: &Value) -> Vec<&'a Policy> {
    let (mut left, scoped): (Vec<_>, Vec<_>) =
        rules.policies().partition(|rule| rule.action_constraint() == ActionConstraint::Any);
    left.extend(scoped.chunks(GROUP).filter(|group| is_clear(group, whole) != Some(true)).flatten());
    left
}

fn is_clear(group: &[&Policy], whole: &Value) -> Option<bool> {
    let mut narrow = Map::new();
    for (name, namespace) in whole.as_object()? {
        narrow.insert(name.clone(), json!({ "entityTypes": namespace.get("entityTypes")?, "actions": {} }));
    }
    let named = group.iter().flat_map(|rule| rule.entity_literals());
    for action in named.filter(|uid| uid.type_name().basename() == "Action") {
        let (namespace, name) = (action.type_name().namespace(), action.id().unescaped());
        let declared = whole.get(&namespace)?.get("actions")?.get(name)?.clone();
        narrow.get_mut(&namespace)?.get_mut("actions")?.as_object_mut()?.insert(name.into(), declared);
    }
    let rules = PolicySet::from_policies(group.iter().copied().cloned()).ok()?;
    let validator = Validator::new(Schema::from_json_value(narrow.into()).ok()?);
    Some(validator.validate(&rules, ValidationMode::Strict).validation_passed_without_warnings())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_cleared_exactly_if_the_whole_schema_finds_nothing_wrong() {
        let action = |resource: &str, argument: &str| {
            let context = json!({ "type": "Record", "attributes": { argument: { "type": "Long" } } });
            json!({ "appliesTo": { "principalTypes": ["User"], "resourceTypes": [resource], "context": context } })
        };
        let whole = json!({
            "": {
                "entityTypes": { "User": {}, "Bill": {}, "Note": {} },
                "actions": { "pay": action("Bill", "cents"), "print": action("Note", "pages") },
            },
            "Prompt": { "entityTypes": {}, "actions": { "greet": action("Note", "cents") } },
        });
        let validator = Validator::new(Schema::from_json_value(whole.clone()).unwrap());
        let scopes = [
            r#"== Action::"pay""#,
            r#"== Action::"pya""#,
            r#"== Prompt::Action::"greet""#,
            r#"in [Action::"pay", Action::"print"]"#,
            r#"in [Action::"pay", Prompt::Action::"greet"]"#,
            "in []",
        ];
        let conditions = [
            "true",
            "false",
            "context.cents < 5",
            "context.pages < 5",
            "resource is Note",
            "resource is Nothing",
            r#"action != Action::"print""#,
            r#"action == Action::"print" && context.pages < 5"#,
        ];
        let mut cleared = 0;
        for (scope, condition) in scopes.iter().flat_map(|scope| conditions.map(|it| (scope, it))) {
            let text = format!("permit (principal, action {scope}, resource) when {{ {condition} }};");
            let rules = text.parse().unwrap();
            let is_right =
                validator.validate(&rules, ValidationMode::Strict).validation_passed_without_warnings();
            assert_eq!(not_cleared(&rules, &whole).is_empty(), is_right, "{text}");
            cleared += usize::from(is_right);
        }
        assert!(cleared > 10, "{cleared}");
    }
}
