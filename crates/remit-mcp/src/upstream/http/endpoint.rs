//! An upstream's address and its pool of connections.

use std::time::Duration;

use http::header::{ACCEPT, USER_AGENT};
use http::{HeaderMap, HeaderValue, Uri};

use crate::{HttpClient, http_client};

pub struct HttpEndpoint {
    pub(super) client: HttpClient,
    pub(super) url: Uri,
    pub(super) headers: HeaderMap,
}

impl HttpEndpoint {
    pub fn new(
        url: Uri,
        mut headers: HeaderMap,
        ca_pem: Option<&[u8]>,
        connect_timeout: Duration,
    ) -> Result<Self, String> {
        let client = http_client(&url, ca_pem, connect_timeout)?;
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!("remit/", env!("CARGO_PKG_VERSION"))));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        Ok(Self { client, url, headers })
    }
}
