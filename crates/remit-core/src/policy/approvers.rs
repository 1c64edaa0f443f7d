//! A second, small policy: who may say yes to what.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cedar_policy::{
    Authorizer, Context, Entities, Entity, PolicyId, PolicySet, Request, RestrictedExpression as Expression,
    Schema,
};
use serde_json::{Map, Value, json};

use super::schema::{Generated, UPSTREAM};
use super::subject::uid;
use super::{Verdict, evaluate, lint};
use crate::{Cause, Denial, Problem, Rules, Surface};

pub struct ApprovalPolicy {
    rules: PolicySet,
    names: HashMap<PolicyId, String>,
}

/// A way of saying yes. Anyone who can see a call may say no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    Approve,
    AllowForTask,
    AllowForProject,
    /// Saying what became of an operation whose outcome is unknown.
    Resolve,
}

/// An authenticated person who answers.
pub struct Answerer<'a> {
    /// As hosts name users, so that it can be compared with the requester.
    pub user: &'a str,
    pub roles: &'a [String],
    pub via: &'a str,
}

/// The call that they answer for.
pub struct Asked<'a> {
    pub tool: &'a str,
    pub upstream: &'a str,
    pub tier: u8,
    pub tenant: &'a str,
    pub requester: &'a str,
    pub destinations: &'a [String],
    pub resources: &'a [String],
    pub reasons: Vec<&'a str>,
}

impl Consent {
    const ALL: [Self; 4] = [Self::Approve, Self::AllowForTask, Self::AllowForProject, Self::Resolve];

    fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::AllowForTask => "allow_for_task",
            Self::AllowForProject => "allow_for_project",
            Self::Resolve => "resolve",
        }
    }
}

impl ApprovalPolicy {
    pub fn new(source: &str, rules: &Rules) -> Result<Self, Problem> {
        let checked = lint::checked(source, &schema(rules)?)?;
        let names = checked.iter().map(|rule| (rule.policy.id().clone(), rule.name.clone())).collect();
        let rules = PolicySet::from_policies(checked.into_iter().map(|rule| rule.policy));
        Ok(Self { rules: rules.map_err(|error| Problem::in_policy(0, error.to_string()))?, names })
    }

    pub fn check(&self, who: &Answerer<'_>, consent: Consent, asked: &Asked<'_>) -> Result<(), Denial> {
        let refused = |rules, why: &str| Denial {
            rules,
            ..Cause::ApproverRefused.because(format!("{} may not `{}`: {why}", who.user, consent.name()))
        };
        match self.ask(who, consent, asked).map_err(|cause| refused(Vec::new(), &cause))? {
            Verdict::Permitted(_) => Ok(()),
            Verdict::Forbidden(rules) if rules.is_empty() => {
                Err(refused(rules, "no rule of the approval policy permits it"))
            }
            Verdict::Forbidden(rules) => {
                let why = format!("the approval policy forbids it ({})", rules.join(", "));
                Err(refused(rules, &why))
            }
            Verdict::Failed { rule, cause } => Err(refused(vec![rule], &cause)),
        }
    }

    fn ask(&self, who: &Answerer<'_>, consent: Consent, asked: &Asked<'_>) -> Result<Verdict, String> {
        let text = |text: &str| Expression::new_string(text.to_owned());
        let set = |texts: &[String]| Expression::new_set(texts.iter().map(|one| text(one)));
        let entity = |type_name, id, attributes: Vec<(&str, Expression)>| {
            let attributes = attributes.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
            Entity::new(uid(type_name, id)?, attributes, HashSet::new()).map_err(|error| error.to_string())
        };
        let approver = entity(
            "Approver",
            who.user,
            vec![("id", text(who.user)), ("roles", set(who.roles)), ("via", text(who.via))],
        )?;
        let call = entity(
            "Call",
            "",
            vec![
                ("tool", Expression::new_entity_uid(uid("Tool", asked.tool)?)),
                ("upstream", Expression::new_entity_uid(uid(UPSTREAM, asked.upstream)?)),
                ("tier", Expression::new_long(asked.tier.into())),
                ("tenant", text(asked.tenant)),
                ("requester", text(asked.requester)),
                ("destinations", set(asked.destinations)),
                ("resources", set(asked.resources)),
                ("reasons", Expression::new_set(asked.reasons.iter().map(|code| text(code)))),
            ],
        )?;
        let action = uid("Action", consent.name())?;
        let request = Request::new(approver.uid(), action, call.uid(), Context::empty(), None);
        let request = request.map_err(|error| error.to_string())?;
        let entities = Entities::from_entities([approver, call], None).map_err(|error| error.to_string())?;
        Ok(evaluate(&Authorizer::new(), &self.names, &request, &self.rules, &entities))
    }
}

/// Tools and upstreams are enumerated, so that a misspelt one is a load error.
fn schema(rules: &Rules) -> Result<Generated, Problem> {
    let (text, set) =
        (json!({ "type": "String" }), json!({ "type": "Set", "element": { "type": "String" } }));
    let entity = |name: &str| json!({ "type": "Entity", "name": name });
    let approver = json!({ "id": text, "roles": set, "via": text });
    let call = json!({
        "tool": entity("Tool"), "upstream": entity(UPSTREAM), "tier": { "type": "Long" }, "tenant": text,
        "requester": text, "destinations": set, "resources": set, "reasons": set,
    });
    let one_of = |names: Vec<&String>| if names.is_empty() { json!({}) } else { json!({ "enum": names }) };
    let tools = rules.contracts.keys().filter(|(surface, _)| *surface == Surface::Tool);
    let applies = json!({ "appliesTo": { "principalTypes": ["Approver"], "resourceTypes": ["Call"] } });
    let whole = json!({ "": {
        "entityTypes": {
            "Tool": one_of(tools.map(|(_, name)| name).collect()),
            UPSTREAM: one_of(rules.declared.upstreams.keys().collect()),
            "Approver": { "shape": { "type": "Record", "attributes": approver } },
            "Call": { "shape": { "type": "Record", "attributes": call } },
        },
        "actions": Map::from_iter(Consent::ALL.map(|consent| (consent.name().to_owned(), applies.clone()))),
    }});
    let names = |record: &Value| record.as_object().into_iter().flat_map(Map::keys).cloned().collect();
    Ok(Generated {
        schema: Schema::from_json_value(whole.clone()).map_err(|error| Problem::new(error.to_string()))?,
        json: whole,
        text: String::new(),
        actions: Vec::new(),
        attributes: BTreeMap::from([
            ("principal", names(&approver)),
            ("resource", names(&call)),
            ("context", BTreeSet::new()),
        ]),
    })
}
