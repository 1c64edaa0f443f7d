//! Taking back what a file tool did.

use std::path::Path;

use remit_store::{Change, Record};

use super::Review;
use crate::pipeline::sealed_change;
use crate::{Approver, Config, Error, now};

/// The outcome of a record whose detail says how to take a change back.
pub const CHANGED: &str = "changed";

impl Review {
    /// The record of the change that a decision made.
    pub async fn change(&self, approver: &Approver, decision: &str) -> Result<Record, Error> {
        let is_it = |record: &Record| record.outcome == CHANGED && approver.tenants.include(&record.tenant);
        let found = self.store.records(decision).await?.into_iter().find(is_it);
        match found.ok_or(Error::NotFound("change to a file"))? {
            Record { erased: Some(_), .. } => {
                Err(Error::Conflict("the diff of this change was erased".into()))
            }
            whole => Ok(whole),
        }
    }

    /// Says what it did.
    pub async fn undo(
        &self,
        approver: &Approver,
        decision: &str,
        config: &Config,
        data_dir: &Path,
    ) -> Result<String, Error> {
        let record = self.change(approver, decision).await?;
        let (own, key) = (config.own_files(data_dir), config.root_key(data_dir)?);
        let change = sealed_change::opened(record.detail.as_deref().unwrap_or_default(), decision, &key);
        let change =
            change.ok_or_else(|| Error::Conflict("the change was recorded under another key".into()))?;
        let mut toolboxes = config.upstreams.values().filter_map(|reach| reach.toolbox());
        let undone = toolboxes.find_map(|toolbox| toolbox.undo(&change, &own));
        let said =
            undone.ok_or(Error::NotFound("workspace in this configuration"))?.map_err(Error::Conflict)?;
        let detail = Some(format!("by {}", approver.name));
        let undone =
            Record { at: now(), outcome: "undone".into(), reason: "person".into(), detail, ..record };
        self.store.commit(vec![Change::Record(undone)]).await?;
        Ok(said)
    }
}
