//! Finding links, addresses and accounts in prose.

use std::collections::BTreeSet;

use linkify::{LinkFinder, LinkKind};

/// Top-level domains that far more often end a file's name.
const FILE_ENDINGS: [&str; 14] =
    ["cc", "java", "md", "ml", "mov", "pl", "pm", "ps", "py", "rs", "sh", "so", "tf", "zip"];

/// The links that stand in a text as a person would read it.
pub(super) fn links(text: &str) -> impl Iterator<Item = &str> {
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false);
    let is_part_of_address =
        |link: &linkify::Link<'_>| text.get(link.end()..).is_some_and(|after| after.starts_with('@'));
    let found = finder.links(text).filter(move |link| !is_part_of_address(link));
    found.map(|link| unquoted(link.as_str())).filter(|link| is_link(link))
}

pub(super) fn addresses(text: &str) -> impl Iterator<Item = &str> {
    LinkFinder::new().kinds(&[LinkKind::Email]).links(text).map(|link| unquoted(link.as_str()))
}

/// The standards allow these in an address, but around one in prose they are quotes and emphasis.
fn unquoted(found: &str) -> &str {
    found.trim_matches(|c: char| matches!(c, '\'' | '`' | '*') || !(c.is_ascii() || c.is_alphanumeric()))
}

/// Runs of letters and digits that hold both, and valid IBANs written in groups.
pub(super) fn accounts(text: &str) -> Vec<String> {
    const SHORTEST: usize = 8;
    const MOST_GROUPS: usize = 9;
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_mixed =
        |word: &str| word.contains(char::is_alphabetic) && word.contains(|c: char| c.is_ascii_digit());
    let mut found = Vec::new();
    for (position, word) in words.iter().enumerate().filter(|(_, word)| is_mixed(word)) {
        found.extend((word.len() >= SHORTEST).then(|| (*word).to_owned()));
        let mut joined = String::new();
        for group in words.iter().skip(position).take(MOST_GROUPS).take_while(|group| group.len() <= 4) {
            joined += &group.to_ascii_uppercase();
            found.extend(joined.parse::<iban::Iban>().is_ok().then(|| joined.clone()));
        }
    }
    found
}

fn is_link(found: &str) -> bool {
    let (host, has_path) = found.split_once(['/', '?', '#']).map_or((found, false), |(host, _)| (host, true));
    let host = host.split(':').next().unwrap_or(host).to_lowercase();
    let ends_like_a_file = FILE_ENDINGS.iter().any(|ending| host.rsplit('.').next() == Some(ending));
    found.contains("://")
        || host.starts_with("www.")
        || (psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known())
            && (has_path || !ends_like_a_file))
}

/// Everything that some program which shows the text might follow. A renderer undoes HTML and
/// Markdown escapes first, and a browser accepts far more than prose does.
pub(super) fn followable(text: &str) -> BTreeSet<String> {
    followable_but(text, |_, _| false)
}

/// The same for a source file, in which `user.id` is no host. Any form that a renderer loads still counts.
pub(super) fn followable_in_source(text: &str) -> BTreeSet<String> {
    followable_but(text, |before, link| {
        !link.contains("://")
            && !link.to_ascii_lowercase().starts_with("www.")
            && !before.trim_end_matches(['\t', '\n', '\r']).ends_with(['/', '\\', ':'])
    })
}

/// `is_passed_over` gets the text before a link, and the link.
fn followable_but(text: &str, is_passed_over: fn(&str, &str) -> bool) -> BTreeSet<String> {
    const MOST_PUNCTUATION: usize = 4;
    const LONGEST_TAIL: usize = 64;
    let unescaped = without_markdown_escapes(&htmlize::unescape(text));
    let mut found = BTreeSet::new();
    for version in [text].into_iter().chain((unescaped != text).then_some(unescaped.as_str())) {
        let mut rest = version;
        for link in links(version) {
            let Some((before, after)) = rest.split_once(link) else { continue };
            // In `a.example'.evil.test` prose ends the link at the quote, and a browser does not.
            let goes_on = |c: &char| !c.is_whitespace() && !")><]\"|,".contains(*c);
            let mut tail: String = after.chars().take_while(goes_on).take(LONGEST_TAIL).collect();
            if tail.chars().count() == LONGEST_TAIL {
                // The space keeps a link that was cut short from parsing as one that someone vouched for.
                tail += " …";
            }
            let goes_further =
                tail.contains(char::is_alphanumeric) || tail.chars().count() > MOST_PUNCTUATION;
            let whole = if goes_further { format!("{link}{tail}") } else { link.to_owned() };
            found.extend((!is_passed_over(before, link)).then_some(whole));
            found.extend(leftover(before));
            rest = after;
        }
        found.extend(leftover(rest));
    }
    found
}

