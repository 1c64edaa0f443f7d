//! A provider's public keys, kept fresh with one fetch at a time.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;
use url::Url;

use super::Refusal;
use crate::oauth::discovery;
use crate::web::Web;

/// Between two fetches, since anyone can send a token that names an unknown key.
const PAUSE: Duration = Duration::from_secs(5);
const MOST_KEYS: usize = 64;

pub(super) struct Key {
    published: Jwk,
    /// The one algorithm that it is published for, if it says.
    algorithm: Option<Algorithm>,
    pub decoding: DecodingKey,
}

pub(super) struct KeySet {
    keys: Vec<Arc<Key>>,
    asked_at: Instant,
}

struct Attempt {
    ended_at: Instant,
    has_failed: bool,
}

pub(super) struct Keys {
    pub web: Web,
    issuer: String,
    url: Option<Url>,
    life: Duration,
    held: RwLock<Option<Arc<KeySet>>>,
    /// Locked for as long as a fetch lasts.
    last: Arc<Mutex<Option<Attempt>>>,
}

impl Key {
    /// `None` for a key that is not for signatures, or of a kind that Remit does not know.
    fn new(published: Value) -> Option<Self> {
        let algorithm = published.get("alg").map(Algorithm::deserialize).transpose().ok()?;
        let published = Jwk::deserialize(published).ok()?;
        let (purpose, operations) = (&published.common.public_key_use, &published.common.key_operations);
        let verifies = purpose.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature)
            && operations.as_ref().is_none_or(|all| all.contains(&KeyOperations::Verify));
        let decoding = DecodingKey::from_jwk(&published).ok().filter(|_| verifies)?;
        (decoding.family() != AlgorithmFamily::Hmac).then_some(Self { published, algorithm, decoding })
    }

    pub fn suits(&self, algorithm: Algorithm) -> bool {
        let on_curve = |curve: &EllipticCurve| {
            matches!(
                (curve, algorithm),
                (EllipticCurve::P256, Algorithm::ES256)
                    | (EllipticCurve::P384, Algorithm::ES384)
                    | (EllipticCurve::Ed25519, Algorithm::EdDSA)
            )
        };
        let is_of_its_kind = match &self.published.algorithm {
            AlgorithmParameters::RSA(_) => algorithm.family() == AlgorithmFamily::Rsa,
            AlgorithmParameters::EllipticCurve(key) => on_curve(&key.curve),
            AlgorithmParameters::OctetKeyPair(key) => on_curve(&key.curve),
            _ => false,
        };
        is_of_its_kind && self.algorithm.is_none_or(|only| only == algorithm)
    }
}

impl KeySet {
    /// Only `kid` is read. A key that a token brings or points at is the sender's own.
    pub fn named_by(&self, header: &Header) -> impl Iterator<Item = &Arc<Key>> {
        self.keys.iter().filter(|key| header.kid.is_none() || key.published.common.key_id == header.kid)
    }

    pub fn has(&self, key: &Key) -> bool {
        self.keys.iter().any(|own| own.published == key.published)
    }
}

impl Keys {
    /// Nothing is fetched until a token comes, so a provider that is down does not stop start-up.
    pub fn new(web: Web, issuer: String, url: Option<Url>, life: Duration) -> Arc<Self> {
        Arc::new(Self { web, issuer, url, life, held: RwLock::default(), last: Arc::default() })
    }

    /// Keys within their life. If those in hand do not serve, ones that were asked for after this call began.
    pub async fn get(self: &Arc<Self>, serves: impl Fn(&KeySet) -> bool) -> Result<Arc<KeySet>, Refusal> {
        let began = Instant::now();
        let in_hand = || {
            let is_good = |set: &KeySet| set.asked_at.elapsed() < self.life && serves(set);
            self.held.read().clone().filter(|set| set.asked_at > began || is_good(set))
        };
        if let Some(set) = in_hand() {
            // Ahead of time, so that no call waits and a short outage goes unnoticed.
            if set.asked_at.elapsed() > self.life / 2
                && let Ok(last) = Arc::clone(&self.last).try_lock_owned()
                && !self.has_just_failed(last.as_ref())
            {
                tokio::spawn(Arc::clone(self).refresh(last));
            }
            return Ok(set);
        }
        let last = Arc::clone(&self.last).lock_owned().await;
        if let Some(set) = in_hand() {
            return Ok(set);
        }
        if self.has_just_failed(last.as_ref()) {
            return Err(Refusal::Unavailable);
        }
        // Spawned, so that a caller who hangs up does not cancel what others wait for.
        tokio::spawn(Arc::clone(self).refresh(last)).await.ok().flatten().ok_or(Refusal::Unavailable)
    }

    fn pause(&self) -> Duration {
        PAUSE.min(self.life / 2)
    }

    fn has_just_failed(&self, last: Option<&Attempt>) -> bool {
        last.is_some_and(|last| last.has_failed && last.ended_at.elapsed() < self.pause())
    }

    async fn refresh(self: Arc<Self>, mut last: OwnedMutexGuard<Option<Attempt>>) -> Option<Arc<KeySet>> {
        // Waiting, where refusing would turn away the first token of a new key.
        if let Some(last) = &*last {
            tokio::time::sleep_until(last.ended_at + self.pause()).await;
        }
        let asked_at = Instant::now();
        let fetched = self.fetch().await;
        *last = Some(Attempt { ended_at: Instant::now(), has_failed: fetched.is_err() });
        let keys = fetched.inspect_err(|why| tracing::warn!("cannot get the keys of {}: {why}", self.issuer));
        let set = Arc::new(KeySet { keys: keys.ok()?, asked_at });
        *self.held.write() = Some(Arc::clone(&set));
        Some(set)
    }

    async fn fetch(&self) -> Result<Vec<Arc<Key>>, String> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }
        let url = match &self.url {
            Some(url) => url.clone(),
            None => {
                let server = discovery::server(&self.web, &self.issuer).await.map_err(|why| why.0)?;
                let named = server.jwks_uri.and_then(|url| Url::parse(&url).ok());
                named.ok_or("its metadata names no keys; set `jwks`")?
            }
        };
        let Published { keys } = self.web.get(&url).await.map_err(|error| error.to_string())?;
        if keys.len() > MOST_KEYS {
            return Err(format!("it publishes more than the limit of {MOST_KEYS}"));
        }
        Ok(keys.into_iter().filter_map(Key::new).map(Arc::new).collect())
    }
}
