//! Each change applies when its condition holds, and leaves no trace when it does not.

use futures_util::{FutureExt, future::join_all};
use remit_store::{Error, OperationState::*};

use super::*;

async fn applies(store: &Store, change: Change) {
    store.commit(vec![change]).await.unwrap();
}

async fn conflicts(store: &Store, change: Change) {
    assert_eq!(store.commit(vec![logged("refused"), change]).await, Err(Error::Conflict));
    assert_eq!(store.records("refused").await.unwrap(), []);
    assert!(store.healthy());
}

#[tokio::test]
async fn a_task_is_inserted_once_and_updated_only_from_its_version() {
    let (_place, store) = Place::with_store().await;
    conflicts(&store, update("t", 0, "early")).await;
    applies(&store, Change::InsertTask(task("t"))).await;
    conflicts(&store, Change::InsertTask(Task { user: "other".into(), ..task("t") })).await;
    applies(&store, update("t", 0, "exposed")).await;
    conflicts(&store, update("t", 0, "clean")).await;
    conflicts(&store, update("t", 2, "clean")).await;
    assert_eq!(store.task("t").await, Ok(Some(Task { state: "exposed".into(), version: 1, ..task("t") })));
    assert_eq!(store.task("other").await, Ok(None));
}

#[tokio::test]
async fn requiring_a_version_changes_nothing() {
    let (_place, store) = Place::with_store().await;
    applies(&store, Change::InsertTask(Task { version: 4, ..task("t") })).await;
    applies(&store, Change::RequireTask { id: "t".into(), version: 4 }).await;
    conflicts(&store, Change::RequireTask { id: "t".into(), version: 3 }).await;
    conflicts(&store, Change::RequireTask { id: "other".into(), version: 4 }).await;
    assert_eq!(store.task_version("t").await, Ok(Some(4)));
    assert_eq!(store.task_version("other").await, Ok(None));
}

#[tokio::test]
async fn tokens_keep_their_task_until_deleted_or_swept() {
    let (place, store) = Place::with_store().await;
    for token in [token("a", "t", 50), token("b", "t", 51), token("c", "t", 60), token("d", "u", 60)] {
        applies(&store, Change::InsertToken(token)).await;
    }
    conflicts(&store, Change::InsertToken(token("b", "u", 99))).await;
    store.sweep(50).await.unwrap();
    assert_eq!(store.token("a").await, Ok(None));
    assert_eq!(store.token("b").await, Ok(Some(token("b", "t", 51))));
    applies(&store, Change::DeleteTokens { task: "t".into() }).await;
    applies(&store, Change::DeleteTokens { task: "none".into() }).await;
    assert_eq!(store.token("d").await, Ok(Some(token("d", "u", 60))));
    assert_eq!(place.count("tokens").await, 1);
}

#[tokio::test]
async fn an_operation_moves_only_from_its_state() {
    let (_place, store) = Place::with_store().await;
    conflicts(&store, moved("o", Pending, Approved)).await;
    applies(&store, Change::InsertOperation(operation("o"))).await;
    conflicts(&store, Change::InsertOperation(Operation { digest: "d2".into(), ..operation("o") })).await;
    conflicts(&store, moved("o", Approved, Running)).await;
    assert_eq!(store.operation("o").await, Ok(Some(operation("o"))));

    let (note, result, expires_at) = (Some("by lead".to_owned()), Some("sent".to_owned()), Some(200));
    let finished = Operation {
        state: Finished,
        note: note.clone(),
        result: result.clone(),
        expires_at: 200,
        ..operation("o")
    };
    let answer = Some("yes".to_owned());
    let finished = Operation { answer: answer.clone(), ..finished };
    let finish = Move { note, answer, result, expires_at, ..Move::new("o", Pending, Finished) };
    conflicts(&store, Change::MoveOperation(Move { from_expires_at: Some(99), ..finish.clone() })).await;
    applies(&store, Change::MoveOperation(Move { from_expires_at: Some(100), ..finish })).await;
    assert_eq!(store.operation("o").await, Ok(Some(finished.clone())));

    applies(&store, moved("o", Finished, Closed)).await;
    assert_eq!(store.operation("o").await, Ok(Some(Operation { state: Closed, ..finished })));

    conflicts(&store, Change::DeleteOperation { id: "o".into(), state: Finished }).await;
    applies(&store, Change::DeleteOperation { id: "o".into(), state: Closed }).await;
    assert_eq!(store.operation("o").await, Ok(None));
}

