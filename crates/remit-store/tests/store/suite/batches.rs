//! Commits that share a transaction, and its statements, end as they would one by one.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use remit_store::{Error, OperationState::*};

use super::*;

fn head(id: &str, from_version: i64, head: &str, tail: Option<&str>) -> Change {
    Change::UpdateTaskHead { id: id.into(), from_version, head: head.into(), tail: tail.map(Into::into) }
}

/// What the store should hold: each task's version, head and tail, and each operation's state.
#[derive(Clone, Default)]
struct Model(BTreeMap<String, (i64, String, String)>, BTreeMap<String, OperationState>);

impl Model {
    fn apply(&mut self, change: &Change) -> Option<()> {
        match change.clone() {
            Change::InsertTask(task) => {
                self.0.insert(task.id, (0, task.state, String::new())).is_none().then_some(())
            }
            Change::RequireTask { id, version } => (self.0.get(&id)?.0 == version).then_some(()),
            Change::UpdateTask { id, from_version, state } => {
                self.apply(&head(&id, from_version, &state, Some("")))
            }
            Change::UpdateTaskHead { id, from_version, head, tail } => {
                let task = self.0.get_mut(&id).filter(|task| task.0 == from_version)?;
                *task = (from_version + 1, head, tail.unwrap_or(task.2.clone()));
                Some(())
            }
            Change::InsertOperation(new) => self.1.insert(new.id, new.state).is_none().then_some(()),
            Change::MoveOperation(step) => {
                self.1.get_mut(&step.id).filter(|it| **it == step.from).map(|it| *it = step.to)
            }
            _ => Some(()),
        }
    }

    /// A change whose condition holds, unless it is to be `stale`.
    fn change(&self, random: &mut StdRng, stale: bool) -> Change {
        let (id, text) = (random.random_range(0..200).to_string(), random.random::<u32>().to_string());
        let version = self.0.get(&id).map(|task| task.0 + i64::from(stale));
        match (random.random_range(0..100), version, self.1.get(&id)) {
            (0, ..) => Change::PutPin(pin(&id, None, None)),
            (..50, None, _) => Change::InsertTask(task(&id)),
            (..10, Some(version), _) => Change::RequireTask { id, version },
            (..20, Some(version), _) => update(&id, version, &text),
            (..35, Some(version), _) => head(&id, version, &text, None),
            (..50, Some(version), _) => head(&id, version, "{", Some(&text)),
            (.., Some(&state)) if !stale => {
                moved(&id, state, if state == Running { Finished } else { Running })
            }
            (.., None) if stale => moved(&id, Pending, Running),
            _ => Change::InsertOperation(operation(&id)),
        }
    }
}

#[tokio::test]
async fn p10_commits_in_one_batch_end_as_they_would_one_by_one() {
    let (_place, store) = Place::with_store().await;
    let (mut random, mut model, mut recorded) = (StdRng::seed_from_u64(1), Model::default(), Vec::new());
    for round in 0..24 {
        let (mut commits, mut expected) = (Vec::new(), Vec::new());
        for number in 0..random.random_range(1..50) {
            let (id, mut after, mut holds) = (format!("{round}.{number}"), model.clone(), true);
            let mut changes = vec![logged(&id)];
            for _ in 0..random.random_range(1..4) {
                let stale = round % 2 == 1 && random.random_range(0..10) == 0;
                changes.push(after.change(&mut random, stale));
                holds &= after.apply(changes.last().unwrap()).is_some();
            }
            if holds {
                model = after;
                recorded.push(id);
            }
            expected.push(if holds { Ok(()) } else { Err(Error::Conflict) });
            commits.push(store.commit(changes));
        }
        assert_eq!(join_all(commits).await, expected, "round {round}");
    }
    for (id, (version, head, tail)) in model.0 {
        assert_eq!(store.task(&id).await, Ok(Some(Task { version, state: head + &tail, ..task(&id) })));
    }
    for (id, state) in model.1 {
        assert_eq!(store.operation(&id).await, Ok(Some(Operation { state, ..operation(&id) })));
    }
    assert_eq!(logged_ids(&store).await, recorded);
}

#[tokio::test]
async fn a_whole_state_leaves_no_tail_behind() {
    let (place, store) = Place::with_store().await;
    store.commit(vec![Change::InsertTask(task("t")), head("t", 0, "a\0", Some("\u{1}b"))]).await.unwrap();
    assert_eq!(store.tasks(None, 9).await.unwrap()[0].state, "a\0\u{1}b");
    store.commit(vec![update("t", 1, "erased")]).await.unwrap();
    assert_eq!(place.count("task_tails").await, 0);
}

#[tokio::test]
async fn many_rows_are_stored_in_one_commit_and_swept_in_steps() {
    let (place, store) = Place::with_store().await;
    let sent =
        |id: u32| Operation { state: Closed, result: Some("sent".into()), ..operation(&id.to_string()) };
    store.commit((0..700).map(sent).map(Change::InsertOperation).collect()).await.unwrap();
    assert_eq!(place.count("operations WHERE result = 'sent'").await, 700);
    store.sweep(100).await.unwrap();
    assert_eq!(place.count("operations WHERE result IS NULL").await, 700);
}

#[tokio::test]
async fn p10_calls_that_share_a_query_each_get_their_own_version_although_some_leave() {
    let (_place, store) = Place::with_store().await;
    let stored = (0..200).map(|version| Change::InsertTask(Task { version, ..task(&version.to_string()) }));
    let others = [
        Change::PutEntry { from_version: None, entry: entry("1", 7) },
        Change::PutMark { from_version: None, mark: mark("1", 8) },
    ];
    store.commit(stored.chain(others).collect()).await.unwrap();
    let mut leaving = Box::pin(store.task_version("0"));
    _ = futures_util::FutureExt::now_or_never(&mut leaving);
    let tasks = join_all((0..600).map(async |n| store.task_version(&(n % 300).to_string()).await));
    let (tasks, entry, mark, absent, ()) = tokio::join!(
        tasks,
        store.entry_version("grant", "acme", "1"),
        store.mark_version("files", "acme", "1"),
        store.mark_version("files", "globex", "1"),
        async { drop(leaving) },
    );
    assert_eq!(tasks, Vec::from_iter((0..600).map(|n| Ok(Some(n % 300).filter(|&n| n < 200)))));
    assert_eq!([entry, mark, absent], [Ok(Some(7)), Ok(Some(8)), Ok(None)]);
}
