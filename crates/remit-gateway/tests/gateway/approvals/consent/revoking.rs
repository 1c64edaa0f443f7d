//! Revoking a user, a key or a tool, as another gateway on the same store sees it.

use remit_gateway::{Error, Revocable, Verdict};
use serde_json::json;

use super::approvers::office;
use super::to_bo;
use crate::harness::{EFFECTS, Rig, Tools, approver};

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
