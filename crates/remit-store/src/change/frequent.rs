//! The changes that tasks and effects make all the time. A batch takes one statement for each kind.
//!
//! In an update, `v.column1 || '' = v.column1` tells PostgreSQL's planner to expect one row of values. It would
//! otherwise scan a table that is small when it plans, and keep that plan as the table grows.

use super::Move;
use crate::{
    Entry, Operation, Task, Token,
    bulk::{Bulk, Item},
};

const UNLESS_THERE: &str = "WHERE column1 IS NOT NULL ON CONFLICT DO NOTHING";

pub(super) fn insert_task(task: &Task) -> Item {
    const INSERT: &str =
        "INSERT INTO tasks (id, tenant, user_name, version, created_at, identity, state) SELECT * FROM";
    static BULK: Bulk = Bulk::new("tasks", 7, [INSERT, UNLESS_THERE]);
    Item::new(&BULK, &task.id)
        .bind(&task.tenant)
        .bind(&task.user)
        .bind(task.version)
        .bind(task.created_at)
        .bind(&task.identity)
        .bind(&task.state)
}

/// With no `head` it changes nothing, but a database with row locks holds the version until the commit.
pub(super) fn update_task(id: &str, from_version: i64, head: Option<&String>) -> Item {
    const UPDATE: [&str; 2] = [
        "UPDATE tasks
         SET version = version + CASE WHEN v.column3 IS NULL THEN 0 ELSE 1 END, state = COALESCE(v.column3, state)
         FROM",
        "WHERE id = v.column1 AND version = v.column2 AND v.column1 || '' = v.column1",
    ];
    static BULK: Bulk = Bulk::new("tasks", 3, UPDATE);
    Item::new(&BULK, id).bind(from_version).bind(head.cloned())
}

pub(super) fn put_tail(task: &str, tail: &str) -> Item {
    const PUT: [&str; 2] = [
        "INSERT INTO task_tails (task, tail) SELECT * FROM",
        "WHERE column1 IS NOT NULL ON CONFLICT (task) DO UPDATE SET tail = excluded.tail",
    ];
    static BULK: Bulk = Bulk::new("task_tails", 2, PUT);
    Item::new(&BULK, task).bind(tail)
}

pub(super) fn delete_tail(task: &str) -> Item {
    const DELETE: [&str; 2] =
        ["DELETE FROM task_tails WHERE task IN (SELECT column1 FROM", "WHERE column1 || '' = column1)"];
    static BULK: Bulk = Bulk::new("task_tails", 1, DELETE).unconditional();
    Item::new(&BULK, task)
}

pub(super) fn insert_token(token: &Token) -> Item {
    const INSERT: &str = "INSERT INTO tokens (hash, task, expires_at) SELECT * FROM";
    static BULK: Bulk = Bulk::new("tokens", 3, [INSERT, UNLESS_THERE]);
    Item::new(&BULK, &token.hash).bind(&token.task).bind(token.expires_at)
}

pub(super) fn insert_operation(operation: &Operation) -> Item {
    const INSERT: &str = "
        INSERT INTO operations (id, task, tenant, digest, state, created_at, expires_at, note, call, result, answer)
        SELECT * FROM";
    static BULK: Bulk = Bulk::new("operations", 11, [INSERT, UNLESS_THERE]);
    Item::new(&BULK, &operation.id)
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

pub(super) fn move_operation(step: &Move) -> Item {
    // `state || ''` keeps either planner from the index by state.
    const UPDATE: [&str; 2] = [
        "UPDATE operations
         SET state = v.column4, note = COALESCE(v.column5, note), answer = COALESCE(v.column6, answer),
             result = CASE WHEN erased = 0 THEN COALESCE(v.column7, result) END,
             expires_at = COALESCE(v.column8, expires_at)
         FROM",
        "WHERE id = v.column1 AND state || '' = v.column2 AND expires_at = COALESCE(v.column3, expires_at)
           AND v.column1 || '' = v.column1",
    ];
    static BULK: Bulk = Bulk::new("operations", 8, UPDATE);
    Item::new(&BULK, &step.id)
        .bind(step.from.as_str())
        .bind(step.from_expires_at)
        .bind(step.to.as_str())
        .bind(&step.note)
        .bind(&step.answer)
        .bind(&step.result)
        .bind(step.expires_at)
}

pub(super) fn insert_entry(entry: &Entry) -> Item {
    const INSERT: &str = "INSERT INTO entries (name, kind, tenant, version, due_at, value) SELECT * FROM";
    static BULK: Bulk = Bulk::new("entries", 6, [INSERT, UNLESS_THERE]);
    let key = Item::new(&BULK, &entry.name).bind(&entry.kind).bind(&entry.tenant);
    key.bind(entry.version).bind(entry.due_at).bind(&entry.value)
}
