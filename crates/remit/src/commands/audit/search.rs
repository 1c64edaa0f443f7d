//! `remit audit search`.

use std::io::{BufWriter, Write, stderr, stdout};

use clap::Args;
use remit_gateway::records::{Bookmark, json_line};
use remit_gateway::{Record, Store, format_time, visible};

use super::conditions::Conditions;
use crate::commands::explain;

#[derive(Args)]
#[command(after_help = "Examples:
  remit audit search --outcome denied --since 24h
  remit audit search --tenant acme --destination eve@evil.example
  remit audit search --user alice --action send_email -n 500 --json

A record must meet every condition. Values match whole, and case counts.")]
pub struct Search {
    /// The most records to print.
    #[arg(short = 'n', long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on from where an earlier search ended.
    #[arg(long, value_name = "PLACE")]
    after: Option<Bookmark>,
    /// Print whole records, one JSON object a line.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    conditions: Conditions,
}

impl Search {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        let (records, filter) = (super::all_records(store), self.conditions.filter()?);
        let (mut after, mut left, mut out) = (self.after, self.limit, BufWriter::new(stdout()));
        loop {
            let page = records.search(&filter, after.as_ref(), left).await?;
            for record in &page.records {
                out.write_all(if self.json { json_line(record)? } else { line(record) }.as_bytes())?;
            }
            out.flush()?;
            left -= page.records.len() as u32;
            after = match page.next {
                Some(next) if left > 0 => Some(next),
                Some(next) => {
                    let more = if page.stopped_at.is_some() { "may be" } else { "are" };
                    return Ok(writeln!(stderr(), "There {more} more: raise -n, or add --after {next}")?);
                }
                None if left == self.limit => return Ok(writeln!(stderr(), "No record matches.")?),
                None => return Ok(()),
            };
        }
    }
}

fn line(record: &Record) -> String {
    let Record { id, tenant, principal, .. } = record;
    let (time, outcome, call) = (format_time(record.at), explain::outcome(record), explain::call(record));
    let erased = if record.erased.is_some() { " (erased)" } else { "" };
    visible(&format!("{time:<24}  {id}  {outcome:<24}  {principal} of {tenant}: {call}{erased}")) + "\n"
}
