//! Secrets that go with a fetch, on their own routes only.

use http::Method;
use http::header::{AUTHORIZATION, HeaderName};
use remit_core::Problem;
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

use crate::egress::Credential;
use crate::{Fault, Lender, Setting};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FetchCredential {
    /// The name of a secret that has `routes`.
    pub secret: String,
    /// The header that carries it. By default it is sent as `Authorization: Bearer …`.
    pub header: Option<String>,
}

pub(super) struct Routed {
    secret: String,
    header: HeaderName,
    scheme: &'static str,
}

impl Routed {
    pub fn new(
        FetchCredential { secret, header }: &FetchCredential,
        setting: &Setting<'_>,
    ) -> Result<Self, Problem> {
        if !(setting.handle)(secret)?.has_routes {
            let problem = Problem::new(format!("the model would choose where `{secret}` goes"));
            return Err(problem.fix(format!("list `routes` in `[secrets.{secret}]`")));
        }
        let (header, scheme) = match header {
            None => (AUTHORIZATION, "Bearer "),
            Some(name) => {
                let invalid =
                    |_| Problem::new(format!("`{name}` is no header name")).fix("write it like `X-Api-Key`");
                (name.parse().map_err(invalid)?, "")
            }
        };
        Ok(Self { secret: secret.clone(), header, scheme })
    }
}

pub(super) async fn for_url(
    all: &[Routed],
    url: &Url,
    lender: &dyn Lender,
) -> Result<Vec<Credential>, Fault> {
    let mut credentials = Vec::new();
    for Routed { secret, header, scheme } in all {
        if let Some(value) = lender.secret(secret, Some((&Method::GET, url)), &[]).await? {
            credentials.push(Credential::Header(
                header.clone(),
                format!("{scheme}{}", value.expose_secret()).into(),
            ));
        }
    }
    Ok(credentials)
}
