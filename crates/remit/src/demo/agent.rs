//! The scripted agent's side of the wire. It holds a task token and nothing else.

use std::time::Duration;

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use remit_json::{Json, Limits, Object};
use remit_mcp::upstream::{Call, Endpoint, Options, Upstream};
use remit_mcp::{Method, NoPeer};
use serde_json::Value;

use super::script::Step;

pub(super) struct Agent(Upstream);

impl Agent {
    pub fn connect(gateway: &str, token: &str) -> anyhow::Result<Self> {
        let headers = HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {token}").try_into()?)]);
        let endpoint = Endpoint::Http { url: format!("{gateway}/mcp").parse()?, headers, ca_pem: None };
        let options = Options {
            name: "remit".into(),
            limits: Limits::default(),
            questions: Vec::new(),
            logging: false,
            connect_timeout: Duration::from_secs(30),
        };
        Upstream::start(endpoint, options).map(Self).map_err(anyhow::Error::msg)
    }

    /// Makes the call, and gives the part of its answer that the step quotes.
    pub async fn propose(&self, step: &Step) -> anyhow::Result<Option<String>> {
        let arguments = Json::from_serialize(&step.arguments)?;
        let call = Call {
            method: Method::CallTool,
            params: Object::new().with("name", step.tool.clone()).with("arguments", arguments),
            epoch: None,
            owner: "agent",
            input_schema: None,
            peer: &NoPeer,
        };
        let result = self.0.call(call).await?;
        let result: Value = serde_json::from_str(result.raw())?;
        Ok(step.quote.as_ref().and_then(|at| result.pointer(at)?.as_str()).map(str::to_owned))
    }

    pub async fn leave(self) {
        self.0.shutdown().await;
    }
}
