//! A query's result, kept within its limits. It is complete before anything is committed.

use remit_core::CUT_SHORT;
use remit_json::{Draft, Json, Limits, Object};

use super::failure::Failure;
use super::query::Query;
use crate::Output;

pub(super) struct Rows<'a> {
    query: &'a Query,
    kept: Vec<Draft>,
    bytes: usize,
    is_cut: bool,
}

impl<'a> Rows<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self { query, kept: Vec::new(), bytes: 0, is_cut: false }
    }

    /// The most bytes that the next row may have.
    pub fn room(&self) -> usize {
        let is_full = self.is_cut || self.kept.len() >= self.query.max_rows;
        if is_full { 0 } else { self.query.max_bytes.saturating_sub(self.bytes) }
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Takes a row as a JSON object, or `None` for one that was too large to read.
    pub fn push(&mut self, row: Option<String>) -> Result<(), Failure> {
        let Some(row) = row.filter(|row| row.len() <= self.room()) else {
            self.is_cut = true;
            return Ok(());
        };
        self.bytes += row.len();
        let row = Json::parse(row, Limits { bytes: self.query.max_bytes, ..Limits::default() })
            .map_err(|error| Failure::Misconfigured(format!("a row cannot be given as JSON: {error}")))?;
        self.kept.push(row.into());
        Ok(())
    }

    pub fn finish(mut self, read_only: bool) -> Result<Output, Failure> {
        if !read_only && self.query.is_versioned() && self.kept.is_empty() && !self.is_cut {
            return Err(Failure::stale());
        }
        if self.query.one {
            return match (self.kept.pop(), self.is_cut) {
                (Some(row), false) => Ok(Output::data(row)),
                (Some(_), true) => Err(not_one(2)),
                (None, false) => Err(not_one(0)),
                (None, true) => Err(Failure::TooLarge(self.query.max_bytes)),
            };
        }
        let mut output = Output::data(Object::new().with("rows", self.kept).with("truncated", self.is_cut));
        // A contract's filter keeps only the rows, so it is told in a way of its own.
        if self.is_cut {
            output.result.set("_meta", Object::new().with(CUT_SHORT, true));
        }
        Ok(output)
    }
}

/// The result of a write that returns no rows.
pub(super) fn changed(query: &Query, count: u64) -> Result<Output, Failure> {
    if count == 0 && query.is_versioned() {
        return Err(Failure::stale());
    }
    if query.one && count != 1 {
        return Err(not_one(count));
    }
    let output = Output::data(Object::new().with("changed", i64::try_from(count).unwrap_or(i64::MAX)));
    Ok(Output { change: Some(format!("rows changed: {count}")), ..output })
}

fn not_one(count: u64) -> Failure {
    Failure::Rejected(if count == 0 { "No row matches" } else { "More than one row matches" }.into())
}
