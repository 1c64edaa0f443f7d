//! The HTTP door.

mod admission;
mod api;
mod asked;
mod callers;
mod guard;
mod inputs;
mod listener;
pub mod openapi;
mod reply;
mod route;
mod routes;
mod shapes;
pub mod views;

use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use remit_gateway::{Config, Gateway};
use remit_mcp::server::{HttpServer, Options};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::Instant;

pub use self::admission::accounts;
use self::admission::{Admission, Seat, Watched};
use self::api::Door;
pub use self::guard::{check_host, only};
pub use self::listener::{Binding, Listener, accept, load_tls};
pub use self::reply::Refusal;
pub use self::routes::marked;

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);
/// For a request's head to arrive, and so also how long an idle connection is kept.
const HEAD_DEADLINE: Duration = Duration::from_secs(120);
const MOST_HEAD_BYTES: usize = 128 << 10;
/// For the last answers to be written, however little of the grace is left.
const LAST_WRITES: Duration = Duration::from_secs(1);

pub fn mcp_options(config: &Config) -> Options {
    Options { limits: config.limits.json(), ..Options::default() }
}

pub async fn serve(gateway: Gateway, listener: Listener, stop: impl Future<Output = ()>) {
    let mcp = HttpServer::new(mcp_options(&gateway.config()));
    let door = Door::new(gateway.clone(), mcp.clone(), listener.is_loopback());
    let (graceful, admission) = (GracefulShutdown::new(), Admission::new(&gateway.config()));
    let accepting = async {
        loop {
            let stream = listener.accept().await;
            let (door, watcher, tls) = (door.clone(), graceful.watcher(), listener.tls());
            let (seat, eviction) = admission.seat(tls.is_some());
            tokio::spawn(eviction.ends(async move {
                match tls {
                    None => converse(stream, seat, door, watcher).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) =
                            tokio::time::timeout(HANDSHAKE_DEADLINE, tls.accept(stream)).await
                        {
                            converse(stream, seat, door, watcher).await;
                        }
                    }
                }
            }));
        }
    };
    // The door stays open while calls finish, so that a load balancer sees /healthz fail.
    let draining = async {
        stop.await;
        let deadline = Instant::now() + gateway.config().limits.shutdown_grace.duration();
        mcp.shutdown();
        door.stop_waiting();
        gateway.drain().await;
        deadline.max(Instant::now() + LAST_WRITES)
    };
    let deadline = tokio::select! {
        never = accepting => never,
        deadline = draining => deadline,
    };
    drop(listener);
    let _ = tokio::time::timeout_at(deadline, graceful.shutdown()).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    seat: Arc<Seat>,
    door: Door,
    watcher: Watcher,
) {
    let stream = Watched::new(stream, Arc::clone(&seat));
    let service = hyper::service::service_fn(move |request| door.clone().answer(request, Arc::clone(&seat)));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_DEADLINE).max_buf_size(MOST_HEAD_BYTES);
    let _ = remit_mcp::eagerly(watcher.watch(builder.serve_connection(TokioIo::new(stream), service))).await;
}
