//! Asking the policy about one principal.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityUid, PolicySet, Request, RestrictedExpression as Expression,
};
use remit_json::Node;

use super::advice::SUSPICION;
use super::remembered::{Question, Remembered};
use super::schema::{UPSTREAM, USER, is_set};
use super::{Action, Slice, Verdict};
use crate::contract::Role;
use crate::principal::{Attributes, Fact};
use crate::{Call, Cause, Denial, Facts, Kind, Principal, Resource, Rules, Suspicion, Tier, Tool};

/// A principal under one version of the rules, made ready once for all of a task's calls.
pub struct Subject {
    rules: Arc<Rules>,
    principal: Principal,
    entity: Entity,
    standing: Remembered,
}

/// A resource that the subject may read, as policy sees it.
pub(crate) struct Described(Entity);

impl Subject {
    pub fn new(rules: Arc<Rules>, principal: Principal) -> Result<Self, Denial> {
        let attributes = &rules.declared.principal.attributes;
        let entity = entity(
            USER,
            principal.user(),
            Some(principal.tenant()),
            attributes,
            Some(principal.attributes()),
        )
        .map_err(|cause| Cause::MissingAttribute.because(cause))?;
        Ok(Self { rules, principal, entity, standing: Remembered::default() })
    }

    pub fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Whether the subject may read a resource that a call names.
    pub(crate) fn know_of(
        &self,
        tool: &Tool,
        resource: &Resource,
        facts: &Facts,
    ) -> Result<Described, Denial> {
        let record = facts.record_of(&resource.type_name, &resource.id);
        let declared = self.rules.declared.resources.get(&resource.type_name);
        if record.is_none()
            && declared.is_none_or(|declared| declared.lookup.is_some() || declared.has_facts())
        {
            return Err(Cause::Missing.because(format!("{resource} was not found")));
        }
        self.read(tool, &resource.type_name, &resource.id, record)
    }

    /// Whether the subject may read a resource, given its record. Every refusal from here looks alike to the model.
    pub(crate) fn read(
        &self,
        tool: &Tool,
        type_name: &str,
        id: &str,
        record: Option<Node<'_>>,
    ) -> Result<Described, Denial> {
        let about = |cause: Cause, what: &str| cause.because(format!("{type_name}:{id} {what}"));
        let undecided =
            |cause: String| about(Cause::ReadUndecided, &format!("could not be checked: {cause}"));
        let described =
            self.rules.declared.resource(type_name).map_err(|problem| undecided(problem.message))?;
        let field = |at: &crate::Pointer| at.get(record?)?.scalar();
        if described.id.as_ref().is_some_and(|at| record.is_some() && field(at).as_deref() != Some(id)) {
            return Err(about(Cause::Missing, "is not the id of the record that was found"));
        }
        let tenant = described
            .tenant
            .as_ref()
            .map(|at| field(at).ok_or_else(|| undecided("its record has no tenant".into())))
            .transpose()?;
        if tenant.as_deref().is_some_and(|owner| owner != self.principal.tenant()) {
            // The caller's tenant reads this record, so it must not name the owner.
            return Err(about(Cause::OtherTenant, "belongs to another tenant"));
        }
        let resource =
            entity(type_name, id, tenant.as_deref(), &described.attributes, record).map_err(undecided)?;
        let verdict = self.slice(&Action::Read).and_then(|slice| {
            self.weigh(slice, tool, Tier::Read, Some(&resource), || {
                context(tool, Tier::Read, Vec::new(), Vec::new(), self.advice(Suspicion::default()))
            })
        });
        match verdict.map_err(undecided)? {
            Verdict::Permitted(_) => Ok(Described(resource)),
            Verdict::Forbidden(rules) => Err(Denial {
                rules,
                ..about(Cause::Unreadable, "is not one that policy lets this user read")
            }),
            Verdict::Failed { rule, cause } => Err(Denial { rules: vec![rule], ..undecided(cause) }),
        }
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
            Ok::<_, String>(match self.ask_standing(slice, tool, tier)? {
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
        let question = Question { tier, action: slice.action.clone(), upstream: tool.upstream_uid.clone() };
        let standing = self.standing.or_ask(question, || self.ask_standing(slice, tool, tier))?;
        if slice.particular.is_empty() {
            return Ok(standing);
        }
        Ok(standing.and(self.ask(slice, &slice.particular, tool, resource, context()?)?))
    }

    fn ask_standing(&self, slice: &Slice, tool: &Tool, tier: Tier) -> Result<Verdict, String> {
        self.ask(slice, &slice.standing, tool, None, context(tool, tier, Vec::new(), Vec::new(), None)?)
    }

    fn ask(
        &self,
        slice: &Slice,
        rules: &PolicySet,
        tool: &Tool,
        resource: Option<&Entity>,
        context: Context,
    ) -> Result<Verdict, String> {
        let resource_uid = resource.map_or_else(|| tool.upstream_uid.clone(), Entity::uid);
        let request = Request::new(self.entity.uid(), slice.action.clone(), resource_uid, context, None)
            .map_err(|e| e.to_string())?;
        let entities = Entities::from_entities([&self.entity].into_iter().chain(resource).cloned(), None)
            .map_err(|e| e.to_string())?;
        Ok(self.rules.policy.evaluate(&request, rules, &entities))
    }
}

pub(crate) fn upstream_uid(name: &str) -> Result<EntityUid, String> {
    uid(UPSTREAM, name)
}

pub(super) fn uid(type_name: &str, id: &str) -> Result<EntityUid, String> {
    let type_name = type_name.parse().map_err(|_| format!("`{type_name}` is no Cedar type"))?;
    Ok(EntityUid::from_type_name_and_id(type_name, EntityId::new(id)))
}

/// An absent attribute is left out, so a rule that needs it fails, and that refuses.
fn entity(
    type_name: &str,
    id: &str,
    tenant: Option<&str>,
    declared: &Attributes,
    record: Option<Node<'_>>,
) -> Result<Entity, String> {
    let text = |text: &str| Expression::new_string(text.to_owned());
    let mut attributes = HashMap::from([("id".to_owned(), text(id))]);
    attributes.extend(tenant.map(|tenant| ("tenant".to_owned(), text(tenant))));
    for (name, attribute) in declared {
        let fact = record.map(|record| attribute.read(name, record)).transpose()?.flatten();
        attributes.extend(fact.map(|fact| {
            let value = match fact {
                Fact::String(value) => Expression::new_string(value),
                Fact::Integer(value) => Expression::new_long(value),
                Fact::Boolean(value) => Expression::new_bool(value),
                Fact::Set(values) => Expression::new_set(values.into_iter().map(Expression::new_string)),
            };
            (name.clone(), value)
        }));
    }
    Entity::new(uid(type_name, id)?, attributes, HashSet::new()).map_err(|e| e.to_string())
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
