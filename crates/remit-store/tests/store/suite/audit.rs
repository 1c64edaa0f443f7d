//! Records are written, found again and stored in the documented format.

use super::*;

fn full_record() -> Record {
    let some = |text: &str| Some(text.to_owned());
    Record {
        principal: "zoë".into(),
        task: some("t"),
        action: "send".into(),
        resource: vec!["a\"\n\0".into()],
        destination: vec!["b".into()],
        origin: "request".into(),
        reason: "policy".into(),
        detail: some("c"),
        advice: some("d"),
        rules: vec!["e".into()],
        policy_version: "p1".into(),
        tool_version: some("v1"),
        digest: some("f"),
        operation: some("o"),
        ..record("r2", 2)
    }
}

/// Stores that are already on disk depend on these exact bytes. The links were worked out apart from
/// this crate, from the formula in its documentation.
#[tokio::test]
async fn the_stored_text_and_links_never_change() {
    let place = Place::new().await;
    for record in [record("r1", 1), full_record()] {
        let store = place.open().await;
        store.note(record.clone()).await.unwrap();
        assert_eq!(store.records(&record.id).await, Ok(vec![record]));
        store.close().await.unwrap();
    }
    let rows = sqlx::query_as("SELECT record, link FROM audit_records ORDER BY chain");
    let rows: Vec<(String, String)> = rows.fetch_all(&mut place.connect().await).await.unwrap();
    let bare = concat!(
        r#"{"id":"r1","at":1,"principal":"","tenant":"acme","action":"","origin":"","outcome":"denied","#,
        r#""reason":"","policy_version":""}"#
    );
    let full = concat!(
        r#"{"id":"r2","at":2,"principal":"zoë","tenant":"acme","task":"t","action":"send","#,
        r#""resource":["a\"\n\u0000"],"destination":["b"],"origin":"request","outcome":"denied","#,
        r#""reason":"policy","detail":"c","advice":"d","rules":["e"],"policy_version":"p1","#,
        r#""tool_version":"v1","digest":"f","operation":"o"}"#
    );
    let salted = |text: &str, salt: &str| format!(r#"{},"salt":"{salt}"}}"#, text.strip_suffix('}').unwrap());
    for ((stored, _), text) in rows.iter().zip([bare, full]) {
        assert_eq!(*stored, salted(text, &stored[stored.len() - 34..stored.len() - 2]));
    }

    // Two records from before there were salts, and one with a salt.
    let first = "692266d7182f4ad2d810b3daa4590ded5058e0ebbb5e3113ca5321e4e6040847";
    let second = "9ecfc95bb882834479d53fc14654f1e5433e68859c1faca58e744778c8cb8668";
    let third = "52936f2e971f99e3a9d798ebfbc4e437bd6cb7cbe424a4b325192a2994d4c5b2";
    let script = format!(
        "UPDATE audit_records SET record = '{bare}', link = '{first}' WHERE chain = 1;
         UPDATE audit_records SET record = '{full}', link = '{second}' WHERE chain = 2;
         INSERT INTO audit_records VALUES (2, 2, 'r2', 2, 'acme', '{third}', '{}');
         UPDATE audit_chains SET head_link = '{first}' WHERE chain = 1;
         UPDATE audit_chains SET tie_link = '{first}', head_position = 2, head_link = '{third}' WHERE chain = 2",
        salted(full, &"07".repeat(16))
    );
    place.run(&script).await;
    assert_eq!(place.verify().await, whole(2, 3));
}

#[tokio::test]
async fn a_noted_record_reaches_the_disk_unprompted() {
    let (place, store) = Place::with_store().await;
    store.note(record("r", 1)).await.unwrap();
    eventually(async || place.count("audit_records").await == 1).await;
}

#[tokio::test]
async fn dropping_the_last_handle_writes_what_is_queued() {
    let (place, store) = Place::with_store().await;
    store.note(record("r", 1)).await.unwrap();
    drop(store);
    eventually(async || place.count("audit_records").await == 1).await;
}

#[tokio::test]
async fn batches_of_any_size_keep_their_order() {
    let (_place, store) = Place::with_store().await;
    let mut written = Vec::new();
    for size in [1, 3, 4, 31, 37, 128, 421] {
        for n in 0..size {
            written.push(format!("{size}-{n}"));
            store.note(record(written.last().unwrap(), 1)).await.unwrap();
        }
        written.push(format!("{size}-commit"));
        store.commit(vec![logged(written.last().unwrap())]).await.unwrap();
    }
    assert_eq!(logged_ids(&store).await, written);
    assert_eq!(store.verify().await, whole(1, written.len() as u64));
}

#[tokio::test]
async fn a_record_larger_than_the_queue_is_written() {
    let (_place, store) = Place::with_store().await;
    let large = Record { detail: Some("x".repeat(5 << 20)), ..record("r", 1) };
    store.note(large.clone()).await.unwrap();
    eventually(async || store.records("r").await.unwrap().first() == Some(&large)).await;
}

#[tokio::test]
async fn records_of_several_chains_are_read_in_order_of_time() {
    let (place, gateway) = Place::with_store().await;
    let approver = place.open().await;
    for (store, id, at) in [(&gateway, "a", 1), (&approver, "a", 2), (&gateway, "b", 3), (&gateway, "a", 4)] {
        store.commit(vec![Change::Record(record(id, at))]).await.unwrap();
    }
    assert_eq!(gateway.records("a").await, Ok(vec![record("a", 1), record("a", 2), record("a", 4)]));
    assert_eq!(approver.latest_records(3).await, Ok(vec![record("a", 2), record("b", 3), record("a", 4)]));
    assert_eq!(place.verify().await, whole(2, 4));
}

#[tokio::test]
async fn only_a_record_starts_a_chain() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![Change::InsertTask(task("t"))]).await.unwrap();
    store.close().await.unwrap();
    assert_eq!(place.verify().await, whole(0, 0));
}
