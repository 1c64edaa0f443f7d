//! Erased records verify, and nothing else passes for one.

use remit_store::{Extent, Fault, Filter, Order, Pass, Tombstone};

use super::checkpoints::broken;
use super::*;

fn mail(id: &str, at: i64) -> Record {
    Record {
        principal: "zoë".into(),
        task: Some("t".into()),
        action: "send".into(),
        tool_version: Some("1".into()),
        destination: vec!["bo@example.org".into()],
        detail: Some("a \"secret\"\0".into()),
        ..record(id, at)
    }
}

/// Two chains of three mails: `m1` to `m6`.
async fn mailed() -> (Place, Store) {
    let place = Place::new().await;
    for first in [1, 4] {
        let store = place.open().await;
        store
            .commit((first..first + 3).map(|n| Change::Record(mail(&format!("m{n}"), n))).collect())
            .await
            .unwrap();
        store.index_records().await.unwrap();
        store.close().await.unwrap();
    }
    let store = place.open().await;
    (place, store)
}

async fn erase(store: &Store, ids: &[&str], extent: Extent, erasure: &str) -> u64 {
    let mut records = Vec::new();
    for id in ids {
        records.extend(store.placed_records(id).await.unwrap());
    }
    store.erase_records(records, extent, &key(1), &|| record(erasure, 100)).await.unwrap()
}

#[tokio::test]
async fn p9_each_further_erasure_leaves_the_chain_and_an_earlier_checkpoint_whole() {
    let (place, store) = mailed().await;
    let checkpoint = [place.checkpoint().await];
    let found = async |filter: Filter| {
        store.search(None, &filter, Order::OldestFirst, None, 9).await.unwrap().records
    };
    // The heads of both chains are among them: one that is tied to, and one that is signed.
    let ids = ["m1", "m3", "m6"];

    assert_eq!(erase(&store, &ids, Extent::Content, "e1").await, 3);
    assert_eq!(erase(&store, &ids, Extent::Content, "again").await, 0);
    let left = Record { destination: Vec::new(), detail: None, erased: Some("e1".into()), ..mail("m3", 3) };
    assert_eq!(store.records("m3").await.unwrap(), [left]);
    assert_eq!(
        found(Filter { destination: Some("bo@example.org".into()), ..Filter::default() }).await.len(),
        3
    );
    let (verdict, tally) = place.against(&checkpoint).await;
    assert_eq!((Ok(verdict), tally.erased, tally.later_erasures), (whole(3, 7), 3, 1));

    assert_eq!(erase(&store, &ids, Extent::Name, "e2").await, 3);
    assert_eq!(found(Filter { user: Some("zoë".into()), ..Filter::default() }).await.len(), 3);
    assert_eq!(Ok(place.against(&checkpoint).await.0), whole(3, 8));

    assert_eq!(erase(&store, &["m1", "m2", "m3", "m6", "e1", "e2"], Extent::Whole, "e3").await, 4);
    assert_eq!(logged_ids(&store).await, ["m4", "m5", "e1", "e2", "e3"]);
    let (verdict, tally) = place.against(&checkpoint).await;
    assert_eq!((Ok(verdict), tally.erased, tally.removed), (whole(3, 9), 0, 4));
}

