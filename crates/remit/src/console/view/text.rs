//! Other people's text, with all that could mislead in it marked.

use maud::{Markup, html};
use remit_gateway::console::marked;

use crate::console::reply::page_of;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    /// It draws nothing, or steers the text around it.
    Hidden,
    LookAlike,
    RightToLeft,
}

/// A value that has no business having lines.
pub fn line(text: &str) -> Markup {
    html! { bdi dir="ltr" { (with_marks(text, &[])) } }
}

/// For an element that keeps white space.
pub fn block(text: &str) -> Markup {
    with_marks(text, &['\n', '\t'])
}

/// One of Remit's own sentences, which quotes values in backticks and cites decisions.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { code { (line(part)) } } @else { (with_citations(part)) }
        }
    }
}

/// Ids begin with their time, so the end tells them apart.
pub fn short(id: &str) -> &str {
    id.get(id.len().saturating_sub(6)..).unwrap_or(id)
}

/// Whether [`block`] would mark anything as hidden or as a look-alike.
pub fn misleads(text: &str) -> bool {
    marked(text).any(|(character, misleads)| misleads && !matches!(character, '\n' | '\t' | '\r'))
}

fn with_citations(text: &str) -> Markup {
    const LEAD: &str = "decision ";
    const ID_LENGTH: usize = 32;
    let is_id = |(id, _): &(&str, &str)| id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut parts = text.split(LEAD);
    html! {
        (with_marks(parts.next().unwrap_or_default(), &[]))
        @for part in parts {
            @match part.split_at_checked(ID_LENGTH).filter(is_id) {
                Some((id, rest)) => {
                    a href=(page_of("decision", id)) { (LEAD) (short(id)) } (with_marks(rest, &[]))
                }
                None => { (LEAD) (with_marks(part, &[])) }
            }
        }
    }
}

fn with_marks(text: &str, kept: &[char]) -> Markup {
    let code = |character: char| format!("U+{:04X}", u32::from(character));
    html! {
        @for (kind, run) in runs(text, kept) {
            @match kind {
                Kind::Plain => (run),
                Kind::Hidden => {
                    mark.hidden title="Invisible" { (Vec::from_iter(run.chars().map(code)).join(" ")) }
                }
                Kind::LookAlike => @for letter in run.chars() {
                    mark.alike title="Not a plain Latin letter" { (letter) small { (code(letter)) } }
                },
                Kind::RightToLeft => bdi.rtl dir="rtl" title="Reads from right to left" { (run) },
            }
        }
    }
}

fn runs(text: &str, kept: &[char]) -> Vec<(Kind, String)> {
    let mut runs: Vec<(Kind, String)> = Vec::new();
    for (character, misleads) in marked(text) {
        let kind = match misleads && !kept.contains(&character) {
            true if character.is_alphabetic() => Kind::LookAlike,
            true => Kind::Hidden,
            false if is_right_to_left(character) => Kind::RightToLeft,
            false => Kind::Plain,
        };
        // The spaces between such words join them, so that the words keep their order.
        if let (Kind::RightToLeft, [.., (Kind::RightToLeft, words), (Kind::Plain, gap)]) = (kind, &mut *runs)
            && gap.bytes().all(|byte| byte == b' ')
        {
            words.push_str(gap);
            runs.pop();
        }
        match runs.last_mut() {
            Some((last, run)) if *last == kind => run.push(character),
            _ => runs.push((kind, character.into())),
        }
    }
    runs
}

/// The blocks that Unicode keeps for such scripts. Their letters can reorder the digits and signs beside them.
fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'
        | '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}')
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn each_kind_of_misleading_character_has_its_mark() {
        assert_eq!(
            block("p\u{430}y\u{202e}\u{200b}\n\u{5d0} \u{5d1}<").into_string(),
            "p<mark class=\"alike\" title=\"Not a plain Latin letter\">\u{430}<small>U+0430</small></mark>y\
             <mark class=\"hidden\" title=\"Invisible\">U+202E U+200B</mark>\n\
             <bdi class=\"rtl\" dir=\"rtl\" title=\"Reads from right to left\">\u{5d0} \u{5d1}</bdi>&lt;"
        );
    }

    #[test]
    fn no_text_adds_markup_or_keeps_a_hidden_character() {
        let id = "decision 0123456789abcdef0123456789abcdef";
        let pieces = ["<i>", "\"", "`", id, "decision ", "é", "\u{202e}", "\u{5d0}", "a\u{430}", "\n", "\0"];
        for seed in 0..500 {
            let mut random = StdRng::seed_from_u64(seed);
            let text: String =
                (0..12).flat_map(|_| pieces.get(random.random_range(0..11)).copied()).collect();
            for shown in [line(&text), block(&text), prose(&text)].map(Markup::into_string) {
                assert!(!shown.contains("<i>") && !shown.contains(['\u{202e}', '\0']), "{shown}");
            }
        }
    }
}
