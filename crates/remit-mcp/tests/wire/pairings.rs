//! What must work for every era and transport of client with every era and transport of upstream.

use serde_json::{Value, json};

use crate::client::Client;
use crate::fake::{Fake, Seen};
use crate::{Side, quiet_options, soon, talkative_options};

async fn in_every_pairing(check: impl AsyncFn(&mut Client, &mut Fake, Side)) {
    for upstream in Side::ALL {
        for client in Side::ALL {
            println!("{client:?} client, {upstream:?} upstream");
            let mut fake = Fake::start(upstream, talkative_options()).await;
            check(&mut Client::connect(client, &fake.relay).await, &mut fake, upstream).await;
        }
    }
}

/// Asks the way that the upstream's era does. Gives the request that is open afterwards, and the answer.
pub async fn upstream_asks(
    fake: &mut Fake,
    side: Side,
    call: Seen,
    method: &str,
    params: Value,
) -> (Seen, Value) {
    if side.is_modern() {
        let first_id = call.message["id"].clone();
        let requests = json!({"q": {"method": method, "params": params}});
        call.reply(json!({"resultType": "input_required", "inputRequests": requests, "requestState": "upstream-state"}));
        let retry = fake.expect("tools/call").await;
        assert_ne!(retry.message["id"], first_id);
        assert_eq!(retry.params()["requestState"], "upstream-state");
        let answer = retry.params()["inputResponses"]["q"].clone();
        (retry, answer)
    } else {
        call.send(json!({"id": "q", "method": method, "params": params}));
        let answer = fake.next().await.message;
        assert_eq!(answer["id"], "q");
        (call, answer["result"].clone())
    }
}

/// Answers the question of a call to the tool `t`, and gives that question.
pub async fn client_answers(client: &mut Client, answer: Value) -> Value {
    let message = client.next().await;
    assert!(!message.to_string().contains("upstream-state"));
    if !client.side.is_modern() {
        client.send(json!({"id": message["id"], "result": answer})).await;
        return message;
    }
    let (key, question) = message["result"]["inputRequests"].as_object().unwrap().iter().next().unwrap();
    let retry = json!({"name": "t", "requestState": message["result"]["requestState"], "inputResponses": {key: answer}});
    client.request(message["id"].as_i64().unwrap() + 1, "tools/call", retry).await;
    question.clone()
}

#[tokio::test]
async fn f5_ids_arguments_and_results_keep_their_digits() {
    const NUMBERS: &str = "[9007199254740993,1.10,1e400]";
    in_every_pairing(async |client, fake, _| {
        for id in ["9007199254740993", "1.10", "1e400"] {
            let message =
                client.message(json!("ID"), "tools/call", json!({"name": "t", "arguments": {"n": "N"}}));
            client
                .send_as(&message, message.to_string().replace("\"ID\"", id).replace("\"N\"", NUMBERS))
                .await;
            let call = fake.expect("tools/call").await;
            assert!(call.text.contains(NUMBERS), "{}", call.text);
            call.out
                .send(format!(
                    r#"{{"jsonrpc":"2.0","id":{},"result":{{"n":{NUMBERS}}}}}"#,
                    call.message["id"]
                ))
                .unwrap();
            let reply = client.next_text().await;
            assert!(reply.contains(&format!("\"id\":{id},")) && reply.contains(NUMBERS), "{reply}");
        }
    })
    .await;
}

#[tokio::test]
async fn each_hop_describes_only_itself() {
    const SERVER: &str = "io.modelcontextprotocol/serverInfo";
    in_every_pairing(async |client, fake, upstream| {
        client.request(1, "resources/read", json!({"uri": "doc://a", "_meta": {"com.example/trace": 7}})).await;
        let read = fake.expect("resources/read").await;
        assert_eq!(read.params()["_meta"]["com.example/trace"], 7);
        assert_eq!(read.text.contains("io.modelcontextprotocol/"), upstream.is_modern());
        assert_eq!(read.headers.get("mcp-name").is_some_and(|name| name == "doc://a"), upstream == Side::ModernHttp);
        assert_eq!(read.headers.contains_key("mcp-session-id"), upstream == Side::LegacyHttp);
        read.reply(json!({
            "contents": [], "unknown": true, "resultType": "complete", "ttlMs": 9000, "cacheScope": "public",
            "_meta": {SERVER: {"name": "upstream"}},
        }));
        let expected = if client.side.is_modern() {
            let identity = json!({"name": "gateway", "version": env!("CARGO_PKG_VERSION")});
            json!({"contents": [], "unknown": true, "resultType": "complete", "ttlMs": 0, "cacheScope": "private", "_meta": {SERVER: identity}})
        } else {
            json!({"contents": [], "unknown": true})
        };
        assert_eq!(client.next().await["result"], expected);

        let not_found = |side: Side| if side.is_modern() { -32602 } else { -32002 };
        client.request(2, "resources/read", json!({"uri": "doc://b"})).await;
        let read = fake.expect("resources/read").await;
        read.send(json!({"id": read.message["id"], "error": {"code": not_found(upstream), "message": "gone", "data": 1}}));
        assert_eq!(client.next().await["error"], json!({"code": not_found(client.side), "message": "gone", "data": 1}));
    })
    .await;
}

