//! Headers that are fetched for each request.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::Full;

use crate::{HttpClient, HttpError, ResponseBody};

pub trait Credentials: Send + Sync {
    /// `rejected` are headers that the upstream has just answered with 401. The error is for the operator.
    fn headers<'a>(&'a self, rejected: Option<&'a HeaderMap>) -> BoxFuture<'a, Result<HeaderMap, String>>;

    /// Whether a request may be sent again with new headers. A server could act and still say 401.
    fn may_repeat(&self) -> bool;
}

pub type Responding = BoxFuture<'static, Result<Response<ResponseBody>, HttpError>>;

/// Sends `request` with `lent`, which `credentials` gave. After a 401 they are renewed once.
pub fn send(
    client: HttpClient,
    request: Request<Full<Bytes>>,
    credentials: Arc<dyn Credentials>,
    lent: HeaderMap,
) -> Responding {
    let with = move |headers: &HeaderMap| {
        let mut request = request.clone();
        request.headers_mut().extend(headers.clone());
        client.clone().request(request)
    };
    Box::pin(async move {
        let response = with(&lent).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        match credentials.headers(Some(&lent)).await {
            Ok(renewed) if renewed != lent && credentials.may_repeat() => with(&renewed).await,
            Ok(_) | Err(_) => Ok(response),
        }
    })
}
