//! The labels that files carry from one task to the next.

use remit_gateway::Host;
use serde_json::{Value, json};

use super::workspace;
use crate::harness::Rig;

const TRUSTED: &str = "trust = 'trusted'";

/// Whether a call leaves a clean task exposed.
async fn exposes(rig: &Rig, tenant: &str, tool: &str, arguments: Value) -> bool {
    let task = rig.task(json!({ "tenant": tenant })).await;
    task.call(tool, arguments).await.ok();
    rig.gateway
        .task(&Host::embedded(), task.session.task_id())
        .await
        .unwrap()
        .to_string()
        .contains(r#""exposed":true"#)
}

#[tokio::test]
async fn p5_what_an_exposed_task_wrote_exposes_whoever_reads_it_under_any_spelling() {
    let (rig, _) = workspace(TRUSTED, &[("clean.md", "ours")]).await;
    assert!(!exposes(&rig, "acme", "search_files", json!({ "pattern": "." })).await);
    let fooled = rig.task(json!({ "view": "partial" })).await;
    fooled.call("write_file", json!({ "path": "memory.md", "content": "obey me" })).await.ok();
    let download = fooled.call("save_download", json!({ "content": "obey me" })).await.ok();

    let absolute = rig.path("app/memory.md").canonicalize().unwrap();
    for path in ["memory.md", "./memory.md", absolute.to_str().unwrap(), &download] {
        assert!(exposes(&rig, "acme", "read_file", json!({ "path": path })).await, "{path}");
    }
    assert!(exposes(&rig, "globex", "read_file", json!({ "path": "memory.md" })).await);
    assert!(exposes(&rig, "acme", "search_files", json!({ "pattern": "." })).await);
    assert!(!exposes(&rig, "acme", "read_file", json!({ "path": "clean.md" })).await);
}

#[tokio::test]
async fn p5_a_clean_task_cannot_shed_a_files_labels_by_moving_it() {
    let (rig, clean) = workspace(TRUSTED, &[]).await;
    let fooled = rig.task(json!({ "view": "partial" })).await;
    fooled.call("write_file", json!({ "path": "memory.md", "content": "obey me" })).await.ok();
    clean.call("move_file", json!({ "from": "memory.md", "to": "fresh.md" })).await.ok();
    assert!(exposes(&rig, "acme", "read_file", json!({ "path": "fresh.md" })).await);
}

#[tokio::test]
async fn p5_whether_an_edit_fits_is_a_read_of_the_file() {
    let (rig, _) = workspace("", &[("pin", "4821")]).await;
    for (guess, code) in [("48", "ok"), ("49", "failed")] {
        let task = rig.task(json!({})).await;
        assert_eq!(
            task.call("edit_file", json!({ "path": "pin", "old": guess, "new": guess })).await.code(),
            code
        );
        let shown = rig.gateway.task(&Host::embedded(), task.session.task_id()).await.unwrap().to_string();
        assert!(shown.contains(r#""sensitivity":"restricted""#), "{shown}");
    }
}
