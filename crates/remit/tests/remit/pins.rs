//! `remit pins`. The desk's definitions never change, so these tests pin older ones.

use crate::harness::*;

/// Serves the desk under a lock file in which `get_invoice` has another description.
async fn after_a_change() -> (Site, Server, Agent) {
    let (site, server) = Site::served().await;
    assert_eq!(site.remit("pins").await.success(), "No definition is withheld.\n");
    server.stop().await;
    site.write("remit.lock", &site.remit("pins export").await.success());
    site.edit("remit.lock", "Read an invoice.", "As it was reviewed.");
    // As on another machine, which has the lock file and has never seen the desk.
    std::fs::remove_dir_all(site.path("data")).unwrap();
    let server = Server::start(&site).await;
    let sam = server.agent().await;
    (site, server, sam)
}

async fn read_invoice(sam: &Agent, server: &Server) -> Reply {
    sam.call(server, "get_invoice", json!({ "invoice_id": "INV-1" })).await
}

async fn accept_the_diff(site: &Site) {
    let listed = site.remit("pins list").await.success();
    let line = |sign: char| listed.lines().find(|line| line.starts_with(sign)).unwrap_or_default();
    assert_has(line('-'), "As it was reviewed.");
    assert_has(line('+'), "Read an invoice.");
    let version = line('t').strip_prefix("tool:get_invoice of desk, version ").unwrap();
    assert_has(&site.remit(&format!("pins accept {version}")).await.success(), "Accepted tool:get_invoice");
}

#[tokio::test]
async fn i8_a_changed_definition_is_withheld_until_the_lock_file_has_it() {
    let (site, server, sam) = after_a_change().await;
    assert!(!column(&sam.list(&server, "tools/list").await["tools"], "name").contains(&"get_invoice"));
    site.remit("pins accept").await.fails_with("needs a person at a terminal");
    site.remit("pins accept 00").await.fails_with("no withheld definition has version 00");
    accept_the_diff(&site).await;
    server.reload().await;
    read_invoice(&sam, &server).await.assert_denied("definition_withheld");
    assert_eq!(site.calls_received(), 0);

    site.write("remit.lock", &site.remit("pins export").await.success());
    server.reload().await;
    assert_eq!(read_invoice(&sam, &server).await.data()["cents"], 24900);
}

#[tokio::test]
async fn i8_without_a_lock_file_accepting_reaches_the_running_gateway() {
    let (site, server, sam) = after_a_change().await;
    std::fs::remove_file(site.path("remit.lock")).unwrap();
    server.reload().await;
    read_invoice(&sam, &server).await.assert_denied("definition_withheld");
    accept_the_diff(&site).await;
    eventually("it is served", async || read_invoice(&sam, &server).await.decision("code").is_none()).await;
    assert_eq!(site.received("get_invoice").len(), 1);
}
