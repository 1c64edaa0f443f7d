//! Asking whether what a gateway keeps in memory still holds. On PostgreSQL every call asks, so the calls that
//! are waiting share one query. Each gets an answer that was read after it asked.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::oneshot;

use crate::{
    Result, Store,
    bulk::{Bulk, MOST_ROWS},
    queue::closed,
    statement::Value,
};

static SELECT: Bulk = Bulk::new(
    "",
    5,
    [
        "SELECT column1 AS number, CASE column2
             WHEN 'task' THEN (SELECT version FROM tasks WHERE id = column3)
             WHEN 'entry' THEN (SELECT version FROM entries WHERE kind = column3 AND tenant = column4 AND name = column5)
             WHEN 'mark' THEN (SELECT version FROM marks WHERE store = column3 AND tenant = column4 AND key = column5)
         END AS version FROM",
        "WHERE column1 IS NOT NULL",
    ],
);

/// The kind of a row, and its key.
type Key = (&'static str, [String; 3]);
type Asker = oneshot::Sender<Result<Option<i64>>>;

/// The questions that are waiting, or `None` while nobody is answering.
#[derive(Debug, Default)]
pub(crate) struct Versions(Mutex<Option<Vec<(Key, Asker)>>>);

impl Versions {
    fn waiting(&self) -> MutexGuard<'_, Option<Vec<(Key, Asker)>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the next questions. If there are none, whoever asks next starts the answering again.
    fn next(&self) -> Option<HashMap<Key, Vec<Asker>>> {
        let (mut waiting, mut askers) = (self.waiting(), HashMap::<_, Vec<_>>::new());
        waiting.take_if(|waiting| waiting.is_empty());
        let waiting = waiting.as_mut()?;
        let count = waiting.len().min(MOST_ROWS);
        waiting.drain(..count).for_each(|(key, asker)| askers.entry(key).or_default().push(asker));
        Some(askers)
    }
}

/// It has a task of its own, so that no caller who stalls or leaves holds up the others.
struct Answering(Option<Store>);

impl Answering {
    async fn run(mut self) {
        while let Some(store) = &self.0 {
            match store.versions.next() {
                Some(askers) => store.answer(askers).await,
                None => self.0 = None,
            }
        }
    }
}

impl Drop for Answering {
    /// Its runtime has ended, and the store may be in use on another.
    fn drop(&mut self) {
        self.0.iter().for_each(|store| *store.versions.waiting() = None);
    }
}

impl Store {
    pub async fn task_version(&self, id: &str) -> Result<Option<i64>> {
        self.version("task", [id, "", ""]).await
    }

    pub async fn entry_version(&self, kind: &str, tenant: &str, name: &str) -> Result<Option<i64>> {
        self.version("entry", [kind, tenant, name]).await
    }

    pub async fn mark_version(&self, store: &str, tenant: &str, key: &str) -> Result<Option<i64>> {
        self.version("mark", [store, tenant, key]).await
    }

    async fn version(&self, kind: &'static str, key: [&str; 3]) -> Result<Option<i64>> {
        let (asker, answer) = oneshot::channel();
        let is_first = {
            let mut waiting = self.versions.waiting();
            let is_first = waiting.is_none();
            waiting.get_or_insert_default().push(((kind, key.map(str::to_owned)), asker));
            is_first
        };
        if is_first {
            tokio::spawn(Answering(Some(self.clone())).run());
        }
        answer.await.map_err(|_| closed())?
    }

    async fn answer(&self, askers: HashMap<Key, Vec<Asker>>) {
        let (mut values, mut numbered) = (Vec::new(), Vec::new());
        for (number, ((kind, key), askers)) in (0_i64..).zip(askers) {
            values.extend([number.into(), kind.into()].into_iter().chain(key.map(Value::from)));
            numbered.push((number, askers));
        }
        let rows = self.fetch_rows(SELECT.statement(self.database.engine(), values)).await;
        let found = rows.and_then(|rows| {
            let read = rows.iter().map(|row| Ok((row.get("number")?, row.get("version")?)));
            read.collect::<Result<HashMap<i64, Option<i64>>>>()
        });
        for (number, askers) in numbered {
            let answer =
                found.as_ref().map(|found| found.get(&number).copied().flatten()).map_err(Clone::clone);
            askers.into_iter().for_each(|asker| _ = asker.send(answer.clone()));
        }
    }
}
