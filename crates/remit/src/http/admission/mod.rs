//! Who gets in. Each connection and request is put on its caller's account.

mod body;
mod strangers;
mod stream;

use std::sync::Arc;

use hyper::header::{CONNECTION, HeaderValue};
use hyper::{Response, StatusCode};
use parking_lot::Mutex;
use remit_budget::{Account, Accounts, Hold, Party, Spent, Tab};
use remit_gateway::Config;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use self::body::Paid;
use self::strangers::{Eviction, Strangers};
pub use self::stream::Watched;
use super::Refusal;

const MOST_CONNECTIONS: u64 = 16_384;
/// A connection's task and first buffers.
const CONNECTION_BYTES: usize = 24 << 10;
const TLS_BYTES: usize = 48 << 10;

pub struct Admission {
    accounts: Accounts,
    strangers: Strangers,
}

/// One connection's place.
pub struct Seat {
    admission: Arc<Admission>,
    /// Its number among the strangers.
    serial: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bytes: usize,
    has_grown: bool,
    /// `None` until it has shown a credential.
    known: Option<Known>,
    /// For the request that is being answered.
    tab: Option<Tab>,
    was_refused: bool,
}

struct Known {
    account: Arc<Account>,
    bytes: Hold,
    _connection: Hold,
}

pub fn accounts(config: &Config, connections: usize) -> Accounts {
    let (bytes_in_flight, tenant_rate) = config.limits.shared();
    Accounts::new(remit_budget::Limits { bytes_in_flight, connections, tenant_rate })
}

/// Callers get half of the descriptors. The rest are for strangers, upstreams and the store.
fn most_connections() -> usize {
    const WANTED: u64 = 2 * MOST_CONNECTIONS;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let [now, most] = [current, maximum].map(|limit| limit.unwrap_or(WANTED).min(WANTED));
    let is_raised =
        now < most && setrlimit(Resource::Nofile, Rlimit { current: Some(most), maximum }).is_ok();
    (if is_raised { most } else { now } / 2) as usize
}

impl From<Spent> for Refusal {
    fn from(spent: Spent) -> Self {
        Self(StatusCode::TOO_MANY_REQUESTS, spent.to_string())
    }
}

impl Admission {
    pub fn new(config: &Config) -> Arc<Self> {
        let connections = most_connections();
        Arc::new(Self { accounts: accounts(config, connections), strangers: Strangers::new(connections / 2) })
    }

    pub fn seat(self: &Arc<Self>, is_tls: bool) -> (Arc<Seat>, Eviction) {
        let bytes = CONNECTION_BYTES + if is_tls { TLS_BYTES } else { 0 };
        let (serial, eviction) = self.strangers.add(bytes);
        let state = Mutex::new(State { bytes, ..State::default() });
        (Arc::new(Seat { admission: Arc::clone(self), serial, state }), eviction)
    }
}

impl Seat {
    /// Waits for the caller's turn, and opens the request's tab.
    pub async fn admit(&self, party: Party<'_>) -> Result<Option<Tab>, Spent> {
        if party == Party::Strangers {
            return Ok(None);
        }
        let account = self.account_of(party)?;
        account.turn().await?;
        Ok(Some(self.state.lock().tab.insert(Tab::open(account)?).clone()))
    }

    /// Pays for a reply that is larger than all that was read for it, such as a list.
    pub fn cover(&self, bytes: usize) -> Result<(), Spent> {
        self.state.lock().tab.as_ref().map_or(Ok(()), |tab| tab.cover(bytes))
    }

    /// Ends a request. The tab, if it had one, must be kept until the response is written.
    pub async fn dismiss<B>(&self, response: &mut Response<B>) -> Option<Tab> {
        let is_refusal = response.status().is_client_error();
        let (tab, has_grown) = {
            let mut state = self.state.lock();
            state.was_refused = is_refusal;
            (state.tab.take(), state.has_grown)
        };
        // An idle connection keeps its buffer at the largest that it ever was.
        if has_grown && self.admission.accounts.is_short() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        if is_refusal && tab.is_none() {
            // Refusals cost time too, and a flood of them is held back like any other.
            _ = Box::pin(self.admission.accounts.of(Party::Strangers).turn()).await;
        }
        tab
    }

    /// Moves the connection to this party's account. Behind a proxy, each request may be another's.
    fn account_of(&self, party: Party<'_>) -> Result<Arc<Account>, Spent> {
        let mut state = self.state.lock();
        if let Some(known) = state.known.as_ref().filter(|known| known.account.party() == party) {
            return Ok(Arc::clone(&known.account));
        }
        let account = self.admission.accounts.of(party);
        let (bytes, _connection) = (account.hold_bytes(state.bytes)?, account.hold_connection()?);
        if state.known.replace(Known { account: Arc::clone(&account), bytes, _connection }).is_none() {
            self.admission.strangers.spare(self.serial);
        }
        Ok(account)
    }

    /// Pays for a buffer that has grown.
    fn grow(&self, more: usize) -> Result<(), Spent> {
        let State { bytes, has_grown, known, tab, .. } = &mut *self.state.lock();
        (*bytes, *has_grown) = (*bytes + more, true);
        match known {
            None => self.admission.strangers.grow(self.serial, more),
            // A request that was admitted gets an answer, and not a broken connection.
            Some(known) if tab.is_some() => known.bytes.overdraw(more),
            Some(known) => known.bytes.grow(more)?,
        }
        Ok(())
    }

    fn was_refused(&self) -> bool {
        self.state.lock().was_refused
    }

    /// Counts bytes that were read and thrown away towards the caller's rate.
    fn discarded(&self, before: usize, more: usize) {
        match &self.state.lock().known {
            Some(known) => known.account.spend(before, more),
            None => self.admission.accounts.of(Party::Strangers).spend(before, more),
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if self.state.get_mut().known.is_none() {
            self.admission.strangers.spare(self.serial);
        }
    }
}
