//! The server stops, freezes, runs out of disk or does not answer a commit.

use remit_store::Error;

use super::suite::failure::{assert_recovers, suffer};
use super::*;

async fn own_server() -> (Cluster, Store) {
    let cluster = Cluster::start().await;
    let store = Place::open_at(&cluster.url("admin")).await.unwrap();
    (cluster, store)
}

#[tokio::test]
async fn p2_a_server_that_stops_or_freezes_is_noticed_though_nobody_writes() {
    let (mut cluster, store) = own_server().await;
    store.commit(vec![Change::InsertTask(task("t"))]).await.unwrap();
    let is_refused = async || {
        assert!(matches!(store.task("t").await, Err(Error::Unavailable(_))));
        eventually(async || !store.healthy()).await;
        assert!(matches!(store.commit(vec![logged("refused")]).await, Err(Error::Unavailable(_))));
    };
    let resumes = async || {
        eventually(async || store.healthy()).await;
        assert_eq!(store.task("t").await, Ok(Some(task("t"))));
        store.commit(vec![logged("later")]).await.unwrap();
    };
    cluster.stop();
    is_refused().await;
    cluster.start_again().await;
    resumes().await;
    cluster.freeze();
    is_refused().await;
    cluster.thaw();
    resumes().await;
    assert_eq!(store.verify().await, whole(1, 2));
}

#[tokio::test]
async fn p9_a_frozen_server_that_then_crashes_loses_nothing_that_was_accepted() {
    let (mut cluster, store) = own_server().await;
    cluster.freeze();
    suffer(&store, "did not answer").await;
    cluster.crash();
    cluster.start_again().await;
    assert_recovers(&store).await;
}

#[tokio::test]
async fn p2_a_full_disk() {
    let cluster = Cluster::start_with_small_disk().await;
    let store = Place::open_at(&cluster.url("admin")).await.unwrap();
    let fill = "DO $$ BEGIN INSERT INTO filler SELECT repeat('x', 1000) FROM generate_series(1, 9999);
                EXCEPTION WHEN disk_full THEN END $$";
    cluster.execute("CREATE TABLE filler (line TEXT)").await;
    cluster.execute(fill).await;
    suffer(&store, "No space left").await;
    cluster.execute("DROP TABLE filler").await;
    assert_recovers(&store).await;
}

#[tokio::test]
async fn connections_that_the_server_has_ended_are_replaced_unnoticed() {
    let place = Place::new().await;
    place.open().await.close().await.unwrap();
    // It keeps no watch, so it meets the dead connections only when it is used.
    let store = place.open_existing().await.unwrap();
    store.commit(vec![Change::InsertTask(task("t"))]).await.unwrap();
    place
        .run(
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
             WHERE datname = current_database() AND pid <> pg_backend_pid()",
        )
        .await;
    assert_eq!(store.task_version("t").await, Ok(Some(0)));
    assert_eq!(store.commit(vec![update("t", 0, "exposed")]).await, Ok(()));
}

/// Holds the `COMMIT` of a new task until the store has given up on it, and then lets it end in `ending`.
async fn unanswered_commit(place: &Place, store: &Store, ending: &str) {
    place
        .run(&format!(
            "CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN SET LOCAL lock_timeout = 0; PERFORM pg_advisory_xact_lock(1); {ending}; END $$;
             CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON tasks INITIALLY DEFERRED
             FOR EACH ROW EXECUTE FUNCTION stall()"
        ))
        .await;
    let mut gate = place.connect().await;
    gate.execute("SELECT 1 FROM pg_advisory_lock(1)").await.unwrap();
    store.note(record("noted", 1)).await.unwrap();
    let outcome = store.commit(vec![Change::InsertTask(task("t")), logged("doubtful")]).await;
    assert!(matches!(outcome, Err(Error::Unavailable(_))), "{outcome:?}");
    gate.close().await.unwrap();
    eventually(async || store.healthy()).await;
    store.commit(vec![logged("later")]).await.unwrap();
}

#[tokio::test]
async fn p9_an_unanswered_commit_that_went_through_is_not_written_twice() {
    let (place, store) = Place::with_store().await;
    unanswered_commit(&place, &store, "RETURN NULL").await;
    assert_eq!(logged_ids(&store).await, ["noted", "doubtful", "later"]);
    assert_eq!(store.task("t").await, Ok(Some(task("t"))));
    assert_eq!(store.verify().await, whole(1, 3));
}

#[tokio::test]
async fn p9_an_unanswered_commit_that_failed_loses_no_noted_record() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![logged("first")]).await.unwrap();
    unanswered_commit(&place, &store, "RAISE 'failed'").await;
    assert_eq!(logged_ids(&store).await, ["first", "noted", "later"]);
    assert_eq!(store.task("t").await, Ok(None));
    assert_eq!(store.verify().await, whole(1, 3));
}
