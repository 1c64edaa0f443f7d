//! Fills a store through Remit's own writer, and times what people do with it.

mod commands;
mod fill;
mod pages;
mod server;
mod story;

use std::{env, fs, path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use self::{fill::Filler, server::Site};

/// Prints Markdown tables, and exits 1 if a page takes longer than 300 ms.
#[derive(Parser)]
struct Options {
    /// How many records. Each takes about 900 bytes of disk.
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(20_000..))]
    records: u64,
    /// The binary to measure [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    remit: Option<PathBuf>,
    /// A new folder in which to leave the store [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Time the pages again on a folder that --keep left, and nothing else.
    #[arg(long, requires = "keep")]
    pages_only: bool,
    /// An empty PostgreSQL database, in place of SQLite.
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Options { records, remit, keep, pages_only, postgres } = Options::parse();
    let remit = remit.map_or_else(|| env::current_exe().map(|own| own.with_file_name("remit")), Ok)?;
    let remit = fs::canonicalize(&remit).with_context(|| format!("there is no {remit:?}; pass --remit"))?;
    let temporary = tempfile::tempdir()?;
    if let Some(folder) = keep.as_ref().filter(|_| !pages_only) {
        fs::create_dir(folder).with_context(|| format!("cannot make a new folder {folder:?}"))?;
    }
    let site = Site::new(remit, fs::canonicalize(keep.as_deref().unwrap_or(temporary.path()))?, postgres)?;

    if !pages_only {
        let task = site.serve().await?.open_task().await?.id;
        let mut filler = Filler::new(&site, &task, records).await?;
        println!("{}", commands::HEADER);
        for size in [records / 10, records] {
            let start = Instant::now();
            let count = filler.fill_to(&site, size).await?;
            eprintln!("filled to {count} records in {:.0?}", start.elapsed());
            commands::measure(&site, count)?;
        }
        println!();
    }
    let within_target = pages::measure(&site).await?;
    ensure!(within_target, "a page took longer than {:?}", pages::TARGET);
    Ok(())
}
