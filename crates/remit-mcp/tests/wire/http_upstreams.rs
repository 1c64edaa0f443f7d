//! HTTP upstreams that are unusual, broken or down.

use remit_mcp::upstream::{Error, Event, Upstream};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::canned::{self, Log, response};
use crate::fake::{Fake, listen};
use crate::{LIMITS, Side, call_tool, quiet_options, soon};

async fn start(call: fn(&str, &Value) -> String) -> (Upstream, Log) {
    let (listener, endpoint) = listen().await;
    let log = canned::serve(listener, call);
    (Upstream::start(endpoint, quiet_options()).unwrap(), log)
}

fn count(log: &Log, name: &str) -> usize {
    log.lock().iter().filter(|entry| *entry == name).count()
}

#[tokio::test]
async fn f3_every_legal_form_of_event_stream_is_read() {
    let (upstream, _) = start(|tool, id| {
        let (first, second) = (format!(r#"{{"jsonrpc":"2.0","id":{id},"#), r#""result":{"n":1.10}}"#);
        let stream = match tool {
            "plain" => format!("event: message\ndata: {first}{second}\n\n"),
            "crlf" => format!(
                ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\nevent:message\r\ndata:{first}\r\ndata:{second}\r\n\r\n"
            ),
            "cr" => {
                format!("\u{feff}data: {first}\r:comment\rwhat is this\rretry: 5\rdata\rdata: {second}\r\r")
            }
            _ => {
                format!("event: other\ndata: {first}\"result\":{{}}}}\n\ndata: ping\n\ndata: {first}{second}")
            }
        };
        response(200, "Content-Type: Text/Event-Stream;charset=utf-8\r\n", stream)
    })
    .await;
    for tool in ["plain", "crlf", "cr", "unterminated"] {
        assert_eq!(call_tool(&upstream, tool, None).await.unwrap().raw(), r#"{"n":1.10}"#, "{tool}");
    }
}

#[tokio::test]
async fn a_bad_reply_is_lost_with_its_cause_and_never_sent_again() {
    let (upstream, log) = start(|tool, id| match tool {
        "repeats a key" => canned::result(id, json!({"a": 1, "b": 2})).replace("\"b\"", "\"a\""),
        "65536 bytes" => canned::result(id, json!({"a": "x".repeat(LIMITS.bytes)})),
        "must be an object" => canned::result(id, json!([])),
        "unsupported type" => canned::result(id, json!({"resultType": "task"})),
        "without a result" => canned::result(&json!("another id"), json!({})),
        "HTTP 307" => response(307, "Location: /elsewhere\r\n", ""),
        "HTTP 500" => response(500, "", "hunter2"),
        _ => String::new(),
    })
    .await;
    for cause in [
        "repeats a key",
        "65536 bytes",
        "must be an object",
        "unsupported type",
        "without a result",
        "HTTP 307",
        "HTTP 500",
        "broke",
    ] {
        let outcome = call_tool(&upstream, cause, None).await;
        assert!(
            matches!(&outcome, Err(Error::Lost(text)) if text.contains(cause) && !text.contains("hunter2")),
            "{outcome:?}"
        );
        call_tool(&upstream, "good", None).await.unwrap();
        assert_eq!(count(&log, cause), 1);
    }
}

#[tokio::test]
async fn an_expired_session_is_stale_and_replaced() {
    let (upstream, log) = start(|_, _| response(404, "", "")).await;
    let old = upstream.ready().await.unwrap().epoch;
    assert!(matches!(call_tool(&upstream, "expire", Some(old)).await, Err(Error::Stale)));
    let new = upstream.ready().await.unwrap().epoch;
    assert!(matches!(call_tool(&upstream, "good", Some(old)).await, Err(Error::Stale)));
    call_tool(&upstream, "good", Some(new)).await.unwrap();
    upstream.shutdown().await;
    assert_eq!(["initialize", "expire", "good", "DELETE"].map(|name| count(&log, name)), [2, 1, 1, 1]);
    assert!(matches!(call_tool(&upstream, "good", None).await, Err(Error::NotSent(_))));
}

#[tokio::test]
async fn f9_an_upstream_that_is_down_is_used_as_soon_as_it_is_up() {
    let (listener, endpoint) = listen().await;
    let address = listener.local_addr().unwrap();
    drop(listener);
    let upstream = Upstream::start(endpoint, quiet_options()).unwrap();
    for _ in 0..3 {
        let outcome = call_tool(&upstream, "good", None).await;
        assert!(matches!(&outcome, Err(Error::NotSent(text)) if !text.contains("hunter2")), "{outcome:?}");
    }
    assert!(upstream.offer().is_none());
    canned::serve(TcpListener::bind(address).await.unwrap(), |_, _| String::new());
    call_tool(&upstream, "good", None).await.unwrap();
}

#[tokio::test]
async fn f10_connections_are_reused_after_a_streamed_result() {
    let mut fake = Fake::start(Side::ModernHttp, quiet_options()).await;
    let upstream = fake.relay.upstream.clone();
    for _ in 0..50 {
        let (result, ()) = tokio::join!(call_tool(&upstream, "t", None), async {
            let call = fake.expect("tools/call").await;
            assert_eq!(call.headers["authorization"], "Bearer hunter2");
            call.reply(json!({}));
        });
        result.unwrap();
    }
    // One carries the subscription, and a call may begin while the one before is being drained.
    assert!(fake.connections() <= 5, "{} connections", fake.connections());
}

#[tokio::test]
async fn a_change_ends_the_epoch_before_the_next_reply_is_delivered() {
    for side in Side::ALL {
        let mut fake = Fake::start(side, quiet_options()).await;
        let upstream = fake.relay.upstream.clone();
        let epoch = upstream.offer().map(|offer| offer.epoch);
        let (result, ()) = tokio::join!(call_tool(&upstream, "t", epoch), async {
            let call = fake.expect("tools/call").await;
            call.notify("tools/list_changed", json!({}));
            call.reply(json!({}));
        });
        result.unwrap();
        assert!(matches!(call_tool(&upstream, "t", epoch).await, Err(Error::Stale)), "{side:?}");
    }
}

#[tokio::test]
async fn a_gap_in_the_stream_of_changes_ends_the_epoch() {
    for side in [Side::LegacyHttp, Side::ModernHttp] {
        let fake = Fake::start(side, quiet_options()).await;
        let upstream = &fake.relay.upstream;
        let (epoch, mut events) = (upstream.offer().unwrap().epoch, upstream.events());
        fake.end_feed();
        assert_eq!(soon(events.recv()).await.unwrap(), Event::Connected);
        assert_ne!(upstream.offer().unwrap().epoch, epoch);
    }
}

#[tokio::test]
async fn an_upstream_cannot_ask_for_input_for_ever() {
    let mut fake = Fake::start(Side::ModernHttp, crate::talkative_options()).await;
    let mut client = crate::client::Client::connect(Side::LegacyStdio, &fake.relay).await;
    client.call(1, "t").await;
    for _ in 0..16 {
        let again = json!({"resultType": "input_required", "inputRequests": {"q": {"method": "roots/list"}}});
        fake.expect("tools/call").await.reply(again);
        crate::pairings::client_answers(&mut client, json!({"roots": []})).await;
    }
    assert!(client.next_text().await.contains("the limit of 16 rounds"));
}
