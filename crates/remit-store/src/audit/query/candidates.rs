//! Finding, in order, the records that may match, with a bounded amount of work.

use std::collections::HashMap;

use super::{Order, filter::Wanted};
use crate::{
    Result, Store,
    audit::{
        facets::Field,
        index::{
            BLOCK, Extent, Reach,
            postings::{Heading, Offsets},
        },
        rows::{Place, SHORT_TEXT, Span, Via},
    },
    read::Select,
    statement::Row,
};

/// The work of one search, in records looked at.
const BUDGET: i64 = 100_000;
/// What reading one part of a block counts for, and what asking for a block's records does.
const PART_COST: i64 = 8;
const BLOCK_COST: i64 = 100;
/// With more records than this outside the index, a search goes by time.
const LONGEST_BACKLOG: i64 = 6 * BLOCK;
/// The most parts that one statement reads.
const MOST_PARTS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub at: i64,
    pub place: Place,
}

pub(super) struct Candidate {
    pub key: Key,
    /// Its first digits.
    pub link: String,
    /// As [`SHORT_TEXT`] gives it.
    pub text: String,
}

impl Order {
    /// Turns a number so that what comes first is smaller, and back again.
    fn rank(self, number: i64) -> i64 {
        match self {
            Self::OldestFirst => number,
            Self::NewestFirst => !number,
        }
    }

    fn start_of(self, extent: &Extent) -> i64 {
        self.rank(extent.first_at).min(self.rank(extent.last_at))
    }
}

impl Key {
    /// Just before every record of that millisecond.
    pub fn before(at: i64, order: Order) -> Self {
        let least = order.rank(i64::MIN);
        Self { at, place: Place { chain: least, position: least } }
    }

    fn rank(self, order: Order) -> [i64; 3] {
        [self.at, self.place.chain, self.place.position].map(|number| order.rank(number))
    }
}

impl Candidate {
    fn read(row: &Row) -> Result<Self> {
        let key = Key { at: row.get("at")?, place: Place::read(row)? };
        Ok(Self { key, link: row.get("link")?, text: row.get("text")? })
    }
}

/// Where one statement looks.
enum Among<'a> {
    Spans(&'a [Span]),
    Id(&'a str),
    Times,
}

/// Times are ranks here, unless they are named `at`.
pub(super) struct Finder<'a> {
    via: Via<'a>,
    wanted: &'a Wanted<'a>,
    order: Order,
    /// What comes up to this has been given.
    reached: Key,
    end: i64,
    budget: i64,
}

impl<'a> Finder<'a> {
    pub fn new(store: &'a Store, wanted: &'a Wanted<'a>, order: Order, after: Option<Key>) -> Self {
        let (start_at, end_at) = match order {
            Order::OldestFirst => (wanted.earliest, wanted.latest),
            Order::NewestFirst => (wanted.latest, wanted.earliest),
        };
        let start = Key::before(start_at, order);
        let reached = after.filter(|after| after.rank(order) > start.rank(order)).unwrap_or(start);
        Self { via: Via::Pool(store), wanted, order, reached, end: order.rank(end_at), budget: BUDGET }
    }

    pub fn is_spent(&self) -> bool {
        self.budget <= 0
    }

    /// The next `limit` candidates. If there are fewer, either there are no more, or the work ran out at
    /// the time that is given too.
    pub async fn next(&mut self, limit: u32) -> Result<(Vec<Candidate>, Option<i64>)> {
        let Wanted { tenants, values, id, .. } = self.wanted;
        let (mut found, horizon) = match (id, tenants) {
            (_, Some(tenants)) if tenants.is_empty() => (Vec::new(), None),
            (Some(id), _) => (self.select(Among::Id(id), self.end, limit).await?, None),
            (None, None) if values.is_empty() => (self.select(Among::Times, self.end, limit).await?, None),
            (None, _) => match self.via.reach().await? {
                reach if Span::total(&reach.backlog) > LONGEST_BACKLOG => self.by_time(limit).await?,
                reach => self.by_index(reach, limit).await?,
            },
        };
        found.retain(|candidate| horizon.is_none_or(|horizon| self.order.rank(candidate.key.at) < horizon));
        self.reached = found.last().map_or(self.reached, |last| last.key);
        self.budget -= 4 * found.len() as i64;
        let horizon = horizon.filter(|_| found.len() < limit as usize);
        Ok((found, horizon.map(|horizon| self.order.rank(horizon))))
    }

    /// The time at which to stop, if all that is left starts at `time`. It is a whole second, so that it
    /// is not the time of another tenant's record, and there is none unless the search has got on.
    fn horizon(&self, time: i64) -> Option<i64> {
        let whole = time.saturating_sub(time.rem_euclid(1000));
        (whole > self.order.rank(self.reached.at)).then_some(whole)
    }

    /// The times from where the search stands to `end`, the earlier first.
    fn period(&self, end: i64) -> (i64, i64) {
        match self.order {
            Order::OldestFirst => (self.reached.at, end),
            Order::NewestFirst => (self.order.rank(end), self.reached.at),
        }
    }

    async fn by_time(&mut self, limit: u32) -> Result<(Vec<Candidate>, Option<i64>)> {
        let (earliest, latest) = self.period(self.end);
        let select = Select::new("at FROM audit_records WHERE at BETWEEN").value(earliest).sql("AND");
        let select = select.value(latest).sql(match self.order {
            Order::OldestFirst => "ORDER BY at LIMIT 1 OFFSET",
            Order::NewestFirst => "ORDER BY at DESC LIMIT 1 OFFSET",
        });
        let beyond = self.via.fetch(select.value(BUDGET), |row| row.get("at")).await?.pop();
        let horizon = beyond.and_then(|at| self.horizon(self.order.rank(at).saturating_add(1000)));
        let horizon = horizon.filter(|&horizon| horizon <= self.end);
        self.budget -= BUDGET / 2;
        let end = horizon.map_or(self.end, |horizon| horizon - 1);
        Ok((self.select(Among::Times, end, limit).await?, horizon))
    }

