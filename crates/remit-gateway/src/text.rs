//! Showing other people's text to a person.

use std::fmt::Write;

/// Spells out control, invisible and direction-changing characters as `\u{…}`, so that text can
/// neither drive a terminal nor hide part of itself.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) {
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
    for character in json.chars() {
        if character != '\n' && is_hidden(character) {
            character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(shown, "\\u{unit:04x}"));
        } else {
            shown.push(character);
        }
    }
    shown
}

fn is_hidden(character: char) -> bool {
    // The standard library escapes whatever Unicode classes as unprintable, except after the first
    // place it lets combining marks be. Fillers and variation selectors draw nothing, yet pass.
    let mut pair = String::from("a");
    pair.push(character);
    let unprintable = !character.is_ascii_graphic() && pair.escape_debug().nth(1) == Some('\\');
    unprintable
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
}
