//! Checking every chain against its links, its head, the chain after it, its erasures and checkpoints.

use std::collections::{BTreeMap, HashMap};

use super::{Checkpoint, Extent, Leaf, PublicKey, Record, chain::Point, erase::Covers, index, leaf::Stored};
use crate::{
    Error, Result, Store,
    connection::Connection,
    statement::{Row, query},
};

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    Whole { chains: u64, records: u64 },
    Broken(Break),
}

/// What a check has met, beside its verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Records that have lost their content.
    pub erased: u64,
    /// Records of which only a hash is left.
    pub removed: u64,
    /// Records that a checkpoint covers.
    pub signed: u64,
    /// Records of erasures that none covers.
    pub later_erasures: u64,
}

/// How a check is getting on.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// This many more records were checked against their links.
    Links(u64),
    /// The same against the search index, in a second pass.
    Index(u64),
    /// The last step has begun, in which the database checks its own pages.
    Pages,
}

/// The first place at which the audit record is not as it was written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("chain {chain}, position {position}: {fault}")]
pub struct Break {
    pub chain: i64,
    pub position: i64,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error("the record does not match its link; it was edited, moved or inserted")]
    Altered,
    #[error("the id, time or tenant stored beside the record is not the record's")]
    Misfiled,
    #[error("the row cannot be read as a record")]
    Unreadable,
    #[error("the record is missing")]
    Missing,
    #[error("the records from here to the chain's head were cut off")]
    Cut,
    #[error("the record lies outside its chain; it was inserted, or the chain's head was moved back")]
    Inserted,
    #[error("the chain's head or tie was altered")]
    HeadAltered,
    #[error("the next chain is tied to this record, which is missing or was rewritten")]
    Untied,
    #[error("the chain, or its head, was removed")]
    ChainRemoved,
    #[error("the chain is not one of those that were started")]
    ChainInserted,
    #[error("the record was blanked or removed, and no recorded erasure accounts for that")]
    Unaccounted,
    #[error("the record was blanked or removed, by an erasure that none of the keys signed")]
    ErasureForged,
    #[error("the search index does not match the records from here on")]
    Misindexed,
    /// With the checkpoint's place among those given.
    #[error("the chain is not the one that was signed; this record or an earlier one was rewritten")]
    Rewritten(usize),
    #[error("the records from here on were signed, and have been cut off")]
    ShortOfCheckpoint(usize),
}

/// Why the walk ended early.
enum Halt {
    Broken(Break),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Fault {
    fn at(self, chain: i64, position: i64) -> Halt {
        Halt::Broken(Break { chain, position, fault: self })
    }
}

impl Store {
    /// Checks the database's structure and every audit chain, on one snapshot and in constant memory.
    ///
    /// It finds a record that was edited, blanked, removed, reordered or inserted, a tail that was cut, and a
    /// chain that was removed. The links use no secret, so it cannot find the work of someone who
    /// rewrites everything that depends on a change: the later links of that chain, its head, the
    /// chains tied to it and the count of chains. Putting back an older copy of the files is such a
    /// rewrite. Only [`Store::verify_against`] a checkpoint that was kept elsewhere can show those.
    pub async fn verify(&self) -> Result<Verdict> {
        Ok(self.verify_against(&[], &[], &mut |_| {}).await?.0)
    }

