//! The file is moved, damaged, or has no room.

use std::{env, fs, process::Command};

use remit_store::{Error, Fault};

use super::suite::{failure::*, generation::two_openings, tampering::*};
use super::*;

#[tokio::test]
async fn a_file_that_is_taken_away() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![]).await.unwrap();
    let elsewhere = place.path().join("elsewhere");
    fs::rename(place.file(), &elsewhere).unwrap();
    suffer(&store, "remit.db").await;
    fs::rename(&elsewhere, place.file()).unwrap();
    assert_recovers(&store).await;
}

#[tokio::test]
async fn own_changes_and_others_records_leave_the_generation_alone() {
    let (_place, first, second) = two_openings().await;
    let before = first.generation();
    first.commit(vec![update("t", 0, "exposed")]).await.unwrap();
    second.commit(vec![logged("r")]).await.unwrap();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(first.generation(), before);
}

#[tokio::test]
async fn p10_a_writer_that_dies_between_its_commit_and_the_bell_is_noticed() {
    let (place, first, second) = two_openings().await;
    let bell = place.path().join("remit.bell");
    let before = first.generation();
    second.commit(vec![update("t", 0, "exposed")]).await.unwrap();
    // As it stood during that commit: announced, and not rung for.
    let mut counts = fs::read(&bell).unwrap();
    assert_eq!(counts, [1_u64; 3].map(u64::to_le_bytes).concat());
    (counts[0], counts[16]) = (0, 0);
    fs::write(&bell, counts).unwrap();
    eventually(async || first.generation() > before).await;

    // It may still be committing, so the doubt lasts until a later commit.
    let before = first.generation();
    eventually(async || first.generation() > before).await;
    let before = first.generation();
    first.commit(vec![update("t", 1, "restricted")]).await.unwrap();
    assert!(first.generation() > before);
}

#[tokio::test]
async fn p10_a_bell_that_is_deleted_hides_no_change() {
    let (place, first, second) = two_openings().await;
    let before = first.generation();
    fs::remove_file(place.path().join("remit.bell")).unwrap();
    second.commit(vec![update("t", 0, "exposed")]).await.unwrap();
    eventually(async || first.generation() > before).await;
    first.commit(vec![update("t", 1, "restricted")]).await.unwrap();
    let before = first.generation();
    second.commit(vec![update("t", 2, "ended")]).await.unwrap();
    assert!(first.generation() > before);
}

#[tokio::test]
async fn p10_a_change_whose_caller_has_left_raises_the_generation() {
    let (place, first, _second) = two_openings().await;
    let lock = place.lock().await;
    assert!(futures_util::FutureExt::now_or_never(first.commit(vec![update("t", 0, "ended")])).is_none());
    let before = first.generation();
    lock.close().await.unwrap();
    // On a busy machine the lock may have outlasted the writer's patience, and the change been refused.
    eventually(async || first.commit(vec![]).await.is_ok()).await;
    assert_eq!(first.generation() > before, first.task_version("t").await == Ok(Some(1)));
}

#[tokio::test]
async fn an_index_that_hides_records() {
    let place = history().await;
    let swap_in_a_partial_index = "
        DROP INDEX audit_records_by_id;
        CREATE INDEX audit_records_by_id ON audit_records (id) WHERE id <> 'r23';
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE INDEX audit_records_by_id ON audit_records (id)'
        WHERE name = 'audit_records_by_id'";
    place.run(swap_in_a_partial_index).await;
    assert!(matches!(place.verify().await, Err(Error::Damaged(_))));
}

#[tokio::test]
async fn a_damaged_file_is_never_whole() {
    const PAGE: usize = 4096;
    let original = fs::read(history().await.file()).unwrap();
    let verify = async |bytes: &[u8]| {
        let place = Place::new().await;
        fs::write(place.file(), bytes).unwrap();
        place.verify().await
    };
    assert_eq!(verify(&original).await, whole(3, 15));
    for start in (0..original.len()).step_by(PAGE) {
        let mut overwritten = original.clone();
        overwritten[start..start + PAGE].fill(0x5a);
        for (damage, bytes) in [("cut", &original[..start]), ("overwritten", &overwritten)] {
            assert!(!matches!(verify(bytes).await, Ok(Verdict::Whole { .. })), "{damage} at {start}");
        }
    }
}

#[tokio::test]
async fn a_value_of_another_type_is_found() {
    assert_found(&edit("record = CAST(record AS BLOB)"), 2, 3, Fault::Unreadable).await;
    assert_found(&copy_to("1.5", 1), 1, 1, Fault::ChainInserted).await;
}

#[tokio::test]
async fn verifying_writes_nothing() {
    let place = history().await;
    let before = fs::read(place.file()).unwrap();
    assert_eq!(place.verify().await, whole(3, 15));
    assert!(fs::read(place.file()).unwrap() == before);
}

/// Runs again in a mount namespace of its own, where its temporary folder is a disk of 2 MiB.
#[tokio::test]
async fn p2_a_full_disk() {
    const INSIDE: &str = "REMIT_STORE_TEST_SMALL_DISK";
    if env::var_os(INSIDE).is_none() {
        let disk = tempfile::tempdir().unwrap();
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c"]).env(INSIDE, "1").env("TMPDIR", disk.path());
        unshare.arg(
            r#"mount -t tmpfs -o size=2m small "$TMPDIR" && exec "$0" --exact sqlite::file::p2_a_full_disk"#,
        );
        let ran = unshare.arg(env::current_exe().unwrap()).output().unwrap();
        assert!(String::from_utf8_lossy(&ran.stdout).contains("1 passed"), "{ran:?}");
        return;
    }
    let (place, store) = Place::with_store().await;
    store.commit(vec![]).await.unwrap();
    let filler = place.path().join("filler");
    fs::write(&filler, vec![1; 2 << 20]).unwrap_err();
    suffer(&store, "full").await;
    fs::remove_file(filler).unwrap();
    assert_recovers(&store).await;
}
