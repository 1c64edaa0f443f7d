//! One round of retention. It goes in small transactions, with a pause after each for callers.
//!
//! Replicas may do the same round together. Every change is conditional, and a conflict means that another
//! has done the work, or that the next round will.

use std::sync::Arc;
use std::time::Duration;

use remit_core::Millis;
use remit_store::{Aged, Change, Error, Extent, Filter, Order, Pass, Record};

use super::Signer;
use super::family::Families;
use super::operations::{Erasure, is_over};
use crate::rulings::replace;
use crate::tasks::{Fate, Task, from_text, to_text};
use crate::{CHANGED, Shared, now};

const PAUSE: Duration = Duration::from_millis(20);
/// A database this small is written anew so fast that no call notices.
const REWRITTEN_UNNOTICED: u64 = 2 << 20;
/// The kind of the entries that say how far each purpose's pass over the records has come.
const PASS: &str = "retention";

pub(super) async fn round(shared: Arc<Shared>) -> Result<(), crate::Error> {
    let (kept, now) = (shared.world.load().config.retention.clone(), now());
    let mut round = Round { shared: &shared, signer: Signer::new(&shared.root_key)?, now, has_erased: false };
    let [arguments, tasks, operations, details, records] =
        [kept.arguments, kept.tasks, kept.operations, kept.details, kept.records]
            .map(|kept| kept.cutoff(now));
    if let Some(before) = tasks {
        round.tasks(before).await?;
    }
    if let Some(before) = arguments.max(operations) {
        round.arguments(before).await?;
    }
    if let Some(before) = operations {
        round.operations(before).await?;
    }
    type IsMeant = fn(&Record) -> bool;
    let passes: [(_, _, _, IsMeant); 3] = [
        ("records", records, Extent::Whole, |_| true),
        ("details", details, Extent::Content, |_| true),
        ("arguments", arguments, Extent::Content, |record| record.outcome == CHANGED),
    ];
    for (purpose, before, extent, is_meant) in passes {
        if let Some(before) = before {
            round.records(purpose, before, extent, is_meant).await?;
        }
    }
    if round.has_erased {
        shared.store.scour(REWRITTEN_UNNOTICED).await?;
    }
    Ok(())
}

struct Round<'a> {
    shared: &'a Shared,
    signer: Signer,
    now: Millis,
    has_erased: bool,
}

fn record(purpose: &str) -> Record {
    Record { origin: "configuration".into(), reason: purpose.into(), ..super::erasure_record("retention") }
}

/// Whether it was applied.
fn applied<T>(outcome: Result<T, Error>) -> Result<bool, Error> {
    match outcome {
        Err(Error::Conflict) => Ok(false),
        other => other.map(|_| true),
    }
}

