//! Reopening and closing a store.

use remit_store::Error;

use super::*;

#[tokio::test]
async fn everything_survives_reopening() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![Change::InsertTask(task("t")), logged("a")]).await.unwrap();
    store.note(record("b", 2)).await.unwrap();
    store.close().await.unwrap();

    let store = place.open_existing().await.unwrap();
    store.commit(vec![update("t", 0, "exposed"), Change::Record(record("c", 3))]).await.unwrap();
    assert_eq!(logged_ids(&store).await, ["a", "b", "c"]);
    assert_eq!(store.verify().await, whole(2, 3));
}

#[tokio::test]
async fn a_closed_store_refuses_through_every_clone() {
    let (_place, store) = Place::with_store().await;
    let clone = store.clone();
    assert_eq!(store.close().await, Ok(()));
    assert!(!clone.healthy());
    assert!(matches!(clone.note(record("r", 1)).await, Err(Error::Unavailable(_))));
    assert!(matches!(clone.commit(vec![logged("r")]).await, Err(Error::Unavailable(_))));
    assert!(matches!(clone.task("t").await, Err(Error::Unavailable(_))));
    assert_eq!(clone.close().await, Ok(()));
}

#[tokio::test]
async fn a_newer_format_is_refused_also_by_a_running_process() {
    let (place, running) = Place::with_store().await;
    running.commit(vec![logged("before")]).await.unwrap();
    place.run("INSERT INTO migrations VALUES (99)").await;
    for opened in [Place::open_at(&place.address()).await, place.open_existing().await] {
        assert!(matches!(opened, Err(Error::Newer { found: 99, .. })));
    }
    let error = running.commit(vec![logged("after")]).await.unwrap_err();
    assert!(error.to_string().contains("a newer version of Remit (format 99"), "{error}");
    assert_eq!(place.count("audit_records").await, 1);
}
