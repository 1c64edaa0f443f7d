//! A checkpoint that is read is written back the same, and no text after one changes it.
#![no_main]

use remit_store::{Checkpoint, Heads, PublicKey, SigningKey};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(key) = text.parse::<PublicKey>() {
        assert_eq!(key.to_string().parse(), Ok(key));
    }
    let signed = SigningKey::from_seed(&[7; 32]).unwrap().sign("now".into(), Heads::default());
    for text in [text.to_owned(), format!("{signed}{text}")] {
        let Ok(all) = Checkpoint::parse_all(&text) else { continue };
        assert!(!text.starts_with(&signed.to_string()) || all[0] == signed);
        assert_eq!(
            Checkpoint::parse_all(&all.iter().map(Checkpoint::to_string).collect::<String>()),
            Ok(all)
        );
    }
});
