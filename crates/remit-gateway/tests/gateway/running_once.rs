//! Effects that are repeated, cut off, never sent, or raced by a second gateway.

mod long_tasks;
mod operations;

use futures_util::future::join_all;
use remit_gateway::{Status, Verdict};
use serde_json::json;

use crate::harness::{EFFECTS, RAN, Rig, Tools, approver, taking};

const HELLO: &str = r#"{"body":"hello"}"#;

#[tokio::test]
async fn p6_a_repeat_after_the_reply_is_a_new_call() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 2).await;
    for code in [RAN, RAN, "approval_needed"] {
        assert_eq!(task.call("send", HELLO).await.code(), code);
    }
    assert_eq!(rig.tools.received_text("send"), [HELLO; 2]);
}

#[tokio::test]
async fn p6_a_repeat_of_a_running_call_joins_it() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 2).await;
    rig.tools.hold("send");
    let (first, second, ()) =
        tokio::join!(task.call("send", HELLO), task.call("send", HELLO), rig.release_once_joined());
    assert_eq!([first.text(), second.text()], ["sent"; 2]);
    assert_eq!(rig.tools.received_text("send"), [HELLO]);
}

#[tokio::test]
async fn p6_a_call_that_was_never_sent_keeps_its_budget_and_its_approval() {
    let toml = format!("slots = 1\n{EFFECTS}[upstreams.app.tools.busy]\ntier = 0");
    let rig = Rig::new(&toml, Tools::effects().with("busy", taking(&[]), |_| json!("ok"))).await;
    let (task, neighbour) = (rig.granted("send", 1).await, rig.task().await);
    let waiting = task.call("delete", "{}").await;
    rig.tools.hold("busy");
    tokio::join!(neighbour.call("busy", "{}"), async {
        rig.tools.arrived(1).await;
        let answer = task.call("send", HELLO).await;
        assert_eq!((answer.refusal().status, answer.code()), (Status::Unavailable, "upstream_down"));
        assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "approved");
        rig.tools.release();
    });
    for code in [RAN, "approval_needed"] {
        assert_eq!(task.call("send", HELLO).await.code(), code);
        assert_eq!(task.call("delete", "{}").await.code(), code);
    }
    assert_eq!((rig.tools.received("send").len(), rig.tools.received("delete").len()), (1, 1));
}

#[tokio::test]
async fn p6_an_unknown_outcome_is_not_refunded_and_repeats_only_when_approved() {
    let rig = Rig::new(&format!("timeout = '500ms'\n{EFFECTS}"), Tools::effects()).await;
    let task = rig.granted("send", 2).await;
    rig.tools.hold("send");
    let lost = task.call("send", HELLO).await;
    assert_eq!(lost.code(), "outcome_unknown");
    assert!(lost.refusal().advice.contains("within 500ms"), "{lost:?}");
    rig.tools.release();

    let rig = rig.restart().await;
    let task = rig.resume(&task.token).await;
    let waiting = task.call("send", HELLO).await;
    assert_eq!(rig.record(&waiting).await.reason, "outcome_unknown");
    assert_eq!(task.call("send", json!({ "body": "second" })).await.code(), RAN);
    assert_eq!(rig.record(&task.call("send", json!({ "body": "third" })).await).await.reason, "no_grant");
    assert_eq!(rig.tools.received("send").len(), 2);

    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "done");
    assert_eq!(rig.tools.received_text("send")[2..], [HELLO]);
}

#[tokio::test]
async fn p6_an_outside_effect_outlasts_its_caller_and_the_retry_gets_its_result() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 2).await;
    cut_off(&rig, &task).await;
    assert_eq!(task.call("send", HELLO).await.text(), "sent");
    assert_eq!(rig.tools.received_text("send"), [HELLO]);
}

#[tokio::test]
async fn p6_a_cancelled_local_write_is_not_repeated_unasked() {
    let rig = Rig::new(&EFFECTS.replace("tier = 2", "tier = 1"), Tools::effects()).await;
    let task = rig.task().await;
    cut_off(&rig, &task).await;
    let repeat = loop {
        // One that finds it still running shares its outcome.
        let repeat = task.call("send", HELLO).await;
        if repeat.code() != "outcome_unknown" {
            break repeat;
        }
    };
    assert_eq!((repeat.code(), &*rig.record(&repeat).await.reason), ("approval_needed", "outcome_unknown"));
    assert_eq!(rig.tools.received_text("send"), [HELLO]);
}

async fn cut_off(rig: &Rig, task: &crate::harness::Task) {
    rig.tools.hold("send");
    tokio::select! {
        answer = task.call("send", HELLO) => panic!("it was answered: {answer:?}"),
        () = rig.tools.arrived(1) => rig.tools.release(),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn p10_two_gateways_never_run_an_approved_call_twice() {
    let first = Rig::new(EFFECTS, Tools::effects()).await;
    let second = first.replica().await;
    for round in 0..10 {
        let (here, arguments) = (first.task().await, json!({ "id": round }));
        let there = second.resume(&here.token).await;
        let shown = first.approval(&here.call("delete", &arguments).await).await;
        let approve = async |rig: &Rig| {
            rig.gateway.answer(&approver(), &shown.id, Verdict::Approve, &shown.digest).await.is_ok()
        };
        let repeat = async |task: &crate::harness::Task| {
            for _ in 0..4 {
                task.call("delete", &arguments).await;
            }
        };
        let (one, other, (), ()) =
            tokio::join!(approve(&first), approve(&second), repeat(&here), repeat(&there));
        assert_ne!(one, other, "exactly one verdict counts");
        assert_eq!(first.tools.received("delete")[round..], [arguments]);
    }
}

#[tokio::test]
async fn a_task_that_keeps_two_gateways_busy_has_no_call_refused() {
    let first = Rig::new(EFFECTS, Tools::effects()).await;
    let here = first.granted("send", 120).await;
    let tasks = [first.replica().await.resume(&here.token).await, here];
    let answers = join_all((0..120).map(|n| tasks[n % 2].call("send", json!({ "body": n })))).await;
    assert_eq!(Vec::from_iter(answers.iter().map(|answer| answer.code())), [RAN; 120]);
    assert_eq!(first.tools.received("send").len(), 120);
}

#[tokio::test]
async fn p10_two_gateways_and_a_restart_share_one_budget() {
    let first = Rig::new(EFFECTS, Tools::effects()).await;
    let second = first.replica().await;
    let here = first.granted("send", 3).await;
    let tasks = [second.resume(&here.token).await, here];
    join_all((0..8).map(|n| tasks[n % 2].call("send", json!({ "body": n })))).await;
    let restarted = first.restart().await;
    assert_eq!(restarted.resume(&tasks[0].token).await.call("send", HELLO).await.code(), "approval_needed");
    assert_eq!(restarted.tools.received("send").len(), 3);
}
