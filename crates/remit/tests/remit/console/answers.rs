//! What an answer covers.

use super::*;

#[tokio::test]
async fn p6_an_answer_counts_only_for_the_call_that_was_shown_and_only_once() {
    let (site, server) = Site::served().await;
    let (sam, lead) = (server.agent().await, Person::with_key(&server, APPROVER_KEY).await);
    let (shown, other) = (held_mail(&server, &sam, "shown").await, held_mail(&server, &sam, "other").await);
    let quote = lead.quotes(&shown).await.remove(0);
    let approve =
        async |call: &str| lead.post("answer", &[("verdict", "approve"), ("call", call)]).await.status;

    assert_eq!(approve(&quote.replace(&shown, &other)).await, 409);
    assert_eq!(approve(&other).await, 404);
    assert!(site.subjects_mailed().is_empty());
    assert_eq!([approve(&quote).await, approve(&quote).await], [303, 409]);
    assert_eq!(site.subjects_mailed(), ["shown"]);
}

#[tokio::test]
async fn p6_a_standing_grant_shows_its_scope_and_cap_and_can_be_removed() {
    let (site, server) = Site::served().await;
    let sam = server.open(json!({ "project": "prin`t`ers" })).await;
    let (lead, id) = (Person::with_key(&server, APPROVER_KEY).await, held_mail(&server, &sam, "one").await);
    let request = lead.text(&format!("approval?id={id}")).await;
    assert_has(&request, "Cap: 10 calls every 1h");
    assert_has(&request, "in the project &quot;prin`t`ers&quot;");
    assert_has(&request, "is only &quot;alice@wonderland.example&quot;");

    lead.post("answer", &[("verdict", "approve"), ("call", &lead.quotes(&id).await[2])]).await;
    sam.call(&server, "send_email", mail("two")).await;
    let rules = lead.get("rules").await;
    assert_has(&rules.text, "alice@wonderland.example");
    assert_eq!(lead.post("remove-rule", &[("id", rules.fields("id")[0])]).await.status, 303);
    held_mail(&server, &sam, "three").await;
    assert_eq!(site.subjects_mailed(), ["one", "two"]);
}

#[tokio::test]
async fn p6_a_call_too_large_to_show_offers_no_way_to_approve_it() {
    let (_site, server) = Site::served().await;
    let long = with(mail("long"), json!({ "body": "word ".repeat(120_000) }));
    let id = server.agent().await.call(&server, "send_email", long).await.approval();
    let page = Person::with_key(&server, APPROVER_KEY).await.text(&format!("approval?id={id}")).await;
    assert_has(&page, "too large for this page");
    assert_has(&page, "value=\"approve\" disabled");
}

#[tokio::test]
async fn the_picture_shows_an_approved_call_leave_once_and_only_when_it_has_run() {
    let (_site, server) = Site::served().await;
    let (sam, lead) = (server.agent().await, Person::with_key(&server, APPROVER_KEY).await);
    let drawn = async || {
        let page = lead.text(&format!("task?id={}", sam.task)).await;
        ["class=\"arrow\"", "class=\"stop\""].map(|shape| page.matches(shape).count())
    };
    let id = held_mail(&server, &sam, "hello").await;
    assert_eq!(drawn().await, [0, 1]);
    server.answer(APPROVER_KEY, &id, "approve").await;
    assert_eq!(drawn().await, [1, 0]);
}

#[tokio::test]
async fn the_inbox_is_paged_and_leaves_nothing_out() {
    let (_site, server) = Site::served().await;
    let mut held = Vec::new();
    for number in 0..30 {
        let agent = server.open(json!({ "user": format!("user{number}") })).await;
        held.push(held_mail(&server, &agent, "hello").await);
    }
    held.sort();
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    let (first, next) = (lead.get("").await, format!("?after={}", held[24]));
    assert_has(&first.text, &next);
    assert_eq!([first.fields("id"), lead.get(&next).await.fields("id")].concat(), held);
}
