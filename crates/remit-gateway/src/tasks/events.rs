//! What a host says about a task after opening it.

use remit_core::{
    GrantTerms, Grants, Issuer, NamedValue, OutsideRead, Period, Provenance, Reading, Rules, SourceTag,
    Surface, TaskState, brief,
};
use remit_json::Draft;
use remit_store::{Change, Record};
use serde::Deserialize;

use super::open::{OpenedTask, issue_token};
use super::{Held, Task};
use crate::detectors::{Panel, Whence};
use crate::pipeline::blank_record;
use crate::pipeline::scrubbing::without_secrets;
use crate::{Error, Host, Shared, now};

#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    /// Only what the signed-in user typed.
    UserTurn {
        text: String,
    },
    Named {
        values: Vec<NamedValue>,
    },
    Grants {
        grants: Vec<GrantTerms>,
    },
    /// To be sent before the model sees the content.
    Read(OutsideRead),
    /// To be sent on a sub-agent's task before its parent sees its answer.
    Answer {},
}

pub struct Accepted {
    /// The event's id in the audit record.
    pub id: String,
    /// For a `read` with text: what to show the model.
    pub text: Option<String>,
    pub warnings: Vec<String>,
}

/// Checks grants, and says which of them can have no effect.
pub(super) fn check_grants(rules: &Rules, grants: &[GrantTerms]) -> Result<Vec<String>, Error> {
    let (known, unknown): (Vec<_>, Vec<_>) =
        grants.iter().partition(|grant| rules.owner(Surface::Tool, &grant.tool).is_some());
    known.into_iter().try_for_each(|grant| rules.check_grant(grant))?;
    let warning = |grant: &GrantTerms| {
        format!("no contract names the tool `{}`, so its grant does nothing", brief(&grant.tool))
    };
    Ok(unknown.into_iter().map(warning).collect())
}

pub(super) fn grant(state: &mut TaskState, grants: Vec<GrantTerms>) -> Result<(), Error> {
    let too_many = || Error::Invalid(format!("a task takes at most {} grants", Grants::MOST));
    state.grants.add(grants, Issuer::Host, now()).then_some(()).ok_or_else(too_many)
}

pub(super) fn check_named(rules: &Rules, values: &[NamedValue]) -> Result<(), Error> {
    values.iter().try_for_each(|NamedValue { kind, value, resource }| {
        if let Some(name) = resource.as_ref().filter(|name| !rules.declared().resources.contains_key(*name)) {
            return Err(Error::Invalid(format!("there is no resource type `{}`", brief(name))));
        }
        let wrong =
            |expected| Error::Invalid(format!("the named value `{}` is not {expected}", brief(&value.0)));
        kind.normalize(&value.0).map(drop).map_err(wrong)
    })
}

/// A record of something that a host did to a task.
pub(crate) fn host_record(task: &Task, host: &Host, rules: &Rules, action: &str) -> Record {
    Record {
        action: action.into(),
        origin: host.origin(),
        outcome: "allowed".into(),
        reason: "authenticated".into(),
        ..blank_record(&task.principal, &task.id, rules.version())
    }
}

pub(super) async fn hold_live<'a>(shared: &'a Shared, task: &'a Task) -> Result<Held<'a>, Error> {
    task.hold(&shared.store).await?.live().map_err(|_| Error::Conflict("this task has ended".into()))
}

pub(crate) async fn report(shared: &Shared, host: &Host, id: &str, event: Event) -> Result<Accepted, Error> {
    let task = shared.tasks.of_host(&shared.store, host, id).await?;
    let config = shared.world.load().config.clone();
    let rules = &config.rules;
    let mut record = host_record(&task, host, rules, "tasks/event");
    let mut accepted = Accepted { id: record.id.clone(), text: None, warnings: Vec::new() };
    match (&event, &task.parent) {
        (Event::Answer {}, None) => {
            return Err(Error::Invalid("only a sub-agent's task has a parent to answer".into()));
        }
        (Event::UserTurn { .. } | Event::Grants { .. }, Some(_)) => {
            return Err(Error::Invalid(
                "a sub-agent has no turns or grants of its own; send this to the task at the top".into(),
            ));
        }
        _ => {}
    }
    let (mut reading, mut scores) = (Reading::default(), Vec::new());
    record.detail = Some(match &event {
        Event::UserTurn { text } => format!("the user typed {} bytes", text.len()),
        Event::Named { values } => {
            check_named(rules, values).map(|()| format!("values named: {}", values.len()))?
        }
        Event::Grants { grants } => {
            accepted.warnings = check_grants(rules, grants)?;
            brief(&format!(
                "granted {}",
                Vec::from_iter(grants.iter().map(|grant| format!("{} × {}", grant.max, grant.tool)))
                    .join(", ")
            ))
        }
        Event::Read(read) => {
            reading = Reading::of_outside(rules, read, &record.id)?;
            record.resource = vec![brief(&read.source)];
            if reading.labels().is_exposed() {
                reading.quote(&Draft::from(read.text.clone()).to_bytes(), None);
            }
            if let Some(panel) = Panel::of(&config, Whence::Event, &reading) {
                let text = Some(read.text.as_str()).filter(|text| !text.is_empty());
                scores = panel.score(text, &mut reading, &record).await;
            }
            "the model read content outside Remit".into()
        }
        Event::Answer {} => "its answer went to its parent".into(),
    });
    let apply = |held: &mut Held<'_>| {
        match &event {
            Event::UserTurn { text } => held.edit().hear(&without_secrets(text)),
            Event::Named { values } => values.iter().for_each(|value| held.edit().name(value)),
            Event::Grants { grants } => grant(held.edit(), grants.clone())?,
            Event::Read(_) => held.learn(|state| state.absorb(&reading)),
            Event::Answer {} => held.answer(),
        }
        Ok::<_, Error>([&record].into_iter().chain(&scores).cloned().map(Change::Record).collect())
    };
    hold_live(shared, &task).await?.update(apply).await?;
    if let Event::Read(OutsideRead { source, text, .. }) = event
        && !text.is_empty()
    {
        let from = Provenance::new(&record.id, brief(&source));
        let is_tagged = reading.labels().is_exposed() && rules.declared().flow.mark_sources;
        accepted.text = Some(if is_tagged { SourceTag::new(&from).around(&text) } else { text.clone() });
        task.seen.lock().add(&from.decision, record.action, text.into_bytes());
    }
    Ok(accepted)
}

/// Earlier tokens last until they expire, so that calls in flight are not cut off.
pub(crate) async fn renew(
    shared: &Shared,
    host: &Host,
    id: &str,
    life: Option<Period>,
) -> Result<OpenedTask, Error> {
    let task = shared.tasks.of_host(&shared.store, host, id).await?;
    let config = &shared.world.load_full().config.clone();
    let (opened, token) = issue_token(config, id, life);
    let changes = vec![token, Change::Record(host_record(&task, host, &config.rules, "tasks/renew"))];
    hold_live(shared, &task).await?.update(|_| Ok::<_, Error>(changes.clone())).await?;
    Ok(opened)
}

pub(crate) async fn end(
    shared: &Shared,
    host: &Host,
    id: &str,
    ending: remit_core::Ending,
) -> Result<(), Error> {
    let task = shared.tasks.of_host(&shared.store, host, id).await?;
    let record = host_record(&task, host, &shared.world.load().config.rules, "");
    task.end(&shared.store, ending, record).await
}
