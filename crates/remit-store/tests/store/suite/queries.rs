//! Lists are filtered, ordered and limited.

use remit_store::OperationState::*;

use super::*;

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

#[tokio::test]
async fn tasks_are_listed_newest_first_within_the_given_tenants() {
    let (_place, store) = Place::with_store().await;
    let tasks = [("a", "acme", 3), ("b", "globex", 2), ("c", "acme", 1), ("d", "initech", 4)].map(
        |(id, tenant, created_at)| Change::InsertTask(Task { tenant: tenant.into(), created_at, ..task(id) }),
    );
    store.commit(tasks.into()).await.unwrap();
    let list = async |tenants: Option<&[&str]>, limit| -> String {
        let tasks = store.tasks(tenants.map(names).as_deref(), limit).await.unwrap();
        tasks.into_iter().map(|task| task.id).collect()
    };
    assert_eq!(list(None, 9).await, "dabc");
    assert_eq!(list(Some(&["globex", "acme"]), 9).await, "abc");
    assert_eq!(list(Some(&["acme"]), 1).await, "a");
    assert_eq!(list(Some(&[]), 9).await, "");
    assert_eq!(list(Some(&["') OR ('1' = '1", "%", "ACME", "acme\0"]), 9).await, "");
}

#[tokio::test]
async fn operations_are_listed_by_task_or_by_state() {
    let (_place, store) = Place::with_store().await;
    let operations = [
        Operation { created_at: 2, ..operation("a") },
        Operation { created_at: 1, task: "u".into(), tenant: "globex".into(), ..operation("b") },
        Operation { created_at: 3, expires_at: 50, ..operation("c") },
        Operation { state: Unknown, ..operation("d") },
        Operation { state: Closed, ..operation("e") },
    ];
    store.commit(operations.map(Change::InsertOperation).into()).await.unwrap();
    let ids = |found: remit_store::Result<Vec<Operation>>| -> String {
        found.unwrap().into_iter().map(|operation| operation.id).collect()
    };
    assert_eq!(ids(store.open_operations("t").await), "acd");
    assert_eq!(ids(store.operations_in(Pending, None, 49, 9).await), "bac");
    assert_eq!(ids(store.operations_in(Pending, None, 50, 9).await), "ba");
    assert_eq!(ids(store.operations_in(Pending, Some(&names(&["acme"])), 0, 1).await), "a");
    assert_eq!(ids(store.operations_in(Pending, Some(&[]), 0, 9).await), "");
    assert_eq!(ids(store.operations_in(Unknown, None, 0, 9).await), "d");
    assert_eq!(store.pending_ids(None, Some(&"t".into()), 50).await.unwrap(), ["a"]);
    assert_eq!(store.pending_ids(Some(&names(&["globex"])), None, 0).await.unwrap(), ["b"]);
    assert_eq!(ids(store.same_operations("t", "d1").await), "acd");
    assert_eq!(ids(store.same_operations("t", "d2").await), "");
    assert_eq!(store.count_operations("t", Pending, 49).await, Ok(2));
    assert_eq!(store.count_operations("t", Pending, 50).await, Ok(1));
    assert_eq!(store.count_operations("t", Closed, 50).await, Ok(1));

    store.commit(vec![moved("c", Pending, Running)]).await.unwrap();
    assert_eq!(ids(store.unknown_operations(None, 49, 9).await), "d");
    assert_eq!(ids(store.unknown_operations(None, 50, 9).await), "cd");
    assert_eq!(store.count_unknown_operations(50, 9).await, Ok(2));
    assert_eq!(ids(store.unknown_operations(Some(&names(&["globex"])), 50, 9).await), "");
}

#[tokio::test]
async fn entries_are_listed_by_when_they_are_due_and_then_by_their_bytes() {
    let (_place, store) = Place::with_store().await;
    let entries = [
        Entry { due_at: 51, ..entry("A", 1) },
        entry("a", 1),
        entry("B", 1),
        Entry { tenant: "globex".into(), ..entry("0", 1) },
        Entry { kind: "other".into(), ..entry("x", 1) },
    ];
    store.commit(entries.map(|entry| Change::PutEntry { from_version: None, entry }).into()).await.unwrap();
    let list = async |due_by, limit| -> String {
        store.entries("grant", due_by, limit).await.unwrap().into_iter().map(|entry| entry.name).collect()
    };
    assert_eq!(list(None, 9).await, "Ba0A");
    assert_eq!(list(Some(50), 9).await, "Ba0");
    assert_eq!(list(None, 1).await, "B");
}

#[tokio::test]
async fn every_operation_state_reads_back() {
    let (_place, store) = Place::with_store().await;
    for state in [Pending, Approved, Declined, Running, Finished, Unknown, Closed] {
        let stored = Operation { state, ..operation(state.as_str()) };
        store.commit(vec![Change::InsertOperation(stored.clone())]).await.unwrap();
        assert_eq!(store.operation(&stored.id).await, Ok(Some(stored)));
    }
}

#[tokio::test]
async fn marks_are_found_by_store_tenant_and_any_number_of_keys() {
    let (_place, store) = Place::with_store().await;
    let marks = [
        mark("7", 1),
        mark("39999", 1),
        mark("other", 1),
        Mark { tenant: "globex".into(), ..mark("7", 2) },
        Mark { store: "memory".into(), ..mark("7", 3) },
    ];
    store.commit(marks.map(|mark| Change::PutMark { from_version: None, mark }).into()).await.unwrap();
    let keys: Vec<String> = (0..40_000).chain([7]).map(|key| key.to_string()).collect();
    assert_eq!(store.marks("files", "acme", Some(&keys)).await, Ok(vec![mark("39999", 1), mark("7", 1)]));
    assert_eq!(store.marks("files", "acme", Some(&[])).await, Ok(vec![]));
    assert_eq!(store.marks("files", "acme", None).await.unwrap().len(), 3);
}
