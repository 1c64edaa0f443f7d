//! Erasing records. Each batch is one transaction, with a signed record that lists what it covers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Extent, Leaf, Line, PublicKey, Record, SigningKey, leaf::Stored};
use crate::{
    Change, Error, Result, Store,
    change::Prepared,
    statement::{Row, Statement, query},
};

/// Calls wait behind a batch, so it is bounded in rows, in bytes and in the parts of the index that it rebuilds.
const MOST_ROWS: usize = 512;
const MOST_BYTES: usize = 4 << 20;
const MOST_BLOCKS: usize = 4;

/// What the record of an erasure vouches for.
#[derive(Serialize, Deserialize)]
pub(super) struct Covers {
    pub extent: Extent,
    /// Chain, first position and last position.
    runs: Vec<[i64; 3]>,
    /// Hashes of what is left of records that had no salt, since their links do not cover that.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub texts: BTreeSet<String>,
    /// Without it, whoever can write the store could append an erasure, and so blank what a checkpoint covers.
    #[serde(default)]
    signature: String,
}

impl Covers {
    pub fn includes(&self, chain: i64, first: i64, last: i64) -> bool {
        self.runs.iter().any(|&[of, from, to]| of == chain && from <= first && last <= to)
    }

    pub fn hash(text: &str) -> String {
        hex::encode(Sha256::digest(text))
    }

    pub fn is_signed_by(&self, key: PublicKey, erasure: &Record) -> bool {
        let signed = self.statement(erasure).ok().zip(hex::decode(&self.signature).ok());
        signed.is_some_and(|(statement, signature)| key.has_signed(&statement, &signature))
    }

    /// The signed bytes, which are part of the stored format.
    fn statement(&self, erasure: &Record) -> Result<String> {
        let Record { id, at, principal, tenant, origin, reason, .. } = erasure;
        let signed = (id, at, principal, tenant, origin, reason, self.extent, &self.runs, &self.texts);
        Ok(format!("remit erasure 1\n{}", serde_json::to_string(&signed).map_err(Error::unavailable)?))
    }
}

/// A record and its place.
pub struct Placed {
    chain: i64,
    position: i64,
    link: String,
    text: String,
    stored: Stored,
}

/// How far a pass over the records, in order of time, has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass([i64; 3]);

impl Default for Pass {
    fn default() -> Self {
        Self([i64::MIN; 3])
    }
}

impl Placed {
    pub fn record(&self) -> &Record {
        &self.stored.record
    }

    /// A row that cannot be read, or is misfiled, is left for `verify` to find.
    fn read(row: &Row) -> Option<Self> {
        let text: String = row.get("record").ok()?;
        let (chain, position) = (row.get("chain").ok()?, row.get("position").ok()?);
        // Rows are picked by these columns, and an edit to one must not have its record erased and signed for.
        let filed: (String, i64) = (row.get("id").ok()?, row.get("at").ok()?);
        let stored =
            Stored::parse(&text).filter(|it| (&it.record.id, it.record.at) == (&filed.0, filed.1))?;
        Some(Self { chain, position, link: row.get("link").ok()?, stored, text })
    }

    /// On condition that nobody has erased it since it was read.
    fn guarded(&self, sql: &'static str) -> Statement {
        query(sql).bind(self.chain).bind(self.position).bind(&self.text)
    }
}

impl Store {
    /// Every record of one decision.
    pub async fn placed_records(&self, id: &str) -> Result<Vec<Placed>> {
        let rows =
            query("SELECT chain, position, id, at, link, record FROM audit_records WHERE id = $1").bind(id);
        Ok(self.readers.fetch(rows).await?.iter().filter_map(Placed::read).collect())
    }

    /// The next records that are older than `before`, and the pass after them. `None` at the end.
    pub async fn older_records(&self, pass: Pass, before: i64) -> Result<Option<(Vec<Placed>, Pass)>> {
        let Pass([at, chain, position]) = pass;
        let rows = query(
            "SELECT chain, position, id, at, link, record FROM audit_records
             WHERE at >= $1 AND at < $4 AND (at, chain, position) > ($1, $2, $3)
             ORDER BY at, chain, position LIMIT $5",
        );
        let rows = rows.bind(at).bind(chain).bind(position).bind(before).bind(MOST_ROWS as i64);
        let rows = self.readers.fetch(rows).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        let pass = Pass([last.get("at")?, last.get("chain")?, last.get("position")?]);
        Ok(Some((rows.iter().filter_map(Placed::read).collect(), pass)))
    }

