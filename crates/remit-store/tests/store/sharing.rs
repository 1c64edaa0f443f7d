//! Several handles and several processes on one data folder.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use futures_util::future::join_all;
use remit_store::{Error, OperationState::*};

use super::*;

const CHILD_FOLDER: &str = "REMIT_STORE_TEST_FOLDER";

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

async fn steps(folder: &Folder) -> u64 {
    folder.open().await.task("t").await.unwrap().unwrap().state.parse().unwrap()
}

/// Runs one test of this binary again, in a process that finds the folder in its environment.
fn rerun(test: &str, folder: &Folder) -> Child {
    Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", &format!("sharing::{test}")])
        .env(CHILD_FOLDER, folder.0.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

async fn store_if_child() -> Option<Store> {
    Some(Store::open(env::var_os(CHILD_FOLDER)?.as_ref()).await.unwrap())
}

#[tokio::test]
async fn processes_create_one_store_together_and_lose_no_update() {
    if let Some(store) = store_if_child().await {
        for _ in 0..10 {
            increment(&store).await;
        }
        return store.close().await.unwrap();
    }
    let folder = Folder::new();
    for child in [(); 4].map(|()| rerun("processes_create_one_store_together_and_lose_no_update", &folder)) {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(steps(&folder).await, 40);
    assert_eq!(folder.verify().await, whole(4, 40));
}

#[tokio::test]
async fn a_killed_process_leaves_whole_commits_and_a_whole_chain() {
    if let Some(store) = store_if_child().await {
        loop {
            increment(&store).await;
            println!("committed");
        }
    }
    let folder = Folder::new();
    let mut child = rerun("a_killed_process_leaves_whole_commits_and_a_whole_chain", &folder);
    let output = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    let reported = output.filter(|line| line.as_ref().unwrap().ends_with("committed")).take(20).count();
    child.kill().unwrap();
    child.wait().unwrap();
    let steps = steps(&folder).await;
    assert!(reported == 20 && steps >= 20);
    assert_eq!(folder.verify().await, whole(1, steps));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_of_many_claims_an_approved_operation() {
    let folder = Folder::new();
    let stores = join_all([(); 4].map(|()| folder.open())).await;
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
    let (folder, auditor) = Folder::with_store().await;
    let writing = tokio::spawn(async move {
        let steady = folder.open().await;
        for _ in 0..15 {
            let brief = folder.open().await;
            tokio::join!(increment(&steady), increment(&brief));
            brief.close().await.unwrap();
        }
        folder
    });
    while !writing.is_finished() {
        let verdict = auditor.verify().await;
        assert!(matches!(verdict, Ok(Verdict::Whole { .. })), "{verdict:?}");
    }
    let folder = writing.await.unwrap();
    assert_eq!(folder.verify().await, whole(16, 30));
}
