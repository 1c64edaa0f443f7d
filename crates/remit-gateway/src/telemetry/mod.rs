//! Metrics and traces. Neither holds an argument, a result, a user or a tenant.

mod config;
mod context;
mod export;
mod metrics;
mod timing;

use std::sync::Arc;

pub(crate) use self::config::{Settings, TelemetryConfig};
pub(crate) use self::context::{TRACE_PARENT, TraceContext};
use self::export::Outbox;
pub(crate) use self::export::export_forever;
use self::metrics::Metrics;
pub use self::metrics::Scraper;
use crate::Session;

/// It outlives a reload, so counters never go back.
#[derive(Default)]
pub(crate) struct Telemetry {
    pub metrics: Metrics,
    outbox: Outbox,
}

impl Session {
    /// Makes this session's calls part of the caller's trace. A malformed W3C `traceparent` starts a new one.
    #[must_use]
    pub fn in_trace(mut self, traceparent: Option<&str>) -> Self {
        self.trace = traceparent.and_then(TraceContext::parse).map(Arc::new).or(self.trace);
        self
    }
}
