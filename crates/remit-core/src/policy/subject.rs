//! Asking the policy about one principal.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityUid, PolicySet, Request, RestrictedExpression as Expression,
};
use remit_json::Node;

use super::advice::SUSPICION;
use super::reading::Described;
use super::remembered::{Question, Remembered};
use super::schema::{UPSTREAM, USER, is_set};
use super::slices::Slice;
use super::{Action, Verdict};
use crate::contract::Role;
use crate::principal::{Attributes, Fact};
use crate::{Call, Cause, Denial, Kind, Principal, Rules, Suspicion, Tier, Tool};

/// A principal under one version of the rules, made ready once for all of a task's calls.
pub struct Subject {
    rules: Arc<Rules>,
    principal: Principal,
    uid: EntityUid,
    /// Only the principal's own. Most calls are settled by remembered verdicts, so it is kept once one is not.
    entities: OnceLock<Entities>,
    standing: Remembered,
}

/// All that Cedar needs, beside the rules.
struct Query<'a> {
    request: Request,
    entities: Cow<'a, Entities>,
}

impl Subject {
    pub fn new(rules: Arc<Rules>, principal: Principal) -> Result<Self, Denial> {
        let checked = attributes_of_user(&rules, &principal).and_then(|_| uid(USER, principal.user()));
        let uid = checked.map_err(|cause| Cause::MissingAttribute.because(cause))?;
        Ok(Self { rules, principal, uid, entities: OnceLock::new(), standing: Remembered::default() })
    }

    pub fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    pub(super) fn weigh_reading(&self, tool: &Tool, resource: &Entity) -> Result<Verdict, String> {
        self.weigh(self.slice(&Action::Read)?, tool, Tier::Read, Some(resource), || {
            context(tool, Tier::Read, Vec::new(), Vec::new(), self.advice(Suspicion::default()))
        })
    }

    /// Whether the subject may make a call on a resource. Gives the rules that permit it.
    pub(crate) fn call(
        &self,
        call: &Call,
        resource: Option<&Described>,
        suspicion: Suspicion,
    ) -> Result<Vec<String>, Denial> {
        let verdict = self.slice(&call.tool.action).and_then(|slice| {
            self.weigh(slice, &call.tool, call.tier(), resource.map(|described| &described.0), || {
                let destinations = call
                    .values_of(Role::Destination)
                    .map(|value| Expression::new_string(value.normal.clone()));
                let (arguments, advice) = (arguments(call, slice)?, self.advice(suspicion));
                context(&call.tool, call.tier(), destinations.collect(), arguments, advice)
            })
        });
        match verdict.map_err(|cause| Cause::RuleFailed.because(cause))? {
            Verdict::Permitted(rules) => Ok(rules),
            Verdict::Forbidden(rules) => {
                let detail = if rules.is_empty() { "no rule permits it" } else { "a rule forbids it" };
                Err(Denial { rules, ..Cause::NotPermitted.because(detail) })
            }
            Verdict::Failed { rule, cause } => {
                Err(Denial { rules: vec![rule], ..Cause::RuleFailed.because(cause) })
            }
        }
    }

    /// Whether some call of the tool might be permitted. Listing it otherwise would only mislead.
    pub fn sees(&self, tool: &Tool) -> bool {
        let possible = |tier: Tier| {
            let slice = self.slice(&tool.action)?;
            Ok::<_, String>(match self.standing(slice, tool, tier, None)? {
                Verdict::Permitted(_) => true,
                Verdict::Forbidden(rules) => rules.is_empty() && slice.may_permit,
                Verdict::Failed { .. } => false,
            })
        };
        tool.contract.runs.is_some()
            || tool.contract.all_terms().any(|terms| possible(terms.tier) == Ok(true))
    }

    fn advice(&self, suspicion: Suspicion) -> Option<Suspicion> {
        self.rules.declared.has_detectors.then_some(suspicion)
    }

