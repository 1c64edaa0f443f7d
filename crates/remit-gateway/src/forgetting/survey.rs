//! Finding what is stored of a user, a task or a resource. Nothing is changed here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use remit_core::{Millis, brief};
use remit_store::{Extent, Filter, Operation, OperationState as State, Order, Record, Store};

use super::family::{Families, eldest};
use super::operations::{is_over, is_waiting};
use super::report::{Counts, DerivedCopy, ELSEWHERE, Report};
use crate::identity::Tenants;
use crate::operation::{Intent, Phase};
use crate::rulings::{ProjectRule, RULE};
use crate::tasks::{Fate, Task, from_text, to_text};
use crate::{Approver, CHANGED, Error, Host, Review, Revocable, format_time, now};

#[derive(Clone, Debug)]
pub enum Subject {
    User(String),
    /// With its sub-agents.
    Task(String),
    /// As the audit record names it.
    Resource(String),
}

/// Who asks for an erasure.
pub struct Requester {
    pub(super) name: String,
    pub(super) origin: String,
    tenants: Tenants,
}

impl From<&Host> for Requester {
    fn from(host: &Host) -> Self {
        Self { name: host.origin(), origin: host.origin(), tenants: host.tenants.clone() }
    }
}

impl From<&Approver> for Requester {
    fn from(approver: &Approver) -> Self {
        Self { name: approver.name.clone(), origin: "person".into(), tenants: approver.tenants.clone() }
    }
}

/// What is stored of a subject, in one tenant.
pub struct Survey {
    pub(super) subject: Subject,
    pub(super) tenant: String,
    /// Parents first.
    pub(super) tasks: Vec<Reached>,
    /// The decisions that name the resource, whatever became of them.
    pub(super) naming: BTreeSet<String>,
}

/// A task that has held the content.
pub(super) struct Reached {
    pub task: Arc<Task>,
    /// All that it has stored since then may quote it.
    pub since: Millis,
    pub fate: Fate,
}

/// The rows that a survey's tasks have now.
#[derive(Default)]
pub(super) struct Holdings {
    pub decisions: BTreeSet<String>,
    pub operations: BTreeSet<String>,
    pub rules: Vec<ProjectRule>,
    records: u64,
    /// By operation, with the tier at which it ran.
    effects: BTreeMap<String, (DerivedCopy, Option<u8>)>,
    /// The same for approvals, since a call that an agent ran after its own prompt has no other record.
    approved: BTreeMap<String, (DerivedCopy, Option<u8>)>,
    /// The terms that people allowed for a project in these tasks.
    allowed: Vec<String>,
}

impl Subject {
    pub(super) fn user(&self) -> Option<&str> {
        if let Self::User(name) = self { Some(name) } else { None }
    }

    pub(super) fn extent(&self) -> Extent {
        if self.user().is_some() { Extent::Name } else { Extent::Content }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::User(_) => "user",
            Self::Task(_) => "task",
            Self::Resource(_) => "resource",
        }
    }
}

async fn each_record(store: &Store, filter: Filter, mut visit: impl FnMut(Record)) -> Result<(), Error> {
    let mut after = None;
    loop {
        let page = store.search(None, &filter, Order::OldestFirst, after.as_ref(), 1000).await?;
        page.records.into_iter().for_each(&mut visit);
        after = page.next;
        if after.is_none() {
            return Ok(());
        }
    }
}

