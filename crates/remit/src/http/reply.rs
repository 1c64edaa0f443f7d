//! Answers and refusals.

use std::fmt::Display;

use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use remit_gateway::{Error, Handover, Outcome, SignInRefusal};
use remit_json::Object;
use remit_mcp::server::{Body, Chunk, Outgoing};

pub type Response = hyper::Response<Either<Full<Chunk>, Body<Chunk>>>;

/// What a handler gives. An [`Object`] becomes one with the status 200.
pub struct Reply(pub hyper::Response<Chunk>);

pub struct Refusal(pub StatusCode, pub String);

impl Reply {
    pub fn json(status: StatusCode, body: impl Into<Chunk>) -> Self {
        let mut response = hyper::Response::new(body.into());
        *response.status_mut() = status;
        let headers = [
            (CONTENT_TYPE, "application/json"),
            (CACHE_CONTROL, "no-store"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        Self(response)
    }

    pub(super) fn into_response(self) -> Response {
        self.0.map(|body| Either::Left(Full::new(body)))
    }
}

impl From<Object> for Reply {
    fn from(body: Object) -> Self {
        Self::json(StatusCode::OK, body.to_bytes())
    }
}

/// Until the connection has taken the last byte, a repeat of the call gets this outcome again.
impl From<(Outcome, Option<Handover>)> for Reply {
    fn from((outcome, handover): (Outcome, Option<Handover>)) -> Self {
        let on_written = handover.map(|handover| Box::new(|| handover.done()) as Box<_>);
        Self::json(StatusCode::OK, Outgoing { message: outcome.into_object().to_bytes(), on_written })
    }
}

impl From<Refusal> for Reply {
    fn from(Refusal(status, message): Refusal) -> Self {
        let mut reply = Self::json(status, Object::new().with("error", message).to_bytes());
        if status == StatusCode::UNAUTHORIZED {
            reply.0.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        reply
    }
}

impl Refusal {
    /// A parser's message can quote its input, so it is cut short.
    pub fn invalid(why: impl Display) -> Self {
        Self(StatusCode::BAD_REQUEST, format!("{:.400}", why.to_string()))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::SignIn(SignInRefusal::Invalid(_)) => StatusCode::UNAUTHORIZED,
            Error::SignIn(SignInRefusal::Unavailable) => StatusCode::SERVICE_UNAVAILABLE,
            Error::SignIn(SignInRefusal::Scope(_) | SignInRefusal::Unfit(_)) | Error::Forbidden(_) => {
                StatusCode::FORBIDDEN
            }
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Spent(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Config(_) | Error::Store(_) => {
                tracing::error!("{error}");
                return Self(StatusCode::SERVICE_UNAVAILABLE, "Remit cannot use its store just now".into());
            }
        };
        Self(status, error.to_string())
    }
}
