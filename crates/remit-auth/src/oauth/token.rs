//! Asking a token endpoint (RFC 6749, sections 2.3, 5 and 6). Nothing here is `Debug`.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use http::header::AUTHORIZATION;
use remit_core::Millis;
use remit_tools::egress::{Credential, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::held::{hold_secret, hold_token};
use crate::web::{self, Web, WebError};
use crate::{Unavailable, now};

/// Between the tries of a request that met an outage.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
const LONGEST_TOKEN: usize = 16 << 10;
/// A token is renewed this long before it expires, or after three quarters of its life if that is later.
const MARGIN: Millis = 60_000;
/// Any other `error` is the server's own text, and may quote what it was sent.
const KNOWN_ERRORS: &str = "invalid_request invalid_client invalid_grant unauthorized_client unsupported_grant_type \
    invalid_scope invalid_target authorization_pending slow_down access_denied expired_token bad_refresh_token \
    invalid_redirect_uri invalid_client_metadata";

/// How a client's secret is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    /// In the `Authorization` header.
    #[default]
    Basic,
    /// In the form.
    Post,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Client {
    pub id: String,
    pub secret: Option<String>,
    pub auth: ClientAuth,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    pub renew_at: Millis,
    pub expires_at: Millis,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the authorization server refused: {0}")]
    Refused(&'static str),
    #[error("the authorization server failed: {0}")]
    Web(#[from] WebError),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl From<Failure> for Unavailable {
    fn from(failure: Failure) -> Self {
        Self(failure.to_string())
    }
}

impl Failure {
    pub fn named(error: Option<&str>) -> Self {
        Self::Refused(
            KNOWN_ERRORS.split(' ').find(|known| Some(*known) == error).unwrap_or("an unknown error"),
        )
    }

    pub fn is_outage(&self) -> bool {
        match self {
            Self::Web(WebError::Status(status)) => is_outage(*status),
            Self::Web(WebError::Unanswered(error)) => !error.failure.is_refusal(),
            _ => false,
        }
    }
}

fn is_outage(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

/// The JSON of a success. Some servers report an error with status 200.
pub(crate) fn answer(response: &Response) -> Result<Value, Failure> {
    let body = web::json::<Value>(response).unwrap_or_default();
    match body.get("error").filter(|error| !error.is_null()) {
        Some(error) if !is_outage(response.status) => Err(Failure::named(error.as_str())),
        _ if response.status.is_success() => Ok(body),
        _ => Err(WebError::Status(response.status).into()),
    }
}

/// A client, with the means to reach its server.
pub(crate) struct Line<'a> {
    pub web: &'a Web,
    pub client: &'a Client,
}

impl Line<'_> {
    /// `usual_life` is that of a token whose server states none.
    pub async fn tokens(
        &self,
        url: &Url,
        form: &[(&str, &str)],
        usual_life: Millis,
    ) -> Result<Tokens, Failure> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let asked_at = now();
            match (self.post(url, form).await, pauses.next()) {
                (Err(failure), Some(pause)) if failure.is_outage() => tokio::time::sleep(pause).await,
                (answered, _) => {
                    let tokens = Tokens::read(&answered?, asked_at, usual_life).ok_or(WebError::Malformed)?;
                    tokens.hold();
                    return Ok(tokens);
                }
            }
        }
    }

    /// A field with an empty value is left out.
    pub async fn post(&self, url: &Url, form: &[(&str, &str)]) -> Result<Value, Failure> {
        let Client { id, secret, auth } = self.client;
        secret.iter().for_each(|secret| hold_secret(secret));
        let mut form: Vec<_> = form.iter().copied().filter(|(_, value)| !value.is_empty()).collect();
        let mut credentials = Vec::new();
        match (secret, auth) {
            (Some(secret), ClientAuth::Basic) => {
                let encode =
                    |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                let pair = STANDARD.encode(format!("{}:{}", encode(id), encode(secret)));
                credentials.push(Credential::Header(AUTHORIZATION, format!("Basic {pair}").into()));
            }
            (Some(secret), ClientAuth::Post) => {
                form.extend([("client_id", &**id), ("client_secret", &**secret)])
            }
            (None, _) => form.push(("client_id", id)),
        }
        let mut request = web::post_form(url, &form);
        request.credentials = credentials;
        answer(&self.web.send(request).await?)
    }
}

/// Some servers write a number as text.
pub(crate) fn seconds(answer: &Value, key: &str) -> Option<u32> {
    let value = answer.get(key)?;
    let seconds = value.as_u64().or_else(|| value.as_str()?.parse().ok())?;
    Some(seconds.try_into().unwrap_or(u32::MAX)).filter(|seconds| *seconds > 0)
}

impl Tokens {
    fn read(answer: &Value, asked_at: Millis, usual_life: Millis) -> Option<Self> {
        let text = |key| answer.get(key).and_then(Value::as_str);
        let token = |key| {
            let is_usable = |token: &&str| {
                (1..=LONGEST_TOKEN).contains(&token.len())
                    && token.bytes().all(|byte| byte.is_ascii_graphic())
            };
            text(key).filter(is_usable).map(str::to_owned)
        };
        if text("token_type").is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
            return None;
        }
        let life = seconds(answer, "expires_in").map_or(usual_life, |seconds| Millis::from(seconds) * 1000);
        let expires_at = asked_at.saturating_add(life);
        let renew_at = expires_at - MARGIN.min(life / 4);
        Some(Self { access: token("access_token")?, refresh: token("refresh_token"), renew_at, expires_at })
    }

    pub fn hold(&self) {
        self.refresh.iter().chain([&self.access]).for_each(|token| hold_token(token, self.expires_at));
    }
}
