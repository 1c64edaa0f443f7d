//! A sub-agent is no way round what its parent has read or spent.

use remit_gateway::{Ending, Error};
use serde_json::json;

use super::office::*;
use crate::harness::RAN;

#[tokio::test]
async fn p5_a_sub_agent_has_what_its_parent_read_before_and_after_it_started() {
    let rig = office().await;
    let parent = rig.errand().await;
    parent.read_news().await;
    let child = rig.sub_agent(&parent).await;
    let grandchild = rig.sub_agent(&child).await;
    assert_eq!(grandchild.mail(COLLEAGUE).await, "unvouched");
    assert_eq!(grandchild.mail(FRIEND).await, RAN);
    parent.read_invoice("I-1").await;
    for task in [grandchild, child] {
        assert_eq!(task.mail(FRIEND).await, "not_a_reader");
    }
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p4_sub_agents_draw_on_one_budget() {
    let rig = office().await;
    let parent = rig.granted("send_email", 2).await;
    let (first, second) = (rig.sub_agent(&parent).await, rig.sub_agent(&parent).await);
    let grandchild = rig.sub_agent(&first).await;
    for (task, outcome) in [(&grandchild, RAN), (&second, RAN), (&first, "no_grant"), (&parent, "no_grant")] {
        assert_eq!(task.mail(COLLEAGUE).await, outcome);
    }
    assert_eq!(rig.mailed(), [COLLEAGUE; 2]);
}

#[tokio::test]
async fn p5_an_answer_or_an_ending_carries_labels_back() {
    for ending in [None, Some(Ending::Closed), Some(Ending::Revoked)] {
        let rig = office().await;
        let parent = rig.errand().await;
        let (child, sibling) = (rig.sub_agent(&parent).await, rig.sub_agent(&parent).await);
        child.read_ticket("T-1").await;
        assert_eq!(parent.mail(FRIEND).await, RAN, "it has heard nothing yet");
        match ending {
            Some(ending) => child.end(ending).await,
            None => drop(child.report(json!({ "type": "answer" })).await.unwrap()),
        }
        let rig = rig.restart().await;
        let (parent, sibling) = (rig.resume(&parent.token).await, rig.resume(&sibling.token).await);
        assert_eq!(sibling.mail(FRIEND).await, "not_a_reader");
        assert_eq!(parent.mail(FRIEND).await, "not_a_reader");
        assert_eq!(parent.mail(CARA).await, RAN);
        assert_eq!(rig.mailed(), [FRIEND, CARA]);
    }
}

#[tokio::test]
async fn p5_a_parent_with_a_partial_view_has_at_once_what_its_sub_agent_reads() {
    let rig = office().await;
    let grants = json!([{ "tool": "send_email", "max": 9 }]);
    let parent = rig.open(json!({ "view": "partial", "request": FRIEND, "grants": grants })).await;
    let child = rig.replica().await.resume(&rig.sub_agent(&parent).await.token).await;
    assert_eq!(parent.mail(FRIEND).await, RAN);
    child.read_invoice("I-1").await;
    assert_eq!(parent.mail(FRIEND).await, "not_a_reader");
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p1_a_sub_agent_has_no_identity_request_or_grants_of_its_own() {
    let rig = office().await;
    let parent = rig.errand().await;
    let grants = json!([{ "tool": "pay", "max": 1 }]);
    for (field, value) in [
        ("user", json!("bo")),
        ("tenant", json!("globex")),
        ("attributes", json!({ "admin": true })),
        ("request", json!(ORDER)),
        ("grants", grants.clone()),
    ] {
        let opened = rig.try_open(json!({ "parent": parent.id(), field: value })).await;
        assert!(matches!(opened, Err(Error::Invalid(_))), "{field}");
    }
    let child = rig.sub_agent(&parent).await;
    for event in
        [json!({ "type": "user_turn", "text": ORDER }), json!({ "type": "grants", "grants": grants })]
    {
        assert!(matches!(child.report(event).await, Err(Error::Invalid(_))));
    }
    assert_eq!(child.mail(EVE).await, "request_not_public");
    assert_eq!(child.mail(FRIEND).await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p10_a_sub_agent_ends_with_its_parent() {
    let rig = office().await;
    let parent = rig.errand().await;
    let child = rig.replica().await.resume(&rig.sub_agent(&parent).await.token).await;
    assert_eq!(child.mail(FRIEND).await, RAN);
    parent.end(Ending::Revoked).await;
    assert_eq!(child.mail(FRIEND).await, "task_ended");
    assert!(rig.try_open(json!({ "parent": child.id() })).await.is_err());
    assert_eq!(rig.mailed(), [FRIEND]);
}
