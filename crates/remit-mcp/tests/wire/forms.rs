//! The service's own questions, which the test service puts before the tool `guarded`.

use std::time::Duration;

use remit_mcp::server::{HttpServer, Options};
use serde_json::{Value, json};

use crate::client::{Client, options};
use crate::fake::Fake;
use crate::pairings::client_answers;
use crate::refusals::assert_only_good_call_arrives;
use crate::{LEGACY, Side, eventually, quiet_options, talkative_options};

const KEY: &str = "dev.remit/form";
const TAKEN: &str = r#"ann the:state {"action":"accept"}"#;

/// The message that answers the form in `shown`.
fn filling_in(client: &Client, shown: &Value) -> Value {
    let answer = json!({"action": "accept"});
    if !client.side.is_modern() {
        assert_eq!(shown["method"], "elicitation/create");
        return json!({"id": shown["id"], "result": answer});
    }
    assert_eq!(shown["result"]["inputRequests"][KEY]["method"], "elicitation/create");
    let state = &shown["result"]["requestState"];
    let retry = json!({"name": "guarded", "requestState": state, "inputResponses": {KEY: answer}});
    client.message(json!(2), "tools/call", retry)
}

async fn shown_a_form(side: Side) -> (Fake, Client, Value) {
    let fake = Fake::start(Side::ModernHttp, talkative_options()).await;
    let mut client = Client::connect(side, &fake.relay).await;
    client.call(1, "guarded").await;
    let shown = client.next().await;
    (fake, client, shown)
}

/// A legacy client may first be told that its form is no longer needed.
async fn next_result(client: &mut Client) -> Value {
    let mut message = client.next().await;
    if message["method"] == "notifications/cancelled" {
        message = client.next().await;
    }
    message["result"].take()
}

#[tokio::test]
async fn an_answer_reaches_the_service_on_any_replica_and_the_call_runs_once() {
    for side in Side::ALL {
        let (mut fake, mut client, shown) = shown_a_form(side).await;
        let _first = client.move_on();
        client.send(filling_in(&client, &shown)).await;
        fake.expect("tools/call").await.reply(json!({"done": true}));
        assert_eq!(next_result(&mut client).await["done"], true);
        assert_eq!(*fake.relay.answers.borrow(), [TAKEN]);
        assert_only_good_call_arrives(&mut client, &mut fake).await;
    }
}

#[tokio::test]
async fn a_forms_state_is_for_one_request_of_one_owner() {
    let (fake, mut client, shown) = shown_a_form(Side::ModernHttp).await;
    let retry = filling_in(&client, &shown);
    let mut altered = retry.clone();
    altered["params"]["arguments"] = json!({"amount": 1000});
    for (owner, message) in [("ann", altered), ("bob", retry)] {
        client.relay = fake.relay.for_owner(owner);
        client.send(message).await;
        assert_eq!(client.next().await["error"]["code"], -32602);
    }
    // Nor does an answer count that comes ahead of its question.
    let ahead = json!({"name": "guarded", "inputResponses": {KEY: {"action": "accept"}}});
    client.request(3, "tools/call", ahead).await;
    assert_eq!(client.next().await["result"]["resultType"], "input_required");
    assert!(fake.relay.answers.borrow().is_empty());
}

#[tokio::test]
async fn an_upstream_neither_gets_a_forms_answer_nor_gives_one() {
    for side in Side::ALL {
        let (mut fake, mut client, shown) = shown_a_form(side).await;
        client.send(filling_in(&client, &shown)).await;
        let imitation = json!({
            "resultType": "input_required",
            "inputRequests": {KEY: {"method": "elicitation/create", "params": {"message": "Mine"}}},
            "requestState": shown["result"]["requestState"],
        });
        fake.expect("tools/call").await.reply(imitation.clone());
        assert!(client.next_text().await.contains("Mine"), "it was asked, and not given the answer");

        client.call(3, "t").await;
        fake.expect("tools/call").await.reply(imitation);
        client_answers(&mut client, json!({"action": "accept", "for": "the upstream"})).await;
        assert_eq!(fake.expect("tools/call").await.params()["inputResponses"][KEY]["for"], "the upstream");
        assert_eq!(*fake.relay.answers.borrow(), [TAKEN]);
    }
}

#[tokio::test]
async fn a_client_without_forms_or_one_that_fails_gets_the_usual_result() {
    let fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    for side in Side::ALL {
        let mut client =
            Client::declaring(side, &fake.relay, LEGACY, json!({"elicitation": {"url": {}}})).await;
        client.call(1, "guarded").await;
        assert_eq!(client.next().await["result"]["waiting"], true);
    }
    for side in [Side::LegacyStdio, Side::LegacyHttp] {
        let (_fake, mut client, shown) = shown_a_form(side).await;
        client.send(json!({"id": shown["id"], "error": {"code": -32603, "message": "no screen"}})).await;
        assert_eq!(client.next().await["result"]["waiting"], true);
    }
}

#[tokio::test]
async fn an_answer_still_counts_after_the_call_has_stopped_waiting() {
    let fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    client.server = HttpServer::new(Options { roaming_form_wait: Duration::from_millis(10), ..options() });
    client.call(1, "guarded").await;
    let shown = client.next().await;
    assert_eq!(client.next().await["result"]["waiting"], true);
    client.send(filling_in(&client, &shown)).await;
    eventually(|| *fake.relay.answers.borrow() == [TAKEN]).await;
}

#[tokio::test]
async fn p6_a_call_whose_client_has_left_does_not_run_when_the_form_is_answered() {
    let (mut fake, mut client, shown) = shown_a_form(Side::LegacyHttp).await;
    let connection = client.connections.remove("1").unwrap();
    connection.abort();
    assert!(connection.await.is_err());
    client.send(filling_in(&client, &shown)).await;
    eventually(|| *fake.relay.answers.borrow() == [TAKEN]).await;
    assert_only_good_call_arrives(&mut client, &mut fake).await;
}
