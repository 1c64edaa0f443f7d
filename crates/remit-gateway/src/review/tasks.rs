//! Tasks, stored labels and decisions, for the people who look after them.

use std::sync::Arc;

use remit_core::{Ending, Footprint, Labels, Mark, MarkKey, TaskState, brief};
use remit_json::{Draft, Json, Object};
use remit_store::{Change, Record};

use super::Review;
use crate::marks::Edit;
use crate::pipeline::blank_record;
use crate::tasks::{Task, from_text, parent_of};
use crate::{Approver, Error, format_time};

/// What a stored label is on.
pub enum Marked<'a> {
    Store(&'a str),
    Resource { type_name: &'a str, id: &'a str },
}

/// Why a decision went as it did.
pub struct Explanation {
    /// The decision, and what followed from it.
    pub records: Vec<Record>,
    /// The first record of each decision that it rests on.
    pub reads: Vec<Record>,
}

impl Review {
    /// The newest thousand, as they are stored.
    pub async fn tasks(&self, approver: &Approver) -> Result<Vec<Object>, Error> {
        let mut listed = Vec::new();
        for task in self.store.tasks(approver.tenants.listed(), 1000).await? {
            let parent = match parent_of(&task)? {
                Some(id) => Some(self.find(approver, &id).await?),
                None => None,
            };
            let summary =
                summary(&task.id, &task.user, &task.tenant, &from_text(&task.state)?, parent.as_deref());
            listed.push(summary.with("created_at", format_time(task.created_at)));
        }
        Ok(listed)
    }

    pub async fn task(&self, approver: &Approver, id: &str) -> Result<Object, Error> {
        self.find(approver, id).await?.describe(&self.store).await
    }

    /// Forgets what a task has read. Only right once its model's context is new too.
    pub async fn reset_task(&self, approver: &Approver, id: &str) -> Result<Object, Error> {
        let task = self.find(approver, id).await?;
        task.reset(&self.store, by_person(approver, &task)).await?;
        task.describe(&self.store).await
    }

    pub async fn revoke_task(&self, approver: &Approver, id: &str) -> Result<Object, Error> {
        let task = self.find(approver, id).await?;
        task.end(&self.store, Ending::Revoked, by_person(approver, &task)).await?;
        task.describe(&self.store).await
    }

    async fn find(&self, approver: &Approver, id: &str) -> Result<Arc<Task>, Error> {
        let task = self.tasks.by_id(&self.store, id).await?;
        task.filter(|task| approver.tenants.include(task.principal.tenant())).ok_or(Error::NotFound("task"))
    }

    /// An [`Explanation`], as the HTTP API gives it.
    pub async fn explain(&self, approver: &Approver, id: &str) -> Result<Object, Error> {
        let Explanation { records, reads } = self.explanation(approver, id).await?;
        Ok(Object::new().with("records", draft(&records)?).with("reads", draft(&reads)?))
    }

    pub async fn explanation(&self, approver: &Approver, id: &str) -> Result<Explanation, Error> {
        let visible = async |id: &str| {
            let records = self.store.records(id).await?;
            Ok::<_, Error>(Vec::from_iter(
                records.into_iter().filter(|record| approver.tenants.include(&record.tenant)),
            ))
        };
        let mut records = visible(id).await?;
        if records.is_empty() {
            // People are as likely to have the approval's id at hand.
            let approval = self.operation(approver, id).await.map_err(|_| Error::NotFound("decision"))?;
            records = visible(&approval.intent.record.id).await?;
        }
        let origins = records.iter().filter_map(|record| record.origin.strip_prefix("result:"));
        let ids = std::collections::BTreeSet::from_iter(
            records.iter().flat_map(|record| &record.reads).map(String::as_str).chain(origins),
        );
        let mut reads = Vec::new();
        for read in ids
            .into_iter()
            .filter(|read| records.iter().all(|own| own.id != *read))
            .map(str::to_owned)
            .collect::<Vec<_>>()
        {
            reads.extend(visible(&read).await?.into_iter().next());
        }
        Ok(Explanation { records, reads })
    }

