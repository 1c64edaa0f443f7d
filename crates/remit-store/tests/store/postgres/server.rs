//! Logging in, the server's settings, and replicas that get in each other's way.

use futures_util::future::join_all;
use remit_store::Error;

use super::*;

#[tokio::test]
async fn p8_the_password_is_in_no_error_and_no_debug_output() {
    let place = Place::new().await;
    let grant = format!("ALTER DATABASE {} OWNER TO app", place.database);
    place.cluster.execute(&format!("CREATE ROLE app LOGIN PASSWORD 'hunter2'; {grant}")).await;
    let right = place.cluster.url_of("app:hunter2", &place.database);
    let store = Place::open_at(&right).await.unwrap();
    store.commit(vec![logged("r")]).await.unwrap();
    assert!(!format!("{store:?}").contains("hunter2"));
    for wrong in [
        right.replace("hunter2", "hunter2x"),
        right.replace("hunter2", "1/hunter2"),
        right.replace("postgres:", "mysql:"),
        right.replace("store_", "absent_"),
        format!("{right}&sslmode=hunter2"),
        format!("{right}&sslmode=verify-full"),
    ] {
        let error = Place::open_at(&wrong).await.unwrap_err();
        assert!(matches!(error, Error::CannotConnect(_)), "{error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn connecting_to_an_existing_store_creates_none() {
    let place = Place::new().await;
    assert!(matches!(place.open_existing().await, Err(Error::CannotConnect(_))));
    assert_eq!(place.count("pg_tables WHERE schemaname = 'public'").await, 0);
}

#[tokio::test]
async fn a_database_that_cannot_hold_all_text_is_refused() {
    let place = Place::new().await;
    place.cluster.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'").await;
    let error = Place::open_at(&place.cluster.url_of("admin", "latin")).await.unwrap_err();
    assert!(error.to_string().contains("encoding is LATIN1"), "{error}");
}

#[tokio::test]
async fn commits_are_synchronous_whatever_the_databases_default() {
    let place = Place::new().await;
    place.run(&format!("ALTER DATABASE {} SET synchronous_commit = off", place.database)).await;
    let store = place.open().await;
    place.run("ALTER TABLE tasks ADD seen TEXT DEFAULT current_setting('synchronous_commit')").await;
    store.commit(vec![Change::InsertTask(task("t"))]).await.unwrap();
    assert_eq!(place.count("tasks WHERE seen = 'on'").await, 1);
}

#[tokio::test]
async fn p10_the_generation_never_repeats() {
    let (_place, store) = Place::with_store().await;
    assert!([(); 9].map(|()| store.generation()).is_sorted_by(|earlier, later| earlier < later));
}

#[tokio::test]
async fn a_key_too_long_for_an_index_fails_only_its_own_commit() {
    let (_place, store) = Place::with_store().await;
    let long: String = (1..999_u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_string()).collect();
    let put =
        |key| store.commit(vec![Change::PutMark { from_version: None, mark: mark(key, 1) }, logged("r")]);
    let outcomes = join_all([put("a"), put(&long), put("b")]).await;
    assert!(matches!(outcomes[..], [Ok(()), Err(Error::Unavailable(_)), Ok(())]), "{outcomes:?}");
    assert!(store.healthy());
    assert_eq!(store.verify().await, whole(1, 2));
}

#[tokio::test]
async fn replicas_that_want_each_others_rows_both_get_them() {
    let (place, first) = Place::with_store().await;
    let second = place.open().await;
    first.commit(["a", "b"].map(|id| Change::InsertTask(task(id))).into()).await.unwrap();
    // Each row takes a moment, so that both replicas hold one before they ask for the other.
    place
        .run(
            "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.03); RETURN NULL; END $$;
             CREATE TRIGGER slow AFTER UPDATE ON tasks EXECUTE FUNCTION slow()",
        )
        .await;
    let require = |ids: [&str; 2]| {
        ids.map(|id| Change::RequireTask { id: id.into(), version: 0 })
            .into_iter()
            .chain([logged("r")])
            .collect()
    };
    for _ in 0..5 {
        let outcomes = tokio::join!(first.commit(require(["a", "b"])), second.commit(require(["b", "a"])));
        assert_eq!(outcomes, (Ok(()), Ok(())));
    }
    assert_eq!(place.verify().await, whole(2, 10));
}
