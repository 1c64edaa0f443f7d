//! An upstream's address and its pool of connections.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, USER_AGENT};
use http::{HeaderMap, HeaderValue, Uri};

use super::Credentials;
use crate::{HttpClient, http_client};

pub struct HttpEndpoint {
    pub(super) client: HttpClient,
    pub(super) url: Uri,
    pub(super) headers: HeaderMap,
    /// For every request that brings none of its own.
    pub(super) credentials: Option<Arc<dyn Credentials>>,
}

impl HttpEndpoint {
    pub fn new(
        url: Uri,
        mut headers: HeaderMap,
        credentials: Option<Arc<dyn Credentials>>,
        ca_pem: Option<&[u8]>,
        connect_timeout: Duration,
    ) -> Result<Self, String> {
        let client = http_client(&url, ca_pem, connect_timeout)?;
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!("remit/", env!("CARGO_PKG_VERSION"))));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        Ok(Self { client, url, headers, credentials })
    }
}
