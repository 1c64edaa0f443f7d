//! Putting one past call together again from what was kept of it, and deciding it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use remit_core::{
    Call, Cause, Decision, Facts, Principal, Resource, Role, Situation, Subject, Surface, TaskState, Tier,
    View, decide,
};
use remit_store::{Record, Store};
use serde_json::{Value, json};

use crate::operation::Intent;
use crate::scenario::Stage;
use crate::scenario::form::{id_of, put};
use crate::scenario::probe::{Part, all_parts, records};
use crate::scenario::script::{as_json, looked_up};
use crate::tasks::Tasks;
use crate::{Error, now};

/// A ruling, or why there can be none.
type Again<T> = Result<T, String>;

/// What a record keeps of the attributes that policy saw.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Weighed {
    /// Only for a signed-in user. Another's attributes are stored with their task.
    user: Option<Value>,
    /// By `TYPE:ID`.
    resources: BTreeMap<String, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ruling {
    /// At this tier, if that is known.
    Permitted(Option<Tier>),
    Denied(Cause),
}

impl Ruling {
    pub fn is_like(&self, then: &Self) -> bool {
        match (self, then) {
            (Self::Permitted(now), Self::Permitted(then)) => then.is_none() || now == then,
            (now, then) => matches!((now, then), (Self::Denied(_), Self::Denied(_))),
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Permitted(Some(tier)) => write!(out, "permitted at tier {}", *tier as u8),
            Self::Permitted(None) => out.write_str("permitted"),
            Self::Denied(cause) => write!(out, "denied ({})", cause.code()),
        }
    }
}

pub(super) struct Judge<'a> {
    stage: &'a Stage,
    store: &'a Store,
    tasks: Tasks,
    parts: BTreeMap<String, Vec<Part>>,
    hidden: std::collections::BTreeSet<String>,
    /// The attributes of each task's user, unless they come with each call or the task is gone.
    attributes: BTreeMap<String, Option<Value>>,
    blank_task: TaskState,
}

impl<'a> Judge<'a> {
    pub fn new(stage: &'a Stage, store: &'a Store) -> Self {
        let mut parts: BTreeMap<_, Vec<_>> = BTreeMap::new();
        all_parts(stage)
            .into_iter()
            .for_each(|part| parts.entry(part.tool.name().to_owned()).or_default().push(part));
        let mut hidden = stage.names(Surface::Tool);
        hidden.retain(|name| stage.world.catalog.get(Surface::Tool, name).is_none());
        let blank_task = TaskState::new(View::Complete, "", now());
        Self { stage, store, tasks: Tasks::default(), parts, hidden, attributes: BTreeMap::new(), blank_task }
    }

    pub async fn again(&mut self, record: &Record, then: &Ruling) -> Result<Again<Ruling>, Error> {
        let weighed: Weighed =
            record.weighed.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let attributes = match &weighed.user {
            Some(attributes) => Some(attributes.clone()),
            None => self.attributes_of(record.task.as_deref().unwrap_or_default()).await?,
        };
        let operation = match &record.operation {
            Some(id) => self.store.operation(id).await?,
            None => None,
        };
        // A tool that runs another has other arguments than the one that was decided.
        let intent = operation.and_then(|it| Intent::of(&it).ok()).filter(|it| it.name == record.action);
        let arguments = intent.and_then(|intent| serde_json::from_str(&intent.proposed).ok());
        Ok(self.rule(record, then, attributes, arguments, &weighed))
    }

    async fn attributes_of(&mut self, id: &str) -> Result<Option<Value>, Error> {
        if let Some(known) = self.attributes.get(id) {
            return Ok(known.clone());
        }
        let task = self.tasks.by_id(self.store, id).await?;
        let config = &self.stage.world.config;
        let attributes = match task {
            _ if config.rules.declared().principal.attributes.is_empty() => Some(json!({})),
            Some(task) if task.is_local() => Some(config.local.attributes.clone().into()),
            Some(task) if !task.is_signed_in() => Some(task.principal.attributes().to_value()),
            _ => None,
        };
        self.attributes.insert(id.to_owned(), attributes.clone());
        Ok(attributes)
    }

    fn rule(
        &self,
        record: &Record,
        then: &Ruling,
        attributes: Option<Value>,
        arguments: Option<Value>,
        weighed: &Weighed,
    ) -> Again<Ruling> {
        let rules = &self.stage.world.config.rules;
        let parts = match self.parts.get(&record.action) {
            _ if record.erased.is_some() => return Err("its record has been erased".into()),
            Some(parts) => parts,
            None if self.hidden.contains(&record.action) => return Ok(Ruling::Denied(Cause::Unknown)),
            None => return Err("it is no tool that has a contract or is in remit.lock".into()),
        };
        let reads_score =
            rules.declared().has_detectors && self.stage.props.written.policy.contains("suspicion");
        if reads_score && matches!(then, Ruling::Denied(_)) {
            return Err("a detector's score may have denied it, and is not kept with the call".into());
        }
        let attributes = attributes.ok_or("its user's attributes were not kept")?;
        let principal =
            Principal::authenticated(record.principal.clone(), record.tenant.clone(), as_json(&attributes));
        let subject = Subject::new(Arc::clone(rules), principal).map_err(|denial| denial.detail)?;
        let mut rulings = Vec::new();
        for part in parts.iter().filter(|part| match (&arguments, then) {
            (Some(arguments), _) => parts.len() == 1 || part.form.applies_to(arguments),
            (None, Ruling::Permitted(Some(tier))) if parts.len() > 1 => part.form.tier == *tier,
            (None, _) => true,
        }) {
            let call = self.call(part, record, arguments.as_ref(), &subject)?;
            let names_none = call.resources().is_empty();
            if names_none && matches!(then, Ruling::Denied(Cause::Unreadable | Cause::ReadUndecided)) {
                return Err("it was decided from its result, which is not kept".into());
            }
            rulings.push(self.decide(&call, &subject, weighed)?);
        }
        rulings.dedup();
        match rulings.as_slice() {
            [only] => Ok(*only),
            _ => Err("what was kept does not say which of the contract's cases it falls under".into()),
        }
    }

