//! The console's origin, and its cookies.
//!
//! A browser sends a cookie to every port of its host, and on loopback an agent's own server may be
//! on one of them. There each session has a folder with a secret name, and its cookie goes only to that.

use cookie::{Cookie, SameSite};
use hyper::header::{COOKIE, HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use remit_core::digest;
use remit_gateway::{Config, Period, Server};

use super::ROOT;
use crate::http::{self, Refusal};

pub const SESSION: &str = "remit";
pub const ATTEMPT: &str = "remit-sign-in";

pub struct Site<'a> {
    headers: &'a HeaderMap,
    /// As configured, or else as the browser names it.
    pub origin: String,
    is_local: bool,
}

pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// Gives nothing of the secret away.
pub fn derive(purpose: &str, secret: &str) -> String {
    digest(&[purpose.as_bytes(), secret.as_bytes()])
}

fn forbidden(why: &str) -> Refusal {
    Refusal(StatusCode::FORBIDDEN, why.into())
}

impl<'a> Site<'a> {
    pub fn of(head: &'a Parts, config: Option<&Config>, on_loopback: bool) -> Result<Self, Refusal> {
        let (headers, url) = (&head.headers, config.and_then(|config| config.console.url.as_ref()));
        let host = http::only(headers, &HOST).unwrap_or_default();
        if url.is_none_or(|url| url.authority() != host) {
            let none = Server::default();
            let server = config.map_or(&none, |config| &config.server);
            http::check_host(headers, server, on_loopback).map_err(forbidden)?;
        }
        let is_local = (url.map_or(host, |url| url.authority()).parse::<Authority>())
            .is_ok_and(|authority| remit_tools::egress::is_loopback_name(authority.host()));
        let has_tls = !is_local || config.is_some_and(|config| config.server.tls.is_some());
        let named = || format!("{}://{host}", if has_tls { "https" } else { "http" });
        Ok(Self {
            headers,
            origin: url.map_or_else(named, |url| url.origin().ascii_serialization()),
            is_local,
        })
    }

    /// Exactly this one. To a browser another port is the same site, so `SameSite` is not enough.
    pub fn check_origin(&self) -> Result<(), Refusal> {
        let fetched_by = http::only(self.headers, &HeaderName::from_static("sec-fetch-site"));
        let is_own = http::only(self.headers, &ORIGIN) == Some(self.origin.as_str())
            && fetched_by.is_none_or(|site| site == "same-origin");
        let why = || forbidden(&format!("this form was not sent from the console at {}", self.origin));
        is_own.then_some(()).ok_or_else(why)
    }

    /// Beneath [`ROOT`], with its slash.
    pub fn folder_of(&self, session: &str) -> String {
        if self.is_local { format!("~{:.24}/", derive("folder", session)) } else { String::new() }
    }

    /// Another port can add cookies of the same name, so there may be several.
    pub fn cookies(&self, name: &str) -> Vec<String> {
        let headers =
            self.headers.get_all(COOKIE).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let name = self.full_name(name);
        let own = headers.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == name);
        own.map(|cookie| cookie.value().to_owned()).collect()
    }

    /// A `Set-Cookie` header. With no life, it removes the cookie.
    pub fn cookie(&self, name: &str, value: &str, beneath: &str, life: Option<Period>) -> String {
        Cookie::build((self.full_name(name), value))
            .path(if self.is_local { format!("{ROOT}{beneath}") } else { "/".into() })
            .secure(self.origin.starts_with("https:"))
            .http_only(true)
            // So that a link in a chat, or a provider's redirect, arrives signed in. No GET changes anything.
            .same_site(SameSite::Lax)
            .max_age(cookie::time::Duration::milliseconds(life.map_or(0, Period::millis)))
            .to_string()
    }

    /// The prefix stops a sibling domain from setting it.
    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", if self.is_local { "" } else { "__Host-" })
    }
}