#[tokio::test]
async fn f4_progress_and_logs_arrive_before_the_result_exists() {
    in_every_pairing(async |client, fake, _| {
        client.request(1, "tools/call", json!({"name": "t", "_meta": {"progressToken": "mine"}})).await;
        let call = fake.expect("tools/call").await;
        let token = &call.params()["_meta"]["progressToken"];
        assert!(token.is_number());
        call.notify(
            "progress",
            json!({"progressToken": token, "progress": 1, "total": 2, "message": "half"}),
        );
        assert_eq!(
            client.next().await["params"],
            json!({"progressToken": "mine", "progress": 1, "total": 2, "message": "half"})
        );
        call.notify("message", json!({"level": "info", "data": "working"}));
        assert_eq!(client.next().await["params"], json!({"level": "info", "data": "working"}));
        for step in 0..300 {
            call.notify("progress", json!({"progressToken": token, "progress": step}));
        }
        call.reply(json!({"content": []}));
        for step in 0..300 {
            assert_eq!(client.next().await["params"]["progress"], step);
        }
        assert_eq!(client.next().await["result"]["content"], json!([]));
    })
    .await;
}

#[tokio::test]
async fn f4_questions_are_relayed_round_after_round() {
    in_every_pairing(async |client, fake, upstream| {
        client.call(1, "t").await;
        let mut call = fake.expect("tools/call").await;
        let rounds = [
            ("elicitation/create", json!({"message": "Sure?"}), json!({"action": "accept"})),
            ("roots/list", json!({}), json!({"roots": []})),
        ];
        for (method, params, answer) in rounds {
            let (asked, question) = tokio::join!(
                upstream_asks(fake, upstream, call, method, params.clone()),
                client_answers(client, answer.clone())
            );
            assert_eq!(
                (&question["method"], &question["params"], asked.1),
                (&json!(method), &params, answer)
            );
            call = asked.0;
        }
        call.reply(json!({"done": true}));
        assert_eq!(client.next().await["result"]["done"], true);
    })
    .await;
}

/// The client's first message is the call's error, so it never saw the question.
async fn assert_not_asked(client: &mut Client, fake: &mut Fake, upstream: Side, method: &str, params: Value) {
    client.call(1, "t").await;
    let call = fake.expect("tools/call").await;
    if upstream.is_modern() {
        call.reply(json!({"resultType": "input_required", "inputRequests": {"q": {"method": method, "params": params}}}));
    } else {
        call.send(json!({"id": "q", "method": method, "params": params}));
        assert_eq!(fake.next().await.message["error"]["code"], -32601);
        call.send(json!({"id": call.message["id"], "error": {"code": -32603, "message": "no answer"}}));
    }
    let error = &client.next().await["error"];
    assert_eq!(error["code"], if client.side.is_modern() { -32021 } else { -32600 });
    assert!(error["data"]["requiredCapabilities"].get(method.split('/').next().unwrap()).is_some());
}

#[tokio::test]
async fn a_client_is_never_sent_a_kind_or_mode_that_it_did_not_declare() {
    in_every_pairing(async |client, fake, upstream| {
        assert_not_asked(client, fake, upstream, "sampling/createMessage", json!({})).await;
        assert_not_asked(client, fake, upstream, "elicitation/create", json!({"mode": "url"})).await;
    })
    .await;
}

#[tokio::test]
async fn questions_and_logs_are_off_unless_enabled() {
    for upstream in [Side::ModernStdio, Side::ModernHttp, Side::LegacyHttp] {
        let mut fake = Fake::start(upstream, quiet_options()).await;
        let mut client = Client::connect(Side::ModernHttp, &fake.relay).await;
        assert_not_asked(&mut client, &mut fake, upstream, "elicitation/create", json!({})).await;

        client.call(2, "t").await;
        let call = fake.expect("tools/call").await;
        let per_request = call.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"].clone();
        assert_eq!(if upstream.is_modern() { per_request } else { fake.declared() }, json!({}));
        call.notify("message", json!({"level": "error", "data": "unwanted"}));
        call.reply(json!({}));
        assert_eq!(client.next().await["id"], 2);
    }
}

