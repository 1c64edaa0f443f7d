//! Library upstreams: functions that record their calls, and can be kept from answering.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_gateway::{Builder, Functions, Invocation};
use serde_json::{Map, Value, json};
use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Tools {
    functions: BTreeMap<&'static str, Functions>,
    /// The upstream that [`Tools::with`] adds to, if it is not `app`.
    upstream: Option<&'static str>,
    /// Each call's tool, and its arguments as text.
    log: watch::Sender<Vec<(&'static str, String)>>,
    /// The idempotency key of each call that had one.
    keys: watch::Sender<Vec<String>>,
    held: watch::Sender<Option<&'static str>>,
}

/// The schema of a tool that has these arguments, each optional and of any type.
pub fn taking(names: &[&str]) -> Value {
    let properties: Map<_, _> = names.iter().map(|name| ((*name).to_owned(), json!({}))).collect();
    json!({ "type": "object", "properties": properties })
}

impl Tools {
    /// A tool that answers "ok".
    pub fn one(name: &'static str, schema: Value) -> Self {
        Self::default().with(name, schema, |_| json!("ok"))
    }

    /// The tools of [`super::EFFECTS`].
    pub fn effects() -> Self {
        Self::default().with("send", taking(&["body"]), |_| json!("sent")).with(
            "delete",
            taking(&["id"]),
            |arguments| json!({ "deleted": arguments["id"] }),
        )
    }

    /// A string is answered as text, `{"error": TEXT}` as a failure, and the rest as structured content.
    pub fn with(
        mut self,
        name: &'static str,
        schema: Value,
        answer: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Self {
        let (log, held, answer) = (self.log.clone(), self.held.clone(), Arc::new(answer));
        let keys = self.keys.clone();
        let functions = self.functions.entry(self.upstream.unwrap_or("app")).or_default();
        *functions = std::mem::take(functions).with(name, "A tool.", schema, move |call: Invocation| {
            keys.send_modify(|keys| keys.extend(call.operation.clone()));
            log.send_modify(|log| log.push((name, call.arguments.raw().to_owned())));
            let (mut held, answer) = (held.subscribe(), Arc::clone(&answer));
            async move {
                held.wait_for(|held| *held != Some(name)).await.unwrap();
                let value = answer(&call.arguments.node().to_value());
                value["error"].as_str().map(str::to_owned).map_or(Ok(value), Err)
            }
        });
        self
    }

    /// A tool that always gives the same answer.
    pub fn giving(self, name: &'static str, arguments: &[&str], answer: Value) -> Self {
        self.with(name, taking(arguments), move |_| answer.clone())
    }

    /// The tools that follow belong to this upstream.
    pub fn on(self, upstream: &'static str) -> Self {
        Self { upstream: Some(upstream), ..self }
    }

    pub fn supply(&self, builder: Builder) -> Builder {
        let builder = builder.functions("app", Functions::new());
        self.functions.iter().fold(builder, |builder, (name, tools)| builder.functions(name, tools.clone()))
    }

    /// The arguments of each call that reached the tool.
    pub fn received(&self, tool: &str) -> Vec<Value> {
        self.received_text(tool).iter().map(|text| serde_json::from_str(text).unwrap()).collect()
    }

    /// One argument of each call that reached the tool.
    pub fn values(&self, tool: &str, argument: &str) -> Vec<Value> {
        self.received(tool).iter().map(|arguments| arguments[argument].clone()).collect()
    }

    pub fn received_text(&self, tool: &str) -> Vec<String> {
        self.log.borrow().iter().filter(|(name, _)| *name == tool).map(|(_, text)| text.clone()).collect()
    }

    pub fn keys(&self) -> Vec<String> {
        self.keys.borrow().clone()
    }

    /// Calls to the tool still arrive, and get no answer until [`Tools::release`].
    pub fn hold(&self, tool: &'static str) {
        self.held.send_replace(Some(tool));
    }

    pub fn release(&self) {
        self.held.send_replace(None);
    }

    /// Waits until the tool has been called.
    pub async fn reached(&self, tool: &str) {
        self.log.subscribe().wait_for(|log| log.iter().any(|(name, _)| *name == tool)).await.unwrap();
    }

    /// Waits until this many calls have arrived in all.
    pub async fn arrived(&self, calls: usize) {
        self.log.subscribe().wait_for(|log| log.len() >= calls).await.unwrap();
    }
}
