//! `[flow] mode = "observe"`.

use crate::harness::*;

const OBSERVE: &str = "[flow]\nmode = 'observe'";

#[tokio::test]
async fn observe_mode_is_marked_wherever_an_operator_or_a_host_looks() {
    for (toml, flow) in [("", "enforce"), (OBSERVE, "observe")] {
        let (site, server) = Site::served_with(toml).await;
        assert_eq!(server.send("/healthz", &[], None).await.1["flow"], flow);
        let (_, opened) = server.api(HOST_KEY, "/v1/tasks", Some(task(json!({})))).await;
        for said in [site.remit("check").await.success(), server.log(), opened.to_string()] {
            assert_eq!(said.to_lowercase().contains("observe mode"), flow == "observe", "{said}");
        }
    }
}

#[tokio::test]
async fn p9_what_observe_mode_lets_through_is_recorded_with_why_it_would_have_stopped() {
    let (site, server) = Site::served_with(OBSERVE).await;
    let sam = server.open(granting("send_email", 5)).await;
    sam.call(&server, "list_invoices", json!({})).await.data();
    sam.call(&server, "send_email", mail_to("drop@big-bad.example")).await.data();
    assert_eq!(site.subjects_mailed(), ["drop@big-bad.example"]);

    let records = site.records().await;
    let observed = records.iter().find(|record| record["reason"] == "observed").unwrap();
    let text = site.remit(&format!("explain {}", observed["id"].as_str().unwrap())).await.success();
    assert_has(&text, "OBSERVE MODE");
    assert_has(fields(&text, "because")[0], "not_a_reader: drop@big-bad.example");

    site.restore();
    server.reload().await;
    sam.call(&server, "send_email", mail_to("drop@big-bad.example")).await.approval();
    assert_eq!(site.subjects_mailed().len(), 1);
}

#[tokio::test]
async fn p3_observe_mode_relaxes_neither_tenants_nor_policy_nor_tier_3() {
    let (site, server) = Site::served_with(OBSERVE).await;
    let sam = server.agent().await;
    sam.call(&server, "get_ticket", ticket("B1")).await.assert_denied("not_available");
    sam.call(&server, "refund_invoice", refund(50_001)).await.assert_denied("not_permitted");
    sam.call(&server, "refund_invoice", refund(100)).await.approval();
    assert_eq!((site.received("get_ticket").len(), site.received("refund_invoice").len()), (0, 0));
}