    fn slice(&self, action: &Action) -> Result<&Slice, String> {
        self.rules.policy.slices.get(action).ok_or_else(|| "the policy does not know this action".to_owned())
    }

    /// The verdict of all of an action's rules.
    fn weigh(
        &self,
        slice: &Slice,
        tool: &Tool,
        tier: Tier,
        resource: Option<&Entity>,
        context: impl FnOnce() -> Result<Context, String>,
    ) -> Result<Verdict, String> {
        let policy = &self.rules.policy;
        let mut particular = policy.slices.particular(slice).peekable();
        if particular.peek().is_none() {
            return self.standing(slice, tool, tier, None);
        }
        if self.entities.get().is_none() {
            let _ = self.entities.set(self.own_entities()?);
        }
        let query = self.query(slice, tool, resource, context()?)?;
        let standing = self.standing(slice, tool, tier, Some(&query))?;
        Ok(particular
            .fold(standing, |sum, rules| sum.and(policy.evaluate(&query.request, rules, &query.entities))))
    }

    /// The verdict of an action's standing rules. They say the same whichever call a `query` is about.
    fn standing(
        &self,
        slice: &Slice,
        tool: &Tool,
        tier: Tier,
        query: Option<&Query<'_>>,
    ) -> Result<Verdict, String> {
        let policy = &self.rules.policy;
        let ask = |rules: &PolicySet| {
            let evaluate = |query: &Query<'_>| policy.evaluate(&query.request, rules, &query.entities);
            match query {
                Some(query) => Ok(evaluate(query)),
                None => context(tool, tier, Vec::new(), Vec::new(), None)
                    .and_then(|context| self.query(slice, tool, None, context))
                    .map(|query| evaluate(&query)),
            }
        };
        let mut sum = Verdict::Forbidden(Vec::new());
        for (group, action) in [(&policy.slices.general, None), (&slice.own, Some(&slice.action))] {
            if let Some(rules) = &group.standing {
                let question =
                    Question { tier, action: action.cloned(), upstream: tool.upstream_uid.clone() };
                sum = sum.and(self.standing.or_ask(question, || ask(rules))?);
            }
        }
        Ok(sum)
    }

    fn own_entities(&self) -> Result<Entities, String> {
        let user = entity(USER, self.principal.user(), attributes_of_user(&self.rules, &self.principal)?)?;
        Entities::from_entities([user], None).map_err(|e| e.to_string())
    }

    fn query(
        &self,
        slice: &Slice,
        tool: &Tool,
        resource: Option<&Entity>,
        context: Context,
    ) -> Result<Query<'_>, String> {
        let resource_uid = resource.map_or_else(|| tool.upstream_uid.clone(), Entity::uid);
        let request = Request::new(self.uid.clone(), slice.action.clone(), resource_uid, context, None)
            .map_err(|e| e.to_string())?;
        let own = match self.entities.get() {
            Some(kept) => Cow::Borrowed(kept),
            None => Cow::Owned(self.own_entities()?),
        };
        let entities = match resource {
            Some(resource) => Cow::Owned(
                own.into_owned().add_entities([resource.clone()], None).map_err(|e| e.to_string())?,
            ),
            None => own,
        };
        Ok(Query { request, entities })
    }
}

pub(crate) fn upstream_uid(name: &str) -> Result<EntityUid, String> {
    uid(UPSTREAM, name)
}

pub(super) fn uid(type_name: &str, id: &str) -> Result<EntityUid, String> {
    let type_name = type_name.parse().map_err(|_| format!("`{type_name}` is no Cedar type"))?;
    Ok(EntityUid::from_type_name_and_id(type_name, EntityId::new(id)))
}

pub(super) fn attributes_of_user<'r>(
    rules: &'r Rules,
    user: &Principal,
) -> Result<Vec<(&'r str, Fact)>, String> {
    attributes_of(
        user.user(),
        Some(user.tenant()),
        &rules.declared.principal.attributes,
        Some(user.attributes()),
    )
}

