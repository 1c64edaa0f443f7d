//! What programs and people take for an address.

use url::Url;

/// The text without the characters that hide something, reorder it, or end a line for only some parsers.
pub(super) fn visible(text: &[u8]) -> String {
    let shown = |c: char| match c {
        '\n' | '\t' => Some(c),
        '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}' => None,
        _ => (!c.is_control()).then_some(c),
    };
    let text = String::from_utf8_lossy(text);
    if text.chars().all(|c| shown(c) == Some(c)) {
        return text.into_owned();
    }
    text.chars().filter_map(shown).collect()
}

/// Chinese and Japanese have no spaces, so their punctuation ends a word too.
pub(super) fn ends_word(c: char) -> bool {
    c.is_whitespace() || (!c.is_ascii() && "、。，：；！？（）「」".contains(c))
}

/// Whether some renderer might link part of a word. It errs towards yes: `notes.md` is a host in Moldova.
pub(super) fn looks_like_address(word: &str) -> bool {
    if !word.bytes().any(|byte| matches!(byte, b'.' | b'/' | b'@')) {
        return false;
    }
    let after_dots = || word.split('.').zip(word.split('.').skip(1)).enumerate();
    let is_domain = |(position, (before, after)): (usize, (&str, &str))| {
        let letters = after.chars().take(2).filter(|c| c.is_ascii_alphabetic() || !c.is_ascii());
        let follows_www = before.to_ascii_lowercase().ends_with("www");
        follows_www || (letters.count() == 2 && (position == 0 || !before.is_empty()))
    };
    let numbers = after_dots().filter(|(_, (_, after))| after.starts_with(|c: char| c.is_ascii_digit()));
    let is_mail = word.rfind('@').is_some_and(|at| at > 0 || word.contains('.'));
    word.contains("//") || is_mail || after_dots().any(is_domain) || numbers.count() >= 3
}

/// Whether a person might take a link's text for an address. Any unusual mark before a letter may
/// be drawn like a dot, or hide one.
pub(super) fn reads_as_address(label: &str) -> bool {
    const LETTERS_LIKE_DOTS: [char; 5] = ['\u{660}', '\u{6f0}', '\u{1427}', '\u{a4f8}', '\u{a78f}'];
    let is_plain = |c: char| c.is_alphanumeric() || (c.is_ascii() && c != '.') || "‘’“”«»–—¿¡".contains(c);
    let is_dot = |c: char| c != '.' && (!is_plain(c) || LETTERS_LIKE_DOTS.contains(&c));
    let mut pairs = label.chars().zip(label.chars().skip(1));
    label.split_whitespace().any(looks_like_address)
        || pairs.any(|(c, next)| (is_dot(c) && next.is_ascii_alphabetic()) || (c == '.' && !next.is_ascii()))
}

/// Whether a link's text is its own address, perhaps cut short after the host.
pub(super) fn is_own_address(label: &str, url: &Url) -> bool {
    let label = label.trim().trim_end_matches(['…', '.']);
    let whole = url.as_str();
    let bare = whole.split_once("://").map_or(whole, |(_, bare)| bare);
    let mut forms = [whole, bare, bare.trim_start_matches("www.")].into_iter();
    let path = bare.len().saturating_sub(url.authority().len());
    forms.any(|form| form.starts_with(label) && label.len() + path >= form.len())
}
