//! Each kind has one normal form: equal for spellings of one value, and for nothing else.

use proptest::prelude::*;
use remit_core::Kind;

use crate::seeded;

/// Text that is, or is nearly, of each kind.
const SPELLINGS: [(Kind, &str); 11] = [
    (Kind::Text, ".{0,8}"),
    (Kind::Id, "[aA1 \té]{0,5}"),
    (Kind::Name, "[kK\u{212a}İ \n]{0,5}"),
    (Kind::Email, "[aB+.é]{1,4}@[aB1ß。-]{1,4}(\\.[cC1]{1,2})?"),
    (Kind::Url, "(https?://|HTTP://)?[aBß1.]{1,5}(:443|:80|:)?(/[a./%2e?#é]{0,6})?"),
    (Kind::Path, "[a./\\\\ ]{0,8}"),
    (Kind::Account, "[aZ1 ß-]{0,6}"),
    (Kind::Integer, "[+-]?[01]{0,3}(\\.0{0,2})?([eE]-?[0-9])?"),
    (Kind::Number, "[+-]?[019]{0,3}(\\.[05]{0,3})?([eE]-?[0-9]{1,3})?"),
    (Kind::Date, "(0000|2028|9999)-(01|02|12)-(01|29|31)([T ](00|23):59(:60|:00\\.50)?(Z|[+-]05:30)?)?"),
    (Kind::Boolean, "true|false|True|1"),
];

#[test]
fn a_normal_form_is_its_own_normal_form() {
    for (kind, pattern) in SPELLINGS {
        let accepted = std::cell::Cell::new(0);
        proptest!(seeded(500), |(text in proptest::string::string_regex(pattern).unwrap())| {
            if let Ok(normal) = kind.normalize(&text) {
                accepted.set(accepted.get() + 1);
                prop_assert_eq!(kind.normalize(&normal), Ok(normal), "{:?}", kind);
            }
        });
        assert!(accepted.get() > 50, "{kind:?} accepted too few to show anything");
    }
}

#[test]
fn spellings_of_one_value_meet_and_lookalikes_do_not() {
    for (kind, normal, same, other) in [
        (Kind::Id, "a1", "a1", "A1"),
        (Kind::Name, "kim", "KIM", "\u{212a}im"),
        (Kind::Email, "bo@example.com", "Bo@EXAMPLE.com", "bo@ex\u{430}mple.com"),
        (Kind::Url, "https://example.com/a", "EXAMPLE.com:443/x/../a", "http://example.com/a"),
        (Kind::Path, "a/b", "./a//b/", "/a/b"),
        (Kind::Account, "GB82W1", "gb82 w-1", "GB82W01"),
        (Kind::Integer, "9007199254740993", "9007199254740993.0", "9007199254740992"),
        (Kind::Number, "1.1", "110e-2", "1.1000000000000000001"),
        (Kind::Date, "2030-01-02T00:00:00Z", "2030-01-02", "2030-01-02T00:00+01:00"),
    ] {
        assert_eq!(kind.normalize(same).unwrap(), normal);
        assert_ne!(kind.normalize(other).unwrap(), normal);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn f5_numbers_compare_exactly(base: i64, step in -1..=1_i128) {
        let (left, right) = (i128::from(base), i128::from(base) + step);
        let (plain, scaled) = (left.to_string(), format!("{right}000e-3"));
        for kind in [Kind::Integer, Kind::Number] {
            prop_assert_eq!(kind.compare(&plain, &scaled), Some(left.cmp(&right)));
            prop_assert_eq!(kind.normalize(&scaled), Ok(right.to_string()));
        }
    }

    #[test]
    fn dates_compare_as_instants(hour in 0..24_i32, offset in -12..=12_i32, utc in 0..24_i32) {
        let (local, universal) = (format!("2030-01-02T{hour:02}:00{offset:+03}:00"), format!("2030-01-02T{utc:02}:00"));
        prop_assert_eq!(Kind::Date.compare(&local, &universal), Some((hour - offset).cmp(&utc)));
    }

    #[test]
    fn a_path_is_refused_exactly_when_it_climbs(
        steps in prop::collection::vec(("a|\\.|\\.\\.|\\.\\.\\.|a\\.\\.", "[/\\\\]"), 1..5),
    ) {
        let text: String = steps.iter().map(|(name, slash)| format!("{name}{slash}")).collect();
        prop_assert_eq!(Kind::Path.normalize(&text).is_err(), steps.iter().any(|(name, _)| name == ".."));
    }
}
