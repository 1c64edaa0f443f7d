//! `remit stdio`.

use crate::harness::*;

const SAM: &str =
    "[local]\nuser = 'sam'\ntenant = 'acme'\nattributes = { projects = ['printers'], groups = ['support'] }";

#[tokio::test]
async fn p1_the_local_user_comes_from_the_configuration() {
    let site = Site::new().await;
    site.append("remit.toml", SAM);
    let mut client = LocalClient::start(&site, "editor");
    assert_eq!(client.call("get_ticket", ticket("A1")).await.data()["id"], "A1");
    client.call("get_ticket", ticket("B1")).await.assert_denied("not_available");
    client.leave().await;

    assert_eq!(site.received("get_ticket"), [ticket("A1")]);
    let last = site.records().await.pop().unwrap();
    assert_eq!([&last["principal"], &last["tenant"], &last["reason"]], ["sam", "acme", "other_tenant"]);
}

#[tokio::test]
async fn p10_a_local_task_outlives_its_process_and_belongs_to_one_client() {
    let site = Site::new().await;
    site.append("remit.toml", SAM);
    let propose = async |name: &str| {
        let mut client = LocalClient::start(&site, name);
        let reply = client.call("refund_invoice", refund(100)).await;
        client.leave().await;
        reply
    };
    let id = propose("editor").await.approval();
    assert_eq!(propose("editor").await.approval(), id);
    assert_ne!(propose("shell").await.approval(), id);
    assert_eq!(site.received("refund_invoice").len(), 0);

    // A gateway on the same data folder can answer for it.
    let server = Server::start(&site).await;
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.0, 200);
    assert_eq!(propose("editor").await.data()["refunded_cents"], 100);
    assert_eq!(site.received("refund_invoice"), [refund(100)]);
}
