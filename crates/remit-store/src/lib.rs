//! Remit's tasks, operations, pins and audit record.
#![allow(unused, reason = "the signatures come before the bodies")]

mod model;
mod record;

use std::{fmt, path::Path};

pub use model::{Mark, Operation, OperationState, Pin, Task, Token};
pub use record::Record;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the stored state changed first")]
    Conflict,
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}

#[derive(Clone, Debug)]
pub enum Change {
    Record(Record),
    InsertTask(Task),
    UpdateTask {
        id: String,
        from_version: i64,
        state: String,
    },
    RequireTask {
        id: String,
        version: i64,
    },
    InsertToken(Token),
    DeleteTokens {
        task: String,
    },
    InsertOperation(Operation),
    MoveOperation {
        id: String,
        from: OperationState,
        to: OperationState,
        note: Option<String>,
        result: Option<String>,
        expires_at: Option<i64>,
    },
    PutPin(Pin),
    SwapPin {
        from: Option<Pin>,
        to: Pin,
    },
    PutMark {
        from_version: Option<i64>,
        mark: Mark,
    },
    Sweep {
        now: i64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Whole { chains: u64, records: u64 },
    Broken(Break),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("chain {chain}, record {position}")]
pub struct Break {
    pub chain: i64,
    pub position: i64,
}

#[derive(Clone, Debug)]
pub struct Store;

fn unbuilt<T>() -> Result<T> {
    Err(Error::Unavailable("not built yet".into()))
}

impl Store {
    pub async fn open(data_dir: &Path) -> Result<Self> {
        unbuilt()
    }
    pub async fn open_existing(data_dir: &Path) -> Result<Self> {
        unbuilt()
    }
    pub fn healthy(&self) -> bool {
        false
    }
    pub async fn close(&self) -> Result<()> {
        unbuilt()
    }
    pub async fn note(&self, record: Record) -> Result<()> {
        unbuilt()
    }
    pub async fn commit(&self, changes: Vec<Change>) -> Result<()> {
        unbuilt()
    }
    pub async fn task(&self, id: &str) -> Result<Option<Task>> {
        unbuilt()
    }
    pub async fn task_version(&self, id: &str) -> Result<Option<i64>> {
        unbuilt()
    }
    pub async fn tasks(&self, tenants: Option<&[String]>, limit: u32) -> Result<Vec<Task>> {
        unbuilt()
    }
    pub async fn token(&self, hash: &str) -> Result<Option<Token>> {
        unbuilt()
    }
    pub async fn operation(&self, id: &str) -> Result<Option<Operation>> {
        unbuilt()
    }
    pub async fn open_operations(&self, task: &str) -> Result<Vec<Operation>> {
        unbuilt()
    }
    pub async fn operations_in(
        &self,
        state: OperationState,
        tenants: Option<&[String]>,
        now: i64,
        limit: u32,
    ) -> Result<Vec<Operation>> {
        unbuilt()
    }
    pub async fn pins(&self) -> Result<Vec<Pin>> {
        unbuilt()
    }
    pub async fn marks(&self, store: &str, tenant: &str, keys: Option<&[String]>) -> Result<Vec<Mark>> {
        unbuilt()
    }
    pub async fn records(&self, id: &str) -> Result<Vec<Record>> {
        unbuilt()
    }
    pub async fn latest_records(&self, limit: u32) -> Result<Vec<Record>> {
        unbuilt()
    }
    pub async fn verify(&self) -> Result<Verdict> {
        unbuilt()
    }
}