    /// The labels that a tenant's writes have left, on each store or on one resource.
    pub async fn labels(
        &self,
        approver: &Approver,
        tenant: &str,
        on: Option<Marked<'_>>,
    ) -> Result<Vec<Object>, Error> {
        may_review(approver, tenant)?;
        let entry = |name: String, mark: &Mark| {
            (!mark.labels().is_empty())
                .then(|| describe_labels(Object::new().with("on", name), mark.labels()))
        };
        if let Some(Marked::Resource { type_name, id }) = on {
            let footprint = Footprint { stores: Vec::new(), keys: Some(vec![MarkKey::new(type_name, id)]) };
            return Ok(Vec::from_iter(entry(
                format!("{type_name}:{id}"),
                &self.marks.on(&self.store, tenant, &footprint).await?,
            )));
        }
        let summary = self.marks.summary(&self.store, tenant).await?;
        let stores = summary
            .stores()
            .filter(|(name, _)| !matches!(on, Some(Marked::Store(wanted)) if wanted != *name));
        Ok(stores.filter_map(|(name, mark)| entry(name.to_owned(), &mark)).collect())
    }

    /// For a person who has looked at what is there, and found it clean.
    pub async fn clear_labels(&self, approver: &Approver, tenant: &str, on: Marked<'_>) -> Result<(), Error> {
        may_review(approver, tenant)?;
        let (name, store, key) = match on {
            Marked::Store(store) => (store.to_owned(), Some(store), None),
            Marked::Resource { type_name, id } => {
                (format!("{type_name}:{id}"), None, Some(MarkKey::new(type_name, id)))
            }
        };
        let record = Record {
            tenant: tenant.to_owned(),
            resource: vec![brief(&name)],
            ..super::person_record(approver, "labels/clear")
        };
        let edit = Edit {
            summary: &|marks| store.into_iter().for_each(|store| marks.clear(store)),
            keys: key.as_slice(),
            keyed: &|mark| *mark = Mark::default(),
            also: Some(Change::Record(record)),
        };
        self.marks.edit(&self.store, tenant, edit).await?.then_some(()).ok_or(Error::NotFound("stored label"))
    }
}

impl Task {
    pub(crate) async fn describe(&self, store: &remit_store::Store) -> Result<Object, Error> {
        let held = self.hold(store).await?;
        let grant = |(terms, issuer, used): (_, _, u32)| {
            Ok(draft(terms)?.into_object().with("from", draft(&issuer)?).with("used", i64::from(used)))
        };
        let grants = held.grants().listed().map(grant).collect::<Result<Vec<_>, Error>>()?;
        // Another process may have forgotten the user since this one read their name.
        let user = store.task(&self.id).await?.ok_or(Error::NotFound("task"))?.user;
        let shown = summary(&self.id, &user, self.principal.tenant(), held.state(), self.parent.as_deref());
        let shown = shown.with("grants", grants);
        Ok(describe_labels(shown, held.state().labels()))
    }
}

pub(super) fn may_review(approver: &Approver, tenant: &str) -> Result<(), Error> {
    let forbidden = || Error::Forbidden("this approver may not act for that tenant".into());
    approver.tenants.include(tenant).then_some(()).ok_or_else(forbidden)
}

fn by_person(approver: &Approver, task: &Task) -> Record {
    let Record { origin, outcome, reason, .. } = super::person_record(approver, "");
    Record {
        origin,
        outcome,
        reason,
        detail: Some(format!("by {}", approver.name)),
        ..blank_record(&task.principal, &task.id, "")
    }
}

fn summary(id: &str, user: &str, tenant: &str, state: &TaskState, parent: Option<&Task>) -> Object {
    let status = match state.ended {
        None if parent.is_some_and(Task::has_ended) => "parent_ended",
        None => "open",
        Some(Ending::Closed) => "closed",
        Some(Ending::Revoked) => "revoked",
    };
    Object::new()
        .with("id", id.to_owned())
        .with("status", status)
        .with("user", user.to_owned())
        .with("tenant", tenant.to_owned())
        .with("view", if state.view() == remit_core::View::Complete { "complete" } else { "partial" })
        .with_some("parent", parent.map(|parent| parent.id.clone()))
        .with("exposed", state.labels().is_exposed())
        .with_some("suspicion", Some(i64::from(state.suspicion().percent())).filter(|score| *score > 0))
}

fn describe_labels(shown: Object, labels: &Labels) -> Object {
    let conditions = labels.conditions().map(|(sensitivity, audience, from)| {
        Object::new()
            .with("sensitivity", sensitivity)
            .with("audience", audience)
            .with("from", from.to_string())
    });
    shown
        .with_some("exposed_by", labels.exposed_by().map(ToString::to_string))
        .with("holds", conditions.collect::<Vec<_>>())
}

fn draft(value: &impl serde::Serialize) -> Result<Draft, Error> {
    Json::from_serialize(value)
        .map(Draft::from)
        .map_err(|error| remit_store::Error::Unavailable(error.to_string()).into())
}
