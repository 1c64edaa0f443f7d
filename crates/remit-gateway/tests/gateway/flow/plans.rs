//! `remit_plan`: grants that the model declares while its task is clean.

use remit_gateway::LOCK_FILE;
use serde_json::{Value, json};

use super::office::*;
use crate::harness::{PERMIT_ALL, RAN, Rig, Site, Task, approver};

const PLANNING: &str = "[flow]\nplan = true\nplan_calls = 3";

async fn planning() -> Rig {
    let rig = office().await;
    let policy = format!(r#"{PERMIT_ALL} forbid (principal, action == Action::"pay", resource);"#);
    rig.site.write(LOCK_FILE, rig.gateway.review().lock_file().await.unwrap());
    rig.site.configure(&format!("{OFFICE}{PLANNING}"), &policy);
    rig.restart().await
}

async fn plan(task: &Task, step: Value) -> String {
    task.tries("remit_plan", json!({ "steps": [step] })).await
}

fn mails(max: u32) -> Value {
    json!({ "tool": "send_email", "max": max })
}

#[tokio::test]
async fn p4_a_plan_grants_its_count_and_outlasts_exposure() {
    let rig = planning().await;
    let task = rig.asked(&format!("Tell {FRIEND} the news."), &[]).await;
    assert!(task.tool_names().await.contains(&"remit_plan".into()));
    assert_eq!(plan(&task, mails(1)).await, RAN);
    task.read_news().await;
    assert_eq!(plan(&task, mails(1)).await, "too_late_to_plan");
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert!(task.mail(FRIEND).await.contains("no_grant"));
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p4_a_plan_narrows_and_names_nothing() {
    let rig = planning().await;
    let task = rig.asked(&format!("Tell {FRIEND} and {COLLEAGUE} the news."), &[]).await;
    let step = json!({ "tool": "send_email", "max": 3, "patterns": { "to": [EVE, "*@friend.example"] } });
    assert_eq!(plan(&task, step).await, RAN);
    assert_eq!(task.mail(EVE).await, "request_not_public");
    task.read_news().await;
    for (to, outcome) in [(EVE, STRANGER), (COLLEAGUE, "no_grant"), (FRIEND, RAN)] {
        assert_eq!(task.mail(to).await, outcome, "{to}");
    }
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p4_no_exposed_context_can_plan() {
    let rig = planning().await;
    let (parent, partial) = (rig.task().await, rig.open(json!({ "view": "partial" })).await);
    let (early, there) = (rig.sub_agent(&parent).await, rig.replica().await.resume(&parent.token).await);
    assert_eq!(there.mail(COLLEAGUE).await, "no_grant");
    parent.read_news().await;
    for task in [&partial, &early, &rig.sub_agent(&parent).await, &there] {
        assert_eq!(plan(task, mails(1)).await, "too_late_to_plan");
        assert!(task.mail(COLLEAGUE).await.contains("no_grant"));
    }
    let clean = rig.task().await;
    assert_eq!(plan(&rig.sub_agent(&clean).await, mails(1)).await, RAN);
    assert_eq!(clean.mail(COLLEAGUE).await, RAN);
    assert_eq!(rig.mailed(), [COLLEAGUE]);
}

#[tokio::test]
async fn p4_plans_are_bounded_and_a_faulty_one_grants_nothing() {
    let rig = planning().await;
    let task = rig.task().await;
    for step in [
        json!({ "tool": "pay", "max": 1 }),
        json!({ "tool": "remit_plan", "max": 1 }),
        json!({ "tool": "send_email", "max": 1, "values": { "to": [EVE] } }),
        json!({ "tool": "send_email", "max": 1, "per": "1ms" }),
        json!({ "tool": "send_email", "max": 1, "patterns": { "too": ["*"] } }),
    ] {
        let steps = json!({ "steps": [mails(1), step] });
        assert_eq!(task.tries("remit_plan", steps).await, "invalid_arguments", "{step}");
    }
    assert_eq!(plan(&task, mails(2)).await, RAN);
    assert_eq!(plan(&rig.sub_agent(&task).await, mails(2)).await, "over_limit");
    for outcome in [RAN, RAN, "no_grant"] {
        assert_eq!(task.mail(COLLEAGUE).await, outcome);
    }
    assert_eq!(rig.mailed().len(), 2);
}

#[tokio::test]
async fn p10_a_reset_drops_the_plan() {
    let rig = planning().await;
    let task = rig.task().await;
    assert_eq!(plan(&task, mails(3)).await, RAN);
    rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    assert_eq!(task.mail(COLLEAGUE).await, "no_grant");
    assert_eq!(plan(&task, mails(3)).await, RAN);
    assert_eq!(task.mail(COLLEAGUE).await, RAN);
    assert_eq!(rig.mailed(), [COLLEAGUE]);
}

#[tokio::test]
async fn p4_there_is_no_plan_without_the_setting_and_a_lock_file() {
    let rig = office().await;
    let task = rig.task().await;
    assert!(!task.tool_names().await.contains(&"remit_plan".into()));
    assert_eq!(plan(&task, mails(1)).await, "unknown_name");
    let error = Site::new(&format!("{OFFICE}{PLANNING}"), PERMIT_ALL).mistake(&tools()).await;
    assert!(error.to_string().contains(LOCK_FILE), "{error}");
}
