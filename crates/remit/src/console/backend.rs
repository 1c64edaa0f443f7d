//! What stands behind the console: a running gateway, or only its store.

use std::collections::HashMap;
use std::sync::Arc;

use remit_gateway::{Approver, Config, Error, Gateway, Resolution, Review, Shown, Verdict};
use tokio::sync::Mutex;

pub enum Backend {
    Gateway(Gateway),
    Store {
        review: Review,
        /// The sessions' tokens, by the cookies that stand for them. Once this process has ended, anything
        /// may take its port and hear from an open page, so a cookie must be worth nothing by then.
        tokens: Mutex<HashMap<String, String>>,
    },
}

impl Backend {
    pub fn on_store(review: Review) -> Self {
        Self::Store { review, tokens: Mutex::default() }
    }

    pub(super) fn gateway(&self) -> Option<&Gateway> {
        match self {
            Self::Gateway(gateway) => Some(gateway),
            Self::Store { .. } => None,
        }
    }

    pub(super) fn config(&self) -> Option<Arc<Config>> {
        self.gateway().map(Gateway::config)
    }

    pub(super) fn review(&self) -> Review {
        match self {
            Self::Gateway(gateway) => gateway.review(),
            Self::Store { review, .. } => review.clone(),
        }
    }

    pub(super) async fn cookie_for(&self, token: String) -> String {
        let Self::Store { tokens, .. } = self else { return token };
        let cookie = super::site::new_secret();
        tokens.lock().await.insert(cookie.clone(), token);
        cookie
    }

    pub(super) async fn token_of(&self, cookie: &str) -> Option<String> {
        match self {
            Self::Gateway(_) => Some(cookie.to_owned()),
            Self::Store { tokens, .. } => tokens.lock().await.get(cookie).cloned(),
        }
    }

    pub(super) async fn answer(
        &self,
        by: &Approver,
        verdict: Verdict,
        batch: Vec<Shown>,
    ) -> Result<(), Error> {
        match self {
            Self::Gateway(gateway) => gateway.answer_all(by, verdict, batch).await.map(drop),
            Self::Store { review, .. } => review.answer_all(by, verdict, &batch).await,
        }
    }

    pub(super) async fn resolve(&self, by: &Approver, shown: Shown, found: Resolution) -> Result<(), Error> {
        match self {
            Self::Gateway(gateway) => gateway.resolve(by, shown, found).await.map(drop),
            Self::Store { review, .. } => review.resolve(by, &shown, found).await.map(drop),
        }
    }
}
