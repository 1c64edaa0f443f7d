//! A support desk for two tenants, as an MCP server.
//!
//! Like many applications behind a service account, it checks no permissions: whoever reaches it can
//! read and do anything. [`REMIT_TOML`] and [`POLICY`] are what make it safe to give to an agent.

mod catalog;
mod data;
mod journal;
mod server;
mod tools;

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use data::Data;
pub use journal::{Journal, Mail, Received};

/// The desk's contracts. They read `DESK_URL`, `REMIT_HOST_KEY` and `REMIT_APPROVER_KEY`.
pub const REMIT_TOML: &str = include_str!("../remit.toml");
pub const POLICY: &str = include_str!("../policy.cedar");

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
            data: Arc::new(Mutex::new(serde_json::from_str(include_str!("../data.json"))?)),
            journal: Journal::open(dir)?,
            changed: broadcast::Sender::new(64),
        })
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }
}
