//! Creating, reopening and closing a store.

use std::{ffi::OsStr, fs, os::unix::prelude::*, path::Path};

use remit_store::Error;

use super::*;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn everything_survives_reopening() {
    let (folder, store) = Folder::with_store().await;
    store.commit(vec![Change::InsertTask(task("t")), logged("a")]).await.unwrap();
    store.note(record("b", 2)).await.unwrap();
    store.close().await.unwrap();

    let store = Store::open_existing(folder.0.path()).await.unwrap();
    store.commit(vec![update("t", 0, "exposed"), Change::Record(record("c", 3))]).await.unwrap();
    assert_eq!(logged_ids(&store).await, ["a", "b", "c"]);
    assert_eq!(store.verify().await, whole(2, 3));
}

#[tokio::test]
async fn a_closed_store_refuses_through_every_clone() {
    let (_folder, store) = Folder::with_store().await;
    let clone = store.clone();
    assert_eq!(store.close().await, Ok(()));
    assert!(!clone.healthy());
    assert!(matches!(clone.note(record("r", 1)).await, Err(Error::Unavailable(_))));
    assert!(matches!(clone.commit(vec![logged("r")]).await, Err(Error::Unavailable(_))));
    assert!(matches!(clone.task("t").await, Err(Error::Unavailable(_))));
    assert_eq!(clone.close().await, Ok(()));
}

#[tokio::test]
async fn the_folder_and_its_files_are_private() {
    let folder = Folder::new();
    let data = folder.0.path().join("new/data");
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
        let folder = Folder::new();
        let data = folder.0.path().join(name);
        let store = Store::open(&data).await.unwrap();
        store.commit(vec![logged("r")]).await.unwrap();
        store.close().await.unwrap();
        assert!(fs::metadata(data.join("remit.db")).unwrap().len() > 0, "{name}");
        assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 1, "{name}");
        assert_eq!(Store::open_existing(&data).await.unwrap().verify().await, whole(1, 1), "{name}");
    }
}

#[tokio::test]
async fn an_unusable_path_is_named() {
    let folder = Folder::new();
    fs::write(folder.0.path().join("taken"), "").unwrap();
    for name in [&b"taken"[..], b"taken-\xff"] {
        let error = Store::open(&folder.0.path().join(OsStr::from_bytes(name))).await.unwrap_err();
        assert!(matches!(error, Error::CannotOpen { .. }), "{error}");
        assert!(error.to_string().contains("taken"), "{error}");
    }
}

#[tokio::test]
async fn opening_an_existing_store_creates_none() {
    let folder = Folder::new();
    for data in [folder.0.path().to_owned(), folder.0.path().join("absent")] {
        assert_eq!(Store::open_existing(&data).await.unwrap_err(), Error::Missing(data.join("remit.db")));
    }
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_left_alone() {
    let folder = Folder::new();
    let text = "some notes\n".repeat(99);
    fs::write(folder.file(), &text).unwrap();
    let error = Store::open(folder.0.path()).await.unwrap_err();
    assert!(error.to_string().ends_with("remit.db\": file is not a database"), "{error}");
    assert_eq!(fs::read_to_string(folder.file()).unwrap(), text);
}

#[tokio::test]
async fn a_newer_format_is_refused_also_by_a_running_process() {
    let (folder, running) = Folder::with_store().await;
    running.commit(vec![logged("before")]).await.unwrap();
    folder.run("INSERT INTO migrations VALUES (99)").await;
    for opened in [Store::open(folder.0.path()).await, Store::open_existing(folder.0.path()).await] {
        assert!(matches!(opened, Err(Error::Newer { found: 99, .. })));
    }
    let error = running.commit(vec![logged("after")]).await.unwrap_err();
    assert!(error.to_string().contains("a newer version of Remit (format 99"), "{error}");
    assert_eq!(folder.count("audit_records").await, 1);
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let (folder, store) = Folder::with_store().await;
    store.commit(vec![Change::InsertTask(task("t")), logged("a"), logged("b")]).await.unwrap();
    store.close().await.unwrap();
    let old = Folder::new();
    fs::write(old.file(), "").unwrap();
    old.run(include_str!("../../migrations/1.sql")).await;
    old.run(&format!(
        r#"CREATE TABLE migrations (version BIGINT NOT NULL PRIMARY KEY);
           INSERT INTO migrations VALUES (1);
           INSERT INTO operations VALUES ('o', 't', 'acme', 'd1', 'pending', 10, 100, NULL, '{{"amount":1.10}}', NULL);
           UPDATE counters SET chains = 1;
           ATTACH '{}' AS source;
           INSERT INTO tasks SELECT * FROM source.tasks;
           INSERT INTO audit_chains SELECT * FROM source.audit_chains;
           INSERT INTO audit_records SELECT * FROM source.audit_records"#,
        folder.file().display()
    ))
    .await;

    let store = Store::open_existing(old.0.path()).await.unwrap();
    assert_eq!(store.task("t").await, Ok(Some(task("t"))));
    assert_eq!(store.same_operations("t", "d1").await, Ok(vec![operation("o")]));
    store
        .commit(vec![Change::PutEntry { from_version: None, entry: entry("e", 1) }, logged("c")])
        .await
        .unwrap();
    assert_eq!(store.verify().await, whole(2, 3));
}
