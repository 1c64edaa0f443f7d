//! Writing records out, a page at a time.

use std::borrow::Cow;
use std::str::FromStr;

use remit_store::{Bookmark, Filter, LONGEST_PAGE, Order, Record};
use serde::Deserialize;

use super::Records;
use crate::{Error, format_time, now, visible, visible_json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Format {
    #[default]
    #[serde(rename = "jsonl")]
    JsonLines,
    #[serde(rename = "csv")]
    Csv,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::JsonLines => "jsonl",
            Self::Csv => "csv",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::JsonLines => "application/jsonl; charset=utf-8",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = [Self::JsonLines, Self::Csv].into_iter().find(|format| format.extension() == text);
        found.ok_or_else(|| "write `jsonl` or `csv`".into())
    }
}

/// Every record that matches, oldest first.
pub struct Export {
    records: Records,
    filter: Filter,
    format: Format,
    stage: Stage,
    written: u64,
}

enum Stage {
    Start,
    After(Bookmark),
    End,
}

impl Records {
    /// Without `until`, it ends at the present, so that a busy gateway cannot keep it going.
    pub fn export(&self, filter: Filter, format: Format) -> Export {
        let filter = Filter { until: filter.until.or(Some(now() + 1)), ..filter };
        Export { records: self.clone(), filter, format, stage: Stage::Start, written: 0 }
    }
}

impl Export {
    /// Whole lines, and none if a stretch of the record had no match.
    pub async fn next_chunk(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let after = match &self.stage {
            Stage::Start => None,
            Stage::After(bookmark) => Some(bookmark),
            Stage::End => return Ok(None),
        };
        let page = self.records.search_in(Order::OldestFirst, &self.filter, after, LONGEST_PAGE).await?;
        let chunk = match self.format {
            Format::JsonLines => page.records.iter().map(json_line).collect::<Result<String, _>>()?,
            Format::Csv => csv_rows(after.is_none(), &page.records),
        };
        self.written += page.records.len() as u64;
        self.stage = page.next.map_or(Stage::End, Stage::After);
        Ok(Some(chunk.into()))
    }

    /// How many records the chunks have held.
    pub fn written(&self) -> u64 {
        self.written
    }
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("a record cannot be written out: {error}"))
}

/// Nearly all text is, and this test is much quicker than looking at each character's class.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// The exact record, in a form that can be shown in a terminal.
pub fn json_line(record: &Record) -> Result<String, Error> {
    let json = serde_json::to_string(record).map_err(unwritable)?;
    Ok(if is_plain(&json) { json } else { visible_json(&json) } + "\n")
}

type Column = (&'static str, fn(&Record) -> Cow<'_, str>);

const COLUMNS: [Column; 23] = [
    ("time", |record| format_time(record.at).into()),
    ("id", |record| (&record.id).into()),
    ("tenant", |record| (&record.tenant).into()),
    ("user", |record| (&record.principal).into()),
    ("task", |record| optional(&record.task)),
    ("action", |record| (&record.action).into()),
    ("tier", |record| record.tier.map(|tier| tier.to_string()).unwrap_or_default().into()),
    ("resource", |record| list(&record.resource)),
    ("destination", |record| list(&record.destination)),
    ("origin", |record| (&record.origin).into()),
    ("source", |record| record.source().into()),
    ("outcome", |record| (&record.outcome).into()),
    ("reason", |record| (&record.reason).into()),
    ("detail", |record| optional(&record.detail)),
    ("advice", |record| optional(&record.advice)),
    ("reads", |record| list(&record.reads)),
    ("rules", |record| list(&record.rules)),
    ("policy_version", |record| (&record.policy_version).into()),
    ("tool_version", |record| optional(&record.tool_version)),
    ("operation", |record| optional(&record.operation)),
    ("digest", |record| optional(&record.digest)),
    ("repeat", |record| if record.repeat { "true" } else { "" }.into()),
    ("erased", |record| optional(&record.erased)),
];

fn optional(text: &Option<String>) -> Cow<'_, str> {
    text.as_deref().unwrap_or_default().into()
}

fn list(texts: &[String]) -> Cow<'_, str> {
    texts.join(" | ").into()
}

fn csv_rows(with_header: bool, records: &[Record]) -> String {
    let row = |cells: [String; COLUMNS.len()]| format!("\"{}\"\r\n", cells.join("\",\""));
    let header = with_header.then(|| row(COLUMNS.map(|(name, _)| name.to_owned())));
    let cells = |record| COLUMNS.map(|(_, value)| inert(&value(record)).replace('"', "\"\""));
    header.into_iter().chain(records.iter().map(cells).map(row)).collect()
}

/// Puts an apostrophe before whatever a spreadsheet could take for a formula. Where lists are written with
/// semicolons, it ignores our quotes and starts a cell after each of those too.
fn inert(text: &str) -> String {
    const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let shown = if is_plain(text) { Cow::from(text) } else { visible(text).into() };
    let mut cell = String::with_capacity(shown.len());
    for piece in shown.split_inclusive(';') {
        if piece.trim_start_matches([' ', '"']).starts_with(FORMULA_SIGNS) {
            cell.push('\'');
        }
        cell.push_str(piece);
    }
    cell
}
