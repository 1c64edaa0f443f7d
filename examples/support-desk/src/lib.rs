//! A support desk for two tenants, in two forms with the same records: a [`database`] with a mail
//! server beside it, and an MCP server.
//!
//! Like many applications behind a service account, it checks no permissions: whoever reaches it can
//! read and do anything. Each form has a `remit.toml` and a policy that make it safe to give to an agent.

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

/// The MCP server's contracts. They read `DESK_URL`, `REMIT_HOST_KEY` and `REMIT_APPROVER_KEY`.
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
