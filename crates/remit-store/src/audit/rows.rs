//! Reading runs of records, on a connection of one's own or through the pool.

use serde::Serialize;

use super::Record;
use crate::{Error, Result, Store, connection::Connection, database::Engine, read::Select, statement::Row};

/// How many records one statement reads.
pub(super) const CHUNK: i64 = 1024;
/// A record's text, or `+` for one so long that it must be read by itself, which bounds a chunk's memory.
pub(super) const SHORT_TEXT: &str = "CASE WHEN octet_length(r.record) <= 8192 THEN r.record ELSE '+' END";

pub(super) enum Via<'a> {
    Pool(&'a Store),
    Own(&'a mut Connection),
}

/// Records that follow each other in one chain: the chain, and the first and last position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) struct Span(pub i64, pub i64, pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub chain: i64,
    pub position: i64,
}

impl Place {
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self { chain: row.get("chain")?, position: row.get("position")? })
    }
}

impl Span {
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self(row.get("chain")?, row.get("first_position")?, row.get("last_position")?))
    }

    pub fn len(self) -> i64 {
        self.2.saturating_sub(self.1).saturating_add(1).max(0)
    }

    pub fn total(spans: &[Self]) -> i64 {
        spans.iter().fold(0, |sum, span| sum.saturating_add(span.len()))
    }

    /// Cuts `spans` into groups of `size` records. The last may have fewer.
    pub fn groups(spans: &[Self], size: i64) -> impl Iterator<Item = Vec<Self>> + Send + use<> {
        let mut left = Vec::from_iter(spans.iter().rev().copied().filter(|span| span.len() > 0));
        std::iter::from_fn(move || {
            let (mut group, mut room) = (Vec::new(), size);
            while room > 0
                && let Some(span @ Self(chain, first, last)) = left.pop()
            {
                let taken = span.len().min(room);
                group.push(Self(chain, first, first + (taken - 1)));
                left.extend((taken < span.len()).then(|| Self(chain, first + taken, last)));
                room -= taken;
            }
            Some(group).filter(|group| !group.is_empty())
        })
    }
}

impl Select {
    /// A table named `item`, with one of `items` in each row's `value`. So a list of any length is one
    /// parameter, and its statement stays prepared.
    pub(super) fn items(self, engine: Engine, items: &[impl Serialize]) -> Result<Self> {
        let json = serde_json::to_string(items).map_err(Error::unavailable)?;
        Ok(match engine {
            Engine::Sqlite => self.sql("json_each(").value(json).sql(") AS item"),
            Engine::Postgres => self.sql("json_array_elements(CAST(").value(json).sql("AS json)) AS item"),
        })
    }

    /// Adds the condition that `text` stands somewhere in `column`.
    pub(super) fn containing(self, engine: Engine, column: &'static str, text: &str) -> Self {
        let function = match engine {
            Engine::Sqlite => "AND instr(",
            Engine::Postgres => "AND strpos(",
        };
        self.sql(function).sql(column).sql(",").value(text).sql(") > 0")
    }

    /// The records in `spans`, named `r`. Each form leaves its planner no way but the primary key.
    pub(super) fn records_in(self, engine: Engine, spans: &[Span]) -> Result<Self> {
        Ok(self.items(engine, spans)?.sql(match engine {
            Engine::Sqlite => {
                "CROSS JOIN audit_records AS r
                 ON r.chain = item.value ->> 0 AND r.position BETWEEN item.value ->> 1 AND item.value ->> 2"
            }
            Engine::Postgres => {
                "CROSS JOIN LATERAL (
                     SELECT * FROM audit_records
                     WHERE chain = CAST(item.value ->> 0 AS BIGINT) AND position = ANY (ARRAY(
                         SELECT generate_series(CAST(item.value ->> 1 AS BIGINT), CAST(item.value ->> 2 AS BIGINT))))
                     OFFSET 0) AS r"
            }
        }))
    }
}

impl Via<'_> {
    pub fn engine(&self) -> Engine {
        match self {
            Self::Pool(store) => store.database.engine(),
            Self::Own(connection) => connection.engine,
        }
    }

    pub async fn fetch<T>(&mut self, select: Select, read: fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        match self {
            Self::Pool(store) => store.fetch(select, read).await,
            Self::Own(connection) => {
                let mut found = Vec::new();
                connection.each(select.into_statement(), |row| read(&row).map(|one| found.push(one))).await?;
                Ok(found)
            }
        }
    }

    /// The `number` of the one row that `select` gives, or 0.
    pub async fn number(&mut self, select: Select) -> Result<i64> {
        Ok(self.fetch(select, |row| row.get("number")).await?.pop().unwrap_or(0))
    }

    /// The whole text of a record that was read as [`SHORT_TEXT`].
    pub async fn whole_text(&mut self, place: Place, short_text: String) -> Result<String> {
        if short_text == "+" { self.text_at(place).await } else { Ok(short_text) }
    }

    /// Empty if the record is gone.
    pub async fn text_at(&mut self, Place { chain, position }: Place) -> Result<String> {
        let select = Select::new("record FROM audit_records WHERE chain =").value(chain);
        let select = select.sql("AND position =").value(position);
        Ok(self.fetch(select, |row| row.get("record")).await?.pop().unwrap_or_default())
    }

    /// Visits the records in `spans` that meet the conditions that `narrow` adds, in no set order.
    /// A chunk comes as one text, since the driver takes longer over a row than parsing does.
    pub async fn visit(
        &mut self,
        spans: &[Span],
        narrow: impl Fn(Select) -> Select,
        mut visit: impl FnMut(Place, Record),
    ) -> Result<()> {
        for chunk in Span::groups(spans, CHUNK) {
            let select = Select::new("string_agg(r.chain || ' ' || r.position || ' ' ||").sql(SHORT_TEXT);
            let select =
                select.sql(",").value("\n").sql(") AS lines FROM").records_in(self.engine(), &chunk)?;
            let lines =
                self.fetch(narrow(select.sql("WHERE TRUE")), |row| row.get::<Option<String>>("lines"));
            let lines = lines.await?.pop().flatten().unwrap_or_default();
            for (place, text) in lines.lines().filter_map(placed) {
                let record = if text == "+" { parse(&self.text_at(place).await?) } else { parse(text) };
                record.into_iter().for_each(|record| visit(place, record));
            }
        }
        Ok(())
    }
}

fn placed(line: &str) -> Option<(Place, &str)> {
    let (chain, rest) = line.split_once(' ')?;
    let (position, text) = rest.split_once(' ')?;
    Some((Place { chain: chain.parse().ok()?, position: position.parse().ok()? }, text))
}

/// A spoilt record must not hold up the indexing of those after it. `verify` reports it.
fn parse(text: &str) -> Option<Record> {
    serde_json::from_str(text).ok()
}

/// For a record that someone is to be given. `None` if it is gone.
pub(super) fn record(text: &str) -> Result<Option<Record>> {
    let spoilt = || Error::damaged("an audit record cannot be read; `remit audit verify` says which");
    (!text.is_empty()).then(|| parse(text).ok_or_else(spoilt)).transpose()
}
