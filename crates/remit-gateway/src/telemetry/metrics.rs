//! What Prometheus scrapes. No caller can add a label's value.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Registry, Unit};

use super::timing::Timed;
use crate::identity::hash;
use crate::{Error, Gateway, now};

/// An upstream can offer any number of tools. Past this many series, new ones go without a name.
const MOST_SERIES: usize = 2000;
const MOST_UNKNOWN: u32 = 1000;
/// The conventions' bounds, and three lower ones, since most decisions take less than their first.
const BUCKETS: [f64; 17] =
    [0.0002, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Served {
    mcp_method_name: &'static str,
    gen_ai_tool_name: String,
    error_type: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Sent {
    mcp_method_name: &'static str,
    upstream: String,
    error_type: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Stopped {
    outcome: &'static str,
    reason: &'static str,
}

pub(crate) struct Metrics {
    served: Family<Served, Histogram>,
    /// How often `served` was asked for a new series.
    series: AtomicUsize,
    sent: Family<Sent, Histogram>,
    stops: Family<Stopped, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let durations = || Histogram::new(BUCKETS);
        Self {
            served: Family::new_with_constructor(durations),
            series: AtomicUsize::new(0),
            sent: Family::new_with_constructor(durations),
            stops: Family::default(),
        }
    }
}

impl Metrics {
    pub(super) fn timed(&self, request: &Timed, took: Duration) {
        let (mcp_method_name, error_type) = (request.method.name(), request.error.unwrap_or_default());
        if let Some(upstream) = request.upstream.as_deref().map(label) {
            let labels = Sent { mcp_method_name, upstream, error_type };
            return self.sent.get_or_create(&labels).observe(took.as_secs_f64());
        }
        let tool = request.target.as_deref().filter(|_| request.method == remit_mcp::Method::CallTool);
        let gen_ai_tool_name = tool.map(label).unwrap_or_default();
        let mut labels = Served { mcp_method_name, gen_ai_tool_name, error_type };
        if self.served.get(&labels).is_none() && self.series.fetch_add(1, Ordering::Relaxed) >= MOST_SERIES {
            labels.gen_ai_tool_name.clear();
        }
        self.served.get_or_create(&labels).observe(took.as_secs_f64());
    }

    /// Counts a call, or some records of its result, that did not get through.
    pub fn stopped(&self, outcome: &'static str, reason: &'static str) {
        self.stops.get_or_create(&Stopped { outcome, reason }).inc();
    }
}

/// Only the characters of MCP's tool names, so that nothing needs escaping.
fn label(name: &str) -> String {
    name.replace(|one: char| !one.is_ascii_alphanumeric() && !"_.-".contains(one), "_")
}

/// Proof that a caller holds the metrics key.
pub struct Scraper(());

impl Gateway {
    pub fn scraper(&self, key: &str) -> Option<Scraper> {
        (self.config().telemetry.metrics_key_hash == Some(hash(key))).then_some(Scraper(()))
    }

    /// The metrics, in the OpenMetrics text format.
    pub async fn metrics(&self, _: &Scraper) -> Result<String, Error> {
        let (shared, mut registry) = (&self.0, Registry::default());
        let Metrics { served, sent, stops, .. } = &shared.telemetry.metrics;
        let help = "How long a caller's request took";
        registry.register_with_unit("mcp_server_operation_duration", help, Unit::Seconds, served.clone());
        let help = "How long a request to an upstream took";
        registry.register_with_unit("mcp_client_operation_duration", help, Unit::Seconds, sent.clone());

        let own = registry.sub_registry_with_prefix("remit");
        own.register("build", "The version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        own.register("stops", "Calls that did not run, and results that lost records", stops.clone());
        let dropped = shared.telemetry.outbox.dropped.load(Ordering::Relaxed);
        own.register("spans_dropped", "Spans that never reached the receiver", ConstCounter::new(dropped));
        let (is_healthy, withheld) = (self.is_healthy(), shared.world.load().catalog.awaits_review().count());
        let mut gauges = vec![
            ("healthy", "Whether calls can be recorded, and so be run", usize::from(is_healthy)),
            ("observing", "Whether the flow rule stops nothing", self.config().is_observing().into()),
            ("work_in_flight", "Requests and commits under way", shared.work.len()),
            ("definitions_withheld", "New or changed definitions that await review", withheld),
        ];
        // The rest must still be read while the store is down.
        if is_healthy && let Ok([pending, unknown]) = self.backlog().await {
            gauges.push(("approvals_pending", "Calls that wait for a person", pending));
            gauges.push(("operations_unknown", "Effects whose outcome a person must resolve", unknown));
        }
        for (name, help, value) in gauges {
            own.register(name, help, ConstGauge::new(i64::try_from(value).unwrap_or(i64::MAX)));
        }

        let mut text = String::new();
        encode(&mut text, &registry).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(text)
    }

    async fn backlog(&self) -> Result<[usize; 2], remit_store::Error> {
        let pending = self.0.store.pending_ids(None, None, now()).await?;
        Ok([pending.len(), self.0.store.count_unknown_operations(now(), MOST_UNKNOWN).await?])
    }
}
