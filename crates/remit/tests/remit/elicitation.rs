//! Approval in the client's own form, and repeats, with two processes on one data folder.

use http_body_util::{BodyExt, Full};
use hyper::Request;
use remit_mcp::ResponseBody;
use tokio::time::{Duration, timeout};

use crate::harness::*;

const PATIENCE: Duration = Duration::from_secs(60);
const FORM: &str = "dev.remit/form";
const REFUND: &str = "refund_invoice";

struct Pair {
    site: Site,
    a: Server,
    b: Server,
    sam: Agent,
}

impl Pair {
    async fn start(person: bool) -> Self {
        let site = Site::new().await;
        site.edit("remit.toml", "[hosts.app]", &format!("[hosts.app]\nperson = {person}"));
        let (a, b) = (Server::start(&site).await, Server::start(&site).await);
        let sam = a.agent().await;
        Self { site, a, b, sam }
    }

    fn refunds(&self) -> Vec<Value> {
        self.site.received(REFUND)
    }

    async fn status(&self, approval: &str) -> Value {
        self.a.approval(approval).await["status"].take()
    }
}

fn accept(choice: &str) -> Value {
    json!({ "action": "accept", "content": { "allow": choice } })
}

/// The parameters of a call from a modern client that can show forms.
fn call(tool: &str, arguments: Value) -> Value {
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    json!({ "name": tool, "arguments": arguments, "_meta": meta })
}

/// The repeat of `params` that answers the form in `asked`.
fn answering(params: &Value, asked: &Reply, answer: Value) -> Value {
    let state = asked.result()["requestState"].as_str().unwrap_or_else(|| panic!("no form: {asked:?}"));
    with(params.clone(), json!({ "requestState": state, "inputResponses": { FORM: answer } }))
}

async fn send(agent: &Agent, server: &Server, params: &Value) -> Reply {
    agent.request(server, "tools/call", params.clone()).await
}

struct Legacy {
    token: String,
    session: Option<String>,
}

impl Legacy {
    async fn connect(agent: &Agent, server: &Server) -> Self {
        let mut client = Self { token: agent.token.clone(), session: None };
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} } });
        let response =
            client.post(server, json!({ "id": 0, "method": "initialize", "params": params })).await;
        client.session = Some(response.headers()["mcp-session-id"].to_str().unwrap().to_owned());
        client
    }

    async fn post(&self, server: &Server, message: Value) -> hyper::Response<ResponseBody> {
        let url = format!("{}/mcp", server.url).parse().unwrap();
        let request = Request::post(&url)
            .header("content-type", "application/json")
            .header("authorization", format!("Bearer {}", self.token));
        let request = self.session.iter().fold(request, |request, id| request.header("mcp-session-id", id));
        let body = Full::from(with(message, json!({ "jsonrpc": "2.0" })).to_string());
        let sent = remit_mcp::http_client(&url, None, PATIENCE).unwrap().request(request.body(body).unwrap());
        timeout(PATIENCE, sent).await.unwrap().unwrap()
    }

    /// Gives the open response, and the id of the form that it brought.
    async fn ask(&self, server: &Server, tool: &str, arguments: Value) -> (Events, Value) {
        let params = json!({ "name": tool, "arguments": arguments });
        let response = self.post(server, json!({ "id": 1, "method": "tools/call", "params": params })).await;
        let mut events = Events(response.into_body(), Vec::new());
        let mut form = events.next().await;
        assert_eq!(form["method"], "elicitation/create");
        (events, form["id"].take())
    }

    async fn answer(&self, server: &Server, id: &Value, answer: Value) {
        assert_eq!(self.post(server, json!({ "id": id, "result": answer })).await.status(), 202);
    }
}

struct Events(ResponseBody, Vec<u8>);

impl Events {
    async fn next(&mut self) -> Value {
        loop {
            while let Some(end) = self.1.iter().position(|&byte| byte == b'\n') {
                if let Some(data) = self.1.drain(..=end).as_slice().strip_prefix(b"data: ") {
                    return serde_json::from_slice(data).unwrap();
                }
            }
            let frame = timeout(PATIENCE, self.0.frame()).await.unwrap().expect("the stream ended");
            self.1.extend(frame.unwrap().into_data().unwrap());
        }
    }

    async fn reply(mut self) -> Reply {
        loop {
            let message = self.next().await;
            if message["method"].is_null() {
                return Reply { status: None, message };
            }
        }
    }
}

