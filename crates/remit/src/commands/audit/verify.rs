//! `remit audit verify`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use remit_store::{Break, Checkpoint, Fault, Progress, PublicKey, Store, Tally, Verdict};

use crate::commands::show;

const EXAMPLES: &str = "\
Examples:
  remit audit verify --data-dir DIR
  remit audit verify --key auditor.pub --checkpoint monday.checkpoint friday.checkpoint
  remit audit verify --key ed25519:HEX --checkpoint /mnt/vault/checkpoints";

const OTHER_KEY: &str = "if the root key was replaced on purpose, pass --key for the old one and the new";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Verify {
    /// Files of checkpoints, or folders of `*.checkpoint` files, that the record must agree with.
    #[arg(long, num_args = 1.., value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// The public key that signed them, or a file with it. Repeat it if the root key was replaced.
    #[arg(long, requires = "checkpoint", value_name = "KEY")]
    key: Vec<String>,
}

impl Verify {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        let keys = self.key.iter().map(|key| public_key(key)).collect::<anyhow::Result<Vec<_>>>()?;
        let (files, checkpoints): (Vec<_>, Vec<_>) = self.checkpoints(&keys)?.into_iter().unzip();
        // Each record is read twice: for its link, and for the search index.
        let bar = super::progress::bar(Some(2 * store.count_records().await?));
        let mut advance = |progress| match progress {
            Progress::Links(count) | Progress::Index(count) => bar.inc(count),
            Progress::Pages => {
                bar.set_style(indicatif::ProgressStyle::default_spinner());
                bar.set_message("checking the database's pages");
                bar.enable_steady_tick(std::time::Duration::from_millis(200));
            }
        };
        let verified = store.verify_against(&checkpoints, &keys, &mut advance).await;
        bar.finish_and_clear();
        let (verdict, Tally { erased, removed, signed, later_erasures }) = verified?;
        let (chains, records) = match verdict {
            Verdict::Whole { chains, records } => (chains, records),
            Verdict::Broken(
                place @ Break { fault: Fault::Rewritten(at) | Fault::ShortOfCheckpoint(at), .. },
            ) => {
                let named = files.get(at).zip(checkpoints.get(at));
                let named = named.map(|(file, it)| format!("{}, of {}", file.display(), it.time()));
                bail!("the record is broken: {place}\n  checkpoint: {}", named.unwrap_or_default())
            }
            Verdict::Broken(place @ Break { fault: Fault::Misindexed, .. }) => {
                bail!(
                    "the record is broken: {place}\n  fix: find out who changed it, then run `remit audit index --rebuild`"
                )
            }
            Verdict::Broken(place @ Break { fault: Fault::ErasureForged, .. }) => {
                bail!("the record is broken: {place}\n  fix: {OTHER_KEY}")
            }
            Verdict::Broken(place) => bail!("the record is broken: {place}"),
        };
        show(&format!("The record is whole. Records: {records}. Chains: {chains}."))?;
        if erased + removed > 0 {
            show(&format!(
                "Recorded erasures account for records erased: {erased}, and removed: {removed}."
            ))?;
        }
        if !checkpoints.is_empty() {
            let (count, later) = (checkpoints.len(), records.saturating_sub(signed));
            show(&format!(
                "Checkpoints that it agrees with: {count}. Records that none of them covers: {later}."
            ))?;
            if later_erasures > 0 {
                show(&format!(
                    "Of those, records of erasures: {later_erasures}. Check that each was meant, with \
                     `remit audit search --outcome erased`."
                ))?;
            }
        }
        Ok(())
    }

    /// Each with its file, and signed by a key that was given.
    fn checkpoints(&self, keys: &[PublicKey]) -> anyhow::Result<Vec<(PathBuf, Checkpoint)>> {
        ensure!(
            self.checkpoint.is_empty() || !self.key.is_empty(),
            "a checkpoint proves nothing without its public key, since whoever rewrites a store can sign anew\n  \
             fix: pass --key, with what `remit audit checkpoint --public-key` printed when you set this up"
        );
        let mut all = Vec::new();
        for given in &self.checkpoint {
            for file in files_in(given).with_context(|| format!("cannot read {}", given.display()))? {
                let read = || anyhow::Ok(Checkpoint::parse_all(&fs::read_to_string(&file)?)?);
                for checkpoint in read().with_context(|| format!("cannot use {}", file.display()))? {
                    ensure!(
                        keys.contains(&checkpoint.key()),
                        "{} has a checkpoint of {} that none of your keys signed\n  \
                         fix: {OTHER_KEY}",
                        file.display(),
                        checkpoint.time()
                    );
                    all.push((file.clone(), checkpoint));
                }
            }
        }
        Ok(all)
    }
}

fn files_in(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "checkpoint"));
    files.sort();
    ensure!(!files.is_empty(), "it holds no `*.checkpoint` file");
    Ok(files)
}

/// The error quotes nothing, since someone may give a private key by mistake.
fn public_key(given: &str) -> anyhow::Result<PublicKey> {
    let text = fs::read_to_string(given).unwrap_or_else(|_| given.to_owned());
    text.parse().map_err(|why| {
        anyhow!(
            "--key is neither a public key nor a file with one; {why}\n  \
             fix: give what `remit audit checkpoint --public-key` printed"
        )
    })
}
