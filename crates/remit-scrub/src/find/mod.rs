//! The searches. Each takes time in proportion to the text, and reads JSON as it was written.

mod contacts;
pub(crate) mod escapes;
mod formats;
mod labelled;
mod look;
mod numbers;
mod placeholders;
mod private_keys;
mod sieve;
mod survey;
mod tokens;
mod urls;

use std::ops::Range;

use crate::held::Held;
use crate::{Masking, Personal};
pub use formats::{FORMATS, Format};
pub(crate) use look::{Look, is_base64};
use survey::{Places, Survey};
pub use tokens::checksum;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// In bytes.
    pub range: Range<usize>,
    /// As its mask names it.
    pub kind: &'static str,
    pub certainty: Certainty,
}

/// How sure it is that a finding is a live secret, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It is personal data, and no secret.
    Personal,
    /// Only its place says so, as after `password=`, or it looks made up.
    Guessed,
    /// It has the form of a token or private key.
    Shaped,
    /// It has a token's form, and the checksum is right.
    Checked,
    Held,
}

impl Finding {
    fn guessed(range: Range<usize>, kind: &'static str) -> Self {
        Self { range, kind, certainty: Certainty::Guessed }
    }

    fn personal(range: Range<usize>, kind: Personal) -> Self {
        Self { range, kind: kind.name(), certainty: Certainty::Personal }
    }
}

/// Enough for a link within JSON within JSON.
const MOST_DECODINGS: usize = 3;

pub(crate) fn all(text: &[u8], held: &Held, masking: Masking) -> Vec<Finding> {
    search(text, held, masking, MOST_DECODINGS)
}

fn search(text: &[u8], held: &Held, masking: Masking, decodings: usize) -> Vec<Finding> {
    let (survey, mut found) = (Survey::of(text), Vec::new());
    held.find(text, &mut found);
    if !masking.is_only_held() {
        tokens::find(text, &survey.tokens, &mut found);
        labelled::find(text, &survey.words, &mut found);
        urls::find(text, &survey.at_signs, &mut found);
        private_keys::find(text, &survey.words, &mut found);
        numbers::find(text, &survey.numbers, masking, &mut found);
        contacts::find(text, &survey.at_signs, masking, &mut found);
    }
    found.iter_mut().for_each(|finding| keep_whole(text, &mut finding.range));
    for stretch in if decodings == 0 { Vec::new() } else { escapes::stretches(text, &survey.escapes) } {
        let encoded = text.part(stretch.clone());
        let mut hidden = search(&escapes::decoded(encoded), held, masking, decodings - 1);
        if !hidden.is_empty() {
            escapes::map_back(encoded, &mut hidden);
        }
        for Finding { range, .. } in &mut hidden {
            *range = stretch.start + range.start..stretch.start + range.end;
        }
        found.append(&mut hidden);
    }
    joined(found)
}

/// A mask must cut neither an escape nor a character in two.
fn keep_whole(text: &[u8], range: &mut Range<usize>) {
    let continues = |byte: u8| byte & 0xc0 == 0x80;
    range.start = escapes::broken_by(text, range.start).map_or(range.start, |escape| escape.end);
    range.end = escapes::broken_by(text, range.end).map_or(range.end, |escape| escape.end);
    range.start = text.run_end(range.start, 3, continues);
    range.end = text.run_end(range.end, 3, continues);
}

/// Findings that overlap become one, of the most certain kind.
fn joined(mut found: Vec<Finding>) -> Vec<Finding> {
    found.retain(|finding| !finding.range.is_empty());
    found.sort_by_key(|finding| finding.range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if next.certainty > kept.certainty {
                (kept.kind, kept.certainty) = (next.kind, next.certainty);
            }
        }
        overlaps
    });
    found
}
