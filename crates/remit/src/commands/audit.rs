//! `remit audit`.

use anyhow::bail;
use clap::{Args, Subcommand};
use remit_store::Verdict;

use super::show;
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
    /// Exit 0 if no record was edited, removed or reordered.
    Verify,
    /// Print the latest records, one JSON object a line.
    Tail {
        #[arg(short = 'n', long, default_value_t = 20)]
        lines: u32,
    },
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<()> {
        let store = self.store.open().await?;
        match self.action {
            Action::Verify => match store.verify().await? {
                Verdict::Whole { chains, records } => {
                    show(&format!("The record is whole. Records: {records}. Chains: {chains}."))?
                }
                Verdict::Broken(place) => bail!("the record is broken: {place}"),
            },
            Action::Tail { lines } => {
                for record in store.latest_records(lines).await? {
                    show(&remit_gateway::visible_json(&serde_json::to_string(&record)?))?;
                }
            }
        }
        Ok(())
    }
}