    /// Erases those of the records that have anything to lose, and says how many. `erasure` gives the record
    /// of each batch, with an id of its own. After a conflict, read the records again.
    pub async fn erase_records(
        &self,
        mut records: Vec<Placed>,
        extent: Extent,
        key: &SigningKey,
        erasure: &(dyn Fn() -> Record + Sync),
    ) -> Result<u64> {
        records.retain(|placed| placed.record().has(extent));
        records.sort_by_key(|placed| (placed.chain, placed.position));
        records.dedup_by_key(|placed| (placed.chain, placed.position));
        let mut rest = records.as_slice();
        while let Some((batch, later)) = rest.split_at_checked(batch_size(rest)) {
            let (changes, line) = prepare(batch, extent, key, erasure())?;
            self.queue.commit_lines(changes, vec![line]).await?;
            rest = later;
        }
        Ok(records.len() as u64)
    }
}

/// At least one, even of none.
fn batch_size(records: &[Placed]) -> usize {
    let (mut bytes, mut blocks) = (0, BTreeSet::new());
    let fits = |placed: &&Placed| {
        bytes += placed.text.len();
        blocks.insert((placed.chain, (placed.position - 1) / super::index::BLOCK));
        bytes <= MOST_BYTES && blocks.len() <= MOST_BLOCKS
    };
    records.iter().take(MOST_ROWS).take_while(fits).count().max(1)
}

fn prepare(
    batch: &[Placed],
    extent: Extent,
    key: &SigningKey,
    erasure: Record,
) -> Result<(Vec<Change>, Line)> {
    const REWRITE: &str =
        "UPDATE audit_records SET record = $4 WHERE chain = $1 AND position = $2 AND record = $3";
    const DELETE: &str = "DELETE FROM audit_records WHERE chain = $1 AND position = $2 AND record = $3";
    let mut covers = Covers { extent, runs: Vec::new(), texts: BTreeSet::new(), signature: String::new() };
    let mut changes = Vec::new();
    for run in batch.chunk_by(|one, next| (one.chain, one.position + 1) == (next.chain, next.position)) {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { continue };
        covers.runs.push([first.chain, first.position, last.position]);
        if extent == Extent::Whole {
            let remains = query(
                "INSERT INTO audit_remains (chain, position, erasure, link, leaves) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT DO NOTHING",
            );
            let leaves: String = run.iter().map(|placed| placed.stored.leaf().to_text()).collect();
            let remains = remains.bind(first.chain).bind(first.position).bind(&erasure.id);
            changes.push(Prepared::one_row(remains.bind(&last.link).bind(leaves)));
            changes.extend(run.iter().map(|placed| Prepared::one_row(placed.guarded(DELETE))));
            continue;
        }
        for placed in run {
            let text = placed.stored.erased(extent, &erasure.id)?;
            covers.texts.extend(matches!(placed.stored.leaf(), Leaf::Plain(_)).then(|| Covers::hash(&text)));
            changes.push(Prepared::one_row(placed.guarded(REWRITE).bind(text)));
        }
    }
    changes.push(Prepared::reindex(batch.iter().map(|placed| (placed.chain, placed.position)).collect()));
    let what = match extent {
        Extent::Content => "records whose content was erased",
        Extent::Name => "records whose content and user were erased",
        Extent::Whole => "records removed",
    };
    covers.signature = hex::encode(key.signature(&covers.statement(&erasure)?));
    let (outcome, detail) = (Record::ERASURE.into(), Some(format!("{what}: {}", batch.len())));
    Ok((changes, Line::covering(Record { outcome, detail, ..erasure }, Some(&covers))?))
}

impl Covers {
    /// The record of an erasure and what it vouches for, if a stored text is one as it was written.
    pub fn of(text: &str) -> Option<(Record, Self)> {
        #[derive(Deserialize)]
        struct Erasure {
            covers: Covers,
        }
        let stored =
            Stored::parse(text).filter(|it| !it.is_erased && it.record.outcome == Record::ERASURE)?;
        Some((stored.record, serde_json::from_str::<Erasure>(text).ok()?.covers))
    }
}
