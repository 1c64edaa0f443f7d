//! Sign-in with OIDC, and the credentials that Remit holds for upstreams.

pub mod jwt;
mod root_key;
pub mod web;

pub use root_key::{KEY_FILE, RootKey};
