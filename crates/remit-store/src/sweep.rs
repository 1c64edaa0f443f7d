//! Removing what has expired.

use crate::{Result, Store, change::Prepared, read::Select, statement::query};

/// Calls wait behind a step of the sweep, and a busy minute leaves many thousands of results.
const RESULTS_AT_ONCE: u32 = 256;

/// Here and below, the `CAST` keeps SQLite from choosing the index by state, which holds all of history.
const STATEMENTS: [&str; 3] = [
    "DELETE FROM tombstones WHERE expires_at <= $1",
    "UPDATE operations SET digest = '', erased = 1 WHERE erased = 2
     AND (CAST(state AS TEXT) = 'closed' OR CAST(state AS TEXT) IN ('finished', 'declined') AND expires_at <= $1)",
    "DELETE FROM tokens WHERE expires_at <= $1",
];

impl Store {
    /// Deletes the tokens, and the results of closed and finished operations, that expire at or before `now`.
    /// It also drops the tombstones and the digests that erasures no longer need.
    pub async fn sweep(&self, now: i64) -> Result<()> {
        self.commit(STATEMENTS.map(|sql| Prepared::always(query(sql).bind(now))).into()).await?;
        let expired = |select: Select| {
            let select = select.sql("FROM operations WHERE result IS NOT NULL AND expires_at <=").value(now);
            select.sql("AND CAST(state AS TEXT) IN ('closed', 'finished') ORDER BY expires_at")
        };
        while !self.fetch(expired(Select::new("1")).limit(1), |_| Ok(())).await?.is_empty() {
            // Another replica may have renewed one since the inner query saw it.
            let clear = Select::statement("UPDATE operations SET result = NULL WHERE expires_at + 0 <=");
            let clear = expired(clear.value(now).sql("AND id IN (SELECT id")).limit(RESULTS_AT_ONCE).sql(")");
            self.commit(vec![Prepared::always(clear.into_statement())]).await?;
        }
        Ok(())
    }
}
