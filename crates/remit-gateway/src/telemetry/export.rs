//! Spans, and sending them in OTLP's JSON encoding. A receiver that is slow or down never holds up a call.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use remit_auth::web::{WebError, post};
use remit_json::Object;
use remit_mcp::Method;
use remit_store::Record;
use tokio::sync::Notify;

use super::TraceContext;
use super::config::Receiver;
use super::timing::Timed;
use crate::Shared;

const MOST_WAITING: usize = 16_384;
const BATCH: usize = 512;
const SEND_EVERY: Duration = Duration::from_secs(1);
const LAST_CHANCE: Duration = Duration::from_secs(2);

pub(super) struct Span {
    own: TraceContext,
    parent: Option<TraceContext>,
    since_epoch: Duration,
    decision: String,
}

type Ended = (Span, Timed, Duration);

#[derive(Default)]
pub(super) struct Outbox {
    waiting: Mutex<Vec<Ended>>,
    has_batch: Arc<Notify>,
    /// Held while sending. It says whether the last try failed, so that an outage is logged once.
    is_failing: tokio::sync::Mutex<bool>,
    pub dropped: AtomicU64,
}

impl Span {
    pub fn start(own: TraceContext, parent: Option<TraceContext>, record: &Record) -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { own, parent, since_epoch, decision: record.id.clone() }
    }
}

impl Outbox {
    pub fn put(&self, span: Span, request: Timed, took: Duration) {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MOST_WAITING {
            self.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        waiting.push((span, request, took));
        if waiting.len() == BATCH {
            self.has_batch.notify_one();
        }
    }

    async fn send(&self, receiver: Option<&Receiver>) {
        let mut is_failing = self.is_failing.lock().await;
        let ended = std::mem::take(&mut *self.waiting.lock());
        let Some(receiver) = receiver else { return };
        for batch in ended.chunks(BATCH) {
            let sent = receiver.send(batch).await;
            if let Err(error) = &sent {
                self.dropped.fetch_add(batch.len() as u64, Ordering::Relaxed);
                if !*is_failing {
                    tracing::warn!("spans are being dropped, because the trace receiver failed: {error}");
                }
            }
            *is_failing = sent.is_err();
        }
    }
}

pub(crate) async fn export_forever(shared: Weak<Shared>) {
    while let Some(shared) = shared.upgrade().filter(|shared| !shared.stopped.is_cancelled()) {
        shared.send_spans().await;
        let has_batch = Arc::clone(&shared.telemetry.outbox.has_batch);
        drop(shared);
        let _ = tokio::time::timeout(SEND_EVERY, has_batch.notified()).await;
    }
}

impl Shared {
    async fn send_spans(&self) {
        let config = Arc::clone(&self.world.load().config);
        self.telemetry.outbox.send(config.telemetry.receiver.as_ref()).await;
    }

    pub async fn send_last_spans(&self) {
        let _ = tokio::time::timeout(LAST_CHANCE, self.send_spans()).await;
    }
}

impl Receiver {
    async fn send(&self, batch: &[Ended]) -> Result<(), WebError> {
        let version = env!("CARGO_PKG_VERSION");
        let service = [("service.name", Some(&*self.service_name)), ("service.version", Some(version))];
        let scope = Object::new()
            .with("scope", Object::new().with("name", "remit").with("version", version))
            .with("spans", Vec::from_iter(batch.iter().map(encode)));
        let resource = Object::new()
            .with("resource", Object::new().with("attributes", attributes(service)))
            .with("scopeSpans", vec![scope]);
        let body = Object::new().with("resourceSpans", vec![resource]).to_string();
        let mut request = post(&self.url, "application/json", body);
        request.credentials.clone_from(&self.credentials);
        let status = self.web.send(request).await?.status;
        status.is_success().then_some(()).ok_or(WebError::Status(status))
    }
}

fn encode((span, request, took): &Ended) -> Object {
    const SERVER: i64 = 2;
    const CLIENT: i64 = 3;
    const STATUS_ERROR: i64 = 2;
    let (method, target) = (request.method.name(), request.target.as_deref());
    let described = [
        ("mcp.method.name", Some(method)),
        ("gen_ai.operation.name", (request.method == Method::CallTool).then_some("execute_tool")),
        ("gen_ai.tool.name", target.filter(|_| request.method == Method::CallTool)),
        ("gen_ai.prompt.name", target.filter(|_| request.method == Method::GetPrompt)),
        ("error.type", request.error),
        ("remit.upstream", request.upstream.as_deref()),
        ("remit.decision.id", Some(&span.decision)),
    ];
    Object::new()
        .with("traceId", hex::encode(span.own.trace))
        .with("spanId", hex::encode(span.own.span))
        .with_some("parentSpanId", span.parent.map(|parent| hex::encode(parent.span)))
        .with("name", target.map_or_else(|| method.to_owned(), |target| format!("{method} {target}")))
        .with("kind", if request.upstream.is_some() { CLIENT } else { SERVER })
        .with("startTimeUnixNano", span.since_epoch.as_nanos().to_string())
        .with("endTimeUnixNano", (span.since_epoch + *took).as_nanos().to_string())
        .with("attributes", attributes(described))
        .with_some("status", request.error.map(|_| Object::new().with("code", STATUS_ERROR)))
}

fn attributes<'a>(pairs: impl IntoIterator<Item = (&'static str, Option<&'a str>)>) -> Vec<Object> {
    let one = |(key, value): (&'static str, Option<&str>)| {
        Some(
            Object::new()
                .with("key", key)
                .with("value", Object::new().with("stringValue", value?.to_owned())),
        )
    };
    pairs.into_iter().filter_map(one).collect()
}
