//! A support desk for two tenants: a [`database`], a mail server and a manual. It can also serve the same
//! records over MCP, carelessly, for tests of what Remit filters.
//!
//! Like many applications behind a service account, it checks no permissions: whoever reaches it can
//! read and do anything. Its `remit.toml` and policy make it safe to give to an agent.

mod catalog;
mod data;
pub mod database;
mod journal;
mod server;
mod smtp;
mod tools;
mod web;

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use data::Data;
pub use journal::{Journal, Mail, Received};

/// They read `DESK_DATABASE`, `DESK_SMTP`, `DESK_WEB`, `REMIT_HOST_KEY` and `REMIT_APPROVER_KEY`.
pub const REMIT_TOML: &str = include_str!("../remit.toml");
pub const POLICY: &str = include_str!("../policy.cedar");
const RECORDS: &str = include_str!("../data.json");

/// Clones share one desk.
#[derive(Clone)]
pub struct Desk {
    data: Arc<Mutex<Data>>,
    journal: Journal,
    /// The ids of tickets, as they change.
    changed: broadcast::Sender<String>,
}

impl Desk {
    /// Starts from the records in `data.json`, and keeps its journal in `dir`.
    pub fn open(dir: &Path) -> io::Result<Self> {
        Ok(Self {
            data: Arc::new(Mutex::new(serde_json::from_str(RECORDS)?)),
            journal: Journal::open(dir)?,
            changed: broadcast::Sender::new(64),
        })
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }
}
