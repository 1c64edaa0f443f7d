//! Putting real values back where their masks stand, so that writing a masked file back loses nothing.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::mask::{Edit, masks};
use crate::{Masking, Personal, Scrubber};

/// Each has the mask, and is worded for the model.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrestorable {
    /// The original does not hold its value, or holds it in several spellings.
    #[error(
        "{0} stands for a hidden value, which can only stay in the file that holds it, as often as it is there"
    )]
    Unknown(String),
    #[error(
        "{0} stands for a hidden value, which this change would uncover. Keep the name or text around it"
    )]
    Uncovered(String),
}

const ON_REQUEST: [Personal; 4] = [Personal::Iban, Personal::Phone, Personal::Email, Personal::Address];

fn names(mask: &str, kind: Personal) -> bool {
    mask.split(':').nth(1) == Some(kind.name())
}

impl Scrubber {
    /// `edited` with each mask replaced by what it stands for in `original`. A value can thus stay in
    /// the text that it came from, and go nowhere else. A mask that `original` has as text stays text.
    pub fn restore<'a>(&self, edited: &'a str, original: &str) -> Result<Cow<'a, str>, Unrestorable> {
        let wanted = Vec::from_iter(masks(edited));
        if wanted.is_empty() {
            return Ok(Cow::Borrowed(edited));
        }
        let known = self.spellings(original);
        let mut uses: HashMap<&str, (usize, usize)> = HashMap::new();
        for mask in wanted.iter().filter_map(|range| edited.get(range.clone())) {
            uses.entry(mask).or_default().0 += 1;
        }
        let (mut out, mut done) = (String::with_capacity(edited.len()), 0);
        let mut restored = Vec::new();
        for range in wanted {
            let mask = edited.get(range.clone()).unwrap_or_default();
            let (total, seen) = uses.entry(mask).or_default();
            // Where one value has several spellings, only their order tells which is which.
            let spelling = known.get(mask).and_then(|all| match all.is_uniform {
                true => all.in_order.first(),
                false => all.in_order.get(*seen).filter(|_| *total == all.in_order.len()),
            });
            let (value, quote) = spelling.ok_or_else(|| Unrestorable::Unknown(mask.to_owned()))?;
            *seen += 1;
            let before = edited.get(done..range.start).unwrap_or_default();
            let unquoted = before.strip_suffix(quote.as_str());
            let unquoted =
                unquoted.filter(|_| edited.get(range.end..).is_some_and(|rest| rest.starts_with(quote)));
            out.extend([unquoted.unwrap_or(before), value]);
            restored.extend((*value != mask).then_some((out.len() - value.len()..out.len(), mask)));
            done = range.end + unquoted.map_or(0, |_| quote.len());
        }
        out += edited.get(done..).unwrap_or_default();
        // A value that only its label gives away would show at the next read, if the label were gone.
        let hidden = [Masking::RESULTS, Masking::ALL].map(|masking| self.edits(out.as_bytes(), masking));
        for (value, mask) in restored {
            let is_asked_for = ON_REQUEST.iter().any(|kind| names(mask, *kind));
            let [usually, at_most] = &hidden;
            let hidden = if is_asked_for { at_most } else { usually };
            let nearest = hidden.get(hidden.partition_point(|edit| edit.range.end < value.end));
            if nearest.is_none_or(|edit| edit.range.start > value.start) {
                return Err(Unrestorable::Uncovered(mask.to_owned()));
            }
        }
        Ok(Cow::Owned(out))
    }

    /// How the text must have been masked from which `excerpt` was copied.
    pub fn masking_behind(&self, excerpt: &str) -> Masking {
        let in_clear = self.find(excerpt, Masking::RESULTS);
        let was_masked = |kind: &Personal| match Masking::RESULTS.has(*kind) {
            true => in_clear.iter().all(|found| found.kind != kind.name()),
            false => masks(excerpt).filter_map(|range| excerpt.get(range)).any(|mask| names(mask, *kind)),
        };
        Personal::ALL.into_iter().filter(was_masked).collect()
    }

    fn spellings<'a>(&self, original: &'a str) -> HashMap<String, Spellings<'a>> {
        let mut known = HashMap::new();
        // Findings that overlap are joined, so what a mask covers depends on what else was masked.
        let each_alone = ON_REQUEST.map(|kind| Masking::RESULTS.and(kind));
        for masking in [Masking::RESULTS, Masking::SECRETS, Masking::ALL].into_iter().chain(each_alone) {
            let mut found: HashMap<String, Spellings<'a>> = HashMap::new();
            for Edit { range, mask, quote } in self.edits(original.as_bytes(), masking) {
                original
                    .get(range)
                    .into_iter()
                    .for_each(|value| found.entry(mask.clone()).or_default().add(value, &quote));
            }
            found.extend(known);
            known = found;
        }
        for mask in masks(original).filter_map(|range| original.get(range)) {
            known
                .entry(mask.to_owned())
                .or_insert_with(|| Spellings { in_order: vec![(mask, String::new())], is_uniform: true });
        }
        known
    }
}

#[derive(Default)]
struct Spellings<'a> {
    /// Each with the quote that masking put around it.
    in_order: Vec<(&'a str, String)>,
    is_uniform: bool,
}

impl<'a> Spellings<'a> {
    fn add(&mut self, value: &'a str, quote: &str) {
        let spelling = (value, quote.to_owned());
        self.is_uniform = self.in_order.first().is_none_or(|first| self.is_uniform && *first == spelling);
        self.in_order.push(spelling);
    }
}
