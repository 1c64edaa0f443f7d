//! The latest records, and then each new one, once.

use std::collections::{BTreeMap, VecDeque};

use super::{
    Filter, Order,
    candidates::{Finder, Key},
    filter::Wanted,
};
use crate::{
    Result, Store,
    audit::{
        Record,
        rows::{self, CHUNK, Place, SHORT_TEXT, Span, Via},
    },
    read::Select,
    statement::Row,
};

/// It keeps its place in each chain. A place in time would miss a record that is written after a later one.
pub struct Tail {
    store: Store,
    heads: BTreeMap<i64, i64>,
    /// The last of the earlier records that has been read, and how many of them are left.
    earlier: (Option<Key>, u32),
    read: VecDeque<(Place, String)>,
}

fn key(row: &Row) -> Result<Key> {
    Ok(Key { at: row.get("at")?, place: Place::read(row)? })
}

async fn heads(store: &Store) -> Result<Vec<Place>> {
    store.fetch(Select::new("chain, head_position AS position FROM audit_chains"), Place::read).await
}

impl Store {
    /// Starts `count` records before the end, for all tenants.
    pub async fn tail(&self, count: u32) -> Result<Tail> {
        self.queue.settle().await;
        let before = Select::new("at, chain, position FROM audit_records")
            .sql("ORDER BY at DESC, chain DESC, position DESC LIMIT 1 OFFSET");
        let before = self.fetch(before.value(i64::from(count)), key).await?.pop();
        let heads = heads(self).await?.into_iter().map(|head| (head.chain, head.position)).collect();
        Ok(Tail { store: self.clone(), heads, earlier: (before, count), read: VecDeque::new() })
    }
}

impl Tail {
    /// The next of the records that were there at the start, oldest first, or of those that
    /// [`Tail::look_again`] found.
    pub async fn next(&mut self) -> Result<Option<Record>> {
        loop {
            match self.read.pop_front() {
                Some((place, text)) => {
                    if let Some(record) =
                        rows::record(&Via::Pool(&self.store).whole_text(place, text).await?)?
                    {
                        return Ok(Some(record));
                    }
                }
                None if self.earlier.1 > 0 => self.read_earlier().await?,
                None => return Ok(None),
            }
        }
    }

    async fn read_earlier(&mut self) -> Result<()> {
        let ((after, left), all) = (self.earlier, Filter::default());
        let (wanted, limit) = (Wanted::new(None, &all), left.min(CHUNK as u32));
        let (found, _) = Finder::new(&self.store, &wanted, Order::OldestFirst, after).next(limit).await?;
        let left = if found.len() < limit as usize { 0 } else { left - limit };
        self.earlier = (found.last().map(|last| last.key), left);
        let was_there =
            |place: &Place| self.heads.get(&place.chain).is_some_and(|&head| place.position <= head);
        self.read.extend(
            found.into_iter().map(|it| (it.key.place, it.text)).filter(|(place, _)| was_there(place)),
        );
        Ok(())
    }

    /// Reads some of the records that were written since. Returns whether there were any.
    pub async fn look_again(&mut self) -> Result<bool> {
        let unseen = |head: &Place| {
            Span(
                head.chain,
                self.heads.get(&head.chain).map_or(1, |seen| seen.saturating_add(1)),
                head.position,
            )
        };
        let unseen = Vec::from_iter(heads(&self.store).await?.iter().map(unseen));
        let Some(spans) = Span::groups(&unseen, CHUNK).next() else { return Ok(false) };
        let select = Select::new("r.chain, r.position,").sql(SHORT_TEXT).sql("AS text FROM");
        let select = select.records_in(Via::Pool(&self.store).engine(), &spans)?;
        let select = select.sql("ORDER BY +r.at, r.chain, r.position");
        self.read.extend(self.store.fetch(select, |row| Ok((Place::read(row)?, row.get("text")?))).await?);
        self.heads.extend(spans.into_iter().map(|Span(chain, _, last)| (chain, last)));
        Ok(true)
    }
}
