//! A session with an MCP server for each caller who has credentials of their own.
//!
//! A server may tie what it keeps in a session, and even its tools, to whoever opened it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use remit_auth::{Caller, Identity, Purpose, Scope};
use remit_core::{Cause, Definition, Order, Surface, Tier};
use remit_mcp::upstream::{Call, Credentials, Endpoint, Epoch, Error, Options, Upstream};
use remit_tools::Fault;

use super::lending::{Loans, caller};
use super::offered::{REFRESH_EVERY, definitions};
use super::{Answer, Link, Sender};

const IDLE: Duration = Duration::from_secs(600);

pub(super) struct Sessions {
    endpoint: Endpoint,
    options: Options,
    scope: Scope,
    most: usize,
    /// With the time of its last use.
    open: Mutex<HashMap<Identity, (Arc<Session>, Instant)>>,
}

struct Session {
    upstream: Upstream,
    listed: tokio::sync::Mutex<Option<Listed>>,
}

struct Listed {
    epoch: Epoch,
    at: Instant,
    versions: HashMap<(Surface, String), String>,
}

impl Link {
    /// `shared` is Remit's own session, which also serves callers who all have the same credentials.
    pub(super) async fn call_as_sender(
        &self,
        shared: &Upstream,
        mut call: Call<'_>,
        (order, definition): (&Order, Option<&Definition>),
        sender: &Sender<'_>,
        sent: &AtomicBool,
    ) -> Result<Answer, Error> {
        if self.loans.mcp().is_none() {
            return shared.call_tracked(call, sent).await.map(Answer::from);
        }
        let caller = caller(order, sender);
        let headers = self.loans.headers(caller.clone(), order.tier() == Tier::Read);
        // First, so that no session is opened for a caller who has no credential.
        match headers.borrow(&[]).await {
            Ok(_) => {}
            Err(Fault::Refused(why)) => return Ok(Answer::Refused(Cause::Confined.because(why))),
            Err(Fault::Misconfigured(why)) => return Ok(Answer::Misconfigured(why)),
            Err(Fault::NotRun(why) | Fault::Unknown(why)) => return Err(Error::NotSent(why)),
        }
        let own =
            self.sessions.as_ref().map(|sessions| sessions.of(&caller.identity, &self.loans)).transpose()?;
        if let Some(own) = &own {
            call.epoch = Some(own.offers(definition, &self.name).await?);
        }
        let (upstream, headers) =
            (own.as_ref().map_or(shared, |own| &own.upstream), Arc::new(headers) as Arc<dyn Credentials>);
        upstream.call_with(call, Some(&headers), sent).await.map(Answer::from)
    }
}

impl Sessions {
    /// `None` if all callers have the same credentials.
    pub fn start(loans: &Loans, (endpoint, options): (Endpoint, Options)) -> Option<Arc<Self>> {
        let mcp = loans.mcp().filter(|mcp| mcp.scope != Scope::Everyone)?;
        let sessions = Arc::new(Self {
            endpoint,
            options,
            scope: mcp.scope,
            most: mcp.most_sessions,
            open: Mutex::default(),
        });
        tokio::spawn(end_idle(Arc::downgrade(&sessions)));
        Some(sessions)
    }

    fn of(&self, identity: &Identity, loans: &Loans) -> Result<Arc<Session>, Error> {
        let (owner, mut open) = (self.scope.owner(identity), self.open.lock());
        if let Some((session, used)) = open.get_mut(&owner) {
            *used = Instant::now();
            return Ok(Arc::clone(session));
        }
        if open.len() >= self.most {
            let unused = open.iter().filter(|(_, (session, _))| Arc::strong_count(session) == 1);
            let oldest = unused.min_by_key(|(_, (_, used))| *used).map(|(owner, _)| owner.clone());
            open.remove(
                &oldest
                    .ok_or_else(|| Error::NotSent(format!("all {} of its sessions are in use", self.most)))?,
            );
        }
        let headers = loans.headers(Caller { identity: owner.clone(), purpose: Purpose::Session }, true);
        let upstream =
            Upstream::start_with(self.endpoint.clone(), self.options.clone(), Some(Arc::new(headers)));
        let session = Arc::new(Session { upstream: upstream.map_err(Error::NotSent)?, listed: None.into() });
        open.insert(owner, (Arc::clone(&session), Instant::now()));
        Ok(session)
    }

    pub async fn stop(&self) {
        let open = std::mem::take(&mut *self.open.lock());
        join_all(open.values().map(|(session, _)| session.upstream.shutdown())).await;
    }
}

/// A session ends when it is dropped.
async fn end_idle(sessions: Weak<Sessions>) {
    loop {
        tokio::time::sleep(IDLE / 10).await;
        let Some(sessions) = sessions.upgrade() else { return };
        sessions
            .open
            .lock()
            .retain(|_, (session, used)| used.elapsed() < IDLE || Arc::strong_count(session) > 1);
    }
}

impl Session {
    /// The epoch in which this session offers the very definition that was checked.
    async fn offers(&self, checked: Option<&Definition>, name: &str) -> Result<Epoch, Error> {
        let offer = self.upstream.ready().await?;
        let Some(checked) = checked else { return Ok(offer.epoch) };
        let mut listed = self.listed.lock().await;
        if listed
            .as_ref()
            .is_none_or(|listed| listed.epoch != offer.epoch || listed.at.elapsed() > REFRESH_EVERY)
        {
            let offered = definitions(&self.upstream, offer, name).await.map_err(|error| match error {
                Error::Stale => Error::Stale,
                // However the list failed, the call itself has not been sent.
                Error::NotSent(why) | Error::Lost(why) => Error::NotSent(why),
                Error::Rpc(error) => {
                    Error::NotSent(format!("it refused the caller's list with error {}", error.code))
                }
            })?;
            let versions =
                offered.into_iter().map(|(key, definition)| (key, definition.version().to_owned())).collect();
            *listed = Some(Listed { epoch: offer.epoch, at: Instant::now(), versions });
        }
        let key = (checked.surface(), checked.name().to_owned());
        if listed
            .as_ref()
            .and_then(|listed| listed.versions.get(&key))
            .is_none_or(|version| version != checked.version())
        {
            return Err(Error::NotSent(format!(
                "it does not offer this caller the pinned definition of `{}`",
                checked.name()
            )));
        }
        Ok(offer.epoch)
    }
}
