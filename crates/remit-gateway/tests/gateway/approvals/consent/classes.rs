//! A yes for a batch, for a task and for a project.

use remit_gateway::{Error, MOST_IN_BATCH, Shown, Verdict};
use serde_json::json;

use super::{MAIL, to_bo, with_mail};
use crate::harness::{EFFECTS, RAN, Rig, Tools, approver, taking};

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

#[tokio::test]
async fn p6_a_class_does_not_reach_into_another_case_of_the_contract() {
    let toml = r#"
        [upstreams.app.tools.post]
        args.body = { role = "content" }
        result = { trust = "trusted", audience = ["everyone"] }
        cases = [{ when = { broadcast = { present = true } }, tier = 2 }, { when = { mode = "note" }, tier = 2 }]
        args.mode = { role = "control" }"#;
    let rig = Rig::new(toml, Tools::one("post", taking(&["mode", "broadcast", "body"]))).await;
    let task = rig.task().await;
    let waiting = task.call("post", json!({ "mode": "note", "body": "first" })).await;
    rig.allow(&approver(), &waiting, "task").await.unwrap();
    for flag in [json!(true), json!("")] {
        assert_eq!(task.call("post", json!({ "mode": "note", "broadcast": flag })).await.code(), ASKS);
    }
    task.runs("post", json!({ "mode": "note", "body": "second" })).await;
    assert_eq!(rig.tools.values("post", "body"), ["first", "second"]);
}

#[tokio::test]
async fn p4_a_hosts_empty_list_of_values_allows_no_call() {
    let toml = "[upstreams.app.tools.push]\ntier = 2\nargs.branch = { role = 'target' }";
    let rig = Rig::new(toml, Tools::one("push", taking(&["branch"]))).await;
    let grant =
        |branches| json!({ "grants": [{ "tool": "push", "max": 1, "values": { "branch": branches } }] });
    assert_eq!(rig.open(grant(json!([]))).await.call("push", "{}").await.code(), ASKS);
    rig.open(grant(json!(["fix"]))).await.runs("push", json!({ "branch": "fix" })).await;
}

#[tokio::test]
async fn classes_that_are_over_make_room_for_new_ones() {
    let rig = rig().await;
    let task = rig.open(json!({ "grants": vec![json!({ "tool": "send", "max": 1 }); 999] })).await;
    for round in ["first", "second"] {
        rig.allow(&approver(), &task.call("mail", to_bo(round)).await, "task").await.unwrap();
        task.runs("mail", to_bo("more")).await;
        task.runs("mail", to_bo("and more")).await;
        rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    }
}

#[tokio::test]
async fn rules_that_have_lapsed_leave_the_store() {
    let rig = Rig::new(&format!("{EFFECTS}{MAIL}[limits]\nrule_life = '1ms'"), with_mail()).await;
    for project in ["a", "b", "c"] {
        let waiting = rig.open(json!({ "project": project })).await.call("mail", to_bo("hi")).await;
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        rig.allow(&approver(), &waiting, "project").await.unwrap();
    }
    assert_eq!(rig.gateway.store().entries("rule", None, 9).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_person_who_has_declined_a_read_is_not_asked_again() {
    let toml =
        "[upstreams.app.tools.invoice]\ntier = 0\n[upstreams.web]\nlibrary = true\ntools.search.tier = 0";
    let tools = Tools::one("invoice", taking(&[])).on("web").giving("search", &["q"], json!("found"));
    let rig = Rig::new(toml, tools).await;
    let task = rig.task().await;
    task.runs("invoice", "{}").await;
    rig.answer(&task.call("search", r#"{"q":"owes 5"}"#).await, Verdict::Deny).await;
    assert_eq!(task.call("search", r#"{"q":"owes 5"}"#).await.code(), "declined");
    rig.answer(&task.call("search", r#"{"q":"vat"}"#).await, Verdict::Approve).await;
    task.runs("search", r#"{"q":"vat"}"#).await;
    assert_eq!(rig.tools.values("search", "q"), ["vat"]);
}
