//! The handle through which text and JSON are scrubbed.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use remit_json::{Json, Limits};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use secrecy::{ExposeSecret, SecretString};

use crate::find::{self, Finding};
use crate::held::Held;
use crate::mask::{self, Edit};
use crate::{Masking, Stream};

/// Finds secrets and personal data, and masks them. Clones share what is held.
#[derive(Clone)]
pub struct Scrubber {
    held: Arc<RwLock<Held>>,
    key: hmac::Key,
}

/// Masking would have broken the JSON, as when a held secret is itself a piece of JSON.
#[derive(Debug, thiserror::Error)]
#[error("a secret could not be masked without breaking the JSON around it")]
pub struct Unmaskable;

/// The process's scrubber until it has its key. Its digests compare with nothing outside the process.
static UNKEYED: LazyLock<Scrubber> = LazyLock::new(|| {
    let mut key = [0; 32];
    // With no randomness nothing else in the process works either, and masks still hide their values.
    _ = SystemRandom::new().fill(&mut key);
    Scrubber::new(&key)
});
static KEYED: OnceLock<Scrubber> = OnceLock::new();

impl Scrubber {
    /// The one that a gateway uses. It is the process's because the log is: a secret that any part has
    /// read must be unknown to no other.
    pub fn of_process() -> &'static Self {
        KEYED.get().unwrap_or(&UNKEYED)
    }

    /// Only the first call counts, so that a mask which has been shown keeps its meaning.
    pub fn key_the_process(digest_key: &[u8]) {
        KEYED.get_or_init(|| UNKEYED.with_key(digest_key));
    }

    /// Two scrubbers with one `digest_key` give one value the same mask.
    pub fn new(digest_key: &[u8]) -> Self {
        Self { held: Arc::default(), key: hmac::Key::new(hmac::HMAC_SHA256, digest_key) }
    }

    /// A scrubber that shares what this one holds, and makes its digests with another key.
    #[must_use]
    pub fn with_key(&self, digest_key: &[u8]) -> Self {
        Self { held: Arc::clone(&self.held), ..Self::new(digest_key) }
    }

    /// Masks `secret` from now on, in each of its encodings. One that is shorter than
    /// [`SHORTEST_SECRET`](crate::SHORTEST_SECRET) is not held, since ordinary text is full of it.
    pub fn hold(&self, secret: &SecretString) {
        self.hold_until(secret, None);
    }

    /// As [`Scrubber::hold`], for a token that expires. Holding it again never shortens its time.
    pub fn hold_for(&self, secret: &SecretString, time: Duration) {
        self.hold_until(secret, Instant::now().checked_add(time));
    }

    fn hold_until(&self, secret: &SecretString, until: Option<Instant>) {
        self.held.write().unwrap_or_else(PoisonError::into_inner).add(secret.expose_secret().trim(), until);
    }

    pub(crate) fn held(&self) -> RwLockReadGuard<'_, Held> {
        self.held.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// What would be masked, in order and without overlaps. The text may be JSON as it was written.
    pub fn find(&self, text: impl AsRef<[u8]>, masking: Masking) -> Vec<Finding> {
        find::all(text.as_ref(), &self.held(), masking)
    }

    pub(crate) fn edits(&self, text: &[u8], masking: Masking) -> Vec<Edit> {
        mask::edits(text, self.find(text, masking), &self.key)
    }

    /// The text with masks in it. JSON within it stays valid, at any depth of quoting.
    pub fn text<'a>(&self, text: &'a str, masking: Masking) -> Cow<'a, str> {
        match self.bytes(text.as_bytes(), masking) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(
                String::from_utf8(masked)
                    .unwrap_or_else(|odd| String::from_utf8_lossy(odd.as_bytes()).into()),
            ),
        }
    }

    /// As [`Scrubber::text`], in place.
    pub fn mask(&self, text: &mut String, masking: Masking) {
        if let Cow::Owned(masked) = self.text(text, masking) {
            *text = masked;
        }
    }

    /// As [`Scrubber::text`], for output that need not be UTF-8.
    pub fn bytes<'a>(&self, bytes: &'a [u8], masking: Masking) -> Cow<'a, [u8]> {
        match self.edits(bytes, masking).as_slice() {
            [] => Cow::Borrowed(bytes),
            edits => Cow::Owned(mask::apply(bytes, edits)),
        }
    }

    /// The value with masks in it, or `None` if it needs none. All else keeps its bytes. A number that
    /// is masked becomes a string.
    pub fn json(&self, json: &Json, masking: Masking) -> Result<Option<Json>, Unmaskable> {
        match self.bytes(json.raw().as_bytes(), masking) {
            Cow::Borrowed(_) => Ok(None),
            Cow::Owned(masked) => Json::parse(masked, Limits::OWN).map(Some).map_err(|_| Unmaskable),
        }
    }

    /// For output that comes in pieces, which may end in the middle of a secret.
    pub fn stream(&self, masking: Masking) -> Stream {
        Stream::new(self.clone(), masking)
    }
}

impl fmt::Debug for Scrubber {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Scrubber").finish_non_exhaustive()
    }
}
