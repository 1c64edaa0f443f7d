//! Erasing what a survey found.

use std::collections::BTreeSet;

use remit_core::{Mark, MarkKey, Millis, TenantMarks};
use remit_store::{Change, Entry, Error as StoreError, Record, Tombstone};

use super::Signer;
use super::operations::Erasure;
use super::report::{Report, Storage};
use super::survey::{Holdings, Reached, Requester, Subject, Survey};
use crate::marks::Edit;
use crate::tasks::{ATTEMPTS, Fate, from_text};
use crate::{Error, Review, now};

/// A database of this size is written anew in about the time for which a gateway's calls can wait.
pub const REWRITTEN_UP_TO: u64 = 32 << 20;
const AT_ONCE: usize = 128;

impl Review {
    /// Erases it, also under a running gateway. An SQLite file of up to `rewrite_up_to` bytes is written anew.
    pub async fn forget(
        &self,
        by: &Requester,
        survey: &Survey,
        signer: &Signer,
        rewrite_up_to: u64,
    ) -> Result<Report, Error> {
        let record = || Record {
            principal: by.name.clone(),
            origin: by.origin.clone(),
            tenant: survey.tenant.clone(),
            reason: survey.subject.noun().into(),
            ..super::erasure_record("forget")
        };
        // Whoever erases their own traces must not leave their name in the record of it.
        let record = || match survey.subject.user() {
            Some(user) if by.name == user => Record { principal: String::new(), ..record() },
            _ => record(),
        };
        let own = Record {
            task: if let Subject::Task(id) = &survey.subject { Some(id.clone()) } else { None },
            detail: Some(format!("a {} is forgotten; tasks: {}", survey.subject.noun(), survey.tasks.len())),
            ..record()
        };
        let id = own.id.clone();
        let mut held = self.holdings(survey).await?;
        let report = self.report(survey, &mut held).await?;
        self.store.commit(vec![Change::Record(own)]).await?;
        self.lay_tombstones(survey, &id).await?;
        for Reached { task, fate, .. } in &survey.tasks {
            let fate = if *fate == Fate::EndsNameless { Fate::Ends } else { *fate };
            self.tasks.erase(&self.store, task, fate).await?;
        }

        // From here on, nothing more of it can be written.
        let held = self.holdings(survey).await?;
        self.erase_operations(survey, &held, &id).await?;
        self.erase_entries(survey, &held, &record).await?;
        self.erase_marks(survey, &held).await?;
        let (naming, others): (Vec<_>, Vec<_>) =
            held.decisions.iter().partition(|id| survey.naming.contains(*id));
        let batch = || Record { reads: vec![id.clone()], ..record() };
        for decisions in others.chunks(AT_ONCE).chain(naming.chunks(AT_ONCE)) {
            self.erase_decisions(survey, decisions, signer, &batch).await?;
        }
        for Reached { task, fate, .. } in survey.tasks.iter().rev().filter(|it| it.fate == Fate::EndsNameless)
        {
            self.tasks.erase(&self.store, task, *fate).await?;
        }
        // An error would lose the report, whose copies cannot be listed again.
        let scoured = self.store.scour(rewrite_up_to).await;
        let scoured = scoured.inspect_err(|error| tracing::warn!("cannot clear the store's files: {error}"));
        Ok(Report { id: Some(id), storage: Some(scoured.map_or(Storage::LogInUse, Storage::from)), ..report })
    }

    async fn lay_tombstones(&self, survey: &Survey, erasure: &str) -> Result<(), StoreError> {
        /// Far longer than a call lasts, or an idle task stays in memory.
        const LIFE: Millis = 24 * 3_600_000;
        let tombstone = |Reached { task, fate, .. }: &Reached| Tombstone {
            task: task.id.clone(),
            erasure: erasure.into(),
            has_ended: *fate != Fate::GoesOn,
            extent: survey.subject.extent(),
            expires_at: now() + LIFE,
        };
        for tasks in survey.tasks.chunks(AT_ONCE) {
            self.store.commit(tasks.iter().flat_map(|task| tombstone(task).changes()).collect()).await?;
        }
        self.store.await_writers().await
    }

