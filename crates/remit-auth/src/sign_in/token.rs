//! Whether a token is an access token that its issuer signed, and is within its time.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation};
use remit_core::Millis;
use remit_json::{Json, Limits};
use serde::Deserialize;

use super::Refusal::{self, Invalid};
use super::config::{ProviderConfig, Signing};
use super::keys::{Key, Keys};
use crate::{jwt, now};

pub(super) const MOST_BYTES: usize = 16 << 10;
/// For clocks that differ, in seconds.
const LEEWAY: u8 = 30;
pub(super) const EXPIRED: Refusal = Invalid("it has expired");
const MALFORMED: Refusal = Invalid("it is not a signed JWT");
const NOT_YET: Refusal = Invalid("it is not valid yet");
const FORGED: Refusal = Invalid("it is not signed by a key of its issuer");
const UNDATED: Refusal = Invalid("it lacks `exp` or `iat`, or a time in it is not a number");

/// Nothing in it is believed yet.
pub(super) struct Unverified<'a> {
    text: &'a str,
    header: Header,
    claims: Json,
}

pub(super) struct Signed {
    pub claims: Json,
    pub key: Arc<Key>,
    pub issued_at: Millis,
    /// With the leeway.
    pub expires_at: Millis,
}

#[derive(Deserialize)]
struct Times {
    iat: f64,
    exp: f64,
}

impl<'a> Unverified<'a> {
    pub fn read(text: &'a str) -> Result<Self, Refusal> {
        let header = jsonwebtoken::decode_header(text).map_err(|_| MALFORMED)?;
        let claims = text.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
        // This parser refuses a repeated key, so no claim can be read in two ways.
        let claims = Json::parse(claims.ok_or(MALFORMED)?, Limits::default()).map_err(|_| MALFORMED)?;
        Ok(Self { text, header, claims })
    }

    pub fn is_from(&self, issuer: &str) -> bool {
        self.claims.node().get_str("iss").as_deref() == Some(issuer)
    }

    pub async fn verify(self, config: &ProviderConfig, keys: &Arc<Keys>) -> Result<Signed, Refusal> {
        self.check_header(config)?;
        self.check_type(config)?;
        self.check_signature(keys).await
    }

    /// The same for a token of any type.
    pub async fn verify_signature(
        self,
        config: &ProviderConfig,
        keys: &Arc<Keys>,
    ) -> Result<Signed, Refusal> {
        self.check_header(config)?;
        self.check_signature(keys).await
    }

    async fn check_signature(self, keys: &Arc<Keys>) -> Result<Signed, Refusal> {
        let Self { text, header, claims } = self;
        let set = keys.get(|set| set.named_by(&header).next().is_some()).await?;
        let mut rules = Validation::new(header.alg);
        // The audience says which door a token is for, so it is checked at the door.
        (rules.leeway, rules.validate_nbf, rules.validate_aud) = (LEEWAY.into(), true, false);
        for key in set.named_by(&header).filter(|key| key.suits(header.alg)) {
            let Times { iat, exp } = match jwt::decode(text, &key.decoding, &rules) {
                Ok(decoded) => decoded.claims,
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => return Err(EXPIRED),
                    ErrorKind::ImmatureSignature => return Err(NOT_YET),
                    ErrorKind::Json(_) | ErrorKind::InvalidClaimFormat(_) => return Err(UNDATED),
                    _ => continue,
                },
            };
            let leeway = f64::from(LEEWAY);
            if millis(iat - leeway) > now() {
                return Err(NOT_YET);
            }
            let (issued_at, expires_at) = (millis(iat), millis(exp + leeway));
            return Ok(Signed { claims, key: Arc::clone(key), issued_at, expires_at });
        }
        Err(FORGED)
    }

    fn check_header(&self, config: &ProviderConfig) -> Result<(), Refusal> {
        let is_listed = |signing| config.algorithms.as_ref().is_none_or(|listed| listed.contains(&signing));
        if !Signing::of(self.header.alg).is_some_and(is_listed) {
            return Err(Invalid("its algorithm is not allowed"));
        }
        if self.header.crit.is_some() {
            return Err(Invalid("it depends on an extension (`crit`)"));
        }
        Ok(())
    }

    fn check_type(&self, config: &ProviderConfig) -> Result<(), Refusal> {
        let media_type = self.header.typ.as_deref().unwrap_or("jwt").to_ascii_lowercase();
        match media_type.strip_prefix("application/").unwrap_or(&media_type) {
            "at+jwt" => Ok(()),
            "jwt" if config.untyped => Ok(()),
            _ => Err(Invalid("its `typ` is not that of an access token")),
        }
    }
}

fn millis(seconds: f64) -> Millis {
    (seconds * 1000.0) as Millis
}
