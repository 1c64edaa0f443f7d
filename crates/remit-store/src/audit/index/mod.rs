//! The index of the audit record.
//!
//! An index in the database would cost every call a write for each field. Here, storing a record costs
//! nothing more. Once 8,192 have gathered, from whichever chains, a thread of its own reads them back and
//! writes a *block*: some 80 rows that say which of them have which values, and what they add up to.
//! Records in no block yet are read directly.
//!
//! A block is a function of its records alone. So `verify` builds it again and compares, and erasure builds
//! it again and replaces it.

mod block;
mod check;
mod indexer;
pub(super) mod postings;
mod storing;
pub(super) mod tallies;

use sha2::{Digest, Sha256};

pub(super) use self::block::{Sighting, Sightings, sighting_term};
pub(crate) use self::{check::check, indexer::Indexer, storing::refresh_places};
use super::rows::{Span, Via};
use crate::{Result, database::Engine, read::Select, statement::Row};

/// The most records in a block.
pub(super) const BLOCK: i64 = 8192;

/// Stands for `texts` in the index, at a fixed length.
struct Term([u8; 16]);

impl Term {
    fn of(kind: u8, texts: &[&str]) -> Self {
        let digest = texts.iter().fold(Sha256::new_with_prefix([kind]), |digest, text| {
            digest.chain_update((text.len() as u64).to_be_bytes()).chain_update(text)
        });
        let digest: [u8; 32] = digest.finalize().into();
        Self(digest.first_chunk().copied().unwrap_or_default())
    }

    /// Which of `count` parts it goes into.
    fn share(&self, count: i64) -> i64 {
        let [.., last] = self.0;
        i64::from(last) % count
    }

    fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

/// How far the index reaches, at one moment.
pub(super) struct Reach {
    pub blocks: i64,
    /// The records in none of those blocks, by chain.
    pub backlog: Vec<Span>,
}

/// A block, and the times of its earliest and latest record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Extent {
    pub block: i64,
    pub first_at: i64,
    pub last_at: i64,
}

impl Via<'_> {
    pub(super) async fn reach(&mut self) -> Result<Reach> {
        let blocks = self.number(Select::new("COALESCE(MAX(block), 0) AS number FROM audit_blocks")).await?;
        let backlog = Select::new(
            "* FROM (
                 SELECT chain, head_position AS last_position, 1 + COALESCE((
                     SELECT s.last_position FROM audit_spans AS s WHERE s.chain = c.chain AND +s.block <=",
        )
        .value(blocks)
        .sql(
            "ORDER BY s.last_position DESC LIMIT 1), 0) AS first_position
             FROM audit_chains AS c) AS chains
             WHERE first_position <= last_position ORDER BY chain",
        );
        Ok(Reach { blocks, backlog: self.fetch(backlog, Span::read).await? })
    }

    /// Those of the first `blocks` that may hold a record from `earliest` to `latest`.
    pub(super) async fn extents(&mut self, blocks: i64, earliest: i64, latest: i64) -> Result<Vec<Extent>> {
        let select = Select::new("block, first_at, last_at FROM audit_blocks WHERE block <=").value(blocks);
        let select = select.sql("AND last_at >=").value(earliest).sql("AND first_at <=").value(latest);
        self.fetch(select, Extent::read).await
    }

    pub(super) async fn spans_of(&mut self, block: i64) -> Result<Vec<Span>> {
        let select = Select::new("chain, first_position, last_position FROM audit_spans WHERE block =");
        self.fetch(select.value(block).sql("ORDER BY chain, last_position"), Span::read).await
    }

    /// The block, number and body of each of these parts that exists and, if given, has `containing` in it.
    pub(super) async fn parts(
        &mut self,
        blocks_and_parts: &[(i64, i64)],
        containing: Option<&str>,
    ) -> Result<Vec<(i64, i64, String)>> {
        let engine = self.engine();
        let select = Select::new("p.block, p.part, p.body FROM").items(engine, blocks_and_parts)?.sql(match engine {
            Engine::Sqlite => {
                "CROSS JOIN audit_parts AS p ON p.block = item.value ->> 0 AND p.part = item.value ->> 1"
            }
            Engine::Postgres => {
                "CROSS JOIN LATERAL (
                     SELECT * FROM audit_parts
                     WHERE block = CAST(item.value ->> 0 AS BIGINT) AND part = CAST(item.value ->> 1 AS BIGINT)
                     OFFSET 0) AS p"
            }
        });
        let select = containing
            .into_iter()
            .fold(select.sql("WHERE TRUE"), |select, text| select.containing(engine, "p.body", text));
        self.fetch(select, |row| Ok((row.get("block")?, row.get("part")?, row.get("body")?))).await
    }
}

impl Extent {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self { block: row.get("block")?, first_at: row.get("first_at")?, last_at: row.get("last_at")? })
    }
}
