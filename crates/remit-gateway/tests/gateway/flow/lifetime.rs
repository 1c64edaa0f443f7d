//! Renewing, closing, revoking and resetting a task.

use remit_gateway::{Ending, Error, Host, Verdict};
use serde_json::json;

use super::office::*;
use crate::harness::{RAN, approver};

#[tokio::test]
async fn p10_a_renewed_token_has_all_that_was_read_and_spent() {
    let rig = office().await;
    let first = rig.granted("send_email", 2).await;
    first.read_ticket("T-1").await;
    assert_eq!(first.mail(CARA).await, RAN);
    let renewed = rig.gateway.renew_token(&Host::embedded(), first.id(), None).await.unwrap();
    assert_ne!(renewed.token, first.token);
    let second = rig.resume(&renewed.token).await;
    assert_eq!(second.mail(EVE).await, LEAK_TO_STRANGER);
    assert_eq!(second.mail(CARA).await, RAN);
    assert_eq!(first.mail(CARA).await, "no_grant");
    assert_eq!(rig.mailed(), [CARA; 2]);
}

#[tokio::test]
async fn p10_an_ended_task_runs_nothing_on_any_gateway() {
    let rig = office().await;
    let replica = rig.replica().await;
    for (round, ending) in [Ending::Closed, Ending::Revoked].into_iter().enumerate() {
        let here = rig.errand().await;
        let there = replica.resume(&here.token).await;
        assert_eq!(there.mail(FRIEND).await, RAN);
        let shown = rig.approval(&here.call("send_email", letter(EVE)).await).await;
        here.end(ending).await;

        for task in [&there, &here] {
            assert_eq!(task.tries("get_news", "{}").await, "task_ended");
            assert_eq!(task.mail(FRIEND).await, "task_ended");
        }
        let late = replica.gateway.answer(&approver(), &shown.id, Verdict::Approve, &shown.digest).await;
        assert!(matches!(late, Err(Error::Conflict(_))));
        assert!(replica.gateway.session(&here.token).await.unwrap().is_none());
        assert!(rig.gateway.renew_token(&Host::embedded(), here.id(), None).await.is_err());
        assert!(here.report(json!({ "type": "user_turn", "text": "Again." })).await.is_err());
        assert!(rig.gateway.review().reset_task(&approver(), here.id()).await.is_err());
        assert_eq!(rig.mailed(), vec![FRIEND; round + 1]);
    }
    assert!(rig.tools.received("get_news").is_empty());
}

#[tokio::test]
async fn p10_a_result_that_comes_after_revocation_is_withheld() {
    let rig = office().await;
    let (task, other) = (rig.task().await, rig.task().await);
    rig.tools.hold("get_diary");
    let (outcome, ()) = tokio::join!(task.tries("get_diary", "{}"), async {
        rig.tools.reached("get_diary").await;
        rig.gateway.review().revoke_task(&approver(), task.id()).await.unwrap();
        rig.tools.release();
    });
    assert_eq!(outcome, "task_ended");
    assert_eq!(other.read_diary("holiday").await.text(), "Away in June.");
}

#[tokio::test]
async fn p10_a_reset_forgets_reads_names_and_approvals_and_refills_no_hosts_grant() {
    let rig = office().await;
    let grants = json!([{ "tool": "send_email", "max": 2 }]);
    let task = rig.open(json!({ "request": format!("Write to {FRIEND}."), "grants": grants })).await;
    let there = rig.replica().await.resume(&task.token).await;
    there.read_ticket("T-1").await;
    assert_eq!(there.mail(CARA).await, RAN);
    let approved = letter(EVE);
    rig.approve_for_later(&task.call("send_email", &approved).await).await;

    rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    assert_eq!(there.tries("send_email", &approved).await, "request_not_public");
    for to in [FRIEND, CARA] {
        assert_eq!(there.mail(to).await, "request_not_public", "{to}");
    }
    assert_eq!(there.mail(COLLEAGUE).await, RAN);
    assert_eq!(there.mail(COLLEAGUE).await, "no_grant");
    assert_eq!(rig.mailed(), [CARA, COLLEAGUE]);
}

#[tokio::test]
async fn p10_a_reset_leaves_a_partial_task_exposed() {
    let rig = office().await;
    let grants = json!([{ "tool": "send_email", "max": 9, "values": { "to": [FRIEND] } }, { "tool": "send_email", "max": 9 }]);
    let task = rig.open(json!({ "view": "partial", "grants": grants })).await;
    task.read_invoice("I-1").await;
    assert_eq!(task.mail(FRIEND).await, "not_a_reader");
    rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    assert_eq!(task.mail(COLLEAGUE).await, LEAK_TO_STRANGER);
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}
