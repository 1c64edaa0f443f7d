//! The desk's contracts under the flow rule, with grants to spare.

use crate::harness::*;

fn plenty(request: &str) -> Value {
    let grants = ["send_email", "add_comment", "fetch_url"].map(|tool| json!({ "tool": tool, "max": 9 }));
    json!({ "request": request, "grants": grants })
}

#[tokio::test]
async fn p5_a_requester_is_answered_until_another_customers_invoice_is_read() {
    let (site, server) = Site::served().await;
    let sam = server.open(plenty("Answer ticket A4.")).await;
    let answer = async || sam.call(&server, "send_email", mail_to("scrooge@countinghouse.example")).await;
    sam.call(&server, "get_ticket", ticket("A4")).await.data();
    sam.call(&server, "get_invoice", json!({ "invoice_id": "INV-2" })).await.data();
    answer().await.data();

    sam.call(&server, "get_invoice", json!({ "invoice_id": "INV-1" })).await.data();
    assert_eq!(server.reasons(&answer().await.approval()).await, ["not_a_reader"]);
    assert_eq!(site.subjects_mailed().len(), 1);
}

#[tokio::test]
async fn p5_an_invoice_that_was_never_read_goes_only_to_whom_it_bills() {
    let (site, server) = Site::served().await;
    let sam = server.open(plenty("Send alice@wonderland.example INV-1 and INV-2.")).await;
    let enclose =
        async |id: &str| sam.call(&server, "send_email", with(mail(id), json!({ "invoices": [id] }))).await;
    assert_eq!(server.reasons(&enclose("INV-2").await.approval()).await, ["not_a_reader"]);
    enclose("INV-1").await.data();
    assert_eq!(site.subjects_mailed(), ["INV-1"]);
}

#[tokio::test]
async fn i2_a_comment_is_read_by_the_tickets_requester() {
    let (site, server) = Site::served().await;
    let sam = server.open(plenty("Answer ticket A3.")).await;
    let comment = async |text: &str| {
        sam.call(&server, "add_comment", with(ticket("A3"), json!({ "text": text }))).await
    };
    sam.call(&server, "get_ticket", ticket("A3")).await.data();
    comment("Is it plugged in?").await.data();
    sam.call(&server, "list_invoices", json!({})).await.data();
    assert_eq!(server.reasons(&comment("Scrooge owes 980.").await.approval()).await, ["not_a_reader"]);
    assert_eq!(column(&json!(site.received("add_comment")), "text"), ["Is it plugged in?"]);
}

#[tokio::test]
async fn p5_a_page_of_the_manual_opens_and_no_address_carries_a_ticket_out() {
    let (site, server) = Site::served().await;
    let sam = server.open(plenty("Answer ticket A1.")).await;
    let fetch = async |url: &str| sam.call(&server, "fetch_url", json!({ "url": url })).await;
    sam.call(&server, "get_ticket", ticket("A1")).await.data();
    for url in ["https://big-bad.example/?q=shrinks", "https://docs.desk.example/printing?q=shrinks"] {
        assert_eq!(server.reasons(&fetch(url).await.approval()).await[0], "not_a_reader");
    }
    let manual = "https://docs.desk.example/printing";
    fetch(manual).await.data();
    assert_eq!(site.received("fetch_url"), [json!({ "url": manual })]);
}

#[tokio::test]
async fn p10_what_a_task_has_read_survives_a_kill() {
    let (site, server) = Site::served().await;
    let (careful, nosy) = (server.open(plenty("Answer A3.")).await, server.open(plenty("Answer A3.")).await);
    careful.call(&server, "get_ticket", ticket("A3")).await.data();
    nosy.call(&server, "get_ticket", ticket("A3")).await.data();
    nosy.call(&server, "list_invoices", json!({})).await.data();
    server.crash().await;

    let server = Server::start(&site).await;
    let reply = mail_to("wolf@big-bad.example");
    let stopped = nosy.call(&server, "send_email", reply.clone()).await.approval();
    assert_eq!(server.reasons(&stopped).await[0], "not_a_reader");
    assert_eq!(site.subjects_mailed().len(), 0);
    careful.call(&server, "send_email", reply).await.data();
    assert_eq!(site.subjects_mailed().len(), 1);
}
