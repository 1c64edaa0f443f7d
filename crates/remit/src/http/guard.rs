//! Keeping web pages out. A page can make a browser call a loopback port, and by rebinding its own
//! name can read the answer, so `Origin` and `Host` are checked before anything else.

use hyper::header::{HOST, HeaderName, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Uri};
use remit_gateway::Server;
use remit_tools::egress::{as_address, is_loopback_name};

pub(super) fn check(headers: &HeaderMap, server: &Server, on_loopback: bool) -> Result<(), &'static str> {
    check_host(headers, server, on_loopback)?;
    let known_origin = |origin: &str| {
        let local = |uri: Uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(is_loopback_name)
        };
        (on_loopback && !origin.contains('@') && origin.parse().is_ok_and(local))
            || server.origins.iter().any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    };
    if headers.contains_key(ORIGIN) && !only(headers, &ORIGIN).is_some_and(known_origin) {
        return Err("this Origin may not call Remit; list it in `origins` under `[server]`");
    }
    Ok(())
}

pub fn check_host(headers: &HeaderMap, server: &Server, on_loopback: bool) -> Result<(), &'static str> {
    let known_host = |host: &str| {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
            return false;
        };
        let name = authority.host();
        // An address cannot be rebound, so beyond loopback it needs no listing.
        is_loopback_name(name)
            || (!on_loopback && as_address(name).is_some())
            || server
                .hosts
                .iter()
                .any(|listed| listed.eq_ignore_ascii_case(name) || listed.eq_ignore_ascii_case(host))
    };
    if !only(headers, &HOST).is_some_and(known_host) {
        return Err("this Host is not one of Remit's; list it in `hosts` under `[server]`");
    }
    Ok(())
}

/// A header's value, unless it is absent or repeated.
pub fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
