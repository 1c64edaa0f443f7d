//! Sign-in with OIDC, and the credentials that Remit holds for upstreams.
//!
//! [`Secrets`] and each upstream's [`Auth`] come from the configuration, and the [`Broker`] lasts as long
//! as the process. A [`Loan`] joins them for one caller and one call, and is the only way to a value.

mod broker;
mod cache;
mod caller;
mod held;
pub mod jwt;
mod oauth;
mod root_key;
mod sealed;
mod secrets;
pub mod sign_in;
mod signer;
mod upstream;
pub mod web;

use std::time::{SystemTime, UNIX_EPOCH};

pub use broker::Broker;
pub use caller::{Caller, Identity, Purpose, Scope, Unavailable};
pub use oauth::challenge;
pub use oauth::login::{BrowserLogin, DeviceLogin, Login};
use remit_core::Millis;
pub use root_key::{KEY_FILE, RootKey};
pub use secrets::{Route, SecretConfig, Secrets, template};
pub use upstream::{Auth, AuthConfig, Context, Credentials, CredentialsConfig, Loan};

/// The clock by which tokens, tasks and approvals expire.
pub fn now() -> Millis {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis().try_into().unwrap_or(Millis::MAX))
}
