//! Observe mode: the flow rule only records, and everything else still holds.

use remit_gateway::{Ending, Host, NewTask};
use serde_json::json;

use super::office::*;
use super::upstreams::{PARTNER, partner_tools};
use crate::harness::{PERMIT_ALL, RAN, Rig, approver};

const OBSERVE: &str = "[flow]\nmode = 'observe'\n";

#[tokio::test]
async fn p9_observe_mode_says_so_and_records_what_it_would_have_stopped() {
    let rig = office_with(OBSERVE, tools()).await;
    let new = NewTask { user: "ada".into(), tenant: "acme".into(), ..NewTask::default() };
    let opened = rig.gateway.open_task(&Host::embedded(), new).await.unwrap();
    assert!(matches!(&opened.warnings[..], [warning] if warning.contains("observe mode")));

    let task = rig.errand().await;
    let ticket = task.read_ticket("T-1").await.source().unwrap();
    assert_eq!(task.mail(CARA).await, RAN);
    assert_eq!(rig.allowed("send_email").await.reason, "granted");
    assert_eq!(task.mail(EVE).await, RAN);
    let record = rig.allowed("send_email").await;
    assert_eq!(
        (&*record.reason, record.destination, record.reads),
        ("observed", vec![EVE.into()], vec![ticket])
    );
    let detail = record.detail.unwrap();
    assert!(detail.contains("not_a_reader") && detail.contains("unvouched"), "{detail}");
    assert!(rig.gateway.review().pending(&approver()).await.unwrap().is_empty());
    assert_eq!(rig.mailed(), [CARA, EVE]);
}

#[tokio::test]
async fn p9_observe_mode_records_a_read_and_a_look_up_that_would_have_leaked() {
    let rig = office_with(&format!("{OBSERVE}{PARTNER}"), partner_tools()).await;
    let task = rig.task().await;
    task.read_invoice("I-1").await;
    for (tool, arguments) in [("translate", json!({ "text": "4200" })), ("track", json!({ "id": "4200" }))] {
        task.runs(tool, arguments).await;
        let record = rig.allowed(tool).await;
        assert_eq!(record.reason, "observed", "{tool}");
        assert!(record.detail.unwrap().starts_with("upstream_not_reader"));
    }
    assert_eq!(rig.tools.values("parcel_info", "id"), ["4200"]);
}

#[tokio::test]
async fn p1_observe_mode_relaxes_neither_identity_tenant_policy_nor_tier_3() {
    let own = "[upstreams.app.tools]
        inbox = { tier = 0, args.user.from = 'principal.id' }
        wipe = { tier = 3 }";
    let tools = (partner_tools().on("app"))
        .giving("inbox", &["user"], json!("Empty."))
        .giving("wipe", &[], json!("ok"))
        .giving("mystery", &[], json!("ok"));
    let policy = format!(r#"{PERMIT_ALL} forbid (principal, action == Action::"pay", resource);"#);
    let rig = Rig::with_policy(&format!("{OFFICE}{OBSERVE}{PARTNER}{own}"), &policy, tools).await;
    let task = rig.asked("Do everything.", &["pay", "wipe", "mystery"]).await;
    for (tool, arguments, outcome) in [
        ("inbox", json!({ "user": "bo" }), "invalid_arguments"),
        ("track", json!({ "id": "P-9" }), "not_available"),
        ("pay", json!({ "account": "12345678", "amount": 1 }), "not_permitted"),
        ("wipe", json!({}), "tier_3"),
        ("mystery", json!({}), "tier_3"),
    ] {
        assert_eq!(task.tries(tool, arguments).await, outcome, "{tool}");
        assert!(rig.tools.received(tool).is_empty(), "{tool}");
    }
    task.runs("track", json!({ "id": "P-1" })).await;
    task.runs("inbox", "{}").await;
    task.end(Ending::Revoked).await;
    assert_eq!(task.tries("inbox", "{}").await, "task_ended");
    assert_eq!(rig.tools.values("inbox", "user"), ["ada"]);
}

#[tokio::test]
async fn p10_what_was_read_while_observing_holds_once_the_rule_is_enforced() {
    let rig = office_with(OBSERVE, tools()).await;
    let task = rig.errand().await;
    task.read_ticket("T-1").await;
    assert_eq!(task.mail(EVE).await, RAN);
    rig.site.configure(OFFICE, PERMIT_ALL);
    rig.reload().await.unwrap();
    assert_eq!(task.mail(EVE).await, LEAK_TO_STRANGER, "a call that was only observed names nothing");
    assert_eq!(task.mail(CARA).await, RAN);
    assert_eq!(rig.mailed(), [EVE, CARA]);
}
