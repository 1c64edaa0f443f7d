//! The ways to change the store, each with its condition and its one statement.

use crate::{
    Entry, Error, Mark, Operation, OperationState, Pin, Record, Result, Task, Token,
    connection::{Connection, Mishap},
    database::Engine,
    statement::{Statement, query},
};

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
    /// On condition that the operation is as the move expects.
    MoveOperation(Move),
    /// On condition that the operation is in `state`.
    DeleteOperation { id: String, state: OperationState },
    /// Inserts or replaces.
    PutPin(Pin),
    /// On condition that the row which `to` names equals `from`, or is absent if `from` is `None`.
    SwapPin { from: Option<Pin>, to: Pin },
    /// On condition that the mark is at `from_version`, or is absent if that is `None`.
    PutMark { from_version: Option<i64>, mark: Mark },
    /// On condition that the entry is at `from_version`, or is absent if that is `None`.
    PutEntry { from_version: Option<i64>, entry: Entry },
    /// On condition that the entry is at `version`.
    DeleteEntry { kind: String, tenant: String, name: String, version: i64 },
    /// Deletes the tokens, and the results of closed and finished operations, that expire at or before `now`.
    /// It also drops the tombstones and the digests that erasures no longer need.
    Sweep { now: i64 },
    /// A step of an erasure.
    Prepared(Prepared),
}

/// A change that only the store can put together.
#[derive(Clone)]
pub struct Prepared(Step);

impl Prepared {
    pub(crate) fn one_row(statement: Statement) -> Change {
        Change::Prepared(Self(Step::Conditional(statement)))
    }

    pub(crate) fn always(statement: Statement) -> Change {
        Change::Prepared(Self(Step::Unconditional(vec![statement])))
    }

    pub(crate) fn reindex(places: Vec<(i64, i64)>) -> Change {
        Change::Prepared(Self(Step::Reindex(places)))
    }
}

impl std::fmt::Debug for Prepared {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Prepared").finish_non_exhaustive()
    }
}

/// An operation's step from one state to another. A field of `None` keeps what is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub id: String,
    pub from: OperationState,
    /// Part of the condition, if given. It fences a lease that was renewed or taken over.
    pub from_expires_at: Option<i64>,
    pub to: OperationState,
    pub note: Option<String>,
    pub answer: Option<String>,
    pub result: Option<String>,
    pub expires_at: Option<i64>,
}

impl Move {
    /// A move that changes only the state.
    pub fn new(id: &str, from: OperationState, to: OperationState) -> Self {
        let id = id.to_owned();
        Self { id, from, from_expires_at: None, to, note: None, answer: None, result: None, expires_at: None }
    }
}

/// What a change asks of the tables.
#[derive(Clone)]
enum Step {
    /// The condition holds if the statement touches a row.
    Conditional(Statement),
    Unconditional(Vec<Statement>),
    /// The records at these chains and positions have changed.
    Reindex(Vec<(i64, i64)>),
}

/// Whether one commit's changes were applied, or why not. The others in its batch are not affected.
pub(crate) type Outcome = Result<()>;

/// Applies all of the changes or none. Records are left to the audit chain.
pub(crate) async fn apply(connection: &mut Connection, changes: &[Change]) -> Result<Outcome> {
    let outcome_of = |held: bool| if held { Ok(()) } else { Err(Error::Conflict) };
    // A lone statement whose condition fails has changed nothing. In PostgreSQL, one whose values are
    // refused would take the whole transaction with it.
    if changes.is_empty() || (changes.len() == 1 && connection.engine == Engine::Sqlite) {
        return apply_until_conflict(connection, changes).await.map(outcome_of);
    }
    connection.run("SAVEPOINT changes").await?;
    let outcome = match apply_until_conflict(connection, changes).await {
        Err(error) if connection.mishap == Some(Mishap::Unfit) => Err(error),
        held => outcome_of(held?),
    };
    if outcome.is_err() {
        connection.run("ROLLBACK TO SAVEPOINT changes").await?;
    }
    connection.run("RELEASE SAVEPOINT changes").await?;
    Ok(outcome)
}

