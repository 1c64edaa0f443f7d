//! The store, tested on real SQLite files and on a real PostgreSQL.
#![cfg(test)]

mod parsers;
mod postgres;
mod sqlite;

use std::time::Duration;

use remit_store::{
    Change, Entry, Mark, Move, Operation, OperationState, Pin, Record, Store, Task, Token, Verdict,
};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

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
