//! The words of one result that may be links.
//!
//! Parsing a link costs far more than finding it, and most are never cited. So that waits until it is needed.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memchr::{memchr3, memmem, memrchr2};
use remit_json::{Json, Limits, Node};

use super::key_of;
use crate::flow::knowledge::leaves;
use crate::flow::links;
use crate::flow::vouchers::Key;

/// Of one result: the most links that are remembered, and the most bytes that they may take.
const MOST_LINKS: usize = 128;
const MOST_BYTES: usize = 128 << 10;

pub(crate) struct Passage {
    /// Each as it was written inside a JSON string, and with a space after it.
    words: String,
    count: usize,
    /// The call's arguments in lower case, since a link that repeats them is the model's own. Empty if they
    /// can hold no link.
    pub(super) said: Arc<str>,
    keys: OnceLock<Vec<Key>>,
}

impl Passage {
    /// Structured content often repeats a long text, and is then searched by itself.
    pub fn all_in(json: &[u8], arguments: Option<Node<'_>>) -> Vec<Arc<Self>> {
        let first = words_in(json);
        let Some(last) = first.last() else { return Vec::new() };
        let Some(said) = said_in(arguments) else { return Vec::new() };
        let rest = json.get(last.end..).filter(|_| first.len() == MOST_LINKS).unwrap_or_default();
        let structured = memmem::find(rest, br#""structuredContent":"#).and_then(|at| rest.get(at..));
        let parts = [(json, first)].into_iter().chain(structured.map(|part| (part, words_in(part))));
        let passage = |(json, words): (&[u8], Vec<Range<usize>>)| {
            Self::of(words.into_iter().filter_map(|word| json.get(word)), &said)
        };
        parts.filter_map(passage).collect()
    }

    pub(super) fn of<'w>(words: impl Iterator<Item = &'w [u8]>, said: &Arc<str>) -> Option<Arc<Self>> {
        let mut words = Vec::from_iter(words);
        let count = Some(words.len()).filter(|count| *count > 0)?;
        words.push(b"");
        let words = String::from_utf8(words.join(&b' ')).ok()?;
        Some(Arc::new(Self { words, count, said: Arc::clone(said), keys: OnceLock::new() }))
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.words.split_terminator(' ')
    }

    /// About the memory that it takes once it has its keys.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.words.len() + self.said.len() + self.count * size_of::<Key>()
    }

    pub(super) fn keys(&self) -> &[Key] {
        self.keys.get_or_init(|| {
            let string = Json::parse(format!("\"{}\"", self.words), Limits::OWN).ok();
            let text = string.as_ref().and_then(|string| string.node().as_str()).unwrap_or_default();
            let ends_link = |c: char| c.is_whitespace() || matches!(c, '"' | '\\');
            let words = text.split(ends_link).filter(|word| word.contains("://"));
            let found = words.flat_map(links::links).take(MOST_LINKS);
            found.filter(|link| !self.said.contains(&link.to_lowercase())).filter_map(key_of).collect()
        })
    }
}

impl fmt::Debug for Passage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Passage").finish_non_exhaustive()
    }
}

/// `None` if there is too much to compare links with.
fn said_in(arguments: Option<Node<'_>>) -> Option<Arc<str>> {
    let mut said = Vec::new();
    arguments.into_iter().for_each(|arguments| leaves(arguments, &mut said));
    let said = Some(said.join("\n").to_lowercase()).filter(|said| said.len() <= MOST_BYTES)?;
    // A link has a scheme, or a dot in its host.
    Some(if said.contains(['.', ':']) { said.into() } else { Arc::default() })
}

/// The first words with a scheme's mark in them. None begins or ends within an escape.
fn words_in(json: &[u8]) -> Vec<Range<usize>> {
    let (mut words, mut done, mut room) = (Vec::new(), 0, MOST_BYTES);
    for mark in marks(json) {
        let Some(before) = json.get(done..mark) else { continue };
        let start = done + memrchr2(b' ', b'"', before).map_or(0, |gap| gap + 1);
        done = end_of_word(json, mark);
        // A link that was cut short would not be one that stood there.
        let Some(left) = room.checked_sub(done - start) else { continue };
        room = left;
        words.push(start..done);
        if words.len() == MOST_LINKS {
            break;
        }
    }
    words
}

/// Where there is `://`, however its slashes are written.
fn marks(json: &[u8]) -> impl Iterator<Item = usize> {
    let [mut plain, mut escaped] = ["://", r":\/\/"].map(|mark| memmem::find_iter(json, mark).peekable());
    std::iter::from_fn(move || {
        let next = plain.peek().copied();
        escaped.next_if(|at| next.is_none_or(|next| *at < next)).or_else(|| plain.next())
    })
}

fn end_of_word(json: &[u8], mut at: usize) -> usize {
    while let Some(gap) = json.get(at..).and_then(|rest| memchr3(b' ', b'"', b'\\', rest)) {
        at += gap;
        if !matches!(json.get(at..at + 2), Some([b'\\', b'/' | b'u' | b'b'])) {
            return at;
        }
        at += 2;
    }
    json.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use remit_json::Draft;

    use super::*;

    fn keys(json: &str, arguments: &str) -> Vec<Key> {
        let arguments = Json::parse(arguments, Limits::OWN).unwrap();
        let passages = Passage::all_in(json.as_bytes(), Some(arguments.node()));
        passages.iter().flat_map(|passage| passage.keys()).copied().collect()
    }

    #[test]
    fn a_link_is_the_same_however_json_writes_it() {
        let link = key_of("https://a.example.com/é?x&y").unwrap();
        for json in [
            r#"["see\nhttps://a.example.com/é?x&y\nnow"]"#,
            r#"{"url":"https:\/\/a.example.com\/\u00e9?x\u0026y"}"#,
            r#""{\"url\":\"https://a.example.com/é?x&y\"}""#,
        ] {
            assert_eq!(keys(json, "{}"), [link], "{json}");
            assert_eq!(keys(json, r#"{"q": "HTTPS://a.example.com/é?x&y"}"#), [0; 0], "{json}");
        }
    }

    #[test]
    fn a_long_text_does_not_hide_the_links_of_structured_content() {
        let text = String::from_iter((0..200).map(|n| format!("https://example.com/{n} ")));
        let found =
            keys(&format!(r#"{{"text":"{text}","structuredContent":["https://example.net/"]}}"#), "{}");
        assert_eq!((found.len(), found.last().copied()), (MOST_LINKS + 1, key_of("https://example.net/")));
    }

    proptest! {
        #[test]
        fn the_links_of_written_text_are_those_of_its_words(
            text in r#"(https://|a\.example\.com|b\.io|[ \n\t"\\/:(),é\x08\x01un]){0,40}"#,
        ) {
            let words = text.split([' ', '\n', '\t', '"', '\\']).filter(|word| word.contains("://"));
            let expected = Vec::from_iter(words.flat_map(links::links).filter_map(key_of));
            let json = Draft::from(text.clone()).to_string();
            prop_assert_eq!(&keys(&json, "{}"), &expected);
            prop_assert_eq!(&keys(&json.replace('/', r"\/"), "{}"), &expected);
        }
    }
}
