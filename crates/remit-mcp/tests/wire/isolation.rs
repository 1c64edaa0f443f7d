//! F14: one caller's sessions, questions, logs and slowness are no other caller's.

use serde_json::{Value, json};

use crate::client::{Client, json_of};
use crate::fake::Fake;
use crate::pairings::{client_answers, upstream_asks};
use crate::refusals::assert_only_good_call_arrives;
use crate::{Side, quiet_options, soon, talkative_options};

async fn two_owners(upstream: Side, client: Side) -> (Fake, Client, Client) {
    let fake = Fake::start(upstream, talkative_options()).await;
    let ann = Client::connect(client, &fake.relay).await;
    let mut bob = Client::connect(client, &fake.relay.for_owner("bob")).await;
    if client.is_modern() {
        bob.server = ann.server.clone();
    }
    (fake, ann, bob)
}

fn log(data: &str) -> Value {
    json!({"method": "notifications/message", "params": {"level": "info", "data": data}})
}

#[tokio::test]
async fn a_session_is_of_no_use_to_another_owner() {
    let (mut fake, mut ann, mut bob) = two_owners(Side::LegacyHttp, Side::LegacyHttp).await;
    (bob.server, bob.session) = (ann.server.clone(), ann.session.clone());
    ann.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    for (verb, message) in [
        ("POST", bob.message(json!(1), "tools/call", json!({"name": "bad"}))),
        ("POST", json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})),
        ("POST", json!({"jsonrpc": "2.0", "id": 2, "result": {"action": "accept"}})),
        ("GET", Value::Null),
        ("DELETE", Value::Null),
    ] {
        assert_eq!(bob.http(verb, &[], message.to_string()).await.status(), 404);
    }
    call.reply(json!({"done": true}));
    assert_eq!(ann.next().await["result"]["done"], true);

    assert_eq!(ann.http("DELETE", &[], String::new()).await.status(), 200);
    assert_eq!(ann.http("GET", &[], String::new()).await.status(), 404);
    ann.session = None;
    assert_only_good_call_arrives(&mut ann, &mut fake).await;
}

#[tokio::test]
async fn an_owner_with_too_many_sessions_loses_only_the_streams_of_its_own() {
    let (_fake, mut ann, mut bob) = two_owners(Side::LegacyHttp, Side::LegacyHttp).await;
    let hello = ann.message(json!(0), "initialize", json!({"protocolVersion": crate::LEGACY})).to_string();
    let ping = ann.message(json!(1), "ping", json!({})).to_string();
    bob.server = ann.server.clone();
    bob.session =
        Some(bob.http("POST", &[], hello.clone()).await.headers()["mcp-session-id"].to_str().unwrap().into());
    let bobs = bob.get().await;
    let mut streams = vec![ann.get().await];
    let oldest = ann.session.clone();
    for _ in 0..256 {
        let opened = ann.http("POST", &[], hello.clone()).await;
        ann.session = Some(opened.headers()["mcp-session-id"].to_str().unwrap().into());
        streams.push(ann.get().await);
    }
    soon(futures_util::future::select_all(streams)).await.0.unwrap();
    assert!(!bobs.is_finished());
    ann.session = oldest;
    for client in [ann, bob] {
        assert_eq!(json_of(client.http("POST", &[], ping.clone()).await).await["result"], json!({}));
    }
}

#[tokio::test]
async fn a_request_state_works_once_for_its_owner_and_its_request() {
    let (mut fake, mut ann, mut bob) = two_owners(Side::LegacyHttp, Side::ModernHttp).await;
    ann.request(1, "tools/call", json!({"name": "pay", "arguments": {"amount": 1}})).await;
    let call = fake.expect("tools/call").await;
    call.send(json!({"id": "q", "method": "elicitation/create"}));
    let first = ann.next().await["result"]["requestState"].clone();
    let retry = |state: &Value, amount: i64, key: &str| json!({"name": "pay", "arguments": {"amount": amount}, "requestState": state, "inputResponses": {key: {"amount": amount}}});

    ann.request(2, "tools/call", retry(&first, 1, "wrong key")).await;
    let state = ann.next().await["result"]["requestState"].clone();
    bob.request(3, "tools/call", retry(&state, 1, "elicitation")).await;
    assert_eq!(bob.next().await["error"]["code"], -32602);
    for (state, amount) in [(&first, 1), (&state, 1000), (&json!("guess"), 1)] {
        ann.request(4, "tools/call", retry(state, amount, "elicitation")).await;
        assert_eq!(ann.next().await["error"]["code"], -32602);
    }

    ann.request(5, "tools/call", retry(&state, 1, "elicitation")).await;
    assert_eq!(fake.next().await.message["result"], json!({"amount": 1}));
    call.reply(json!({"paid": true}));
    assert_eq!(ann.next().await["result"]["paid"], true);
    ann.request(6, "tools/call", retry(&state, 1, "elicitation")).await;
    assert_eq!(ann.next().await["error"]["code"], -32602);
    assert_only_good_call_arrives(&mut ann, &mut fake).await;
}

