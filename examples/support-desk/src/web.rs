//! A stand-in for the web, so that the demo runs offline: the desk's `fetch_url`, and none of its records.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use remit_json::{Json, Object};
use remit_mcp::server::{Request, Service};
use remit_mcp::{ListKind, Method, Peer, RpcError};

use crate::Desk;

const TOOL: &str = "fetch_url";

#[derive(Clone)]
pub(crate) struct Web(pub Desk);

impl Service for Web {
    fn owner(&self) -> &str {
        self.0.owner()
    }

    async fn handle(&self, request: Request, peer: &dyn Peer) -> Result<Object, RpcError> {
        let none = |key: &'static str| Ok(Object::new().with(key, Vec::<Object>::new()));
        match request.method {
            Method::ListTools => {
                let all = Json::from_serialize(&crate::catalog::tools());
                let all = all.map_err(|error| RpcError::internal(error.to_string()))?;
                let only = all.node().items().filter(|tool| tool.get_str("name").as_deref() == Some(TOOL));
                Ok(Object::new().with("tools", only.collect::<Vec<_>>()))
            }
            Method::CallTool if request.params.node().get_str("name").as_deref() == Some(TOOL) => {
                self.0.handle(request, peer).await
            }
            Method::ListPrompts => none("prompts"),
            Method::ListResources => none("resources"),
            Method::ListResourceTemplates => none("resourceTemplates"),
            _ => Err(RpcError::invalid_params("there is only fetch_url")),
        }
    }

    fn input_schema(&self, _: &str) -> Option<Json> {
        None
    }

    fn changes(&self) -> BoxStream<'static, ListKind> {
        stream::pending().boxed()
    }

    async fn watch(&self, _: &str) -> Result<BoxStream<'static, ()>, RpcError> {
        Err(RpcError::resource_not_found("there is no such resource"))
    }
}
