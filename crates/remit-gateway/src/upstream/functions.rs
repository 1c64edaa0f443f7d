//! Rust functions as tools.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use remit_core::{Definition, Order, Principal, Surface, text_result};
use remit_json::{Draft, Json, Type};
use remit_mcp::upstream::Error;
use serde::Serialize;
use serde_json::{Value, json};

use super::Sender;
use crate::pins::{Definitions, keyed};

/// A call that has passed the decision.
pub struct Invocation {
    pub principal: Principal,
    /// Validated, with fixed and filled arguments in place.
    pub arguments: Json,
    /// For a call above tier 1: a key by which a repeat can be recognised.
    pub operation: Option<String>,
    /// The version of its target that the decision saw.
    pub version: Option<String>,
}

type Handler = Arc<dyn Fn(Invocation) -> BoxFuture<'static, Result<Json, String>> + Send + Sync>;

/// The tools of one upstream that the configuration marks `library = true`.
#[derive(Clone, Default)]
pub struct Functions(BTreeMap<String, (Value, Handler)>);

impl Functions {
    pub fn new() -> Self {
        Self::default()
    }

    /// A string that the function returns becomes the result's text, and any other value its
    /// structured content. An error becomes a failed result.
    #[must_use]
    pub fn with<F, T>(
        mut self,
        name: &str,
        description: &str,
        input_schema: Value,
        function: impl Fn(Invocation) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, String>> + Send + 'static,
        T: Serialize,
    {
        let serialized =
            |outcome: Result<T, String>| Json::from_serialize(&outcome?).map_err(|error| error.to_string());
        let handler: Handler = Arc::new(move |invocation| function(invocation).map(serialized).boxed());
        let definition = json!({ "name": name, "description": description, "inputSchema": input_schema });
        self.0.insert(name.to_owned(), (definition, handler));
        self
    }

    pub(super) fn definitions(&self) -> Definitions {
        let read = |(definition, _): &(Value, Handler)| {
            Definition::new(Surface::Tool, Json::from_serialize(definition).ok()?)
        };
        self.0.values().filter_map(read).map(keyed).collect()
    }

    pub(super) async fn call(&self, order: &Order, sender: &Sender<'_>) -> Result<Json, Error> {
        let params = order.params();
        let name = params.get("name").and_then(Draft::as_str).unwrap_or_default();
        let arguments = params.get("arguments").and_then(|arguments| arguments.to_json().ok());
        let (Some((_, handler)), Some(arguments)) = (self.0.get(&*name), arguments) else {
            return Err(Error::NotSent("there is no such function".into()));
        };
        let [operation, version] = [sender.operation, order.version()].map(|text| text.map(str::to_owned));
        let call = Invocation { principal: sender.principal.clone(), arguments, operation, version };
        let running = AssertUnwindSafe(async { handler(call).await });
        let result =
            match running.catch_unwind().await.map_err(|_| Error::Lost("the function panicked".into()))? {
                Ok(text) if text.node().is(Type::String) => text_result(text),
                Ok(data) => text_result(data.raw().to_owned()).with("structuredContent", data),
                Err(message) => text_result(message).with("isError", true),
            };
        result.to_json().map_err(|error| Error::Lost(error.to_string()))
    }
}
