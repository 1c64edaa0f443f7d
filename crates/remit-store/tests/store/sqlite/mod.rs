//! The suite on SQLite, and what only a file can suffer.

mod file;
mod opening;
#[path = "../suite/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "one suite runs on both databases")]
mod suite;

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;

const LOCK: &str = "BEGIN IMMEDIATE";
/// Fails the last statement of a batch, when its other changes have been made.
const FAIL_WRITES: &str =
    "CREATE TRIGGER fault BEFORE INSERT ON audit_chains BEGIN SELECT RAISE(ABORT, 'no room'); END";
const ALLOW_WRITES: &str = "DROP TRIGGER fault";

/// A data folder.
struct Place(TempDir);

impl Place {
    async fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn file(&self) -> PathBuf {
        self.path().join("remit.db")
    }

    fn url(&self) -> String {
        format!("sqlite:{}", self.file().display())
    }

    fn address(&self) -> String {
        self.path().display().to_string()
    }

    async fn open_at(address: &str) -> remit_store::Result<Store> {
        Store::open(address.as_ref()).await
    }

    async fn open_existing(&self) -> remit_store::Result<Store> {
        Store::open_existing(self.path()).await
    }
}
