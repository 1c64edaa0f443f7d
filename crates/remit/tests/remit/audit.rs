//! `remit audit`.

use sqlx::{Connection, SqliteConnection};

use crate::harness::*;

/// A stopped site whose record holds a mail, a refusal and an approved refund.
async fn history() -> (Site, Agent) {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 1)).await;
    sam.call(&server, "send_email", mail("Hello")).await.data();
    sam.call(&server, "refund_invoice", refund(50_001)).await.assert_denied("not_permitted");
    let id = sam.call(&server, "refund_invoice", refund(100)).await.approval();
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.0, 200);
    server.stop().await;
    (site, sam)
}

#[tokio::test]
async fn p9_each_record_says_who_did_what_and_why() {
    let (site, sam) = history().await;
    let records = site.records().await;
    let story = |record: &Value| {
        json!(["action", "resource", "destination", "outcome", "reason", "rules"].map(|key| &record[key]))
    };
    let (alice, invoice) = (["alice@wonderland.example"], ["invoice:INV-1"]);
    assert_eq!(
        records.iter().map(story).collect::<Vec<_>>(),
        [
            json!(["tasks/open", null, null, "allowed", "authenticated", null]),
            json!(["send_email", null, alice, "allowed", "granted", ["support-acts"]]),
            json!(["send_email", null, alice, "completed", "upstream_answered", null]),
            json!(["refund_invoice", invoice, null, "denied", "not_permitted", ["refund-ceiling"]]),
            json!(["refund_invoice", invoice, null, "awaiting_approval", "tier_3", null]),
            json!(["refund_invoice", invoice, null, "approved", "person", null]),
            json!(["refund_invoice", invoice, null, "allowed", "approved", ["support-acts"]]),
            json!(["refund_invoice", invoice, null, "completed", "upstream_answered", null]),
        ]
    );
    assert_eq!(records[0]["origin"], "host:app");
    assert_eq!(records[5]["detail"], "approved by lead");
    assert_ne!(records[1]["tool_version"], records[3]["tool_version"]);
    for record in &records[1..] {
        assert_eq!([&record["principal"], &record["tenant"], &record["task"]], ["sam", "acme", &sam.task]);
        for key in ["id", "origin", "policy_version", "tool_version"] {
            assert!(record[key].as_str().is_some_and(|text| !text.is_empty()), "no {key} in {record}");
        }
        assert!(!record.to_string().contains("Set the scale"), "content in {record}");
    }
}

#[tokio::test]
async fn p9_verify_passes_a_whole_record_and_places_each_edit() {
    let (site, _) = history().await;
    assert_eq!(site.remit("audit verify").await.success(), "The record is whole. Records: 8. Chains: 1.\n");
    let database = site.path("data/remit.db");
    let whole = std::fs::read(&database).unwrap();
    for (edit, place) in [
        (
            "UPDATE audit_records SET record = replace(record, 'denied', 'allowed')",
            "position 4: the record does not match",
        ),
        ("DELETE FROM audit_records WHERE position = 2", "position 2: the record is missing"),
        ("DELETE FROM audit_records WHERE position > 6", "position 7: the records from here"),
    ] {
        let copy = tempfile::tempdir().unwrap();
        let file = copy.path().join("remit.db");
        std::fs::write(&file, &whole).unwrap();
        let mut connection = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
        sqlx::raw_sql(edit).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        Ran::to_end(site.command("audit verify --data-dir").arg(copy.path())).await.fails_with(place);
    }
}

#[tokio::test]
async fn p9_verify_does_not_pass_a_store_that_is_not_there() {
    let site = Site::new().await;
    site.remit("audit verify").await.fails_with("pass the --data-dir");
    assert!(!site.path("data").exists());
}