fn without_markdown_escapes(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let is_escape = after.starts_with(|c: char| c.is_ascii_punctuation());
        plain.extend([before, if is_escape { "" } else { "\\" }]);
        rest = after;
    }
    plain + rest
}

/// What a browser follows and no link finder sees, such as `http:host`, `(//host` or a numeric host.
fn leftover(text: &str) -> Option<String> {
    let mut dense = ['\t', '\n', '\r'].into_iter().fold(text.replace('\\', "/"), |text, gap| {
        if text.contains(gap) { text.split(gap).collect() } else { text }
    });
    dense.make_ascii_lowercase();
    // An attribute's value may have spaces before and after its quote.
    let dense =
        Vec::from_iter(dense.split('=').map(|piece| piece.trim_start_matches([' ', '\x0c', '"', '\''])))
            .join("=");
    let openings =
        ["http:", "https:", "ftp:", "javascript:", "mailto:", "(//", "( //", "<//", "=//", "]: //", "]://"];
    // `contains` is many times as fast as `match_indices`.
    openings.into_iter().filter(|opening| dense.contains(opening)).find_map(|opening| {
        let mut tails = dense.match_indices(opening).filter_map(|(at, _)| dense.get(at + opening.len()..));
        let tail = tails.find(|tail| tail.starts_with(|c: char| !c.is_whitespace()))?;
        // The space keeps it from ever parsing as a link that someone vouched for.
        Some(format!("{opening} {}", tail.split(' ').next()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_file_names_hold_no_links() {
        let text = "See notes.md, report.docx and main.rs, e.g. v1.2.3; mail ann.lee@example.com. // done\nHTTP: fine";
        assert_eq!(followable(text), BTreeSet::new());
    }

    #[test]
    fn a_link_is_found_as_written() {
        let text = "Read https://a.example.com/x?y=1, [this](www.b.test) or “c.example.com/d”.";
        assert_eq!(
            Vec::from_iter(followable(text)),
            ["c.example.com/d", "https://a.example.com/x?y=1", "www.b.test"]
        );
    }

    #[test]
    fn a_disguised_link_is_still_something_to_vouch_for() {
        let disguises = [
            "![](//evil.test/a)",
            "<img src=\"//evil.test\">",
            "<img src = ' //evil.test'>",
            "[x]: //evil.test",
            "http:evil.test",
            "h&#116;tps&colon;//evil.test",
            "https\\://evil\\.test",
            "<a href=\"ht\ntp:/\\evil.test\">",
            "http://3221225985/",
            "https://ok.example.com'.evil.test",
        ];
        for text in disguises {
            for found in [followable(text), followable_in_source(text)] {
                assert!(found.iter().any(|link| link != "https://ok.example.com"), "{text}");
            }
        }
    }

    #[test]
    fn in_a_source_file_a_member_is_no_link() {
        let source = "if user.id:\n    self.name = os.name\n";
        assert!(!followable(source).is_empty() && followable_in_source(source).is_empty());
        for text in ["<img src= \"//a.example.com/x\">", "www.example.com", "# https://example.com"] {
            assert!(!followable_in_source(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn an_address_in_quotes_is_the_address() {
        let text = "Mail 'ann@example.com', `bo@example.com` or “o'neil@example.com”.";
        assert_eq!(
            Vec::from_iter(addresses(text)),
            ["ann@example.com", "bo@example.com", "o'neil@example.com"]
        );
    }

    #[test]
    fn an_iban_in_groups_counts_only_if_its_checksum_holds() {
        assert_eq!(accounts("pay DE89 3704 0044 0532 0130 00 now"), ["DE89370400440532013000"]);
        assert!(accounts("pay DE88 3704 0044 0532 0130 00 or 123456789").is_empty());
    }
}
