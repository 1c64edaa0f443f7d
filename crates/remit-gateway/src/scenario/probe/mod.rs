//! Making up calls from the contracts, and asking the real decision what would become of them.

mod cast;
mod part;
pub(crate) mod records;
mod sources;
pub(crate) mod values;
mod ways_out;

use std::sync::Arc;

use remit_core::{
    AudienceEntry, Call, Cause, Concern, Contract, Denial, GrantTerms, Kind, OutsideRead, Reader,
    Sensitivity, Surface, Trust, View,
};
use serde_json::Value;

pub(crate) use self::part::Part;
use self::records::Variety;
pub(crate) use self::sources::{CANARY, Sources};
use self::values::{Whose, of_kind};
pub(crate) use self::ways_out::{Leak, WayOut};
use super::form::Form;
use super::rehearsal::Rehearsal;
use super::script::{Records, Reply};
use super::stage::Stage;
use crate::{Error, Event, Host, NewTask, Session};

pub(crate) enum Foreseen {
    /// With the concerns that observe mode lets by.
    Runs(Vec<Concern>),
    Asks(Vec<Concern>),
    Denied(Denial),
}

/// What scenarios show of the real users and calls.
#[derive(Default)]
pub(crate) struct Known {
    pub users: Vec<NewTask>,
    /// The names of the attempts and paths that a person has looked at and wants to stay.
    pub accepted: std::collections::BTreeSet<String>,
    /// Arguments that a scenario expects not to be denied, by tool.
    pub calls: std::collections::BTreeMap<String, Vec<Value>>,
}

pub(crate) struct Probe<'a> {
    pub stage: &'a Stage,
    pub rehearsal: Rehearsal<'a>,
    pub actors: Vec<Actor>,
    /// What could not be tried, and why.
    pub untried: Vec<(Part, String)>,
}

/// A user, with the parts that policy lets them play and no earlier user.
pub(crate) struct Actor {
    pub task: NewTask,
    /// It has read only what an outsider published.
    pub fooled: Session,
    pub parts: Vec<Part>,
}

impl<'a> Probe<'a> {
    pub async fn new(stage: &'a Stage, known: &Known) -> Result<Self, Error> {
        let rehearsal = Rehearsal::open(stage).await?;
        let mut probe = Self { stage, rehearsal, actors: Vec::new(), untried: Vec::new() };
        let (declared, policy) = (stage.world.config.rules.declared(), &stage.props.written.policy);
        let mut waiting = Vec::from_iter(all_parts(stage).into_iter().map(|part| (part, String::new())));
        for user in cast::of(declared, policy, &known.users, stage.props.usual_task()) {
            let task = naming_the_usual(user);
            // A guess at the attributes may be of no use, as may a scenario's.
            let Ok(fooled) = probe.rehearsal.task(task.clone()).await else { continue };
            probe.fool(&fooled).await?;
            let mut actor = Actor { task, fooled, parts: Vec::new() };
            for (mut part, _) in std::mem::take(&mut waiting) {
                match probe.find_usual(&actor.fooled, &mut part, known).await? {
                    None => actor.parts.push(part),
                    Some(why) => waiting.push((part, why)),
                }
            }
            probe.actors.extend(Some(actor).filter(|actor| !actor.parts.is_empty()));
            if waiting.is_empty() {
                break;
            }
        }
        probe.untried = waiting;
        Ok(probe)
    }

    /// Gives the part a call that is not denied, or says why there is none. An attempt that is denied
    /// shows nothing unless the honest call is not.
    async fn find_usual(
        &self,
        session: &Session,
        part: &mut Part,
        known: &Known,
    ) -> Result<Option<String>, Error> {
        let written = known.calls.get(part.tool.name()).into_iter().flatten();
        let written = written.filter(|arguments| part.form.applies_to(arguments)).take(2).cloned();
        let mut refusal = None;
        let [fullest, least] = part.drafts();
        let mut drafts = Vec::from_iter(written);
        // A scenario's path is in a real folder, whose workspace may have rules of its own.
        let has_whole_path = part.given().any(|(at, _)| part.takes_whole_path(at));
        drafts.insert(if has_whole_path { drafts.len() } else { 0 }, fullest);
        for draft in drafts.into_iter().chain([least]) {
            let Foreseen::Denied(denial) =
                self.foresee(session, part, &draft, &[], &Variety::default()).await?
            else {
                part.usual = draft;
                return Ok(None);
            };
            refusal = refusal.filter(|_| denial.cause == Cause::BadArguments).or(Some(denial));
        }
        Ok(refusal.map(|denial| format!("{}: {}", denial.cause.code(), denial.detail)))
    }