impl Round<'_> {
    async fn tasks(&mut self, before: Millis) -> Result<(), Error> {
        let (Shared { store, tasks, .. }, mut after) = (self.shared, Aged::default());
        loop {
            let (page, mut families, mut count) =
                (store.older_tasks(&after, before).await?, Families::default(), 0);
            let Some(last) = page.last().cloned() else { return Ok(()) };
            for (_, id) in page {
                let Some(task) = tasks.by_id(store, &id).await? else { continue };
                let holds_any = !task.is_lasting() || task.hold(store).await?.state().clone().erase();
                if holds_any && self.is_idle(&task, &mut families, before).await? {
                    tasks
                        .erase(store, &task, if task.is_lasting() { Fate::GoesOn } else { Fate::Ends })
                        .await?;
                    count += 1;
                }
            }
            self.note(record("tasks"), "tasks whose state was erased", count).await?;
            after = last;
        }
    }

    /// Its sub-agents end with it, so they must be idle too.
    async fn is_idle(&self, task: &Task, families: &mut Families, before: Millis) -> Result<bool, Error> {
        let store = &self.shared.store;
        for id in families.under(store, task).await? {
            let is_open = self.shared.tasks.by_id(store, &id).await?.is_some_and(|task| !task.has_ended());
            if is_open && store.has_token(&id, self.now).await? {
                return Ok(false);
            }
            let open = store.open_operations(&id).await?;
            if is_open && open.iter().any(|operation| operation.expires_at > self.now) {
                return Ok(false);
            }
            let (filter, mut after) =
                (Filter { task: Some(id), since: Some(before), ..Filter::default() }, None);
            loop {
                let page = store.search(None, &filter, Order::NewestFirst, after.as_ref(), 1).await?;
                if !page.records.is_empty() {
                    return Ok(false);
                }
                let Some(next) = page.next else { break };
                after = Some(next);
            }
        }
        Ok(true)
    }

    async fn arguments(&mut self, before: Millis) -> Result<(), Error> {
        let (store, mut after) = (&self.shared.store, Aged::default());
        loop {
            let (page, record) = (store.older_operations(false, &after, before).await?, record("arguments"));
            let Some(last) = page.last().cloned() else { return Ok(()) };
            let erasure = Erasure { id: &record.id, user: None, has_task_ended: false, now: self.now };
            let mut commits = Vec::new();
            for (_, id) in page {
                // A result that a host may still ask for is of no use without its call.
                let is_due = |it: &remit_store::Operation| {
                    is_over(it, self.now) && (it.result.is_none() || it.expires_at <= self.now)
                };
                if let Some(operation) = store.operation(&id).await?.filter(is_due) {
                    commits.push(erasure.of(&operation)?);
                }
            }
            let count = self.commit_each(commits).await?;
            self.note(record, "operations whose arguments were erased", count).await?;
            after = last;
        }
    }

    async fn operations(&mut self, before: Millis) -> Result<(), Error> {
        let (Shared { store, tasks, .. }, mut after) = (self.shared, Aged::default());
        loop {
            let page = store.older_operations(true, &after, before).await?;
            let Some(last) = page.last().cloned() else { return Ok(()) };
            let mut commits = Vec::new();
            for (_, id) in page {
                let Some(operation) = store.operation(&id).await?.filter(|it| is_over(it, self.now)) else {
                    continue;
                };
                let task = tasks.by_id(store, &operation.task).await?;
                // A lasting task can be reset, and go on.
                commits
                    .push(operation.delete(task.is_some_and(|task| task.has_ended() && !task.is_lasting())));
            }
            let count = self.commit_each(commits).await?;
            self.note(record("operations"), "operations removed", count).await?;
            after = last;
        }
    }

    async fn records(
        &mut self,
        purpose: &str,
        before: Millis,
        extent: Extent,
        is_meant: fn(&Record) -> bool,
    ) -> Result<(), Error> {
        /// A record can be written a little later than its time says.
        const LATE: Millis = 60_000;
        let store = &self.shared.store;
        let saved = store.entry(PASS, "", purpose).await?;
        let mut pass: Pass = saved.map(|entry| from_text(&entry.value)).transpose()?.unwrap_or_default();
        while let Some((mut records, next)) = store.older_records(pass, before).await? {
            let is_settled = records.iter().all(|placed| placed.record().at < self.now - LATE);
            records.retain(|placed| is_meant(placed.record()) && placed.record().has(extent));
            self.has_erased |= !records.is_empty();
            if !applied(store.erase_records(records, extent, &self.signer.0, &|| record(purpose)).await)? {
                return Ok(());
            }
            if is_settled {
                let save = replace(store, [PASS, "", purpose], Some((to_text(&next)?, Millis::MAX))).await?;
                applied(store.commit(Vec::from_iter(save)).await)?;
            }
            pass = next;
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }

    /// They share a transaction, and each stands or falls alone. Gives how many stood.
    async fn commit_each(&self, commits: Vec<Vec<Change>>) -> Result<usize, Error> {
        let mut committing = Vec::new();
        for changes in commits {
            committing.push(self.shared.store.commit(changes));
        }
        let outcomes = futures_util::future::join_all(committing).await;
        outcomes.into_iter().map(|outcome| applied(outcome).map(usize::from)).sum()
    }

    async fn note(&mut self, record: Record, what: &str, count: usize) -> Result<(), Error> {
        if count > 0 {
            self.has_erased = true;
            let record = Record { at: now(), detail: Some(format!("{what}: {count}")), ..record };
            self.shared.store.commit(vec![Change::Record(record)]).await?;
        }
        tokio::time::sleep(PAUSE).await;
        Ok(())
    }
}
