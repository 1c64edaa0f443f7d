//! The wire layer between hand-written peers, which share no parser or framing with it.
#![cfg(test)]

mod canned;
mod children;
mod client;
mod fake;
mod forms;
mod framing;
mod http_upstreams;
mod isolation;
mod pairings;
mod pool;
mod refusals;
mod relay;
mod replicas;
mod written;

use std::time::Duration;

use remit_json::{Json, Limits, Object};
use remit_mcp::upstream::{Call, Epoch, Error, Options, Upstream};
use remit_mcp::{Method, NoPeer, QuestionKind};
use serde_json::Value;

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";
const LIMITS: Limits = Limits { bytes: 64 << 10, depth: 32, nodes: 4096 };

/// How one side of the gateway speaks.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    LegacyStdio,
    LegacyHttp,
    ModernStdio,
    ModernHttp,
}

impl Side {
    const ALL: [Self; 4] = [Self::LegacyStdio, Self::LegacyHttp, Self::ModernStdio, Self::ModernHttp];

    fn is_modern(self) -> bool {
        matches!(self, Self::ModernStdio | Self::ModernHttp)
    }

    fn is_http(self) -> bool {
        matches!(self, Self::LegacyHttp | Self::ModernHttp)
    }
}

fn quiet_options() -> Options {
    let connect_timeout = Duration::from_secs(20);
    Options { name: "test".into(), limits: LIMITS, questions: Vec::new(), logging: false, connect_timeout }
}

fn talkative_options() -> Options {
    Options { questions: QuestionKind::ALL.into(), logging: true, ..quiet_options() }
}

/// Turns a hang into a failure.
async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), work).await.expect("nothing happened")
}

async fn eventually(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

fn value(text: &str) -> Value {
    // serde_json has no value for this number. The tests that send it look at the text.
    serde_json::from_str(&text.replace("1e400", "0")).unwrap()
}

async fn call_tool(upstream: &Upstream, name: &'static str, epoch: Option<Epoch>) -> Result<Json, Error> {
    let params = Object::new().with("name", name);
    let call =
        Call { method: Method::CallTool, params, epoch, owner: "ann", input_schema: None, peer: &NoPeer };
    soon(upstream.call(call)).await
}