    fn call(&self, part: &Part, record: &Record, kept: Option<&Value>, subject: &Subject) -> Again<Call> {
        let arguments = kept.cloned().map_or_else(|| made_up_arguments(part, record, subject), Ok)?;
        let call = Call::new(&part.tool, as_json(&arguments), subject.principal())
            .map_err(|denial| format!("it does not fit today's contract: {}", denial.detail))?;
        let mut sent_to = Vec::from_iter(call.values_of(Role::Destination).map(|value| &value.normal));
        let mut recorded = Vec::from_iter(&record.destination);
        sent_to.sort_unstable();
        recorded.sort_unstable();
        let names_the_same = call.resources().is_empty() || call.subjects() == record.resource;
        if kept.is_none() && !(names_the_same && sent_to == recorded) {
            return Err("its arguments are not kept, and cannot be told from what it named".into());
        }
        // A tool that Remit runs may raise the tier. What it would refuse is not policy's doing.
        let toolbox = self.stage.world.links.get(part.tool.upstream()).and_then(|link| link.reach.toolbox());
        let own = &self.stage.world.own_files;
        let vetting =
            toolbox.and_then(|it| it.vet(part.tool.definition().name(), call.arguments().node(), own).ok());
        Ok(call.vetted(vetting.unwrap_or_default()))
    }

    fn decide(&self, call: &Call, subject: &Subject, weighed: &Weighed) -> Again<Ruling> {
        let mut facts = Facts::default();
        for resource in call.resources() {
            self.recall(resource, subject, weighed, &mut facts)?;
        }
        let task = &self.blank_task;
        let situation = Situation {
            decision: "",
            subject,
            task_id: "",
            task,
            grants: &task.grants,
            project_grants: &[],
            facts: &facts,
            cleared: None,
            now: now(),
        };
        Ok(match decide(call, &situation) {
            Decision::Allow(_) | Decision::Ask(_) => Ruling::Permitted(Some(call.tier())),
            Decision::Deny(denial) => Ruling::Denied(denial.cause),
        })
    }

    /// Policy was asked about it then, so it was there, and was the tenant's.
    fn recall(
        &self,
        resource: &Resource,
        subject: &Subject,
        weighed: &Weighed,
        facts: &mut Facts,
    ) -> Again<()> {
        let type_name = resource.type_name();
        let Some(described) = subject.rules().declared().resources.get(type_name) else { return Ok(()) };
        let mut record = records::of_type(described, &id_of(resource), subject.principal().tenant(), None);
        let kept = weighed.resources.get(&resource.to_string());
        for (name, attribute) in &described.attributes {
            let value = kept.and_then(|kept| kept.get(name));
            let value =
                value.ok_or_else(|| format!("the attribute `{name}` of its `{type_name}` was not kept"))?;
            records::put_attribute(&mut record, name, attribute, value.clone());
        }
        if let Some(lookup) = &described.lookup {
            facts.learn(resource, lookup, &looked_up(lookup, record));
        }
        Ok(())
    }
}

/// Only an effect's arguments are kept. Others are made up around the resources and destinations that
/// the record names, which is sound only if policy reads none of the rest.
fn made_up_arguments(part: &Part, record: &Record, subject: &Subject) -> Again<Value> {
    let is_weighed = |at: &&remit_core::Pointer| {
        !part.form.when.contains_key(at) && subject.weighs_argument(&part.tool, at)
    };
    if let Some(at) = part.given().map(|(at, _)| at).find(is_weighed) {
        return Err(format!("policy reads `{at}`, and the arguments of reads and refusals are not kept"));
    }
    let [_, mut arguments] = part.drafts();
    let mut named = record.resource.iter().filter_map(|resource| resource.split_once(':')).peekable();
    if let Some((_, id)) = named.next_if(|_| part.form.resource.is_some()) {
        arguments = part.on(arguments, id);
    }
    for (at, argument) in &part.form.args {
        let id = named.next_if(|(type_name, _)| argument.resource.as_deref() == Some(*type_name));
        if let Some((_, id)) = id.filter(|_| !argument.is_hidden()) {
            arguments = part.with(arguments, at, id);
        }
    }
    let destinations = Vec::from_iter(part.with_role(Role::Destination).map(|(at, _)| at));
    let first = destinations.iter().find(|at| crate::scenario::form::value_at(&arguments, at).is_some());
    match (first.or(destinations.first()), record.destination.as_slice()) {
        (None, _) | (_, []) => {}
        (Some(at), [one]) => arguments = part.with(arguments, at, one),
        (Some(at), several) => put(&mut arguments, at.steps(), several.into()),
    }
    Ok(arguments)
}