    async fn erase_operations(&self, survey: &Survey, held: &Holdings, id: &str) -> Result<(), StoreError> {
        let ended = BTreeSet::from_iter(
            survey.tasks.iter().filter(|it| it.fate != Fate::GoesOn).map(|it| &it.task.id),
        );
        for operations in Vec::from_iter(&held.operations).chunks(AT_ONCE) {
            let mut erasing = Vec::new();
            for operation in operations {
                erasing.push(self.erase_operation(operation, survey.subject.user(), &ended, id));
            }
            futures_util::future::try_join_all(erasing).await?;
        }
        Ok(())
    }

    async fn erase_operation(
        &self,
        operation: &str,
        user: Option<&str>,
        ended: &BTreeSet<&String>,
        id: &str,
    ) -> Result<(), StoreError> {
        for _ in 0..ATTEMPTS {
            let Some(operation) = self.store.operation(operation).await? else { return Ok(()) };
            let erasure = Erasure { id, user, has_task_ended: ended.contains(&operation.task), now: now() };
            match self.store.commit(erasure.of(&operation)?).await {
                Err(StoreError::Conflict) => {}
                committed => return committed,
            }
        }
        Err(StoreError::Conflict)
    }

    async fn erase_entries(
        &self,
        survey: &Survey,
        held: &Holdings,
        record: &(dyn Fn() -> Record + Sync),
    ) -> Result<(), StoreError> {
        for rule in &held.rules {
            let removed = Record { detail: Some("a rule for a project was removed".into()), ..record() };
            self.rulings.remove_rule(&self.store, rule, Change::Record(removed)).await?;
        }
        for _ in 0..ATTEMPTS {
            let mut doomed = Vec::new();
            for entry in self.store.entries_of_family(crate::webhooks::OUTBOX, &survey.tenant).await? {
                let operation = from_text::<crate::webhooks::Message>(&entry.value)?.operation;
                doomed.extend(held.operations.contains(&operation).then_some(entry));
            }
            if let Some(user) = survey.subject.user() {
                doomed.extend(self.store.entry(crate::sign_in::USER, &survey.tenant, user).await?);
            }
            let delete = |Entry { kind, tenant, name, version, .. }| Change::DeleteEntry {
                kind,
                tenant,
                name,
                version,
            };
            match self.store.commit(doomed.into_iter().map(delete).collect()).await {
                Err(StoreError::Conflict) => {}
                committed => return committed,
            }
        }
        Err(StoreError::Conflict)
    }

    /// A workspace's marks are every tenant's, so all are looked at.
    async fn erase_marks(&self, survey: &Survey, held: &Holdings) -> Result<(), StoreError> {
        let writer = survey.subject.user().map(|user| (survey.tenant.as_str(), user));
        let erase = |mark: &mut Mark| mark.erase(&|decision| held.decisions.contains(decision), writer);
        let erase_all = |marks: &mut TenantMarks| marks.each_mut().for_each(erase);
        let mut rows = self.store.marks_after(None).await?;
        while !rows.is_empty() {
            for row in &rows {
                let mut key = None;
                if row.store != crate::marks::SUMMARY {
                    let before: Mark = from_text(&row.labels)?;
                    let mut after = before.clone();
                    erase(&mut after);
                    if after == before {
                        continue;
                    }
                    key = Some(MarkKey { type_name: row.store.clone(), id: row.key.clone() });
                }
                let edit = Edit { summary: &erase_all, keys: key.as_slice(), keyed: &erase, also: None };
                self.marks.edit(&self.store, &row.tenant, edit).await?;
            }
            rows = self.store.marks_after(rows.last()).await?;
        }
        Ok(())
    }

    async fn erase_decisions(
        &self,
        survey: &Survey,
        decisions: &[&String],
        signer: &Signer,
        record: &(dyn Fn() -> Record + Sync),
    ) -> Result<(), StoreError> {
        for _ in 0..ATTEMPTS {
            let mut records = Vec::new();
            for id in decisions {
                records.extend(self.store.placed_records(id).await?);
            }
            match self.store.erase_records(records, survey.subject.extent(), &signer.0, record).await {
                Err(StoreError::Conflict) => {}
                erased => return erased.map(drop),
            }
        }
        Err(StoreError::Conflict)
    }
}
