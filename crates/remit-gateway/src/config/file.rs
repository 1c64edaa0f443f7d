//! `remit.toml` as it is written. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use remit_auth::{AuthConfig, CredentialsConfig, Identity, SecretConfig};
use remit_core::{
    AudienceEntry, Contract, FlowSettings, GrantTerms, Period, PrincipalType, Rate, Readers, ResourceType,
    Sensitivity, Trust,
};
use remit_tools::api::{ApiConfig, Constant};
use remit_tools::fetch::FetchConfig;
use remit_tools::mail::SmtpConfig;
use remit_tools::sql::DatabaseConfig;
use remit_tools::{Secret, WorkspaceConfig};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::detectors::DetectorConfig;
use crate::render::RenderConfig;

/// Remit's configuration. `${VAR}` in any string is read from the environment, and paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "remit.toml")]
pub(super) struct File {
    /// The Cedar policy.
    pub policy: PathBuf,
    /// The URL of a PostgreSQL database to keep the store in. By default, it is in the data folder.
    pub store: Option<Secret>,
    /// A Cedar policy that says who may approve what. By default, any approver of the tenant may.
    pub approval_policy: Option<PathBuf>,
    /// Applications that may open tasks for their users.
    #[serde(default)]
    pub hosts: BTreeMap<String, HostEntry>,
    /// People who may answer approvals.
    #[serde(default)]
    pub approvers: BTreeMap<String, ApproverEntry>,
    /// Secrets by name, each bound to where it may be sent.
    #[serde(default)]
    pub secrets: BTreeMap<String, SecretConfig>,
    #[serde(default)]
    pub credentials: CredentialsConfig,
    /// OIDC providers with which users and approvers sign in.
    #[serde(default)]
    pub sign_in: BTreeMap<String, remit_auth::sign_in::ProviderConfig>,
    #[serde(default)]
    pub webhooks: BTreeMap<String, crate::webhooks::WebhookConfig>,
    #[serde(default)]
    pub local: Local,
    #[serde(default)]
    pub server: Server,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub principal: PrincipalType,
    #[serde(default)]
    pub resources: BTreeMap<String, ResourceType>,
    #[serde(default)]
    pub upstreams: BTreeMap<String, Upstream>,
    /// Folders, with file tools and commands that stay inside them.
    #[serde(default)]
    pub workspaces: BTreeMap<String, WorkspaceConfig>,
    #[serde(default)]
    pub readers: Readers,
    /// The grants that every task has.
    #[serde(default)]
    pub grants: Vec<GrantTerms>,
    #[serde(default)]
    pub flow: FlowSettings,
    #[serde(default)]
    pub render: RenderConfig,
    #[serde(default)]
    pub detectors: BTreeMap<String, DetectorConfig>,
    pub hooks: Option<crate::hooks::HooksConfig>,
    #[serde(default)]
    pub console: crate::console::ConsoleConfig,
    #[serde(default)]
    pub retention: crate::forgetting::RetentionConfig,
    pub checkpoints: Option<crate::forgetting::CheckpointConfig>,
    #[serde(default)]
    pub telemetry: crate::telemetry::TelemetryConfig,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HostEntry {
    pub key: Secret,
    /// The tenants that it may act for. By default, all.
    pub tenants: Option<Vec<String>>,
    /// The signed-in user, and no model, answers the prompts of this host's MCP clients. They then count as approvals.
    #[serde(default)]
    pub person: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApproverEntry {
    pub key: Secret,
    /// The tenants that they may answer for. By default, all.
    pub tenants: Option<Vec<String>>,
    /// The name by which hosts know this person, so that policy can tell their own calls. By default, the entry's.
    pub user: Option<String>,
    /// For the approval policy.
    #[serde(default)]
    pub roles: Vec<String>,
}

/// Who the user of `remit stdio` is.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Local {
    /// By default, the name of the account that runs Remit.
    pub user: Option<String>,
    /// By default, `local`.
    pub tenant: Option<String>,
    pub attributes: serde_json::Map<String, serde_json::Value>,
    /// A person, and no model, answers the client's prompts. They then count as approvals.
    pub person: bool,
}

/// The HTTP listener.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Server {
    /// Needed for any address but loopback, unless `behind_tls_proxy` is set.
    pub tls: Option<Tls>,
    /// A proxy in front ends TLS, and nothing else can reach the listening address.
    pub behind_tls_proxy: bool,
    /// The names by which clients reach Remit, beside loopback ones, such as `remit.example.com`.
    pub hosts: Vec<String>,
    /// The web origins that may call Remit, beside loopback ones, such as `https://app.example.com`.
    pub origins: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The certificate chain, in PEM.
    pub cert: PathBuf,
    /// The private key, in PEM.
    pub key: PathBuf,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    /// The largest message, in either direction.
    pub message_bytes: NonZeroU32,
    /// The deepest nesting of JSON, up to 256.
    pub depth: NonZeroU16,
    /// The most JSON values and keys in a message.
    pub nodes: NonZeroU32,
    /// The memory for all requests, replies and connections together. By default 256 MiB, or more if
    /// `message_bytes` or `nodes` is raised.
    pub bytes_in_flight: Option<NonZeroUsize>,
    /// The calls a second to which a busy tenant is held while a less busy one is active. A large call counts
    /// as several. By default, 500 for each core.
    pub tenant_rate: Option<NonZeroU32>,
    /// The most calls that one task has in flight.
    pub calls_in_flight: NonZeroU16,
    /// The most approvals that one task has pending.
    pub pending_approvals: NonZeroU16,
    /// The entries on one page of a list.
    pub page_size: NonZeroU16,
    /// How long a task token lasts at most.
    pub token_life: Period,
    /// How long a call waits for approval, and an approved one to be run.
    pub approval_life: Period,
    /// How long an effect's result is kept for the agent and the host.
    pub result_life: Period,
    /// The calls that a person's "for this task" allows, and that their "always" allows each hour.
    pub class_calls: NonZeroU16,
    /// How long a person's "always for this project" lasts.
    pub rule_life: Period,
    /// How long after its upstream's `timeout` an operation with no outcome counts as unknown.
    pub lease_margin: Period,
    /// How long start-up and reloading wait for upstreams.
    pub startup_wait: Period,
    /// How long calls in flight get to finish when Remit is told to stop.
    pub shutdown_grace: Period,
    /// How often one user may call a tier 2 or 3 tool whose contract sets no `rate`.
    pub effect_rate: Rate,
}

