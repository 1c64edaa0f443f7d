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
use crate::{Caller, Identity, Purpose, RootKey, Unavailable, now};

const MOST_SIGNED_IN: usize = 100_000;

pub struct Broker {
    pub(crate) sealed: Sealed,
    signer: OnceCell<Signer>,
    signed_in: Mutex<HashMap<Identity, TokensByTask>>,
}

type TokensByTask = HashMap<String, (SecretString, Millis)>;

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
    /// token endpoint of an exchange that has `subject = "user"`, for the calls of `task`.
    pub fn signed_in(&self, identity: Identity, task: &str, token: SecretString, expires_at: Millis) {
        hold_token(token.expose_secret(), expires_at);
        let mut users = self.signed_in.lock();
        if users.len() >= MOST_SIGNED_IN && !users.contains_key(&identity) {
            // Each of them brings the token again with the next request.
            users.clear();
        }
        let tokens = users.entry(identity).or_default();
        tokens.retain(|_, (_, expires_at)| now() < *expires_at);
        tokens.insert(task.to_owned(), (token, expires_at));
    }

    /// A host's task, or another client's, may be for a user of the same name, and has not shown this token.
    pub(crate) fn token_of(&self, Caller { identity, purpose }: &Caller) -> Option<SecretString> {
        let users = self.signed_in.lock();
        let tokens = users.get(identity)?;
        let token = match purpose {
            Purpose::Call { task, .. } => tokens.get(task),
            Purpose::Listing | Purpose::Session => tokens.values().max_by_key(|(_, expires_at)| expires_at),
        };
        token.filter(|(_, expires_at)| now() < *expires_at).map(|(token, _)| token.clone())
    }

    pub(crate) async fn signer(&self) -> Result<&Signer, Unavailable> {
        self.signer.get_or_try_init(|| Signer::load(&self.sealed)).await
    }
}
