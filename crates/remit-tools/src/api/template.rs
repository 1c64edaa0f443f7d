//! A route's path, with holes.

use percent_encoding::percent_decode_str;

#[derive(Clone, Debug)]
pub(super) struct Template {
    pub parts: Vec<Part>,
    /// What follows `?`, as it is sent.
    pub query: String,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    /// As it is sent, and as a lenient router compares it.
    Text { sent: String, folded: String },
    /// One that `spans` may hold several segments.
    Hole { name: String, spans: bool },
}

impl Template {
    pub fn parse(written: &str) -> Result<Self, String> {
        const LONGEST: usize = 2048;
        let (path, query) = written.split_once('?').unwrap_or((written, ""));
        if !path.starts_with('/') || written.len() > LONGEST {
            return Err(format!("a path starts with `/`, and has at most {LONGEST} bytes"));
        }
        if written.contains(|c: char| c.is_control() || c.is_whitespace() || matches!(c, '\\' | '#')) {
            return Err("a path cannot hold a space, a backslash or `#`".into());
        }
        if path.contains("//") || path.split('/').any(|segment| matches!(&*fold(segment), "." | "..")) {
            return Err("a path cannot have an empty, `.` or `..` segment".into());
        }
        if query.contains(['{', '}']) {
            return Err("a hole cannot follow `?`; declare it as a query argument".into());
        }
        let (mut parts, mut rest) = (Vec::new(), path);
        loop {
            let (text, after) =
                rest.split_once('{').map_or((rest, None), |(text, after)| (text, Some(after)));
            if text.contains('}') {
                return Err("a `}` has no `{`".into());
            }
            parts.push(Part::Text { sent: text.to_owned(), folded: fold(text) });
            let Some(after) = after else { return Ok(Self { parts, query: query.to_owned() }) };
            let (hole, after) = after.split_once('}').ok_or("a `{` has no `}`")?;
            let name = hole.strip_prefix('+').unwrap_or(hole);
            if name.is_empty() || name.contains(['{', '/']) {
                return Err(format!("`{{{hole}}}` does not name an argument"));
            }
            parts.push(Part::Hole { name: name.to_owned(), spans: name != hole });
            rest = after;
        }
    }

    pub fn holes(&self) -> impl Iterator<Item = (&str, bool)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Hole { name, spans } => Some((name.as_str(), *spans)),
            Part::Text { .. } => None,
        })
    }

    pub fn let_span(&mut self, hole: &str) {
        for part in &mut self.parts {
            if let Part::Hole { name, spans } = part {
                *spans |= name == hole;
            }
        }
    }

    /// Whether a server could take `path`, which was built from this template, for one of the others:
    /// `/tickets/{id}` must not become `/tickets/export`. One that takes every such path is no rival.
    pub fn has_rival<'a>(&self, path: &str, mut others: impl Iterator<Item = &'a Self>) -> bool {
        let any_path: String = (self.parts.iter())
            .map(|part| match part {
                Part::Text { folded, .. } => folded,
                Part::Hole { .. } => "\0",
            })
            .collect();
        let path = fold(path);
        others.any(|other| other.matches(path.as_bytes()) && !other.matches(any_path.as_bytes()))
    }

    /// Keeps every offset that the parts so far could end at, so nothing backtracks.
    fn matches(&self, path: &[u8]) -> bool {
        let mut ends = vec![0];
        for part in &self.parts {
            let Some(&first) = ends.first() else { return false };
            ends = match part {
                Part::Text { folded, .. } => (ends.into_iter())
                    .filter(|&at| path.get(at..).is_some_and(|rest| rest.starts_with(folded.as_bytes())))
                    .map(|at| at + folded.len())
                    .collect(),
                Part::Hole { spans, .. } => {
                    let (mut starts, mut inside) = (ends.into_iter().peekable(), false);
                    let extend = |(at, &byte): (usize, &u8)| {
                        inside = (starts.next_if_eq(&at).is_some() || inside) && (*spans || byte != b'/');
                        inside.then_some(at + 1)
                    };
                    path.iter().enumerate().skip(first).filter_map(extend).collect()
                }
            };
        }
        ends.last() == Some(&path.len())
    }
}

fn fold(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().to_lowercase()
}

/// Whether a value stays one segment of a path, even behind proxies that each decode it once more.
pub(super) fn is_one_segment(value: &str) -> bool {
    const MOST_DECODINGS: usize = 4;
    let mut text = value.to_owned();
    for _ in 0..MOST_DECODINGS {
        // Servlet containers drop what follows `;`, and Windows drops final dots and spaces.
        let stem = text.split([';', '?', '#']).next().unwrap_or_default();
        let is_dots = stem.chars().all(|c| c == '.' || c.is_whitespace());
        if is_dots || text.contains(|c: char| c.is_control() || matches!(c, '/' | '\\')) {
            return false;
        }
        let decoded = percent_decode_str(&text).decode_utf8_lossy();
        if decoded == text {
            return true;
        }
        text = decoded.into_owned();
    }
    false
}
