//! One entry of the audit record.

use remit_scrub::{Masking, Scrubber};
use serde::{Deserialize, Serialize};

use super::{
    erase::Covers,
    leaf::{Leaf, salted, with_member},
};
use crate::{Error, Result};

/// A decision, or something that followed from one.
///
/// The field names are part of the stored format. Reading ignores unknown fields, so a later
/// version may add optional ones. Erasure drops a new field, unless `leaf.rs` both keeps and covers it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The decision's id, which several records may share. Ids that rise with time index fastest.
    pub id: String,
    pub at: i64,
    pub principal: String,
    pub tenant: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub action: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub destination: Vec<String>,
    pub origin: String,
    /// If the origin is a result, the action that gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin_action: Option<String>,
    pub outcome: String,
    /// A stable code.
    pub reason: String,
    /// The reason in words, for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The narrowest change that would have allowed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The decisions that let in the content because of which this one went as it did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// As JSON, the attributes that policy saw and that no task holds, so that it can be asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weighed: Option<String>,
    pub policy_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// The call's tier, if it is above 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<u8>,
    /// The same call was already waiting for a person, so nobody was asked anew.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeat: bool,
    /// If its content was erased, the id of the record of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased: Option<String>,
}

/// A record as it is stored: its text, and the fields that queries use.
pub(crate) struct Line {
    pub(super) id: String,
    pub(super) at: i64,
    pub(super) tenant: String,
    pub(super) task: Option<String>,
    pub(super) json: String,
    pub(super) leaf: Leaf,
}

impl Line {
    pub(crate) fn new(record: Record) -> Result<Self> {
        Self::covering(record, None)
    }

    pub(super) fn covering(mut record: Record, covers: Option<&Covers>) -> Result<Self> {
        const USUAL_SIZE: usize = 768;
        // The id is indexed, and a record that the database refused would hold up all those after it.
        const LONGEST_ID: usize = 1024;
        if record.id.len() > LONGEST_ID {
            return Err(Error::unavailable(format!("a record's id can have at most {LONGEST_ID} bytes")));
        }
        // Every record comes by here, and the chain allows no later correction.
        let quoting =
            [&mut record.action].into_iter().chain(&mut record.resource).chain(&mut record.destination);
        for text in
            quoting.chain(&mut record.origin_action).chain(&mut record.detail).chain(&mut record.advice)
        {
            Scrubber::of_process().mask(text, Masking::RESULTS);
        }
        let mut json = Vec::with_capacity(USUAL_SIZE);
        serde_json::to_writer(&mut json, &record).map_err(Error::unavailable)?;
        let json = String::from_utf8(json).map_err(Error::unavailable)?;
        let json = covers.into_iter().try_fold(json, |json, covers| with_member(json, "covers", covers))?;
        let (json, leaf) = salted(json, &record);
        Ok(Self { id: record.id, at: record.at, tenant: record.tenant, task: record.task, json, leaf })
    }

    pub(crate) fn size(&self) -> usize {
        self.json.len()
    }
}
