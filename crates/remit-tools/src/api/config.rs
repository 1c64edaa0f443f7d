//! `[upstreams.NAME.api]`

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderName;
use remit_core::Problem;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::credentials::Injected;
use super::openapi::{Document, Imported, import};
use super::reserved::{Reserved, fold, is_transport_header};
use super::route::{Place, Route};
use super::{Api, RouteConfig};
use crate::egress::{AddressRange, Client, Guard, Limits, Origin};
use crate::{Secret, Setting, Toolbox};

const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiConfig {
    /// The base URL, which every route's path is added to.
    pub url: String,
    /// Sent as `Authorization: Bearer …`.
    pub bearer: Option<Secret>,
    /// Sent as `Authorization: Basic …`.
    pub basic: Option<Basic>,
    /// Headers of every request.
    #[serde(default)]
    pub headers: BTreeMap<String, Constant>,
    /// Query parameters of every request.
    #[serde(default)]
    pub params: BTreeMap<String, Constant>,
    /// A PEM file of certificates to trust, beside the system's.
    pub ca: Option<PathBuf>,
    /// Routes, each of which becomes a tool. One replaces an imported operation of its name.
    #[serde(default)]
    pub routes: BTreeMap<String, RouteConfig>,
    /// An OpenAPI 3.0 or 3.1 file, in JSON or YAML, whose operations become tools.
    pub openapi: Option<PathBuf>,
    /// Which to import, by tool name, `operationId`, `tag:NAME` or `METHOD /path`, with `*` for any text. By default, all.
    pub operations: Option<Vec<String>>,
    /// Which of those to leave out, written the same way.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// Tools that change nothing in spite of their method, and so may be tier 0 or a look-up.
    #[serde(default)]
    pub reads: BTreeSet<String>,
    /// Tools that send their target's version as `If-Match`, and so act only on the record that was checked.
    #[serde(default)]
    pub if_match: BTreeSet<String>,
    /// Parameters that only look like credentials, so that an argument may set them.
    #[serde(default)]
    pub ordinary: Vec<String>,
    /// The header by which a repeat of an effect can be recognised. By default, `Idempotency-Key`.
    pub idempotency_header: Option<String>,
    /// The largest response, once decompressed. By default, 8 MiB.
    pub max_bytes: Option<NonZeroUsize>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Basic {
    pub user: Constant,
    pub password: Constant,
}

/// Text, or where a secret is kept.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected text in quotes, `{ env = \"NAME\" }`, `{ file = \"PATH\" }` or `{ secret = \"NAME\" }`"
)]
pub enum Constant {
    Text(String),
    Secret(Secret),
}

impl ApiConfig {
    pub fn build(&self, setting: &Setting<'_>) -> Result<Arc<dyn Toolbox>, Problem> {
        let (base, origin) = base_url(&self.url).map_err(|p| p.under(&[&"url"]))?;
        let mut reserved = usual_reserved().except(&self.ordinary);
        let idempotency_header = self.idempotency_header(&mut reserved)?;
        let injected = Injected::load(self, setting, &mut reserved)?;
        let Imported { routes, skipped, mut paths } = self.imported(setting, &mut reserved)?;
        let mut routes: BTreeMap<_, _> =
            routes.into_iter().map(|route| (route.name.clone(), route)).collect();
        for (name, written) in &self.routes {
            let route = written.build(name, &reserved).map_err(|p| p.under(&[&"routes", name]))?;
            paths.push((route.method.clone(), route.template.clone()));
            routes.insert(name.clone(), route);
        }
        if routes.is_empty() {
            return Err(no_routes(&skipped));
        }
        for (key, names) in [("reads", &self.reads), ("if_match", &self.if_match)] {
            if let Some(stray) = names.iter().find(|name| !routes.contains_key(*name)) {
                let problem = Problem::new(format!("there is no route `{stray}`"));
                return Err(problem.nearest(stray, routes.keys()).under(&[&key]));
            }
        }
        self.reserve_if_match(&mut routes)?;
        for why in &skipped {
            tracing::warn!(upstream = setting.name, "not a tool: {}", why.escape_debug());
        }
        let (client, reads) = (self.client(origin, setting)?, self.reads.clone());
        let versioned = self.if_match.clone();
        Ok(Arc::new(Api {
            base,
            routes,
            paths,
            reads,
            versioned,
            reserved,
            injected,
            idempotency_header,
            client,
        }))
    }

