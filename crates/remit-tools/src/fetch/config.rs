//! `[upstreams.NAME.fetch]`, and the tool that it declares.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use remit_core::{Period, Problem};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Fetch;
use super::credentials::{FetchCredential, Routed};
use super::paging::MOST_PAGES;
use crate::egress::{AddressRange, Client, Guard, HostPattern, Limits, Redirects};
use crate::{Setting, ToolSpec, Toolbox};

/// A `fetch` tool, which returns a web page as text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FetchConfig {
    /// The hosts that a grant is enough for.
    pub hosts: Vec<HostPattern>,
    /// Any other public host may be fetched too, if a person approves the exact URL.
    pub other_hosts: bool,
    /// Private or otherwise special addresses that the listed hosts may have.
    pub addresses: Vec<AddressRange>,
    /// A redirect may lead to another listed host, which then gets a request that was decided for the first.
    pub redirect_between_hosts: bool,
    /// A PEM file of certificates to trust, beside the system's.
    pub ca_file: Option<PathBuf>,
    /// Secrets to send, each on its own routes.
    pub credentials: Vec<FetchCredential>,
    /// The most redirects to follow.
    pub max_redirects: usize,
    /// The largest response, both as it is sent and decompressed.
    pub max_bytes: usize,
    /// The most text that one call returns. The rest is on further pages.
    pub page_bytes: usize,
    /// How long a fetch may take, with its redirects. By default, 30s.
    pub timeout: Option<Period>,
}

impl Default for FetchConfig {
    fn default() -> Self {
        let limits = Limits::default();
        Self {
            hosts: Vec::new(),
            other_hosts: false,
            addresses: Vec::new(),
            redirect_between_hosts: false,
            ca_file: None,
            credentials: Vec::new(),
            max_redirects: limits.redirects,
            max_bytes: limits.bytes,
            page_bytes: 40_000,
            timeout: None,
        }
    }
}

impl FetchConfig {
    pub fn build(&self, setting: &Setting<'_>) -> Result<Arc<dyn Toolbox>, Problem> {
        self.check()?;
        let time = self.timeout.map_or(Limits::default().time, Period::duration);
        let limits = Limits { redirects: self.max_redirects, bytes: self.max_bytes, time };
        let mut client = Client::new(Guard::new(&self.hosts, &self.addresses), limits);
        if let Some(file) = &self.ca_file {
            let trusting = (setting.text)(file).and_then(|pem| client.with_extra_ca(&pem));
            client = trusting.map_err(|problem| problem.under(&[&"ca_file"]))?;
        }
        let credentials = self.credentials.iter().map(|credential| Routed::new(credential, setting));
        Ok(Arc::new(Fetch {
            credentials: credentials.collect::<Result<_, _>>().map_err(|p| p.under(&[&"credentials"]))?,
            client,
            spec: spec()?,
            other_hosts: self.other_hosts,
            redirects: if self.redirect_between_hosts { Redirects::Listed } else { Redirects::SameOrigin },
            page_bytes: self.page_bytes,
            timeout: time,
        }))
    }

    fn check(&self) -> Result<(), Problem> {
        if self.hosts.is_empty() && !self.other_hosts {
            return Err(
                Problem::new("it could fetch nothing").fix("list `hosts`, or set `other_hosts = true`")
            );
        }
        if self.hosts.is_empty() && !self.addresses.is_empty() {
            let problem = Problem::new("only a listed host may have one of these addresses");
            return Err(problem.fix("list the host in `hosts`").under(&[&"addresses"]));
        }
        within("max_redirects", self.max_redirects, 0..=20)?;
        within("max_bytes", self.max_bytes, 1024..=64 << 20)?;
        within("page_bytes", self.page_bytes, 1024..=1 << 20)
    }
}

fn within(key: &str, value: usize, range: RangeInclusive<usize>) -> Result<(), Problem> {
    if range.contains(&value) {
        return Ok(());
    }
    let fix = format!("use a number from {} to {}", range.start(), range.end());
    Err(Problem::new(format!("{value} is out of range")).fix(fix).under(&[&key]))
}

fn spec() -> Result<ToolSpec, Problem> {
    let schema = json!({
        "type": "object",
        "properties": {
            "url": { "type": "string", "description": "An http or https URL." },
            "page": {
                "type": "integer", "minimum": 1, "maximum": MOST_PAGES,
                "description": "Which part of a long text. By default, the first.",
            },
        },
        "required": ["url"],
        "additionalProperties": false,
    });
    let description = "Fetches a web page, or another text such as JSON, and returns it as readable text.";
    // As one of a few values, turning the page of a named URL stays a call that leaks only a choice.
    let page = json!({ "role": "control", "kind": "integer", "one_of": Vec::from_iter(1..=MOST_PAGES) });
    ToolSpec::new("fetch", description, schema).with_contract(json!({
        "tier": 2,
        "args": { "url": { "role": "destination", "kind": "url" }, "page": page },
        "result": { "shape": "prose" },
    }))
}
