//! Queries. They run beside the writer and see every commit that has returned, in any process.

use std::collections::HashMap;

use sqlx::AssertSqlSafe;

use crate::{
    Entry, Error, Mark, Operation, OperationSize, OperationState, Pin, Record, Result, Store, Task, Token,
    statement::{Row, Statement, Value, query_with},
};

/// Well below any database's limit on the parameters of one statement.
const KEYS_PER_QUERY: usize = 256;
/// A stored call can be many megabytes, so a list of operations is bounded in bytes as well as in number.
const LISTED_BYTES_EACH: i64 = 16 << 10;

const TASKS: &str = "id, tenant, user_name, identity, version, created_at,
    state || COALESCE((SELECT tail FROM task_tails WHERE task = tasks.id), '') AS state FROM tasks";
const TOKENS: &str = "hash, task, expires_at FROM tokens";
const OPERATIONS: &str =
    "id, task, tenant, digest, call, state, note, answer, result, created_at, expires_at FROM operations";
const OUTLINES: &str = "id, task, tenant, digest, '' AS call, state, note, answer,
    CAST(NULL AS TEXT) AS result, created_at, expires_at FROM operations";
const SIZES: &str = "CAST(COALESCE(SUM(octet_length(call)), 0) AS BIGINT) AS call,
    CAST(COALESCE(SUM(octet_length(result)), 0) AS BIGINT) AS result FROM operations";
const PINS: &str = "upstream, name, accepted, offered FROM pins";
const MARKS: &str = "store, tenant, key, labels, version FROM marks";
const ENTRIES: &str = "kind, tenant, name, version, due_at, value FROM entries";