impl Default for Limits {
    fn default() -> Self {
        let json = remit_json::Limits::default();
        let short = |n: usize| u16::try_from(n).ok().and_then(NonZeroU16::new).unwrap_or(NonZeroU16::MAX);
        let long = |n: usize| u32::try_from(n).ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MAX);
        Self {
            message_bytes: long(json.bytes),
            depth: short(json.depth),
            nodes: long(json.nodes),
            bytes_in_flight: None,
            tenant_rate: None,
            calls_in_flight: short(64),
            pending_approvals: short(16),
            page_size: short(1000),
            token_life: Period::seconds(24 * 3600),
            approval_life: Period::seconds(3600),
            result_life: Period::seconds(24 * 3600),
            class_calls: short(10),
            rule_life: Period::seconds(90 * 24 * 3600),
            lease_margin: Period::seconds(10),
            startup_wait: Period::seconds(5),
            shutdown_grace: Period::seconds(25),
            effect_rate: Rate { calls: long(600), per: Period::seconds(60) },
        }
    }
}

impl Limits {
    /// `bytes_in_flight` and `tenant_rate`, with their defaults. The largest message always fits the first.
    pub fn shared(&self) -> (usize, NonZeroU32) {
        let json = self.json();
        let bytes = (256 << 20).max(json.bytes.saturating_mul(16)).max(json.nodes.saturating_mul(256));
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let rate = u32::try_from(cores * 500).ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MAX);
        (self.bytes_in_flight.map_or(bytes, NonZeroUsize::get), self.tenant_rate.unwrap_or(rate))
    }

    pub fn json(&self) -> remit_json::Limits {
        remit_json::Limits {
            bytes: self.message_bytes.get() as usize,
            depth: self.depth.get().into(),
            nodes: self.nodes.get() as usize,
        }
    }
}

