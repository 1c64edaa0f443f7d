use remit_json::{Json, Limits};
use remit_scrub::Masking;

use crate::support::{Generator, holding, quoted};

#[test]
fn an_edited_file_gets_its_values_back_and_no_other_file_does() {
    let (scrubber, key) = (holding("correct\"horse"), Generator::new().private_key());
    for file in [
        format!("port = 80\nword = correct\"horse\nurl = pg://app:s3%2Fcr3t@db\n{key}"),
        format!(r#"{{"port": 80, "card": 4111111111111111, "key": {}}}"#, quoted(&key)),
        "80: 4111 1111 1111 1111 or 4111-1111-1111-1111".into(),
    ] {
        let result = Json::parse(quoted(&file), Limits::default()).unwrap();
        let masked = scrubber.json(&result, Masking::RESULTS).unwrap().unwrap();
        let edit = |text: &str| format!("# edited\n{text}");
        let edited = edit(&masked.node().as_str().unwrap());
        assert_eq!(scrubber.restore(&edited, &file).unwrap(), edit(&file));
        assert!(scrubber.restore(&edited, "another file").is_err());
        assert_eq!(scrubber.restore(&edited, &edited).unwrap(), edited, "a mask that was text stays text");
    }
}

#[test]
fn a_value_is_not_put_where_it_would_show() {
    let (scrubber, key) = (holding("correct horse"), Generator::new().private_key());
    for (file, label) in [("DB_PASSWORD=plainwords", "PASSWORD"), (&key, "PRIVATE")] {
        let edited = scrubber.text(file, Masking::RESULTS).replace(label, "NOTE");
        assert!(matches!(scrubber.restore(&edited, file), Err(remit_scrub::Unrestorable::Uncovered(_))));
    }
}
