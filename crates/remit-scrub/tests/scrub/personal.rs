use remit_scrub::Masking;

use crate::support::{assert_masked, scrubber};

#[test]
fn cards_and_national_ids_are_masked_in_results() {
    for (context, value, kind) in [
        ("paid with §.", "4111 1111 1111 1111", "card"),
        ("a\n§ 12/29", "5555-5555-5555-4444", "card"),
        ("7 § 123", "4242 4242 4242 4242", "card"),
        ("ann,§,12/29", "4242424242424242", "card"),
        ("amex §", "3782 822463 10005", "card"),
        (r#"{"card":"§"}"#, "30569309025904", "card"),
        ("is § right", "078-05-1120", "national-id"),
        ("SSN: §", "078051120", "national-id"),
        ("(§)", "111.444.777-35", "national-id"),
        ("号码§。", "11010519491231002X", "national-id"),
        ("n° §", "2 55 08 14 168 025 38", "national-id"),
        ("Aadhaar number §", "2345 6789 0123", "national-id"),
    ] {
        assert_masked(&scrubber(), context, value, kind, Masking::RESULTS);
        assert_eq!(scrubber().find(context.replace('§', value), Masking::SECRETS), []);
    }
}

#[test]
fn other_personal_data_is_masked_when_asked() {
    for (value, kind) in [
        ("DE89370400440532013000", "iban"),
        ("GB29 NWBK 6016 1331 9268 19", "iban"),
        ("+44 20 7946 0958", "phone"),
        ("+1 (415) 555-0132", "phone"),
        ("(415) 555-0132", "phone"),
        ("020 7946 0958", "phone"),
        ("zoé.o+tag@mail.example.org", "email"),
        ("221B Baker Street", "address"),
        ("12 rue de la Paix", "address"),
        ("Goethestraße 4", "address"),
    ] {
        assert_masked(&scrubber(), "to:\n§. Thanks", value, kind, Masking::ALL);
        assert_eq!(scrubber().find(value, Masking::RESULTS), []);
    }
}
