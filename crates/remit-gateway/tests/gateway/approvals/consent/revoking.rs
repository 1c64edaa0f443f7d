//! Revoking a user, a key or a tool, as another gateway on the same store sees it.

use remit_gateway::{Error, Revocable, Verdict};
use serde_json::json;

use super::approvers::office;
use super::to_bo;
use crate::harness::{EFFECTS, PERMIT_ALL, Rig, Tools, approver};

fn ada() -> Revocable {
    Revocable::User { name: "ada".into(), tenant: "acme".into() }
}

#[tokio::test]
async fn p6_revoking_a_user_stops_their_calls_approvals_and_waiting_results() {
    let here = Rig::new(EFFECTS, Tools::effects()).await;
    let there = here.replica().await;
    let task = here.granted("send", 9).await;
    let (approved, pending) =
        (task.call("delete", r#"{"id":1}"#).await, task.call("delete", r#"{"id":2}"#).await);
    here.approve_for_later(&approved).await;
    here.answer(&task.call("delete", r#"{"id":3}"#).await, Verdict::Approve).await;
    assert_eq!(there.gateway.review().revoke(&approver(), ada()).await.unwrap(), 2);

    for (tool, arguments) in [("send", "{}"), ("delete", r#"{"id":1}"#), ("delete", r#"{"id":3}"#)] {
        let answer = task.call(tool, arguments).await;
        assert_eq!((answer.code(), &*here.record(&answer).await.reason), ("revoked", "revoked"));
    }
    assert!(matches!(here.allow(&approver(), &pending, "call").await, Err(Error::Conflict(_))));
    assert!(here.has_recorded(&approved, "revoked").await && here.has_recorded(&pending, "revoked").await);
    assert!(here.gateway.session(&task.token).await.unwrap().is_none());
    assert!(matches!(here.try_open(json!({})).await, Err(Error::Forbidden(_))));
    let grants = json!([{ "tool": "send", "max": 1 }]);
    here.open(json!({ "tenant": "globex", "grants": grants }))
        .await
        .runs("send", r#"{"body":"namesake"}"#)
        .await;

    there.gateway.review().restore(&approver(), ada()).await.unwrap();
    assert_eq!(task.call("send", "{}").await.code(), "revoked", "an old token stays dead");
    here.granted("send", 1).await.runs("send", r#"{"body":"restored"}"#).await;
    assert_eq!(here.tools.values("send", "body"), ["namesake", "restored"]);
    assert_eq!(here.tools.values("delete", "id"), [3]);
}

#[tokio::test]
async fn a_revocation_on_a_gateways_bare_store_holds_at_once() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 9).await;
    task.runs("send", r#"{"body":"before"}"#).await;
    let send = Revocable::Tool { name: "send".into(), tenant: None };
    remit_gateway::Review::new(rig.gateway.store().clone()).revoke(&approver(), send).await.unwrap();
    assert_eq!(task.call("send", r#"{"body":"after"}"#).await.code(), "switched_off");
    assert_eq!(rig.tools.values("send", "body"), ["before"]);
}

#[tokio::test]
async fn a_tool_is_switched_off_at_once_for_one_tenant_or_for_all() {
    let here = Rig::new(EFFECTS, Tools::effects()).await;
    let there = here.replica().await.gateway.review();
    let grants = json!([{ "tool": "send", "max": 9 }]);
    let (acme, globex) =
        (here.granted("send", 9).await, here.open(json!({ "tenant": "globex", "grants": grants })).await);
    let send = |tenant: Option<&str>| Revocable::Tool { name: "send".into(), tenant: tenant.map(Into::into) };

    there.revoke(&approver(), send(Some("acme"))).await.unwrap();
    assert_eq!(acme.call("send", "{}").await.code(), "switched_off");
    assert_eq!(acme.tool_names().await, ["delete"]);
    globex.runs("send", r#"{"body":"theirs"}"#).await;
    there.revoke(&approver(), send(None)).await.unwrap();
    assert_eq!(globex.call("send", "{}").await.code(), "switched_off");

    for tenant in [None, Some("acme")] {
        there.restore(&approver(), send(tenant)).await.unwrap();
    }
    acme.runs("send", r#"{"body":"on again"}"#).await;
    assert_eq!(here.tools.values("send", "body"), ["theirs", "on again"]);
    let misspelt = Revocable::Tool { name: "sned".into(), tenant: None };
    assert!(matches!(there.revoke(&approver(), misspelt).await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn p1_a_revoked_key_opens_nothing_and_voids_what_it_opened_or_approved() {
    let rig = office().await;
    let (chat, batch) = (rig.task_of("chat").await, rig.task_of("batch").await);
    let shown = rig.approval(&batch.call("mail", to_bo("hi")).await).await;
    let (review, junior) = (rig.gateway.review(), rig.person("junior").await);
    review.answer(&junior, &shown.id, Verdict::Approve, &shown.digest).await.unwrap();

    review.revoke(&approver(), Revocable::Approver { name: "junior".into() }).await.unwrap();
    review.revoke(&approver(), Revocable::Host { name: "chat".into() }).await.unwrap();
    assert!(rig.gateway.approver("junior").await.unwrap().is_none());
    assert!(rig.gateway.host("chat").await.unwrap().is_none());
    assert_eq!(chat.call("send", "{}").await.code(), "revoked");
    let again = batch.call("mail", to_bo("hi")).await;
    assert_eq!(rig.allow(&junior, &again, "call").await.unwrap(), "refused", "even from a handle kept since");
    assert!(rig.tools.received("mail").is_empty());

    let again = batch.call("mail", to_bo("hi")).await;
    assert_eq!(rig.allow(&rig.person("second").await, &again, "call").await.unwrap(), "done");
}

#[tokio::test]
async fn p3_a_result_that_waits_is_withheld_once_policy_no_longer_allows_the_call() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.task().await;
    rig.answer(&task.call("delete", r#"{"id":"s3"}"#).await, Verdict::Approve).await;
    rig.site.configure(EFFECTS, "");
    rig.reload().await.unwrap();
    let told = task.call("delete", r#"{"id":"s3"}"#).await;
    assert!(told.text().contains("has already run") && !told.result().to_string().contains("s3"), "{told:?}");
}

#[tokio::test]
async fn p6_revoking_an_approver_ends_the_classes_that_they_allowed_for_good() {
    for scope in ["task", "project"] {
        let rig = office().await;
        let (task, review) = (rig.open(json!({ "project": "site" })).await, rig.gateway.review());
        let to_cy = |body| json!({ "to": "cy@partner.example", "body": body });
        rig.allow(&rig.person("second").await, &task.call("mail", to_bo("1")).await, scope).await.unwrap();
        rig.allow(&rig.person("first").await, &task.call("mail", to_cy("2")).await, scope).await.unwrap();
        let second = || Revocable::Approver { name: "second".into() };
        review.revoke(&approver(), second()).await.unwrap();
        assert_eq!(task.call("mail", to_bo("revoked")).await.code(), "approval_needed", "{scope}");
        review.restore(&approver(), second()).await.unwrap();
        assert_eq!(task.call("mail", to_bo("restored")).await.code(), "approval_needed", "{scope}");
        task.runs("mail", to_cy("3")).await;
        assert_eq!(rig.tools.values("mail", "body"), ["1", "2", "3"]);
    }
}

#[tokio::test]
async fn p6_a_restored_user_does_not_get_back_the_rules_from_before() {
    let rig = office().await;
    let (site, review) = (json!({ "project": "site" }), rig.gateway.review());
    let lead = rig.person("second").await;
    rig.allow(&lead, &rig.open(site.clone()).await.call("mail", to_bo("1")).await, "project").await.unwrap();
    review.revoke(&approver(), ada()).await.unwrap();
    review.restore(&approver(), ada()).await.unwrap();
    assert!(review.project_rules(&approver()).await.unwrap().is_empty());
    let task = rig.open(site).await;
    rig.allow(&lead, &task.call("mail", to_bo("2")).await, "project").await.unwrap();
    task.runs("mail", to_bo("3")).await;
}

#[tokio::test]
async fn revoking_a_task_withdraws_the_approvals_of_its_sub_agents() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let (task, other) = (rig.task().await, rig.task().await);
    let helper = rig.sub_agent(&rig.sub_agent(&task).await).await;
    let (own, others) = (helper.call("delete", "{}").await, other.call("delete", "{}").await);
    rig.gateway.review().revoke_task(&approver(), task.id()).await.unwrap();
    assert_eq!(rig.approval(&own).await.status(), "refused");
    assert_eq!(rig.approval(&others).await.status(), "pending");
}

#[tokio::test]
async fn a_tool_that_runs_others_can_be_switched_off() {
    let toml = format!("{EFFECTS}[upstreams.app.tools.run]\nruns = {{ tool = 'name', args = 'input' }}");
    let rig = Rig::new(&toml, Tools::effects().giving("run", &["name", "input"], json!("ok"))).await;
    let task = rig.granted("send", 2).await;
    let run = Revocable::Tool { name: "run".into(), tenant: None };
    rig.gateway.review().revoke(&approver(), run).await.unwrap();
    assert_eq!(task.call("run", json!({ "name": "send" })).await.code(), "switched_off");
    task.runs("send", "{}").await;
    assert_eq!(rig.tools.received("send").len(), 1);
}

#[tokio::test]
async fn p3_records_that_wait_are_withheld_once_the_policy_that_filtered_them_has_changed() {
    let toml = "[resources.doc]\nid = '/id'\ntenant = '/tenant'\n[upstreams.app.tools.export]\ntier = 3
        result = { records = '/docs/*', resource = 'doc', keep = ['id'] }";
    let docs = json!({ "docs": [{ "id": "plans", "tenant": "acme" }] });
    let narrower =
        format!(r#"{PERMIT_ALL} forbid (principal, action == Remit::Action::"read", resource is doc);"#);
    for (policy, is_shown) in [(PERMIT_ALL, true), (&narrower, false)] {
        let rig = Rig::new(toml, Tools::default().giving("export", &[], docs.clone())).await;
        let task = rig.task().await;
        rig.answer(&task.call("export", "{}").await, Verdict::Approve).await;
        rig.site.configure(toml, policy);
        rig.reload().await.unwrap();
        assert_eq!(task.call("export", "{}").await.result().to_string().contains("plans"), is_shown);
        assert_eq!(rig.tools.received("export").len(), 1);
    }
}
