//! An approval holds for the call and the resources as they were shown.

use std::sync::Arc;

use parking_lot::Mutex;
use remit_gateway::{Error, Resolution, Shown, Verdict};
use serde_json::{Value, json};

use crate::harness::{EFFECTS, Mock, RAN, Rig, Tools, approver, taking};

const FILES: &str = r#"
[resources.file]
lookup = { upstream = "app", tool = "stat", args.id = { from = "resource.id" } }
audience = ["everyone"]

[upstreams.app.tools.share]
tier = 3
args.to = { role = "destination", kind = "email" }
args.body = { role = "content" }
args.file = { role = "attachment", resource = "file" }

[upstreams.app.tools.erase]
tier = 3
resource = "file:{id}"
result = { trust = "trusted", audience = ["everyone"] }
"#;

/// Every file has the record that the test puts in.
async fn files(toml: &str) -> (Rig, Arc<Mutex<Value>>) {
    let record = Arc::new(Mutex::new(json!({ "text": "aaaa", "etag": "v1", "views": 0 })));
    let (read, erased) = (Arc::clone(&record), Arc::clone(&record));
    let tools = Tools::one("share", taking(&["to", "body", "file"]))
        .with("stat", taking(&["id"]), move |_| read.lock().clone())
        .with("erase", taking(&["id"]), move |_| {
            *erased.lock() = json!({ "error": "no such file" });
            json!("erased")
        });
    (Rig::new(toml, tools).await, record)
}

fn sharing() -> Value {
    json!({ "to": "bo@partner.example", "body": "here", "file": "f1" })
}

#[tokio::test]
async fn p6_one_changed_byte_makes_a_new_proposal_and_the_record_says_so() {
    let (rig, _) = files(FILES).await;
    let task = rig.task().await;
    let waiting = task.call("share", sharing()).await;
    rig.approve_for_later(&waiting).await;
    for (key, value) in [("to", "bo@partner.exampla"), ("body", "hers"), ("file", "f2")] {
        let mut changed = sharing();
        changed[key] = json!(value);
        let again = task.call("share", changed).await;
        assert_ne!(again.approval(), waiting.approval());
        let record = rig.record(&again).await;
        assert_eq!((&*record.outcome, &*record.reason), ("awaiting_approval", "tier_3"));
        assert!(record.detail.unwrap().contains(waiting.approval()), "it names the approval that it missed");
    }
    assert!(rig.tools.received("share").is_empty());
    task.runs("share", sharing()).await;
    assert_eq!(rig.tools.received("share"), [sharing()]);
}

#[tokio::test]
async fn p6_an_attachment_or_target_that_changes_voids_its_approval() {
    for (tool, arguments) in [("share", sharing()), ("erase", json!({ "id": "f1" }))] {
        let (rig, record) = files(FILES).await;
        let task = rig.task().await;
        let waiting = task.call(tool, &arguments).await;
        record.lock()["text"] = json!("aaab");
        assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "refused");
        assert!(rig.has_recorded(&waiting, "resource_changed").await);
        assert_eq!(task.call(tool, &arguments).await.code(), "resource_changed", "the agent is told once");

        let second = task.call(tool, &arguments).await;
        rig.approve_for_later(&second).await;
        record.lock()["text"] = json!("aaac");
        assert_eq!(task.call(tool, &arguments).await.code(), "resource_changed");
        record.lock()["text"] = json!("aaab");
        let third = task.call(tool, &arguments).await;
        assert_ne!(third.approval(), second.approval(), "changing it back revives nothing");
        assert!(rig.tools.received(tool).is_empty());

        assert_eq!(rig.answer(&third, Verdict::Approve).await, "done");
        assert_eq!(task.call(tool, &arguments).await.code(), RAN, "even if the call removed its target");
        assert_eq!(rig.tools.received(tool), [arguments]);
    }
}

#[tokio::test]
async fn nobody_is_asked_about_a_resource_as_it_no_longer_is() {
    let (rig, record) = files(FILES).await;
    let task = rig.task().await;
    let stale = task.call("share", sharing()).await;
    record.lock()["text"] = json!("bbbb");
    let fresh = task.call("share", sharing()).await;
    let pending = rig.gateway.review().pending(&approver()).await.unwrap();
    assert_eq!(Vec::from_iter(pending.iter().map(|one| &*one.id)), [fresh.approval()]);
    assert!(rig.has_recorded(&stale, "resource_changed").await);
}

