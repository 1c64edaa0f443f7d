//! Credentials in memory. Callers that want the same one share one fetch.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use remit_core::{Millis, digest};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use crate::{Unavailable, now};

const MOST_KEPT: usize = 10_000;
/// How long a failure stands, and how soon a replacement is replaced, so that no source is hammered.
const PAUSE: Millis = 1000;

/// A credential, and until when it may be used without asking again.
pub(crate) struct Fresh {
    pub value: SecretString,
    pub until: Millis,
}

impl Fresh {
    pub fn lasting(value: SecretString, life: Duration) -> Self {
        Self { value, until: now().saturating_add(life.as_millis().try_into().unwrap_or(Millis::MAX)) }
    }
}

struct Kept {
    outcome: Result<SecretString, Unavailable>,
    until: Millis,
    /// Until then it is given even to a caller whose upstream has rejected it.
    settled_until: Millis,
}

type Slot = Arc<Mutex<Option<Kept>>>;

#[derive(Default)]
pub(crate) struct Cache(parking_lot::Mutex<HashMap<String, Slot>>);

pub(crate) fn key(parts: &[&str]) -> String {
    digest(&parts.iter().map(|part| part.as_bytes()).collect::<Vec<_>>())
}

pub(crate) fn is_among(value: &str, rejected: &[SecretString]) -> bool {
    rejected.iter().any(|other| other.expose_secret() == value)
}

impl Cache {
    /// A fetch runs to its end though its caller leaves, since it may spend a refresh token.
    pub async fn get<F>(
        &self,
        key: String,
        rejected: &[SecretString],
        fetch: impl FnOnce() -> F,
    ) -> Result<SecretString, Unavailable>
    where
        F: Future<Output = Result<Fresh, Unavailable>> + Send + 'static,
    {
        let mut slot = self.slot(key)?.lock_owned().await;
        if let Some(kept) = slot.as_ref().filter(|kept| now() < kept.until) {
            let is_rejected =
                kept.outcome.as_ref().is_ok_and(|value| is_among(value.expose_secret(), rejected));
            if !is_rejected || now() < kept.settled_until {
                return kept.outcome.clone();
            }
        }
        let (fetching, is_renewal) = (fetch(), !rejected.is_empty());
        let fetched = tokio::spawn(async move {
            let (outcome, until) = match fetching.await {
                Ok(Fresh { value, until }) => (Ok(value), until),
                Err(why) => {
                    // The caller reports only the 401.
                    if is_renewal {
                        tracing::warn!("a rejected credential was not renewed: {why}");
                    }
                    (Err(why), now() + PAUSE)
                }
            };
            *slot = Some(Kept {
                outcome: outcome.clone(),
                until,
                settled_until: if is_renewal { now() + PAUSE } else { 0 },
            });
            outcome
        });
        fetched.await.unwrap_or_else(|_| Err(Unavailable("Remit is stopping".into())))
    }

    fn slot(&self, key: String) -> Result<Slot, Unavailable> {
        let mut slots = self.0.lock();
        if slots.len() >= MOST_KEPT && !slots.contains_key(&key) {
            slots.retain(|_, slot| Arc::strong_count(slot) > 1);
            if slots.len() >= MOST_KEPT {
                return Err(Unavailable(format!(
                    "the limit of {MOST_KEPT} credentials being fetched is reached"
                )));
            }
        }
        Ok(Arc::clone(slots.entry(key).or_default()))
    }
}
