//! `remit audit export`.

use std::io::{IsTerminal, Write, stdout};

use clap::Args;
use indicatif::ProgressBar;
use remit_gateway::Store;
use remit_gateway::records::{Filter, Format};

use super::conditions::Conditions;
use super::progress;

#[derive(Args)]
#[command(after_help = "Examples:
  remit audit export > records.jsonl
  remit audit export --format csv --tenant acme --since 2027-01-01 --until 2027-02-01 > january.csv")]
pub struct Export {
    /// `jsonl` is exact. `csv` is for a spreadsheet, and has nothing that one would run as a formula.
    #[arg(long, default_value = "jsonl")]
    format: Format,
    #[command(flatten)]
    conditions: Conditions,
}

impl Export {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        let filter = self.conditions.filter()?;
        let total = if filter == Filter::default() { Some(store.count_records().await?) } else { None };
        // A bar would be drawn among the records.
        let bar = if stdout().is_terminal() { ProgressBar::hidden() } else { progress::bar(total) };
        let mut export = super::all_records(store).export(filter, self.format);
        while let Some(chunk) = export.next_chunk().await? {
            stdout().write_all(&chunk)?;
            bar.set_position(export.written());
        }
        Ok(stdout().flush()?)
    }
}
