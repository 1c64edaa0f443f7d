//! Typed text, links in content, patterns, audience entries and members.

mod growth;
mod laws;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::{Tally, seeded};

/// Mostly the pieces given, which are split at `|`, and now and then any character.
fn made_of(pieces: &'static str, most: usize) -> impl Strategy<Value = Vec<String>> {
    let piece = select(Vec::from_iter(pieces.split('|'))).prop_map(String::from);
    vec(prop_oneof![12 => piece, 1 => any::<char>().prop_map(String::from)], 0..most)
}

fn text_of(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    made_of(pieces, most).prop_map(|pieces| pieces.concat())
}

const PROSE: &str = " | | | |\n|.|,|:|'|\"|“|”|#|@|/|\\|-|(|)|<|>|[|]|=|&#116;|&colon;|Ann|ann|İ|é|13|q3|DE89|3704|\
                     a.example.com|b@example.com|www.|.md|http:|https://|//|%2e|?x=1";

#[test]
fn p4_typed_text_names_only_what_stands_in_it() {
    let tally = Tally::default();
    proptest!(seeded(200), |(pieces in made_of(PROSE, 12), at: Index, more in text_of(PROSE, 2), apart: bool)| {
        let value = pieces.get(at.index(pieces.len() + 1)).cloned().unwrap_or_default() + &more;
        let named = laws::typed(&pieces.join(if apart { " " } else { "" }), &value);
        tally.count(if named { "named" } else { "unnamed" });
    });
    tally.reached(&[("named", 10), ("unnamed", 100)]);
}

#[test]
fn p4_no_text_around_a_link_hides_it() {
    let tally = Tally::default();
    proptest!(seeded(300), |(before in text_of(PROSE, 12), after in text_of(PROSE, 12))| {
        tally.count(if laws::content(&before, &after) { "harmless" } else { "suspect" });
    });
    tally.reached(&[("harmless", 50), ("suspect", 50)]);
}

#[test]
fn p4_a_pattern_fits_what_a_plain_reading_of_it_says() {
    const PIECES: &str = "a|a|B|é|/|..|.|%2e|?|#|!|\\|@example.com|a.example.com/|https://|evil.test";
    let tally = Tally::default();
    proptest!(seeded(200), |(pieces in made_of(PIECES, 6), stars: [bool; 6], other in text_of(PIECES, 2))| {
        let starred = pieces.iter().zip(stars).map(|(piece, star)| if star { "*" } else { piece });
        let fit = laws::pattern(&starred.collect::<String>(), &(pieces.concat() + &other));
        tally.count(if fit { "fitting" } else { "unfitting" });
    });
    tally.reached(&[("fitting", 50), ("unfitting", 50)]);
}

#[test]
fn p5_no_audience_entry_admits_more_than_it_says() {
    const PIECES: &str = "everyone|tenant|self|staff|group:|site:|upstream:|app|app:|https://|/|*|~|:|@| |\
                          stranger@unknown.example.org|Stranger@Unknown.Example.org";
    let tally = Tally::default();
    proptest!(seeded(300), |(text in text_of(PIECES, 4))| {
        tally.count(if laws::audience(&text) { "valid" } else { "invalid" });
    });
    tally.reached(&[("valid", 100), ("invalid", 20)]);
}

#[test]
fn p5_a_member_takes_in_only_what_fits_it() {
    let tally = Tally::default();
    let sides = (text_of("*|*|*|stranger|S|app:|?", 3), text_of("*|*|*|unknown.|Example.org|.org|:|@", 3));
    proptest!(seeded(300), |((local, domain) in sides)| {
        tally.count(if laws::member(&format!("{local}@{domain}")) { "inside" } else { "outside" });
    });
    tally.reached(&[("inside", 10), ("outside", 100)]);
}
