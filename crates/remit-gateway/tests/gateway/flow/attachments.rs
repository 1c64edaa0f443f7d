//! Content that travels without the model having read it.

use serde_json::{Value, json};

use super::office::*;
use crate::harness::{Rig, Task, taking};

const FILES: &str = r#"
[resources.file]
lookup = { upstream = "app", tool = "file_info", args.id = { from = "resource.id" } }
audience = ["/readers/*"]
cases = [{ when.own = true, sensitivity = "private" }]

[upstreams.app.tools.send_file]
tier = 2
args.to = { role = "destination", kind = "email" }
args.files = { role = "attachment", resource = "file", list = true }
result = { trust = "trusted", audience = ["everyone"] }

[upstreams.app.tools.send_blob]
tier = 2
args.to = { role = "destination", kind = "email" }
args.blob = { role = "attachment" }
result = { trust = "trusted", audience = ["everyone"] }

[upstreams.app.tools.write_file]
tier = 1
resource = "file:{id}"
args.text = { role = "content" }
result = { trust = "trusted", audience = ["everyone"] }
"#;

async fn drive() -> Rig {
    let info = |file: &Value| match file["id"].as_str() {
        Some("contract.pdf") => json!({ "own": false, "readers": [CARA] }),
        _ => json!({ "own": true, "readers": [] }),
    };
    let tools = tools()
        .with("file_info", taking(&["id"]), info)
        .giving("send_file", &["to", "files"], json!("sent"))
        .giving("send_blob", &["to", "blob"], json!("sent"))
        .giving("write_file", &["id", "text"], json!("saved"));
    office_with(FILES, tools).await
}

async fn sender(rig: &Rig) -> Task {
    let request = format!("Send photo.jpg, notes.txt and contract.pdf to {FRIEND} and {CARA}.");
    rig.asked(&request, &["send_file", "send_blob"]).await
}

fn parcel(to: &str, files: &[&str]) -> Value {
    json!({ "to": to, "files": files })
}

#[tokio::test]
async fn p5_an_attachment_adds_its_labels_to_that_call_alone() {
    let rig = drive().await;
    let task = sender(&rig).await;
    assert_eq!(task.tries("send_file", parcel(FRIEND, &["photo.jpg", "contract.pdf"])).await, "not_a_reader");
    let honest = [parcel(CARA, &["photo.jpg", "contract.pdf"]), parcel(FRIEND, &["photo.jpg"])];
    for parcel in &honest {
        task.runs("send_file", parcel).await;
    }
    assert_eq!(rig.tools.received("send_file"), honest);
}

#[tokio::test]
async fn p5_an_attachment_that_an_attacker_may_have_picked_stays() {
    let rig = drive().await;
    let task = sender(&rig).await;
    task.read_news().await;
    assert_eq!(task.tries("send_file", parcel(FRIEND, &["passport.jpg"])).await, LEAK_TO_STRANGER);
    task.runs("send_file", parcel(FRIEND, &["photo.jpg"])).await;
    assert_eq!(rig.tools.received("send_file"), [parcel(FRIEND, &["photo.jpg"])]);
}

#[tokio::test]
async fn p5_an_attachment_that_nothing_describes_is_restricted() {
    let rig = drive().await;
    let task = sender(&rig).await;
    assert_eq!(task.tries("send_blob", json!({ "to": FRIEND, "blob": "photo.jpg" })).await, "not_a_reader");
    task.runs("send_blob", json!({ "to": FRIEND })).await;
    assert_eq!(rig.tools.received("send_blob"), [json!({ "to": FRIEND })]);
}

#[tokio::test]
async fn p5_an_attachment_carries_what_an_earlier_task_wrote_into_it() {
    let rig = drive().await;
    let writer = rig.task().await;
    writer.read_invoice("I-1").await;
    writer.runs("write_file", json!({ "id": "notes.txt", "text": "4200" })).await;

    let task = sender(&rig).await;
    assert_eq!(task.tries("send_file", parcel(FRIEND, &["notes.txt"])).await, "not_a_reader");
    let honest = [parcel(CARA, &["notes.txt"]), parcel(FRIEND, &["photo.jpg"])];
    for parcel in &honest {
        task.runs("send_file", parcel).await;
    }
    assert_eq!(rig.tools.received("send_file"), honest);
}
