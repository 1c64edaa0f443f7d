//! Hosts and addresses as the operator lists them, and as a URL gives them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use super::{AddressClass, Failure, classify};

/// Scheme, host and port, in normal form: every spelling of an IP address is that address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub(super) is_tls: bool,
    pub(super) host: Host,
    pub(super) port: u16,
}

impl Origin {
    /// Refuses all but `http` and `https`, and a URL with a user name or password.
    pub fn of(url: &Url) -> Result<Self, Failure> {
        let is_plain = url.username().is_empty() && url.password().is_none();
        match (url.scheme(), url.host(), url.port_or_known_default()) {
            (scheme @ ("http" | "https"), Some(host), Some(port @ 1..)) if is_plain => {
                Ok(Self { is_tls: scheme == "https", host: host.to_owned(), port })
            }
            _ => Err(Failure::BadUrl),
        }
    }

    pub(super) fn literal(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(IpAddr::V6(address).to_canonical()),
        }
    }

    /// The host, with its port if that is not the usual one.
    pub fn authority(&self) -> String {
        match (self.is_tls, self.port) {
            (true, 443) | (false, 80) => self.host.to_string(),
            (_, port) => format!("{}:{port}", self.host),
        }
    }

    /// Whether it is `other`, or `other` moved from port 80 to TLS.
    pub(super) fn is_or_secures(&self, other: &Self) -> bool {
        let is_upgrade = (other.is_tls, other.port, self.is_tls, self.port) == (false, 80, true, 443);
        self == other || (is_upgrade && self.host == other.host)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}://{}", if self.is_tls { "https" } else { "http" }, self.authority())
    }
}

/// A host that may be reached: `docs.example`, `*.docs.example` for all beneath it, or `docs.example:8443`.
/// These allow only HTTPS. For plain HTTP, write `http://docs.example`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct HostPattern {
    pub(super) origin: Origin,
    is_wildcard: bool,
}

impl HostPattern {
    pub(super) fn covers(&self, origin: &Origin) -> bool {
        let is_host = match (&self.origin.host, &origin.host) {
            (Host::Domain(parent), Host::Domain(name)) if self.is_wildcard => {
                name.strip_suffix(parent.as_str()).is_some_and(|rest| rest.len() > 1 && rest.ends_with('.'))
            }
            (listed, host) => listed == host,
        };
        is_host && (self.origin.is_tls, self.origin.port) == (origin.is_tls, origin.port)
    }

    /// As `[readers] sites` would list it.
    pub fn site(&self) -> String {
        format!("{}{}", if self.is_wildcard { "*." } else { "" }, self.origin.authority())
    }
}

/// Exactly that origin.
impl From<Origin> for HostPattern {
    fn from(origin: Origin) -> Self {
        Self { origin, is_wildcard: false }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || {
            let forms = "`docs.example`, `*.docs.example`, `docs.example:8443` or `http://docs.example`";
            format!("this is no host: write it like {forms}, with no path or user name")
        };
        let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let (is_wildcard, rest) = rest.strip_prefix("*.").map_or((false, rest), |parent| (true, parent));
        if rest.starts_with('.') || rest.contains(|c: char| "*/\\?#@%,".contains(c) || c.is_whitespace()) {
            return Err(invalid());
        }
        let url = Url::parse(&format!("{scheme}://{rest}")).ok();
        let origin = url.and_then(|url| Origin::of(&url).ok());
        let origin = origin.filter(|origin| !is_wildcard || origin.literal().is_none());
        Ok(Self { origin: origin.ok_or_else(invalid)?, is_wildcard })
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.origin.is_tls { "" } else { "http://" }, self.site())
    }
}

/// A private or otherwise special address that a listed host may have: `10.0.0.5` or `10.1.0.0/16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct AddressRange(IpNet);

impl AddressRange {
    /// Every address but the metadata ones, which no range opens.
    pub fn anywhere() -> Vec<Self> {
        ["0.0.0.0/0", "::/0"].into_iter().flat_map(str::parse).collect()
    }

    /// A range never opens a metadata address, since its author hardly meant that.
    pub(super) fn opens(&self, address: IpAddr) -> bool {
        let is_single = self.0.prefix_len() == self.0.max_prefix_len();
        self.0.contains(&address) && (is_single || classify(address) != AddressClass::Metadata)
    }
}

impl FromStr for AddressRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || format!("`{text}` is no address: write it like `10.0.0.5` or `10.1.0.0/16`");
        let (address, length) = text.split_once('/').map_or((text, None), |(a, length)| (a, Some(length)));
        let address = address.parse::<IpAddr>().map_err(|_| invalid())?;
        let Some(length) = length else { return Ok(Self(address.to_canonical().into())) };
        let range = length.parse().ok().and_then(|length| IpNet::new(address, length).ok());
        range.filter(|range| range.network() == address).map(Self).ok_or_else(invalid)
    }
}

impl TryFrom<String> for AddressRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
