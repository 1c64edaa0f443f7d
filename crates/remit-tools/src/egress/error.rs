//! Why a request gave no response.

use std::time::Duration;
use std::{fmt, io};

use url::Url;

use crate::Fault;

/// Its text holds no credential, no URL and nothing that a server wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    BadUrl,
    BadCredential,
    UnlistedHost,
    SpecialAddress,
    /// In a tunnel: the client began with something other than TLS for the host that it had asked for.
    OtherTlsName,
    RedirectRefused,
    TooManyRedirects(usize),
    TooLarge(usize),
    /// There is no memory for the response just now.
    Spent(remit_budget::Spent),
    TimedOut(Duration),
    NoSuchHost,
    Unreachable(io::ErrorKind),
    Certificate,
    Handshake,
    /// The connection ended early, or what came was not HTTP.
    Broken,
    Undecodable,
}

impl Failure {
    /// Whether a rule stopped it, and not the network or the server.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::BadUrl
            | Self::UnlistedHost
            | Self::SpecialAddress
            | Self::OtherTlsName
            | Self::RedirectRefused
            | Self::TooManyRedirects(_)
            | Self::TooLarge(_) => true,
            Self::BadCredential
            | Self::Spent(_)
            | Self::TimedOut(_)
            | Self::NoSuchHost
            | Self::Unreachable(_)
            | Self::Certificate
            | Self::Handshake
            | Self::Broken
            | Self::Undecodable => false,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadUrl => write!(out, "the URL must be http or https, under 64 KiB, with no user name"),
            Self::BadCredential => write!(out, "the credential cannot be sent in a header"),
            Self::UnlistedHost => write!(out, "the host is not listed with this scheme and port"),
            Self::SpecialAddress => write!(out, "the host's address is not public, and is not listed"),
            Self::OtherTlsName => write!(out, "the tunnel did not begin with TLS for the same host"),
            Self::RedirectRefused => write!(out, "the server redirected to where this request may not go"),
            Self::TooManyRedirects(most) => write!(out, "the server redirected more than {most} times"),
            Self::TooLarge(most) => write!(out, "the response is larger than {most} bytes"),
            Self::Spent(spent) => spent.fmt(out),
            Self::TimedOut(limit) => write!(out, "the server took longer than {limit:?}"),
            Self::NoSuchHost => write!(out, "the host's name could not be resolved"),
            Self::Unreachable(cause) => write!(out, "the host could not be reached: {cause}"),
            Self::Certificate => write!(out, "the server's certificate is not trusted for this host"),
            Self::Handshake => write!(out, "the TLS handshake failed"),
            Self::Broken => write!(out, "the server gave no whole HTTP response"),
            Self::Undecodable => write!(out, "the response's compression is unknown or damaged"),
        }
    }
}

pub struct Error {
    pub failure: Failure,
    /// If `false`, it is certain that no server got any of the request.
    pub was_sent: bool,
    /// Where a redirect that was not followed led. An outsider wrote it, so it belongs only in a labelled result.
    pub location: Option<Box<Url>>,
    /// The request was one that changes nothing.
    pub(super) is_safe: bool,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failure.fmt(out)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} (sent: {})", self.failure, self.was_sent)
    }
}

impl std::error::Error for Error {}

/// A write that was sent is `Unknown` even if a rule then stopped its response, since it may have happened.
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match (error.failure.is_refusal(), error.was_sent) {
            (true, false) => Self::Refused(text),
            (true, true) if error.is_safe => Self::Refused(text),
            (false, false) => Self::NotRun(text),
            (_, true) => Self::Unknown(text),
        }
    }
}
