//! `remit audit checkpoint`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use remit_gateway::forgetting::append_checkpoint;
use remit_store::Store;

use crate::commands::show;
use crate::commands::store::StorePlace;

const EXAMPLES: &str = "\
Examples:
  remit audit checkpoint --public-key > auditor.pub      once; the auditor keeps it
  remit audit checkpoint > monday.checkpoint
  remit audit checkpoint --out /mnt/vault/checkpoints";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Checkpoint {
    /// A folder to put it in, or a file to append it to [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Print the public key that `verify --key` needs, and sign nothing.
    #[arg(long, conflicts_with = "out")]
    public_key: bool,
}

impl Checkpoint {
    pub async fn run(self, store: &Store, place: &StorePlace) -> anyhow::Result<()> {
        let signer = place.signer(store).await?;
        if self.public_key {
            return Ok(show(&signer.public_key().to_string())?);
        }
        let heads = store.heads().await?;
        ensure!(
            !heads.is_empty(),
            "there is no record to sign yet\n  fix: run this once a task has been opened"
        );
        let checkpoint = signer.sign(heads);
        let Some(out) = self.out else { return Ok(show(&checkpoint.to_string())?) };
        let file = append_checkpoint(&checkpoint, &out)
            .with_context(|| format!("cannot write to {}", out.display()))?;
        Ok(show(&format!("Wrote {}. Keep it where this machine cannot change it.", file.display()))?)
    }
}
