//! Finding and erasing what tasks and operations hold, and clearing it from the database's files.

use std::time::{Duration, Instant};

use crate::{
    Change, Mark, Operation, Result, Store, Task,
    change::Prepared,
    database::{Database, Turn},
    sqlite,
    statement::{Row, Statement, query},
};

const AT_ONCE: i64 = 256;
const PATIENCE: Duration = Duration::from_secs(10);

/// A row's time of creation and its id. Passes go in this order.
pub type Aged = (i64, String);

/// What has become of erased bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scoured {
    /// The file was written anew and its log emptied.
    Rewritten,
    /// Freed space was zeroed and the log emptied. A page that was once rearranged may still hold a stray copy.
    Overwritten,
    /// A reader kept the log from being emptied.
    Busy,
    /// The server keeps old rows until its administrator removes them.
    OnServer,
}

impl Operation {
    /// Puts `erased` in its place, on condition that it has not moved on. It takes no result from then on.
    pub fn erase(&self, erased: &Self) -> Change {
        let update = query(
            "UPDATE operations
             SET state = $4, note = $5, answer = $6, call = $7, digest = $8, erased = $9, result = NULL
             WHERE id = $1 AND state = $2 AND expires_at = $3",
        );
        let update = update.bind(&self.id).bind(self.state.as_str()).bind(self.expires_at);
        let update = update.bind(erased.state.as_str()).bind(&erased.note).bind(&erased.answer);
        let flag: i64 = if erased.digest.is_empty() { 1 } else { 2 };
        Prepared::one_row(update.bind(&erased.call).bind(&erased.digest).bind(flag))
    }

    /// Deletes it with the hosts' ids that lead to it. Unless its task has ended, on condition that there are
    /// none: a repeat under such an id would run again.
    pub fn delete(&self, has_task_ended: bool) -> Vec<Change> {
        let ids = query("DELETE FROM entries WHERE kind = 'operation_id' AND value = $1").bind(&self.id);
        let delete = query(
            "DELETE FROM operations WHERE id = $1 AND state = $2
               AND NOT EXISTS (SELECT 1 FROM entries WHERE kind = 'operation_id' AND value = $1)",
        );
        let delete = Prepared::one_row(delete.bind(&self.id).bind(self.state.as_str()));
        has_task_ended.then(|| Prepared::always(ids)).into_iter().chain([delete]).collect()
    }
}

impl Task {
    /// For a task that has ended: stores its `user` and `identity`, and notes that nothing else is left.
    pub fn erase(&self) -> Change {
        let update = query("UPDATE tasks SET user_name = $2, identity = $3, erased = 1 WHERE id = $1");
        Prepared::one_row(update.bind(&self.id).bind(&self.user).bind(&self.identity))
    }
}

impl Store {
    /// The ids of a user's tasks, with their tenants.
    pub async fn tasks_of_user(&self, user: &str) -> Result<Vec<(String, String)>> {
        let tasks = query("SELECT id, tenant FROM tasks WHERE user_name = $1").bind(user);
        self.rows(tasks, |row| Ok((row.get("id")?, row.get("tenant")?))).await
    }

    /// The ids and identities of a user's tasks, with every sub-agent's among them.
    pub async fn sub_agents_of_user(&self, user: &str, tenant: &str) -> Result<Vec<(String, String)>> {
        let tasks = query(
            r#"SELECT id, identity FROM tasks WHERE user_name = $1 AND tenant = $2 AND identity LIKE '%"parent":"%'"#,
        );
        self.rows(tasks.bind(user).bind(tenant), |row| Ok((row.get("id")?, row.get("identity")?))).await
    }

    pub async fn has_token(&self, task: &str, now: i64) -> Result<bool> {
        let token = query("SELECT hash FROM tokens WHERE task = $1 AND expires_at > $2 LIMIT 1");
        Ok(!self.readers.fetch(token.bind(task).bind(now)).await?.is_empty())
    }

    /// The ids of a task's operations, in any state, from a time on.
    pub async fn operation_ids(&self, task: &str, since: i64) -> Result<Vec<String>> {
        let ids = query("SELECT id FROM operations WHERE task = $1 AND created_at >= $2 ORDER BY created_at");
        self.rows(ids.bind(task).bind(since), |row| row.get("id")).await
    }

    /// The next tasks from before a time that [`Task::erase`] has not been applied to.
    pub async fn older_tasks(&self, after: &Aged, before: i64) -> Result<Vec<Aged>> {
        let tasks = query(
            "SELECT created_at, id FROM tasks WHERE erased = 0 AND (created_at, id) > ($1, $2) AND created_at < $3
             ORDER BY created_at, id LIMIT $4",
        );
        self.rows(tasks.bind(after.0).bind(&after.1).bind(before).bind(AT_ONCE), aged).await
    }

    /// The next operations from before a time: the whole ones, or those of which not even the digest is left.
    pub async fn older_operations(&self, erased: bool, after: &Aged, before: i64) -> Result<Vec<Aged>> {
        let operations = query(
            "SELECT created_at, id FROM operations
             WHERE erased = $5 AND (created_at, id) > ($1, $2) AND created_at < $3
             ORDER BY created_at, id LIMIT $4",
        );
        let operations = operations.bind(after.0).bind(&after.1).bind(before).bind(AT_ONCE);
        self.rows(operations.bind(i64::from(erased)), aged).await
    }

    /// The next marks of any tenant.
    pub async fn marks_after(&self, last: Option<&Mark>) -> Result<Vec<Mark>> {
        let marks = match last {
            None => query("SELECT * FROM marks ORDER BY store, tenant, key LIMIT $1").bind(AT_ONCE),
            Some(Mark { store, tenant, key, .. }) => query(
                "SELECT * FROM marks WHERE (store, tenant, key) > ($2, $3, $4) ORDER BY store, tenant, key LIMIT $1",
            )
            .bind(AT_ONCE)
            .bind(store)
            .bind(tenant)
            .bind(key),
        };
        self.rows(marks, crate::read::mark).await
    }

    /// A tenant's entries whose kind starts with `family` and a colon.
    pub async fn entries_of_family(&self, family: &str, tenant: &str) -> Result<Vec<crate::Entry>> {
        let entries = query("SELECT * FROM entries WHERE kind >= $1 AND kind < $2 AND tenant = $3");
        let entries = entries.bind(format!("{family}:")).bind(format!("{family};")).bind(tenant);
        self.rows(entries, crate::read::entry).await
    }

    /// Returns once every write that began earlier, in any process, has ended.
    pub async fn await_writers(&self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        let mut connection = self.database.writer(deadline, PATIENCE * 2).await?;
        connection.begin_write(Turn::Alone, deadline).await?;
        connection.close().await;
        Ok(())
    }

    /// Clears erased bytes from the files. A database of up to `rewrite_up_to` bytes is written anew, and no
    /// process can write to it meanwhile.
    pub async fn scour(&self, rewrite_up_to: u64) -> Result<Scoured> {
        self.queue.settle().await;
        match &*self.database {
            Database::Sqlite(file) => sqlite::scour(file, rewrite_up_to, PATIENCE).await,
            Database::Postgres(_) => Ok(Scoured::OnServer),
        }
    }

    async fn rows<T>(&self, statement: Statement, read: fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.readers.fetch(statement).await?.iter().map(read).collect()
    }
}

fn aged(row: &Row) -> Result<Aged> {
    Ok((row.get("created_at")?, row.get("id")?))
}
