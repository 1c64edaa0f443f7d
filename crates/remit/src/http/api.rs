//! The routes. Each authenticates its own kind of caller, and no credential works on another's route.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use hyper::{HeaderMap, Request, StatusCode};
use remit_gateway::{
    Approval, Approver, Ending, Error, Gateway, Host, Marked, OpenedTask, Period, Verdict, format_time,
};
use remit_json::{Json, Limits, Object};
use remit_mcp::BodyError;
use remit_mcp::server::{Body, Chunk, HttpServer};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::guard;

type Response = hyper::Response<Either<Full<Chunk>, Body<Chunk>>>;

const BODY_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Door(Arc<Routes>);

struct Routes {
    gateway: Gateway,
    mcp: HttpServer,
    on_loopback: bool,
}

/// Either may look at a task, or revoke it.
enum Keeper {
    Host(Host),
    Approver(Approver),
}

struct Refusal(StatusCode, String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Config(_) | Error::Store(_) => {
                tracing::error!("{error}");
                return Self(StatusCode::SERVICE_UNAVAILABLE, "Remit cannot use its store just now".into());
            }
        };
        Self(status, error.to_string())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    verdict: Verdict,
    digest: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Renewal {
    expires_in: Option<Period>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LabelsOn<T> {
    tenant: String,
    on: T,
}

impl Door {
    pub fn new(gateway: Gateway, mcp: HttpServer, on_loopback: bool) -> Self {
        Self(Arc::new(Routes { gateway, mcp, on_loopback }))
    }

    pub async fn answer(self, request: Request<Incoming>) -> Result<Response, Infallible> {
        Ok(self.0.route(request).await.unwrap_or_else(|Refusal(status, message)| {
            let mut response = json(status, &Object::new().with("error", message));
            if status == StatusCode::UNAUTHORIZED {
                response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            response
        }))
    }
}

impl Routes {
    async fn route(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        guard::check(request.headers(), &self.gateway.config().server, self.on_loopback)
            .map_err(|why| Refusal(StatusCode::FORBIDDEN, why.into()))?;
        if request.uri().path() != "/mcp" {
            // Boxed, so that a tool call's future does not carry room for these.
            return Box::pin(self.api(request)).await;
        }
        let session = self
            .gateway
            .session(bearer(request.headers()))
            .await?
            .ok_or_else(|| unauthorized("a task token that has not expired"))?;
        Ok(self.mcp.handle(session, request).await.map(|body| Either::Right(body.watching_writes())))
    }

    async fn api(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let segments: Vec<_> = head.uri.path().split('/').skip(1).collect();
        let ok = |object: Object| Ok(json(StatusCode::OK, &object));
        match (head.method.as_str(), segments.as_slice()) {
            ("GET" | "HEAD", ["livez"]) => ok(Object::new().with("status", "alive")),
            ("GET" | "HEAD", ["healthz"]) if self.gateway.is_healthy() => {
                let flow = if self.gateway.config().is_observing() { "observe" } else { "enforce" };
                ok(Object::new().with("status", "ready").with("flow", flow))
            }
            ("GET" | "HEAD", ["healthz"]) => {
                Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be written".into()))
            }
            ("POST", ["v1", "tasks"]) => {
                let host = self.host(&head.headers)?;
                Ok(created(self.gateway.open_task(&host, self.read(body).await?).await?))
            }
            ("POST", ["v1", "tasks", id, "tokens"]) => {
                let host = self.host(&head.headers)?;
                let Renewal { expires_in } = self.read(body).await?;
                Ok(created(self.gateway.renew_token(&host, id, expires_in).await?))
            }
            ("POST", ["v1", "tasks", id, "events"]) => {
                let host = self.host(&head.headers)?;
                let accepted = self.gateway.report(&host, id, self.read(body).await?).await?;
                ok(warned(
                    Object::new().with("id", accepted.id).with_some("text", accepted.text),
                    accepted.warnings,
                ))
            }
            ("POST", ["v1", "tasks", id, "close"]) => {
                ok(self.end(&self.host(&head.headers)?, id, Ending::Closed).await?)
            }
            ("POST", ["v1", "tasks", id, "revoke"]) => match self.keeper(&head.headers)? {
                Keeper::Approver(approver) => ok(self.gateway.review().revoke_task(&approver, id).await?),
                Keeper::Host(host) => ok(self.end(&host, id, Ending::Revoked).await?),
            },
            ("POST", ["v1", "tasks", id, "reset"]) => {
                ok(self.gateway.review().reset_task(&self.approver(&head.headers)?, id).await?)
            }
            ("GET", ["v1", "tasks"]) => ok(Object::new()
                .with("tasks", self.gateway.review().tasks(&self.approver(&head.headers)?).await?)),
            ("GET", ["v1", "tasks", id]) => match self.keeper(&head.headers)? {
                Keeper::Approver(approver) => ok(self.gateway.review().task(&approver, id).await?),
                Keeper::Host(host) => ok(self.gateway.task(&host, id).await?),
            },
            ("GET", ["v1", "decisions", id]) => {
                ok(self.gateway.review().explain(&self.approver(&head.headers)?, id).await?)
            }
            ("POST", ["v1", "labels", "show"]) => {
                let approver = self.approver(&head.headers)?;
                let LabelsOn::<Option<String>> { tenant, on } = self.read(body).await?;
                let found =
                    self.gateway.review().labels(&approver, &tenant, on.as_deref().map(marked)).await?;
                ok(Object::new().with("labels", found))
            }
            ("POST", ["v1", "labels", "clear"]) => {
                let approver = self.approver(&head.headers)?;
                let LabelsOn::<String> { tenant, on } = self.read(body).await?;
                self.gateway.review().clear_labels(&approver, &tenant, marked(&on)).await?;
                ok(Object::new().with("cleared", on))
            }
            ("GET", ["v1", "approvals"]) => {
                let pending = self.gateway.review().pending(&self.approver(&head.headers)?).await?;
                ok(Object::new().with("approvals", pending.iter().map(Approval::summary).collect::<Vec<_>>()))
            }
            ("GET", ["v1", "approvals", id]) => {
                ok(self.gateway.review().approval(&self.approver(&head.headers)?, id).await?.to_object())
            }
            ("POST", ["v1", "approvals", id]) => {
                let approver = self.approver(&head.headers)?;
                let Answer { verdict, digest } = self.read(body).await?;
                ok(self.gateway.answer(&approver, id, verdict, &digest).await?.to_object())
            }
            _ => Err(Refusal(StatusCode::NOT_FOUND, "there is no such route".into())),
        }
    }

    async fn end(&self, host: &Host, id: &str, ending: Ending) -> Result<Object, Error> {
        self.gateway.end_task(host, id, ending).await?;
        self.gateway.task(host, id).await
    }

    fn keeper(&self, headers: &HeaderMap) -> Result<Keeper, Refusal> {
        let keeper =
            self.approver(headers).map(Keeper::Approver).or_else(|_| self.host(headers).map(Keeper::Host));
        keeper.map_err(|_| unauthorized("a host or approver key"))
    }

    fn host(&self, headers: &HeaderMap) -> Result<Host, Refusal> {
        self.gateway
            .config()
            .keys()
            .ok()
            .and_then(|keys| keys.host(bearer(headers)))
            .ok_or_else(|| unauthorized("a host key"))
    }

    fn approver(&self, headers: &HeaderMap) -> Result<Approver, Refusal> {
        self.gateway
            .config()
            .keys()
            .ok()
            .and_then(|keys| keys.approver(bearer(headers)))
            .ok_or_else(|| unauthorized("an approver key"))
    }

    /// Through the same strict parser as MCP, so a repeated `tenant` is an error and not a choice.
    async fn read<T: DeserializeOwned>(&self, body: Incoming) -> Result<T, Refusal> {
        let limits: Limits = self.gateway.config().limits.json();
        let invalid = |message: String| Refusal(StatusCode::BAD_REQUEST, message);
        let bytes = match tokio::time::timeout(BODY_DEADLINE, remit_mcp::read_body(body, limits.bytes)).await
        {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(error @ BodyError::TooLarge(_))) => {
                return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()));
            }
            Ok(Err(error)) => return Err(invalid(error.to_string())),
            Err(_) => {
                return Err(Refusal(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time".into()));
            }
        };
        let json = if bytes.is_empty() { Ok(Json::empty_object()) } else { Json::parse(bytes, limits) };
        let json = json.map_err(|error| invalid(error.to_string()))?;
        if !json.node().is(remit_json::Type::Object) {
            return Err(invalid("the body must be a JSON object".into()));
        }
        serde_path_to_error::deserialize(json.node().to_value())
            .map_err(|error| invalid(error.to_string().chars().take(400).collect()))
    }
}

/// A store's name, or `TYPE:ID`.
pub fn marked(text: &str) -> Marked<'_> {
    text.split_once(':').map_or(Marked::Store(text), |(type_name, id)| Marked::Resource { type_name, id })
}

fn created(task: OpenedTask) -> Response {
    let opened = Object::new()
        .with("id", task.id)
        .with("token", task.token)
        .with("expires_at", format_time(task.expires_at));
    json(StatusCode::CREATED, &warned(opened, task.warnings))
}

fn warned(answer: Object, warnings: Vec<String>) -> Object {
    answer.with_some("warnings", Some(warnings).filter(|all| !all.is_empty()))
}

/// Empty if there is none, and no credential is empty.
fn bearer(headers: &HeaderMap) -> &str {
    let credential = guard::only(headers, &AUTHORIZATION).and_then(|value| value.split_once(' '));
    credential
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, secret)| secret.trim())
}

fn unauthorized(needed: &str) -> Refusal {
    Refusal(StatusCode::UNAUTHORIZED, format!("this needs {needed}, sent as `Authorization: Bearer …`"))
}

fn json(status: StatusCode, body: &Object) -> Response {
    let mut response = Response::new(Either::Left(Full::from(body.to_bytes())));
    *response.status_mut() = status;
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
