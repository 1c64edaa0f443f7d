//! `remit audit index`.

use clap::Args;
use remit_store::Store;

use super::progress;
use crate::commands::show;

#[derive(Args)]
#[command(after_help = "Examples:
  remit audit index            # after an upgrade, to have quick searches before a gateway has run
  remit audit index --rebuild  # after `verify` has found the index wrong")]
pub struct Index {
    /// Throw the index away first. No record is changed.
    #[arg(long)]
    rebuild: bool,
}

impl Index {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        let bar = progress::bar(if self.rebuild { Some(store.count_records().await?) } else { None });
        store.index_records_with(self.rebuild, &mut |added| bar.inc(added)).await?;
        bar.finish_and_clear();
        Ok(show(&format!("The index is up to date. Records added: {}.", bar.position()))?)
    }
}
