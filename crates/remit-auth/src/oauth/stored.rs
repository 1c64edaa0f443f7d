//! Tokens that all processes share. Only the one that holds a row's lease renews them.

use std::time::Duration;

use remit_core::Millis;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::login::Grant;
use super::token::{Failure, Tokens};
use crate::cache::{Fresh, is_among};
use crate::sealed::{Opened, Row};
use crate::{Broker, Unavailable, now};

/// Longer than a renewal can take, with its retries.
const LEASE: Millis = 45_000;
const POLL: Duration = Duration::from_millis(50);
/// How soon a process notices a login or a logout in another.
const NOTICE: Millis = 1000;
/// Of storing a renewed token, a second apart.
const MOST_TRIES: usize = 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub tokens: Option<Tokens>,
    /// How a login is renewed.
    pub grant: Option<Grant>,
    pub leased_until: Millis,
}

pub(crate) trait Renewal: Sync {
    /// Why `stored` cannot be renewed, if so.
    fn obstacle(&self, stored: &Stored) -> Option<Unavailable>;

    fn renew(&self, stored: &Stored) -> impl Future<Output = Result<Tokens, Failure>> + Send;
}

pub(crate) struct Shared<'a> {
    pub broker: &'a Broker,
    pub row: Row,
}

impl Shared<'_> {
    pub async fn token(
        &self,
        rejected: &[SecretString],
        renewal: &impl Renewal,
    ) -> Result<Fresh, Unavailable> {
        let fresh = |tokens: &Tokens| Fresh {
            value: tokens.access.as_str().into(),
            until: tokens.expires_at.min(now() + NOTICE),
        };
        let patience = now() + 2 * LEASE;
        while now() < patience {
            let (version, stored) = self.read().await?;
            let usable = || {
                stored.tokens.as_ref().filter(|it| now() < it.expires_at && !is_among(&it.access, rejected))
            };
            let is_leased = now() < stored.leased_until;
            if let Some(tokens) = usable().filter(|tokens| now() < tokens.renew_at || is_leased) {
                return Ok(fresh(tokens));
            }
            if let Some(obstacle) = renewal.obstacle(&stored) {
                return usable().map(fresh).ok_or(obstacle);
            }
            if is_leased {
                sleep(POLL).await;
                continue;
            }
            let leased = Stored { leased_until: now() + LEASE, ..stored.clone() };
            if self.broker.sealed.put(&self.row, version, &leased).await?.is_none() {
                continue;
            }
            match renewal.renew(&stored).await {
                Ok(tokens) if self.settle(&leased, Some(tokens.clone())).await? => return Ok(fresh(&tokens)),
                // Somebody logged in or out meanwhile.
                Ok(_) => {}
                Err(Failure::Refused("invalid_grant" | "bad_refresh_token")) if stored.grant.is_some() => {
                    let spent = stored.tokens.clone().map(|tokens| Tokens { refresh: None, ..tokens });
                    self.settle(&leased, spent).await?;
                }
                Err(failure) => {
                    self.settle(&leased, stored.tokens.clone()).await?;
                    return usable().map(fresh).ok_or_else(|| failure.into());
                }
            }
        }
        Err(Unavailable("another process is still renewing its token".into()))
    }

    /// A row that does not open counts as empty.
    pub async fn read(&self) -> Result<(Option<i64>, Stored), Unavailable> {
        let Some(Opened { version, value }) = self.broker.sealed.get::<Stored>(&self.row).await? else {
            return Ok((None, Stored::default()));
        };
        let stored = value.unwrap_or_default();
        stored.tokens.iter().for_each(Tokens::hold);
        Ok((Some(version), stored))
    }

    /// Ends the lease, unless the row has other tokens by now. The lease may have lapsed, but a refresh
    /// token that has rotated is the only one that works, so it is stored all the same.
    async fn settle(&self, leased: &Stored, tokens: Option<Tokens>) -> Result<bool, Unavailable> {
        let settled = Stored { tokens, grant: leased.grant.clone(), leased_until: 0 };
        let attempt = || async {
            let (version, current) = self.read().await?;
            if version.is_none() || current.tokens != leased.tokens {
                return Ok(Some(false));
            }
            Ok::<_, Unavailable>(self.broker.sealed.put(&self.row, version, &settled).await?.map(|_| true))
        };
        for _ in 0..MOST_TRIES {
            match attempt().await {
                Ok(Some(is_stored)) => return Ok(is_stored),
                Ok(None) => {}
                Err(_) => sleep(Duration::from_secs(1)).await,
            }
        }
        Err(Unavailable("its renewed token could not be stored".into()))
    }
}
