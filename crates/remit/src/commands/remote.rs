//! Calling a running gateway's HTTP API.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http_body_util::Full;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Method, Request, Uri};
use remit_gateway::visible;
use remit_json::{Json, Limits, Object};
use remit_tools::egress::is_loopback_name;

/// An approved call runs before the answer comes.
const DEADLINE: Duration = Duration::from_secs(600);

pub struct Remote {
    base: String,
    key: String,
    client: remit_mcp::HttpClient,
}

impl Remote {
    pub fn new(url: &Uri, ca: Option<&[u8]>, key: &str) -> anyhow::Result<Self> {
        let local = url.scheme_str() == Some("http") && url.host().is_some_and(is_loopback_name);
        ensure!(
            local || url.scheme_str() == Some("https"),
            "--url must be https, or http to a loopback address"
        );
        ensure!(
            key.trim().bytes().all(|byte| byte.is_ascii_graphic()),
            "the key holds a character that a header cannot"
        );
        let client = remit_mcp::http_client(url, ca, Duration::from_secs(10)).map_err(anyhow::Error::msg)?;
        Ok(Self {
            base: url.to_string().trim_end_matches('/').to_owned(),
            key: key.trim().to_owned(),
            client,
        })
    }

    pub async fn send(&self, path: &str, body: Option<Object>) -> anyhow::Result<Json> {
        let request = Request::builder()
            .method(if body.is_some() { Method::POST } else { Method::GET })
            .uri(format!("{}{path}", self.base))
            .header(AUTHORIZATION, format!("Bearer {}", self.key))
            .header(CONTENT_TYPE, "application/json")
            .body(Full::from(body.map(|body| body.to_bytes()).unwrap_or_default()))?;
        let exchange = async {
            let response = self
                .client
                .clone()
                .request(request)
                .await
                .with_context(|| format!("cannot reach {}", self.base))?;
            anyhow::Ok((
                response.status(),
                remit_mcp::read_body(response.into_body(), Limits::OWN.bytes).await?,
            ))
        };
        let (status, bytes) =
            tokio::time::timeout(DEADLINE, exchange).await.context("the gateway did not answer")??;
        let answer = Json::parse(bytes, Limits::OWN)
            .with_context(|| format!("the answer ({status}) is not from Remit"))?;
        if !status.is_success() {
            bail!("{status}: {}", visible(&answer.node().get_str("error").unwrap_or_default()));
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::Remote;

    #[test]
    fn a_key_never_crosses_a_network_in_the_clear() {
        // Making a client dials nothing.
        let refusal =
            |url: &str| Remote::new(&url.parse().unwrap(), None, "key").err().map(|e| e.to_string());
        assert_eq!(refusal("http://localhost:7380"), None);
        for url in ["http://remit.example", "http://localhost.example", "http://192.0.2.1"] {
            assert_eq!(refusal(url).unwrap(), "--url must be https, or http to a loopback address");
        }
    }
}
