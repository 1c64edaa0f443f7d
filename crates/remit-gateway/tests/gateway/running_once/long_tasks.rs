//! Tasks that have made many effects, or learned much, and are known to two gateways.

use serde_json::json;

use super::HELLO;
use crate::harness::{EFFECTS, RAN, Rig, Task, Tools};

const READS: &str = "
    [upstreams.app.tools.list]
    tier = 0
    result = { trust = 'trusted', audience = ['everyone'] }
    [upstreams.app.tools.secret]
    tier = 0
    result = { trust = 'trusted', sensitivity = 'restricted', audience = ['cara@example.com'] }
    [upstreams.app.tools.mail]
    tier = 2
    args.to = { role = 'destination', kind = 'email' }
    args.body = { role = 'content' }
    result = { trust = 'trusted', audience = ['everyone'] }";

async fn send_many(task: &Task, numbers: std::ops::Range<u32>) {
    for number in numbers {
        task.runs("send", json!({ "body": number })).await;
    }
}

/// Its task has been vouched for so many values that effects no longer store them each time.
async fn having_learned_much() -> (Rig, Task) {
    let ids = Vec::from_iter((0..1000).map(|id| format!("item-{id}")));
    let tools = Tools::effects().giving("list", &[], json!({ "ids": ids }));
    let tools = tools.giving("secret", &[], json!("s")).giving("mail", &["to", "body"], json!("sent"));
    let rig = Rig::new(&format!("{EFFECTS}{READS}"), tools).await;
    let grants = json!([{ "tool": "send", "max": 12 }, { "tool": "mail", "max": 2 }]);
    let task = rig.open(json!({ "grants": grants, "request": "Write to bo@example.com" })).await;
    task.runs("list", "{}").await;
    send_many(&task, 0..10).await;
    let stored = rig.gateway.store().task(task.id()).await.unwrap().unwrap();
    assert!(stored.state.len() > 32 << 10, "{}", stored.state.len());
    (rig, task)
}

#[tokio::test]
async fn p10_a_long_task_stores_each_spending_before_its_effect() {
    let (first, task) = having_learned_much().await;
    let second = first.replica().await;
    let there = second.resume(&task.token).await;
    send_many(&there, 10..12).await;
    for task in [&there, &task] {
        assert_eq!(task.tries("send", HELLO).await, "no_grant");
    }
    assert_eq!(first.tools.received("send").len(), 12);
}

#[tokio::test]
async fn p10_a_long_task_stores_its_restrictions_and_its_end() {
    let (first, task) = having_learned_much().await;
    let second = first.replica().await;
    let there = second.resume(&task.token).await;
    let mail = json!({ "to": "bo@example.com", "body": "hello" });
    task.runs("mail", &mail).await;
    task.runs("secret", "{}").await;
    assert_eq!(there.tries("mail", &mail).await, "not_a_reader");
    task.end(remit_gateway::Ending::Revoked).await;
    assert_ne!(there.call("list", "{}").await.code(), RAN);
    assert_eq!(first.tools.received("mail").len(), 1);
}

#[tokio::test]
async fn p6_a_repeat_is_known_after_many_other_effects_and_on_a_gateway_that_had_looked_before() {
    let first = Rig::new(EFFECTS, Tools::effects()).await;
    let second = first.replica().await;
    for others in [0, 150] {
        let here = first.granted("send", 200).await;
        let there = second.resume(&here.token).await;
        send_many(&there, 0..1).await;
        let before = first.tools.received("send").len();
        first.tools.hold("send");
        tokio::select! {
            answer = here.call("send", HELLO) => panic!("it was answered: {answer:?}"),
            () = first.tools.arrived(before + 1) => first.tools.release(),
        }
        send_many(&here, 1..others).await;
        let repeating = if others == 0 { &there } else { &here };
        assert_eq!(repeating.call("send", HELLO).await.text(), "sent");
    }
    assert_eq!(first.tools.received_text("send").iter().filter(|sent| *sent == HELLO).count(), 2);
}