/// An absent attribute is left out, so a rule that needs it fails, and that refuses.
pub(super) fn attributes_of<'d>(
    id: &str,
    tenant: Option<&str>,
    declared: &'d Attributes,
    record: Option<Node<'_>>,
) -> Result<Vec<(&'d str, Fact)>, String> {
    let mut attributes = Vec::with_capacity(declared.len() + 2);
    attributes.push(("id", Fact::String(id.to_owned())));
    attributes.extend(tenant.map(|tenant| ("tenant", Fact::String(tenant.to_owned()))));
    for (name, attribute) in declared {
        let fact = record.map(|record| attribute.read(name, record)).transpose()?.flatten();
        attributes.extend(fact.map(|fact| (name.as_str(), fact)));
    }
    Ok(attributes)
}

pub(super) fn entity(type_name: &str, id: &str, attributes: Vec<(&str, Fact)>) -> Result<Entity, String> {
    let expression = |fact| match fact {
        Fact::String(value) => Expression::new_string(value),
        Fact::Integer(value) => Expression::new_long(value),
        Fact::Boolean(value) => Expression::new_bool(value),
        Fact::Set(values) => Expression::new_set(values.into_iter().map(Expression::new_string)),
    };
    let attributes = attributes.into_iter().map(|(name, fact)| (name.to_owned(), expression(fact)));
    Entity::new(uid(type_name, id)?, attributes.collect(), HashSet::new()).map_err(|e| e.to_string())
}

fn context(
    tool: &Tool,
    tier: Tier,
    destinations: Vec<Expression>,
    arguments: Vec<(String, Expression)>,
    advice: Option<Suspicion>,
) -> Result<Context, String> {
    let members = [
        ("tier", Expression::new_long(tier as i64)),
        ("upstream", Expression::new_entity_uid(tool.upstream_uid.clone())),
        ("destinations", Expression::new_set(destinations)),
        ("args", Expression::new_record(arguments).map_err(|e| e.to_string())?),
    ];
    let advice = advice.map(|score| (SUSPICION, Expression::new_long(score.percent().into())));
    Context::from_pairs(members.into_iter().chain(advice).map(|(name, value)| (name.to_owned(), value)))
        .map_err(|e| e.to_string())
}

/// Each argument that the rules mention, whichever case declares it: a rule about an argument must
/// not go quiet because the call fell into a case that does not describe it.
fn arguments(call: &Call, slice: &Slice) -> Result<Vec<(String, Expression)>, String> {
    let mut members = HashMap::new();
    let declared = call.tool.contract.all_terms().flat_map(|terms| &terms.args).chain(&call.terms.args);
    for (at, argument) in declared.filter(|(at, _)| slice.arguments.contains(|| at.to_string())) {
        let convert = |node| {
            expression(argument.kind(), node).ok_or_else(|| format!("policy cannot hold the value of `{at}`"))
        };
        let root = call.arguments.node();
        let value = match at.get(root) {
            None if at.select(root).is_empty() => continue,
            Some(single) if !is_set(at, argument) => convert(single)?,
            _ => Expression::new_set(
                at.select_flat(root).into_iter().map(convert).collect::<Result<Vec<_>, _>>()?,
            ),
        };
        members.insert(at.to_string(), value);
    }
    Ok(members.into_iter().collect())
}

fn expression(kind: Kind, node: Node<'_>) -> Option<Expression> {
    let normal = kind.normalize(&node.scalar()?).ok()?;
    Some(match kind {
        Kind::Integer => Expression::new_long(normal.parse().ok()?),
        Kind::Boolean => Expression::new_bool(normal.parse().ok()?),
        Kind::Number if normal.contains('.') => Expression::new_decimal(normal),
        Kind::Number => Expression::new_decimal(format!("{normal}.0")),
        Kind::Date => Expression::new_datetime(format!("{:.3}", crate::kind::time(&normal)?)),
        _ => Expression::new_string(normal),
    })
}
