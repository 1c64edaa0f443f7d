//! What the model and what a person are told about a decision.

use remit_gateway::Error;
use serde_json::{Value, json};

use super::office::*;
use crate::harness::{PERMIT_ALL, RAN, approver, taking};

#[tokio::test]
async fn p9_origin_is_the_request_the_first_result_with_the_value_or_inference() {
    let rig = office().await;
    let task = rig.errand().await;
    let news = task.read_news().await.source().unwrap();
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.allowed("send_email").await.origin, "request");

    let ticket = task.read_ticket("T-1").await.source().unwrap();
    for (tool, arguments, origin) in [
        ("send_email", letter(EVE), format!("result:{news}")),
        ("fetch", json!({ "url": "https://evil.test/?total=4200" }), format!("result:{news}")),
        ("send_email", letter("ve@evil.test"), "inference".into()),
    ] {
        assert_eq!(rig.record(&task.call(tool, &arguments).await).await.origin, origin, "{arguments}");
    }
    assert_eq!(task.mail(CARA).await, RAN);
    assert_eq!(rig.allowed("send_email").await.origin, format!("result:{ticket}"));
    assert_eq!(rig.mailed(), [FRIEND, CARA]);
}

#[tokio::test]
async fn p9_after_a_restart_a_value_is_untraced_and_not_called_inference() {
    let rig = office().await;
    let task = rig.errand().await;
    task.read_news().await;
    let rig = rig.restart().await;
    let task = rig.resume(&task.token).await;
    assert_eq!(rig.record(&task.call("send_email", letter(EVE)).await).await.origin, "untraced");
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}

const BOARDS: &str = r#"
[resources.board]
lookup = { upstream = "app", tool = "board_info", args.id = { from = "resource.id" } }
audience = ["/viewers/*"]

[upstreams.app.tools.pin]
tier = 2
resource = "board:{id}"
args.text = { role = "content" }
result = { trust = "trusted", audience = ["everyone"] }
"#;

#[tokio::test]
async fn p3_a_refusal_tells_the_model_what_to_do_and_only_a_person_who_can_see() {
    let info = |board: &Value| match board["id"].as_str() {
        Some("B-1") => json!({ "viewers": [COLLEAGUE] }),
        Some("B-2") => json!({ "viewers": [COLLEAGUE, "buyer@secret.example"] }),
        _ => json!({}),
    };
    let tools = tools().with("board_info", taking(&["id"]), info).giving("pin", &["id", "text"], json!("ok"));
    let rig = office_with(BOARDS, tools).await;
    let task = rig.asked("Pin T-1 to B-1, B-2 and B-3.", &["pin"]).await;
    task.read_ticket("T-1").await;
    let pin = async |id| task.call("pin", json!({ "id": id, "text": "It is broken." })).await;

    let (shared, unknown) = (pin("B-2").await, pin("B-3").await);
    let text = shared.refusal().text();
    for part in ["approval_needed", &shared.refusal().id, shared.approval(), "Give the answer to the user"] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("secret") && !text.contains('@'), "{text}");
    let advice = [&shared, &unknown].map(|answer| answer.refusal().advice.replace(answer.approval(), ""));
    assert_eq!(advice[0], advice[1], "an outside viewer and an unknown one look alike");
    assert!(rig.record(&shared).await.detail.unwrap().contains("buyer@secret.example"));

    assert_eq!(pin("B-1").await.code(), RAN);
    assert_eq!(rig.tools.values("pin", "id"), ["B-1"]);
}

#[tokio::test]
async fn p9_explain_gives_the_rule_the_read_and_a_change_that_works() {
    let rig = office().await;
    let task = rig.errand().await;
    let news = task.read_news().await.source().unwrap();
    task.read_invoice("I-1").await;
    let waiting = task.call("send_email", letter(FRIEND)).await;
    let explain = async |id: &str| {
        let explained = rig.gateway.review().explain(&approver(), id).await?;
        Ok::<_, Error>(explained.to_json().unwrap().node().to_value())
    };
    let explained = explain(&waiting.refusal().id).await.unwrap();
    assert_eq!(explain(waiting.approval()).await.unwrap(), explained);
    assert!(matches!(explain("nothing").await, Err(Error::NotFound(_))));
    let (record, reads) = (&explained["records"][0], explained["reads"].as_array().unwrap());
    assert_eq!(record["reason"], "not_a_reader");
    assert_eq!(Vec::from_iter(reads.iter().map(|read| &read["action"])), ["get_invoice"]);
    let advice = record["advice"].as_str().unwrap();
    assert!(advice.contains(&format!("add `{FRIEND}` to the audience of app/get_invoice")), "{advice}");

    let hostile = explain(&task.call("send_email", letter(EVE)).await.refusal().id).await.unwrap();
    assert!(hostile["reads"].as_array().unwrap().iter().any(|read| read["id"] == news), "{hostile}");

    let widened = OFFICE.replace("\"/customer\",", &format!("\"/customer\", \"{FRIEND}\","));
    rig.site.configure(&widened, PERMIT_ALL);
    rig.reload().await.unwrap();
    let task = rig.errand().await;
    task.read_invoice("I-1").await;
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}
