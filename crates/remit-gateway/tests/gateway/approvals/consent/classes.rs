//! A yes for a batch, for a task and for a project.

use remit_gateway::{Error, MOST_IN_BATCH, Shown, Verdict};
use serde_json::json;

use super::{MAIL, to_bo, with_mail};
use crate::harness::{EFFECTS, RAN, Rig, approver, taking};

const ASKS: &str = "approval_needed";

async fn rig() -> Rig {
    Rig::new(&format!("{EFFECTS}{MAIL}[limits]\nclass_calls = 2"), with_mail()).await
}

#[tokio::test]
async fn p6_a_yes_for_the_task_covers_the_shown_class_up_to_its_cap() {
    let rig = rig().await;
    let (task, other) = (rig.task().await, rig.task().await);
    let waiting = task.call("mail", to_bo("first")).await;
    let rule = rig.offer(&waiting, "task").await.unwrap()["rule"].take();
    let shown = r#"Allow up to 2 calls of mail where `cc` is left out and `to` is only "bo@partner.example", with any text, in this task for 24h"#;
    assert_eq!(rule, shown);
    assert_eq!(rig.offer(&waiting, "project").await, None, "the host named no project");
    assert_eq!(rig.allow(&approver(), &waiting, "task").await.unwrap(), "done");

    let mut copied = to_bo("copy");
    copied["cc"] = json!("eve@evil.example");
    assert_eq!(task.call("mail", copied).await.code(), ASKS);
    assert_eq!(task.call("mail", json!({ "to": "eve@evil.example" })).await.code(), ASKS);
    assert_eq!(other.call("mail", to_bo("elsewhere")).await.code(), ASKS);
    for (body, code) in [("second", RAN), ("third", RAN), ("fourth", ASKS)] {
        assert_eq!(task.call("mail", to_bo(body)).await.code(), code);
    }
    assert_eq!(rig.tools.values("mail", "body"), ["first", "second", "third"]);
}

#[tokio::test]
async fn p6_a_reset_ends_a_yes_for_the_task() {
    let rig = rig().await;
    let task = rig.task().await;
    rig.allow(&approver(), &task.call("mail", to_bo("first")).await, "task").await.unwrap();
    rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    assert_eq!(task.call("mail", to_bo("second")).await.code(), ASKS);
}

#[tokio::test]
async fn p6_always_holds_for_that_user_and_project_on_every_gateway_until_it_is_removed() {
    let first = rig().await;
    let second = first.replica().await;
    let site = json!({ "project": "site" });
    let waiting = first.open(site.clone()).await.call("mail", to_bo("first")).await;
    let rule = first.offer(&waiting, "project").await.unwrap()["rule"].take();
    assert!(rule.as_str().unwrap().contains(r#"in the project "site" until"#), "{rule}");
    let earlier = second.open(site.clone()).await;
    assert_eq!(earlier.call("mail", to_bo("too early")).await.code(), ASKS);
    first.allow(&approver(), &waiting, "project").await.unwrap();

    earlier.runs("mail", to_bo("second")).await;
    let others = [
        json!({}),
        json!({ "project": "shop" }),
        json!({ "project": "site", "user": "cy" }),
        json!({ "project": "site", "tenant": "globex" }),
    ];
    for other in others {
        assert_eq!(second.open(other).await.call("mail", to_bo("not theirs")).await.code(), ASKS);
    }
    let first = first.restart().await;
    let later = first.open(site).await;
    later.runs("mail", to_bo("third")).await;

    let rules = second.gateway.review().project_rules(&approver()).await.unwrap();
    second.gateway.review().remove_project_rule(&approver(), &rules[0].id()).await.unwrap();
    assert_eq!(later.call("mail", to_bo("too late")).await.code(), ASKS);
    assert_eq!(first.tools.values("mail", "body"), ["first", "second", "third"]);
}

#[tokio::test]
async fn p5_no_class_is_offered_at_tier_3_or_for_restricted_data_and_none_releases_it() {
    let toml = format!("{EFFECTS}{MAIL}[upstreams.app.tools.invoice]\ntier = 0");
    let rig = Rig::new(&toml, with_mail().with("invoice", taking(&[]), |_| json!("owes 5"))).await;
    let task = rig.open(json!({ "project": "site" })).await;
    assert_eq!(rig.shown(&task.call("delete", "{}").await).await["offers"], json!([]));

    rig.allow(&approver(), &task.call("mail", to_bo("first")).await, "project").await.unwrap();
    task.runs("invoice", "{}").await;
    assert_eq!(rig.shown(&task.call("mail", to_bo("owes 5")).await).await["offers"], json!([]));
    assert_eq!(rig.tools.values("mail", "body"), ["first"]);
}

#[tokio::test]
async fn p6_a_batch_is_answered_whole_or_not_at_all_and_covers_only_what_it_lists() {
    let rig = rig().await;
    let task = rig.task().await;
    let mut batch = Vec::new();
    for id in 0..4 {
        let shown = rig.approval(&task.call("delete", json!({ "id": id })).await).await;
        batch.push(Shown { id: shown.id, digest: shown.digest });
    }
    let unlisted = batch.pop().unwrap();
    let approve =
        async |batch: Vec<Shown>| rig.gateway.answer_all(&approver(), Verdict::Approve, batch).await;

    let misquoted = Shown { digest: batch[0].digest.clone(), ..unlisted.clone() };
    assert!(matches!(approve([batch.clone(), vec![misquoted]].concat()).await, Err(Error::Conflict(_))));
    let too_many = (0..=MOST_IN_BATCH).map(|id| Shown { id: id.to_string(), digest: String::new() });
    assert!(matches!(approve(too_many.collect()).await, Err(Error::Invalid(_))));
    assert!(rig.tools.received("delete").is_empty());

    assert!(approve(batch).await.unwrap().iter().all(|answered| answered.status() == "done"));
    assert_eq!(task.call("delete", json!({ "id": 3 })).await.approval(), unlisted.id);
    assert_eq!(rig.tools.values("delete", "id"), [0, 1, 2]);
}

#[tokio::test]
async fn a_person_sees_what_would_mislead_spelt_out() {
    let rig = rig().await;
    let waiting = rig.task().await.call("mail", to_bo("p\u{430}y\u{202e}\nTo: ada@acme.example")).await;
    let text = rig.approval(&waiting).await.text();
    assert!(text.contains(r"p\u0430y\u202e\nTo: ada"), "{text}");
    assert_eq!(
        Vec::from_iter(text.lines().filter(|line| line.starts_with("To: "))),
        ["To: bo@partner.example"]
    );
}
