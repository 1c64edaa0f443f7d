//! Links, and appending to a chain.

use sha2::{Digest, Sha256};

use super::{Leaf, Line, leaf::to_hex};
use crate::{
    Result,
    bulk::{Bulk, MOST_ROWS},
    connection::Connection,
    statement::{Row, Value, query},
};

/// A place in a chain, and the link that covers everything up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Point {
    pub(super) position: i64,
    link: [u8; 32],
}

impl Point {
    pub(super) fn parse(position: i64, hex_link: &str) -> Option<Self> {
        let mut point = Self { position, ..Self::default() };
        hex::decode_to_slice(hex_link, &mut point.link).ok()?;
        // Another spelling of the same bytes is still an edit.
        (!hex_link.bytes().any(|digit| digit.is_ascii_uppercase())).then_some(point)
    }

    /// The point that two columns hold, unless they are spoilt.
    pub(super) fn read(row: &Row, position: &str, link: &str) -> Result<Option<Self>> {
        Ok(Self::parse(row.get(position)?, &row.get::<String>(link)?))
    }

    /// Whether the record at this place of `chain` has this link.
    pub(super) async fn is_stored(self, connection: &mut Connection, chain: i64) -> Result<bool> {
        let find = query("SELECT 1 FROM audit_records WHERE chain = $1 AND position = $2 AND link = $3");
        Ok(connection
            .optional_row(find.bind(chain).bind(self.position).bind(self.hex_link()))
            .await?
            .is_some())
    }

    /// Where a chain stands before its first record.
    pub(super) fn origin(chain: i64, tie: Self) -> Self {
        let link = Sha256::new_with_prefix("remit audit chain")
            .chain_update(chain.to_be_bytes())
            .chain_update(tie.position.to_be_bytes())
            .chain_update(tie.link);
        Self { position: 0, link: link.finalize().into() }
    }

    pub(super) fn followed_by(self, leaf: Leaf) -> Self {
        let position = self.position + 1;
        let link = Sha256::new_with_prefix(self.link).chain_update(position.to_be_bytes());
        // The mark keeps a salted record from passing for an erased one whose link never covered its fields.
        let link = match leaf {
            Leaf::Plain(hash) => link.chain_update(hash),
            Leaf::Salted(hash) => link.chain_update(hash).chain_update("salted"),
        };
        Self { position, link: link.finalize().into() }
    }

    pub(super) fn hex_link(&self) -> String {
        to_hex(&self.link)
    }
}

const COLUMNS: usize = 7;
static INSERT: Bulk = Bulk::new(
    "audit_records",
    COLUMNS,
    [
        "INSERT INTO audit_records (chain, position, id, at, tenant, link, record) SELECT * FROM",
        "WHERE column1 IS NOT NULL",
    ],
);

/// The chain that this process writes. Its head is never read back from the store, so a tail that is
/// cut under a running process leaves a gap, which the next record does not close.
#[derive(Clone)]
pub(crate) struct Chain {
    number: i64,
    tie: Point,
    head: Point,
}

impl Chain {
    pub(crate) async fn start(connection: &mut Connection) -> Result<Self> {
        // The row stays locked until the commit, so whoever counts next finds this chain's head.
        let count = query("UPDATE counters SET chains = chains + 1 RETURNING chains");
        let number: i64 = connection.row(count).await?.get("chains")?;
        let previous = query("SELECT head_position, head_link FROM audit_chains WHERE chain = $1");
        let previous = connection.optional_row(previous.bind(number - 1)).await?;
        // If the previous head is gone or spoilt, `verify` says so. Recording goes on regardless.
        let tie = previous
            .and_then(|row| Point::read(&row, "head_position", "head_link").ok()?)
            .unwrap_or_default();
        Ok(Self { number, tie, head: Point::origin(number, tie) })
    }

    /// Whether the transaction that led to this head was committed.
    pub(crate) async fn is_stored(&self, connection: &mut Connection) -> Result<bool> {
        self.head.is_stored(connection, self.number).await
    }

    /// Returns the chain as it will be if the transaction commits.
    pub(crate) async fn append(mut self, connection: &mut Connection, lines: &[&Line]) -> Result<Self> {
        for lines in lines.chunks(MOST_ROWS) {
            let mut values = Vec::with_capacity(lines.len().next_power_of_two() * COLUMNS);
            for line in lines {
                self.head = self.head.followed_by(line.leaf);
                values.extend::<[Value; COLUMNS]>([
                    self.number.into(),
                    self.head.position.into(),
                    (&line.id).into(),
                    line.at.into(),
                    (&line.tenant).into(),
                    self.head.hex_link().into(),
                    (&line.json).into(),
                ]);
            }
            INSERT.execute(connection, values).await?;
        }
        let save_head = query(
            "INSERT INTO audit_chains (chain, tie_position, tie_link, head_position, head_link)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (chain) DO UPDATE SET head_position = $4, head_link = $5",
        )
        .bind(self.number)
        .bind(self.tie.position)
        .bind(self.tie.hex_link())
        .bind(self.head.position)
        .bind(self.head.hex_link());
        connection.execute(save_head).await?;
        Ok(self)
    }
}
