//! From a request to its route. No credential works on another kind of caller's route.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::{Either, Full};
use hyper::Request;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use remit_budget::Tab;
use remit_gateway::Gateway;
use remit_mcp::server::{Body, Chunk, HttpServer};
use tokio::sync::watch;

use super::admission::{Paid, Seat};
use super::asked::Asked;
use super::callers::Caller;
use super::reply::{Refusal, Reply, Response};
use super::route::Route;
use super::{guard, routes};
use crate::console::{self, Backend, Console};

type AnyBody = Paid<Either<Either<Full<Chunk>, Body<Chunk>>, console::Body>>;

#[derive(Clone)]
pub(super) struct Door(Arc<Inner>);

struct Inner {
    gateway: Gateway,
    mcp: HttpServer,
    console: Console,
    on_loopback: bool,
    routes: Vec<Route>,
    is_stopping: watch::Sender<bool>,
}

impl Door {
    pub fn new(gateway: Gateway, mcp: HttpServer, on_loopback: bool) -> Self {
        let (routes, is_stopping) = (routes::all(), watch::Sender::new(false));
        let console = Console { backend: Arc::new(Backend::Gateway(gateway.clone())), on_loopback };
        Self(Arc::new(Inner { gateway, mcp, console, on_loopback, routes, is_stopping }))
    }

    pub async fn answer(
        self,
        request: Request<Incoming>,
        seat: Arc<Seat>,
    ) -> Result<hyper::Response<AnyBody>, Infallible> {
        if console::owns(request.uri().path()) && self.0.gateway.config().console.enabled {
            return Ok(Box::pin(self.0.console.answer(request))
                .await
                .map(|body| Paid(Either::Right(body), None)));
        }
        let routed = self.0.route(request, &seat).await;
        let covered = routed.and_then(|response| {
            seat.cover(response.body().size_hint().lower() as usize)?;
            Ok(response)
        });
        let mut response = covered.unwrap_or_else(|refusal| Reply::from(refusal).into_response());
        let tab = seat.dismiss(&mut response).await;
        Ok(response.map(|body| Paid(Either::Left(body), tab)))
    }

    /// Makes every long poll answer with what it has.
    pub fn stop_waiting(&self) {
        self.0.is_stopping.send_replace(true);
    }
}

impl Inner {
    async fn route(&self, request: Request<Incoming>, seat: &Arc<Seat>) -> Result<Response, Refusal> {
        guard::check(request.headers(), &self.gateway.config().server, self.on_loopback)
            .map_err(|why| Refusal(StatusCode::FORBIDDEN, why.into()))?;
        if request.uri().path() != routes::MCP {
            // Boxed, so that a tool call's future does not carry room for these.
            return Box::pin(self.api(request, Arc::clone(seat))).await;
        }
        let session = match routes::mcp_session(&self.gateway, request.headers()).await {
            Ok(session) => session,
            Err(refusal) => return Ok(refusal.into_response()),
        };
        let tab = seat.admit(session.party()).await?;
        Ok(Tab::scope(tab, self.mcp.handle(session, request))
            .await
            .map(|body| Either::Right(body.watching_writes())))
    }

    async fn api(&self, request: Request<Incoming>, seat: Arc<Seat>) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let found = self.routes.iter().find_map(|route| route.accept(&head.method, head.uri.path()));
        let (handler, parameters) =
            found.ok_or_else(|| Refusal(StatusCode::NOT_FOUND, "there is no such route".into()))?;
        let (gateway, is_stopping) = (self.gateway.clone(), self.is_stopping.subscribe());
        Ok(handler(Asked { gateway, head, parameters, is_stopping, seat }, body).await?.into_response())
    }
}
