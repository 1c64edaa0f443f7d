//! Text is read in blocks of 64 bytes and batches of 2,048, whose edges must hide nothing.

use remit_scrub::{FORMATS, Masking};

use crate::support::{Generator, holding, scrubber, shown};

#[test]
fn a_value_is_found_wherever_it_lies() {
    let mut make = Generator::new();
    let (held, key) = (make.like("[a-z]{24}"), make.like("AKIA[A-Z0-9]{16}"));
    let scrubber = holding(&held);
    let cases = [
        (held.clone(), "<secret>"),
        (format!(r"\n{key}"), r"\n<aws-key-id>"),
        (format!(r"\u0041{}", &key[1..]), "<aws-key-id>"),
        (format!("%41{}", &key[1..]), "<aws-key-id>"),
        (make.like("DB_PASSWORD=[a-z]{3}[0-9]{3}"), "DB_PASSWORD=<password>"),
        (make.like("pg://ann:[a-z]{3}[0-9]{3}@db"), "pg://ann:<password>@db"),
        (r"\n219-09-9999".into(), r"\n<national-id>"),
        ("ssn 219099999".into(), "ssn <national-id>"),
    ];
    for (value, masked) in cases {
        for before in (0..70).chain(2020..2052).map(|length| " ".repeat(length)) {
            for after in ["", " and so on"] {
                let text = format!("{before}{value}{after}");
                assert_eq!(shown(&scrubber, &text, Masking::RESULTS), format!("{before}{masked}{after}"));
            }
        }
    }
}

#[test]
fn every_format_is_found_across_an_edge() {
    let (mut make, scrubber) = (Generator::new(), scrubber());
    for format in FORMATS {
        let token = format.prefix.to_owned() + &make.like(format.body);
        for start in [62, 2046] {
            let found = scrubber.find(" ".repeat(start) + &token, Masking::SECRETS);
            assert_eq!(found.first().map(|found| found.range.start), Some(start), "{}", format.name);
        }
    }
}
