//! The `[retention]` and `[checkpoints]` tables.

use std::path::PathBuf;

use remit_core::{Millis, Period};
use schemars::JsonSchema;
use serde::Deserialize;

const HOUR: Period = Period::seconds(3600);

/// How long each kind of thing is kept. Results have `result_life` in `[limits]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RetentionConfig {
    /// The arguments of calls that are over, and the diffs that `remit undo` needs.
    pub(super) arguments: Kept,
    /// An idle task's request, attributes and vouched values.
    pub(super) tasks: Kept,
    /// Operations that are over, and hosts' ids for them once their task has ended.
    pub(super) operations: Kept,
    /// The resources, destinations and explanations in audit records.
    pub(super) details: Kept,
    /// Audit records themselves. A hash of each stays.
    pub(super) records: Kept,
    /// How often a gateway applies these.
    pub(super) every: Period,
}

impl Default for RetentionConfig {
    fn default() -> Self {
        let forever = Kept(None);
        Self {
            arguments: forever,
            tasks: forever,
            operations: forever,
            details: forever,
            records: forever,
            every: HOUR,
        }
    }
}

impl RetentionConfig {
    pub(super) fn is_set(&self) -> bool {
        [self.arguments, self.tasks, self.operations, self.details, self.records]
            .iter()
            .any(|kept| kept.0.is_some())
    }
}

/// `forever`, a number of days such as `90d`, or a length of time such as `12h`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct Kept(Option<Period>);

impl TryFrom<String> for Kept {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "forever" {
            return Ok(Self(None));
        }
        let days = text.strip_suffix('d').and_then(|days| days.parse::<u32>().ok());
        let period = days.map_or_else(|| text.parse(), |days| format!("{}h", u64::from(days) * 24).parse());
        period.map(|period| Self(Some(period))).map_err(|_| {
            format!(
                "`{text}` is not a length of time up to ten years; write it like `90d`, `12h` or `forever`"
            )
        })
    }
}

impl Kept {
    /// What is older than this goes.
    pub fn cutoff(self, now: Millis) -> Option<Millis> {
        self.0.map(|period| now - period.millis())
    }
}

/// Where a gateway writes signed checkpoints of the audit record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckpointConfig {
    /// A folder, which gets a file for each, or else a file, to which each is appended.
    pub(crate) path: PathBuf,
    /// How often one is written, if the record has grown.
    #[serde(default = "hourly")]
    pub(super) every: Period,
}

fn hourly() -> Period {
    HOUR
}
