//! All that is known when the run is over.

use std::collections::HashSet;

use futures_util::future::join_all;
use remit_store::Record;
use serde_json::Value;
use sqlx::{Connection, PgConnection};

use super::Run;
use super::bank::Arrival;
use crate::harness::HOST_KEY;

#[derive(Clone)]
pub struct Evidence {
    /// The upstream's log.
    pub arrivals: Vec<Arrival>,
    pub stories: Vec<Story>,
    /// The operations to which the person said yes.
    pub approved: HashSet<String>,
    pub records: Vec<Record>,
}

/// One task, as its client knows it.
#[derive(Clone)]
pub struct Story {
    pub task: String,
    pub grant: Grant,
    pub calls: Vec<Call>,
    /// The readers of each restricted result that the client received.
    pub audiences: Vec<Vec<String>>,
    /// The task as Remit shows it in the end.
    pub shown: Value,
}

#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub tool: &'static str,
    pub max: u64,
    /// In cents.
    pub cap: u64,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub tool: &'static str,
    pub arguments: Value,
    pub expected: Expected,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Runs,
    /// It races with others for a grant.
    Either,
    Never,
}

/// What the client was last told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Waiting,
    Declined,
}

impl Call {
    pub fn memo(&self) -> &str {
        self.arguments["memo"].as_str().unwrap()
    }
}

impl Evidence {
    pub async fn gather(run: &Run, database: &str, mut stories: Vec<Story>) -> Self {
        let show = async |story: &mut Story| {
            story.shown = run.balancer.get(HOST_KEY, &format!("/v1/tasks/{}", story.task)).await;
        };
        for some in stories.chunks_mut(16) {
            join_all(some.iter_mut().map(&show)).await;
        }
        let mut connection = PgConnection::connect(database).await.unwrap();
        let select = sqlx::query_scalar::<_, String>("SELECT record FROM audit_records");
        let lines = select.fetch_all(&mut connection).await.unwrap();
        let records = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        let arrivals = run.bank.log.borrow().arrivals.clone();
        Self { arrivals, stories, approved: run.person.approved.lock().unwrap().clone(), records }
    }
}
