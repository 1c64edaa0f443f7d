//! The text that the tools return. The upstream and the load generator each work it out from the call.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

pub const SMALL: usize = 200;
pub const LARGE: usize = 100_000;
pub const HUGE: usize = 1_000_000;
pub const FOOTER: Footer = Footer { text: "\n\n(end)", escaped: "\\n\\n(end)" };
/// How far apart the places are at which a result can start or end.
const STEP: usize = 8;

pub struct Footer {
    pub text: &'static str,
    pub escaped: &'static str,
}

/// A heading that names the ticket, so that no cache can answer, and a stretch of text that starts somewhere
/// else for each ticket. The footer follows.
pub struct Payload<'t> {
    /// Needs no escaping.
    pub heading: String,
    pub text: &'t str,
    /// `text` as it stands inside a JSON string.
    pub escaped: &'t str,
}

/// Escaped in advance, so that a reply costs the upstream one copy and its reader one comparison.
pub struct Text {
    pub name: String,
    text: String,
    escaped: String,
    /// The same places in `text` and in `escaped`.
    cuts: Vec<(usize, usize)>,
    /// How many of them are in the first copy. A result that passes its end goes on from the start.
    starts: usize,
}

impl Text {
    pub fn new(name: &str, content: &str) -> Result<Self> {
        ensure!(content.len() >= SMALL, "the text {name} is shorter than {SMALL} bytes");
        let mut text = content.repeat(HUGE.div_ceil(content.len()) + 2);
        text.truncate(text.ceil_char_boundary(content.len() + HUGE + STEP));
        let (mut escaped, mut cuts, mut from) = (String::new(), Vec::new(), 0);
        while let Some(piece) =
            text.get(from..text.ceil_char_boundary(from + STEP)).filter(|piece| !piece.is_empty())
        {
            cuts.push((from, escaped.len()));
            escaped += &escape(piece);
            from += piece.len();
        }
        let starts = cuts.partition_point(|&(start, _)| start < content.len());
        Ok(Self { name: name.into(), text, escaped, cuts, starts })
    }

    pub fn payload(&self, ticket: u64, bytes: usize) -> Result<Payload<'_>> {
        let heading = format!("Ticket {ticket}: ");
        let stretch = bytes
            .checked_sub(heading.len() + FOOTER.text.len())
            .and_then(|bytes| self.stretch(ticket, bytes));
        let (text, escaped) = stretch.context("the text ran out")?;
        Ok(Payload { heading, text, escaped })
    }

    fn stretch(&self, ticket: u64, bytes: usize) -> Option<(&str, &str)> {
        let cuts = self.cuts.get(scatter(ticket, self.starts)..)?;
        let (from, escaped_from) = *cuts.first()?;
        let (to, escaped_to) = *cuts.get(cuts.partition_point(|&(start, _)| start <= from + bytes) - 1)?;
        Some((self.text.get(from..to)?, self.escaped.get(escaped_from..escaped_to)?))
    }
}

/// One of `choices`. Tickets in a row get different ones, since the factor is a prime.
pub fn scatter(ticket: u64, choices: usize) -> usize {
    (ticket as usize).wrapping_mul(0x9e37_79b1) % choices
}

/// As it stands inside a JSON string.
pub fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
}

/// The files with this extension in or under each path, joined in the order of their names.
pub fn read_all(paths: &[PathBuf], extension: &str) -> Result<String> {
    let mut all = String::new();
    for path in paths {
        if path.is_dir() {
            let mut entries =
                fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            entries.retain(|entry| !entry.ends_with("tests"));
            entries.sort();
            all += &read_all(&entries, extension)?;
        } else if path.extension().is_some_and(|found| found == extension) {
            all += &read(path)?;
        }
    }
    Ok(all)
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {path:?} as UTF-8"))
}

#[test]
fn payloads_have_their_size_differ_and_are_escaped_as_json() {
    let content: String = (0..400).map(|line| format!("\"café\" \\ €{line}\n")).collect();
    let source = Text::new("test", &content).unwrap();
    for bytes in [SMALL, LARGE, HUGE] {
        let mut seen = std::collections::HashSet::new();
        for ticket in (0..5).chain([u64::MAX]) {
            let Payload { heading, text, escaped } = source.payload(ticket, bytes).unwrap();
            assert!((bytes - 2 * STEP..=bytes).contains(&(heading.len() + text.len() + FOOTER.text.len())));
            assert_eq!(serde_json::to_string(text).unwrap(), format!("\"{escaped}\""));
            assert!(seen.insert(text));
        }
    }
}
