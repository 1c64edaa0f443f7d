//! P10: each request may reach a process that has never seen the client.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::client::{Client, json_of};
use crate::fake::Fake;
use crate::refusals::assert_only_good_call_arrives;
use crate::{Side, quiet_options, talkative_options};

async fn status(client: &Client, mut message: Value) -> u16 {
    message["jsonrpc"] = "2.0".into();
    client.http("POST", &[], message.to_string()).await.status().as_u16()
}

#[tokio::test]
async fn a_session_keeps_its_revision_and_capabilities_on_another_replica() {
    let mut fake = Fake::start(Side::ModernStdio, talkative_options()).await;
    let mut client =
        Client::declaring(Side::LegacyHttp, &fake.relay, "2024-11-05", json!({"roots": {}})).await;
    client.move_on();
    client.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    assert_eq!(call.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"], json!({"roots": {}}));
    call.reply(json!({"content": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]}));
    assert_eq!(client.next().await["result"]["content"][0]["type"], "text");

    client.move_on();
    client.get().await;
    fake.announce(json!({"method": "notifications/tools/list_changed"}));
    assert_eq!(client.next().await["method"], "notifications/tools/list_changed");
    client.move_on();
    assert_eq!(client.http("DELETE", &[], String::new()).await.status(), 200);
    assert_eq!(status(&client, json!({"id": 1, "method": "ping"})).await, 404);
}

#[tokio::test]
async fn a_session_id_that_is_altered_or_another_owners_is_unknown_everywhere() {
    let fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    let (id, ping) = (client.session.clone().unwrap(), json!({"id": 1, "method": "ping"}));
    client.move_on();
    let (edits, mut runner) = ((0..id.len(), 0..4usize, "[0-9a-f.-]{0,3}"), TestRunner::deterministic());
    for _ in 0..512 {
        let (at, removed, inserted) = edits.new_tree(&mut runner).unwrap().current();
        let altered = format!("{}{inserted}{}", &id[..at], &id[id.len().min(at + removed)..]);
        let expected = if altered == id { 200 } else { 404 };
        client.session = Some(altered);
        assert_eq!(status(&client, ping.clone()).await, expected, "{:?}", client.session);
    }
    client.session = Some(id);
    assert_eq!(status(&client, ping.clone()).await, 200);
    client.relay = fake.relay.for_owner("bob");
    assert_eq!(status(&client, ping).await, 404);
}

#[tokio::test]
async fn p10_a_legacy_answer_on_the_wrong_replica_is_refused_and_answers_nothing_there() {
    let mut fake = Fake::start(Side::LegacyHttp, talkative_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    let mut asked = Vec::new();
    for id in [1, 2] {
        client.move_on();
        client.call(id, "t").await;
        let call = fake.expect("tools/call").await;
        call.send(json!({"id": id, "method": "roots/list"}));
        asked.push((client.server.clone(), client.next().await["id"].clone(), call));
    }
    assert_eq!(status(&client, json!({"id": asked[0].1, "result": {"roots": "stray"}})).await, 409);

    for (id, (server, question, _)) in (1..).zip(&asked) {
        client.server = server.clone();
        let answer = json!({"id": question, "result": {"roots": id}});
        assert_eq!(status(&client, answer.clone()).await, 202);
        assert_eq!(fake.next().await.message, json!({"jsonrpc": "2.0", "id": id, "result": {"roots": id}}));
        assert_eq!(status(&client, answer).await, 202, "an answer that is merely late is no error");
    }
}

#[tokio::test]
async fn p10_a_modern_answer_on_the_wrong_replica_does_not_start_the_call_again() {
    let mut fake = Fake::start(Side::LegacyHttp, talkative_options()).await;
    let mut client = Client::connect(Side::ModernHttp, &fake.relay).await;
    client.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    call.send(json!({"id": "q", "method": "roots/list"}));
    let state = client.next().await["result"]["requestState"].clone();
    let retry = json!({"name": "t", "requestState": state, "inputResponses": {"roots": {"roots": []}}});

    let first = client.move_on();
    client.request(2, "tools/call", retry.clone()).await;
    assert!(client.next().await["error"]["message"].as_str().unwrap().contains("another replica"));
    assert_only_good_call_arrives(&mut client, &mut fake).await;

    client.server = first;
    client.request(3, "tools/call", retry).await;
    assert_eq!(fake.next().await.message["result"], json!({"roots": []}));
}

#[tokio::test]
async fn a_cancellation_on_the_wrong_replica_leaves_the_call_to_finish() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    client.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    let _first = client.move_on();
    let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(status(&client, cancel).await, 202);
    call.reply(json!({"done": true}));
    assert_eq!(client.next().await["result"]["done"], true);
    assert_only_good_call_arrives(&mut client, &mut fake).await;
}

#[tokio::test]
async fn only_the_replica_that_holds_the_stream_takes_a_subscription() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    client.move_on();
    let subscribe = client.message(json!(1), "resources/subscribe", json!({"uri": "doc://a"}));
    let refusal = json_of(client.http("POST", &[], subscribe.to_string()).await).await;
    assert!(refusal["error"]["message"].as_str().unwrap().contains("GET stream"), "{refusal}");

    client.get().await;
    client.send(subscribe).await;
    fake.expect("resources/subscribe").await.reply(json!({}));
    assert_eq!(client.next().await["result"], json!({}));
    fake.announce(json!({"method": "notifications/resources/updated", "params": {"uri": "doc://a"}}));
    assert_eq!(client.next().await["params"]["uri"], "doc://a");
}