impl Review {
    /// [`Error::NotFound`] if nothing matches. With no `tenant`, what matches must be in only one.
    pub async fn survey(
        &self,
        by: &Requester,
        subject: Subject,
        tenant: Option<&str>,
    ) -> Result<Survey, Error> {
        /// Longer than another process's record of a read may trail.
        const TRAILING: Duration = Duration::from_millis(150);
        if tenant.is_some_and(|tenant| !by.tenants.include(tenant)) {
            return Err(Error::Forbidden("this caller may not act for that tenant".into()));
        }
        let (Subject::User(name) | Subject::Task(name) | Subject::Resource(name)) = &subject;
        if name.is_empty() {
            return Err(Error::Invalid(format!("the {} has no name", subject.noun())));
        }
        tokio::time::sleep(TRAILING).await;
        let mut tenants = BTreeSet::new();
        let mut counts = |found: &str| {
            let counts = by.tenants.include(found) && tenant.is_none_or(|tenant| tenant == found);
            tenants.extend(counts.then(|| found.to_owned()));
            counts
        };
        let (mut first, mut naming) = (BTreeMap::new(), BTreeSet::new());
        match &subject {
            Subject::User(_) => {
                let theirs = self.store.tasks_of_user(name).await?.into_iter();
                first.extend(theirs.filter(|(_, tenant)| counts(tenant)).map(|(id, _)| (id, 0)));
            }
            Subject::Task(_) => {
                first.extend(
                    self.store.task(name).await?.filter(|it| counts(&it.tenant)).map(|it| (it.id, 0)),
                );
            }
            Subject::Resource(_) => {
                let note = |record: Record| {
                    if counts(&record.tenant) {
                        // A task that was refused it has not read it. What an agent ran after its own prompt,
                        // and what a search returned, is only `completed`.
                        let has_read = matches!(record.outcome.as_str(), "allowed" | "completed");
                        if let Some(task) = record.task.filter(|_| has_read) {
                            first.entry(task).or_insert(record.at);
                        }
                        naming.insert(record.id);
                    }
                };
                each_record(&self.store, Filter { resource: Some(brief(name)), ..Filter::default() }, note)
                    .await?;
            }
        }
        if tenants.len() > 1 {
            let tenants = brief(&Vec::from_iter(tenants).join(", "));
            return Err(Error::Invalid(format!(
                "several tenants have this {}: {tenants}; name one",
                subject.noun()
            )));
        }
        let tenant = tenants.pop_first().ok_or(Error::NotFound(subject.noun()))?;
        Ok(Survey { tasks: self.reach(&subject, first).await?, subject, tenant, naming })
    }

    /// Adds the tasks that share a context with these.
    async fn reach(&self, subject: &Subject, first: BTreeMap<String, Millis>) -> Result<Vec<Reached>, Error> {
        let (mut families, mut all) = (Families::default(), first.clone());
        for (id, since) in first.into_iter().filter(|_| subject.user().is_none()) {
            let Some(task) = self.tasks.by_id(&self.store, &id).await? else { continue };
            let top = if matches!(subject, Subject::Resource(_)) { eldest(&task) } else { &task };
            for id in families.under(&self.store, top).await? {
                all.entry(id).and_modify(|earlier| *earlier = since.min(*earlier)).or_insert(since);
            }
        }
        let mut reached = Vec::new();
        for (id, since) in all {
            let Some(task) = self.tasks.by_id(&self.store, &id).await? else { continue };
            let fate = match subject {
                // Its user comes back to it, and must meet its labels again.
                _ if task.is_lasting() => Fate::GoesOn,
                Subject::Resource(_) => Fate::GoesOn,
                Subject::Task(_) => Fate::Ends,
                Subject::User(_) => Fate::EndsNameless,
            };
            reached.push(Reached { task, since, fate });
        }
        reached.sort_by_key(|it| std::iter::successors(Some(&it.task), |task| task.parent.as_ref()).count());
        Ok(reached)
    }

    pub(super) async fn holdings(&self, survey: &Survey) -> Result<Holdings, Error> {
        let (mut held, extent) = (Holdings::default(), survey.subject.extent());
        for id in &survey.naming {
            self.store.records(id).await?.into_iter().for_each(|record| held.add(record, extent));
        }
        let mut searches = Vec::new();
        for Reached { task, since, .. } in &survey.tasks {
            held.operations.extend(self.store.operation_ids(&task.id, *since).await?);
            searches.push(Filter { task: Some(task.id.clone()), since: Some(*since), ..Filter::default() });
        }
        // Each search goes through the whole index, and a user may have thousands of tasks.
        if let Some(user) = survey.subject.user() {
            let (user, tenant) = (Some(user.to_owned()), Some(survey.tenant.clone()));
            searches = vec![Filter { user, tenant, ..Filter::default() }];
        }
        let tasks = BTreeSet::from_iter(survey.tasks.iter().map(|it| &it.task.id));
        for filter in searches {
            let add = |record: Record| {
                let is_theirs = record.task.as_ref().is_some_and(|task| tasks.contains(task));
                if is_theirs && !survey.naming.contains(&record.id) {
                    held.add(record, extent);
                }
            };
            each_record(&self.store, filter, add).await?;
        }
        for entry in self.store.entries(RULE, None, u32::MAX).await? {
            let rule: ProjectRule = from_text(&entry.value)?;
            let terms = to_text(&rule.grant)?;
            let is_theirs = survey.subject.user() == Some(&rule.user)
                || (survey.tasks.iter().any(|it| it.task.principal.user() == rule.user)
                    && held.allowed.iter().any(|detail| detail.ends_with(&terms)));
            held.rules.extend((rule.tenant == survey.tenant && is_theirs).then_some(rule));
        }
        Ok(held)
    }

    /// What [`Review::forget`] would do.
    pub async fn preview(&self, survey: &Survey) -> Result<Report, Error> {
        self.report(survey, &mut self.holdings(survey).await?).await
    }

