//! What can be asked about the service itself.

use std::sync::LazyLock;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use remit_gateway::telemetry::Scraper;
use remit_json::Object;

use crate::http::asked::Asked;
use crate::http::callers::Anyone;
use crate::http::reply::{Refusal, Reply};
use crate::http::route::Route;
use crate::http::{openapi, shapes};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/livez", "live", "Says that the process is alive").answers::<shapes::Health>().to(live),
        Route::get("/healthz", "ready", "Says whether calls can be served")
            .answers::<shapes::Health>()
            .to(ready),
        Route::get("/v1/openapi.json", "describe", "Gives this description").to(describe),
        Route::get("/.well-known/jwks.json", "keys", "Gives the keys of the JWTs that Remit signs").to(keys),
        Route::get("/metrics", "metrics", "Gives the metrics, for Prometheus")
            .answers_text(OPEN_METRICS)
            .to(metrics),
    ]
}

async fn live(_: Asked, _: Anyone, (): ()) -> Result<Object, Refusal> {
    Ok(Object::new().with("status", "alive"))
}

async fn ready(asked: Asked, _: Anyone, (): ()) -> Result<Object, Refusal> {
    if !asked.gateway.is_healthy() {
        let why = "the store cannot be written, or Remit is stopping";
        return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, why.into()));
    }
    let flow = if asked.gateway.config().is_observing() { "observe" } else { "enforce" };
    Ok(Object::new().with("status", "ready").with("flow", flow))
}

async fn keys(asked: Asked, _: Anyone, (): ()) -> Result<Object, Refusal> {
    Ok(Object::copy_of(asked.gateway.public_keys().await?.node()))
}

async fn describe(_: Asked, _: Anyone, (): ()) -> Result<Reply, Refusal> {
    static DESCRIPTION: LazyLock<Bytes> = LazyLock::new(|| openapi::description().to_string().into());
    Ok(Reply::json(StatusCode::OK, DESCRIPTION.clone()))
}

async fn metrics(asked: Asked, scraper: Scraper, (): ()) -> Result<Reply, Refusal> {
    let mut reply = Reply::json(StatusCode::OK, asked.gateway.metrics(&scraper).await?.into_bytes());
    reply.0.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(OPEN_METRICS));
    Ok(reply)
}
