//! The times and places that a person gives a search.

use jiff::Timestamp;
use jiff::tz::Offset;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use remit_store::{Bookmark, parse_time};

/// Seeded runs of these pieces.
fn jumbles(pieces: &[&str]) -> Vec<String> {
    let mut dice = StdRng::seed_from_u64(1);
    let jumble = |length| String::from_iter((0..length).map(|_| *pieces.choose(&mut dice).unwrap()));
    (0..6).cycle().take(20_000).map(jumble).collect()
}

#[test]
fn every_way_to_write_an_instant_gives_that_instant() {
    let mut dice = StdRng::seed_from_u64(1);
    for _ in 0..2000 {
        let millis = dice.random_range(10_000_000_000..10_000_000_000_000);
        let time = Timestamp::from_millisecond(millis).unwrap();
        let offset = Offset::from_seconds(dice.random_range(-48..=56) * 900).unwrap();
        let (elsewhere, bare) = (time.display_with_offset(offset), Offset::UTC.to_datetime(time));
        for text in [millis.to_string(), time.to_string(), elsewhere.to_string(), bare.to_string()] {
            assert_eq!(parse_time(&text), Ok(millis), "{text}");
        }
    }
}

#[test]
fn a_length_of_time_is_refused_or_lies_in_the_past() {
    let texts = jumbles(&["-", "+", "0", "7", "99999", "d", "h", "ms", "w", "P", "T", " ago", ".", "é"]);
    let lengths = texts.iter().filter(|text| text.trim().parse::<i64>().is_err());
    let read = Vec::from_iter(lengths.filter_map(|text| Some((text, parse_time(text).ok()?))));
    assert!(read.len() > 100, "{}", read.len());
    let now = Timestamp::now().as_millisecond();
    assert_eq!(read.iter().find(|(_, at)| *at > now), None);
}

#[test]
fn a_place_in_a_search_is_refused_or_survives_being_written() {
    let texts =
        jumbles(&["0", "17", "-", "+", ".", ".", "0123456789abcdef", "9223372036854775807", "é", "'"]);
    let places = Vec::from_iter(texts.iter().filter_map(|text| text.parse::<Bookmark>().ok()));
    assert!(places.iter().any(|place| place.to_string().contains('.')));
    for place in places {
        let text = place.to_string();
        assert!(text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-.".contains(&byte)), "{text}");
        assert_eq!(text.parse(), Ok(place));
    }
}