    /// The caller has checked whose key signed each checkpoint. One of `keys` must have signed each erasure that
    /// is later than any of them.
    pub async fn verify_against(
        &self,
        checkpoints: &[Checkpoint],
        keys: &[PublicKey],
        progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<(Verdict, Tally)> {
        self.queue.settle().await;
        self.readers.check_open()?;
        let mut snapshot = self.database.reader().await?;
        snapshot.begin_snapshot().await?;
        let mut signed = BTreeMap::<_, Vec<_>>::new();
        for (number, checkpoint) in checkpoints.iter().enumerate() {
            for (chain, head) in &checkpoint.heads.0 {
                signed.entry((*chain, head.position)).or_default().push((number, *head));
            }
        }
        let mut walk = Walk {
            snapshot,
            checkpoints,
            keys,
            signed,
            erasures: HashMap::new(),
            tally: Tally::default(),
            progress,
        };
        let verdict = match Box::pin(walk.all()).await {
            Ok(whole) => whole,
            Err(Halt::Broken(place)) => Verdict::Broken(place),
            Err(Halt::Failed(error)) => return Err(error),
        };
        walk.snapshot.close().await;
        Ok((verdict, walk.tally))
    }
}

struct Walk<'a> {
    snapshot: Connection,
    checkpoints: &'a [Checkpoint],
    keys: &'a [PublicKey],
    /// By chain and position: each checkpoint with a head there.
    signed: BTreeMap<(i64, i64), Vec<(usize, Point)>>,
    /// The latest that were looked up, by id.
    erasures: HashMap<String, Result<Covers, Fault>>,
    tally: Tally,
    progress: &'a mut (dyn FnMut(Progress) + Send),
}

/// The chain that is being walked.
struct Track {
    chain: i64,
    reached: Point,
    head: Point,
    /// Where the next chain is tied to it, until that point is met.
    tie: Option<Point>,
    /// The last position that a checkpoint covers.
    signed_to: i64,
}

/// What is kept of a row until its turn comes, since its text may be long.
struct Seen {
    position: i64,
    link: Option<Point>,
    leaf: Option<Leaf>,
    is_filed: bool,
    is_erasure: bool,
    claim: Option<Claim>,
}

/// What an erased record says has happened to it.
struct Claim {
    erasure: String,
    extent: Extent,
    /// Its text is just what an erasure would have left.
    is_bare: bool,
    /// The hash of its text, where its link does not cover that.
    text: Option<String>,
}

impl Walk<'_> {
    async fn all(&mut self) -> Result<Verdict, Halt> {
        let chains: i64 = self.snapshot.row(query("SELECT chains FROM counters")).await?.get("chains")?;
        let last_signed = self.signed.keys().next_back().map_or(0, |(chain, _)| *chain);
        let (mut records, mut upcoming) = (0, ends(&mut self.snapshot, 1).await);
        for chain in 1..=chains {
            let (tie, head) = upcoming?;
            upcoming = ends(&mut self.snapshot, chain + 1).await;
            let next_tie = upcoming.as_ref().ok().filter(|_| chain < chains).map(|(tie, _)| *tie);
            let own = self.signed.range((chain, 0)..(chain + 1, 0)).next_back().map(|((_, to), _)| *to);
            let by_tie = next_tie.filter(|_| chain < last_signed).map(|tie| tie.position);
            let signed_to = own.max(by_tie).unwrap_or(0);
            self.chain(Track { chain, reached: Point::origin(chain, tie), head, tie: next_tie, signed_to })
                .await?;
            records += head.position.unsigned_abs();
            self.tally.signed += signed_to.unsigned_abs();
        }
        check_no_other_chain(&mut self.snapshot, chains).await?;
        if let Some(fault) = self.first_unmet(chains + 1, 1, i64::MAX) {
            return Err(fault.at(chains + 1, 1));
        }
        let progress = &mut *self.progress;
        let indexed = index::check(&mut self.snapshot, &mut |count| progress(Progress::Index(count))).await?;
        if let Some((chain, position)) = indexed {
            return Err(Fault::Misindexed.at(chain, position));
        }
        // Queries go through indexes, so a damaged index can hide a record from a whole chain.
        (self.progress)(Progress::Pages);
        self.snapshot.check_integrity().await?;
        Ok(Verdict::Whole { chains: chains.unsigned_abs(), records })
    }

    /// For the first checkpoint with a head at this place or later, up to the end of `last_chain`.
    fn first_unmet(&self, chain: i64, position: i64, last_chain: i64) -> Option<Fault> {
        let (_, heads) = self.signed.range((chain, position)..=(last_chain, i64::MAX)).next()?;
        heads.first().map(|(number, _)| Fault::ShortOfCheckpoint(*number))
    }

    async fn chain(&mut self, mut track: Track) -> Result<(), Halt> {
        let (chain, head, mut from) = (track.chain, track.head, None);
        loop {
            let page = self.page(chain, from).await?;
            if page.is_empty() {
                break;
            }
            (self.progress)(Progress::Links(page.len() as u64));
            for seen in page {
                let seen = seen.ok_or(Fault::Unreadable.at(chain, track.reached.position + 1))?;
                from = Some(seen.position);
                self.row(&mut track, seen).await?;
            }
        }
        self.bridge(&mut track, head.position, Fault::Cut).await?;
        if track.reached != head {
            return Err(Fault::HeadAltered.at(chain, head.position));
        }
        if let Some(fault) = self.first_unmet(chain, head.position + 1, chain) {
            return Err(fault.at(chain, head.position + 1));
        }
        track.tie.map_or(Ok(()), |tie| Err(Fault::Untied.at(chain, tie.position)))
    }

