//! Noticing that another opening of the store has changed what a gateway keeps in memory.

use super::*;

/// The generation can also rise for other reasons, so one trial could show a rise by luck.
const TRIALS: i64 = 8;

fn changes(round: i64) -> [Change; 2] {
    let from_version = (round > 0).then(|| round - 1);
    [update("t", round, "exposed"), Change::PutMark { from_version, mark: mark("a.txt", round) }]
}

pub(in super::super) async fn two_openings() -> (Place, Store, Store) {
    let (place, first) = Place::with_store().await;
    first.commit(vec![Change::InsertTask(task("t"))]).await.unwrap();
    let second = place.open_existing().await.unwrap();
    (place, first, second)
}

#[tokio::test]
async fn p10_a_changed_task_or_mark_raises_the_other_openings_generation_at_once() {
    let (_place, first, second) = two_openings().await;
    for round in 0..TRIALS {
        let (writer, watcher) = if round % 2 == 0 { (&first, &second) } else { (&second, &first) };
        for change in changes(round) {
            let before = watcher.generation();
            writer.commit(vec![change]).await.unwrap();
            assert!(watcher.generation() > before, "round {round}");
        }
        assert_eq!(watcher.task("t").await.unwrap().unwrap().version, round + 1);
    }
}

#[tokio::test]
async fn p10_an_openings_own_change_does_not_hide_anothers() {
    let (_place, first, second) = two_openings().await;
    for round in 0..TRIALS {
        let ([theirs, own], before) = (changes(round), first.generation());
        second.commit(vec![theirs]).await.unwrap();
        first.commit(vec![own]).await.unwrap();
        assert!(first.generation() > before, "round {round}");
    }
}
