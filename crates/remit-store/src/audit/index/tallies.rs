//! What a block's records add up to.
//!
//! A line is a name and a JSON list of counts. One part has the line for all tenants together, and the
//! others have a line for each tenant, named by its hash.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use serde::{Deserialize, Serialize};

use super::{Term, postings};
use crate::{
    Error, Result,
    audit::{Measure, Record, rows::Place},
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
pub struct Tallies(BTreeMap<Measure, HashMap<String, HashMap<String, Tally>>>);

#[derive(Clone, Copy, Debug)]
struct Tally {
    count: u64,
    /// For prompts, the time, chain and position of the latest.
    latest: Option<[i64; 3]>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stored<'a>(
    Measure,
    #[serde(borrow)] Cow<'a, str>,
    #[serde(borrow)] Cow<'a, str>,
    u64,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<[i64; 3]>,
);

impl Tallies {
    /// Each action and value with its count, in no set order.
    pub fn of(&self, measure: Measure) -> impl Iterator<Item = (&str, &str, u64)> {
        self.each(measure).map(|(action, by, tally)| (action, by, tally.count))
    }

    fn each(&self, measure: Measure) -> impl Iterator<Item = (&str, &str, Tally)> {
        self.0.get(&measure).into_iter().flatten().flat_map(|(action, tallies)| {
            tallies.iter().map(|(by, tally)| (action.as_str(), by.as_str(), *tally))
        })
    }

    fn stored(&self) -> impl Iterator<Item = Stored<'_>> {
        self.0.keys().flat_map(|&measure| {
            self.each(measure)
                .map(move |(action, by, it)| Stored(measure, action.into(), by.into(), it.count, it.latest))
        })
    }

    pub(in crate::audit) fn latest_prompt(&self, action: &str, reason: &str) -> Option<Place> {
        let [_, chain, position] = self.0.get(&Measure::Prompt)?.get(action)?.get(reason)?.latest?;
        Some(Place { chain, position })
    }

    fn raise(&mut self, Stored(measure, action, by, count, latest): Stored<'_>) {
        let actions = self.0.entry(measure).or_default();
        match actions.get_mut(&*action).and_then(|tallies| tallies.get_mut(&*by)) {
            Some(it) => *it = Tally { count: it.count.saturating_add(count), latest: it.latest.max(latest) },
            None => _ = actions.entry(action.into()).or_default().insert(by.into(), Tally { count, latest }),
        }
    }

    pub(in crate::audit) fn add(&mut self, place: Place, record: &Record) {
        for (measure, action, by) in record.measures() {
            let latest = (measure == Measure::Prompt).then_some([record.at, place.chain, place.position]);
            self.raise(Stored(measure, action.into(), by.into(), 1, latest));
        }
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
            counts.into_iter().for_each(|count| self.raise(count));
        }
        Ok(added)
    }
}

pub(super) fn write(by_tenant: HashMap<String, Tallies>, parts: &mut BTreeMap<i64, String>) -> Result<()> {
    let mut together = Tallies::default();
    by_tenant.values().flat_map(Tallies::stored).for_each(|count| together.raise(count));
    let lines = by_tenant.iter().map(|(tenant, tallies)| (Heading::of(tenant), tallies));
    for (heading, tallies) in BTreeMap::from_iter(lines.chain([(Heading::of_all(), &together)])) {
        let mut counts = Vec::from_iter(tallies.stored());
        counts.sort_unstable();
        let list = serde_json::to_string(&counts).map_err(Error::unavailable)?;
        parts.entry(heading.part).or_default().extend([&heading.text, " ", &list, "\n"]);
    }
    Ok(())
}
