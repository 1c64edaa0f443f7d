//! `remit audit tail`.

use std::io::{BufWriter, Write, stdout};
use std::time::Duration;

use clap::Args;
use remit_gateway::records::json_line;
use remit_store::Store;

const POLL: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(after_help = "Examples:
  remit audit tail -n 100
  remit audit tail --follow | jq -c 'select(.outcome == \"denied\")'")]
pub struct Tail {
    /// How many to print.
    #[arg(short = 'n', long, default_value_t = 20)]
    lines: u32,
    /// Go on to print each new record, from every process that shares the store, until interrupted.
    #[arg(short, long)]
    follow: bool,
}

impl Tail {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        let (mut tail, mut out) = (store.tail(self.lines).await?, BufWriter::new(stdout()));
        loop {
            while let Some(record) = tail.next().await? {
                out.write_all(json_line(&record)?.as_bytes())?;
            }
            out.flush()?;
            if !self.follow {
                return Ok(());
            }
            while !tail.look_again().await? {
                tokio::time::sleep(POLL).await;
            }
        }
    }
}