    /// The rows after the one at `from`. That one is read again and skipped, so that a twin of it is not.
    async fn page(&mut self, chain: i64, from: Option<i64>) -> Result<Vec<Option<Seen>>> {
        let rows = match from {
            None => query(
                "SELECT position, id, at, tenant, link, record FROM audit_records
                 WHERE chain = $1 ORDER BY position LIMIT 4096",
            )
            .bind(chain),
            Some(from) => query(
                "SELECT position, id, at, tenant, link, record FROM audit_records
                 WHERE chain = $1 AND position >= $2 ORDER BY position LIMIT 4096 OFFSET 1",
            )
            .bind(chain)
            .bind(from),
        };
        let mut page = Vec::new();
        let keep = |row| {
            page.push(Seen::read(&row).ok());
            Ok::<_, Error>(())
        };
        self.snapshot.each(rows, keep).await?;
        Ok(page)
    }

    async fn row(&mut self, track: &mut Track, seen: Seen) -> Result<(), Halt> {
        let (chain, position) = (track.chain, seen.position);
        let before = position.saturating_sub(1).min(track.head.position);
        if track.reached.position < before {
            Box::pin(self.bridge(track, before, Fault::Missing)).await?;
        }
        if position <= track.reached.position || position > track.head.position {
            return Err(Fault::Inserted.at(chain, position));
        }
        let point = seen.leaf.map(|leaf| track.reached.followed_by(leaf));
        let point =
            point.filter(|point| Some(*point) == seen.link).ok_or(Fault::Altered.at(chain, position))?;
        if !seen.is_filed {
            return Err(Fault::Misfiled.at(chain, position));
        }
        if let Some(Claim { erasure, extent, is_bare, text }) = seen.claim {
            let accounts = |covers: &Covers| {
                covers.includes(chain, position, position)
                    && text.map_or(covers.extent == extent, |text| covers.texts.contains(&text))
            };
            let covers = Box::pin(self.erasure(erasure)).await?.map_err(|fault| fault.at(chain, position))?;
            if !(is_bare && accounts(covers)) {
                return Err(Fault::Unaccounted.at(chain, position));
            }
            self.tally.erased += 1;
        }
        self.tally.later_erasures += u64::from(seen.is_erasure && position > track.signed_to);
        self.reach(track, point)
    }

    /// Goes over records that retention removed, as far as `last`. Where none was, that is a `fault`.
    async fn bridge(&mut self, track: &mut Track, last: i64, fault: Fault) -> Result<(), Halt> {
        while track.reached.position < last {
            let (chain, first) = (track.chain, track.reached.position + 1);
            let remains =
                query("SELECT erasure, link, leaves FROM audit_remains WHERE chain = $1 AND position = $2");
            let remains = self.snapshot.optional_row(remains.bind(chain).bind(first)).await?;
            let remains = remains.ok_or(fault.at(chain, first))?;
            for leaf in remains.get::<String>("leaves")?.as_bytes().chunks(Leaf::WRITTEN) {
                let leaf = Leaf::parse(leaf).ok_or(Fault::Unreadable.at(chain, first))?;
                self.reach(track, track.reached.followed_by(leaf))?;
                self.tally.removed += 1;
            }
            let end = track.reached.position;
            if end < first || Point::parse(end, &remains.get::<String>("link")?) != Some(track.reached) {
                return Err(Fault::Altered.at(chain, first));
            }
            let covers =
                self.erasure(remains.get("erasure")?).await?.map_err(|fault| fault.at(chain, first))?;
            if !(covers.extent == Extent::Whole && covers.includes(chain, first, end)) {
                return Err(Fault::Unaccounted.at(chain, first));
            }
            (self.progress)(Progress::Links((end - first + 1).unsigned_abs()));
        }
        Ok(())
    }

    fn reach(&self, track: &mut Track, point: Point) -> Result<(), Halt> {
        track.reached = point;
        track.tie.take_if(|tie| *tie == point);
        let heads = self.signed.get(&(track.chain, point.position));
        match heads.into_iter().flatten().find(|(_, head)| *head != point) {
            Some((number, _)) => Err(Fault::Rewritten(*number).at(track.chain, point.position)),
            None => Ok(()),
        }
    }