#[tokio::test]
async fn p6_a_modern_yes_survives_a_crash_and_runs_once_however_often_it_is_sent() {
    let Pair { site, a, b, sam } = Pair::start(true).await;
    let params = call(REFUND, refund(100));
    let asked = send(&sam, &a, &params).await;
    let form = &asked.result()["inputRequests"][FORM]["params"];
    for part in [REFUND, "INV-1", "\"cents\": 100"] {
        assert_has(form["message"].as_str().unwrap(), part);
    }
    assert_eq!(form["requestedSchema"]["properties"]["allow"]["enum"], json!(["once", "no"]));
    a.crash().await;

    let (yes, c) = (answering(&params, &asked, accept("once")), Server::start(&site).await);
    let (first, second) = tokio::join!(send(&sam, &b, &yes), send(&sam, &c, &yes));
    for reply in [first, second, send(&sam, &b, &yes).await] {
        assert_eq!(reply.data()["refunded_cents"], 100);
    }
    assert_eq!(site.received(REFUND), [refund(100)]);
}

#[tokio::test]
async fn p6_a_yes_for_the_task_that_is_sent_twice_does_not_spend_the_new_grant() {
    let Pair { site, a, b, sam } = Pair::start(true).await;
    let params = call("send_email", mail("First"));
    let asked = send(&sam, &a, &params).await;
    let message = asked.result()["inputRequests"][FORM]["params"]["message"].as_str().unwrap();
    assert_has(message, "Allow for this task: Allow up to");
    for server in [&b, &a, &b] {
        assert_eq!(
            send(&sam, server, &answering(&params, &asked, accept("task"))).await.data()["status"],
            "sent"
        );
    }
    assert_eq!(send(&sam, &a, &call("send_email", mail("Second"))).await.data()["status"], "sent");
    assert_eq!(site.subjects_mailed(), ["First", "Second"]);
}

#[tokio::test]
async fn p6_only_a_clear_answer_to_what_was_shown_counts() {
    let it = Pair::start(true).await;
    let (small, large) = (call(REFUND, refund(100)), call(REFUND, refund(101)));
    let asked = send(&it.sam, &it.a, &small).await;
    let moved = send(&it.sam, &it.b, &answering(&large, &asked, accept("once"))).await;
    assert_eq!(moved.message["error"]["code"], -32602);
    let borrowed = send(&it.a.agent().await, &it.b, &answering(&small, &asked, accept("once"))).await;
    assert_eq!(borrowed.message["error"]["code"], -32602);

    let cancelled = json!({ "action": "cancel", "content": { "allow": "once" } });
    let unclear = [cancelled, json!({ "action": "accept" }), accept("task"), accept("yes"), json!({})];
    let mut repeats = Vec::from(unclear.map(|answer| answering(&small, &asked, answer)));
    let mut other_digest = answering(&small, &asked, accept("once"));
    other_digest["requestState"] = format!("{}0", other_digest["requestState"].as_str().unwrap()).into();
    repeats.push(other_digest);
    for repeat in repeats {
        assert_eq!(it.status(&send(&it.sam, &it.b, &repeat).await.approval()).await, "pending");
    }

    let declined = send(&it.sam, &it.b, &answering(&small, &asked, json!({ "action": "decline" }))).await;
    assert_eq!(declined.decision("outcome"), Some("denied"));
    let regretted = send(&it.sam, &it.a, &answering(&small, &asked, accept("once"))).await;
    assert_eq!(regretted.decision("outcome"), Some("denied"));
    let asked = send(&it.sam, &it.a, &large).await;
    send(&it.sam, &it.b, &answering(&large, &asked, accept("once"))).await.data();
    assert_eq!(it.refunds(), [refund(101)]);
}

#[tokio::test]
async fn p1_without_a_person_nobody_is_asked_and_no_answer_counts() {
    let it = Pair::start(true).await;
    let (params, legacy) = (call(REFUND, refund(100)), Legacy::connect(&it.sam, &it.a).await);
    let asked = send(&it.sam, &it.a, &params).await;
    let (_waiting, form) = legacy.ask(&it.a, REFUND, refund(100)).await;
    it.site.edit("remit.toml", "person = true", "person = false");
    let plain = Server::start(&it.site).await;

    let id = send(&it.sam, &plain, &params).await.approval();
    assert_eq!(send(&it.sam, &plain, &answering(&params, &asked, accept("once"))).await.approval(), id);
    legacy.answer(&plain, &form, accept("once")).await;
    assert_eq!(it.status(&id).await, "pending");
    assert!(it.refunds().is_empty());
    assert_eq!(plain.answer(APPROVER_KEY, &id, "approve").await.0, 200);
    assert_eq!(it.refunds(), [refund(100)]);
}

