//! Webhooks, delivered to a receiver on loopback.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Empty};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::terminal::PYTHON;
use crate::deployment::site_on_postgres;
use crate::harness::*;

const SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiBhIHRlc3Qgd2ViaG9vaw==";
const NO_ANSWER: u16 = 0;

#[derive(Clone)]
struct Receiver {
    url: String,
    /// The status to answer with, and each request so far.
    state: Arc<Mutex<(u16, Vec<Value>)>>,
}

impl Receiver {
    async fn start(status: u16) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", socket.local_addr().unwrap());
        let receiver = Self { url, state: Arc::new(Mutex::new((status, Vec::new()))) };
        let serving = receiver.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = socket.accept().await {
                let serving = serving.clone();
                let service = hyper::service::service_fn(move |request| serving.clone().receive(request));
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        receiver
    }

    async fn receive(self, request: Request<Incoming>) -> Result<Response<Empty<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        let headers = head.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        let request = json!({ "path": head.uri.path(), "headers": Value::from_iter(headers), "body": body });
        let status = {
            let mut state = self.state.lock().unwrap();
            state.1.push(request);
            state.0
        };
        if status == NO_ANSWER {
            std::future::pending::<()>().await;
        }
        Ok(Response::builder().status(status).header("location", "/elsewhere").body(Empty::new()).unwrap())
    }

    fn answer_with(&self, status: u16) {
        self.state.lock().unwrap().0 = status;
    }

    fn received(&self) -> Vec<Value> {
        self.state.lock().unwrap().1.clone()
    }

    async fn at_least(&self, count: usize) -> Vec<Value> {
        eventually("the webhook is called", async || self.received().len() >= count).await;
        self.received()
    }

    fn configure(&self, site: &Site, name: &str, more: &str) {
        site.write("hook.txt", SECRET);
        site.append(
            "remit.toml",
            &format!("[webhooks.{name}]\nurl = '{}'\nsecret.file = 'hook.txt'\n{more}", self.url),
        );
    }
}

fn payload(request: &Value) -> Value {
    serde_json::from_str(request["body"].as_str().unwrap()).unwrap()
}

/// By the `standardwebhooks` library.
async fn verifies(request: &Value) -> bool {
    const VERIFY: &str = "import json, sys, standardwebhooks\n\
        sent = json.loads(sys.argv[2])\n\
        standardwebhooks.Webhook(sys.argv[1]).verify(sent['body'], sent['headers'])";
    let mut python = tokio::process::Command::new(PYTHON);
    let ran = Ran::to_end(python.args(["-c", VERIFY, SECRET, &request.to_string()]).env_clear()).await;
    assert!(ran.code == Some(0) || ran.stderr.contains("WebhookVerificationError"), "{ran:?}");
    ran.code == Some(0)
}

async fn await_empty_outbox(site: &Site, name: &str) {
    let store = remit_store::Store::open_existing(&site.path("data")).await.unwrap();
    let kind = format!("webhook_message:{name}");
    eventually("the outbox empties", async || store.entries(&kind, None, 1).await.unwrap().is_empty()).await;
}

#[tokio::test]
async fn a_message_is_signed_as_the_standard_says_and_holds_nothing_to_approve_with() {
    let (receiver, (site, server)) = (Receiver::start(204).await, Site::served().await);
    receiver.configure(&site, "chat", "tenants = ['acme']");
    server.reload().await;
    let theirs = json!({ "invoice_id": "INV-4", "cents": 5 });
    server.open(json!({ "tenant": "globex" })).await.call(&server, "refund_invoice", theirs).await.approval();
    let sam = server.agent().await;
    let id = sam.call(&server, "send_email", mail("Confidential")).await.approval();

    let pending = receiver.at_least(1).await.remove(0);
    let expires_at = server.approval(&id).await["expires_at"].take();
    let data = json!({
        "id": id, "status": "pending", "task": sam.task, "tenant": "acme", "user": "sam", "tool": "send_email",
        "expires_at": expires_at,
    });
    let timestamp = payload(&pending)["timestamp"].take();
    assert_eq!(
        payload(&pending),
        json!({ "type": "approval.pending", "timestamp": timestamp, "data": data })
    );
    assert!(verifies(&pending).await);
    let altered = pending["body"].as_str().unwrap().replace("sam", "tom");
    assert!(!verifies(&with(pending, json!({ "body": altered }))).await);

    // The command has no configuration, and knows of no webhook.
    site.remit(&format!("approvals deny {id}")).await.success();
    let settled = payload(&receiver.at_least(2).await[1]);
    assert_eq!([&settled["type"], &settled["data"]["status"]], ["approval.settled", "denied"]);
    await_empty_outbox(&site, "chat").await;
    assert_eq!(receiver.received().len(), 2);
    assert!(!server.log().contains(&SECRET[6..]));
}

