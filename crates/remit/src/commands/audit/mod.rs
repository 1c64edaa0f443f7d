//! `remit audit`.

mod checkpoint;
mod conditions;
mod export;
mod index;
mod progress;
mod report;
mod search;
mod tail;
mod verify;

use clap::{Args, Subcommand};
use remit_gateway::records::Records;
use remit_gateway::{Review, Store};

use super::store::StorePlace;

#[derive(Args)]
pub struct Audit {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StorePlace,
}

#[derive(Subcommand)]
enum Action {
    /// Print the latest records, one JSON object a line.
    Tail(tail::Tail),
    /// List the records that meet some conditions, newest first.
    Search(search::Search),
    /// Sum up denials, prompts and unusual calls.
    Report(report::Report),
    /// Write records out as JSON Lines or CSV, oldest first.
    Export(export::Export),
    /// Exit 0 if no record was edited, removed or reordered.
    Verify(verify::Verify),
    /// Sign how far the record has come, so that `verify` can show a later rewrite or cut.
    Checkpoint(checkpoint::Checkpoint),
    /// Bring the index for searches up to date, which a running gateway does by itself.
    Index(index::Index),
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<()> {
        let store = self.store.open().await?;
        match self.action {
            Action::Tail(tail) => tail.run(&store).await,
            Action::Search(search) => search.run(&store).await,
            Action::Report(report) => report.run(&store).await,
            Action::Export(export) => export.run(&store).await,
            Action::Verify(verify) => verify.run(&store).await,
            Action::Checkpoint(checkpoint) => checkpoint.run(&store, &self.store).await,
            Action::Index(index) => index.run(&store).await,
        }
    }
}

/// Whoever can open the store sees every tenant.
fn all_records(store: &Store) -> Records {
    Review::new(store.clone()).records(&super::local_approver())
}
