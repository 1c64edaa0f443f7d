//! An HTTP API's routes as tools. Arguments fill a route in, and cannot change it, its host or its credential.

mod answer;
mod config;
mod credentials;
mod draft;
mod draft_tool;
mod echo;
mod encode;
mod guess;
mod names;
mod openapi;
mod precondition;
mod reserved;
mod route;
mod style;
mod template;
mod written;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::BoxFuture;
use http::header::IF_MATCH;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use remit_core::{Cause, Denial, Tier, Vetting};
use remit_json::Node;
use url::Url;

pub use self::config::{ApiConfig, Basic, Constant};
use self::credentials::Injected;
pub use self::draft::{DraftOptions, draft};
pub use self::draft_tool::draft_tool;
use self::encode::{Encoded, Encoder};
use self::reserved::Reserved;
use self::route::Route;
use self::template::Template;
pub use self::written::RouteConfig;
use crate::egress::{Client, Redirects, Request};
use crate::{Fault, Invocation, Output, OwnFiles, ToolSpec, Toolbox};

struct Api {
    base: Url,
    routes: BTreeMap<String, Route>,
    /// Every route that the server is known to have, tool or not.
    paths: Vec<(Method, Template)>,
    reads: BTreeSet<String>,
    /// The tools that send their target's version as `If-Match`.
    versioned: BTreeSet<String>,
    reserved: Reserved,
    injected: Injected,
    idempotency_header: HeaderName,
    client: Client,
}

impl Api {
    /// It has no credential yet.
    fn request(&self, tool: &str, arguments: Node<'_>) -> Result<Request, Denial> {
        let route =
            self.routes.get(tool).ok_or_else(|| Cause::BadArguments.because("There is no such route"))?;
        let Encoded { path, query, headers, body } =
            Encoder { route, reserved: &self.reserved, arguments }.encode()?;
        let others = self.paths.iter().filter(|(method, _)| *method == route.method).map(|(_, other)| other);
        if route.template.has_rival(&path, others) {
            return Err(
                Cause::BadArguments.because("With these arguments, the path would be another route's")
            );
        }
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url.set_query(Some(query.join("&")).filter(|query| !query.is_empty()).as_deref());
        // A redirect is another route, which no contract has described.
        let redirects = Redirects::Return;
        Ok(Request { headers, body: body.into(), redirects, ..Request::new(route.method.clone(), url) })
    }

    async fn call(&self, call: Invocation<'_>) -> Result<Output, Fault> {
        let mut request = self.request(call.tool, call.arguments.node())?;
        if call.tier == Tier::Read && !request.method.is_safe() && !self.reads.contains(call.tool) {
            // A look-up's refusal shows only as a missing record, so the operator must hear of it here.
            tracing::warn!(tool = call.tool, "not run as a read: raise its tier, or list it in `reads`");
            return Err(Fault::Refused(format!(
                "`{}` is a {} request, which is not run as a read unless the API's `reads` lists it",
                call.tool, request.method
            )));
        }
        let has_effect = call.tier > Tier::Read && !self.reads.contains(call.tool);
        request.has_effect = has_effect;
        let is_versioned = self.versioned.contains(call.tool);
        if is_versioned {
            request.headers.insert(IF_MATCH, precondition::if_match(call.version)?);
        }
        if let Some(key) = call.operation {
            let key = HeaderValue::from_str(key)
                .map_err(|_| Fault::NotRun("its idempotency key fits no header".into()))?;
            request.headers.insert(&self.idempotency_header, key);
        }
        let response = self.injected.send(&self.client, request, call.lender).await?;
        let is_outage =
            response.status.is_server_error() || matches!(response.status.as_u16(), 401 | 408 | 429);
        if call.is_look_up && is_outage {
            return Err(Fault::NotRun(format!("it answered HTTP {}", response.status.as_u16())));
        }
        match response.status {
            StatusCode::PRECONDITION_FAILED if is_versioned => Err(precondition::failed()),
            // A proxy lost the answer. As a mere failure it would be tried again, under a new idempotency key.
            StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT if has_effect => {
                Err(Fault::Unknown(format!("a proxy answered HTTP {}", response.status.as_u16())))
            }
            _ => Ok(answer::output(&response, &self.injected.echoes, call.is_look_up)),
        }
    }
}

impl Toolbox for Api {
    fn tools(&self) -> Vec<ToolSpec> {
        self.routes.values().map(Route::tool).collect()
    }

    fn vet(&self, tool: &str, arguments: Node<'_>, _: &OwnFiles) -> Result<Vetting, Denial> {
        self.request(tool, arguments).map(|_| Vetting::default())
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(self.call(call))
    }
}
