//! `[telemetry]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use http::HeaderName;
use remit_auth::web::{Web, secure_url};
use remit_core::Problem;
use remit_tools::egress::Credential;
use remit_tools::{Secret, Setting};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

use crate::identity::hash;

/// Metrics and traces. Each is off until it is configured.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct TelemetryConfig {
    metrics: Option<MetricsConfig>,
    traces: Option<TracesConfig>,
}

/// Prometheus metrics, at `GET /metrics`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MetricsConfig {
    /// What the scraper sends as its bearer token. It opens nothing else.
    key: Secret,
}

/// OpenTelemetry traces, sent as OTLP over HTTP.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TracesConfig {
    /// The receiver's whole address, such as `http://127.0.0.1:4318/v1/traces`. HTTPS, or HTTP to a loopback address.
    url: String,
    /// Sent as `Authorization: Bearer`.
    bearer: Option<Secret>,
    /// Other headers that carry a key.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    /// Certificate authorities to trust beside the system's, in PEM.
    ca: Option<PathBuf>,
    /// By default, `remit`.
    service_name: Option<String>,
    /// The share of new traces to keep, from 0 to 1. By default, 1. A caller's own choice is followed.
    sample: Option<f64>,
}

pub(crate) struct Settings {
    pub(super) metrics_key_hash: Option<String>,
    pub(super) receiver: Option<Receiver>,
}

pub(super) struct Receiver {
    pub url: Url,
    pub web: Web,
    pub credentials: Vec<Credential>,
    pub service_name: String,
    pub sample: f64,
}

impl Settings {
    pub fn counts(&self) -> bool {
        self.metrics_key_hash.is_some()
    }

    pub fn traces(&self) -> bool {
        self.receiver.is_some()
    }
}

impl TelemetryConfig {
    pub fn build(self, setting: &Setting<'_>) -> Result<Settings, Problem> {
        let metrics = self.metrics.map(|metrics| metrics.key_hash(setting)).transpose();
        let receiver = self.traces.map(|traces| traces.build(setting)).transpose();
        Ok(Settings {
            metrics_key_hash: metrics.map_err(|problem| problem.under(&[&"metrics", &"key"]))?,
            receiver: receiver.map_err(|problem| problem.under(&[&"traces"]))?,
        })
    }
}

impl MetricsConfig {
    fn key_hash(&self, setting: &Setting<'_>) -> Result<String, Problem> {
        const SHORTEST: usize = 16;
        let key = (setting.secret)(&self.key)?;
        if key.expose_secret().len() < SHORTEST {
            let problem = Problem::new(format!("this key is shorter than {SHORTEST} characters"));
            return Err(problem.fix("make one with `openssl rand -hex 32`"));
        }
        Ok(hash(key.expose_secret()))
    }
}

impl TracesConfig {
    fn build(self, setting: &Setting<'_>) -> Result<Receiver, Problem> {
        let url = secure_url(&self.url).map_err(|problem| problem.under(&[&"url"]))?;
        let ca = self.ca.as_deref().map(setting.text).transpose();
        let web = ca.and_then(|ca| Web::new([&url], ca.as_deref())).map_err(|p| p.under(&[&"ca"]))?;
        let sample = self.sample.unwrap_or(1.0);
        if !(0.0..=1.0).contains(&sample) {
            return Err(Problem::new("`sample` is a share").fix("make it 0 to 1").under(&[&"sample"]));
        }
        let mut credentials = Vec::new();
        if let Some(bearer) = &self.bearer {
            let token = (setting.secret)(bearer).map_err(|problem| problem.under(&[&"bearer"]))?;
            let value = format!("Bearer {}", token.expose_secret());
            credentials.push(Credential::Header(http::header::AUTHORIZATION, value.into()));
        }
        for (name, secret) in &self.headers {
            let header = HeaderName::try_from(name).map_err(|_| Problem::new("this is not a header's name"));
            let credential = header.and_then(|name| Ok(Credential::Header(name, (setting.secret)(secret)?)));
            credentials.push(credential.map_err(|problem| problem.under(&[&"headers", name]))?);
        }
        let service_name = self.service_name.unwrap_or_else(|| "remit".into());
        Ok(Receiver { url, web, credentials, service_name, sample })
    }
}
