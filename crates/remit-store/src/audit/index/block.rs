//! Building a block from its records.

use std::collections::{BTreeMap, HashMap};

use super::{
    Extent, Term,
    postings::Postings,
    tallies::{self, Tallies},
};
use crate::{
    Result,
    audit::{
        Record,
        rows::{Place, Span, Via},
    },
    statement::Row,
};

const SIGHTING_TERM: u8 = 129;

pub(super) struct Block {
    pub extent: Extent,
    pub parts: BTreeMap<i64, String>,
    pub sightings: Sightings,
}

/// The earliest record with each destination, by [`sighting_term`].
#[derive(Default)]
pub(in crate::audit) struct Sightings(pub BTreeMap<String, Sighting>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::audit) struct Sighting {
    pub at: i64,
    pub place: Place,
    /// Its hash.
    pub tenant: String,
}

pub(in crate::audit) fn sighting_term(tenant: &str, destination: &str) -> String {
    Term::of(SIGHTING_TERM, &[tenant, destination]).hex()
}

impl Sighting {
    pub fn read(row: &Row) -> Result<(String, Self)> {
        Ok((
            row.get("term")?,
            Self { at: row.get("at")?, place: Place::read(row)?, tenant: row.get("tenant")? },
        ))
    }
}

impl Sightings {
    pub fn add(&mut self, place: Place, record: &Record) {
        for destination in &record.destination {
            let this =
                || Sighting { at: record.at, place, tenant: tallies::Heading::of(&record.tenant).text };
            let earliest = self.0.entry(sighting_term(&record.tenant, destination)).or_insert_with(this);
            if (record.at, place) < (earliest.at, earliest.place) {
                *earliest = this();
            }
        }
    }
}

impl Block {
    /// `spans` are in order, and hold no more records than a block may.
    pub async fn build(via: &mut Via<'_>, block: i64, spans: &[Span]) -> Result<Self> {
        let (mut starts, mut offset) = (BTreeMap::new(), 0);
        for span @ &Span(chain, position, _) in spans {
            starts.insert(Place { chain, position }, offset);
            offset += span.len();
        }
        let mut extent = Extent { block, first_at: i64::MAX, last_at: i64::MIN };
        let (mut postings, mut sightings) = (Postings::default(), Sightings::default());
        let mut by_tenant = HashMap::<String, Tallies>::new();
        let add = |place: Place, record: Record| {
            let Some((start, offset)) = starts.range(..=place).next_back() else { return };
            extent.first_at = extent.first_at.min(record.at);
            extent.last_at = extent.last_at.max(record.at);
            postings.add(place.position.wrapping_sub(start.position).wrapping_add(*offset) as u16, &record);
            sightings.add(place, &record);
            by_tenant.entry(record.tenant.clone()).or_default().add(place, &record);
        };
        via.visit(spans, |all| all, add).await?;
        let mut parts = BTreeMap::new();
        postings.write(&mut parts);
        tallies::write(by_tenant, &mut parts)?;
        Ok(Self { extent, parts, sightings })
    }
}
