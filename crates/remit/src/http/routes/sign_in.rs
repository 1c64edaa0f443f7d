//! Telling a client where to sign in.

use hyper::header::{ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue, WWW_AUTHENTICATE};
use hyper::{HeaderMap, StatusCode};
use remit_gateway::{Error, Gateway, ProtectedResource, Session};

use crate::http::asked::Asked;
use crate::http::callers::{self, Anyone};
use crate::http::reply::{Refusal, Reply};
use crate::http::route::Route;

pub fn routes() -> Vec<Route> {
    let paths = [
        ("/.well-known/oauth-protected-resource/mcp", "describe_mcp_sign_in"),
        ("/.well-known/oauth-protected-resource", "describe_sign_in"),
    ];
    let route = |(path, name)| Route::get(path, name, "Says where users sign in (RFC 9728)");
    paths.map(|it| route(it).answers::<ProtectedResource>().to(metadata)).into()
}

async fn metadata(asked: Asked, _: Anyone, (): ()) -> Result<Reply, Refusal> {
    let config = asked.gateway.config();
    let resource = config.protected_resource().ok_or(Error::NotFound("sign-in provider"))?;
    let mut reply = Reply::json(StatusCode::OK, serde_json::json!(resource).to_string().into_bytes());
    // It is public, and `Origin` has been checked already.
    reply.0.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    Ok(reply)
}

/// The caller of `/mcp`, or a refusal from which a stock client can sign in.
pub async fn mcp_session(gateway: &Gateway, headers: &HeaderMap) -> Result<Session, Box<Reply>> {
    let challenge = |refused| gateway.config().protected_resource()?.challenge(refused);
    let (challenge, refusal) = match callers::session(gateway, headers).await {
        Ok(Some(session)) => return Ok(session),
        Ok(None) => (challenge(None), callers::no_session()),
        Err(Error::SignIn(refused)) => (challenge(Some(&refused)), Error::SignIn(refused.clone()).into()),
        Err(other) => (None, other.into()),
    };
    let mut reply = Reply::from(refusal);
    if let Some(value) = challenge.and_then(|text| HeaderValue::try_from(text).ok()) {
        reply.0.headers_mut().insert(WWW_AUTHENTICATE, value);
    }
    Err(Box::new(reply))
}
