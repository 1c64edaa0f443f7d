//! The ways to change the store, each with its condition and its one statement.

mod frequent;

use crate::{
    Entry, Error, Mark, Operation, OperationState, Pin, Record, Result, Task, Token,
    bulk::{Gathered, Item},
    connection::{Connection, Mishap},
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
    /// The same, for a state that is `head` followed by a tail. `None` keeps the tail that is stored, if any.
    UpdateTaskHead { id: String, from_version: i64, head: String, tail: Option<String> },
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
    /// A step of an erasure or a sweep.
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
        Change::Prepared(Self(Step::Unconditional(statement)))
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
    Unconditional(Statement),
    /// These can share their statements with other changes.
    Bulk(Item, Option<Item>),
    /// The records at these chains and positions have changed.
    Reindex(Vec<(i64, i64)>),
}

/// Whether one commit's changes were applied, or why not. The others in its batch are not affected.
pub(crate) type Outcome = Result<()>;

/// Applies all of the changes or none. Records are left to the audit chain.
pub(crate) async fn apply(connection: &mut Connection, changes: &[Change]) -> Result<Outcome> {
    if changes.is_empty() {
        return Ok(Ok(()));
    }
    connection.run("SAVEPOINT changes").await?;
    let outcome = attempt(connection, &[changes]).await?;
    if outcome.is_err() {
        connection.run("ROLLBACK TO SAVEPOINT changes").await?;
    }
    connection.run("RELEASE SAVEPOINT changes").await?;
    Ok(outcome)
}

/// Applies the changes of these commits, as if in order. Unless all hold, the caller must roll back.
pub(crate) async fn attempt(connection: &mut Connection, commits: &[&[Change]]) -> Result<Outcome> {
    match apply_until_conflict(connection, commits).await {
        Err(error) if connection.mishap == Some(Mishap::Unfit) => Ok(Err(error)),
        held => Ok(if held? { Ok(()) } else { Err(Error::Conflict) }),
    }
}

async fn apply_until_conflict(connection: &mut Connection, commits: &[&[Change]]) -> Result<bool> {
    let mut gathered = Gathered::default();
    for step in commits.iter().copied().flatten().filter_map(Change::step) {
        if !matches!(step, Step::Bulk(..)) && !gathered.send(connection).await? {
            return Ok(false);
        }
        let held = match step {
            Step::Bulk(item, None) => gathered.add(connection, item).await?,
            Step::Bulk(item, Some(other)) => {
                gathered.add(connection, item).await? && gathered.add(connection, other).await?
            }
            Step::Conditional(statement) => connection.execute(statement).await? == 1,
            Step::Unconditional(statement) => connection.execute(statement).await.map(|_| true)?,
            Step::Reindex(places) => {
                crate::audit::index::refresh_places(connection, &places).await.map(|()| true)?
            }
        };
        if !held {
            return Ok(false);
        }
    }
    gathered.send(connection).await
}

impl Change {
    /// Whether it changes something that other processes cache.
    pub(crate) fn rings(&self) -> bool {
        matches!(
            self,
            Self::UpdateTask { .. }
                | Self::UpdateTaskHead { .. }
                | Self::PutMark { .. }
                | Self::PutEntry { .. }
                | Self::DeleteEntry { .. }
        )
    }

    fn step(&self) -> Option<Step> {
        use Step::{Bulk, Conditional, Unconditional};
        Some(match self {
            Self::Record(_) => return None,
            Self::Prepared(Prepared(step)) => step.clone(),
            Self::InsertTask(task) => Bulk(frequent::insert_task(task), None),
            Self::UpdateTask { id, from_version, state } => {
                Bulk(frequent::update_task(id, *from_version, Some(state)), Some(frequent::delete_tail(id)))
            }
            Self::UpdateTaskHead { id, from_version, head, tail } => Bulk(
                frequent::update_task(id, *from_version, Some(head)),
                tail.as_ref().map(|tail| frequent::put_tail(id, tail)),
            ),
            Self::RequireTask { id, version } => Bulk(frequent::update_task(id, *version, None), None),
            Self::InsertToken(token) => Bulk(frequent::insert_token(token), None),
            Self::DeleteTokens { task } => {
                Unconditional(query("DELETE FROM tokens WHERE task = $1").bind(task))
            }
            Self::InsertOperation(operation) => Bulk(frequent::insert_operation(operation), None),
            Self::MoveOperation(step) => Bulk(frequent::move_operation(step), None),
            Self::DeleteOperation { id, state } => Conditional(
                query("DELETE FROM operations WHERE id = $1 AND state = $2").bind(id).bind(state.as_str()),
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
            Self::PutEntry { from_version: None, entry } => Bulk(frequent::insert_entry(entry), None),
            Self::PutEntry { from_version: Some(version), entry } => {
                Conditional(update_entry(*version, entry))
            }
            Self::DeleteEntry { kind, tenant, name, version } => Conditional(
                query("DELETE FROM entries WHERE kind = $1 AND tenant = $2 AND name = $3 AND version = $4")
                    .bind(kind)
                    .bind(tenant)
                    .bind(name)
                    .bind(version),
            ),
        })
    }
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

fn update_entry(from_version: i64, entry: &Entry) -> Statement {
    const UPDATE: &str = "
        UPDATE entries SET version = $4, due_at = $5, value = $6
        WHERE kind = $1 AND tenant = $2 AND name = $3 AND version = $7";
    let key = query(UPDATE).bind(&entry.kind).bind(&entry.tenant).bind(&entry.name);
    key.bind(entry.version).bind(entry.due_at).bind(&entry.value).bind(from_version)
}
