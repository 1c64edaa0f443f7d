//! Several handles and several processes on one store.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use futures_util::future::join_all;
use remit_store::{Error, OperationState::*};

use super::*;

const CHILD_PLACE: &str = "REMIT_STORE_TEST_PLACE";

/// Counts up in a task's state, with a record for each step.
async fn increment(store: &Store) {
    loop {
        let change = match store.task("t").await.unwrap() {
            Some(task) => update("t", task.version, &(task.state.parse::<u64>().unwrap() + 1).to_string()),
            None => Change::InsertTask(Task { state: "1".into(), ..task("t") }),
        };
        match store.commit(vec![change, logged("step")]).await {
            Err(Error::Conflict) => {}
            other => return other.unwrap(),
        }
    }
}

async fn steps(place: &Place) -> u64 {
    place.open().await.task("t").await.unwrap().unwrap().state.parse().unwrap()
}

/// Runs one test of this binary again, in a process that finds the store in its environment.
fn rerun(test: &str, place: &Place) -> Child {
    let (_crate, module) = module_path!().split_once("::").unwrap();
    Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", &format!("{module}::{test}")])
        .env(CHILD_PLACE, place.address())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

async fn store_if_child() -> Option<Store> {
    Some(Place::open_at(&env::var(CHILD_PLACE).ok()?).await.unwrap())
}

#[tokio::test]
async fn processes_create_one_store_together_and_lose_no_update() {
    if let Some(store) = store_if_child().await {
        for _ in 0..10 {
            increment(&store).await;
        }
        return store.close().await.unwrap();
    }
    let place = Place::new().await;
    for child in [(); 4].map(|()| rerun("processes_create_one_store_together_and_lose_no_update", &place)) {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(steps(&place).await, 40);
    assert_eq!(place.verify().await, whole(4, 40));
}

#[tokio::test]
async fn a_killed_process_leaves_whole_commits_and_a_whole_chain() {
    if let Some(store) = store_if_child().await {
        loop {
            increment(&store).await;
            println!("committed");
        }
    }
    let place = Place::new().await;
    let mut child = rerun("a_killed_process_leaves_whole_commits_and_a_whole_chain", &place);
    let output = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    let reported = output.filter(|line| line.as_ref().unwrap().ends_with("committed")).take(20).count();
    child.kill().unwrap();
    child.wait().unwrap();
    let steps = steps(&place).await;
    assert!(reported == 20 && steps >= 20);
    assert_eq!(place.verify().await, whole(1, steps));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_of_many_claims_an_approved_operation() {
    let place = Place::new().await;
    let stores = join_all([(); 4].map(|()| place.open())).await;
    for id in (0..10).map(|n| n.to_string()) {
        let approved = Operation { state: Approved, ..operation(&id) };
        stores[0].commit(vec![Change::InsertOperation(approved)]).await.unwrap();
        let claims = stores.iter().chain(&stores).cloned().map(|store| {
            let claim = vec![moved(&id, Approved, Running), logged(&id)];
            tokio::spawn(async move { store.commit(claim).await })
        });
        let mut refusals: Vec<_> =
            join_all(claims).await.into_iter().map(|claim| claim.unwrap().err()).collect();
        refusals.retain(Option::is_some);
        assert_eq!(refusals, vec![Some(Error::Conflict); 7]);
        assert_eq!(stores[1].records(&id).await.unwrap().len(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn verifying_sees_one_snapshot_while_others_write_and_start_chains() {
    let (place, auditor) = Place::with_store().await;
    let writing = tokio::spawn(async move {
        let steady = place.open().await;
        for _ in 0..15 {
            let brief = place.open().await;
            tokio::join!(increment(&steady), increment(&brief));
            brief.close().await.unwrap();
        }
        place
    });
    while !writing.is_finished() {
        let verdict = auditor.verify().await;
        assert!(matches!(verdict, Ok(Verdict::Whole { .. })), "{verdict:?}");
    }
    let place = writing.await.unwrap();
    assert_eq!(place.verify().await, whole(16, 30));
}
