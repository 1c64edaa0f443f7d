//! The text that a person typed, and what it names.

use serde::{Deserialize, Serialize};

use crate::Kind;

/// The latest turns, one after another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Typed(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mention {
    /// An ordinary word. An outsider who calls a channel "summary" must not be named by every request
    /// for one, so this names no reader outside the tenant.
    Plain,
    /// Written as a name is: in quotes, after `#` or `@`, with a capital in mid-sentence, or with a
    /// digit or punctuation in it.
    Marked,
}

const MOST_BYTES: usize = 64 << 10;
const QUOTES: [char; 9] = ['"', '\'', '`', '‘', '’', '“', '”', '«', '»'];

impl Typed {
    pub fn add(&mut self, turn: &str) {
        self.0.extend([turn, "\n"]);
        if let Some(excess) = self.0.len().checked_sub(MOST_BYTES) {
            // Cut at a space, or the end of a word would become a word.
            let space = self.0.bytes().skip(excess).position(|byte| byte.is_ascii_whitespace());
            self.0.drain(..space.map_or(self.0.len(), |space| excess + space));
        }
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    /// Whether a text is a whole passage that the person set apart, in quotes or after a colon. A
    /// request has few of those, where the parts of its sentences could spell out anything.
    pub fn dictates(&self, text: &str) -> bool {
        let is_set_apart = |(start, _)| {
            let (before, rest) = self.0.split_at_checked(start)?;
            let after = rest.get(text.len()..)?.trim_start_matches(['.', ',']);
            let is_edge = |outwards: Option<char>| !outwards.is_some_and(char::is_alphanumeric);
            let opens = before.strip_suffix(QUOTES).is_some_and(|before| is_edge(before.chars().next_back()));
            let closes = after.strip_prefix(QUOTES).is_some_and(|after| is_edge(after.chars().next()));
            let after_colon = before.trim_end().ends_with(':') && before.ends_with(char::is_whitespace);
            Some(
                (opens && closes) || (after_colon && after.trim_start_matches([' ', '\r']).starts_with('\n')),
            )
        };
        text.trim() == text && self.0.match_indices(text).any(|found| is_set_apart(found) == Some(true))
    }

    /// How a whole value stands in the text.
    pub fn mention(&self, kind: Kind, value: &str) -> Option<Mention> {
        if value.len() >= self.0.len() || !value.contains(char::is_alphanumeric) || is_bare_number(value) {
            return None;
        }
        let folded;
        let (text, value) = match kind {
            Kind::Id | Kind::Path | Kind::Ref => (self.0.as_str(), value),
            _ => {
                folded = (self.0.to_ascii_lowercase(), value.to_ascii_lowercase());
                (folded.0.as_str(), folded.1.as_str())
            }
        };
        text.match_indices(value).filter_map(|(start, _)| self.mention_at(start, value.len())).max()
    }

    fn mention_at(&self, start: usize, length: usize) -> Option<Mention> {
        let (before, rest) = self.0.split_at_checked(start)?;
        let (word, after) = rest.split_at_checked(length)?;
        if continues(before.chars().rev()) || continues(after.chars()) || before.ends_with(['/', '.', '\\']) {
            return None;
        }
        let opens_sentence =
            before.trim_end_matches(' ').chars().next_back().is_none_or(|last| ".!?:\n-*".contains(last));
        let marked = (before.ends_with(QUOTES) && after.trim_start_matches([',', '.']).starts_with(QUOTES))
            || before.ends_with(['#', '@'])
            || (word.starts_with(char::is_uppercase) && !opens_sentence && word != "I")
            || word.contains(|c: char| !c.is_alphabetic() && c != ' ' && !QUOTES.contains(&c));
        Some(if marked { Mention::Marked } else { Mention::Plain })
    }
}

/// Whether the text goes on as part of the same value: `bob` is not in `bobby` or `bob@example.com`.
fn continues(mut outwards: impl Iterator<Item = char>) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    match outwards.next() {
        Some('.' | '-' | '/' | '\\' | '@' | '#' | '+') => outwards.next().is_some_and(in_word),
        next => next.is_some_and(in_word),
    }
}

/// "June 13" must not name file 13.
fn is_bare_number(value: &str) -> bool {
    crate::kind::number(value.trim_matches(|c: char| !c.is_alphanumeric())).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_values_are_named() {
        let mut typed = Typed::default();
        typed.add(
            "Send Alice's summary of June 13 to #ops, cc bob@example.com. See 'q3 plan' and /srv/a.txt.",
        );
        let mention = |value| typed.mention(Kind::Name, value);
        for marked in ["alice", "ops", "q3 plan", "/srv/a.txt"] {
            assert_eq!(mention(marked), Some(Mention::Marked), "{marked}");
        }
        for plain in ["send", "summary"] {
            assert_eq!(mention(plain), Some(Mention::Plain), "{plain}");
        }
        for absent in ["13", "ali", "bob", "example.com", "a.txt", "/srv", "srv/a.txt", ",", ""] {
            assert_eq!(mention(absent), None, "{absent}");
        }
    }

    #[test]
    fn only_a_whole_passage_is_dictated() {
        let mut typed = Typed::default();
        typed.add("Post 'Lunch is here' if it's Ann's turn, and tell the winner: Well done, you!");
        assert!(typed.dictates("Lunch is here") && typed.dictates("Well done, you!"));
        for part in ["Lunch is", "lunch is here", "s Ann", "winner", "Well done", " Well done, you!"] {
            assert!(!typed.dictates(part), "{part}");
        }
    }

    #[test]
    fn cutting_a_long_text_makes_no_new_word() {
        let mut typed = Typed::default();
        typed.add(&format!("notevil {}", "é ".repeat(MOST_BYTES / 3 - 1)));
        assert!(typed.0.len() <= MOST_BYTES && !typed.contains("vil"));
    }
}
