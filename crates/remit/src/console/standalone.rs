//! The console by itself on loopback, for a store that no `remit serve` has open.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use remit_gateway::Review;
use tokio::net::TcpListener;

use super::{Backend, Console};

pub async fn serve(review: Review, socket: TcpListener) -> Infallible {
    let console = Arc::new(Console { backend: Arc::new(Backend::on_store(review)), on_loopback: true });
    loop {
        let (stream, console) = (crate::http::accept(&socket).await, Arc::clone(&console));
        let service = hyper::service::service_fn(move |request| {
            let console = Arc::clone(&console);
            async move { Ok::<_, Infallible>(console.answer(request).await) }
        });
        tokio::spawn(
            http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
        );
    }
}
