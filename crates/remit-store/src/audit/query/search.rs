//! One page of a search.

use std::{fmt, str::FromStr};

use super::{
    Filter,
    candidates::{Candidate, Finder, Key},
    filter::Wanted,
};
use crate::{
    Result, Store,
    audit::{
        Record,
        rows::{self, Place, Via},
    },
    read::Select,
};

/// The most records on a page.
pub const LONGEST_PAGE: u32 = 4096;
/// A page of long records ends early, once it has this much text.
pub(super) const PAGE_BYTES: usize = 8 << 20;

/// By time, and within a millisecond in the order of writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    NewestFirst,
    OldestFirst,
}

#[derive(Debug, Default)]
pub struct Page {
    pub records: Vec<Record>,
    /// Where to go on from. Only `None` says that there are no more.
    pub next: Option<Bookmark>,
    /// The search did as much work as one may, and has looked only as far as this time.
    pub stopped_at: Option<i64>,
}

/// A place in a search. It names a record by the start of its link, because positions would tell one
/// tenant how many records the others have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bookmark {
    at: i64,
    /// Without it, or if that record is gone, the search goes on with all of that millisecond.
    link: Option<String>,
}

impl fmt::Display for Bookmark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.at)?;
        self.link.iter().try_for_each(|link| write!(out, ".{link}"))
    }
}

impl FromStr for Bookmark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (at, link) = text.split_once('.').map_or((text, None), |(at, link)| (at, Some(link)));
        let is_link = |link: &str| link.len() == 16 && link.bytes().all(|digit| digit.is_ascii_hexdigit());
        match at.parse() {
            Ok(at) if link.is_none_or(is_link) => Ok(Self { at, link: link.map(str::to_owned) }),
            _ => Err("this is not a place that a search gave; start the search again".into()),
        }
    }
}

impl Bookmark {
    fn after(candidate: &Candidate) -> Self {
        Self { at: candidate.key.at, link: Some(candidate.link.clone()) }
    }

    async fn key(&self, via: &mut Via<'_>, wanted: &Wanted<'_>, order: Order) -> Result<Key> {
        let select = Select::new("chain, position FROM audit_records WHERE at =").value(self.at);
        let select = select.sql("AND substr(link, 1, 16) =").value(&self.link);
        let select = select.sql("AND").among("tenant", wanted.tenants.as_deref());
        let place = via.fetch(select, Place::read).await?.pop();
        Ok(place.map_or(Key::before(self.at, order), |place| Key { at: self.at, place }))
    }
}

impl Store {
    /// Up to `limit` records that match, of `tenants` only. `None` stands for all tenants.
    pub async fn search(
        &self,
        tenants: Option<&[String]>,
        filter: &Filter,
        order: Order,
        after: Option<&Bookmark>,
        limit: u32,
    ) -> Result<Page> {
        self.queue.settle().await;
        let (wanted, mut via) = (Wanted::new(tenants, filter), Via::Pool(self));
        let start = match after {
            Some(bookmark) => Some(bookmark.key(&mut via, &wanted, order).await?),
            None => None,
        };
        let mut finder = Finder::new(self, &wanted, order, start);
        let limit = limit.clamp(1, LONGEST_PAGE);
        let (mut page, mut bytes, mut examined) = (Page::default(), 0, None);
        // One more than fits shows whether there is a next page.
        let mut asked = limit + 1;
        loop {
            let (candidates, horizon) = finder.next(asked).await?;
            let is_last = candidates.len() < asked as usize;
            for candidate in candidates {
                let bookmark = Bookmark::after(&candidate);
                let text = via.whole_text(candidate.key.place, candidate.text).await?;
                if let Some(record) = rows::record(&text)?.filter(|record| wanted.matches(record)) {
                    if page.records.len() >= limit as usize || bytes > PAGE_BYTES {
                        return Ok(Page { next: examined, ..page });
                    }
                    bytes += text.len();
                    page.records.push(record);
                }
                examined = Some(bookmark);
            }
            let stop = match horizon {
                Some(at) => Some(Bookmark { at, link: None }),
                None if is_last => None,
                None if finder.is_spent() => examined,
                None => {
                    asked = asked.max(LONGEST_PAGE / 4);
                    continue;
                }
            };
            return Ok(Page { stopped_at: stop.as_ref().map(|stop| stop.at), next: stop, ..page });
        }
    }

    /// How many records were ever written, for all tenants.
    pub async fn count_records(&self) -> Result<u64> {
        let select =
            Select::new("CAST(COALESCE(SUM(head_position), 0) AS BIGINT) AS number FROM audit_chains");
        Ok(Via::Pool(self).number(select).await?.unsigned_abs())
    }
}