impl Store {
    pub async fn task(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.fetch(Select::new(TASKS).sql("WHERE id =").value(id), task).await?.pop())
    }

    /// The newest tasks first, of these tenants or, with `None`, of all.
    pub async fn tasks(&self, tenants: Option<&[String]>, limit: u32) -> Result<Vec<Task>> {
        let select = Select::new(TASKS).sql("WHERE").among("tenant", tenants);
        self.fetch(select.sql("ORDER BY created_at DESC, id DESC").limit(limit), task).await
    }

    /// A token that has not been swept. The caller checks its expiry.
    pub async fn token(&self, hash: &str) -> Result<Option<Token>> {
        Ok(self.fetch(Select::new(TOKENS).sql("WHERE hash =").value(hash), token).await?.pop())
    }

    pub async fn operation(&self, id: &str) -> Result<Option<Operation>> {
        Ok(self.fetch(Select::new(OPERATIONS).sql("WHERE id =").value(id), operation).await?.pop())
    }

    /// The same with its call and result left empty, since each can be many megabytes.
    pub async fn operation_outline(&self, id: &str) -> Result<Option<Operation>> {
        Ok(self.fetch(Select::new(OUTLINES).sql("WHERE id =").value(id), operation).await?.pop())
    }

    /// Zero if there is no such operation.
    pub async fn operation_size(&self, id: &str) -> Result<OperationSize> {
        Ok(self.fetch(Select::new(SIZES).sql("WHERE id =").value(id), size).await?.pop().unwrap_or_default())
    }

    /// Those of these operations that exist, in the order of `ids` if that is sorted.
    pub async fn operations(&self, ids: &[String]) -> Result<Vec<Operation>> {
        let mut found = Vec::new();
        for ids in ids.chunks(KEYS_PER_QUERY) {
            let select = Select::new(OPERATIONS).sql("WHERE").among("id", Some(ids));
            found.extend(self.fetch(select.sql("ORDER BY id"), operation).await?);
        }
        Ok(found)
    }

    /// A task's operations that are not closed, expired ones too, oldest first.
    pub async fn open_operations(&self, task: &str) -> Result<Vec<Operation>> {
        let select = Select::new(OPERATIONS).sql("WHERE state <> 'closed' AND task =").value(task);
        self.fetch(select.sql("ORDER BY created_at, id"), operation).await
    }

    /// The digests of up to `limit` of a task's operations that are not closed.
    pub async fn open_digests(&self, task: &str, limit: u32) -> Result<Vec<String>> {
        let select = Select::new("digest FROM operations WHERE state <> 'closed' AND task =").value(task);
        // That order leads either planner to an index that holds none that are closed.
        self.fetch(select.sql("ORDER BY digest").limit(limit), |row| row.get("digest")).await
    }

    /// A task's operations with this digest that are not closed, oldest first.
    pub async fn same_operations(&self, task: &str, digest: &str) -> Result<Vec<Operation>> {
        let select = Select::new(OPERATIONS).open_with_digest(task, digest);
        self.fetch(select.sql("ORDER BY created_at, id"), operation).await
    }

    /// Of all those together.
    pub async fn same_operations_size(&self, task: &str, digest: &str) -> Result<OperationSize> {
        Ok(self
            .fetch(Select::new(SIZES).open_with_digest(task, digest), size)
            .await?
            .pop()
            .unwrap_or_default())
    }

    /// A task's operations that are in `state`, which is not `Closed`, and expire after `now`, soonest first.
    pub async fn task_operations_in(
        &self,
        task: &str,
        state: OperationState,
        now: i64,
    ) -> Result<Vec<Operation>> {
        let select = Select::new(OPERATIONS).sql("WHERE state <> 'closed' AND task =").value(task);
        let select = select.sql("AND state =").value(state.as_str()).sql("AND expires_at >").value(now);
        self.fetch(select.sql("ORDER BY expires_at, id"), operation).await
    }

    /// How many of a task's operations are in `state` and expire after `now`.
    pub async fn count_operations(&self, task: &str, state: OperationState, now: i64) -> Result<i64> {
        let select = Select::new("COUNT(*) AS found FROM operations WHERE task =").value(task);
        let select = select.sql("AND state =").value(state.as_str()).sql("AND expires_at >").value(now);
        // The index by task holds only those that are not closed.
        let select =
            if state == OperationState::Closed { select } else { select.sql("AND state <> 'closed'") };
        Ok(self.fetch(select, |row| row.get("found")).await?.pop().unwrap_or_default())
    }

    /// The operations that are unknown, or running on a lease that has lapsed, oldest first. Past
    /// 16 KiB of calls for each of `limit`, the largest are left out.
    pub async fn unknown_operations(
        &self,
        tenants: Option<&[String]>,
        now: i64,
        limit: u32,
    ) -> Result<Vec<Operation>> {
        let select = Select::list_of_operations().unknown_at(now).sql("AND").among("tenant", tenants);
        self.fetch(select.oldest_that_fit(limit), operation).await
    }

    /// How many of those there are, up to `limit`, however large their calls.
    pub async fn count_unknown_operations(&self, now: i64, limit: u32) -> Result<usize> {
        let select = Select::new("1 FROM operations WHERE").unknown_at(now).limit(limit);
        Ok(self.fetch(select, |_| Ok(())).await?.len())
    }

    /// The operations in `state` that expire after `now`, oldest first, and bounded in bytes in the same way.
    pub async fn operations_in(
        &self,
        state: OperationState,
        tenants: Option<&[String]>,
        now: i64,
        limit: u32,
    ) -> Result<Vec<Operation>> {
        let select = Select::list_of_operations().sql("state =").value(state.as_str());
        let select = select.sql("AND expires_at >").value(now).sql("AND").among("tenant", tenants);
        self.fetch(select.oldest_that_fit(limit), operation).await
    }

    /// How many of these operations, from the first, fit in a list of `limit`. The first always does.
    pub async fn operations_that_fit(&self, ids: &[String], limit: usize) -> Result<usize> {
        let mut sizes = HashMap::<String, i64>::new();
        for ids in ids.chunks(KEYS_PER_QUERY) {
            let select = Select::new("id, CAST(octet_length(call) AS BIGINT) AS size FROM operations WHERE");
            let size = |row: &Row| Ok((row.get("id")?, row.get("size")?));
            sizes.extend(self.fetch(select.among("id", Some(ids)), size).await?);
        }
        let mut left = LISTED_BYTES_EACH.saturating_mul(limit as i64);
        let fits = |id: &&String| {
            left -= sizes.get(*id).unwrap_or(&0);
            left >= 0
        };
        Ok(ids.iter().take_while(fits).count().max(1))
    }

    /// The ids of the pending operations that expire after `now`, of one task or of all, in no order.
    pub async fn pending_ids(
        &self,
        tenants: Option<&[String]>,
        task: Option<&String>,
        now: i64,
    ) -> Result<Vec<String>> {
        let select = Select::new("id FROM operations WHERE state = 'pending' AND expires_at >").value(now);
        let select = select.sql("AND").among("tenant", tenants);
        self.fetch(select.sql("AND").among("task", task.map(std::slice::from_ref)), |row| row.get("id")).await
    }

    pub async fn pins(&self) -> Result<Vec<Pin>> {
        self.fetch(Select::new(PINS).sql("ORDER BY upstream, name"), pin).await
    }

    /// The marks on these keys or, with `None`, on every key.
    pub async fn marks(&self, store: &str, tenant: &str, keys: Option<&[String]>) -> Result<Vec<Mark>> {
        let groups = keys.map_or(vec![None], |keys| keys.chunks(KEYS_PER_QUERY).map(Some).collect());
        let mut marks = Vec::new();
        for keys in groups {
            let select = Select::new(MARKS).sql("WHERE store =").value(store);
            let select = select.sql("AND tenant =").value(tenant).sql("AND").among("key", keys);
            marks.extend(self.fetch(select, mark).await?);
        }
        // A key that was asked for twice may have been read twice. The newer version is kept.
        marks.sort_by(|a, b| a.key.cmp(&b.key).then(b.version.cmp(&a.version)));
        marks.dedup_by(|a, b| a.key == b.key);
        Ok(marks)
    }

    pub async fn entry(&self, kind: &str, tenant: &str, name: &str) -> Result<Option<Entry>> {
        let select = Select::new(ENTRIES).sql("WHERE kind =").value(kind).sql("AND tenant =").value(tenant);
        Ok(self.fetch(select.sql("AND name =").value(name), entry).await?.pop())
    }

    /// The entries of one kind, soonest due first. With `due_by`, only those due at or before it.
    pub async fn entries(&self, kind: &str, due_by: Option<i64>, limit: u32) -> Result<Vec<Entry>> {
        let select = Select::new(ENTRIES).sql("WHERE kind =").value(kind);
        let select = select.sql("AND due_at <=").value(due_by.unwrap_or(i64::MAX));
        self.fetch(select.sql("ORDER BY due_at, tenant, name").limit(limit), entry).await
    }

    /// Every record of one decision, by time and then in the order of writing.
    pub async fn records(&self, id: &str) -> Result<Vec<Record>> {
        self.queue.settle().await;
        let select = Select::new("record FROM audit_records WHERE id =").value(id);
        self.fetch(select.sql("ORDER BY at, chain, position"), record).await
    }

    /// The most recent records of all chains, oldest first.
    pub async fn latest_records(&self, limit: u32) -> Result<Vec<Record>> {
        self.queue.settle().await;
        let select = Select::new("record FROM audit_records ORDER BY at DESC, chain DESC, position DESC");
        let mut records = self.fetch(select.limit(limit), record).await?;
        records.reverse();
        Ok(records)
    }

    pub(crate) async fn fetch<T>(&self, select: Select, read: fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.fetch_rows(select.into_statement()).await?.iter().map(read).collect()
    }

    pub(crate) async fn fetch_rows(&self, statement: Statement) -> Result<Vec<Row>> {
        tokio::select! {
            biased;
            // A call makes several queries, some behind others' locks, and must not wait for each to time out.
            error = self.queue.failure(), if self.database.is_server() => Err(error),
            rows = self.readers.fetch(statement) => rows,
        }
    }
}

