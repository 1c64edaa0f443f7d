//! Tools that the host runs itself, and reading an operation's outcome.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::harness::*;

const BANK: &str = r#"
[upstreams.bank]
host.definitions = "bank.json"
internal = true
timeout = "1h"

[upstreams.bank.tools.note]
tier = 2
args.figures = { role = "content" }
result.audience = ["everyone"]
"#;

/// The desk, and two tools of the host's. `pay` has no contract, so it needs a person.
pub async fn with_bank() -> Site {
    let site = Site::new().await;
    let schema = json!({ "type": "object", "properties": { "figures": {} } });
    let tools = ["note", "pay"].map(|name| json!({ "name": name, "input_schema": schema }));
    site.write("bank.json", &json!(tools).to_string());
    site.append("remit.toml", BANK);
    site.write("policy.cedar", "permit (principal, action, resource);");
    site
}

/// A call that was cleared and never reported, once its outcome counts as unknown.
pub async fn with_unknown_operation() -> (Site, Server, Agent, String) {
    let site = with_bank().await;
    site.edit("remit.toml", r#"timeout = "1h""#, r#"timeout = "1s""#);
    site.append("remit.toml", "[limits]\nlease_margin = '1s'");
    let server = Server::start(&site).await;
    let sam = server.open(granting("note", 5)).await;
    let id = check(&server, &sam, "note").await["operation"].as_str().unwrap().to_owned();
    eventually("it lapses", async || operation(&server, &sam, &id).await["status"] == "unknown").await;
    (site, server, sam, id)
}

pub async fn check(server: &Server, agent: &Agent, tool: &str) -> Value {
    let call = json!({ "tool": tool, "arguments": { "figures": 1 }, "operation_id": format!("{tool}/1 é") });
    server.described(HOST_KEY, &format!("/v1/tasks/{}/checks", agent.task), Some(call)).await
}

async fn operation(server: &Server, agent: &Agent, rest: &str) -> Value {
    server.described(HOST_KEY, &format!("/v1/tasks/{}/operations/{rest}", agent.task), None).await
}

async fn report(server: &Server, agent: &Agent, id: &str, body: Value) -> Value {
    server.described(HOST_KEY, &format!("/v1/tasks/{}/operations/{id}/report", agent.task), Some(body)).await
}

/// On a connection that takes little until it is read.
async fn start_post(server: &Server, key: &str, path: &str, body: &str) -> TcpStream {
    let (address, socket) = (server.url.strip_prefix("http://").unwrap(), TcpSocket::new_v4().unwrap());
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(address.parse().unwrap()).await.unwrap();
    let head = format!("Host: {address}\r\nAuthorization: Bearer {key}\r\nConnection: close");
    let request = format!("POST {path} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

/// With no JSON parser at this end, which would round the numbers.
async fn post_text(server: &Server, key: &str, path: &str, body: &str) -> String {
    let mut answer = String::new();
    start_post(server, key, path, body).await.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn p10_a_call_is_checked_by_one_process_and_reported_to_another() {
    let site = with_bank().await;
    let (first, second) = (Server::start(&site).await, Server::start(&site).await);
    let sam = first.open(granting("note", 5)).await;
    let listed = first.described(&sam.token, "/v1/tools?format=anthropic", None).await;
    assert_eq!(listed["host_run"], json!(["note", "pay"]));
    assert_eq!(sam.post_call(&first, "note", json!({ "figures": 1 }), None).await["outcome"], "denied");

    let cleared = check(&first, &sam, "note").await;
    assert_eq!((&cleared["outcome"], &cleared["arguments"]), (&json!("cleared"), &json!({ "figures": 1 })));
    assert_eq!(check(&second, &sam, "note").await["outcome"], "unavailable");
    assert_eq!(first.shown(&sam).await["exposed"], false);

    let reported = report(&second, &sam, "note%2F1%20%C3%A9", json!({ "text": "Noted." })).await;
    assert_has(reported["text"].as_str().unwrap(), "\nNoted.\n</untrusted-");
    assert_eq!(check(&first, &sam, "note").await, reported);
    assert_eq!(operation(&first, &sam, cleared["operation"].as_str().unwrap()).await["answer"], reported);
    let shown = first.shown(&sam).await;
    assert_eq!((&shown["exposed"], &shown["grants"][0]["used"]), (&json!(true), &json!(1)));
}

#[tokio::test]
async fn a_report_takes_one_form_and_each_gives_a_text() {
    let site = with_bank().await;
    let server = Server::start(&site).await;
    let picture = json!({ "type": "image", "mimeType": "image/png", "data": "AAAA" });
    for (body, is_error, text) in [
        (json!({ "error": "No funds" }), true, "No funds"),
        (json!({ "data": [1, 2] }), false, "[1,2]"),
        (json!({ "data": null }), false, "null"),
        (
            json!({ "result": { "content": [], "structuredContent": { "n": 1 } } }),
            false,
            "{\"n\":1}\n</untrusted-",
        ),
        (json!({ "result": { "content": [picture] } }), false, "are left out here: 1]"),
    ] {
        let sam = server.open(granting("note", 1)).await;
        let id = check(&server, &sam, "note").await["operation"].as_str().unwrap().to_owned();
        for wrong in [json!({}), json!({ "text": "a", "error": "b" }), json!({ "result": "a" })] {
            assert_eq!(server.post(&sam, &format!("operations/{id}/report"), wrong).await.0, 400);
        }
        let reported = report(&server, &sam, &id, body).await;
        assert_eq!(reported["is_error"], is_error, "{reported}");
        assert_has(reported["text"].as_str().unwrap(), text);
    }
}

#[tokio::test]
async fn f5_arguments_and_reported_results_keep_their_digits() {
    const FIGURES: &str = r#"{"figures":[9007199254740993,1.10,1e400]}"#;
    let site = with_bank().await;
    let server = Server::start(&site).await;
    for arguments in [FIGURES.to_owned(), json!(FIGURES).to_string()] {
        let path = format!("/v1/tasks/{}", server.open(granting("note", 1)).await.task);
        let call = format!(r#"{{"tool":"note","operation_id":"n","arguments":{arguments}}}"#);
        assert_has(&post_text(&server, HOST_KEY, &format!("{path}/checks"), &call).await, FIGURES);
        let (path, data) = (format!("{path}/operations/n/report"), format!(r#"{{"data":{FIGURES}}}"#));
        assert_has(&post_text(&server, HOST_KEY, &path, &data).await, FIGURES);
    }
    let large = refund(9_007_199_254_740_993);
    let waiting = server.agent().await.post_call(&server, "refund_invoice", large.clone(), None).await;
    server.answer(APPROVER_KEY, waiting["approval"].as_str().unwrap(), "approve").await;
    assert_eq!(site.received("refund_invoice"), [large]);
}

#[tokio::test]
async fn p6_a_host_runs_an_approved_call_once_and_cannot_report_one_that_waits() {
    let site = with_bank().await;
    let server = Server::start(&site).await;
    let sam = server.agent().await;
    let id = check(&server, &sam, "pay").await["approval"].as_str().unwrap().to_owned();
    assert_eq!(server.post(&sam, &format!("operations/{id}/report"), json!({ "text": "Paid" })).await.0, 409);
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.1["status"], "approved");
    assert_eq!(check(&server, &sam, "pay").await["outcome"], "cleared");
    assert_eq!(check(&server, &sam, "pay").await["outcome"], "unavailable");
}

#[tokio::test]
async fn p10_a_host_resumes_after_a_restart_by_reading_the_outcome() {
    let (site, server) = Site::served_with_strangers().await;
    let sam = server.agent().await;
    let waiting = sam.post_call(&server, "refund_invoice", refund(100), Some("call_1")).await;
    let id = waiting["approval"].as_str().unwrap();
    let pending = operation(&server, &sam, "call_1").await;
    assert_eq!((&pending["id"], &pending["status"]), (&json!(id), &json!("pending")));
    assert!(!pending.to_string().contains(server.approval(id).await["digest"].as_str().unwrap()));
    server.crash().await;

    let server = Server::start(&site).await;
    let waited = async {
        eventually("it ends", async || operation(&server, &sam, "call_1?wait=30s").await["status"] == "done")
            .await
    };
    tokio::join!(waited, server.answer(APPROVER_KEY, id, "approve"));
    server.crash().await;

    let server = Server::start(&site).await;
    let answer = operation(&server, &sam, "call_1").await["answer"].take();
    assert_eq!(answer["result"]["structuredContent"]["refunded_cents"], 100);
    assert_eq!(sam.post_call(&server, "refund_invoice", refund(100), Some("call_1")).await, answer);
    assert_eq!(site.received("refund_invoice"), [refund(100)]);

    for (key, task) in [(OTHER_HOST_KEY, &sam.task), (HOST_KEY, &server.agent().await.task)] {
        assert_eq!(server.api(key, &format!("/v1/tasks/{task}/operations/{id}"), None).await.0, 404);
    }
}

#[tokio::test]
async fn p6_a_repeat_is_a_new_call_only_once_a_reply_has_been_written_whole() {
    let site = with_bank().await;
    let server = Server::start(&site).await;
    let sam = server.open(granting("note", 5)).await;
    let call = json!({ "tool": "note", "arguments": { "figures": 1 } });
    let repeat = async || server.post(&sam, "checks", call.clone()).await.1;
    let path =
        format!("/v1/tasks/{}/operations/{}/report", sam.task, repeat().await["operation"].as_str().unwrap());

    // The reply holds this twice, which is more than a socket's buffers do.
    let long = json!({ "text": "noted ".repeat(1 << 19) }).to_string();
    let mut stream = start_post(&server, HOST_KEY, &path, &long).await;
    stream.read_u8().await.unwrap();
    drop(stream);
    assert_eq!(repeat().await["outcome"], "done");
    assert_eq!(repeat().await["outcome"], "cleared");
}