#[tokio::test]
async fn p7_a_stated_version_alone_counts_and_goes_upstream_with_the_key() {
    let mock = Mock::start(json!([{ "name": "drop", "inputSchema": taking(&["id"]) }])).await;
    let versioned = FILES.replacen("audience", "version = '/etag'\naudience", 1);
    let contract = "tools.drop = { tier = 3, resource = 'file:{id}' }";
    let (rig, record) = files(&format!("{versioned}{}{contract}", mock.table("web"))).await;
    let task = rig.task().await;
    let waiting = task.call("drop", json!({ "id": "f1" })).await;
    record.lock()["views"] = json!(7);
    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "done");
    let sent: Value = serde_json::from_str(&mock.calls()[0]).unwrap();
    assert_eq!(sent["_meta"]["dev.remit/version"], "v1");
    assert_eq!(sent["_meta"]["dev.remit/operation"], waiting.approval());

    let waiting = task.call("drop", json!({ "id": "f2" })).await;
    record.lock()["etag"] = json!("v2");
    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "refused");
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn p6_an_expired_approval_runs_nothing_and_is_recorded() {
    let rig = Rig::new(&format!("{EFFECTS}[limits]\napproval_life = '2s'"), Tools::effects()).await;
    let task = rig.task().await;
    let (approved, unanswered) = (task.call("delete", "{}").await, task.call("send", "{}").await);
    // On a slow machine it may have expired already, which ends the same way.
    let digest = rig.approval(&approved).await.digest;
    let _ = rig.gateway.review().answer(&approver(), approved.approval(), Verdict::Approve, &digest).await;
    while rig.approval(&unanswered).await.status() != "expired" {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    assert!(matches!(rig.allow(&approver(), &unanswered, "call").await, Err(Error::Conflict(_))));
    assert_ne!(task.call("delete", "{}").await.approval(), approved.approval());
    for waiting in [approved, unanswered] {
        assert!(rig.has_recorded(&waiting, "approval_expired").await);
    }
    assert!(rig.tools.received("delete").is_empty() && rig.tools.received("send").is_empty());
}

#[tokio::test]
async fn p6_an_unknown_call_is_not_sent_again_with_an_attachment_that_has_changed() {
    let toml = format!("timeout = '500ms'\n{}", FILES.replacen("tier = 3", "tier = 3\nidempotent = '1h'", 1));
    for (text, code, sent) in [("aaaa", RAN, 2), ("salaries", "outcome_unknown", 1)] {
        let (rig, record) = files(&toml).await;
        let task = rig.task().await;
        let waiting = task.call("share", sharing()).await;
        rig.tools.hold("share");
        assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "unknown");
        rig.tools.release();
        record.lock()["text"] = json!(text);
        assert_eq!(task.call("share", sharing()).await.code(), code);
        assert_eq!(rig.tools.received("share").len(), sent);
    }
}

#[tokio::test]
async fn p3_a_target_that_is_gone_does_not_hide_that_the_permission_is_too() {
    let (rig, _) = files(FILES).await;
    let task = rig.task().await;
    rig.answer(&task.call("erase", r#"{"id":"f1"}"#).await, Verdict::Approve).await;
    rig.site.configure(FILES, "");
    rig.reload().await.unwrap();
    assert!(task.call("erase", r#"{"id":"f1"}"#).await.text().contains("has already run"));
}

#[tokio::test]
async fn p6_settling_an_unknown_call_withdraws_the_question_about_its_repeat() {
    for (found, sent) in [(Resolution::Happened, 1), (Resolution::Retry, 2)] {
        let rig = Rig::new(&format!("timeout = '500ms'\n{EFFECTS}"), Tools::effects()).await;
        let task = rig.granted("send", 9).await;
        rig.tools.hold("send");
        assert_eq!(task.call("send", "{}").await.code(), "outcome_unknown");
        rig.tools.release();
        let repeat = task.call("send", "{}").await;
        let unknown = rig.gateway.review().unknown(&approver()).await.unwrap().pop().unwrap();
        let shown = Shown { id: unknown.id, digest: unknown.digest };
        rig.gateway.resolve(&approver(), shown, found).await.unwrap();
        assert!(matches!(rig.allow(&approver(), &repeat, "call").await, Err(Error::Conflict(_))));
        task.runs("send", "{}").await;
        assert_eq!(rig.tools.received("send").len(), sent);
    }
}

#[tokio::test]
async fn an_approved_call_that_failed_is_told_as_failed_after_a_reset_too() {
    let mock = Mock::start(json!([{ "name": "drop", "inputSchema": taking(&[]) }])).await;
    mock.fail_with("locked");
    let toml = format!("{}tools.drop = {{ tier = 3, result.errors = 'withhold' }}", mock.table("web"));
    let rig = Rig::new(&toml, Tools::default()).await;
    let task = rig.task().await;
    rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    rig.answer(&task.call("drop", "{}").await, Verdict::Approve).await;
    assert_eq!(task.call("drop", "{}").await.code(), "failed");
}
