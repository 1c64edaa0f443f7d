//! Cedar policy: who may do what to which resource.

mod advice;
mod approvers;
mod lint;
mod remembered;
mod schema;
mod subject;
mod weighed;

use std::collections::{BTreeMap, HashMap};

use cedar_policy::{
    ActionConstraint, Authorizer, Decision, Effect, Entities, EntityUid, PolicyId, PolicySet, Request,
};

pub use approvers::{Answerer, ApprovalPolicy, Asked, Consent};
pub(crate) use schema::{Action, is_free_type_name};
pub use subject::Subject;
pub(crate) use subject::upstream_uid;

use crate::rules::{Contracted, Declared};
use crate::{Problem, Surface};

pub(crate) struct Policy {
    schema: String,
    authorizer: Authorizer,
    /// Each action's own rules, so that a call's cost does not grow with the rules for other tools.
    slices: HashMap<Action, Slice>,
    /// Each rule's `@id`, or its line.
    names: HashMap<PolicyId, String>,
}

struct Slice {
    action: EntityUid,
    /// The rules that look only at who is calling what, never at the resource or the arguments.
    standing: PolicySet,
    /// The others, which must be asked about each call.
    particular: PolicySet,
    /// One of those might permit a call.
    may_permit: bool,
    /// The arguments that its rules mention.
    arguments: lint::Mentioned,
}

#[derive(Clone, Debug, PartialEq)]
enum Verdict {
    Permitted(Vec<String>),
    /// By these rules or, with none, by default.
    Forbidden(Vec<String>),
    Failed {
        rule: String,
        cause: String,
    },
}

impl Verdict {
    /// What two sets of rules say when they are taken as one.
    fn and(self, other: Self) -> Self {
        let both = |mut rules: Vec<String>, more: Vec<String>| {
            rules.extend(more);
            rules.sort_unstable();
            rules
        };
        match (self, other) {
            (failed @ Self::Failed { .. }, _) | (_, failed @ Self::Failed { .. }) => failed,
            (Self::Permitted(rules), Self::Permitted(more)) => Self::Permitted(both(rules, more)),
            (Self::Forbidden(rules), Self::Forbidden(more)) => Self::Forbidden(both(rules, more)),
            (Self::Forbidden(against), Self::Permitted(rules))
            | (Self::Permitted(rules), Self::Forbidden(against)) => {
                if against.is_empty() {
                    Self::Permitted(rules)
                } else {
                    Self::Forbidden(against)
                }
            }
        }
    }
}

impl Policy {
    pub fn new(
        source: &str,
        declared: &Declared,
        contracts: &BTreeMap<(Surface, String), Contracted>,
    ) -> Result<Self, Problem> {
        let generated = schema::Generated::new(declared, contracts)?;
        let rules = lint::checked(source, &generated)?;
        let mut slices = HashMap::new();
        for action in generated.actions {
            let uid = action.uid(contracts)?;
            let applies = |rule: &&lint::Rule| match rule.policy.action_constraint() {
                ActionConstraint::Any => true,
                ActionConstraint::Eq(named) => named == uid,
                ActionConstraint::In(named) => named.contains(&uid),
            };
            let own = || rules.iter().filter(applies);
            let set = |rules: Vec<&lint::Rule>| {
                PolicySet::from_policies(rules.into_iter().map(|rule| rule.policy.clone()))
                    .map_err(|e| Problem::in_policy(0, e.to_string()))
            };
            let slice = Slice {
                standing: set(own().filter(|rule| !rule.reads_call).collect())?,
                particular: set(own().filter(|rule| rule.reads_call).collect())?,
                may_permit: own().any(|rule| rule.reads_call && rule.policy.effect() == Effect::Permit),
                arguments: own().map(|rule| &rule.arguments).collect(),
                action: uid.clone(),
            };
            slices.insert(action, slice);
        }
        let names = rules.into_iter().map(|rule| (rule.policy.id().clone(), rule.name)).collect();
        Ok(Self { schema: generated.text, authorizer: Authorizer::new(), slices, names })
    }

    pub fn schema(&self) -> &str {
        &self.schema
    }

    fn evaluate(&self, request: &Request, rules: &PolicySet, entities: &Entities) -> Verdict {
        evaluate(&self.authorizer, &self.names, request, rules, entities)
    }
}

fn evaluate(
    authorizer: &Authorizer,
    names: &HashMap<PolicyId, String>,
    request: &Request,
    rules: &PolicySet,
    entities: &Entities,
) -> Verdict {
    let response = authorizer.is_authorized(request, rules, entities);
    let name = |id: &PolicyId| names.get(id).cloned().unwrap_or_else(|| id.to_string());
    // Cedar skips a rule that fails, even a `forbid`. So errors come before the verdict.
    if let Some(cedar_policy::AuthorizationError::PolicyEvaluationError(error)) =
        response.diagnostics().errors().next()
    {
        return Verdict::Failed { rule: name(error.policy_id()), cause: error.inner().to_string() };
    }
    let mut deciding: Vec<_> = response.diagnostics().reason().map(name).collect();
    deciding.sort_unstable();
    match response.decision() {
        Decision::Allow => Verdict::Permitted(deciding),
        Decision::Deny => Verdict::Forbidden(deciding),
    }
}

#[cfg(test)]
mod tests {
    use cedar_policy::Context;

    use super::*;

    /// Every way to share out every choice of these rules.
    #[test]
    fn two_sets_of_rules_say_what_they_would_as_one() {
        let rules = ["permit", "permit", "forbid", "forbid"].map(|effect| (effect, "true")).into_iter();
        let rules = rules.chain([("permit", "false"), ("forbid", "false"), ("forbid", "principal.missing")]);
        let rules = Vec::from_iter(rules.enumerate().map(|(id, (effect, condition))| {
            let text = format!("{effect} (principal, action, resource) when {{ {condition} }};");
            cedar_policy::Policy::parse(Some(PolicyId::new(id.to_string())), text).unwrap()
        }));
        let uid = |kind| subject::uid(kind, "one").unwrap();
        let request = Request::new(uid("User"), uid("Action"), uid("Thing"), Context::empty(), None).unwrap();
        for share in 0..3_usize.pow(7) {
            let ask = |sets: &[usize]| {
                let is_in = |at: u32| sets.contains(&(share / 3_usize.pow(at) % 3));
                let chosen = rules.iter().zip(0..).filter(|(_, at)| is_in(*at)).map(|(rule, _)| rule.clone());
                let set = PolicySet::from_policies(chosen).unwrap();
                evaluate(&Authorizer::new(), &HashMap::new(), &request, &set, &Entities::empty())
            };
            assert_eq!(ask(&[1]).and(ask(&[2])), ask(&[1, 2]), "{share}");
        }
    }
}
