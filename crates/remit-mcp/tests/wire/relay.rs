//! The smallest gateway: a service that hands every request to one upstream.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use remit_json::{Json, Object};
use remit_mcp::server::{Form, Request, Service};
use remit_mcp::upstream::{Call, Error, Event, Upstream};
use remit_mcp::{ListKind, Method, Peer, RpcError};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Relay {
    pub upstream: Upstream,
    pub owner: String,
    pub credential: CancellationToken,
    /// Stands for the store: each answer to a form, as `OWNER STATE ANSWER`.
    pub answers: watch::Sender<Vec<String>>,
    /// For each call of the tool `effect`, whether its reply was written.
    pub written: Arc<Mutex<Vec<bool>>>,
    schemas: Arc<Mutex<HashMap<String, Json>>>,
}

impl Relay {
    pub fn new(upstream: Upstream) -> Self {
        Self {
            upstream,
            owner: "ann".into(),
            credential: CancellationToken::new(),
            answers: watch::Sender::default(),
            written: Arc::default(),
            schemas: Arc::default(),
        }
    }

    pub fn for_owner(&self, owner: &str) -> Self {
        Self { owner: owner.into(), ..self.clone() }
    }
}

/// Reports its own fate: called, or only dropped.
struct Witness(Arc<Mutex<Vec<bool>>>, bool);

impl Witness {
    fn call(mut self) {
        self.1 = true;
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.lock().push(self.1);
    }
}

fn to_rpc(error: Error) -> RpcError {
    match error {
        Error::Rpc(error) => error,
        other => RpcError::internal(other.to_string()),
    }
}

impl Service for Relay {
    fn owner(&self) -> &str {
        &self.owner
    }

    async fn handle(&self, Request { method, params }: Request, peer: &dyn Peer) -> Result<Object, RpcError> {
        let (name, caller) = (params.node().get_str("name"), peer.caller().unwrap());
        if name.as_deref() == Some("effect") {
            let witness = Witness(self.written.clone(), false);
            caller.when_written(|| witness.call());
        }
        if name.as_deref() == Some("guarded") && self.answers.borrow().is_empty() {
            let mut answers = self.answers.subscribe();
            let form = Form { state: "the:state".into(), params: Json::empty_object() };
            let has_news = caller.show(form, async { _ = answers.changed().await }).await;
            if !has_news || self.answers.borrow().is_empty() {
                return Ok(Object::new().with("waiting", true));
            }
        }
        let schema = params.node().get_str("name").and_then(|name| self.input_schema(&name));
        let params = Object::copy_of(params.node());
        let call =
            Call { method, params, epoch: None, owner: &self.owner, input_schema: schema.as_ref(), peer };
        let result = self.upstream.call(call).await.map_err(to_rpc)?;
        if method == Method::ListTools {
            let tools = result.get("tools").unwrap().items();
            let schemas = tools.map(|tool| {
                (tool.get_str("name").unwrap().into(), tool.get("inputSchema").unwrap().to_json())
            });
            self.schemas.lock().extend(schemas);
        }
        Ok(Object::copy_of(result.node()))
    }

    async fn take_answer(&self, state: &str, answer: &Json) {
        self.answers.send_modify(|all| all.push(format!("{} {state} {}", self.owner, answer.raw())));
    }

    fn input_schema(&self, tool: &str) -> Option<Json> {
        self.schemas.lock().get(tool).cloned()
    }

    fn changes(&self) -> BoxStream<'static, ListKind> {
        let changes = stream::unfold(self.upstream.events(), |mut events| async {
            loop {
                if let Event::ListChanged(kind) = events.recv().await.ok()? {
                    return Some((kind, events));
                }
            }
        });
        changes.take_until(self.credential.clone().cancelled_owned()).boxed()
    }

    async fn watch(&self, uri: &str) -> Result<BoxStream<'static, ()>, RpcError> {
        self.upstream.watch(uri).await.map_err(to_rpc)
    }
}
