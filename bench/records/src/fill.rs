//! Writing thirty days of records, as two replicas would.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use remit_store::{Change, Task};

use crate::{server::Site, story::Teller};

/// It has one task, the oldest, so a search for it must cross the whole record.
pub const RARE_TENANT: &str = "tenant-rare";
const PERIOD_MS: u64 = 30 * 24 * 3_600_000;
const BATCH: u64 = 2000;
/// Nearly a block, which is about the most that a gateway leaves out of the index.
const BACKLOG: u64 = 7900;

pub struct Filler {
    teller: Teller,
    /// A real task, whose state the others copy.
    model: Task,
    start: i64,
    total: u64,
    written: u64,
}

impl Filler {
    pub async fn new(site: &Site, model: &str, total: u64) -> Result<Self> {
        let store = site.store().await?;
        let model = store.task(model).await?.context("the task was not stored")?;
        store.close().await?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as u64;
        // The last task must have time to end.
        let start = (now - PERIOD_MS - 120_000) as i64;
        Ok(Self { teller: Teller::new(), model, start, total, written: 0 })
    }

    /// Gives the number of records in the store, which is a few more than `size`.
    pub async fn fill_to(&mut self, site: &Site, size: u64) -> Result<u64> {
        let stores = [site.store().await?, site.store().await?];
        let [first, _] = &stores;
        for (end, is_indexed) in [(size.saturating_sub(BACKLOG), true), (size, false)] {
            let (mut turns, mut batch) = (stores.iter().cycle(), self.batch(end));
            while let Some(store) = turns.next().filter(|_| !batch.is_empty()) {
                // The next batch is made while this one is written.
                let (stored, next) = tokio::join!(biased; store.commit(batch), async { self.batch(end) });
                stored?;
                batch = next;
            }
            if is_indexed {
                first.index_records().await?;
            }
        }
        let count = first.count_records().await?;
        for store in stores {
            store.close().await?;
        }
        Ok(count)
    }

    fn batch(&mut self, end: u64) -> Vec<Change> {
        let (mut changes, end) = (Vec::new(), end.min(self.written + BATCH));
        while self.written < end {
            let at = self.start
                + (u128::from(PERIOD_MS) * u128::from(self.written) / u128::from(self.total)) as i64;
            let records = self.teller.task(at, (self.written == 0).then(|| RARE_TENANT.into()));
            changes.extend(records.first().map(|opening| {
                Change::InsertTask(Task {
                    id: opening.task.clone().unwrap_or_default(),
                    tenant: opening.tenant.clone(),
                    user: opening.principal.clone(),
                    created_at: at,
                    ..self.model.clone()
                })
            }));
            self.written += records.len() as u64;
            changes.extend(records.into_iter().map(Change::Record));
        }
        changes
    }
}
