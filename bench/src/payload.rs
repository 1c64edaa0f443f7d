//! The text that the tools return. The upstream and the load generator each work it out from the call.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use clap::ValueEnum;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

const PROSE_BYTES: usize = 1 << 20;
const WORDS: &str = "\
    the the the a a of of to to and and in is it that for on was with we you I my our your not but have \
    has had this from at as by be are were will would could please thanks order invoice parcel delivery \
    account customer refund address printer screen update error message support morning yesterday week \
    Monday Friday March October arrived missing damaged replaced charged twice again still never already \
    before after because although when where which called wrote asked tried opened closed restarted sent \
    received expected promised warehouse courier receipt warranty subscription settings report meeting \
    colleague manager office number line page copy attached below above wrong correct late urgent small \
    it's doesn't can't we've follow-up (again) and/or café naïve résumé Zürich São Málaga façade Zoë — €";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Size {
    /// A result of 200 bytes
    Small,
    /// A result of 100,000 bytes
    Large,
}

impl Size {
    pub const ALL: [Self; 2] = [Self::Small, Self::Large];

    pub fn tool(self) -> &'static str {
        match self {
            Self::Small => "get_small",
            Self::Large => "get_large",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Small => "200 B",
            Self::Large => "100 KB",
        }
    }

    const fn bytes(self) -> usize {
        match self {
            Self::Small => 200,
            Self::Large => 100_000,
        }
    }
}

/// A heading that names the ticket, so that no cache can answer, and a stretch of prose that starts
/// somewhere else for each ticket. It ends with the last whole word that fits the size.
pub struct Payload {
    /// Needs no escaping.
    pub heading: String,
    pub text: &'static str,
    /// `text` as it stands inside a JSON string.
    pub escaped: &'static str,
}

impl Payload {
    pub fn of(ticket: u64, size: Size) -> Result<Self> {
        let heading = format!("Ticket {ticket}: ");
        let (text, escaped) =
            PROSE.stretch(ticket, size.bytes() - heading.len()).context("the prose ran out")?;
        Ok(Self { heading, text, escaped })
    }
}

static PROSE: LazyLock<Prose> = LazyLock::new(Prose::generate);

/// Escaped in advance, so that a reply costs the upstream one copy and its reader one comparison.
#[derive(Default)]
struct Prose {
    text: String,
    escaped: String,
    /// Where each word starts, in `text` and in `escaped`.
    words: Vec<(usize, usize)>,
    /// How many words leave room for a large result after them.
    starts: usize,
}

impl Prose {
    fn generate() -> Self {
        let vocabulary: Vec<&str> = WORDS.split(' ').collect();
        let mut random = StdRng::seed_from_u64(1);
        let mut prose = Self::default();
        while prose.text.len() < PROSE_BYTES + Size::Large.bytes() {
            let word = vocabulary.choose(&mut random).unwrap_or(&"");
            let word = match random.random_range(0..100) {
                0 => format!("\"{word}\" "),
                1 => format!("{} ", random.random_range(1..10_000)),
                2 => format!("{word}.\n\n"),
                3..=5 => format!("{word}.\n"),
                6..=9 => format!("{word}. "),
                10..=15 => format!("{word}, "),
                _ => format!("{word} "),
            };
            prose.words.push((prose.text.len(), prose.escaped.len()));
            prose.text += &word;
            prose.escaped += &word.replace('"', "\\\"").replace('\n', "\\n");
        }
        prose.starts = prose.words.partition_point(|&(start, _)| start < PROSE_BYTES);
        prose
    }

    fn stretch(&self, ticket: u64, bytes: usize) -> Option<(&str, &str)> {
        const SCATTER: usize = 0x9e37_79b1;
        let words = self.words.get((ticket as usize).wrapping_mul(SCATTER) % self.starts..)?;
        let (from, escaped_from) = *words.first()?;
        let (to, escaped_to) = *words.get(words.partition_point(|&(start, _)| start <= from + bytes) - 1)?;
        Some((self.text.get(from..to)?, self.escaped.get(escaped_from..escaped_to)?))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn payloads_have_their_size_differ_and_are_escaped_as_json() {
        for size in Size::ALL {
            let mut seen = HashSet::new();
            for ticket in (0..50).chain([u64::MAX]) {
                let Payload { heading, text, escaped } = Payload::of(ticket, size).unwrap();
                assert!((size.bytes() - 16..=size.bytes()).contains(&(heading.len() + text.len())));
                assert_eq!(serde_json::to_string(text).unwrap(), format!("\"{escaped}\""));
                assert!(seen.insert(text));
            }
        }
        assert!(
            ['\n', '"', 'é'].iter().all(|&mark| Payload::of(1, Size::Large).unwrap().text.contains(mark))
        );
    }
}
