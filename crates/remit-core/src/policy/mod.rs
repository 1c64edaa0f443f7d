//! Cedar policy: who may do what to which resource.

mod advice;
mod approvers;
mod likeness;
mod lint;
mod reading;
mod remembered;
mod schema;
mod slices;
mod subject;
mod weighed;

use std::collections::{BTreeMap, HashMap};

use cedar_policy::{Authorizer, Decision, Entities, PolicyId, PolicySet, Request};

pub use approvers::{Answerer, ApprovalPolicy, Asked, Consent};
pub(crate) use reading::Screen;
pub(crate) use schema::{Action, is_free_type_name};
pub use subject::Subject;
pub(crate) use subject::upstream_uid;

use self::likeness::Sight;
use self::slices::Slices;
use crate::rules::{Contracted, Declared};
use crate::{Problem, Surface};

pub(crate) struct Policy {
    schema: String,
    authorizer: Authorizer,
    slices: Slices,
    /// For each type whose records the rules for reading see only by their attributes.
    sights: HashMap<String, Sight>,
    /// Each rule's `@id`, or its line.
    names: HashMap<PolicyId, String>,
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
        let slices = Slices::new(&rules, generated.actions, contracts)?;
        let sight = |type_name: &String| {
            let reading = slices.particular(slices.get(&Action::Read)?).flat_map(PolicySet::policies);
            Some((type_name.clone(), Sight::of(type_name, reading)?))
        };
        let sights = declared.resources.keys().filter_map(sight).collect();
        let names = rules.into_iter().map(|rule| (rule.policy.id().clone(), rule.name)).collect();
        Ok(Self { schema: generated.text, authorizer: Authorizer::new(), slices, sights, names })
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
