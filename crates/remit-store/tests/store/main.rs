//! The store, tested on real database files.
#![cfg(test)]

mod audit;
mod conditions;
mod failure;
mod generation;
mod opening;
mod queries;
mod sharing;
mod tampering;

use std::{path::PathBuf, time::Duration};

use remit_store::{
    Change, Entry, Mark, Move, Operation, OperationState, Pin, Record, Store, Task, Token, Verdict,
};
use sqlx::{AssertSqlSafe, Connection, Executor, SqliteConnection, sqlite::SqliteConnectOptions};
use tempfile::TempDir;

/// A data folder, with a way into its database that bypasses the store.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    async fn with_store() -> (Self, Store) {
        let folder = Self::new();
        let store = folder.open().await;
        (folder, store)
    }

    async fn open(&self) -> Store {
        Store::open(self.0.path()).await.unwrap()
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("remit.db")
    }

    async fn connect(&self) -> SqliteConnection {
        SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(self.file())).await.unwrap()
    }

    async fn run(&self, sql: &str) {
        let mut connection = self.connect().await;
        connection.execute(AssertSqlSafe(sql)).await.unwrap();
        connection.close().await.unwrap();
    }

    async fn count(&self, table: &str) -> i64 {
        let mut connection = self.connect().await;
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        let count = count.fetch_one(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        count
    }

    /// Holds the write lock until the connection is closed.
    async fn lock(&self) -> SqliteConnection {
        let mut connection = self.connect().await;
        connection.execute("BEGIN IMMEDIATE").await.unwrap();
        connection
    }

    /// What `remit audit verify` does.
    async fn verify(&self) -> remit_store::Result<Verdict> {
        let store = Store::open_existing(self.0.path()).await?;
        let verdict = store.verify().await;
        store.close().await.unwrap();
        verdict
    }
}

async fn eventually(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.expect("the condition never held");
}

fn whole(chains: u64, records: u64) -> remit_store::Result<Verdict> {
    Ok(Verdict::Whole { chains, records })
}

fn record(id: &str, at: i64) -> Record {
    Record { id: id.into(), at, tenant: "acme".into(), outcome: "denied".into(), ..Record::default() }
}

fn logged(id: &str) -> Change {
    Change::Record(record(id, 1))
}

async fn logged_ids(store: &Store) -> Vec<String> {
    store.latest_records(u32::MAX).await.unwrap().into_iter().map(|record| record.id).collect()
}

fn task(id: &str) -> Task {
    Task {
        id: id.into(),
        tenant: "acme".into(),
        user: "zoë".into(),
        identity: r#"{"host":"app"}"#.into(),
        state: "clean".into(),
        version: 0,
        created_at: 1_800_000_000_000,
    }
}

fn update(id: &str, from_version: i64, state: &str) -> Change {
    Change::UpdateTask { id: id.into(), from_version, state: state.into() }
}

fn token(hash: &str, task: &str, expires_at: i64) -> Token {
    Token { hash: hash.into(), task: task.into(), expires_at }
}

fn operation(id: &str) -> Operation {
    Operation {
        id: id.into(),
        task: "t".into(),
        tenant: "acme".into(),
        digest: "d1".into(),
        call: r#"{"amount":1.10}"#.into(),
        state: OperationState::Pending,
        note: None,
        answer: None,
        result: None,
        created_at: 10,
        expires_at: 100,
    }
}

fn moved(id: &str, from: OperationState, to: OperationState) -> Change {
    Change::MoveOperation(Move::new(id, from, to))
}

fn pin(name: &str, accepted: Option<&str>, offered: Option<&str>) -> Pin {
    let (accepted, offered) = (accepted.map(Into::into), offered.map(Into::into));
    Pin { upstream: "desk".into(), name: name.into(), accepted, offered }
}

fn mark(key: &str, version: i64) -> Mark {
    let labels = format!("labels {version}");
    Mark { store: "files".into(), tenant: "acme".into(), key: key.into(), labels, version }
}

fn entry(name: &str, version: i64) -> Entry {
    let value = format!("value {version}");
    Entry { kind: "grant".into(), tenant: "acme".into(), name: name.into(), version, due_at: 50, value }
}