#[tokio::test]
async fn p10_a_message_outlives_a_crash_in_the_middle_of_its_delivery() {
    let (receiver, site) = (Receiver::start(NO_ANSWER).await, Site::new().await);
    receiver.configure(&site, "chat", "events = ['approval.pending']");
    let server = Server::start(&site).await;
    server.agent().await.call(&server, "refund_invoice", refund(1)).await.approval();
    receiver.at_least(1).await;
    server.crash().await;
    let earlier = receiver.received();
    receiver.answer_with(200);

    let _server = Server::start(&site).await;
    let again = receiver.at_least(earlier.len() + 1).await.pop().unwrap();
    assert_eq!(again["body"], earlier[0]["body"]);
    assert_eq!(again["headers"]["webhook-id"], earlier[0]["headers"]["webhook-id"]);
    assert!(verifies(&again).await);
    await_empty_outbox(&site, "chat").await;
}

#[tokio::test]
async fn two_processes_deliver_each_message_once_beside_a_receiver_that_hangs() {
    let (receiver, stuck, site) =
        (Receiver::start(200).await, Receiver::start(NO_ANSWER).await, Site::new().await);
    receiver.configure(&site, "chat", "events = ['approval.pending']");
    stuck.configure(&site, "stuck", "");
    let servers = [Server::start(&site).await, Server::start(&site).await];
    let mut asked = Vec::new();
    for server in servers.iter().cycle().take(20) {
        asked.push(server.agent().await.call(server, "refund_invoice", refund(1)).await.approval());
    }
    await_empty_outbox(&site, "chat").await;
    let told = receiver.received().into_iter().map(|request| payload(&request)["data"]["id"].take());
    let mut told = Vec::from_iter(told.map(|id| id.as_str().unwrap().to_owned()));
    told.sort();
    asked.sort();
    assert_eq!(told, asked);
}

#[tokio::test]
async fn a_redirect_is_a_failure_that_is_tried_again_and_at_last_dropped_with_a_record() {
    let (receiver, site) = (Receiver::start(307).await, Site::new().await);
    receiver.configure(&site, "patient", "");
    let brief = Receiver::start(500).await;
    brief.configure(&site, "brief", "give_up_after = '1s'");
    let server = Server::start(&site).await;
    let id = server.agent().await.call(&server, "refund_invoice", refund(1)).await.approval();
    assert_eq!(column(&receiver.at_least(2).await.into(), "path")[..2], ["/hook", "/hook"]);
    receiver.answer_with(200);
    await_empty_outbox(&site, "patient").await;
    await_empty_outbox(&site, "brief").await;

    let mut dropped = site.records().await;
    dropped.retain(|record| record["reason"] == "webhook_dropped");
    assert_eq!(column(&dropped.clone().into(), "operation"), [&id]);
    assert_eq!(dropped[0]["resource"], json!(["webhook:brief"]));
    assert_has(dropped[0]["detail"].as_str().unwrap(), "it answered HTTP 500");
}

#[tokio::test]
async fn f1_an_unsafe_webhook_does_not_load_and_its_secret_is_not_shown() {
    let site = Site::new().await;
    site.write("hook.txt", SECRET);
    site.write("short.txt", "whsec_c2hvcnQ=");
    let pasted = format!("url = 'https://chat.example'\nsecret = '{SECRET}'");
    for (keys, message) in [
        ("url = 'http://chat.example'\nsecret.file = 'hook.txt'", "plain http is only for loopback"),
        ("url = 'https://chat.example'\nsecret.file = 'short.txt'", "24 to 64 bytes"),
        (
            "url = 'https://chat.example'\nsecret.file = 'hook.txt'\nevents = ['approval.new']",
            "approval.pending",
        ),
        (&pasted, "a secret cannot be written here"),
    ] {
        site.restore();
        site.append("remit.toml", &format!("[webhooks.chat]\n{keys}"));
        let ran = site.remit("check").await;
        ran.fails_with(message);
        assert!(!ran.stderr.contains(&SECRET[6..]), "{ran:?}");
    }
}

#[tokio::test]
async fn on_postgres_one_replica_lists_and_announces_what_another_asked_before_it_died() {
    let (receiver, (_cluster, site)) = (Receiver::start(200).await, site_on_postgres().await);
    receiver.configure(&site, "chat", "");
    let (first, second) = (Server::start(&site).await, Server::start(&site).await);
    let sam = first.agent().await;
    let path = format!("/v1/approvals?wait=50s&task={}", sam.task);
    let (page, asked) = tokio::join!(
        second.described(APPROVER_KEY, &path, None),
        sam.call(&first, "refund_invoice", refund(1))
    );
    first.crash().await;
    assert_eq!(column(&page["approvals"], "id"), [asked.approval()]);
    second.answer(APPROVER_KEY, &asked.approval(), "approve").await;
    for event in ["approval.pending", "approval.settled"] {
        let is_told = |request: &Value| payload(request)["type"] == event;
        eventually(event, async || receiver.received().iter().any(is_told)).await;
    }
}
