//! Checking every chain against its links, its head and the chain after it.

use super::{Record, chain::Point};
use crate::{
    Error, Result,
    connection::Connection,
    statement::{Row, query},
};

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    Whole { chains: u64, records: u64 },
    Broken(Break),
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

pub(crate) async fn verify(snapshot: &mut Connection) -> Result<Verdict> {
    match walk(snapshot).await {
        Ok(whole) => Ok(whole),
        Err(Halt::Broken(place)) => Ok(Verdict::Broken(place)),
        Err(Halt::Failed(error)) => Err(error),
    }
}

async fn walk(snapshot: &mut Connection) -> Result<Verdict, Halt> {
    let chains: i64 = snapshot.row(query("SELECT chains FROM counters")).await?.get("chains")?;
    let mut records = 0;
    for chain in 1..=chains {
        let (tie, head) = ends(snapshot, chain).await?;
        if chain > 1 {
            check_tie(snapshot, chain - 1, tie).await?;
        }
        check_records(snapshot, chain, Point::origin(chain, tie), head).await?;
        records += head.position.unsigned_abs();
    }
    check_no_other_chain(snapshot, chains).await?;
    Ok(Verdict::Whole { chains: chains.unsigned_abs(), records })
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

async fn check_tie(snapshot: &mut Connection, previous_chain: i64, tie: Point) -> Result<(), Halt> {
    if tie.is_stored(snapshot, previous_chain).await? {
        Ok(())
    } else {
        Err(Fault::Untied.at(previous_chain, tie.position))
    }
}

async fn check_records(
    snapshot: &mut Connection,
    chain: i64,
    origin: Point,
    head: Point,
) -> Result<(), Halt> {
    let rows = query(
        "SELECT position, id, at, tenant, link, record FROM audit_records WHERE chain = $1 ORDER BY position",
    )
    .bind(chain);
    let mut reached = origin;
    snapshot.each(rows, |row| check_row(&row, chain, reached, head).map(|point| reached = point)).await?;
    if reached.position < head.position {
        Err(Fault::Cut.at(chain, reached.position + 1))
    } else if reached != head {
        Err(Fault::HeadAltered.at(chain, head.position))
    } else {
        Ok(())
    }
}

fn check_row(row: &Row, chain: i64, previous: Point, head: Point) -> Result<Point, Halt> {
    let expected = previous.position + 1;
    let columns = || -> Result<(i64, String, i64, String, String, String)> {
        Ok((
            row.get("position")?,
            row.get("id")?,
            row.get("at")?,
            row.get("tenant")?,
            row.get("link")?,
            row.get("record")?,
        ))
    };
    let (position, id, at, tenant, link, json) =
        columns().map_err(|_| Fault::Unreadable.at(chain, expected))?;
    if position < expected || expected > head.position {
        return Err(Fault::Inserted.at(chain, position));
    }
    if position > expected {
        return Err(Fault::Missing.at(chain, expected));
    }
    let point = previous.followed_by(&json);
    if Point::parse(position, &link) != Some(point) {
        return Err(Fault::Altered.at(chain, position));
    }
    let record: Record = serde_json::from_str(&json).map_err(|_| Fault::Unreadable.at(chain, position))?;
    if (record.id, record.at, record.tenant) != (id, at, tenant) {
        return Err(Fault::Misfiled.at(chain, position));
    }
    Ok(point)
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
