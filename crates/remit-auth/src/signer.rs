//! The short-lived JWTs in which Remit says whom a call is for.

use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, JwkSet, PublicKeyUse, ThumbprintHash};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use secrecy::SecretString;
use serde_json::json;

use crate::root_key::random;
use crate::sealed::{Opened, Row, Sealed};
use crate::{Caller, Purpose, Unavailable, jwt, now};

pub(crate) struct Signer {
    key: EncodingKey,
    public: Jwk,
}

fn broken<E>(_: E) -> Unavailable {
    Unavailable("Remit's signing key is unusable".into())
}

impl Signer {
    /// The first process to need a key stores it for all. A new root key brings a new one.
    pub async fn load(sealed: &Sealed) -> Result<Self, Unavailable> {
        let row = Row { kind: "signing-key", tenant: String::new(), name: sealed.key_id() };
        loop {
            if let Some(Opened { value, .. }) = sealed.get::<Vec<u8>>(&row).await? {
                return Self::new(&value.ok_or(()).map_err(broken)?).map_err(broken);
            }
            let made = EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
            sealed.put(&row, None, &made.map_err(broken)?.as_ref()).await?;
        }
    }

    fn new(pkcs8: &[u8]) -> jsonwebtoken::errors::Result<Self> {
        jwt::install();
        let key = EncodingKey::from_ec_der(pkcs8);
        let mut public = Jwk::from_encoding_key(&key, Algorithm::ES256)?;
        public.common.key_id = Some(public.thumbprint(ThumbprintHash::SHA256)?);
        public.common.public_key_use = Some(PublicKeyUse::Signature);
        Ok(Self { key, public })
    }

    pub fn public_keys(&self) -> JwkSet {
        JwkSet { keys: vec![self.public.clone()] }
    }

    pub fn sign(
        &self,
        issuer: &str,
        audience: &str,
        caller: &Caller,
        life: Duration,
    ) -> Result<SecretString, Unavailable> {
        let issued = now().unsigned_abs() / 1000;
        let mut claims = json!({
            "iss": issuer,
            "aud": audience,
            "sub": caller.identity.user,
            "tenant": caller.identity.tenant,
            "iat": issued,
            "exp": issued + life.as_secs(),
            "jti": random(),
        });
        if let (Purpose::Call { task, action }, Some(claims)) = (&caller.purpose, claims.as_object_mut()) {
            claims.extend([("task".into(), json!(task)), ("action".into(), json!(action))]);
        }
        let header = Header { kid: self.public.common.key_id.clone(), ..Header::new(Algorithm::ES256) };
        jwt::encode(&header, &claims, &self.key).map(Into::into).map_err(broken)
    }
}
