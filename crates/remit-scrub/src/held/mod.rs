//! The secrets that Remit holds.

mod forms;
mod index;

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use ring::digest::{SHA256, digest};
use secrecy::{ExposeSecret, SecretSlice};

use crate::find::{Certainty, Finding, Look};
use index::{Index, Place};

/// In bytes.
pub const SHORTEST_SECRET: usize = 8;
/// Everybody knows these passwords, and ordinary text is full of them.
const DEFAULTS: [&str; 3] = ["password", "postgres", "changeme"];

/// Whether it could be a word of ordinary text, which holding it would mask for every caller.
pub fn is_word(text: &str) -> bool {
    const LONGEST: usize = 12;
    text.len() <= LONGEST
        && text.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (text.bytes().all(|byte| byte.is_ascii_uppercase())
            || text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()))
}

#[derive(Default)]
pub(crate) struct Held {
    /// By the secret's hash: when it lapses, if ever.
    lapses: HashMap<Id, Option<Instant>>,
    forms: Vec<Form>,
    long: Index<8>,
    short: Index<4>,
    /// The forms that have a line break in them.
    of_several_lines: Vec<usize>,
    /// How many secrets were left by the last sweep.
    swept: usize,
}

type Id = [u8; 32];

struct Form {
    secret: Id,
    text: SecretSlice<u8>,
}

impl Form {
    fn bytes(&self) -> &[u8] {
        self.text.expose_secret()
    }
}

impl Held {
    pub fn add(&mut self, secret: &str, until: Option<Instant>) {
        if secret.len() < SHORTEST_SECRET || DEFAULTS.iter().any(|word| word.eq_ignore_ascii_case(secret)) {
            return;
        }
        let id = digest(&SHA256, secret.as_bytes()).as_ref().try_into().unwrap_or_default();
        if let Some(lapse) = self.lapses.get_mut(&id) {
            *lapse = lapse.zip(until).map(|(old, new)| old.max(new));
            return;
        }
        // Sweeping only when the count has doubled keeps the average cost of adding constant.
        if self.lapses.len() >= 2 * self.swept.max(32) {
            self.sweep();
        }
        self.lapses.insert(id, until);
        forms::of(secret).into_iter().for_each(|text| self.index(Form { secret: id, text: text.into() }));
    }

    fn index(&mut self, form: Form) {
        let number = self.forms.len();
        match form.bytes() {
            long if long.len() >= Index::<8>::WINDOW => self.long.add(number as u32, long),
            short => self.short.add(number as u32, short),
        }
        self.of_several_lines.extend(form.bytes().contains(&b'\n').then_some(number));
        self.forms.push(form);
    }

    fn sweep(&mut self) {
        let (now, before) = (Instant::now(), self.lapses.len());
        self.lapses.retain(|_, lapse| lapse.is_none_or(|lapse| now < lapse));
        if self.lapses.len() < before {
            let old = std::mem::take(self);
            old.forms
                .into_iter()
                .filter(|form| old.lapses.contains_key(&form.secret))
                .for_each(|form| self.index(form));
            self.lapses = old.lapses;
        }
        self.swept = self.lapses.len();
    }

    pub fn find(&self, text: &[u8], found: &mut Vec<Finding>) {
        let mut check = |at: usize, place: Place| {
            let Some(form) = self.forms.get(place.string as usize) else { return };
            let Some(range) = extent(text, at, form.bytes(), place.offset as usize) else { return };
            if self
                .lapses
                .get(&form.secret)
                .is_some_and(|lapse| lapse.is_none_or(|lapse| Instant::now() < lapse))
            {
                found.push(Finding { range, kind: "secret", certainty: Certainty::Held });
            }
        };
        self.long.candidates(text, &mut check);
        self.short.candidates(text, &mut check);
    }

    /// Whether the text, which ends a line, ends with the first lines of a secret.
    pub fn runs_on(&self, text: &[u8]) -> bool {
        self.of_several_lines.iter().filter_map(|number| self.forms.get(*number)).any(|form| {
            memchr::memchr_iter(b'\n', form.bytes()).any(|end| text.ends_with(form.bytes().part(0..end + 1)))
        })
    }
}

/// Where `form` lies, if its byte `offset` is at `at`. Line breaks are passed over, as in wrapped base64.
fn extent(text: &[u8], at: usize, form: &[u8], offset: usize) -> Option<Range<usize>> {
    const BREAKS: [&[u8]; 6] = [b"\r\n", b"\n", br"\\r\\n", br"\\n", br"\r\n", br"\n"];
    let (head, tail) = form.split_at_checked(offset)?;
    let (mut start, mut end) = (at, at);
    for byte in tail {
        if !text.get(end)?.eq_ignore_ascii_case(byte) {
            end += BREAKS.iter().find(|gap| text.onward(end).starts_with(gap))?.len();
            text.get(end).filter(|next| next.eq_ignore_ascii_case(byte))?;
        }
        end += 1;
    }
    let mut head = head;
    while let Some((byte, rest)) = head.split_last() {
        let gap = BREAKS.iter().find(|gap| text.part(0..start).ends_with(gap));
        // An escaped break ends in a letter, which may also be the form's next.
        let is_own =
            |gap: &[u8]| head.last_chunk::<2>().is_some_and(|two| gap.ends_with(two)) || *byte == b'\n';
        start = start.checked_sub(1 + gap.filter(|gap| !is_own(gap)).map_or(0, |gap| gap.len()))?;
        text.get(start).filter(|next| next.eq_ignore_ascii_case(byte))?;
        head = rest;
    }
    Some(start..end)
}
