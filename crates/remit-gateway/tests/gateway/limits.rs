//! Past a limit the answer is a refusal that names it.

use std::num::NonZeroU32;
use std::time::Duration;

use futures_util::StreamExt;
use remit_budget::{Accounts, Limits, Party, Tab};
use remit_gateway::{Error, Host, Shown, Verdict};
use remit_mcp::server::Service;
use serde_json::json;

use crate::harness::{Answer, EFFECTS, Mock, RAN, Rig, Tools, approver, taking};

#[track_caller]
fn assert_names(answer: &Answer, code: &str, limit: &str) {
    assert_eq!(answer.code(), code);
    assert!(answer.refusal().advice.contains(limit), "{answer:?}");
}

#[tokio::test]
async fn a_rate_holds_for_one_user_across_tasks() {
    let toml = "tools.view = { tier = 0, rate = { calls = 2, per = '24h' } }";
    let rig = Rig::new(toml, Tools::one("view", taking(&[]))).await;
    let call = async |who| rig.open(who).await.call("view", "{}").await;
    for _ in 0..2 {
        assert_eq!(call(json!({})).await.code(), RAN);
    }
    assert_names(&call(json!({})).await, "rate_limited", "2 calls per 24h");
    assert_eq!(call(json!({ "user": "bo" })).await.code(), RAN);
    assert_eq!(call(json!({ "tenant": "globex" })).await.code(), RAN);
    assert_eq!(rig.tools.received("view").len(), 4);
}

#[tokio::test]
async fn effects_have_a_rate_whatever_was_granted() {
    let toml = format!("{EFFECTS}[limits]\neffect_rate = {{ calls = 1, per = '24h' }}");
    let rig = Rig::new(&toml, Tools::effects()).await;
    let task = rig.granted("send", 9).await;
    assert_eq!(task.call("send", "{}").await.code(), RAN);
    assert_names(&task.call("send", "{}").await, "rate_limited", "per 24h");
    assert_eq!(rig.tools.received("send").len(), 1);
}

#[tokio::test]
async fn collecting_an_approved_result_is_not_another_call() {
    let rig = Rig::new(&format!("{EFFECTS}rate = {{ calls = 1, per = '24h' }}"), Tools::effects()).await;
    let (task, arguments) = (rig.task().await, json!({ "id": "1" }));
    assert_eq!(rig.answer(&task.call("delete", &arguments).await, Verdict::Approve).await, "done");
    assert_eq!(task.call("delete", &arguments).await.data(), json!({ "deleted": "1" }));
    assert_eq!(task.call("delete", &arguments).await.code(), "rate_limited");
}

#[tokio::test]
async fn pending_approvals_are_capped() {
    let rig = Rig::new(&format!("{EFFECTS}[limits]\npending_approvals = 2"), Tools::effects()).await;
    let task = rig.task().await;
    let delete = async |id| task.call("delete", json!({ "id": id })).await;
    let (first, _second) = (delete(1).await, delete(2).await);
    assert_names(&delete(3).await, "over_limit", "2 approvals pending");
    rig.answer(&first, Verdict::Deny).await;
    assert_eq!(delete(3).await.code(), "approval_needed");
}

#[tokio::test]
async fn calls_in_flight_are_capped() {
    let toml = "tools.view.tier = 0\n[limits]\ncalls_in_flight = 1";
    let rig = Rig::new(toml, Tools::one("view", taking(&[]))).await;
    let task = rig.task().await;
    rig.tools.hold("view");
    tokio::join!(task.call("view", "{}"), async {
        rig.tools.arrived(1).await;
        assert_names(&task.call("view", "{}").await, "over_limit", "1 calls in flight");
        rig.tools.release();
    });
    assert_eq!(task.call("view", "{}").await.code(), RAN);
    assert_eq!(rig.tools.received("view").len(), 2);
}

#[tokio::test]
async fn a_result_past_a_limit_is_refused_and_the_next_one_passes() {
    let mock = Mock::start(json!([{ "name": "view", "inputSchema": taking(&[]) }])).await;
    let limits = "[limits]\nmessage_bytes = 2000\ndepth = 10\nnodes = 100";
    let rig =
        Rig::new(&format!("{}tools.view.tier = 0\n{limits}", mock.table("web")), Tools::default()).await;
    let task = rig.task().await;
    let read = async |data| {
        mock.answer_with(json!({ "content": [], "structuredContent": { "data": data } }));
        task.call("view", "{}").await
    };
    assert_names(&read(json!("x".repeat(2000))).await, "no_answer", "2000 bytes");
    assert_names(&read((0..10).fold(json!(0), |inner, _| json!([inner]))).await, "no_answer", "10 levels");
    assert_names(&read(json!(vec![0; 100])).await, "no_answer", "100 JSON nodes");
    assert_eq!(read(json!("small")).await.data(), json!({ "data": "small" }));
}