#[tokio::test]
async fn owners_take_turns_on_a_child_that_may_ask_or_log() {
    let (mut fake, mut ann, mut bob) = two_owners(Side::LegacyStdio, Side::LegacyStdio).await;
    ann.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    bob.call(1, "bobs").await;
    // Were Bob's call not held back, the upstream would see it before the answer.
    let ((call, answer), _) = tokio::join!(
        upstream_asks(&mut fake, Side::LegacyStdio, call, "roots/list", json!({})),
        client_answers(&mut ann, json!({"roots": ["ann's"]})),
    );
    assert_eq!(answer["roots"][0], "ann's");

    ann.cancel(1).await;
    fake.expect("notifications/cancelled").await;
    call.send(log("for ann"));
    call.reply(json!({}));
    let call = fake.expect("tools/call").await;
    call.send(log("for bob"));
    assert_eq!(bob.next().await["params"]["data"], "for bob");
}

#[tokio::test]
async fn what_names_no_call_is_relayed_only_to_a_sole_owner() {
    let (mut fake, mut ann, mut bob) = two_owners(Side::LegacyHttp, Side::LegacyHttp).await;
    let assert_refused = async |fake: &mut Fake| {
        fake.announce(log("whose?"));
        fake.announce(json!({"id": "q", "method": "roots/list"}));
        assert_eq!(fake.next().await.message["error"]["code"], -32601);
    };
    assert_refused(&mut fake).await;

    ann.call(1, "t").await;
    let anns = fake.expect("tools/call").await;
    bob.call(1, "t").await;
    let bobs = fake.expect("tools/call").await;
    assert_refused(&mut fake).await;

    bobs.reply(json!({"for": "bob"}));
    assert_eq!(bob.next().await["result"]["for"], "bob");
    fake.announce(log("for ann"));
    assert_eq!(ann.next().await["params"]["data"], "for ann");
    anns.reply(json!({"for": "ann"}));
    assert_eq!(ann.next().await["result"]["for"], "ann");
}

#[tokio::test]
async fn a_client_that_does_not_read_holds_up_nobody() {
    let mut fake = Fake::start(Side::LegacyStdio, quiet_options()).await;
    let ann = Client::connect(Side::LegacyHttp, &fake.relay).await;
    let message = ann.message(json!(1), "tools/call", json!({"name": "t", "_meta": {"progressToken": 1}}));
    let unread = tokio::spawn(ann.http("POST", &[], message.to_string()));
    let call = fake.expect("tools/call").await;
    let note = json!({"progressToken": call.params()["_meta"]["progressToken"], "progress": 1, "message": "x".repeat(50_000)});
    (0..100).for_each(|_| call.notify("progress", note.clone()));
    call.reply(json!({"done": true}));

    let mut bob = Client::connect(Side::LegacyHttp, &fake.relay.for_owner("bob")).await;
    assert_only_good_call_arrives(&mut bob, &mut fake).await;
    let backlog =
        http_body_util::BodyExt::collect(unread.await.unwrap().into_body()).await.unwrap().to_bytes();
    assert!(backlog.len() < 3 << 20, "the queues are bounded");
    assert!(backlog.ends_with(b"{\"done\":true}}\n\n"));
}

#[tokio::test]
async fn a_lost_legacy_connection_does_not_cancel() {
    let (mut fake, mut ann, _) = two_owners(Side::LegacyHttp, Side::LegacyHttp).await;
    ann.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    let connection = ann.connections.remove("1").unwrap();
    connection.abort();
    assert!(connection.await.is_err());
    call.send(json!({"id": "still there?", "method": "ping"}));
    assert_eq!(fake.next().await.message["result"], json!({}));
    ann.cancel(1).await;
    fake.expect("notifications/cancelled").await;
}

#[tokio::test]
async fn streams_end_with_the_credential_and_at_shutdown() {
    for by_shutdown in [false, true] {
        let fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
        let legacy = Client::connect(Side::LegacyHttp, &fake.relay).await;
        let mut modern = Client::connect(Side::ModernHttp, &fake.relay).await;
        modern.server = legacy.server.clone();
        let stream = legacy.get().await;
        modern.request(1, "subscriptions/listen", json!({"notifications": {}})).await;
        assert_eq!(modern.next().await["method"], "notifications/subscriptions/acknowledged");
        assert!(!stream.is_finished());

        if by_shutdown {
            legacy.server.shutdown()
        } else {
            fake.relay.credential.cancel()
        }
        soon(stream).await.unwrap();
        assert_eq!(modern.next().await["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
    }
}