async fn apply_until_conflict(connection: &mut Connection, changes: &[Change]) -> Result<bool> {
    for change in changes {
        let held = match change.step() {
            Some(Step::Conditional(statement)) => connection.execute(statement).await? == 1,
            Some(Step::Unconditional(statements)) => {
                for statement in statements {
                    connection.execute(statement).await?;
                }
                true
            }
            Some(Step::Reindex(places)) => {
                crate::audit::index::refresh_places(connection, &places).await.map(|()| true)?
            }
            None => true,
        };
        if !held {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Change {
    /// Whether it changes something that other processes cache.
    pub(crate) fn rings(&self) -> bool {
        matches!(
            self,
            Self::UpdateTask { .. } | Self::PutMark { .. } | Self::PutEntry { .. } | Self::DeleteEntry { .. }
        )
    }

    fn step(&self) -> Option<Step> {
        use Step::{Conditional, Unconditional};
        Some(match self {
            Self::Record(_) => return None,
            Self::Prepared(Prepared(step)) => step.clone(),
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
                query(
                    "INSERT INTO tokens (hash, task, expires_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                )
                .bind(&token.hash)
                .bind(&token.task)
                .bind(token.expires_at),
            ),
            Self::DeleteTokens { task } => {
                Unconditional(vec![query("DELETE FROM tokens WHERE task = $1").bind(task)])
            }
            Self::InsertOperation(operation) => Conditional(insert_operation(operation)),
            Self::MoveOperation(step) => Conditional(move_operation(step)),
            Self::DeleteOperation { id, state } => Conditional(
                query("DELETE FROM operations WHERE id = $1 AND state = $2").bind(id).bind(state.as_str()),
            ),
            Self::PutPin(pin) => Unconditional(vec![with_pin(
                query(
                    "INSERT INTO pins (upstream, name, accepted, offered) VALUES ($1, $2, $3, $4)
                     ON CONFLICT (upstream, name) DO UPDATE SET accepted = $3, offered = $4",
                ),
                pin,
            )]),
            Self::SwapPin { from, to } => Conditional(swap_pin(from.as_ref(), to)),
            Self::PutMark { from_version, mark } => Conditional(put_mark(*from_version, mark)),
            Self::PutEntry { from_version, entry } => Conditional(put_entry(*from_version, entry)),
            Self::DeleteEntry { kind, tenant, name, version } => Conditional(
                query("DELETE FROM entries WHERE kind = $1 AND tenant = $2 AND name = $3 AND version = $4")
                    .bind(kind)
                    .bind(tenant)
                    .bind(name)
                    .bind(version),
            ),
            Self::Sweep { now } => Unconditional(SWEEP.map(|sql| query(sql).bind(now)).into()),
        })
    }
}

/// The `CAST` keeps SQLite from choosing the index by state, which holds all of history.
const SWEEP: [&str; 4] = [
    "DELETE FROM tombstones WHERE expires_at <= $1",
    "UPDATE operations SET digest = '', erased = 1 WHERE erased = 2
     AND (CAST(state AS TEXT) = 'closed' OR CAST(state AS TEXT) IN ('finished', 'declined') AND expires_at <= $1)",
    "DELETE FROM tokens WHERE expires_at <= $1",
    "UPDATE operations SET result = NULL
     WHERE result IS NOT NULL AND expires_at <= $1 AND CAST(state AS TEXT) IN ('closed', 'finished')",
];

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
        "INSERT INTO operations (id, task, tenant, digest, state, created_at, expires_at, note, call, result, answer)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING",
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
    .bind(&operation.answer)
}

fn move_operation(step: &Move) -> Statement {
    query(
        "UPDATE operations
         SET state = $4, note = COALESCE($5, note), answer = COALESCE($6, answer),
             result = CASE WHEN erased = 0 THEN COALESCE($7, result) END, expires_at = COALESCE($8, expires_at)
         WHERE id = $1 AND state = $2 AND expires_at = COALESCE($3, expires_at)",
    )
    .bind(&step.id)
    .bind(step.from.as_str())
    .bind(step.from_expires_at)
    .bind(step.to.as_str())
    .bind(&step.note)
    .bind(&step.answer)
    .bind(&step.result)
    .bind(step.expires_at)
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

fn put_entry(from_version: Option<i64>, entry: &Entry) -> Statement {
    const INSERT: &str = "
        INSERT INTO entries (kind, tenant, name, version, due_at, value) VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT DO NOTHING";
    const UPDATE: &str = "
        UPDATE entries SET version = $4, due_at = $5, value = $6
        WHERE kind = $1 AND tenant = $2 AND name = $3 AND version = $7";
    let with_entry = |sql: &'static str| {
        let key = query(sql).bind(&entry.kind).bind(&entry.tenant).bind(&entry.name);
        key.bind(entry.version).bind(entry.due_at).bind(&entry.value)
    };
    match from_version {
        None => with_entry(INSERT),
        Some(version) => with_entry(UPDATE).bind(version),
    }
}
