//! Showing other people's text to a person.

use std::fmt::Write;

/// Spells out control, invisible, direction-changing and look-alike characters as `\u{…}`, so that
/// text can neither drive a terminal, nor hide part of itself, nor pass for other text.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (character, misleads) in marked(text) {
        if misleads {
            let _ = write!(shown, "\\u{{{:x}}}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The same for JSON text, with JSON's own escapes, so that its meaning does not change.
pub fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for (character, misleads) in marked(json) {
        if character != '\n' && misleads {
            character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(shown, "\\u{unit:04x}"));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Each character, and whether it misleads.
///
/// Greek or Cyrillic text is left alone. Such a letter misleads in a word or an address with Latin ones.
pub fn marked(text: &str) -> impl Iterator<Item = (char, bool)> {
    let ends_word = |character: char| character.is_whitespace() || matches!(character, '"' | '\\' | ',');
    text.split_inclusive(ends_word).flat_map(|word| {
        let has_latin = word.bytes().any(|byte| byte.is_ascii_alphabetic());
        word.chars().map(move |one| (one, is_hidden(one) || (has_latin && looks_latin(one))))
    })
}

/// Dotless and script letters, Greek, Cyrillic, Armenian, Cherokee, letter-like signs, Roman numerals,
/// and full-width and mathematical letters.
fn looks_latin(character: char) -> bool {
    matches!(character,
        '\u{131}' | '\u{237}' | '\u{251}' | '\u{261}' | '\u{370}'..='\u{58f}' | '\u{13a0}'..='\u{13ff}'
        | '\u{1d00}'..='\u{1d7f}' | '\u{2100}'..='\u{217f}' | '\u{ff21}'..='\u{ff5a}' | '\u{1d400}'..='\u{1d7ff}')
}

fn is_hidden(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    // The standard library escapes whatever Unicode classes as unprintable, except after the first
    // place it lets combining marks be. Fillers and variation selectors draw nothing, yet pass.
    let pair = String::from_iter(['a', character]);
    pair.escape_debug().nth(1) == Some('\\')
        || matches!(character, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn what_would_not_show_is_spelt_out() {
        assert_eq!(
            visible("a\u{1b}[2J\n\u{202e}\u{200b}\u{e0041}\u{3164}"),
            r"a\u{1b}[2J\u{a}\u{202e}\u{200b}\u{e0041}\u{3164}"
        );
        assert_eq!(visible("\"é\" e\u{301} 日本 \\ 'x'"), "\"é\" e\u{301} 日本 \\ 'x'");
    }

    #[test]
    fn of_ascii_only_the_controls_are_spelt_out() {
        let shown = (0..128).map(char::from).filter(|one| visible(&one.to_string()).len() == 1);
        assert!(shown.eq(' '..='~'));
    }

    #[test]
    fn a_look_alike_is_spelt_out_and_other_scripts_are_not() {
        assert_eq!(visible("p\u{430}y@b.example Привет"), r"p\u{430}y@b.example Привет");
    }
}
