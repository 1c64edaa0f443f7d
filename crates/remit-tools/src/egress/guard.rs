//! From an origin to a socket: check the host, resolve once, check each address, and dial those very addresses.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use url::Host;

use super::{AddressClass, AddressRange, Failure, HostPattern, Origin, Resolver, SystemResolver, classify};

/// For the look-up and the connection together.
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long one address is tried alone before the next joins in (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const MOST_ADDRESSES: usize = 16;

/// What may be reached. It is cheap to clone.
#[derive(Clone)]
pub struct Guard {
    hosts: Arc<[HostPattern]>,
    addresses: Arc<[AddressRange]>,
    resolver: Arc<dyn Resolver>,
}

/// How far one request may go.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope<'a> {
    /// An origin that a person approved, though it is not listed.
    pub approved: Option<&'a Origin>,
    /// A public server redirected it, and must not steer it into the operator's network.
    pub is_public_only: bool,
}

/// Only [`Guard::connect`] makes one.
struct Checked(SocketAddr);

impl Guard {
    /// Only `hosts` can be reached, and only at public addresses or at `addresses`. A host that is listed
    /// as an IP address, or as `localhost`, needs no entry in `addresses`.
    pub fn new(hosts: &[HostPattern], addresses: &[AddressRange]) -> Self {
        Self { hosts: hosts.into(), addresses: addresses.into(), resolver: Arc::new(SystemResolver) }
    }

    #[must_use]
    pub fn with_resolver(self, resolver: Arc<dyn Resolver>) -> Self {
        Self { resolver, ..self }
    }

    pub fn lists(&self, origin: &Origin) -> bool {
        self.hosts.iter().any(|host| host.covers(origin))
    }

    /// Whether `origin` may be reached at `address`. A host that is not listed must be public.
    pub fn allows_address(&self, origin: &Origin, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let is_the_host =
            origin.literal() == Some(address) || (is_localhost(origin) && address.is_loopback());
        let is_listed = || is_the_host || self.addresses.iter().any(|range| range.opens(address));
        classify(address) == AddressClass::Public || (self.lists(origin) && is_listed())
    }

    /// Whether it is plain, with no look-up, that no approval could make `origin` reachable.
    pub fn rules_out(&self, origin: &Origin) -> bool {
        match origin.literal() {
            Some(address) => !self.allows_address(origin, address),
            None => is_localhost(origin) && !self.lists(origin),
        }
    }

    /// Whether it can reach any address that is not public.
    pub fn reaches_inside(&self) -> bool {
        let is_inside = |origin: &Origin| {
            is_localhost(origin)
                || origin.literal().is_some_and(|address| classify(address) != AddressClass::Public)
        };
        !self.addresses.is_empty() || self.hosts.iter().any(|host| is_inside(&host.origin))
    }

    pub fn hosts(&self) -> &[HostPattern] {
        &self.hosts
    }

    pub(super) fn admits(&self, origin: &Origin, scope: Scope<'_>) -> bool {
        self.lists(origin) || scope.approved.is_some_and(|approved| origin.is_or_secures(approved))
    }

    /// Also says whether the address that answered is public.
    pub(super) async fn connect(
        &self,
        origin: &Origin,
        scope: Scope<'_>,
    ) -> Result<(TcpStream, bool), Failure> {
        // Before the look-up, which would itself carry the name to an outsider.
        if !self.admits(origin, scope) {
            return Err(Failure::UnlistedHost);
        }
        let connecting = async { dial(self.check(origin, scope).await?).await };
        timeout(CONNECT_TIME, connecting).await.map_err(|_| Failure::TimedOut(CONNECT_TIME))?
    }

    async fn check(&self, origin: &Origin, scope: Scope<'_>) -> Result<Vec<Checked>, Failure> {
        let found = match &origin.host {
            Host::Domain(name) => self.resolver.resolve(name).await.unwrap_or_default(),
            Host::Ipv4(_) | Host::Ipv6(_) => origin.literal().into_iter().collect(),
        };
        if found.is_empty() {
            return Err(Failure::NoSuchHost);
        }
        let checked: Vec<_> = found
            .into_iter()
            .filter(|address| self.allows_address(origin, *address))
            .filter(|address| !scope.is_public_only || classify(*address) == AddressClass::Public)
            .map(|address| Checked(SocketAddr::new(address.to_canonical(), origin.port)))
            .take(MOST_ADDRESSES)
            .collect();
        if checked.is_empty() { Err(Failure::SpecialAddress) } else { Ok(checked) }
    }
}

/// RFC 6761 reserves these names for loopback.
fn is_localhost(origin: &Origin) -> bool {
    matches!(&origin.host, Host::Domain(name) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost"))
}

/// `addresses` is not empty.
async fn dial(addresses: Vec<Checked>) -> Result<(TcpStream, bool), Failure> {
    let attempts = addresses.into_iter().zip(0..).map(|(Checked(address), turn)| {
        Box::pin(async move {
            if turn > 0 {
                sleep(HEAD_START * turn).await;
            }
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok::<_, io::Error>((stream, classify(address.ip()) == AddressClass::Public))
        })
    });
    select_ok(attempts).await.map(|(first, _)| first).map_err(|error| Failure::Unreachable(error.kind()))
}