/// A server whose results are 10 KB, and a request that has room for two of them.
async fn short_of_memory() -> (Mock, Tab) {
    let mock = Mock::start(json!([{ "name": "find", "inputSchema": taking(&["id"]) }])).await;
    mock.answer_with(json!({ "content": [], "structuredContent": { "text": "x".repeat(10_000) } }));
    (mock, room_for(150_000))
}

fn room_for(bytes_in_flight: usize) -> Tab {
    let limits = Limits { bytes_in_flight, connections: 1, tenant_rate: NonZeroU32::MAX };
    Tab::empty(Accounts::new(limits).of(Party::Staff))
}

#[tokio::test]
async fn a_stored_result_is_read_only_when_there_is_memory_for_it() {
    let (mock, _) = short_of_memory().await;
    let rig = Rig::new(&mock.table("web"), Tools::default()).await;
    let task = rig.task().await;
    let waiting = task.call("find", "{}").await;
    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "done");

    let host = Host::embedded();
    let look = || rig.gateway.operation(&host, task.session.task_id(), waiting.approval(), Duration::ZERO);
    assert!(matches!(Tab::scope(room_for(40_000), look()).await, Err(Error::Spent(_))));
    assert!(Tab::scope(room_for(100_000), look()).await.unwrap().1.is_some());
    assert_names(
        &Tab::scope(room_for(40_000), task.call("find", "{}")).await,
        "over_limit",
        "bytes_in_flight",
    );
    assert_eq!(
        Tab::scope(room_for(100_000), task.call("find", "{}")).await.data()["text"],
        "x".repeat(10_000)
    );
}

#[tokio::test]
async fn whether_a_call_failed_is_kept_when_its_result_cannot_be() {
    for (is_error, ending) in [(true, "and failed"), (false, "so do not repeat it")] {
        let (mock, _) = short_of_memory().await;
        let content = json!([{ "type": "text", "text": "x".repeat(10_000) }]);
        mock.answer_with(json!({ "content": content, "isError": is_error }));
        let rig = Rig::new(&mock.table("web"), Tools::default()).await;
        let task = rig.task().await;
        let waiting = task.call("find", "{}").await;
        assert_eq!(Tab::scope(room_for(100_000), rig.answer(&waiting, Verdict::Approve)).await, "done");

        let told = task.call("find", "{}").await.text();
        assert!(told.contains(&format!("has already run, {ending}")), "{told:.200}");
        let records = rig.gateway.store().latest_records(10).await.unwrap();
        assert!(
            records.iter().flat_map(|it| &it.detail).any(|it| it.starts_with("the result is not stored"))
        );
    }
}

#[tokio::test]
async fn a_batch_needs_memory_for_only_one_result_at_a_time() {
    let (mock, tab) = short_of_memory().await;
    let rig = Rig::new(&mock.table("web"), Tools::default()).await;
    let (task, mut batch) = (rig.task().await, Vec::new());
    for id in 0..4 {
        let shown = rig.approval(&task.call("find", json!({ "id": id })).await).await;
        batch.push(Shown { id: shown.id, digest: shown.digest });
    }
    let answered = Tab::scope(tab, rig.gateway.answer_all(&approver(), Verdict::Approve, batch)).await;
    assert_eq!(Vec::from_iter(answered.unwrap().iter().map(|answered| answered.status())), ["done"; 4]);
}

#[tokio::test]
async fn a_subscription_does_not_keep_the_memory_of_each_look_up() {
    let (mock, tab) = short_of_memory().await;
    mock.keep_changing("web://pages/A1");
    let contracts = r#"
        resources."web://pages/{id}" = { tier = 0, resource = "page:{id}" }
        [resources.page]
        lookup = { upstream = "web", tool = "find", args.id = { from = "resource.id" } }
    "#;
    let rig = Rig::new(&(mock.table("web") + contracts), Tools::default()).await;
    let session = rig.task().await.session;
    let updates = session.watch("web://pages/A1").await.unwrap();
    // This look-up makes the first change, and the look-up for each change makes the next.
    let _other = session.watch("web://pages/A1").await.unwrap();
    let hearing = Tab::scope(tab, updates.take(5).count());
    assert_eq!(tokio::time::timeout(Duration::from_secs(30), hearing).await, Ok(5));
}
