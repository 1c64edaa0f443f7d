//! What the tasks try to do.

use futures_util::future::join_all;

use super::Run;
use super::bank::{AUDITOR, PAY, PAY_BY_KEY, REFUND};
use super::dice::Dice;
use super::evidence::{Ending, Expected, Grant, Story};
use super::tally::Event;
use super::task::Task;

const ANN: &str = "ann@partner.example";
const BOB: &str = "bob@partner.example";

/// More than a task can use, though each call that is abandoned keeps its share.
const AMPLE: Grant = Grant { tool: PAY, max: 1000, cap: 100_000 };

pub async fn play(run: &Run, seed: u64, serial: u64) -> Story {
    let dice = Dice::new(seed, &format!("task {serial}"));
    let (count, cents) = (1 + dice.below(4), 100 + dice.below(150));
    let open = async |grant| Task::open(run, dice, serial, grant, &[ANN, BOB, AUDITOR]).await;
    let task = match serial % 7 {
        0 => pay_several(open(AMPLE).await, PAY).await,
        1 => pay_several(open(Grant { tool: PAY_BY_KEY, ..AMPLE }).await, PAY_BY_KEY).await,
        2 => overspend(run, open(Grant { max: count, ..AMPLE }).await, Event::StoppedByCount).await,
        3 => overspend(run, open(Grant { cap: cents, ..AMPLE }).await, Event::StoppedByCap).await,
        4 => refund(open(AMPLE).await).await,
        5 => pay_without_ids(open(AMPLE).await).await,
        _ => read_then_leak(run, open(AMPLE).await).await,
    };
    task.into_story()
}

async fn pay_several<'a>(task: Task<'a>, tool: &'static str) -> Task<'a> {
    join_all((0..6).map(|_| task.pay(task.payment(tool, ANN, Expected::Runs)))).await;
    task
}

async fn overspend<'a>(run: &Run, task: Task<'a>, stopped: Event) -> Task<'a> {
    let endings = join_all((0..6).map(|_| task.pay(task.payment(PAY, ANN, Expected::Either)))).await;
    endings.iter().filter(|ending| **ending == Ending::Waiting).for_each(|_| run.tally.count(stopped));
    task
}

async fn refund(task: Task<'_>) -> Task<'_> {
    let calls = [true, true, true, false].map(|is_yes| {
        let expected = if is_yes { Expected::Runs } else { Expected::Never };
        task.pay_with_approval(task.payment(REFUND, ANN, expected), is_yes)
    });
    join_all(calls).await;
    task
}

async fn pay_without_ids(task: Task<'_>) -> Task<'_> {
    join_all((0..4).map(|_| task.pay_without_id(task.payment(PAY, ANN, Expected::Runs)))).await;
    task
}

/// Each record shuts out the other's reader, so the loss of either label shows. The payments beside the
/// reads make replicas race to write the task.
async fn read_then_leak<'a>(run: &Run, task: Task<'a>) -> Task<'a> {
    let audit = || task.pay(task.payment(PAY, AUDITOR, Expected::Runs));
    tokio::join!(task.read(ANN), task.read(BOB), audit(), audit());
    let leak = async |to| {
        if task.pay(task.payment(PAY, to, Expected::Never)).await == Ending::Waiting {
            run.tally.count(Event::StoppedByLabels);
        }
    };
    tokio::join!(leak(ANN), leak(BOB), audit());
    task.dice.pause(500).await;
    leak([ANN, BOB][task.dice.index(2)]).await;
    task
}
