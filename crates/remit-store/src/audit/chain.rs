//! Links, and appending to a chain.

use std::sync::{Arc, LazyLock};

use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, AssertSqlSafe, Executor, query, query_as, query_scalar};

use super::Line;
use crate::{Result, sqlite::NEXT_PARAMETER};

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

    /// Where a chain stands before its first record.
    pub(super) fn origin(chain: i64, tie: Self) -> Self {
        let link = Sha256::new_with_prefix("remit audit chain")
            .chain_update(chain.to_be_bytes())
            .chain_update(tie.position.to_be_bytes())
            .chain_update(tie.link);
        Self { position: 0, link: link.finalize().into() }
    }

    pub(super) fn followed_by(self, record: &str) -> Self {
        let position = self.position + 1;
        let link = Sha256::new_with_prefix(self.link)
            .chain_update(position.to_be_bytes())
            .chain_update(Sha256::digest(record));
        Self { position, link: link.finalize().into() }
    }

    fn hex_link(&self) -> String {
        hex::encode(self.link)
    }
}

/// Each statement costs a trip to the connection's thread, so rows go many at a time. A few fixed
/// sizes, largest first, keep the statements prepared.
static INSERTS: LazyLock<[(usize, Arc<str>); 4]> = LazyLock::new(|| {
    let row = format!("({})", [NEXT_PARAMETER; 7].join(", "));
    [128, 32, 4, 1].map(|rows| {
        let values = vec![row.as_str(); rows].join(", ");
        let sql = format!(
            "INSERT INTO audit_records (chain, position, id, at, tenant, link, record) VALUES {values}"
        );
        (rows, sql.into())
    })
});

/// The chain that this process writes. Its head is never read back from the store, so a tail that is
/// cut under a running process leaves a gap, which the next record does not close.
#[derive(Clone)]
pub(crate) struct Chain {
    number: i64,
    tie: Point,
    head: Point,
}

impl Chain {
    pub(crate) async fn start(connection: &mut AnyConnection) -> Result<Self> {
        let number: i64 = query_scalar("UPDATE counters SET chains = chains + 1 RETURNING chains")
            .fetch_one(&mut *connection)
            .await?;
        let previous: Option<(i64, String)> =
            query_as("SELECT head_position, head_link FROM audit_chains WHERE chain = $1 - 1")
                .bind(number)
                .fetch_optional(connection)
                .await?;
        // If the previous head is gone or spoilt, `verify` says so. Recording goes on regardless.
        let tie = previous.and_then(|(position, link)| Point::parse(position, &link)).unwrap_or_default();
        Ok(Self { number, tie, head: Point::origin(number, tie) })
    }

    /// Returns the chain as it will be if the transaction commits.
    pub(crate) async fn append(
        mut self,
        connection: &mut AnyConnection,
        mut lines: &[&Line],
    ) -> Result<Self> {
        for (rows, sql) in INSERTS.iter() {
            while let Some((now, later)) = lines.split_at_checked(*rows) {
                let mut insert = query(AssertSqlSafe(sql.clone()));
                for line in now {
                    self.head = self.head.followed_by(&line.json);
                    insert = insert
                        .bind(self.number)
                        .bind(self.head.position)
                        .bind(&line.id)
                        .bind(line.at)
                        .bind(&line.tenant)
                        .bind(self.head.hex_link())
                        .bind(&line.json);
                }
                connection.execute(insert).await?;
                lines = later;
            }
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
