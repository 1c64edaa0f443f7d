//! Grants and approvals: what each covers, and for whom.

mod consent;

use futures_util::future::join_all;
use remit_gateway::{Error, Verdict};
use serde_json::json;

use crate::harness::{EFFECTS, Mock, PERMIT_ALL, RAN, Rig, Tools, approver, taking};

const ONE: &str = r#"{"id":"1"}"#;

#[tokio::test]
async fn p10_parallel_calls_spend_a_grant_no_further_than_its_count() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 3).await;
    let answers = join_all((0..10).map(|n| task.call("send", json!({ "body": n })))).await;
    let count = |code| answers.iter().filter(|answer| answer.code() == code).count();
    assert_eq!((count(RAN), count("approval_needed"), rig.tools.received("send").len()), (3, 7, 3));
}

#[tokio::test]
async fn p6_an_approval_runs_the_stored_call_once() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("delete", 9).await;
    let waiting = task.call("delete", ONE).await;
    assert_eq!(task.call("delete", ONE).await.approval(), waiting.approval(), "a repeat joins it");
    assert!(rig.tools.received("delete").is_empty());

    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "done");
    assert_eq!(task.call("delete", json!({ "id": "2" })).await.code(), "approval_needed");
    assert_eq!(task.call("delete", ONE).await.data(), json!({ "deleted": "1" }));
    assert_ne!(task.call("delete", ONE).await.approval(), waiting.approval(), "it is used up");
    assert_eq!(rig.tools.received_text("delete"), [ONE]);
}

#[tokio::test]
async fn p6_a_verdict_must_quote_its_own_call_and_is_final() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.task().await;
    let waiting = task.call("delete", ONE).await;
    let (shown, other) = (rig.approval(&waiting).await, rig.approval(&task.call("delete", "{}").await).await);
    let approve = async |digest| rig.gateway.answer(&approver(), &shown.id, Verdict::Approve, digest).await;

    assert!(matches!(approve(&other.digest).await, Err(Error::Conflict(_))));
    assert_eq!(rig.answer(&waiting, Verdict::Deny).await, "denied");
    assert!(matches!(approve(&shown.digest).await, Err(Error::Conflict(_))));
    assert_eq!(task.call("delete", ONE).await.code(), "declined");
    assert!(rig.tools.received("delete").is_empty());
}

#[tokio::test]
async fn p6_policy_is_checked_again_on_approval_and_a_refusal_voids_it() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.task().await;
    let waiting = task.call("delete", ONE).await;
    rig.site.configure(EFFECTS, "");
    rig.reload().await.unwrap();
    assert_eq!(rig.answer(&waiting, Verdict::Approve).await, "refused");

    rig.site.configure(EFFECTS, PERMIT_ALL);
    rig.reload().await.unwrap();
    assert_ne!(task.call("delete", ONE).await.approval(), waiting.approval());
    assert!(rig.tools.received("delete").is_empty());
}

#[tokio::test]
async fn p6_an_approval_expires() {
    let rig = Rig::new(&format!("{EFFECTS}[limits]\napproval_life = '1ms'"), Tools::effects()).await;
    let waiting = rig.task().await.call("delete", ONE).await;
    while rig.approval(&waiting).await.status() == "pending" {}
    let shown = rig.approval(&waiting).await;
    let late = rig.gateway.answer(&approver(), &shown.id, Verdict::Approve, &shown.digest).await;
    assert!(matches!(late, Err(Error::Conflict(text)) if text.contains("expired")));
    assert!(rig.tools.received("delete").is_empty());
}

#[tokio::test]
async fn f14_grants_approvals_and_results_stay_with_their_task() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let own = rig.granted("send", 1).await;
    let waiting = own.call("delete", ONE).await;
    let others = [
        rig.task().await,
        rig.open(json!({ "user": "bo" })).await,
        rig.open(json!({ "tenant": "globex" })).await,
    ];
    let each_is_asked_anew = async || {
        for other in &others {
            assert_eq!(other.call("send", "{}").await.code(), "approval_needed");
            assert_ne!(other.call("delete", ONE).await.approval(), waiting.approval());
        }
    };
    rig.approve_for_later(&waiting).await;
    each_is_asked_anew().await;
    assert_eq!(own.call("delete", ONE).await.code(), RAN);

    // This time the result waits in the store.
    rig.answer(&own.call("delete", ONE).await, Verdict::Approve).await;
    each_is_asked_anew().await;
    assert_eq!(own.call("delete", ONE).await.data(), json!({ "deleted": "1" }));
    assert_eq!(own.call("send", "{}").await.code(), RAN);
    assert_eq!((rig.tools.received("send").len(), rig.tools.received("delete").len()), (1, 2));
}

#[tokio::test]
async fn f14_the_same_call_by_two_users_at_once_gives_each_their_own_result() {
    let toml = "tools.inbox = { tier = 1, args.user = { from = 'principal.id' } }";
    let rig = Rig::new(toml, Tools::default().with("inbox", taking(&["user"]), Clone::clone)).await;
    let (ada, bo) = (rig.task().await, rig.open(json!({ "user": "bo" })).await);
    rig.tools.hold("inbox");
    let (first, second, ()) = tokio::join!(ada.call("inbox", "{}"), bo.call("inbox", "{}"), async {
        rig.tools.arrived(2).await;
        rig.tools.release();
    });
    assert_eq!([first.data(), second.data()], [json!({ "user": "ada" }), json!({ "user": "bo" })]);
}

#[tokio::test]
async fn f5_numbers_are_shown_approved_and_sent_digit_for_digit() {
    let schema = json!({ "properties": { "id": { "type": "number" } } });
    let mock = Mock::start(json!([{ "name": "drop", "inputSchema": schema }])).await;
    let rig = Rig::new(&mock.table("web"), Tools::default()).await;
    for (number, near) in [("9007199254740993", "9007199254740992"), ("1.10", "1.1"), ("1e400", "1e401")] {
        let task = rig.task().await;
        let [exact, near] = [number, near].map(|id| format!("{{\"id\":{id}}}"));
        let waiting = task.call("drop", &exact).await;
        assert!(rig.approval(&waiting).await.to_object().to_string().contains(&exact));
        rig.approve_for_later(&waiting).await;
        assert_ne!(task.call("drop", near).await.approval(), waiting.approval());
        assert_eq!(task.call("drop", &exact).await.code(), RAN);
        assert!(mock.calls().last().unwrap().contains(&exact), "{:?}", mock.calls());
    }
    assert_eq!(mock.calls().len(), 3);
}
