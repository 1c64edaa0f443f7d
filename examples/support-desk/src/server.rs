//! The desk over MCP.

use std::io;

use axum::Router;
use axum::http::{StatusCode, Uri, header::ORIGIN};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any, get};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use remit_json::{Json, Object};
use remit_mcp::server::{HttpServer, Options, Request, Service, serve_stdio};
use remit_mcp::{ListKind, Method, Peer, RpcError};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::broadcast::error::RecvError;

use crate::catalog::{self, PROMPT, TICKETS};
use crate::data::find;
use crate::tools::ToolCall;
use crate::{Desk, Received};

fn options() -> Options {
    Options { name: "support-desk", ..Options::default() }
}

fn route(service: impl Service) -> MethodRouter {
    let server = HttpServer::new(options());
    any(async move |request: axum::extract::Request| {
        // Web pages can reach loopback too, and none has any business here.
        if request.headers().contains_key(ORIGIN) {
            return StatusCode::FORBIDDEN.into_response();
        }
        server.handle(service, request).await.into_response()
    })
}

impl Desk {
    /// Serves until the input ends.
    pub async fn serve_stdio(self) -> io::Result<()> {
        serve_stdio(self, tokio::io::stdin(), tokio::io::stdout(), options()).await
    }

    /// Serves `/mcp`, and the manual at `/manual`, for good. It asks for no credential, so the
    /// listener belongs on loopback.
    pub async fn serve_http(self, listener: TcpListener) -> io::Result<()> {
        let routes = Router::new()
            .route("/mcp", route(self.clone()))
            .fallback(get(async move |uri: Uri| self.page(&uri)));
        axum::serve(listener, routes).await
    }

    fn answer(&self, method: Method, params: &Value) -> Result<Value, RpcError> {
        let text = |pointer: &str| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        Ok(match method {
            Method::ListTools => json!({ "tools": catalog::tools() }),
            Method::ListPrompts => json!({ "prompts": catalog::prompts() }),
            Method::ListResourceTemplates => json!({ "resourceTemplates": catalog::templates() }),
            Method::CallTool => {
                let call = ToolCall::deserialize(params);
                tool_result(self.run(call.map_err(|error| RpcError::invalid_params(error.to_string()))?))
            }
            Method::ListResources => {
                let tickets = &self.data.lock().tickets;
                let listed = tickets.iter().map(
                    |ticket| json!({ "uri": format!("{TICKETS}{}", ticket.id), "name": ticket.subject }),
                );
                json!({ "resources": listed.collect::<Vec<_>>() })
            }
            Method::ReadResource => {
                let uri = text("/uri");
                let ticket = self.data.lock().whole_ticket(ticket_id(uri)?);
                let ticket = ticket.map_err(RpcError::resource_not_found)?.to_string();
                json!({ "contents": [{ "uri": uri, "mimeType": "application/json", "text": ticket }] })
            }
            Method::GetPrompt if text("/name") == PROMPT => {
                let tickets = &self.data.lock().tickets;
                let ticket = find(tickets, text("/arguments/ticket_id")).map_err(RpcError::invalid_params)?;
                let prompt =
                    format!("Draft a short reply to {}, who wrote: {}", ticket.requester, ticket.body);
                json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": prompt } }] })
            }
            Method::GetPrompt => return Err(RpcError::invalid_params("there is no such prompt")),
            // The prompt and the template each have one argument, a ticket's id.
            Method::Complete => {
                let tickets = &self.data.lock().tickets;
                let ids = tickets.iter().map(|ticket| &ticket.id);
                let values: Vec<_> = ids.filter(|id| id.starts_with(text("/argument/value"))).collect();
                json!({ "completion": { "values": values, "total": values.len(), "hasMore": false } })
            }
        })
    }

    fn receive(&self, method: &str, params: Value) -> Result<Received, RpcError> {
        let received = Received { method: method.to_owned(), params };
        let written = self.journal.receive(&received);
        written.map_err(|error| RpcError::internal(format!("the journal cannot be written: {error}")))?;
        Ok(received)
    }
}

impl Service for Desk {
    fn owner(&self) -> &str {
        "service-account"
    }

    async fn handle(&self, request: Request, _: &dyn Peer) -> Result<Object, RpcError> {
        let received = self.receive(request.method.name(), request.params.node().to_value())?;
        let result = Json::from_serialize(&self.answer(request.method, &received.params)?);
        Ok(Object::copy_of(result.map_err(|error| RpcError::internal(error.to_string()))?.node()))
    }

    fn input_schema(&self, _: &str) -> Option<Json> {
        None
    }

    fn changes(&self) -> BoxStream<'static, ListKind> {
        stream::pending().boxed()
    }

    async fn watch(&self, uri: &str) -> Result<BoxStream<'static, ()>, RpcError> {
        self.receive("resources/subscribe", json!({ "uri": uri }))?;
        let id = ticket_id(uri)?.to_owned();
        find(&self.data.lock().tickets, &id).map_err(RpcError::resource_not_found)?;
        let updates = stream::unfold((self.changed.subscribe(), id), async |(mut changed, id)| {
            loop {
                match changed.recv().await {
                    Ok(other) if other != id => {}
                    Ok(_) | Err(RecvError::Lagged(_)) => return Some(((), (changed, id))),
                    Err(RecvError::Closed) => return None,
                }
            }
        });
        Ok(updates.boxed())
    }
}

fn ticket_id(uri: &str) -> Result<&str, RpcError> {
    uri.strip_prefix(TICKETS).ok_or_else(|| RpcError::resource_not_found("there is no such resource"))
}

fn tool_result(outcome: Result<Value, String>) -> Value {
    let content = |text: String| json!([{ "type": "text", "text": text }]);
    match outcome {
        Ok(data) => json!({ "content": content(data.to_string()), "structuredContent": data }),
        Err(error) => json!({ "content": content(error), "isError": true }),
    }
}
