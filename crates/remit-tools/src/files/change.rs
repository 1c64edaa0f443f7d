//! What a change did, in enough detail to take it back. It is stored in the audit record, as JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, TextDiff};

#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    pub workspace: String,
    #[serde(flatten)]
    pub change: Change,
}

/// A `digest` is of the file as the change left it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(super) enum Change {
    Created {
        path: String,
        digest: String,
        text: Option<String>,
    },
    Edited {
        path: String,
        digest: String,
        hunks: Vec<Hunk>,
    },
    Moved {
        from: String,
        to: String,
    },
    /// With no text it was no text file, or too large, and cannot be brought back.
    Deleted {
        path: String,
        mode: u32,
        text: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Hunk {
    /// Where `new` starts in the changed file, in bytes.
    at: usize,
    old: String,
    new: String,
}

impl Recorded {
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    remit_core::digest(&[bytes])
}

pub(super) fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    // The record is scrubbed, and a few lines of a private key cannot be told from any other base64.
    if [old, new].into_iter().any(super::masked::has_secret_of_several_lines) {
        return vec![Hunk { at: 0, old: old.to_owned(), new: new.to_owned() }];
    }
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    // Patience is usually quicker than Myers on a file that was rewritten or reordered.
    // When time runs out the hunks are larger than they need be, and still right.
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .timeout(Duration::from_millis(200))
        .diff_slices(&old, &new);
    let (mut hunks, mut at) = (Vec::new(), 0);
    for (tag, old_lines, new_lines) in diff.ops().iter().map(|step| step.as_tag_tuple()) {
        let new = new.get(new_lines).unwrap_or_default().concat();
        let length = new.len();
        hunks.extend((tag != DiffTag::Equal).then(|| Hunk {
            at,
            old: old.get(old_lines).unwrap_or_default().concat(),
            new,
        }));
        at += length;
    }
    hunks
}

/// The text as it was before. `None` if the hunks do not fit.
pub(super) fn reverted(text: &str, hunks: &[Hunk]) -> Option<String> {
    let (mut before, mut done) = (String::new(), 0);
    for Hunk { at, old, new } in hunks {
        before.extend([text.get(done..*at)?, old]);
        done = at + new.len();
    }
    Some(before + text.get(done..)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{hunks, reverted};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_edit_can_be_taken_back(old in "[abé\r\n]{0,40}", new in "[abé\r\n]{0,40}") {
            prop_assert_eq!(reverted(&new, &hunks(&old, &new)), Some(old));
        }
    }
}
