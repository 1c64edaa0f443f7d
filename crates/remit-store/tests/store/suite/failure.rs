//! A store that cannot be written refuses, loses nothing that it accepted, and recovers by itself.

use remit_store::Error;

use super::*;

/// Notes a record, and sees a commit and then another record refused for `cause`.
pub(in super::super) async fn suffer(store: &Store, cause: &str) {
    store.note(record("accepted", 1)).await.unwrap();
    let error = store.commit(vec![Change::InsertTask(task("refused")), logged("refused")]).await.unwrap_err();
    assert!(matches!(&error, Error::Unavailable(text) if text.contains(cause)), "{error}");
    assert!(!store.healthy());
    assert_eq!(store.note(record("refused", 1)).await, Err(error));
}

pub(in super::super) async fn assert_recovers(store: &Store) {
    eventually(async || store.healthy()).await;
    store.commit(vec![logged("later")]).await.unwrap();
    assert_eq!(logged_ids(store).await, ["accepted", "later"]);
    assert_eq!(store.task("refused").await, Ok(None));
    assert_eq!(store.verify().await, whole(1, 2));
}

#[tokio::test]
async fn a_write_that_fails_midway() {
    let (place, store) = Place::with_store().await;
    place.run(FAIL_WRITES).await;
    suffer(&store, "no room").await;
    assert_eq!(store.verify().await, whole(0, 0));
    place.run(ALLOW_WRITES).await;
    assert_recovers(&store).await;
}

#[tokio::test]
async fn a_lock_that_is_not_released() {
    let (place, store) = Place::with_store().await;
    let lock = place.lock().await;
    suffer(&store, "lock").await;
    lock.close().await.unwrap();
    assert_recovers(&store).await;
}

#[tokio::test]
async fn with_nothing_queued_only_a_real_write_restores_health() {
    let (place, store) = Place::with_store().await;
    place.run(FAIL_WRITES).await;
    assert!(matches!(store.commit(vec![logged("refused")]).await, Err(Error::Unavailable(_))));
    eventually(async || store.healthy()).await;
    assert_eq!(place.count("counters WHERE recoveries = 1").await, 1);
}

#[tokio::test]
async fn a_full_queue_refuses_and_keeps_what_it_took() {
    let (place, store) = Place::with_store().await;
    let lock = place.lock().await;
    let large = Record { detail: Some("x".repeat(256 << 10)), ..record("r", 1) };
    let mut accepted = 0;
    while store.note(large.clone()).await.is_ok() {
        accepted += 1;
        assert!(accepted <= 16, "the queue holds more than 4 MiB");
    }
    lock.close().await.unwrap();
    store.close().await.unwrap();
    assert_eq!(place.verify().await, whole(1, accepted));
}

#[tokio::test]
async fn closing_counts_the_records_that_could_not_be_written() {
    let (place, store) = Place::with_store().await;
    place.run(FAIL_WRITES).await;
    suffer(&store, "no room").await;
    assert_eq!(
        store.close().await,
        Err(Error::Unavailable("no room; audit records left unwritten: 1".into()))
    );
}
