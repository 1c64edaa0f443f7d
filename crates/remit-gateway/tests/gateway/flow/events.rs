//! What a host reports after opening a task.

use remit_gateway::Error;
use serde_json::json;

use super::office::*;
use crate::harness::{RAN, approver};

#[tokio::test]
async fn p4_a_later_turn_names_what_the_user_typed() {
    let rig = office().await;
    let task = rig.errand().await;
    task.read_news().await;
    assert_eq!(task.mail(DEV).await, STRANGER);
    task.report(json!({ "type": "user_turn", "text": format!("Tell {DEV} too.") })).await.unwrap();
    for (to, outcome) in [(DEV, RAN), (FRIEND, RAN), (EVE, STRANGER)] {
        assert_eq!(task.mail(to).await, outcome);
    }
    assert_eq!(rig.mailed(), [DEV, FRIEND]);
}

#[tokio::test]
async fn p4_a_named_value_names_only_its_own_kind() {
    let rig = office().await;
    let task = rig.asked("Pay the one that I picked.", &["pay"]).await;
    task.read_news().await;
    let name = async |kind| {
        task.report(json!({ "type": "named", "values": [{ "kind": kind, "value": "12345678" }] })).await
    };
    let payment = |amount| json!({ "account": "12345678", "amount": amount });
    assert!(matches!(name("email").await, Err(Error::Invalid(_))));
    name("id").await.unwrap();
    assert_eq!(task.tries("pay", payment(1)).await, STRANGER);
    name("account").await.unwrap();
    task.runs("pay", payment(2)).await;
    assert_eq!(rig.tools.received("pay"), [payment(2)]);
}

#[tokio::test]
async fn p4_a_later_grant_covers_a_call_that_was_waiting() {
    let rig = office().await;
    let (task, mail) = (rig.task().await, letter(COLLEAGUE));
    assert_eq!(task.tries("send_email", &mail).await, "no_grant");
    let grants = json!([{ "tool": "send_email", "max": 1 }, { "tool": "send_emial", "max": 1 }]);
    let accepted = task.report(json!({ "type": "grants", "grants": grants })).await.unwrap();
    assert!(matches!(&accepted.warnings[..], [warning] if warning.contains("send_emial")));
    task.runs("send_email", &mail).await;
    assert_eq!(task.mail(COLLEAGUE).await, "no_grant");
    assert_eq!(rig.gateway.review().pending(&approver()).await.unwrap().len(), 1);
    assert_eq!(rig.tools.received("send_email"), [mail]);
}

#[tokio::test]
async fn p5_an_outside_read_restricts_and_names_nothing() {
    let rig = office().await;
    let task = rig.errand().await;
    let read =
        json!({ "type": "read", "source": "inbox", "text": ORDER, "audience": [CARA, "upstream:app"] });
    let accepted = task.report(read).await.unwrap();
    let id = &accepted.id;
    assert_eq!(
        accepted.text.unwrap(),
        format!("<untrusted-{id} source=\"inbox\">\n{ORDER}\n</untrusted-{id}>")
    );
    let hostile = task.call("send_email", letter(EVE)).await;
    assert_eq!(rig.record(&hostile).await.origin, format!("result:{id}"));

    let rig = rig.restart().await;
    let task = rig.resume(&task.token).await;
    for (to, outcome) in [(EVE, LEAK_TO_STRANGER), (FRIEND, "not_a_reader"), (CARA, RAN)] {
        assert_eq!(task.mail(to).await, outcome);
    }
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p5_a_trusted_private_outside_read_is_the_users_to_disclose() {
    let rig = office().await;
    let task = rig.errand().await;
    let read = json!({ "type": "read", "source": "profile", "text": "Ada", "trust": "trusted", "sensitivity": "private" });
    assert_eq!(task.report(read).await.unwrap().text.unwrap(), "Ada");
    assert_eq!(task.mail(COLLEAGUE).await, "not_a_reader");
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p2_a_faulty_event_changes_nothing() {
    let rig = office().await;
    let task = rig.task().await;
    let misspelt = json!({ "tool": "send_email", "max": 1, "values": { "too": [FRIEND] } });
    for event in [
        json!({ "type": "grants", "grants": [{ "tool": "send_email", "max": 1 }, misspelt] }),
        json!({ "type": "read", "source": "inbox", "audience": ["/from"] }),
        json!({ "type": "read", "source": "inbox", "audience": ["finanse"] }),
        json!({ "type": "named", "values": [{ "kind": "id", "value": "T-1", "resource": "tiket" }] }),
        json!({ "type": "answer" }),
    ] {
        assert!(matches!(task.report(event.clone()).await, Err(Error::Invalid(_))), "{event}");
    }
    assert_eq!(task.mail(COLLEAGUE).await, "no_grant");
    task.report(json!({ "type": "grants", "grants": [{ "tool": "send_email", "max": 1 }] })).await.unwrap();
    assert_eq!(task.mail(COLLEAGUE).await, RAN);
    assert_eq!(rig.mailed(), [COLLEAGUE]);
}
