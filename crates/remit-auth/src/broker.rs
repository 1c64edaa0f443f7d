//! What the credentials of all upstreams share while Remit runs.

use std::collections::HashMap;
use std::sync::Arc;

use jsonwebtoken::jwk::JwkSet;
use parking_lot::Mutex;
use remit_core::Millis;
use remit_store::Store;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

use crate::held::hold_token;
use crate::sealed::Sealed;
use crate::signer::Signer;
use crate::{Identity, RootKey, Unavailable, now};

const MOST_SIGNED_IN: usize = 100_000;

pub struct Broker {
    pub(crate) sealed: Sealed,
    signer: OnceCell<Signer>,
    signed_in: Mutex<HashMap<Identity, (SecretString, Millis)>>,
}

impl Broker {
    pub fn new(store: Store, root: RootKey) -> Arc<Self> {
        Arc::new(Self {
            sealed: Sealed::new(store, root),
            signer: OnceCell::new(),
            signed_in: Mutex::default(),
        })
    }

    /// What upstreams check Remit's JWTs with.
    pub async fn public_keys(&self) -> Result<JwkSet, Unavailable> {
        Ok(self.signer().await?.public_keys())
    }

    /// Keeps a user's own verified token, in memory alone. It goes to no upstream, and only to the
    /// token endpoint of an exchange that has `subject = "user"`.
    pub fn signed_in(&self, identity: Identity, token: SecretString, expires_at: Millis) {
        hold_token(token.expose_secret(), expires_at);
        let mut users = self.signed_in.lock();
        if users.len() >= MOST_SIGNED_IN && !users.contains_key(&identity) {
            // Each of them brings the token again with the next request.
            users.clear();
        }
        users.insert(identity, (token, expires_at));
    }

    pub(crate) fn token_of(&self, identity: &Identity) -> Option<SecretString> {
        let users = self.signed_in.lock();
        users.get(identity).filter(|(_, expires_at)| now() < *expires_at).map(|(token, _)| token.clone())
    }

    pub(crate) async fn signer(&self) -> Result<&Signer, Unavailable> {
        self.signer.get_or_try_init(|| Signer::load(&self.sealed)).await
    }
}