#[tokio::test]
async fn a_client_without_forms_and_a_call_too_long_to_show_get_the_awaiting_result() {
    let it = Pair::start(true).await;
    it.sam.call(&it.a, REFUND, refund(100)).await.approval();
    let of_length = |length| call("send_email", with(mail("Long"), json!({ "body": "x".repeat(length) })));
    send(&it.sam, &it.a, &of_length(4000)).await.approval();
    let shown = send(&it.sam, &it.a, &of_length(2000)).await;
    assert_has(&shown.result()["inputRequests"].to_string(), &"x".repeat(2000));
}

#[tokio::test]
async fn p6_a_legacy_yes_counts_on_any_replica_but_only_from_its_own_task() {
    let it = Pair::start(true).await;
    let (sam, other) =
        (Legacy::connect(&it.sam, &it.b).await, Legacy::connect(&it.a.agent().await, &it.b).await);
    let id = it.sam.call(&it.a, REFUND, refund(100)).await.approval();
    let (waiting, form) = sam.ask(&it.a, REFUND, refund(100)).await;
    other.answer(&it.b, &form, accept("once")).await;
    other.answer(&it.a, &form, accept("once")).await;
    sam.answer(&it.b, &json!(format!("{}0", form.as_str().unwrap())), accept("once")).await;
    assert_eq!(it.status(&id).await, "pending");

    sam.answer(&it.b, &form, accept("once")).await;
    assert_eq!(waiting.reply().await.data()["refunded_cents"], 100);
    sam.answer(&it.a, &form, accept("once")).await;
    assert_eq!(it.refunds(), [refund(100)]);
}

#[tokio::test]
async fn p6_legacy_calls_that_wait_on_one_approval_share_one_effect() {
    let it = Pair::start(true).await;
    let sam = Legacy::connect(&it.sam, &it.a).await;
    let (first, _) = sam.ask(&it.a, "send_email", mail("Once")).await;
    let (second, form) = sam.ask(&it.b, "send_email", mail("Once")).await;
    sam.answer(&it.b, &form, accept("task")).await;
    for waiting in [second, first] {
        assert_eq!(waiting.reply().await.data()["status"], "sent");
    }
    assert_eq!(it.site.subjects_mailed(), ["Once"]);
}

#[tokio::test]
async fn an_approver_on_another_replica_ends_the_wait_and_the_form_is_withdrawn() {
    let it = Pair::start(true).await;
    let id = it.sam.call(&it.a, REFUND, refund(100)).await.approval();
    let (mut waiting, form) = Legacy::connect(&it.sam, &it.a).await.ask(&it.a, REFUND, refund(100)).await;
    assert_eq!(it.b.answer(APPROVER_KEY, &id, "approve").await.0, 200);
    assert_eq!(waiting.next().await["params"]["requestId"], form);
    assert_eq!(waiting.reply().await.data()["refunded_cents"], 100);
    assert_eq!(it.refunds(), [refund(100)]);
}

#[tokio::test]
async fn p10_a_legacy_yes_outlives_the_replica_that_asked() {
    let Pair { site, a, b, sam } = Pair::start(true).await;
    let legacy = Legacy::connect(&sam, &a).await;
    let (_lost, form) = legacy.ask(&a, REFUND, refund(100)).await;
    a.crash().await;
    legacy.answer(&b, &form, accept("once")).await;
    assert!(site.received(REFUND).is_empty());
    assert_eq!(sam.call(&b, REFUND, refund(100)).await.data()["refunded_cents"], 100);
    assert_eq!(site.received(REFUND), [refund(100)]);
}

#[tokio::test]
async fn p10_a_delivered_effect_repeats_unless_it_has_the_same_operation_id() {
    let it = Pair::start(false).await;
    let sam = it.a.open(granting("send_email", 9)).await;
    for server in [&it.a, &it.a] {
        sam.call(server, "send_email", mail("Twice")).await.data();
    }
    let bearer = format!("Bearer {}", sam.token);
    let post = async |server: &Server, header: Option<&str>, meta: Value| {
        let params = json!({ "name": "send_email", "arguments": mail("Once"), "_meta": meta });
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let mut headers = vec![("authorization", bearer.as_str())];
        headers.extend(header.map(|key| ("idempotency-key", key)));
        Reply { status: None, message: server.send("/mcp", &headers, Some(message.to_string())).await.1 }
    };
    let named = |id: Value| json!({ "dev.remit/operation": id });
    for (server, header, meta) in [
        (&it.a, Some("k"), json!({})),
        (&it.b, None, named(json!("k"))),
        (&it.a, Some("k"), named(json!("k"))),
    ] {
        assert_eq!(post(server, header, meta).await.data()["status"], "sent");
    }
    for (header, meta) in [(Some("k"), named(json!("other"))), (None, named(json!(7)))] {
        assert_eq!(post(&it.b, header, meta).await.message["error"]["code"], -32602);
    }
    assert_eq!(it.site.subjects_mailed(), ["Twice", "Twice", "Once"]);
}
