//! Listing and calling tools without MCP.

use crate::harness::*;

impl Agent {
    pub async fn post_call(&self, server: &Server, tool: &str, arguments: Value, id: Option<&str>) -> Value {
        let call = json!({ "tool": tool, "arguments": arguments, "operation_id": id });
        server.described(&self.token, "/v1/calls", Some(call)).await
    }
}

#[tokio::test]
async fn tools_are_listed_in_each_vendors_shape() {
    let (_site, server) = Site::served().await;
    let sam = server.agent().await;
    let listed = async |query: &str| server.described(&sam.token, &format!("/v1/tools{query}"), None).await;
    let over_mcp = sam.list(&server, "tools/list").await["tools"].take();
    assert_eq!(listed("").await, json!({ "tools": over_mcp, "host_run": [] }));

    let [name, description, schema] = ["name", "description", "inputSchema"].map(|key| &over_mcp[0][key]);
    let function = json!({ "name": name, "description": description, "parameters": schema });
    for (format, first) in [
        ("openai", json!({ "type": "function", "function": function })),
        ("openai_responses", with(function.clone(), json!({ "type": "function", "strict": false }))),
        ("anthropic", json!({ "name": name, "description": description, "input_schema": schema })),
    ] {
        assert_eq!(listed(&format!("?format={format}")).await["tools"][0], first);
    }
    assert_eq!(server.api(&sam.token, "/v1/tools?format=gemini", None).await.0, 400);
}

#[tokio::test]
async fn p2_a_call_is_decided_as_over_mcp_and_its_text_says_it_all() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    let read = sam.post_call(&server, "get_ticket", ticket("A1").to_string().into(), None).await;
    assert_eq!((&read["outcome"], &read["is_error"]), (&json!("done"), &json!(false)));
    assert_eq!(read["result"]["structuredContent"]["id"], "A1");
    assert!(read["text"].as_str().unwrap().starts_with("<untrusted-"), "{read}");

    let foreign = sam.post_call(&server, "get_ticket", ticket("G1"), None).await;
    assert_eq!((&foreign["outcome"], &foreign["is_error"]), (&json!("denied"), &json!(true)));
    assert_has(foreign["text"].as_str().unwrap(), foreign["decision"].as_str().unwrap());

    let waiting = sam.post_call(&server, "refund_invoice", refund(100), None).await;
    assert_eq!(waiting["outcome"], "awaiting_approval");
    assert_eq!(waiting["approval"], sam.call(&server, "refund_invoice", refund(100)).await.approval());
    assert_eq!(site.received("refund_invoice").len(), 0);
}

#[tokio::test]
async fn p6_a_repeat_with_the_same_id_runs_once_and_any_other_is_a_new_call() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 9)).await;
    let first = sam.post_call(&server, "send_email", mail("keyed"), Some("call 1")).await;
    let bearer = format!("Bearer {}", sam.token);
    for key in ["call 1", "\"call 1\""] {
        let body = json!({ "tool": "send_email", "arguments": mail("keyed") }).to_string();
        let headers = [("authorization", &*bearer), ("idempotency-key", key)];
        assert_eq!(server.send("/v1/calls", &headers, Some(body)).await, (200, first.clone()));
    }
    let other = sam.post_call(&server, "send_email", mail("other"), Some("call 1")).await;
    assert_eq!(other["outcome"], "denied");
    for _ in 0..2 {
        assert_eq!(sam.post_call(&server, "send_email", mail("plain"), None).await["outcome"], "done");
    }
    assert_eq!(site.subjects_mailed(), ["keyed", "plain", "plain"]);
}

#[tokio::test]
async fn f6_an_ambiguous_call_is_refused_with_nothing_forwarded() {
    let (site, server) = Site::served().await;
    let bearer = format!("Bearer {}", server.agent().await.token);
    for (rest, keys) in [
        (r#""arguments":{"ticket_id":"A1","ticket_id":"G1"}"#, &[][..]),
        (r#""arguments":"{\"ticket_id\":\"A1\",\"ticket_id\":\"G1\"}""#, &[]),
        (r#""arguments":"{\"ticket_id\":""#, &[]),
        (r#""arguments":["A1"]"#, &[]),
        (r#""arguments":{"ticket_id":"A1"},"tenant":"globex""#, &[]),
        (r#""arguments":{"ticket_id":"A1"},"operation_id":"a""#, &["b"]),
        (r#""arguments":{"ticket_id":"A1"}"#, &["a", "b"]),
    ] {
        let mut headers = vec![("authorization", &*bearer)];
        headers.extend(keys.iter().map(|key| ("idempotency-key", *key)));
        let body = format!(r#"{{"tool":"get_ticket",{rest}}}"#);
        assert_eq!(server.send("/v1/calls", &headers, Some(body)).await.0, 400, "{rest}");
    }
    assert_eq!(site.calls_received(), 0);
}
