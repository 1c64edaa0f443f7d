//! Whether the cost of a byte stays the same as hostile text grows.

use remit_scrub::{Masking, Scrubber};

use crate::speed::seconds;

/// Each is repeated to fill the text.
const PIECES: [(&str, &str); 17] = [
    ("accented prose", "Où est passé l’été à Zürich, 12 août ? "),
    ("accented JSON", r"O\u00f9 est pass\u00e9 l\u2019\u00e9t\u00e9 "),
    ("digits", "4"),
    ("groups of digits", "4111 "),
    ("card numbers", "4111111111111111,"),
    ("unfinished tokens", "eyJ-"),
    ("token prefixes", "sk-sk-sk-sk-sk-sk-sk-sk-sk-sk "),
    ("labels", "password="),
    ("cookies", "Cookie:a="),
    ("key headings", "-----BEGIN PRIVATE KEY-----"),
    ("key endings", "a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a -END PRIVATE KEY-"),
    ("addresses in links", "://a:b@"),
    ("at signs", "a@"),
    ("IBAN beginnings", "DE00 0000 "),
    ("escaped escapes", "%252525"),
    ("backslashes", r"\"),
    ("quotes", r#"\":4111111111111111,"#),
];

pub fn report(scrubber: &Scrubber) {
    println!("\n| Hostile text, every kind masked | ns a byte at 256 KiB | at 4 MiB |\n|---|--:|--:|");
    for (name, piece) in PIECES {
        let [small, large] = [256 << 10, 4 << 20].map(|size| {
            let text = piece.repeat(size / piece.len());
            seconds(3, || scrubber.text(&text, Masking::ALL).len()) * 1e9 / text.len() as f64
        });
        println!("| {name} | {small:.1} | {large:.1} |");
    }
}
