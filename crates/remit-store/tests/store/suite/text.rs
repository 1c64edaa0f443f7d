//! Any text is stored as it was given.

use remit_store::Error;

use super::*;

#[tokio::test]
async fn control_characters_come_back_and_name_different_rows() {
    let (_place, store) = Place::with_store().await;
    let texts = ["a", "a\0", "a\0b", "a\u{1}", "a\u{1}\u{1}", "a\u{1}\u{2}", "a\\0", "a😀"];
    let entries = texts.map(|text| Entry { value: text.into(), ..entry(text, 1) });
    for (text, entry) in texts.into_iter().zip(entries.clone()) {
        let noted = Record { tenant: text.into(), ..record(text, 1) };
        store.note(noted.clone()).await.unwrap();
        store.commit(vec![Change::PutEntry { from_version: None, entry: entry.clone() }]).await.unwrap();
        assert_eq!(store.entry("grant", "acme", text).await, Ok(Some(entry)));
        assert_eq!(store.records(text).await, Ok(vec![noted]));
    }
    assert_eq!(store.entries("grant", None, 99).await, Ok(entries.into()));
    assert_eq!(store.verify().await, whole(1, 8));
}

#[tokio::test]
async fn a_record_whose_id_is_too_long_is_refused_and_holds_up_no_other() {
    let (_place, store) = Place::with_store().await;
    assert!(matches!(store.note(record(&"x".repeat(1025), 1)).await, Err(Error::Unavailable(_))));
    store.commit(vec![logged(&"x".repeat(1024))]).await.unwrap();
    assert_eq!(store.verify().await, whole(1, 1));
}