/// A server of tools. It has one of `url`, `command`, `library`, `host`, `fetch`, `api`, `database` and `smtp`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Upstream {
    /// An MCP endpoint over streamable HTTP. One with a credential in it can be written as a secret.
    pub url: Option<Constant>,
    /// With `url`: sent as `Authorization: Bearer`.
    pub bearer: Option<Secret>,
    /// With `url`: sent with every request.
    pub headers: BTreeMap<String, Constant>,
    /// With `url` or `api`: how Remit gets a bearer token.
    pub auth: Option<AuthConfig>,
    /// With `url`, if callers have credentials of their own: whose credentials list the tools.
    pub list_as: Option<Identity>,
    /// With `url`, if callers have credentials of their own: the most sessions to keep open. By default, 256.
    pub sessions: Option<NonZeroU16>,
    /// With `url`: certificate authorities to trust beside the system's, in PEM.
    pub ca: Option<PathBuf>,
    /// An MCP server over stdio: the program and its arguments. No shell reads them.
    pub command: Option<Vec<String>>,
    /// With `command`: the child's environment.
    pub env: BTreeMap<String, Constant>,
    /// With `command`: its working directory. By default, this file's.
    pub dir: Option<PathBuf>,
    /// With `command`: if it is set, the server runs in a sandbox with only what is listed here.
    pub sandbox: Option<remit_tools::sandbox::ServerSandboxConfig>,
    /// While a `${VAR}` in its `url`, `headers`, `command`, `env` or `dir` is unset or empty, it is unavailable
    /// and the rest of the file still loads.
    pub optional: bool,
    /// That variable.
    #[serde(skip)]
    pub lacks: Option<String>,
    /// Its tools are functions in the program that embeds Remit.
    pub library: bool,
    /// The host runs its tools, between a check and a report.
    pub host: Option<crate::upstream::HostRunConfig>,
    /// Its tool reads web pages.
    pub fetch: Option<FetchConfig>,
    /// Its tools are the routes of an HTTP API.
    pub api: Option<ApiConfig>,
    /// Its tools are fixed SQL queries.
    pub database: Option<DatabaseConfig>,
    /// Its tool sends mail.
    pub smtp: Option<SmtpConfig>,
    /// The built-in contracts for this server, by a name from `remit packs list`. What is written here wins.
    pub pack: Option<String>,
    /// Put before the names of its tools and prompts.
    pub prefix: String,
    /// It may have restricted data from any source, and what it writes at tier 1 has no other reader.
    pub internal: Option<bool>,
    /// For its results, unless their contracts say otherwise. By default, `untrusted`.
    pub trust: Option<Trust>,
    /// For its results, unless their contracts say otherwise. By default, `restricted`.
    pub sensitivity: Option<Sensitivity>,
    /// Who may read its results, beside the user, unless their contracts say otherwise.
    pub audience: Option<Vec<AudienceEntry>>,
    /// The store that it reads and writes. Give upstreams that reach the same data the same name.
    pub store: Option<String>,
    /// What it may send to the client during a call. By default, only progress.
    pub allow: Vec<Allowed>,
    /// How long a call may take. By default, 60s.
    pub timeout: Option<Period>,
    /// The most calls that it has in flight. By default, 256.
    pub slots: Option<NonZeroU16>,
    /// Contracts, by the upstream's name for each tool.
    pub tools: BTreeMap<String, Contract>,
    /// Contracts, by the upstream's name for each prompt.
    pub prompts: BTreeMap<String, Contract>,
    /// Contracts, by URI template.
    pub resources: BTreeMap<String, Contract>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Allowed {
    Elicitation,
    Sampling,
    Roots,
    Logging,
}