    /// Neither an argument nor a constant may stand in for the version.
    fn reserve_if_match(&self, routes: &mut BTreeMap<String, Route>) -> Result<(), Problem> {
        let is_it = |name: &str| fold(name) == "ifmatch";
        if !self.if_match.is_empty() && self.headers.keys().any(|name| is_it(name)) {
            let problem = Problem::new("`headers` sets `If-Match` too, which would replace the version");
            return Err(problem.fix("remove it from `headers`").under(&[&"if_match"]));
        }
        for route in routes.values_mut().filter(|route| self.if_match.contains(&route.name)) {
            route.parameters.retain(|parameter| parameter.place != Place::Header || !is_it(&parameter.name));
        }
        Ok(())
    }

    fn idempotency_header(&self, reserved: &mut Reserved) -> Result<HeaderName, Problem> {
        let name = self.idempotency_header.as_deref().unwrap_or(IDEMPOTENCY_HEADER);
        reserved.add_sent(Place::Header, name);
        HeaderName::try_from(name).ok().filter(|_| !is_transport_header(name)).ok_or_else(|| {
            let problem = Problem::new(format!("`{name}` is no header that can be set"));
            problem.fix("write it like `X-Request-Id`").under(&[&"idempotency_header"])
        })
    }

    fn imported(&self, setting: &Setting<'_>, reserved: &mut Reserved) -> Result<Imported, Problem> {
        let Some(file) = &self.openapi else {
            let problem =
                Problem::new("`operations` and `exclude` go with `openapi`").fix("add it, or remove them");
            return if self.operations.is_none() && self.exclude.is_empty() {
                Ok(Imported::default())
            } else {
                Err(problem)
            };
        };
        let document = (setting.text)(file).and_then(|text| Document::parse(&text));
        import(
            &document.map_err(|p| p.under(&[&"openapi"]))?,
            self.operations.as_deref(),
            &self.exclude,
            reserved,
        )
    }

    fn client(&self, origin: Origin, setting: &Setting<'_>) -> Result<Client, Problem> {
        // The operator chose the host and no argument can change it, so it may be in a private network.
        let limits = Limits {
            redirects: 0,
            bytes: self.max_bytes.map_or(Limits::default().bytes, NonZeroUsize::get),
            // The upstream's `timeout` ends a call.
            time: Duration::MAX,
        };
        let client = Client::new(Guard::new(&[origin.into()], &AddressRange::anywhere()), limits);
        let Some(file) = &self.ca else { return Ok(client) };
        (setting.text)(file).and_then(|pem| client.with_extra_ca(&pem)).map_err(|p| p.under(&[&"ca"]))
    }
}

pub(super) fn usual_reserved() -> Reserved {
    let mut reserved = Reserved::default();
    reserved.add_sent(Place::Header, IDEMPOTENCY_HEADER);
    // OpenAPI says to ignore a parameter of this name.
    reserved.add_sent(Place::Header, "Accept");
    reserved
}

/// The error does not quote it, since it may hold a credential.
pub(super) fn base_url(text: &str) -> Result<(Url, Origin), Problem> {
    let url = Url::parse(text).ok().filter(|url| url.query().is_none() && url.fragment().is_none());
    url.and_then(|url| Origin::of(&url).ok().map(|origin| (url, origin))).ok_or_else(|| {
        Problem::new("`url` is not an http or https address with no user name, query or fragment")
            .fix("write it like `https://api.example.com/v1`, and put a credential in `bearer`, `basic` or `params`")
    })
}

pub(super) fn no_routes(skipped: &[String]) -> Problem {
    let cause = skipped.first().map(|why| format!(" ({why})")).unwrap_or_default();
    Problem::new(format!("the API has no route that can be a tool{cause}"))
        .fix("add `routes`, or an `openapi` file with operations")
}