#[tokio::test]
async fn cancellation_reaches_the_upstream_and_the_late_result_is_dropped() {
    in_every_pairing(async |client, fake, upstream| {
        client.call(1, "slow").await;
        let slow = fake.expect("tools/call").await;
        client.cancel(1).await;
        if upstream == Side::ModernHttp {
            soon(slow.out.closed()).await;
        } else {
            assert_eq!(
                fake.expect("notifications/cancelled").await.params()["requestId"],
                slow.message["id"]
            );
        }
        slow.reply(json!({}));
        client.call(2, "t").await;
        fake.expect("tools/call").await.reply(json!({}));
        assert_eq!(client.next().await["id"], 2);
    })
    .await;
}

#[tokio::test]
async fn list_changes_and_resource_updates_reach_a_client_that_asked() {
    in_every_pairing(async |client, fake, upstream| {
        if client.side.is_modern() {
            let filter = json!({"toolsListChanged": true, "resourceSubscriptions": ["doc://a"]});
            client.request(1, "subscriptions/listen", json!({"notifications": filter})).await;
        } else {
            client.request(1, "resources/subscribe", json!({"uri": "doc://a"})).await;
        }
        if client.side == Side::LegacyHttp {
            client.get().await;
        }
        let listening = if upstream.is_modern() {
            Some(fake.expect("subscriptions/listen").await).inspect(Seen::acknowledge)
        } else {
            fake.expect("resources/subscribe").await.reply(json!({}));
            None
        };
        assert!(client.next().await.get("error").is_none());

        let before = fake.relay.upstream.offer().unwrap().epoch;
        fake.announce(json!({"method": "notifications/tools/list_changed"}));
        assert_eq!(client.next().await["method"], "notifications/tools/list_changed");
        assert_ne!(fake.relay.upstream.offer().unwrap().epoch, before);
        for uri in ["doc://other", "doc://a"] {
            let update = json!({"method": "notifications/resources/updated", "params": {"uri": uri}});
            listening
                .as_ref()
                .map_or_else(|| fake.announce(update.clone()), |listening| listening.send(update.clone()));
        }
        assert_eq!(client.next().await["params"]["uri"], "doc://a");

        if client.side.is_modern() {
            client.cancel(1).await;
        } else {
            client.request(2, "resources/unsubscribe", json!({"uri": "doc://a"})).await;
        }
        match listening {
            Some(listening) if upstream.is_http() => soon(listening.out.closed()).await,
            Some(_) => _ = fake.expect("notifications/cancelled").await,
            None => _ = fake.expect("resources/unsubscribe").await,
        }
    })
    .await;
}

#[tokio::test]
async fn a_result_is_adapted_only_for_a_client_too_old_for_it() {
    let link = json!({"type": "resource_link", "uri": "doc://a", "name": "a"});
    let audio = json!({"type": "audio", "data": "", "mimeType": "audio/wav"});
    let mut fake = Fake::start(Side::ModernHttp, quiet_options()).await;
    for (side, revision, kinds) in [
        (Side::ModernStdio, "", json!(["resource_link", "audio"])),
        (Side::LegacyStdio, "2025-06-18", json!(["resource_link", "audio", "text"])),
        (Side::LegacyStdio, "2025-03-26", json!(["text", "audio", "text"])),
        (Side::LegacyStdio, "2024-11-05", json!(["text", "text", "text"])),
    ] {
        let mut client = Client::declaring(side, &fake.relay, revision, json!({})).await;
        client.call(1, "t").await;
        fake.expect("tools/call").await.reply(json!({"content": [link, audio], "structuredContent": [1]}));
        let result = &client.next().await["result"];
        assert_eq!(
            Value::from_iter(result["content"].as_array().unwrap().iter().map(|block| block["type"].clone())),
            kinds
        );
        assert_eq!(result.get("structuredContent").is_some(), side.is_modern());

        client.request(2, "tools/list", json!({})).await;
        let tool = |kind| json!({"name": kind, "inputSchema": {}, "outputSchema": {"type": kind}});
        fake.expect("tools/list").await.reply(json!({"tools": [tool("object"), tool("array")]}));
        let tools = &client.next().await["result"]["tools"];
        assert_eq!(tools[0], tool("object"));
        assert_eq!(tools[1].get("outputSchema").is_some(), side.is_modern());
    }
}
