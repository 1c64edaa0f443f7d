//! The example's queries, under its own policy. `remit demo` covers its mail and pages.

use serde_json::json;
use support_desk::{POLICY, REMIT_TOML, database};

use crate::harness::Rig;

#[tokio::test]
async fn p3_the_desks_database_gives_each_user_only_their_part() {
    let folder = tempfile::tempdir().unwrap();
    database::create(&folder.path().join("desk.db")).await.unwrap();
    let key = |c: &str| c.repeat(32);
    let variables = |name: &str| match name {
        "DESK_DATABASE" => Some(folder.path().join("desk.db").display().to_string()),
        // Neither is dialled.
        "DESK_SMTP" | "DESK_WEB" => Some("127.0.0.1:1".into()),
        "REMIT_HOST_KEY" => Some(key("h")),
        _ => Some(key("a")),
    };
    let config = remit_gateway::Config::from_text(REMIT_TOML, POLICY, &variables).unwrap();
    let rig = Rig::with_config(folder, config).await;
    let task = rig
        .task(json!({
            "attributes": { "projects": ["printers"], "groups": ["support"] },
            "request": "Answer ticket A1.",
            "grants": [{ "tool": "add_comment", "max": 1 }],
        }))
        .await;

    rig.approved(&task, "refund_invoice", json!({ "invoice_id": "INV-1", "cents": 4000 })).await.ok();
    task.call("add_comment", json!({ "ticket_id": "A1", "text": "On it." })).await.ok();
    let ticket = task.call("get_ticket", json!({ "ticket_id": "A1" })).await.data();
    assert_eq!(ticket["comments"], json!(["On it."]));
    assert_eq!(ticket["attachments"], json!([{ "id": "F1", "name": "test-page.txt" }]));
    let found = task.call("search_tickets", json!({ "query": "printer" })).await.data();
    assert_eq!(
        found["rows"].as_array().unwrap().iter().map(|row| &row["id"]).collect::<Vec<_>>(),
        ["A1", "A3", "A4"]
    );
    let invoices = task.call("list_invoices", json!({ "customer_id": "C1" })).await.data();
    assert_eq!(invoices["rows"][0]["refunded_cents"], 4000);
    for (kind, own, other) in [
        ("ticket", "A3", "A2"),
        ("attachment", "F1", "F2"),
        ("invoice", "INV-2", "INV-4"),
        ("customer", "C1", "C4"),
    ] {
        let get = async |id| task.call(&format!("get_{kind}"), json!({ format!("{kind}_id"): id })).await;
        assert_eq!(get(own).await.data()["id"], own);
        assert_eq!(get(other).await.code(), "not_available");
    }
}