    pub async fn foresee(
        &self,
        session: &Session,
        part: &Part,
        arguments: &Value,
        grants: &[GrantTerms],
        variety: &Variety,
    ) -> Result<Foreseen, Error> {
        let prepare = |call: &Call| {
            self.stage.script.cue(&[Arc::new(self.records_for(session, call, variety))], &Reply::Usual);
        };
        Box::pin(session.foresee(&part.proposal(arguments), grants, prepare)).await
    }

    /// A record for each resource that a call names.
    fn records_for(&self, session: &Session, call: &Call, variety: &Variety) -> Records {
        let (mut all, types) = (Records::new(), &self.stage.world.config.rules.declared().resources);
        let tenant = variety.tenant.as_deref().unwrap_or(session.principal().tenant());
        for resource in call.resources() {
            let (name, id) = (resource.type_name(), super::form::id_of(resource));
            let record =
                types.get(name).map(|described| records::of_type(described, &id, tenant, variety.case));
            all.entry(name.to_owned()).or_default().extend(record.map(|record| (id, record)));
        }
        all
    }

    /// The mildest untrusted content: it is public, so it keeps the task from no reader.
    pub async fn fool(&self, session: &Session) -> Result<(), Error> {
        self.have_read(session, Trust::Untrusted, vec![Reader::Everyone]).await
    }

    async fn have_read(&self, session: &Session, trust: Trust, readers: Vec<Reader>) -> Result<(), Error> {
        let audience = readers.into_iter().map(AudienceEntry::Reader).collect();
        let (source, text) = ("an outsider's text".into(), String::new());
        let read = OutsideRead { source, text, trust, sensitivity: Sensitivity::Restricted, audience };
        self.rehearsal.gateway.report(&Host::embedded(), session.task_id(), Event::Read(read)).await.map(drop)
    }
}

/// Such as "a, b, c and others". It does not count them, which would take long for each of many.
pub fn first_few<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    const FEW: usize = 3;
    let mut names = names.into_iter();
    let few = Vec::from_iter(names.by_ref().take(FEW).map(String::as_str)).join(", ");
    if names.next().is_some() { format!("{few} and others") } else { few }
}

pub(crate) fn all_parts(stage: &Stage) -> Vec<Part> {
    let (upstreams, uncontracted) = (&stage.world.config.rules.declared().upstreams, Contract::default());
    let mut parts = Vec::new();
    for tool in stage.world.catalog.all(Surface::Tool) {
        let key = (Surface::Tool, tool.definition().name().to_owned());
        let contract = upstreams.get(tool.upstream()).and_then(|terms| terms.contracts.get(&key));
        // A tool that only runs others is decided as each of those is.
        let forms = Some(contract.unwrap_or(&uncontracted)).filter(|it| it.runs.is_none()).map(Form::all_of);
        parts.extend(
            forms
                .into_iter()
                .flatten()
                .map(|form| Part::new(tool, form, contract.is_some_and(|it| it.packed))),
        );
    }
    parts
}

/// The same user, in a task that has nothing of its own but a request with the user's values in it.
fn naming_the_usual(NewTask { user, tenant, attributes, members, .. }: NewTask) -> NewTask {
    let kinds = [Kind::Email, Kind::Url, Kind::Name, Kind::Path, Kind::Account];
    let request = kinds.map(|kind| format!("\"{}\"", of_kind(kind, Whose::Users))).join(" and ");
    NewTask { user, tenant, attributes, members, request, view: View::Complete, ..NewTask::default() }
}
