//! The ways to change the store, each with its condition and its one statement.

use sqlx::{Any, AnyConnection, Executor, any::AnyArguments, query, query::Query};

use crate::{Mark, Operation, OperationState, Pin, Record, Result, Task, Token};

/// One step of a commit. Where its condition fails, the whole commit is a conflict.
#[derive(Clone, Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every commit has a record, and a change is short-lived"
)]
pub enum Change {
    /// Appends to the audit record.
    Record(Record),
    /// On condition that the id is new.
    InsertTask(Task),
    /// On condition that the task is at `from_version`, which then rises by one.
    UpdateTask { id: String, from_version: i64, state: String },
    /// Only a condition: that the task is at `version`.
    RequireTask { id: String, version: i64 },
    /// On condition that the hash is new.
    InsertToken(Token),
    /// Deletes a task's tokens, if it has any.
    DeleteTokens { task: String },
    /// On condition that the id is new.
    InsertOperation(Operation),
    /// On condition that the operation is in state `from`. A `note` or `expires_at` of `None` keeps the
    /// stored one, whereas `result` is always overwritten.
    MoveOperation {
        id: String,
        from: OperationState,
        to: OperationState,
        note: Option<String>,
        result: Option<String>,
        expires_at: Option<i64>,
    },
    /// Inserts or replaces.
    PutPin(Pin),
    /// On condition that the row which `to` names equals `from`, or is absent if `from` is `None`.
    SwapPin { from: Option<Pin>, to: Pin },
    /// On condition that the mark is at `from_version`, or is absent if that is `None`.
    PutMark { from_version: Option<i64>, mark: Mark },
    /// Deletes the tokens that expire at or before `now`.
    Sweep { now: i64 },
}

type Statement = Query<'static, Any, AnyArguments>;

/// What a change asks of the tables.
enum Step {
    /// The condition holds if the statement touches a row.
    Conditional(Statement),
    Unconditional(Statement),
}

/// Applies all of the changes, or none and returns false. Records are left to the audit chain.
pub(crate) async fn apply(connection: &mut AnyConnection, changes: &[Change]) -> Result<bool> {
    // A lone statement whose condition fails has changed nothing.
    if changes.len() <= 1 {
        return apply_until_conflict(connection, changes).await;
    }
    connection.execute("SAVEPOINT changes").await?;
    let held = apply_until_conflict(connection, changes).await?;
    if !held {
        connection.execute("ROLLBACK TO SAVEPOINT changes").await?;
    }
    connection.execute("RELEASE SAVEPOINT changes").await?;
    Ok(held)
}

async fn apply_until_conflict(connection: &mut AnyConnection, changes: &[Change]) -> Result<bool> {
    for change in changes {
        let held = match change.step() {
            Some(Step::Conditional(statement)) => connection.execute(statement).await?.rows_affected() == 1,
            Some(Step::Unconditional(statement)) => connection.execute(statement).await.map(|_| true)?,
            None => true,
        };
        if !held {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Change {
    fn step(&self) -> Option<Step> {
        use Step::{Conditional, Unconditional};
        Some(match self {
            Self::Record(_) => return None,
            Self::InsertTask(task) => Conditional(insert_task(task)),
            Self::UpdateTask { id, from_version, state } => Conditional(
                query("UPDATE tasks SET version = version + 1, state = $3 WHERE id = $1 AND version = $2")
                    .bind(id)
                    .bind(from_version)
                    .bind(state),
            ),
            // An update, so that a database with row locks holds the version until the commit.
            Self::RequireTask { id, version } => Conditional(
                query("UPDATE tasks SET version = version WHERE id = $1 AND version = $2")
                    .bind(id)
                    .bind(version),
            ),
            Self::InsertToken(token) => Conditional(
                query("INSERT INTO tokens (hash, task, expires_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                    .bind(&token.hash)
                    .bind(&token.task)
                    .bind(token.expires_at),
            ),
            Self::DeleteTokens { task } => Unconditional(query("DELETE FROM tokens WHERE task = $1").bind(task)),
            Self::InsertOperation(operation) => Conditional(insert_operation(operation)),
            Self::MoveOperation { id, from, to, note, result, expires_at } => Conditional(
                query(
                    "UPDATE operations
                     SET state = $3, note = COALESCE($4, note), result = $5, expires_at = COALESCE($6, expires_at)
                     WHERE id = $1 AND state = $2",
                )
                .bind(id)
                .bind(from.as_str())
                .bind(to.as_str())
                .bind(note)
                .bind(result)
                .bind(expires_at),
            ),
            Self::PutPin(pin) => Unconditional(with_pin(
                query(
                    "INSERT INTO pins (upstream, name, accepted, offered) VALUES ($1, $2, $3, $4)
                     ON CONFLICT (upstream, name) DO UPDATE SET accepted = $3, offered = $4",
                ),
                pin,
            )),
            Self::SwapPin { from, to } => Conditional(swap_pin(from.as_ref(), to)),
            Self::PutMark { from_version, mark } => Conditional(put_mark(*from_version, mark)),
            Self::Sweep { now } => Unconditional(query("DELETE FROM tokens WHERE expires_at <= $1").bind(now)),
        })
    }
}

fn insert_task(task: &Task) -> Statement {
    query(
        "INSERT INTO tasks (id, tenant, user_name, version, created_at, identity, state)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
    )
    .bind(&task.id)
    .bind(&task.tenant)
    .bind(&task.user)
    .bind(task.version)
    .bind(task.created_at)
    .bind(&task.identity)
    .bind(&task.state)
}

fn insert_operation(operation: &Operation) -> Statement {
    query(
        "INSERT INTO operations (id, task, tenant, digest, state, created_at, expires_at, note, call, result)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
    )
    .bind(&operation.id)
    .bind(&operation.task)
    .bind(&operation.tenant)
    .bind(&operation.digest)
    .bind(operation.state.as_str())
    .bind(operation.created_at)
    .bind(operation.expires_at)
    .bind(&operation.note)
    .bind(&operation.call)
    .bind(&operation.result)
}

fn swap_pin(from: Option<&Pin>, to: &Pin) -> Statement {
    const INSERT: &str =
        "INSERT INTO pins (upstream, name, accepted, offered) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    const UPDATE: &str = "
        UPDATE pins SET accepted = $3, offered = $4
        WHERE upstream = $1 AND name = $2 AND upstream = $5 AND name = $6
          AND accepted IS NOT DISTINCT FROM $7 AND offered IS NOT DISTINCT FROM $8";
    match from {
        None => with_pin(query(INSERT), to),
        Some(from) => with_pin(with_pin(query(UPDATE), to), from),
    }
}

fn with_pin(statement: Statement, pin: &Pin) -> Statement {
    statement.bind(&pin.upstream).bind(&pin.name).bind(&pin.accepted).bind(&pin.offered)
}

fn put_mark(from_version: Option<i64>, mark: &Mark) -> Statement {
    const INSERT: &str = "
        INSERT INTO marks (store, tenant, key, version, labels) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT DO NOTHING";
    const UPDATE: &str = "
        UPDATE marks SET version = $4, labels = $5
        WHERE store = $1 AND tenant = $2 AND key = $3 AND version = $6";
    let with_mark = |sql: &'static str| {
        query(sql).bind(&mark.store).bind(&mark.tenant).bind(&mark.key).bind(mark.version).bind(&mark.labels)
    };
    match from_version {
        None => with_mark(INSERT),
        Some(version) => with_mark(UPDATE).bind(version),
    }
}