/// A query whose text can only come from literals. Values always travel as parameters.
pub(crate) struct Select {
    sql: String,
    values: Vec<Value>,
}

impl Select {
    pub(crate) fn new(sql: &'static str) -> Self {
        Self::statement("SELECT").sql(sql)
    }

    fn open_with_digest(self, task: &str, digest: &str) -> Self {
        self.sql("WHERE state <> 'closed' AND task =").value(task).sql("AND digest =").value(digest)
    }

    pub(crate) fn statement(sql: &'static str) -> Self {
        Self { sql: sql.into(), values: Vec::new() }
    }

    pub(crate) fn into_statement(self) -> Statement {
        query_with(AssertSqlSafe(self.sql), self.values)
    }

    pub(crate) fn sql(mut self, sql: &'static str) -> Self {
        self.sql.extend([" ", sql]);
        self
    }

    pub(crate) fn value(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self.sql += &format!(" ${}", self.values.len());
        self
    }

    /// The condition that `column` is one of `values`. `None` admits every row, and an empty list none.
    pub(crate) fn among(self, column: &'static str, values: Option<&[String]>) -> Self {
        match values {
            None => self.sql("TRUE"),
            Some([]) => self.sql("FALSE"),
            Some([first, rest @ ..]) => {
                let list = self.sql(column).sql("IN (").value(first);
                // Few lengths make few statements, which stay prepared.
                let padded = rest.iter().chain(std::iter::repeat(first));
                padded
                    .take((rest.len() + 1).next_power_of_two() - 1)
                    .fold(list, |list, value| list.sql(",").value(value))
                    .sql(")")
            }
        }
    }

