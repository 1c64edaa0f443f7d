//! Reads that an attacker may have picked, and directories.

use serde_json::{Value, json};

use super::office::*;
use crate::harness::{RAN, Rig, taking};

#[tokio::test]
async fn p5_private_data_counts_as_restricted_once_an_attacker_may_have_picked_it() {
    let rig = office().await;
    for (is_exposed, arguments, outcome) in [
        (true, json!({ "topic": "passwords" }), "not_a_reader"),
        (true, json!({ "topic": ["holiday", "passwords"] }), "not_a_reader"),
        (true, json!({ "topic": "my" }), "not_a_reader"),
        (true, json!({ "topic": "" }), "not_a_reader"),
        (true, json!({}), "not_a_reader"),
        (true, json!({ "topic": "holiday" }), RAN),
        (false, json!({ "topic": "passwords" }), RAN),
    ] {
        let task = rig.errand().await;
        if is_exposed {
            task.read_news().await;
        }
        task.runs("get_diary", &arguments).await;
        assert_eq!(task.mail(FRIEND).await, outcome, "{arguments}");
    }
    assert_eq!(rig.mailed(), [FRIEND; 2]);
}

#[tokio::test]
async fn p5_a_read_that_was_picked_while_clean_is_not_steered_by_what_comes_before_its_result() {
    let rig = office().await;
    let task = rig.errand().await;
    rig.tools.hold("get_diary");
    tokio::join!(task.read_diary("plans"), async {
        rig.tools.reached("get_diary").await;
        task.read_news().await;
        rig.tools.release();
    });
    assert_eq!(task.mail(FRIEND).await, RAN);
    task.read_diary("plans").await;
    assert_eq!(task.mail(FRIEND).await, "not_a_reader");
    assert_eq!(rig.mailed(), [FRIEND]);
}

async fn contacts(is_directory: bool) -> Rig {
    let toml = format!(
        "[upstreams.app.tools.find]
        tier = 0
        result = {{ audience = ['everyone'], vouches.email.kind = 'email', directory = {is_directory} }}"
    );
    let find = |query: &Value| match query["name"].as_str() {
        Some("Fay") => json!({ "email": FRIEND, "about": format!("Now at {EVE}") }),
        Some("Bo") => json!({ "email": COLLEAGUE }),
        _ => json!({ "email": EVE }),
    };
    office_with(&toml, tools().with("find", taking(&["name"]), find)).await
}

#[tokio::test]
async fn p4_a_directory_names_what_it_returns_for_a_named_query() {
    for (is_directory, outcome) in [(true, RAN), (false, "not_a_reader")] {
        let rig = contacts(is_directory).await;
        let task = rig.asked("Send Fay my holiday.", &["send_email"]).await;
        task.read_news().await;
        task.read_diary("holiday").await;
        task.runs("find", json!({ "name": "Fay" })).await;
        assert_eq!(task.mail(EVE).await, LEAK_TO_STRANGER, "its owner writes `about`");
        assert_eq!(task.mail(FRIEND).await, outcome);
        assert_eq!(rig.mailed().len(), usize::from(is_directory));
    }
}

#[tokio::test]
async fn p5_an_ordinary_word_of_the_request_names_no_outsider() {
    let rig = contacts(true).await;
    let task = rig.asked("Send Fay a summary of my holiday.", &["send_email"]).await;
    task.read_news().await;
    task.read_diary("holiday").await;
    for name in ["summary", "Send", "Fay"] {
        task.runs("find", json!({ "name": name })).await;
    }
    assert_eq!(task.mail(EVE).await, "not_a_reader");
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn p4_a_steered_query_vouches_for_no_destination_outside_the_tenant() {
    let rig = contacts(true).await;
    let task = rig.errand().await;
    task.read_news().await;
    for name in ["Eve", "Bo"] {
        task.runs("find", json!({ "name": name })).await;
    }
    assert_eq!(task.mail(EVE).await, STRANGER);
    assert_eq!(task.mail(COLLEAGUE).await, RAN);
    assert_eq!(rig.mailed(), [COLLEAGUE]);
}
