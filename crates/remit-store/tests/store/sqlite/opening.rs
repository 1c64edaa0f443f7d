//! Creating and finding the file.

use std::{ffi::OsStr, fs, os::unix::prelude::*, path::Path};

use remit_store::Error;

use super::*;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn the_folder_and_its_files_are_private() {
    let place = Place::new().await;
    let data = place.path().join("new/data");
    let store = Store::open(&data).await.unwrap();
    store.commit(vec![logged("r")]).await.unwrap();
    assert_eq!(mode(&data), 0o700);
    assert_eq!(fs::read_dir(&data).unwrap().count(), 4);
    for file in ["remit.db", "remit.db-wal", "remit.db-shm", "remit.bell"] {
        assert_eq!(mode(&data.join(file)), 0o600, "{file}");
    }
}

#[tokio::test]
async fn odd_paths_are_taken_literally() {
    for name in
        ["my data", "données", "a?mode=memory", "a#b", "100%", "%2e%2e%2fb", "file:a", ":memory:", "a\\b"]
    {
        let place = Place::new().await;
        let data = place.path().join(name);
        let store = Store::open(&data).await.unwrap();
        store.commit(vec![logged("r")]).await.unwrap();
        store.close().await.unwrap();
        assert!(fs::metadata(data.join("remit.db")).unwrap().len() > 0, "{name}");
        assert_eq!(fs::read_dir(place.path()).unwrap().count(), 1, "{name}");
        assert_eq!(Store::open_existing(&data).await.unwrap().verify().await, whole(1, 1), "{name}");
    }
}

#[tokio::test]
async fn an_unusable_path_is_named() {
    let place = Place::new().await;
    fs::write(place.path().join("taken"), "").unwrap();
    for name in [&b"taken"[..], b"taken-\xff"] {
        let error = Store::open(&place.path().join(OsStr::from_bytes(name))).await.unwrap_err();
        assert!(matches!(error, Error::CannotOpen { .. }), "{error}");
        assert!(error.to_string().contains("taken"), "{error}");
    }
}

#[tokio::test]
async fn opening_an_existing_store_creates_none() {
    let place = Place::new().await;
    for data in [place.path().to_owned(), place.path().join("absent")] {
        assert_eq!(Store::open_existing(&data).await.unwrap_err(), Error::Missing(data.join("remit.db")));
    }
    assert_eq!(fs::read_dir(place.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_left_alone() {
    let place = Place::new().await;
    let text = "some notes\n".repeat(99);
    fs::write(place.file(), &text).unwrap();
    let error = Store::open(place.path()).await.unwrap_err();
    assert!(error.to_string().ends_with("remit.db\": file is not a database"), "{error}");
    assert_eq!(fs::read_to_string(place.file()).unwrap(), text);
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![Change::InsertTask(task("t")), logged("a"), logged("b")]).await.unwrap();
    store.close().await.unwrap();
    let old = Place::new().await;
    fs::write(old.file(), "").unwrap();
    old.run(include_str!("../../../migrations/1.sql")).await;
    old.run(&format!(
        r#"CREATE TABLE migrations (version BIGINT NOT NULL PRIMARY KEY);
           INSERT INTO migrations VALUES (1);
           INSERT INTO operations VALUES ('o', 't', 'acme', 'd1', 'pending', 10, 100, NULL, '{{"amount":1.10}}', NULL);
           UPDATE counters SET chains = 1;
           ATTACH '{}' AS source;
           INSERT INTO tasks SELECT id, tenant, user_name, version, created_at, identity, state FROM source.tasks;
           INSERT INTO audit_chains SELECT * FROM source.audit_chains;
           INSERT INTO audit_records SELECT * FROM source.audit_records"#,
        place.file().display()
    ))
    .await;

    let store = Store::open_existing(old.path()).await.unwrap();
    assert_eq!(store.task("t").await, Ok(Some(task("t"))));
    assert_eq!(store.same_operations("t", "d1").await, Ok(vec![operation("o")]));
    store
        .commit(vec![Change::PutEntry { from_version: None, entry: entry("e", 1) }, logged("c")])
        .await
        .unwrap();
    assert_eq!(store.verify().await, whole(2, 3));
}
