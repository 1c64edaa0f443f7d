//! Bad input from a client. After each refusal a good call is the first thing that the upstream sees.

use std::num::NonZeroU32;

use remit_budget::{Accounts, Limits, Party, Tab};
use serde_json::{Value, json};

use crate::client::{Client, json_of};
use crate::fake::Fake;
use crate::{LIMITS, MODERN, Side, quiet_options};

pub async fn assert_only_good_call_arrives(client: &mut Client, fake: &mut Fake) {
    client.call(99, "good").await;
    let call = fake.expect("tools/call").await;
    assert_eq!(call.params()["name"], "good");
    call.reply(json!({}));
    assert_eq!(client.next().await["id"], 99);
}

#[tokio::test]
async fn f6_ambiguous_and_oversized_messages_are_refused() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    for side in Side::ALL {
        let mut client = Client::connect(side, &fake.relay).await;
        let message = client.message(json!(7), "tools/call", json!({"name": "bad", "arguments": "A"}));
        let with = |arguments: &str| message.to_string().replace("\"A\"", arguments);
        let cases = [
            (with(r#"{"to":"a","to":"b"}"#), -32600, "repeats a key", json!(7)),
            (with(r#"{"to":"a","t\u006f":"b"}"#), -32600, "repeats a key", json!(7)),
            (with("[]"), -32602, "arguments", json!(7)),
            (format!("[{}]", with("{}")), -32600, "batches", Value::Null),
            (with("{}").replace("\"id\":7", "\"id\":null"), -32600, "an id must", Value::Null),
            (with("{}").replace("\"id\":7", "\"id\":[7]"), -32600, "an id must", Value::Null),
            (with("{}").replace("\"2.0\"", "\"1.0\""), -32600, "jsonrpc", json!(7)),
            (
                r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":[]}"#.into(),
                -32600,
                "params",
                json!(7),
            ),
            (with("{"), -32700, "invalid JSON", Value::Null),
            (with(&format!("{}{}", "[".repeat(40), "]".repeat(40))), -32600, "32 levels", json!(7)),
            (with(&format!("[{}0]", "0,".repeat(LIMITS.nodes))), -32600, "4096 JSON nodes", json!(7)),
            (
                with(&format!("\"{}\"", "x".repeat(LIMITS.bytes))),
                -32600,
                "65536 bytes",
                json!((!side.is_http()).then_some(7)),
            ),
        ];
        for (text, code, cause, id) in cases {
            client.send_as(&message, text).await;
            let reply = client.next().await;
            assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{side:?} {reply}");
            assert!(reply["error"]["message"].as_str().unwrap().contains(cause), "{reply}");
        }
        client.request(8, "tasks/get", json!({})).await;
        assert_eq!(client.next().await["error"]["code"], -32601);
        // Without an id there is nobody to answer, and it must not run either.
        client.send(json!({"method": "tools/call", "params": {"name": "bad"}})).await;
        assert_only_good_call_arrives(&mut client, &mut fake).await;
    }
}

#[tokio::test]
async fn f6_headers_must_agree_with_the_body() {
    let mut fake = Fake::start(Side::ModernHttp, quiet_options()).await;
    let mut client = Client::connect(Side::ModernHttp, &fake.relay).await;
    client.request(1, "tools/list", json!({})).await;
    let place = json!({"properties": {"city": {"x-mcp-header": "City"}}});
    let schema = json!({"properties": {"place": place, "count": {"x-mcp-header": "Count"}}});
    fake.expect("tools/list").await.reply(json!({"tools": [{"name": "t", "inputSchema": schema}]}));
    client.next().await;

    let params = json!({"name": "t", "arguments": {"place": {"city": "Zürich"}, "count": 42.0}});
    let body = client.message(json!(2), "tools/call", params.clone()).to_string();
    let good = [
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "tools/call"),
        ("mcp-name", "t"),
        ("mcp-param-city", "=?base64?WsO8cmljaA==?="),
        ("mcp-param-count", "42"),
    ];
    let legacy = Client::connect(Side::LegacyHttp, &fake.relay).await;
    let legacy_body = legacy.message(json!(2), "tools/call", params).to_string();
    for (position, (name, text)) in good.into_iter().enumerate() {
        let without = [&good[..position], &good[position + 1..]].concat();
        let variants = [vec![], vec![(name, "other")], vec![(name, text); 2], vec![(name, "=?base64?!?=")]];
        let mut attempts = Vec::from(
            variants.map(|extra| client.http("POST", &[without.clone(), extra].concat(), body.clone())),
        );
        attempts.extend((position > 0).then(|| legacy.http("POST", &[(name, "other")], legacy_body.clone())));
        for attempt in attempts {
            let response = attempt.await;
            assert_eq!(response.status(), 400, "{name}");
            assert_eq!(json_of(response).await["error"]["code"], -32020, "{name}");
        }
    }

    let response = tokio::spawn(client.http("POST", &good, body));
    let call = fake.expect("tools/call").await;
    for (name, text) in good {
        assert_eq!(call.headers[name], text);
    }
    call.reply(json!({}));
    assert_eq!(json_of(response.await.unwrap()).await["result"]["resultType"], "complete");
}

#[tokio::test]
async fn an_announced_length_over_the_limit_is_refused_unread() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    assert_eq!(client.http("POST", &[("content-length", "65537")], String::new()).await.status(), 413);
    assert_only_good_call_arrives(&mut client, &mut fake).await;
}

#[tokio::test]
async fn a_message_whose_nodes_do_not_fit_in_memory_may_be_sent_again() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyHttp, &fake.relay).await;
    let limits = Limits { bytes_in_flight: 1000, connections: 1, tenant_rate: NonZeroU32::MAX };
    let tab = Tab::empty(Accounts::new(limits).of(Party::Staff));
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping", "params": { "a": vec![0; 50] } });
    assert_eq!(Tab::scope(tab, client.http("POST", &[], ping.to_string())).await.status(), 429);
    assert_only_good_call_arrives(&mut client, &mut fake).await;
}

#[tokio::test]
async fn stdio_bounds_what_is_in_flight_and_answers_it_after_the_input_ends() {
    let mut fake = Fake::start(Side::LegacyHttp, quiet_options()).await;
    let mut client = Client::connect(Side::LegacyStdio, &fake.relay).await;
    for id in 1..=5 {
        client.call(id, "t").await;
    }
    let refusal = client.next().await;
    assert_eq!(refusal["id"], 5);
    assert_eq!(refusal["error"]["message"], "the limit of 4 requests in flight is reached");
    client.stdin = None;
    for _ in 1..=4 {
        fake.expect("tools/call").await.reply(json!({"done": true}));
        assert_eq!(client.next().await["result"]["done"], true);
    }
}