#[tokio::test]
async fn p9_what_is_left_of_an_erased_record_cannot_be_edited() {
    for (from, to, fault) in [
        ("denied", "allowed", Fault::Altered),
        ("zoë", "sam", Fault::Altered),
        ("send", "read", Fault::Altered),
        (r#""origin""#, r#""detail":"made up","origin""#, Fault::Unaccounted),
        (r#""e1""#, r#""m1""#, Fault::Unaccounted),
    ] {
        let (place, store) = mailed().await;
        erase(&store, &["m2"], Extent::Content, "e1").await;
        place
            .run(&format!(
                "UPDATE audit_records SET record = replace(record, '{from}', '{to}') WHERE id = 'm2'"
            ))
            .await;
        assert_eq!(place.verify().await, Ok(broken(1, 2, fault)), "{to}");
    }
}

#[tokio::test]
async fn p9_a_record_that_is_blanked_or_removed_with_no_record_of_it_fails() {
    for extent in [Extent::Content, Extent::Name, Extent::Whole] {
        let (place, store) = mailed().await;
        erase(&store, &["m5"], extent, "e1").await;
        erase(&store, &["m2"], extent, "e2").await;
        store.close().await.unwrap();
        let hide = "DELETE FROM audit_records WHERE id = 'e2';
            UPDATE audit_chains SET head_position = 1, head_link = (SELECT link FROM audit_records WHERE id = 'e1')
            WHERE chain = 3";
        place.run(hide).await;
        assert_eq!(place.verify().await, Ok(broken(1, 2, Fault::Unaccounted)));
        let borrow = r#"UPDATE audit_records SET record = replace(record, '"e2"', '"e1"');
            UPDATE audit_remains SET erasure = 'e1'"#;
        place.run(borrow).await;
        assert_eq!(place.verify().await, Ok(broken(1, 2, Fault::Unaccounted)));
    }
}

#[tokio::test]
async fn p9_an_erasure_by_another_key_fails_against_any_checkpoint_from_before_it() {
    for extent in [Extent::Content, Extent::Whole] {
        let (place, store) = mailed().await;
        let before = place.checkpoint().await;
        let records = store.placed_records("m2").await.unwrap();
        store.erase_records(records, extent, &key(2), &|| record("e1", 100)).await.unwrap();
        let after = place.checkpoint().await;
        place.open().await.commit(vec![logged("later")]).await.unwrap();
        let tied = place.checkpoint().await;
        for checkpoints in [vec![before.clone()], vec![before, after.clone()]] {
            assert_eq!(place.against(&checkpoints).await.0, broken(1, 2, Fault::ErasureForged));
        }
        assert_eq!(Ok(place.against(&[after, tied]).await.0), whole(4, 8), "a key may have been replaced");
    }
}

#[tokio::test]
async fn p9_a_record_whose_row_was_backdated_is_left_for_verify_to_find() {
    let (place, store) = mailed().await;
    place.run("UPDATE audit_records SET at = 0 WHERE id = 'm5'").await;
    let (records, _) = store.older_records(Pass::default(), 2).await.unwrap().unwrap();
    assert_eq!(store.erase_records(records, Extent::Whole, &key(1), &|| record("e1", 100)).await, Ok(1));
    assert_eq!(place.verify().await, Ok(broken(2, 2, Fault::Misfiled)));
}

#[tokio::test]
async fn p9_erasing_an_edited_record_does_not_cover_up_the_edit() {
    for extent in [Extent::Content, Extent::Whole] {
        let (place, store) = mailed().await;
        place
            .run("UPDATE audit_records SET record = replace(record, 'secret', 'joke') WHERE id = 'm2'")
            .await;
        erase(&store, &["m2"], extent, "e1").await;
        assert_eq!(place.verify().await, Ok(broken(1, 2, Fault::Altered)));
    }
}

#[tokio::test]
async fn the_hash_of_an_erased_record_confirms_no_guess() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![Change::Record(mail("same", 1)); 2]).await.unwrap();
    erase(&store, &["same"], Extent::Name, "e1").await;
    let kept = "(SELECT DISTINCT record FROM audit_records WHERE id = 'same') AS kept";
    assert_eq!(place.count(kept).await, 2, "equal records leave different hashes");
    assert_eq!(place.count(r#"audit_records WHERE id = 'same' AND record LIKE '%salt%'"#).await, 0);
}

#[tokio::test]
async fn a_long_history_is_erased_in_batches_and_verified_across_pages() {
    let (place, store) = Place::with_store().await;
    store.commit((0..4200).map(|n| Change::Record(record(&format!("r{n}"), n / 7))).collect()).await.unwrap();
    let (mut pass, mut batches) = (Pass::default(), 0);
    while let Some((records, next)) = store.older_records(pass, 100).await.unwrap() {
        batches += 1;
        store
            .erase_records(records, Extent::Whole, &key(1), &|| record(&format!("e{batches}"), 1000))
            .await
            .unwrap();
        pass = next;
    }
    let (verdict, tally) = place.against(&[]).await;
    assert_eq!((Ok(verdict), tally.removed), (whole(1, 4202), 700));
}

#[tokio::test]
async fn another_process_writes_a_forgotten_tasks_late_records_erased() {
    let (place, gateway) = Place::with_store().await;
    gateway.commit(vec![logged("first")]).await.unwrap();
    let (task, erasure) = ("t".into(), "m5".into());
    let tombstone = Tombstone { task, erasure, has_ended: false, extent: Extent::Name, expires_at: i64::MAX };
    place.open().await.commit(tombstone.changes().into()).await.unwrap();
    for id in ["m4", "m6"] {
        gateway.note(mail(id, 1)).await.unwrap();
    }
    assert_eq!(gateway.records("m4").await.unwrap(), [mail("m4", 1).without(Extent::Name, "m5")]);
    assert_eq!(gateway.records("m6").await.unwrap(), [mail("m6", 1)], "a later decision is new");
    assert_eq!(gateway.verify().await, whole(1, 3));
}
