//! Taking changes back from the audit record.

use std::fs;

use remit_gateway::{Approver, CHANGED};
use serde_json::json;

use super::{on_disk, workspace};
use crate::harness::Rig;

/// The decisions that changed a file, the latest first.
async fn changes(rig: &Rig) -> Vec<String> {
    let records = rig.gateway.store().latest_records(1000).await.unwrap();
    records.into_iter().rev().filter(|record| record.outcome == CHANGED).map(|record| record.id).collect()
}

async fn undo(rig: &Rig, decision: &str) -> Result<String, String> {
    let (person, config) = (Approver::vouched_for("lead"), rig.gateway.config());
    rig.gateway
        .review()
        .undo(&person, decision, &config, &rig.path("data"))
        .await
        .map_err(|error| error.to_string())
}

#[tokio::test]
async fn p9_every_change_can_be_taken_back_in_reverse_order() {
    let original = "\u{feff}one\r\ntwo\r\nthree";
    let (rig, task) = workspace("", &[("a", original)]).await;
    task.call("edit_file", json!({ "path": "a", "old": "two", "new": "2" })).await.ok();
    task.call("write_file", json!({ "path": "a", "content": "other" })).await.ok();
    task.call("move_file", json!({ "from": "a", "to": "b" })).await.ok();
    rig.approved(&task, "delete_file", json!({ "path": "b" })).await.ok();
    task.call("write_file", json!({ "path": "c", "content": "new" })).await.ok();
    let changes = changes(&rig).await;
    assert_eq!(changes.len(), 5);
    for decision in &changes {
        undo(&rig, decision).await.unwrap();
    }
    assert_eq!(on_disk(&rig, "a").unwrap(), original);
    assert_eq!(fs::read_dir(rig.path("app")).unwrap().count(), 1);
}

#[tokio::test]
async fn an_undo_loses_no_later_work() {
    let (rig, task) = workspace("", &[("a", "first")]).await;
    task.call("write_file", json!({ "path": "a", "content": "second" })).await.ok();
    fs::write(rig.path("app/a"), "a person's").unwrap();
    assert!(undo(&rig, &changes(&rig).await[0]).await.unwrap_err().contains("has changed since"));
    assert_eq!(on_disk(&rig, "a").unwrap(), "a person's");
}