    fn unknown_at(self, now: i64) -> Self {
        self.sql("(state = 'unknown' OR state = 'running' AND expires_at <=").value(now).sql(")")
    }

    /// A condition follows, and then [`Self::oldest_that_fit`].
    fn list_of_operations() -> Self {
        Self::new(OPERATIONS)
            .sql("WHERE id IN (SELECT id FROM (SELECT id, SUM(size) OVER (ORDER BY size, id) - size AS smaller")
            .sql("FROM (SELECT id, octet_length(call) AS size FROM operations WHERE")
    }

    /// The largest are left out, so that they cannot hide the others.
    fn oldest_that_fit(self, limit: u32) -> Self {
        let oldest = self.sql("ORDER BY created_at, id").limit(limit).sql(") AS oldest) AS summed");
        oldest
            .sql("WHERE smaller <")
            .value(LISTED_BYTES_EACH * i64::from(limit))
            .sql(") ORDER BY created_at, id")
    }

    pub(crate) fn limit(self, limit: u32) -> Self {
        self.sql("LIMIT").value(i64::from(limit))
    }
}

fn task(row: &Row) -> Result<Task> {
    Ok(Task {
        id: row.get("id")?,
        tenant: row.get("tenant")?,
        user: row.get("user_name")?,
        identity: row.get("identity")?,
        state: row.get("state")?,
        version: row.get("version")?,
        created_at: row.get("created_at")?,
    })
}

fn token(row: &Row) -> Result<Token> {
    Ok(Token { hash: row.get("hash")?, task: row.get("task")?, expires_at: row.get("expires_at")? })
}

fn operation(row: &Row) -> Result<Operation> {
    let state: String = row.get("state")?;
    let state = OperationState::ALL.into_iter().find(|known| known.as_str() == state);
    Ok(Operation {
        id: row.get("id")?,
        task: row.get("task")?,
        tenant: row.get("tenant")?,
        digest: row.get("digest")?,
        call: row.get("call")?,
        state: state.ok_or_else(|| Error::damaged("an operation is in no known state"))?,
        note: row.get("note")?,
        answer: row.get("answer")?,
        result: row.get("result")?,
        created_at: row.get("created_at")?,
        expires_at: row.get("expires_at")?,
    })
}

fn size(row: &Row) -> Result<OperationSize> {
    let bytes = |column| row.get::<i64>(column).map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
    Ok(OperationSize { call: bytes("call")?, result: bytes("result")? })
}

fn pin(row: &Row) -> Result<Pin> {
    Ok(Pin {
        upstream: row.get("upstream")?,
        name: row.get("name")?,
        accepted: row.get("accepted")?,
        offered: row.get("offered")?,
    })
}

pub(crate) fn mark(row: &Row) -> Result<Mark> {
    Ok(Mark {
        store: row.get("store")?,
        tenant: row.get("tenant")?,
        key: row.get("key")?,
        labels: row.get("labels")?,
        version: row.get("version")?,
    })
}

pub(crate) fn entry(row: &Row) -> Result<Entry> {
    Ok(Entry {
        kind: row.get("kind")?,
        tenant: row.get("tenant")?,
        name: row.get("name")?,
        version: row.get("version")?,
        due_at: row.get("due_at")?,
        value: row.get("value")?,
    })
}

fn record(row: &Row) -> Result<Record> {
    let json: String = row.get("record")?;
    serde_json::from_str(&json).map_err(|_| Error::damaged("an audit record cannot be read"))
}
