//! The parameters that no argument may set, since they choose the account, the host or the route.

use std::collections::BTreeSet;

use super::route::Place;

/// These lists are in folded form.
const CREDENTIALS: &[&str] = &[
    "accesstoken",
    "apikey",
    "apitoken",
    "authorization",
    "authtoken",
    "oauthtoken",
    "privatetoken",
    "xaccesstoken",
    "xapikey",
    "xapitoken",
    "xauthtoken",
];
const METHOD_OVERRIDES: &[&str] = &["xhttpmethod", "xhttpmethodoverride", "xmethodoverride"];
const HEADERS: &[&str] = &[
    "acceptencoding",
    "connection",
    "contentencoding",
    "contentlength",
    "contenttype",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "keepalive",
    "te",
    "trailer",
    "transferencoding",
    "upgrade",
    "xhost",
    "xoriginalurl",
    "xrealip",
    "xrewriteurl",
];
const HEADER_PREFIXES: &[&str] = &["proxy", "xforwarded"];

#[derive(Default)]
pub(super) struct Reserved {
    /// What Remit itself sends, and where.
    sent: BTreeSet<(Place, String)>,
    credentials: BTreeSet<String>,
    /// The operator's word that these carry no credential.
    ordinary: BTreeSet<String>,
}

impl Reserved {
    pub fn except(self, ordinary: &[String]) -> Self {
        Self { ordinary: ordinary.iter().map(|name| fold(name)).collect(), ..self }
    }

    pub fn add_sent(&mut self, place: Place, name: &str) {
        self.sent.insert((place, fold(name)));
    }

    /// It is reserved in every place, because many servers look for a key in all of them.
    pub fn add_credential(&mut self, name: &str) {
        self.credentials.insert(fold(name));
    }

    pub fn has(&self, place: Place, name: &str) -> bool {
        let folded = fold(name);
        let overrides_method = METHOD_OVERRIDES.contains(&&*folded)
            || (folded == "method" && !name.starts_with(char::is_alphanumeric));
        let is_credential =
            CREDENTIALS.contains(&&*folded) || folded == "token" || self.credentials.contains(&folded);
        match place {
            Place::Path | Place::Body => false,
            Place::Header if is_transport_header(name) => true,
            Place::Header | Place::Query | Place::Member => {
                overrides_method
                    || (is_credential && !self.ordinary.contains(&folded))
                    || self.sent.contains(&(place, folded))
            }
        }
    }
}

pub(super) fn is_transport_header(name: &str) -> bool {
    let folded = fold(name);
    HEADERS.contains(&&*folded) || HEADER_PREFIXES.iter().any(|prefix| folded.starts_with(prefix))
}

/// Some server reads each of `API-Key`, `api.key` and `api_key[]` as `api_key`.
pub(super) fn fold(name: &str) -> String {
    let stem = name.split(['[', ']', '\0']).find(|piece| !piece.is_empty()).unwrap_or_default();
    stem.to_uppercase().to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}
