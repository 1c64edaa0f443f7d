//! How much the file tools may read and write.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Trouble;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Quotas {
    /// The most text that one read gives.
    pub read_bytes: u32,
    /// The largest file that is written, edited or searched.
    pub file_bytes: u32,
    /// The most that all tasks together write in an hour. What a write replaces counts too.
    pub bytes_per_hour: u64,
    /// The most changes that all tasks together make in an hour.
    pub changes_per_hour: u32,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            read_bytes: 256 << 10,
            file_bytes: 4 << 20,
            bytes_per_hour: 256 << 20,
            changes_per_hour: 10_000,
        }
    }
}

#[derive(Default)]
pub(super) struct Budget {
    since: Option<Instant>,
    bytes: u64,
    changes: u32,
}

impl Budget {
    pub fn spend(&mut self, quotas: &Quotas, bytes: usize) -> Result<(), Trouble> {
        if self.since.is_none_or(|since| since.elapsed() >= Duration::from_secs(3600)) {
            *self = Self { since: Some(Instant::now()), ..Self::default() };
        }
        let Quotas { bytes_per_hour, changes_per_hour, .. } = *quotas;
        if self.changes >= changes_per_hour || self.bytes + bytes as u64 > bytes_per_hour {
            return Err(Trouble::Refused(format!(
                "The workspace takes {changes_per_hour} changes and {bytes_per_hour} bytes an hour, and that is used up"
            )));
        }
        (self.bytes, self.changes) = (self.bytes + bytes as u64, self.changes + 1);
        Ok(())
    }
}