    /// Its own row is checked when the walk comes to it.
    async fn erasure(&mut self, id: String) -> Result<Result<&Covers, Fault>> {
        const MOST_KEPT: usize = 256;
        if !self.erasures.contains_key(&id) {
            if self.erasures.len() == MOST_KEPT {
                self.erasures.clear();
            }
            let found = self.find_erasure(&id).await?;
            self.erasures.insert(id.clone(), found);
        }
        Ok(self
            .erasures
            .get(&id)
            .map_or(Err(Fault::Unaccounted), |found| found.as_ref().map_err(|fault| *fault)))
    }

    async fn find_erasure(&mut self, id: &str) -> Result<Result<Covers, Fault>> {
        let row = query(
            "SELECT own.chain AS chain, position, COALESCE(tie_position, 0) AS tie, record
             FROM audit_records AS own LEFT JOIN audit_chains AS later ON later.chain = own.chain + 1
             WHERE id = $1 LIMIT 1",
        );
        let Some(row) = self.snapshot.optional_row(row.bind(id)).await? else {
            return Ok(Err(Fault::Unaccounted));
        };
        let Some((erasure, covers)) = Covers::of(&row.get::<String>("record")?) else {
            return Ok(Err(Fault::Unaccounted));
        };
        let (chain, position, tie) = (row.get("chain")?, row.get("position")?, row.get("tie")?);
        // One that precedes every checkpoint changed nothing that was signed, and its key may be long gone.
        let is_sound = self.checkpoints.iter().all(|checkpoint| checkpoint.heads.reach(chain, position, tie))
            || self.keys.iter().any(|key| covers.is_signed_by(*key, &erasure));
        Ok(is_sound.then_some(covers).ok_or(Fault::ErasureForged))
    }
}

impl Seen {
    fn read(row: &Row) -> Result<Self> {
        let (position, text): (i64, String) = (row.get("position")?, row.get("record")?);
        let filed: (String, i64, String) = (row.get("id")?, row.get("at")?, row.get("tenant")?);
        let stored = Stored::parse(&text);
        let (record, leaf) =
            (stored.as_ref().map(|stored| &stored.record), stored.as_ref().map(Stored::leaf));
        let claim = stored.as_ref().filter(|stored| stored.is_erased).map(|stored| {
            let (erasure, extent) = (stored.record.erased.clone().unwrap_or_default(), stored.extent());
            let is_bare = stored.erased(extent, &erasure).is_ok_and(|bare| bare == text);
            let text = matches!(leaf, Some(Leaf::Plain(_))).then(|| Covers::hash(&text));
            Claim { erasure, extent, is_bare, text }
        });
        Ok(Self {
            position,
            link: Point::parse(position, &row.get::<String>("link")?),
            leaf,
            is_filed: record.is_some_and(|it| (&it.id, it.at, &it.tenant) == (&filed.0, filed.1, &filed.2)),
            is_erasure: record.is_some_and(|record| record.outcome == Record::ERASURE),
            claim,
        })
    }
}

/// A chain's tie and head.
async fn ends(snapshot: &mut Connection, chain: i64) -> Result<(Point, Point), Halt> {
    let ends =
        query("SELECT tie_position, tie_link, head_position, head_link FROM audit_chains WHERE chain = $1");
    let row = snapshot.optional_row(ends.bind(chain)).await?.ok_or(Fault::ChainRemoved.at(chain, 1))?;
    match (Point::read(&row, "tie_position", "tie_link")?, Point::read(&row, "head_position", "head_link")?) {
        // A chain starts with its first record, so none is empty.
        (Some(tie), Some(head)) if head.position >= 1 => Ok((tie, head)),
        _ => Err(Fault::HeadAltered.at(chain, row.get("head_position")?)),
    }
}

/// Queries would return the rows of a chain that the walk never visited. SQLite lets a fraction into
/// an integer column, hence the cast.
async fn check_no_other_chain(snapshot: &mut Connection, chains: i64) -> Result<(), Halt> {
    let other = query(
        "SELECT CAST(chain AS BIGINT) AS number
         FROM (SELECT chain FROM audit_chains UNION ALL SELECT chain FROM audit_records) AS mentioned
         WHERE chain < 1 OR chain > $1 OR chain <> CAST(chain AS BIGINT)
         LIMIT 1",
    )
    .bind(chains);
    match snapshot.optional_row(other).await? {
        Some(row) => Err(Fault::ChainInserted.at(row.get("number")?, 1)),
        None => Ok(()),
    }
}
