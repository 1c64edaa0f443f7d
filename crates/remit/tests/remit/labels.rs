//! The labels that a write leaves, and `remit labels`.

use crate::harness::*;

/// With a person's approval, a task that has read every invoice comments on Alice's ticket.
async fn comment_on_a1(server: &Server) {
    let sam = server.agent().await;
    sam.call(server, "list_invoices", json!({})).await.data();
    let comment = with(ticket("A1"), json!({ "text": "Scrooge owes 980." }));
    let id = sam.call(server, "add_comment", comment).await.approval();
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.1["status"], "done");
}

/// A new task reads a ticket and answers its requester.
async fn answer(server: &Server, id: &str) -> Reply {
    let sam = server.open(granting("send_email", 1)).await;
    let read = sam.call(server, "get_ticket", ticket(id)).await;
    sam.call(server, "send_email", mail_to(read.data()["requester"].as_str().unwrap())).await
}

#[tokio::test]
async fn p5_a_writes_labels_survive_a_kill_and_bind_whoever_reads_it() {
    let (site, server) = Site::served().await;
    comment_on_a1(&server).await;
    server.crash().await;

    let server = Server::start(&site).await;
    assert_eq!(server.reasons(&answer(&server, "A1").await.approval()).await, ["not_a_reader"]);
    answer(&server, "A4").await.data();
    assert_eq!(site.subjects_mailed(), ["scrooge@countinghouse.example"]);

    for place in server.whereabouts() {
        let show = async |what: &str| site.remit(&format!("labels {what} {place}")).await.success();
        let on_ticket = show("show ticket:A1 --tenant acme").await;
        assert_eq!(fields(&on_ticket, "on"), ["ticket:A1"]);
        assert_has(fields(&on_ticket, "holds")[0], "restricted data from desk/list_invoices");
        assert_eq!(fields(&show("--tenant acme").await, "on"), ["desk"]);
        assert_has(&show("show ticket:A4 --tenant acme").await, "`acme` has no labels on `ticket:A4`");
        assert_has(&show("show --tenant globex").await, "`globex` has no labels");
    }
}

#[tokio::test]
async fn p1_clearing_labels_needs_a_terminal_or_the_tenants_approver() {
    let (site, server) = Site::served_with_strangers().await;
    let [local, remote] =
        server.whereabouts().map(|place| format!("labels clear ticket:A1 --tenant acme {place}"));
    comment_on_a1(&server).await;
    site.remit(&local).await.fails_with("this needs a person at a terminal");
    for (key, expected) in [(HOST_KEY, 401), (&server.agent().await.token, 401), (GLOBEX_APPROVER_KEY, 403)] {
        for path in ["/v1/labels/show", "/v1/labels/clear"] {
            let body = json!({ "tenant": "acme", "on": "ticket:A1" });
            assert_eq!(server.api(key, path, Some(body)).await.0, expected);
        }
    }
    let (status, refusal) =
        server.api(APPROVER_KEY, "/v1/labels/clear", Some(json!({ "tenant": "acme" }))).await;
    assert_eq!((status, refusal["error"].as_str()), (400, Some("missing field `on`")));
    answer(&server, "A1").await.approval();

    assert_has(&site.remit(&remote).await.success(), "Cleared.");
    answer(&server, "A1").await.data();
    site.remit(&remote).await.fails_with("has no labels on `ticket:A1`");
    assert_eq!(site.subjects_mailed().len(), 1);
    assert_eq!(site.records().await.iter().filter(|record| record["action"] == "labels/clear").count(), 1);
}
