//! The `fetch` tool: one GET through the egress guard, returned as text.

mod config;
mod content;
mod credentials;
mod html;
mod paging;

use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::{ACCEPT, HeaderValue, LOCATION};
use http::{Method, StatusCode};
use remit_core::{AudienceEntry, Cause, Denial, Kind, Reader, Tier, Vetting};
use remit_json::Node;
use url::Url;

pub use self::config::FetchConfig;
use self::paging::MOST_PAGES;
use crate::egress::{Client, Error, Failure, Origin, Redirects, Request, Response};
use crate::{Fault, Invocation, Output, OwnFiles, ToolSpec, Toolbox};

/// A longer URL that a server redirected to is not shown.
const MOST_URL_BYTES: usize = 8192;
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.1";

struct Fetch {
    client: Client,
    credentials: Vec<credentials::Routed>,
    spec: ToolSpec,
    other_hosts: bool,
    redirects: Redirects,
    page_bytes: usize,
    timeout: Duration,
}

/// A call's arguments, parsed as the decision parses them.
struct Wanted {
    url: Url,
    page: usize,
    is_listed: bool,
}

impl Fetch {
    fn wanted(&self, arguments: Node<'_>) -> Result<Wanted, Denial> {
        let bad_url = || Cause::BadArguments.because(format!("`url` must be {}", Kind::Url.expected()));
        let normal =
            Kind::Url.normalize(&arguments.get_str("url").ok_or_else(bad_url)?).map_err(|_| bad_url())?;
        let url = Url::parse(&normal).map_err(|_| bad_url())?;
        let (origin, guard) = (Origin::of(&url).map_err(|_| bad_url())?, self.client.guard());
        let is_listed = guard.lists(&origin);
        if !is_listed && !self.other_hosts {
            let hosts: Vec<_> = guard.hosts().iter().take(20).map(ToString::to_string).collect();
            let why = format!("{}; those listed include {}", Failure::UnlistedHost, hosts.join(", "));
            return Err(Cause::Confined.because(why));
        }
        if guard.rules_out(&origin) {
            return Err(Cause::Confined.because(Failure::SpecialAddress.to_string()));
        }
        let page = arguments.get("page").map_or(Some(1), |page| page.as_i64()?.try_into().ok());
        let page = page.filter(|page| (1..=MOST_PAGES).contains(page));
        let bad_page = || Cause::BadArguments.because(format!("`page` must be from 1 to {MOST_PAGES}"));
        Ok(Wanted { url, page: page.ok_or_else(bad_page)?, is_listed })
    }

    async fn fetch(&self, call: Invocation<'_>) -> Result<Output, Fault> {
        let Wanted { url, page, .. } = self.wanted(call.arguments.node())?;
        let mut request = Request::new(Method::GET, url.clone());
        request.headers.insert(ACCEPT, HeaderValue::from_static(ACCEPTED));
        request.redirects = self.redirects;
        request.is_approved = self.other_hosts && call.tier == Tier::Grave;
        request.credentials = credentials::for_url(&self.credentials, &url, call.lender).await?;
        if !request.credentials.is_empty() {
            // Even on the same host, the next page may lie outside the secret's routes.
            request.redirects = Redirects::Return;
        }
        let response = match self.client.send(request).await {
            Ok(response) => response,
            Err(error) => return unanswered(error),
        };
        if let Some(to) = redirection(&response) {
            return Ok(Output::text(format!("The page redirects to {to}, which was not fetched.")).failed());
        }
        let page_bytes = self.page_bytes;
        let rendering = remit_budget::compute(move || render(&url, &response, page, page_bytes));
        rendering.await.map_err(|_| Fault::Refused("the page could not be turned into text".into()))
    }
}

fn redirection(response: &Response) -> Option<Url> {
    let location = response.headers.get(LOCATION).filter(|_| response.status.is_redirection())?;
    response.url.join(location.to_str().ok()?).ok().filter(|to| to.as_str().len() <= MOST_URL_BYTES)
}

/// A read that got no answer has simply failed. As `Unknown`, trying it again would take an approval.
fn unanswered(error: Error) -> Result<Output, Fault> {
    let text = match &error.location {
        Some(to) if to.as_str().len() <= MOST_URL_BYTES => {
            format!("The page redirects to {to}, which was not fetched: {error}.")
        }
        _ if error.was_sent && !error.failure.is_refusal() => format!("The fetch failed: {error}."),
        _ => return Err(error.into()),
    };
    Ok(Output::text(text).failed())
}

fn render(asked: &Url, response: &Response, page: usize, page_bytes: usize) -> Output {
    let mut notes = String::new();
    if response.url != *asked && response.url.as_str().len() <= MOST_URL_BYTES {
        notes += &format!("[Redirected to {}]\n", response.url);
    }
    if response.status != StatusCode::OK {
        notes += &format!("[HTTP {}]\n", response.status);
    }
    let text = content::text_of(response, page_bytes * MOST_PAGES);
    match text.and_then(|text| paging::page(&text, page, page_bytes)) {
        Ok(text) if response.status.is_success() => Output::text(notes + &text),
        Ok(text) | Err(text) => Output::text(notes + &text).failed(),
    }
}

impl Toolbox for Fetch {
    fn tools(&self) -> Vec<ToolSpec> {
        vec![self.spec.clone()]
    }

    /// The only other party is the host in the URL, which is judged as the destination.
    fn is_internal(&self) -> bool {
        true
    }

    /// What anyone could fetch is public. A page from inside the operator's network, or behind a credential, is not.
    fn audience(&self) -> Option<Vec<AudienceEntry>> {
        (!self.client.guard().reaches_inside() && self.credentials.is_empty())
            .then(|| vec![AudienceEntry::Reader(Reader::Everyone)])
    }

    fn patience(&self) -> Duration {
        self.timeout + Duration::from_secs(10)
    }

    fn vet(&self, _: &str, arguments: Node<'_>, _: &OwnFiles) -> Result<Vetting, Denial> {
        let grave = (!self.wanted(arguments)?.is_listed).then(|| "its host is not listed".to_owned());
        Ok(Vetting { grave, ..Vetting::default() })
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(self.fetch(call))
    }
}
