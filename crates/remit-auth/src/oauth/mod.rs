//! Remit as an OAuth client.

pub mod challenge;
pub(crate) mod discovery;
pub(crate) mod login;
pub(crate) mod stored;
pub(crate) mod token;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};

use crate::Unavailable;

/// PKCE's `S256` (RFC 7636).
pub(crate) fn code_challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))
}

pub(crate) fn problem(text: &str) -> Unavailable {
    Unavailable(text.to_owned())
}
