//! What the records of a period add up to.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Filter, filter::Wanted};
use crate::{
    Result, Store,
    audit::{
        Record,
        index::{
            BLOCK, Extent, Sighting, Sightings, sighting_term,
            tallies::{Heading, Tallies},
        },
        rows::{self, CHUNK, Span, Via},
    },
    read::Select,
};

/// The work of a bounded summary, in stored counts read.
const BUDGET: i64 = 1_200_000;
/// What reading one record counts for, and reading one part of a block.
const RECORD_COST: i64 = 12;
const PART_COST: i64 = 30;
const MOST_PARTS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For someone who waits on a page.
    Bounded,
    Whole,
}

#[derive(Debug, Default)]
pub struct Summary {
    /// If not, the work ran out, and the counts leave some records out.
    pub complete: bool,
    pub tallies: Tallies,
    /// How many destinations a tenant's records name for the first time in the period.
    pub new_destinations: u64,
    /// The latest of those, newest first, each with its first record.
    pub latest_destinations: Vec<(String, Record)>,
}

struct Summer<'a> {
    store: &'a Store,
    via: Via<'a>,
    wanted: Wanted<'a>,
    budget: i64,
    summary: Summary,
}

impl Store {
    /// Sums up the period and tenant of `scope`, for `tenants` only, and lists `listed` new destinations.
    pub async fn summary(
        &self,
        tenants: Option<&[String]>,
        scope: &Filter,
        effort: Effort,
        listed: u32,
    ) -> Result<Summary> {
        self.queue.settle().await;
        let scope = scope.scope();
        let mut summer = Summer {
            store: self,
            via: Via::Pool(self),
            wanted: Wanted::new(tenants, &scope),
            budget: if effort == Effort::Bounded { BUDGET } else { i64::MAX },
            summary: Summary { complete: true, ..Summary::default() },
        };
        let (reach, earliest, latest) =
            (summer.via.reach().await?, summer.wanted.earliest, summer.wanted.latest);
        let extents = summer.via.extents(reach.blocks, earliest, latest).await?;
        let (mut within, across): (Vec<_>, Vec<_>) =
            extents.into_iter().partition(|it| earliest <= it.first_at && it.last_at <= latest);
        // A destination that is new in the backlog may have been seen there before the period.
        let unindexed = summer.add_records(&reach.backlog, i64::MIN).await?;
        for extent in across {
            let spans = summer.via.spans_of(extent.block).await?;
            summer.add_records(&spans, earliest).await?;
        }
        within.sort_by_key(|extent| Reverse(extent.last_at));
        summer.add_blocks(&within).await?;
        summer.add_destinations(unindexed, listed).await?;
        Ok(summer.summary)
    }

    /// The latest of the prompts that `tallies` counts under this action and reason.
    pub async fn latest_prompt(
        &self,
        tallies: &Tallies,
        action: &str,
        reason: &str,
    ) -> Result<Option<Record>> {
        let Some(place) = tallies.latest_prompt(action, reason) else { return Ok(None) };
        rows::record(&Via::Pool(self).text_at(place).await?)
    }
}

