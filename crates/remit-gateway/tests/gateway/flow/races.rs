//! Parallel calls, on one gateway and on two that share a data folder.

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::office::*;
use super::upstreams::{PARTNER, partner_tools};
use crate::harness::{RAN, Rig, Task};

const ROOMY: &str = "[limits]\npending_approvals = 1000\neffect_rate = { calls = 100000, per = '1m' }";

fn payment(amount: u64, memo: String) -> Value {
    json!({ "account": "12345678", "amount": amount, "memo": memo })
}

/// The seed picks the budget and the calls, who makes each, and how long it dawdles first.
async fn race(rigs: &[Rig], seed: u64) {
    let (mut random, rig) = (StdRng::seed_from_u64(seed), &rigs[0]);
    let (max, cap) = (random.random_range(1..8_usize), random.random_range(1..30_u64));
    let grant = json!({ "tool": "pay", "max": max, "values": { "account": ["12345678"] }, "caps": { "amount": cap } });
    let parent = rig.open(json!({ "grants": [grant] })).await;
    let child = rig.sub_agent(&parent).await;
    let mut callers: Vec<Task> = Vec::new();
    for rig in rigs {
        callers.extend([rig.resume(&parent.token).await, rig.resume(&child.token).await]);
    }
    let before = rig.tools.received("pay").len();
    let calls = (0..16).map(|n| {
        let (task, turns) =
            (callers[random.random_range(0..callers.len())].clone(), random.random_range(0..40));
        let (tool, arguments) = match random.random_range(0..6) {
            0 => ("get_news", json!({})),
            1 => ("pay", payment(2, "The same again".into())),
            _ => ("pay", payment(random.random_range(1..10), format!("Call {n}"))),
        };
        tokio::spawn(async move {
            for _ in 0..turns {
                tokio::task::yield_now().await;
            }
            task.call(tool, arguments).await
        })
    });
    join_all(calls).await.into_iter().for_each(|call| drop(call.unwrap()));

    let spent = || {
        let amounts = &rig.tools.values("pay", "amount")[before..];
        (amounts.len(), amounts.iter().map(|amount| amount.as_u64().unwrap()).sum::<u64>())
    };
    let (count, total) = spent();
    assert!(count <= max && total <= cap, "seed {seed}: {count} of {max} calls, {total} of {cap}");
    // Nothing was lost either: what is left can be spent to the last unit.
    parent.call("pay", payment(cap - total + 1, "Too much".into())).await;
    parent.call("pay", payment(cap - total, "The rest".into())).await;
    assert_eq!(spent(), if count < max { (count + 1, cap) } else { (count, total) }, "seed {seed}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn p10_no_interleaving_on_one_gateway_overspends_a_grant_or_a_cap() {
    let rigs = [office_with(ROOMY, tools()).await];
    for seed in 0..20 {
        race(&rigs, seed).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn p10_no_interleaving_on_two_gateways_overspends_a_grant_or_a_cap() {
    let first = office_with(ROOMY, tools()).await;
    let rigs = [first.replica().await, first];
    for seed in 20..40 {
        race(&rigs, seed).await;
    }
}

#[tokio::test]
async fn p10_a_read_in_one_gateway_restricts_the_next_call_in_the_other() {
    let first = office().await;
    let second = first.replica().await;
    let here = first.errand().await;
    let there = second.resume(&here.token).await;
    assert_eq!(there.mail(FRIEND).await, RAN);
    here.read_ticket("T-1").await;
    assert_eq!(there.mail(FRIEND).await, "not_a_reader");
    assert_eq!(there.mail(CARA).await, RAN);
    there.read_invoice("I-2").await;
    assert_eq!(here.mail(CARA).await, "not_a_reader");
    assert_eq!(first.mailed(), [FRIEND, CARA]);
}

#[tokio::test]
async fn p10_a_read_in_one_gateway_restricts_even_a_tier_0_call_in_the_other() {
    let first = office_with(PARTNER, partner_tools()).await;
    let here = first.task().await;
    let there = first.replica().await.resume(&here.token).await;
    there.runs("translate", json!({ "text": "Hello" })).await;
    here.read_invoice("I-1").await;
    assert_eq!(there.tries("translate", json!({ "text": "4200" })).await, "upstream_not_reader");
    assert_eq!(first.tools.values("translate", "text"), ["Hello"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn p10_racing_reads_on_two_gateways_lose_no_restriction() {
    let first = office().await;
    let (second, third) = (first.replica().await, first.replica().await);
    for _ in 0..10 {
        let here = first.asked(&format!("Ask {COLLEAGUE} and fin@acme.example."), &["send_email"]).await;
        let there = second.resume(&here.token).await;
        tokio::join!(here.read_ticket("T-1"), there.read_invoice("I-2"));
        let fresh = third.resume(&here.token).await;
        for to in [COLLEAGUE, DEV] {
            assert!(fresh.mail(to).await.starts_with("not_a_reader"), "{to}");
        }
        assert_eq!(fresh.mail("fin@acme.example").await, RAN);
    }
    assert_eq!(first.mailed(), ["fin@acme.example"; 10]);
}