    pub(super) async fn report(&self, survey: &Survey, held: &mut Holdings) -> Result<Report, Error> {
        let ending = || survey.tasks.iter().filter(|it| it.fate != Fate::GoesOn);
        let mut counts = Counts {
            tasks: survey.tasks.len() as u64,
            tasks_ended: ending().filter(|it| !it.task.has_ended()).count() as u64,
            records: held.records,
            rules: held.rules.len() as u64,
            ..Counts::default()
        };
        let (ending, mut digests) = (BTreeSet::from_iter(ending().map(|it| &it.task.id)), 0);
        for (operation, effect) in std::mem::take(&mut held.approved) {
            held.effects.entry(operation).or_insert(effect);
        }
        for id in &held.operations {
            let Some(operation) = self.store.operation(id).await? else { continue };
            let intent = Intent::of(&operation)?;
            let is_erased = intent.record.erased.is_some() && !intent.record.has(survey.subject.extent());
            counts.operations += u64::from(!is_erased);
            counts.approvals_withdrawn += u64::from(is_waiting(&operation));
            let is_held_back = !(is_waiting(&operation) || is_over(&operation, now()));
            digests += usize::from(is_held_back && !ending.contains(&operation.task));
            if let Some((_, tier)) = held.effects.get_mut(id) {
                *tier = Some(if may_have_run(&operation) { intent.tier } else { 0 });
            }
        }
        let effects = std::mem::take(&mut held.effects).into_values().filter(|(_, tier)| *tier > Some(0));
        let mut copies = Vec::from_iter(effects.map(|(copy, _)| copy));
        copies.sort_by(|one, other| one.decision.cmp(&other.decision));
        Ok(Report {
            id: None,
            tenant: survey.tenant.clone(),
            counts,
            copies,
            kept: self.kept(survey, digests).await?,
            elsewhere: ELSEWHERE.map(str::to_owned).into(),
            storage: None,
        })
    }

    async fn kept(&self, survey: &Survey, digests: usize) -> Result<Vec<String>, Error> {
        let who = if survey.subject.user().is_some() { "" } else { "user, " };
        let mut kept = vec![
            format!("of each record: its time, tenant, {who}task, tool, outcome, reason and rules"),
            "the labels on tasks and on what they wrote, with the ids and paths that those are filed under"
                .into(),
        ];
        if digests > 0 {
            kept.push(format!(
                "the digests of calls that must not run twice, until they are settled: {digests}"
            ));
        }
        match &survey.subject {
            Subject::Resource(_) => kept.push(
                "whatever tasks stored that met it only as text, such as a command's output, since no record says which"
                    .into(),
            ),
            Subject::Task(_) => {}
            Subject::User(name) => {
                let lasting = survey.tasks.iter().filter(|it| it.fate == Fate::GoesOn);
                kept.extend(
                    lasting.map(|it| format!("their name and project on task {}, which goes on", it.task.id)),
                );
                let user = Revocable::User { name: name.clone(), tenant: survey.tenant.clone() };
                if self.rulings.current(&self.store).await?.revocations.contains_key(&user) {
                    kept.push("their name in their revocation and its records".into());
                }
                kept.push("their name where they acted as an approver, or are in others' content".into());
                kept.push("their encrypted logins to upstreams, which `remit logout` revokes".into());
            }
        }
        Ok(kept)
    }
}

fn may_have_run(operation: &Operation) -> bool {
    operation.state == State::Running
        || matches!(Phase::of(operation, now()), Phase::Done | Phase::Unknown | Phase::Repeated)
}

impl Holdings {
    fn add(&mut self, record: Record, extent: Extent) {
        self.records += u64::from(record.has(extent));
        if record.reason == "allowed_for_project" {
            self.allowed.extend(record.detail.clone());
        }
        self.operations.extend(record.operation.clone());
        self.decisions.insert(record.id.clone());
        let Some(operation) = record.operation else { return };
        if record.outcome == CHANGED {
            self.effects.get_mut(&operation).into_iter().for_each(|(copy, _)| copy.kind = "file");
        } else if matches!(record.outcome.as_str(), "allowed" | "approved") {
            let effects = if record.outcome == "allowed" { &mut self.effects } else { &mut self.approved };
            let (kind, places) = match record.destination.is_empty() {
                true => ("write", record.resource),
                false => ("message", record.destination),
            };
            let (task, at) = (record.task.unwrap_or_default(), format_time(record.at));
            let copy = DerivedCopy { kind, tool: record.action, places, task, decision: record.id, at };
            effects.entry(operation).or_insert((copy, record.tier));
        }
    }
}
