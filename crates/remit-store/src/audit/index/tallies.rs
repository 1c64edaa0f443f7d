//! What a block's records add up to.
//!
//! A line is a name and a JSON list of counts. One part has the line for all tenants together, and the
//! others have a line for each tenant, named by its hash.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use serde::Deserialize;

use super::{Term, postings};
use crate::{
    Error, Result,
    audit::{Measure, Record},
};

const TENANT_PARTS: i64 = 32;
const TENANT_TERM: u8 = 128;

/// Where a line is, and how it starts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::audit) struct Heading {
    pub part: i64,
    pub text: String,
}

impl Heading {
    pub fn of_all() -> Self {
        Self { part: postings::PARTS, text: "*".into() }
    }

    pub fn of(tenant: &str) -> Self {
        let term = Term::of(TENANT_TERM, &[tenant]);
        Self { part: postings::PARTS + 1 + term.share(TENANT_PARTS), text: term.hex() }
    }
}

/// Counts by measure, action and value.
#[derive(Debug, Default)]
pub struct Tallies(HashMap<Measure, HashMap<String, HashMap<String, u64>>>);

#[derive(Deserialize)]
struct Stored<'a>(Measure, #[serde(borrow)] Cow<'a, str>, #[serde(borrow)] Cow<'a, str>, u64);

impl Tallies {
    /// Each action and value with its count, in no set order.
    pub fn of(&self, measure: Measure) -> impl Iterator<Item = (&str, &str, u64)> {
        self.0.get(&measure).into_iter().flatten().flat_map(|(action, counts)| {
            counts.iter().map(|(by, count)| (action.as_str(), by.as_str(), *count))
        })
    }

    fn all(&self) -> impl Iterator<Item = (Measure, &str, &str, u64)> {
        self.0.keys().flat_map(|&measure| {
            self.of(measure).map(move |(action, by, count)| (measure, action, by, count))
        })
    }

    fn raise(&mut self, (measure, action, by, more): (Measure, &str, &str, u64)) {
        let actions = self.0.entry(measure).or_default();
        match actions.get_mut(action).and_then(|counts| counts.get_mut(by)) {
            Some(count) => *count = count.saturating_add(more),
            None => _ = actions.entry(action.to_owned()).or_default().insert(by.to_owned(), more),
        }
    }

    pub(in crate::audit) fn add(&mut self, record: &Record) {
        record.measures().for_each(|(measure, action, by)| self.raise((measure, action, by, 1)));
    }

    /// Adds the lines of `body` whose names are `wanted`. Returns how many counts they had.
    pub(in crate::audit) fn add_stored(
        &mut self,
        body: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<usize> {
        let mut added = 0;
        for (_, list) in body.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| wanted(name))
        {
            let counts: Vec<Stored<'_>> = serde_json::from_str(list)
                .map_err(|_| Error::damaged("the audit record's index cannot be read"))?;
            added += counts.len();
            counts
                .iter()
                .for_each(|Stored(measure, action, by, count)| self.raise((*measure, action, by, *count)));
        }
        Ok(added)
    }
}

pub(super) fn write(by_tenant: HashMap<String, Tallies>, parts: &mut BTreeMap<i64, String>) -> Result<()> {
    let mut together = Tallies::default();
    by_tenant.values().flat_map(Tallies::all).for_each(|count| together.raise(count));
    let lines = by_tenant.iter().map(|(tenant, tallies)| (Heading::of(tenant), tallies));
    for (heading, tallies) in BTreeMap::from_iter(lines.chain([(Heading::of_all(), &together)])) {
        let mut counts = Vec::from_iter(tallies.all());
        counts.sort_unstable();
        let list = serde_json::to_string(&counts).map_err(Error::unavailable)?;
        parts.entry(heading.part).or_default().extend([&heading.text, " ", &list, "\n"]);
    }
    Ok(())
}
