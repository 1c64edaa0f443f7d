//! One request, timed once for its histogram and its span. Names follow OpenTelemetry's MCP conventions.

use std::time::Instant;

use remit_core::{Order, Surface};
use remit_json::{Json, Node};
use remit_mcp::Method;
use remit_mcp::upstream::Error as UpstreamError;
use remit_scrub::{Masking, Scrubber};

use super::TraceContext;
use super::export::Span;
use crate::outcome::says_error;
use crate::pipeline::{Reply, Run};
use crate::upstream::Answer;
use crate::{Outcome, Shared, visible};

/// It is counted when it is dropped, so a request whose caller left counts too. `None` if telemetry is off.
#[must_use]
pub(crate) struct Timing<'a>(Option<Box<Started<'a>>>);

struct Started<'a> {
    shared: &'a Shared,
    counts: bool,
    at: Instant,
    request: Timed,
    span: Option<Span>,
}

/// Every field is one of a fixed set, or a name in the catalog or the configuration.
pub(super) struct Timed {
    pub method: Method,
    /// The tool or prompt.
    pub target: Option<String>,
    /// For a request that Remit sends.
    pub upstream: Option<String>,
    pub error: Option<&'static str>,
}

const CANCELLED: &str = "cancelled";
const TOOL_ERROR: &str = "tool_error";
/// The conventions ask for the code, but an upstream could make up any number of those.
const RPC_ERROR: &str = "rpc_error";

impl<'a> Run<'a> {
    /// Starts timing a caller's request. `name` is the model's, and is used only if the catalog has it.
    pub(crate) fn time(&mut self, method: Method, name: Option<(Surface, &str)>) -> Timing<'a> {
        let (settings, parent) = (&self.world.config.telemetry, self.session.trace.as_deref().copied());
        if !settings.counts() && !settings.traces() {
            return Timing(None);
        }
        let start = |share| parent.map_or_else(|| TraceContext::root(share), TraceContext::child);
        self.trace = settings.receiver.as_ref().map(|receiver| start(receiver.sample));
        let known = name.and_then(|(surface, name)| self.world.catalog.get(surface, name));
        let target = known.map(|tool| masked(tool.name()));
        self.begin_timing(
            Timed { method, target, upstream: None, error: Some(CANCELLED) },
            self.trace,
            parent,
        )
    }

    /// Starts timing a request to an upstream, and gives the context to send with it.
    pub(crate) fn time_sending(&self, order: &Order) -> (Timing<'a>, Option<TraceContext>) {
        if !self.world.config.telemetry.counts() && self.trace.is_none() {
            return (Timing(None), None);
        }
        let named = order.pinned().filter(|(surface, ..)| *surface != Surface::Resource);
        let request = Timed {
            method: crate::upstream::method_of(order),
            target: named.map(|(_, name, _)| masked(name)),
            upstream: Some(order.upstream().to_owned()),
            error: Some(CANCELLED),
        };
        let own = self.trace.map(TraceContext::child);
        (self.begin_timing(request, own, self.trace), own)
    }

    fn begin_timing(
        &self,
        request: Timed,
        own: Option<TraceContext>,
        parent: Option<TraceContext>,
    ) -> Timing<'a> {
        let span = own.filter(|own| own.is_sampled).map(|own| Span::start(own, parent, &self.record));
        let (shared, counts) = (&*self.session.shared, self.world.config.telemetry.counts());
        Timing(Some(Box::new(Started { shared, counts, at: Instant::now(), request, span })))
    }
}

/// An upstream chose the name, and may have put anything in it.
fn masked(name: &str) -> String {
    Scrubber::of_process().text(name, Masking::SECRETS).into_owned()
}

impl Timing<'_> {
    pub fn end(mut self, error: impl FnOnce() -> Option<&'static str>) {
        if let Some(started) = &mut self.0 {
            started.request.error = error();
        }
    }

    pub fn replied(self, run: &Run<'_>, reply: &Reply) {
        let error = || match reply {
            Reply::Cleared(_) => None,
            Reply::Outcome(Outcome::Done(result), _) => says_error(result).then_some(TOOL_ERROR),
            Reply::Outcome(Outcome::Failed(_), _) => Some(RPC_ERROR),
            Reply::Outcome(Outcome::NotRun(refusal), _) => Some(refusal.status.as_str()),
        };
        tracing::debug!(
            decision = run.record.id,
            task = run.session.task_id(),
            // Any other action is text that the model wrote, and a log cannot be made to forget it.
            action =
                run.world.catalog.get(Surface::Tool, &run.record.action).map(|tool| visible(tool.name())),
            outcome = error().unwrap_or("ok"),
            trace_id = run.trace.map(|context| hex::encode(context.trace)),
            "call"
        );
        self.end(error);
    }

    pub fn answered(self, answer: &Result<Answer, UpstreamError>) {
        let has_failed = |result: &Json| result.get("isError").map(Node::raw) == Some("true");
        self.end(|| match answer {
            Ok(Answer::Result { json, .. }) => has_failed(json).then_some(TOOL_ERROR),
            Ok(Answer::Refused(_)) => Some("denied"),
            Err(UpstreamError::Rpc(_)) => Some(RPC_ERROR),
            Err(UpstreamError::Lost(_)) => Some("no_answer"),
            Ok(Answer::Misconfigured(_)) | Err(UpstreamError::NotSent(_) | UpstreamError::Stale) => {
                Some("not_sent")
            }
        });
    }
}

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        let Some(started) = self.0.take() else { return };
        let Started { shared, counts, at, request, span } = *started;
        let took = at.elapsed();
        if counts {
            shared.telemetry.metrics.timed(&request, took);
        }
        if let Some(span) = span {
            shared.telemetry.outbox.put(span, request, took);
        }
    }
}