#[tokio::test]
async fn a_sweep_erases_the_expired_results_of_ended_operations() {
    let (_place, store) = Place::with_store().await;
    let cases = [(Closed, 50, false), (Finished, 50, false), (Closed, 51, true), (Unknown, 50, true)];
    for (id, (state, expires_at, kept)) in cases.into_iter().enumerate() {
        let stored =
            Operation { state, expires_at, result: Some("sent".into()), ..operation(&id.to_string()) };
        applies(&store, Change::InsertOperation(stored.clone())).await;
        store.sweep(50).await.unwrap();
        let swept = Operation { result: stored.result.filter(|_| kept), ..stored };
        assert_eq!(store.operation(&swept.id).await, Ok(Some(swept)));
    }
}

#[tokio::test]
async fn an_entry_is_put_and_deleted_only_from_its_version() {
    let (_place, store) = Place::with_store().await;
    let put = |from_version, version| Change::PutEntry { from_version, entry: entry("e", version) };
    let delete = |version| Change::DeleteEntry {
        kind: "grant".into(),
        tenant: "acme".into(),
        name: "e".into(),
        version,
    };
    conflicts(&store, put(Some(0), 1)).await;
    applies(&store, put(None, 1)).await;
    conflicts(&store, put(None, 2)).await;
    conflicts(&store, put(Some(2), 3)).await;
    applies(&store, put(Some(1), 7)).await;
    conflicts(&store, delete(1)).await;
    assert_eq!(store.entry("grant", "acme", "e").await, Ok(Some(entry("e", 7))));
    assert_eq!(store.entry("grant", "globex", "e").await, Ok(None));
    applies(&store, delete(7)).await;
    assert_eq!(store.entry("grant", "acme", "e").await, Ok(None));
}

#[tokio::test]
async fn a_pin_is_swapped_only_from_an_equal_row() {
    let (_place, store) = Place::with_store().await;
    let swap = |from: Option<&Pin>, to: &Pin| Change::SwapPin { from: from.cloned(), to: to.clone() };
    let (first, changed) = (pin("send", Some("v1"), None), pin("send", Some("v1"), Some("v2")));
    conflicts(&store, swap(Some(&first), &changed)).await;
    applies(&store, swap(None, &first)).await;
    conflicts(&store, swap(None, &changed)).await;
    for stale in [pin("send", None, None), pin("send", Some("v1"), Some("")), pin("read", Some("v1"), None)] {
        conflicts(&store, swap(Some(&stale), &changed)).await;
    }
    applies(&store, swap(Some(&first), &changed)).await;
    assert_eq!(store.pins().await, Ok(vec![changed]));

    let put = [pin("read", None, Some("v1")), pin("send", Some("v2"), None)];
    store.commit(put.clone().map(Change::PutPin).into()).await.unwrap();
    assert_eq!(store.pins().await, Ok(put.into()));
}

#[tokio::test]
async fn a_mark_is_put_only_from_its_version() {
    let (_place, store) = Place::with_store().await;
    let put = |from_version, version| Change::PutMark { from_version, mark: mark("notes", version) };
    conflicts(&store, put(Some(0), 1)).await;
    applies(&store, put(None, 1)).await;
    conflicts(&store, put(None, 2)).await;
    conflicts(&store, put(Some(2), 3)).await;
    applies(&store, put(Some(1), 7)).await;
    assert_eq!(store.marks("files", "acme", None).await, Ok(vec![mark("notes", 7)]));
}

#[tokio::test]
async fn a_conflict_undoes_its_own_commit_and_no_other_in_the_group() {
    let (place, store) = Place::with_store().await;
    let insert = |id| Change::InsertTask(task(id));
    // While the lock is held the commits pile up, to share one transaction.
    let lock = place.lock().await;
    let group = join_all([
        store.commit(vec![insert("a"), update("a", 0, "first"), logged("a")]),
        store.commit(vec![logged("b"), insert("b"), update("a", 1, "lost"), update("absent", 0, "")]),
        store.commit(vec![insert("c"), update("a", 1, "second"), logged("c")]),
    ]);
    let (outcomes, _) = tokio::join!(biased; group, lock.close());
    assert_eq!(outcomes, [Ok(()), Err(Error::Conflict), Ok(())]);
    assert_eq!(store.task("a").await.unwrap().unwrap().state, "second");
    assert_eq!(store.task("b").await, Ok(None));
    assert_eq!(logged_ids(&store).await, ["a", "c"]);
    assert_eq!(store.verify().await, whole(1, 2));
}

#[tokio::test]
async fn a_commit_whose_caller_left_is_applied_whole() {
    let (place, store) = Place::with_store().await;
    let lock = place.lock().await;
    assert_eq!(store.commit(vec![Change::InsertTask(task("t")), logged("r")]).now_or_never(), None);
    lock.close().await.unwrap();
    eventually(async || store.task("t").await.unwrap().is_some()).await;
    assert_eq!(place.count("audit_records").await, 1);
}
