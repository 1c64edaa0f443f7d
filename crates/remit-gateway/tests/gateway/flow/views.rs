//! Where a task starts from.

use std::path::Path;

use remit_gateway::{Json, Outcome};
use serde_json::{Value, json};

use super::office::*;
use crate::harness::{RAN, Rig};

#[tokio::test]
async fn p4_a_complete_view_starts_clean_and_stays_exposed_once_it_is() {
    let rig = office().await;
    let task = rig.errand().await;
    assert_eq!(task.mail(COLLEAGUE).await, RAN);
    task.read_news().await;
    task.report(json!({ "type": "user_turn", "text": "Carry on." })).await.unwrap();
    assert_eq!(task.mail(COLLEAGUE).await, "unvouched");
    assert_eq!(rig.errand().await.mail(COLLEAGUE).await, RAN, "another conversation is still clean");
    assert_eq!(rig.mailed(), [COLLEAGUE; 2]);
}

#[tokio::test]
async fn p5_a_partial_view_starts_exposed_and_holding_private_data() {
    let rig = office().await;
    let grants = json!([{ "tool": "send_email", "max": 9 }, { "tool": "comment", "max": 9 }]);
    let request = format!("Write to {FRIEND}, and on T-9.");
    let task = rig.open(json!({ "view": "partial", "request": request, "grants": grants })).await;
    assert_eq!(task.mail(COLLEAGUE).await, LEAK_TO_STRANGER);
    let unseen = json!({ "ticket_id": "T-9", "body": "Hello." });
    assert_eq!(task.tries("comment", unseen).await, "not_a_reader", "nothing says who can see it");
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!((rig.mailed(), rig.tools.received("comment")), (vec![json!(FRIEND)], vec![]));
}

#[tokio::test]
async fn p5_the_request_is_never_public() {
    let rig =
        Rig::new(&OFFICE.replace("[readers]", "[readers]\nsites = ['wiki.acme.example']"), tools()).await;
    let task = rig.asked("Look into the merger.", &["fetch", "send_email"]).await;
    let search = |host| json!({ "url": format!("https://{host}/?q=merger") });
    assert_eq!(task.mail(EVE).await, "request_not_public");
    assert_eq!(task.tries("fetch", search("search.test")).await, "request_not_public");
    assert_eq!(task.tries("fetch", search("wiki.acme.example.evil.test")).await, "request_not_public");
    task.runs("fetch", search("wiki.acme.example")).await;
    assert_eq!((rig.tools.received("fetch"), rig.mailed()), (vec![search("wiki.acme.example")], vec![]));
}

#[tokio::test]
async fn p10_the_local_task_is_partial_and_sheds_nothing_in_a_restart() {
    let toml =
        format!("[local]\nuser = 'ada'\n[[grants]]\ntool = 'send_email'\nmax = 9\nvalues.to = ['{FRIEND}']");
    let rig = office_with(&toml, tools()).await;
    let runs = async |rig: &Rig, project, tool, arguments: Value| {
        let session = rig.gateway.local_session("editor", Path::new(project)).await.unwrap();
        matches!(session.call(tool, Json::from_serialize(&arguments).unwrap()).await, Outcome::Done(_))
    };
    assert!(runs(&rig, "shop", "send_email", letter(FRIEND)).await);
    assert!(runs(&rig, "shop", "get_diary", json!({ "topic": "passwords" })).await);
    let rig = rig.restart().await;
    assert!(!runs(&rig, "shop", "send_email", letter(FRIEND)).await);
    assert!(runs(&rig, "blog", "send_email", letter(FRIEND)).await);
    assert_eq!(rig.mailed(), [FRIEND; 2]);
}
