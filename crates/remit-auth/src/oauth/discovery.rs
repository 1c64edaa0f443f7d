//! Finding the authorization server of an MCP server (RFC 9728 and RFC 8414).

use http::header::{ACCEPT, HeaderValue, WWW_AUTHENTICATE};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::challenge::bearer_parameter;
use super::token::ClientAuth;
use crate::Unavailable;
use crate::web::{self, Web, WebError};

#[derive(Deserialize)]
struct Resource {
    resource: String,
    #[serde(default)]
    authorization_servers: Vec<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Server {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub registration_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub jwks_uri: Option<String>,
    pub scopes_supported: Vec<String>,
    pub code_challenge_methods_supported: Vec<String>,
    pub token_endpoint_auth_methods_supported: Vec<String>,
    pub authorization_response_iss_parameter_supported: bool,
}

impl Server {
    pub fn client_auth(&self) -> ClientAuth {
        let offers =
            |method| self.token_endpoint_auth_methods_supported.iter().any(|offered| offered == method);
        if offers("client_secret_post") && !offers("client_secret_basic") {
            ClientAuth::Post
        } else {
            ClientAuth::Basic
        }
    }
}

pub(crate) struct Found {
    pub server: Server,
    /// What tokens are asked for (RFC 8707).
    pub resource: String,
    /// The scopes that the MCP server asks for.
    pub scope: String,
}

/// With `issuer`, no other authorization server is used.
pub(crate) async fn discover(web: &Web, mcp: &Url, issuer: Option<&str>) -> Result<Found, Unavailable> {
    let challenge = challenge(web, mcp).await?;
    let named = bearer_parameter(&challenge, "resource_metadata").and_then(|url| Url::parse(&url).ok());
    let places = match named {
        Some(url) => vec![url],
        None => vec![
            well_known(mcp, "oauth-protected-resource", mcp.path()),
            well_known(mcp, "oauth-protected-resource", ""),
        ],
    };
    let about = match first::<Resource>(web, places).await {
        Ok(about) => about,
        // Before the revision of June 2025, a server was its own authorization server.
        Err(WebError::Status(status)) if status.is_client_error() => Resource {
            resource: bare(mcp),
            authorization_servers: vec![
                issuer.map_or_else(|| mcp.origin().ascii_serialization(), str::to_owned),
            ],
            scopes_supported: Vec::new(),
        },
        Err(error) => return Err(Unavailable(format!("cannot read the server's metadata: {error}"))),
    };
    // Else it could collect a token that is meant for another server.
    if !Url::parse(&about.resource).is_ok_and(|resource| holds(&resource, mcp)) {
        return Err(Unavailable("the server's metadata describes another server".into()));
    }
    let chosen =
        about.authorization_servers.iter().find(|named| issuer.is_none_or(|issuer| same(issuer, named)));
    let chosen = chosen
        .ok_or_else(|| Unavailable("the server names no authorization server, or not `issuer`".into()))?;
    let scope = bearer_parameter(&challenge, "scope").unwrap_or_else(|| about.scopes_supported.join(" "));
    Ok(Found { server: server(web, chosen).await?, resource: about.resource, scope })
}

async fn challenge(web: &Web, mcp: &Url) -> Result<String, Unavailable> {
    let mut request =
        web::post(mcp, "application/json", r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#.into());
    request.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let response =
        web.send(request).await.map_err(|error| Unavailable(format!("cannot reach the server: {error}")))?;
    let headers = response.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    Ok(headers.collect::<Vec<_>>().join(", "))
}

pub(crate) async fn server(web: &Web, issuer: &str) -> Result<Server, Unavailable> {
    let url = Url::parse(issuer).map_err(|_| Unavailable("the server's issuer is no URL".into()))?;
    let mut appended = url.clone();
    appended.set_path(&format!("{}/.well-known/openid-configuration", url.path().trim_end_matches('/')));
    let inserted =
        ["oauth-authorization-server", "openid-configuration"].map(|name| well_known(&url, name, url.path()));
    let server: Server =
        first(web, inserted.into_iter().chain([appended]).collect()).await.map_err(|error| {
            let hint = match &error {
                WebError::Unanswered(error) if error.failure.is_refusal() => {
                    "; if you trust it, set it as `issuer`"
                }
                _ => "",
            };
            Unavailable(format!("cannot read the metadata of {url}: {error}{hint}"))
        })?;
    if !same(&server.issuer, issuer) {
        return Err(Unavailable(format!("the metadata of {url} is another issuer's")));
    }
    Ok(server)
}

async fn first<T: DeserializeOwned>(web: &Web, mut places: Vec<Url>) -> Result<T, WebError> {
    places.dedup();
    let mut failure = WebError::Malformed;
    for place in places {
        match web.get(&place).await {
            Ok(document) => return Ok(document),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

pub(crate) fn well_known(origin: &Url, name: &str, path: &str) -> Url {
    let mut url = origin.clone();
    url.set_path(&format!("/.well-known/{name}{}", path.trim_end_matches('/')));
    url.set_query(None);
    url
}

/// Without its query, which may hold a credential.
pub(crate) fn bare(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), if url.path() == "/" { "" } else { url.path() })
}

fn holds(resource: &Url, mcp: &Url) -> bool {
    let beneath = mcp.path().strip_prefix(resource.path().trim_end_matches('/'));
    resource.origin() == mcp.origin() && beneath.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// SDKs add a slash to an issuer that has no path.
fn same(issuer: &str, other: &str) -> bool {
    issuer.trim_end_matches('/') == other.trim_end_matches('/')
}
