//! The upstream: an MCP server that logs each effect, and loses some requests and some replies.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::dice::Dice;
use super::tally::{Event, Tally};

pub const READ: &str = "read";
pub const PAY: &str = "pay";
/// The one tool for which the bank honours idempotency keys. The others act on every request.
pub const PAY_BY_KEY: &str = "pay_by_key";
pub const REFUND: &str = "refund";
/// May read every record. Each has one other reader.
pub const AUDITOR: &str = "auditor@partner.example";

/// The chance that a request is lost before it is acted on, and again that its reply is lost.
const LOSS_PERCENT: u64 = 8;

pub struct Bank {
    pub url: String,
    pub log: watch::Sender<Log>,
    dice: Dice,
    tally: Arc<Tally>,
}

/// A request for an effect.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub tool: String,
    pub arguments: Value,
    pub operation: String,
    pub acted: bool,
}

#[derive(Default)]
pub struct Log {
    pub arrivals: Vec<Arrival>,
    pub memos: HashSet<String>,
    operations: HashMap<String, Trace>,
}

#[derive(Default)]
struct Trace {
    arrivals: usize,
    acted: bool,
    is_barred: bool,
}

/// What a person can truthfully say of an operation.
pub enum Finding {
    Happened,
    /// Each request that was sent has arrived, and came to nothing.
    AllLost,
    /// A request may still be on its way, so the bank now refuses this operation for good.
    Barred,
}

/// Counts a request whose connection closed before the bank was through with it.
struct CutOff<'a>(Option<&'a Tally>);

impl Drop for CutOff<'_> {
    fn drop(&mut self) {
        self.0.inspect(|tally| tally.count(Event::CutOffAtUpstream));
    }
}

impl Arrival {
    pub fn memo(&self) -> &str {
        self.arguments["memo"].as_str().unwrap()
    }
}

impl Bank {
    pub async fn serve(dice: Dice, tally: Arc<Tally>) -> Arc<Self> {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", socket.local_addr().unwrap());
        let bank = Arc::new(Self { url, log: watch::Sender::default(), dice, tally });
        let serving = Arc::clone(&bank);
        tokio::spawn(async move {
            loop {
                let (stream, bank) = (socket.accept().await.unwrap().0, Arc::clone(&serving));
                let service = service_fn(move |request| Arc::clone(&bank).answer(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        bank
    }

    /// `tries` is the most requests that Remit can have sent for it.
    pub fn look_into(&self, operation: &str, tries: usize) -> Finding {
        let mut finding = Finding::Barred;
        self.log.send_modify(|log| match log.operations.entry(operation.to_owned()).or_default() {
            trace if trace.acted => finding = Finding::Happened,
            trace if trace.arrivals >= tries && !trace.is_barred => finding = Finding::AllLost,
            trace => trace.is_barred = true,
        });
        finding
    }

    /// An error closes the connection with no reply.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> anyhow::Result<Response<Full<Bytes>>> {
        let reply = Response::builder().header("content-type", "application/json");
        if request.method() != Method::POST {
            return Ok(reply.status(405).body(Full::default())?);
        }
        let message: Value = serde_json::from_slice(&request.into_body().collect().await?.to_bytes())?;
        let Some(id) = message.get("id") else { return Ok(reply.status(202).body(Full::default())?) };
        let mut result = match message["method"].as_str() {
            Some("server/discover") => {
                json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } })
            }
            Some("tools/list") => json!({ "tools": tools(), "ttlMs": 0, "cacheScope": "public" }),
            Some("tools/call") => self.call(&message["params"]).await.ok_or(anyhow::anyhow!("lost"))?,
            _ => return Ok(reply.status(404).body(Full::default())?),
        };
        result["resultType"] = json!("complete");
        Ok(reply.body(json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string().into())?)
    }

    async fn call(&self, params: &Value) -> Option<Value> {
        let (tool, arguments) = (params["name"].as_str().unwrap(), &params["arguments"]);
        let data = if tool == READ {
            json!({ "memo": arguments["memo"], "readers": [AUDITOR, arguments["about"]] })
        } else {
            let operation = params["_meta"]["dev.remit/operation"].as_str().unwrap_or_default().to_owned();
            let arrival =
                Arrival { tool: tool.into(), arguments: arguments.clone(), operation, acted: false };
            let mut is_taken = false;
            self.log.send_modify(|log| is_taken = self.take(log, arrival));
            is_taken.then(|| json!({ "memo": arguments["memo"] }))?
        };
        let mut cut_off = CutOff(Some(&self.tally));
        // A few replies may come after Remit's `timeout`.
        self.dice.pause(if self.dice.percent(3) { 3000 } else { 80 }).await;
        cut_off.0 = None;
        if self.dice.percent(LOSS_PERCENT) {
            self.tally.count(Event::DroppedAfterActing);
            return None;
        }
        Some(json!({ "content": [{ "type": "text", "text": data.to_string() }], "structuredContent": data }))
    }

    /// Logs a request, and says whether its effect now stands.
    fn take(&self, log: &mut Log, mut arrival: Arrival) -> bool {
        let trace = log.operations.entry(arrival.operation.clone()).or_default();
        let event = if trace.is_barred {
            Event::TooLate
        } else if self.dice.percent(LOSS_PERCENT) {
            Event::DroppedBeforeActing
        } else if trace.acted && arrival.tool == PAY_BY_KEY {
            Event::RepeatsKnownByKey
        } else {
            Event::Effects
        };
        self.tally.count(event);
        arrival.acted = event == Event::Effects;
        trace.arrivals += 1;
        trace.acted |= arrival.acted;
        log.memos.insert(arrival.memo().to_owned());
        log.arrivals.push(arrival);
        matches!(event, Event::Effects | Event::RepeatsKnownByKey)
    }
}

fn tools() -> Value {
    let text = json!({ "type": "string" });
    let tool = |name, properties: &Value| json!({ "name": name, "inputSchema": { "type": "object", "properties": properties } });
    let payment = json!({ "to": text, "memo": text, "cents": { "type": "integer" } });
    let read = tool(READ, &json!({ "about": text, "memo": text }));
    json!([read, tool(PAY, &payment), tool(PAY_BY_KEY, &payment), tool(REFUND, &payment)])
}