impl Summer<'_> {
    fn can_go_on(&mut self) -> bool {
        self.summary.complete &= self.budget > 0;
        self.summary.complete
    }

    async fn add_records(&mut self, spans: &[Span], earliest: i64) -> Result<Sightings> {
        let (mut sightings, engine) = (Sightings::default(), self.via.engine());
        for group in Span::groups(spans, BLOCK) {
            if !self.can_go_on() {
                break;
            }
            self.budget -= RECORD_COST * Span::total(&group);
            let (wanted, tallies) = (&self.wanted, &mut self.summary.tallies);
            let narrow = |select: Select| {
                wanted.narrow(
                    select.sql("AND +r.at BETWEEN").value(earliest).sql("AND").value(wanted.latest),
                    engine,
                )
            };
            let add = |place, record: Record| {
                sightings.add(place, &record);
                if wanted.matches(&record) {
                    tallies.add(place, &record);
                }
            };
            self.via.visit(&group, narrow, add).await?;
        }
        Ok(sightings)
    }

    async fn add_blocks(&mut self, extents: &[Extent]) -> Result<()> {
        let headings = match &self.wanted.tenants {
            Some(tenants) => tenants.iter().map(|tenant| Heading::of(tenant)).collect(),
            None => vec![Heading::of_all()],
        };
        let parts = BTreeSet::from_iter(headings.iter().map(|heading| heading.part));
        let names: HashSet<_> = headings.iter().map(|heading| heading.text.as_str()).collect();
        let wanted = extents.iter().flat_map(|extent| parts.iter().map(|&part| (extent.block, part)));
        let (store, wanted) = (self.store, Vec::from_iter(wanted));
        let read = |batch| async move { Via::Pool(store).parts(batch, None).await };
        // The next batch is read while this one is added up.
        let mut batches = stream::iter(Vec::from_iter(wanted.chunks(MOST_PARTS).map(read))).buffered(2);
        while let Some(batch) = batches.try_next().await?.filter(|_| self.can_go_on()) {
            for (_, _, body) in batch {
                let added = self.summary.tallies.add_stored(&body, |name| names.contains(name))?;
                self.budget -= PART_COST + added as i64;
            }
        }
        Ok(())
    }

    async fn add_destinations(&mut self, Sightings(mut unindexed): Sightings, listed: u32) -> Result<()> {
        // Terms that the index has in the period, though the backlog has them earlier.
        let mut outdated = HashSet::new();
        for terms in Vec::from_iter(unindexed.keys().cloned()).chunks(CHUNK as usize / 4) {
            let select = Select::new("term, at FROM audit_firsts WHERE").among("term", Some(terms));
            for (term, at) in
                self.via.fetch(select, |row| Ok((row.get::<String>("term")?, row.get("at")?))).await?
            {
                if unindexed.get(&term).is_some_and(|sighting| sighting.at >= at) {
                    unindexed.remove(&term);
                } else if self.wanted.is_in_period(at) {
                    outdated.insert(term);
                }
            }
        }
        let mut firsts =
            Vec::from_iter(unindexed.into_iter().filter(|(_, it)| self.wanted.is_in_period(it.at)));
        let indexed = self.via.number(self.firsts("COUNT(*) AS number")).await?.unsigned_abs();
        self.summary.new_destinations = (indexed + firsts.len() as u64).saturating_sub(outdated.len() as u64);

        let latest =
            self.firsts("term").sql("ORDER BY at DESC").limit(listed.saturating_add(outdated.len() as u32));
        for term in self.via.fetch(latest, |row| row.get::<String>("term")).await? {
            if !outdated.contains(&term) {
                let select =
                    Select::new("term, tenant, at, chain, position FROM audit_sightings WHERE term =");
                let select = select.value(term).sql("ORDER BY at, chain, position LIMIT 1");
                firsts.extend(self.via.fetch(select, Sighting::read).await?);
            }
        }
        firsts.sort_by(|(_, one), (_, other)| other.cmp(one));
        for (term, sighting) in firsts.into_iter().take(listed as usize) {
            let record = rows::record(&self.via.text_at(sighting.place).await?)?;
            let Some(record) = record.filter(|record| self.wanted.matches(record)) else { continue };
            let destination =
                record.destination.iter().find(|one| sighting_term(&record.tenant, one) == term);
            self.summary.latest_destinations.extend(destination.cloned().map(|one| (one, record)));
        }
        Ok(())
    }

    fn firsts(&self, columns: &'static str) -> Select {
        let Wanted { tenants, earliest, latest, .. } = &self.wanted;
        let hashes = tenants.as_ref().map(|all| Vec::from_iter(all.iter().map(|one| Heading::of(one).text)));
        let select = Select::new(columns).sql("FROM audit_firsts WHERE at BETWEEN").value(earliest);
        select.sql("AND").value(latest).sql("AND").among("tenant", hashes.as_deref())
    }
}
