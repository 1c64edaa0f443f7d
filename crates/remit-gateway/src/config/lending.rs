//! The credentials that an upstream gets call by call.

use std::sync::Arc;

use http::Method;
use http::header::{AUTHORIZATION, HeaderName};
use remit_auth::{Auth, AuthConfig, Context, Credentials, Identity, Scope};
use remit_core::Problem;
use remit_tools::api::Constant;
use remit_tools::{Kept, Secret, Setting};
use url::Url;

use super::file::Upstream;
use super::secrets::Reader;

pub(crate) struct Lending {
    pub credentials: Arc<Credentials>,
    /// For an MCP server over HTTP that has `auth` or a named secret.
    pub mcp: Option<McpLending>,
}

pub(crate) struct McpLending {
    pub url: Url,
    /// Each with the text that goes before its value.
    pub headers: Vec<(HeaderName, &'static str, Kept)>,
    /// Callers who differ in this much get a session each.
    pub scope: Scope,
    pub lister: Identity,
    pub most_sessions: usize,
}

/// A reload reads an MCP server's secrets anew, and so replaces its sessions.
impl PartialEq for Lending {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.mcp.is_none() && other.mcp.is_none())
    }
}

impl Eq for Lending {}

impl Lending {
    pub(super) fn new(
        written: &Upstream,
        setting: &Setting<'_>,
        reader: &Reader<'_>,
    ) -> Result<Self, Problem> {
        let auth = written.auth.as_ref().map(|config| auth(config, written, setting, reader));
        let auth = auth.transpose().map_err(|p| p.under(&[&"auth"]))?;
        let mcp = match &written.url {
            Some(url) => mcp(&super::address::read(url, setting)?, written, auth.as_ref(), setting, reader)?,
            None => None,
        };
        let keys = [("list_as", written.list_as.is_some()), ("sessions", written.sessions.is_some())];
        if let Some((key, _)) = keys.iter().find(|(_, is_set)| *is_set)
            && mcp.as_ref().is_none_or(|mcp| mcp.scope == Scope::Everyone)
        {
            let problem = Problem::new(format!(
                "`{key}` goes with a `url` whose callers have credentials of their own"
            ));
            return Err(problem.fix("remove it").under(&[key]));
        }
        let (upstream, secrets) = (setting.name.to_owned(), Arc::clone(&reader.secrets));
        Ok(Self { credentials: Arc::new(Credentials { upstream, secrets, auth }), mcp })
    }
}

fn auth(
    config: &AuthConfig,
    written: &Upstream,
    setting: &Setting<'_>,
    reader: &Reader<'_>,
) -> Result<Auth, Problem> {
    let (url, ca, has_own, headers) = match (&written.url, &written.api) {
        (Some(Constant::Secret(_)), _) => {
            return Err(
                Problem::new("`auth` would tell its issuer this secret `url`").fix("remove one of them")
            );
        }
        (Some(Constant::Text(url)), _) => (url, &written.ca, written.bearer.is_some(), &written.headers),
        (None, Some(api)) if !matches!(config, AuthConfig::Login(_)) => {
            (&api.url, &api.ca, api.bearer.is_some() || api.basic.is_some(), &api.headers)
        }
        _ => {
            return Err(
                Problem::new("`auth` goes with `url` or `api`, and `login` only with `url`").fix("remove it")
            );
        }
    };
    if has_own || headers.keys().any(|name| AUTHORIZATION == name.as_str()) {
        return Err(
            Problem::new("`Authorization` is set twice").fix("keep either `auth` or the other credential")
        );
    }
    let (secrets, issuer) = (&*reader.secrets, reader.issuer.as_deref());
    Auth::new(config, &Context { setting, secrets, issuer, url, ca: ca.as_deref() })
}

fn mcp(
    url: &str,
    written: &Upstream,
    auth: Option<&Auth>,
    setting: &Setting<'_>,
    reader: &Reader<'_>,
) -> Result<Option<McpLending>, Problem> {
    let headers = written.headers.iter().filter_map(|(name, value)| match value {
        Constant::Secret(secret) => Some((name.parse().ok()?, "", secret, vec!["headers", name])),
        Constant::Text(_) => None,
    });
    let bearer = written.bearer.iter().map(|secret| (AUTHORIZATION, "Bearer ", secret, vec!["bearer"]));
    let named: Vec<_> =
        headers.chain(bearer).filter(|(_, _, secret, _)| matches!(secret, Secret::Handle(_))).collect();
    if named.is_empty() && auth.is_none() {
        return Ok(None);
    }
    let url = Url::parse(url).map_err(|_| {
        Problem::new("`url` is no URL").fix("write it like `https://example.com/mcp`").under(&[&"url"])
    })?;
    let (mut headers, mut scope) = (Vec::new(), Scope::Everyone);
    for (header, scheme, secret, keys) in named {
        let Secret::Handle(name) = secret else { continue };
        let place = |problem: Problem| keys.iter().rev().fold(problem, |problem, key| problem.under(&[key]));
        let handle = reader.secrets.handle(name, Some(setting.name)).map_err(place)?;
        if !handle.may_reach(Some((&Method::POST, &url))) {
            let problem = Problem::new(format!("the secret `{name}` has no route to this upstream's `url`"));
            return Err(place(problem.fix("add the address to its `routes`")));
        }
        scope = scope.max(handle.scope());
        headers.push((header, scheme, Kept::Handle(name.clone())));
    }
    let lister = written.list_as.clone().unwrap_or_default();
    if !scope.max(auth.map(Auth::listing_scope).unwrap_or_default()).fits(&lister) {
        let problem = Problem::new("each caller has credentials of their own, so say whose list the tools");
        return Err(problem.fix("set `list_as = { tenant = \"NAME\", user = \"NAME\" }`"));
    }
    let scope = scope.max(auth.map(Auth::scope).unwrap_or_default());
    let most_sessions = written.sessions.map_or(256, |most| most.get().into());
    Ok(Some(McpLending { url, headers, scope, lister, most_sessions }))
}