    async fn by_index(&mut self, reach: Reach, limit: u32) -> Result<(Vec<Candidate>, Option<i64>)> {
        let (order, (earliest, latest)) = (self.order, self.period(self.end));
        let mut extents = self.via.extents(reach.blocks, earliest, latest).await?;
        extents.sort_by_key(|extent| order.start_of(extent));
        let mut found = self.select(Among::Spans(&reach.backlog), self.end, limit).await?;
        // Once there are enough, only what comes before the last of them is of use.
        let end = |found: &[Candidate], end| {
            found.get(limit as usize - 1).map_or(end, |last| order.rank(last.key.at))
        };
        let clauses = self.clauses();
        let (mut left, mut size) = (extents.as_slice(), 2);
        while !left.is_empty() {
            let batch;
            (batch, left) = left.split_at(size.min(left.len()));
            size = MOST_PARTS.div_ceil(clauses.iter().map(Vec::len).max().unwrap_or(1)).min(size * 2);
            let mut members = None;
            for extent in batch {
                let (start, end) = (order.start_of(extent), end(&found, self.end));
                if start > end {
                    return Ok((found, None));
                }
                if let Some(horizon) = self.horizon(start).filter(|_| self.is_spent()) {
                    return Ok((found, Some(horizon)));
                }
                let members = match &mut members {
                    Some(members) => members,
                    None => members.insert(self.members(batch, &clauses).await?),
                };
                if let Some(offsets) = members.get(&extent.block) {
                    let spans = offsets.spans(&self.via.spans_of(extent.block).await?);
                    self.budget -= BLOCK_COST;
                    found.extend(self.select(Among::Spans(&spans), end, limit).await?);
                    found.sort_by_key(|candidate| candidate.key.rank(order));
                    found.truncate(limit as usize);
                }
            }
        }
        Ok((found, None))
    }

    /// A match has one value of each.
    fn clauses(&self) -> Vec<Vec<Heading>> {
        let of_tenants = |all: &Vec<String>| all.iter().map(|one| Heading::of(Field::Tenant, one)).collect();
        let values = self.wanted.values.iter().map(|&(field, value)| vec![Heading::of(field, value)]);
        let mut clauses = Vec::from_iter(self.wanted.tenants.iter().map(of_tenants).chain(values));
        // One tenant may be rare. Many cost many parts, so they are left for the blocks that remain.
        clauses.sort_by_key(Vec::len);
        clauses
    }

    /// The records that the index gives, for each block that has any.
    async fn members(&mut self, batch: &[Extent], clauses: &[Vec<Heading>]) -> Result<HashMap<i64, Offsets>> {
        let mut blocks = Vec::from_iter(batch.iter().map(|extent| extent.block));
        let mut members = HashMap::new();
        for clause in clauses {
            let mut parts = Vec::from_iter(clause.iter().map(|heading| heading.part));
            parts.sort_unstable();
            parts.dedup();
            let wanted = blocks.iter().flat_map(|&block| parts.iter().map(move |&part| (block, part)));
            let wanted = Vec::from_iter(wanted);
            self.budget -= PART_COST * wanted.len() as i64;
            let sign = clause.first().filter(|_| clause.len() == 1).map(|only| only.text.as_str());
            let mut meeting = HashMap::<i64, Offsets>::new();
            for (block, part, body) in self.via.parts(&wanted, sign).await? {
                let offsets = meeting.entry(block).or_default();
                clause.iter().filter(|it| it.part == part).for_each(|heading| offsets.add(&body, heading));
            }
            meeting.retain(|block, offsets| {
                members.get(block).into_iter().for_each(|so_far| offsets.keep(so_far));
                !offsets.is_empty()
            });
            members = meeting;
            blocks.retain(|block| members.contains_key(block));
            if blocks.is_empty() {
                break;
            }
        }
        Ok(members)
    }

    async fn select(&mut self, among: Among<'_>, end: i64, limit: u32) -> Result<Vec<Candidate>> {
        let engine = self.via.engine();
        let select = Select::new("r.at, r.chain, r.position, substr(r.link, 1, 16) AS link,");
        let select = select.sql(SHORT_TEXT).sql("AS text FROM");
        // A plus sign keeps a planner from the index of times.
        let (select, at) = match among {
            Among::Spans(spans) => {
                self.budget -= Span::total(spans);
                (select.records_in(engine, spans)?.sql("WHERE"), "+r.at")
            }
            Among::Id(id) => (select.sql("audit_records AS r WHERE r.id =").value(id).sql("AND"), "+r.at"),
            Among::Times => (select.sql("audit_records AS r WHERE"), "r.at"),
        };
        let (beyond, direction) = match self.order {
            Order::OldestFirst => (", r.chain, r.position) > (", ", r.chain, r.position"),
            Order::NewestFirst => (", r.chain, r.position) < (", "DESC, r.chain DESC, r.position DESC"),
        };
        let ((earliest, latest), Key { at: reached, place }) = (self.period(end), self.reached);
        let select = select.sql(at).sql("BETWEEN").value(earliest).sql("AND").value(latest);
        let select = select.sql("AND (+r.at").sql(beyond).value(reached).sql(",").value(place.chain);
        let select = self.wanted.narrow(select.sql(",").value(place.position).sql(")"), engine);
        self.via.fetch(select.sql("ORDER BY").sql(at).sql(direction).limit(limit), Candidate::read).await
    }
}
