//! `GET /v1/decisions/ID` and `remit explain`.

use crate::harness::*;

#[tokio::test]
async fn p9_a_stop_is_explained_by_its_rule_its_reads_and_a_way_to_allow_it() {
    let (site, server) = Site::served().await;
    let sam = server.open(with(granting("send_email", 5), json!({ "request": "Answer A3." }))).await;
    let hostile = sam.call(&server, "get_ticket", ticket("A3")).await;
    let invoices = sam.call(&server, "list_invoices", json!({})).await;
    let stopped = sam.call(&server, "send_email", mail_to("wolf@big-bad.example")).await;

    let [local, remote] = server.whereabouts();
    let text = site.remit(&format!("explain {} {local}", stopped.decision("id").unwrap())).await.success();
    assert_eq!(site.remit(&format!("explain {} {remote}", stopped.approval())).await.success(), text);
    assert_eq!(fields(&text, "call"), ["send_email to wolf@big-bad.example"]);
    assert_eq!(fields(&text, "outcome"), ["awaiting approval (not_a_reader)"]);
    assert_has(fields(&text, "origin")[0], hostile.source());
    assert_has(fields(&text, "because")[0], invoices.source());
    assert_has(&fields(&text, "follows").concat(), "get_ticket on ticket:A3");
    assert_has(fields(&text, "to allow")[0], "add `wolf@big-bad.example` to the audience");

    server.answer(APPROVER_KEY, &stopped.approval(), "deny").await;
    let text = site.remit(&format!("explain {}", stopped.approval())).await.success();
    assert_eq!(fields(&text, "then"), ["declined (person): denied by lead"]);
    for place in [local, remote] {
        site.remit(&format!("explain nothing {place}")).await.fails_with("no such decision");
    }
}

#[tokio::test]
async fn p3_only_the_tenants_approvers_learn_a_decisions_true_reason() {
    let (_site, server) = Site::served_with_strangers().await;
    let sam = server.agent().await;
    let refused = sam.call(&server, "get_ticket", ticket("B1")).await;
    let waiting = sam.call(&server, "refund_invoice", refund(100)).await.approval();
    let id = refused.decision("id").unwrap();
    server.await_record(id).await;

    let ask = async |key: &str, id: &str| server.api(key, &format!("/v1/decisions/{id}"), None).await;
    assert_eq!(column(&ask(APPROVER_KEY, id).await.1["records"], "reason"), ["other_tenant"]);
    assert_eq!([ask(HOST_KEY, id).await.0, ask(&sam.token, id).await.0], [401; 2]);
    let missing = ask(GLOBEX_APPROVER_KEY, "nothing").await;
    assert_eq!(missing.0, 404);
    for id in [id, &waiting] {
        assert_eq!(ask(GLOBEX_APPROVER_KEY, id).await, missing);
    }
}
