//! Personal data in results, output schemas, and what an agent may write.

use serde_json::{Value, json};

use crate::harness::{EFFECTS, Mock, RAN, Rig, Tools, taking};

const CARD: u64 = 4_242_424_242_424_242;

async fn result_of(data: Value, schema: Value, contract: &str) -> Value {
    let mock =
        Mock::start(json!([{ "name": "get", "inputSchema": taking(&[]), "outputSchema": schema }])).await;
    mock.answer_with(
        json!({ "content": [{ "type": "text", "text": data.to_string() }], "structuredContent": data }),
    );
    let toml = format!(
        "{}tools.get = {{ tier = 0, result = {{ trust = 'trusted', {contract} }} }}",
        mock.table("web")
    );
    Rig::new(&toml, Tools::default()).await.task().await.call("get", "{}").await.result()
}

#[tokio::test]
async fn the_contract_chooses_which_personal_data_is_masked() {
    let data = json!({ "card": CARD, "mail": "ann@example.com", "db": "postgres://app:h0rse5taple@db" });
    for (contract, masked) in
        [("", ["card", "db"].as_slice()), ("mask = []", &["db"]), ("mask = ['email']", &["mail", "db"])]
    {
        let result = result_of(data.clone(), json!({ "type": "object" }), contract).await;
        let shown = &result["structuredContent"];
        assert_eq!(
            Vec::from_iter(["card", "mail", "db"].into_iter().filter(|key| shown[key] != data[key])),
            masked
        );
        assert_eq!(
            &serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap(),
            shown
        );
    }
}

#[tokio::test]
async fn a_masked_result_keeps_to_its_output_schema() {
    let data = json!({ "number": CARD, "digits": CARD.to_string(), "mail": "ann@example.com", "note": CARD.to_string() });
    let mut schema = json!({ "type": "object", "properties": {
        "number": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
        "digits": { "type": "string", "pattern": "^[0-9]+$" },
        "mail": { "type": "string", "format": "email" },
        "note": { "type": "string" },
    } });
    let result = result_of(data.clone(), schema.clone(), "mask = ['card', 'email']").await;
    assert_eq!(Vec::from_iter(result["structuredContent"].as_object().unwrap().keys()), ["note"]);
    assert_eq!(result.get("isError"), None);

    schema["required"] = json!(["number"]);
    let result = result_of(data, schema, "").await;
    assert_eq!((result.get("structuredContent"), &result["isError"]), (None, &json!(true)));
    assert!(
        result.to_string().contains("ann@example.com") && !result.to_string().contains(&CARD.to_string())
    );
}

#[tokio::test]
async fn a_token_stops_an_outside_effect_and_an_example_does_not() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 3).await;
    let token = format!("dop_v1_{}", hex::encode(rand::random::<[u8; 32]>()));
    for secret in [&token, &task.token] {
        let stopped = task.call("send", json!({ "body": format!("use {secret}") })).await;
        assert_eq!(stopped.code(), "secret_in_arguments");
        assert!(!format!("{stopped:?} {:?}", rig.record(&stopped).await).contains(secret));
    }
    // The grant is whole, so neither of those was sent.
    for body in [
        format!("AKIA{}EXAMPLE", "IOSFODNN7"),
        format!("ghp_{}", "a".repeat(36)),
        "DB_PASSWORD=hunter2".into(),
    ] {
        assert_eq!(task.call("send", json!({ "body": body })).await.code(), RAN);
    }
}
