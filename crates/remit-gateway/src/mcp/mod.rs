//! A session as an MCP server. This only translates: every answer comes from the pipeline.

mod asking;
mod lists;
mod relayed;

use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use remit_core::{Call, Cause, META_PREFIX, Resource, Subject, Surface};
use remit_json::{Json, Node, Object};
use remit_mcp::server::{Caller, Request, Service};
use remit_mcp::{ListKind, Method, NoPeer, Peer, RpcError};
use tokio::sync::broadcast::error::RecvError;

pub use self::lists::Listed;
use crate::pipeline::{Proposal, Run, Stop};
use crate::telemetry::TRACE_PARENT;
use crate::{NotRun, Outcome, Session, now};

/// For a refusal where MCP has no failed result to carry it. It lies outside JSON-RPC's reserved range.
const NOT_RUN: i64 = -31000;

impl Service for Session {
    fn owner(&self) -> &str {
        self.task_id()
    }

    async fn handle(&self, Request { method, params }: Request, peer: &dyn Peer) -> Result<Object, RpcError> {
        let is_traced = self.shared.world.load().config.telemetry.traces();
        let parent = is_traced.then(|| params.get("_meta")?.get_str(TRACE_PARENT)).flatten();
        let traced = parent.map(|parent| self.clone().in_trace(Some(&parent)));
        let session = traced.as_ref().unwrap_or(self);
        let (surface, key) = match method {
            Method::CallTool => (Surface::Tool, "name"),
            Method::GetPrompt => (Surface::Prompt, "name"),
            Method::ReadResource => (Surface::Resource, "uri"),
            Method::ListTools
            | Method::ListPrompts
            | Method::ListResources
            | Method::ListResourceTemplates
            | Method::Complete => {
                // Boxed, so that a tool call's future does not carry room for a list's.
                return Box::pin(session.list(method, &params)).await;
            }
        };
        // Only the name and the arguments go on. The rest of `params` was not checked, so it is not sent.
        let name = params.node().get_str(key).unwrap_or_default().into_owned();
        let arguments = params
            .get("arguments")
            .filter(|given| given.raw() != "null")
            .map_or_else(Json::empty_object, Node::to_json);
        let operation = operation_id(&params, peer.caller().and_then(Caller::idempotency_key))?;
        let (outcome, handover) =
            session.propose_and_ask(Proposal { surface, name, arguments, operation }, peer).await;
        match (handover, peer.caller()) {
            (Some(handover), Some(caller)) => caller.when_written(|| handover.done()),
            // With no connection in between, returning delivers it.
            (Some(handover), None) => handover.done(),
            (None, _) => {}
        }
        match outcome {
            Outcome::Done(result) => Ok(result),
            Outcome::Failed(error) => Err(error),
            Outcome::NotRun(refusal) if surface == Surface::Tool && refusal.code != Cause::Unknown.code() => {
                Ok(refusal.as_tool_result())
            }
            Outcome::NotRun(refusal) if surface == Surface::Resource => {
                Err(resource_error(&refusal, params.node().get_str(key).as_deref()))
            }
            Outcome::NotRun(refusal) => Err(error(&refusal)),
        }
    }

    async fn take_answer(&self, state: &str, answer: &Json) {
        if let Err(error) = self.take_verdict(state, answer).await {
            tracing::warn!("an answer from the client of task {} did not count: {error}", self.task_id());
        }
    }

    fn input_schema(&self, tool: &str) -> Option<Json> {
        Some(
            self.shared
                .world
                .load()
                .catalog
                .get(Surface::Tool, tool)?
                .listing()
                .get("inputSchema")?
                .to_json(),
        )
    }

    fn changes(&self) -> BoxStream<'static, ListKind> {
        let changes = stream::unfold(self.shared.changes.subscribe(), |mut changes| async {
            let kinds = match changes.recv().await {
                Ok(kind) => vec![kind],
                Err(RecvError::Lagged(_)) => vec![ListKind::Tools, ListKind::Prompts, ListKind::Resources],
                Err(RecvError::Closed) => return None,
            };
            Some((stream::iter(kinds), changes))
        });
        changes.flatten().take_until(self.clone().ended()).boxed()
    }

    async fn watch(&self, uri: &str) -> Result<BoxStream<'static, ()>, RpcError> {
        let mut run = Run::new(self, "resources/subscribe".into(), &NoPeer);
        let updates = match run.subscribe(uri).await {
            Ok(updates) => updates?,
            Err(stop) => return Err(resource_error(&run.stopped(stop).await, Some(uri))),
        };
        // Permission can be lost while the subscription lasts, and even "it changed" says something.
        let (session, uri) = (self.clone(), uri.to_owned());
        let still_permitted = move |(): &()| {
            let (session, uri) = (session.clone(), uri.clone());
            let check = async move {
                Run::new(&session, String::new(), &NoPeer).check_uri(&uri, false).await.is_ok()
            };
            remit_budget::apart(check).boxed()
        };
        Ok(updates.filter(still_permitted).take_until(self.clone().ended()).boxed())
    }
}

impl Session {
    async fn ended(self) {
        const LOOK_EVERY: i64 = 5000;
        while self.is_live() {
            let pause = Duration::from_millis((self.expires_at - now()).clamp(1, LOOK_EVERY).unsigned_abs());
            if tokio::time::timeout(pause, self.shared.stopped.cancelled()).await.is_ok() {
                return;
            }
            // Another process may have revoked it.
            drop(self.task.hold(&self.shared.store).await);
            drop(self.shared.rulings.current(&self.shared.store).await);
        }
    }
}

impl Run<'_> {
    /// For a request that carries the model's words and cannot wait for a person.
    async fn may_send(&self, subject: &Subject, upstream: &str, resources: &[Resource]) -> Result<(), Stop> {
        let held = self.hold().await?;
        let labels = held.state().labels();
        let cleared = resources.iter().try_for_each(|resource| subject.may_look_up(resource, labels));
        cleared
            .and(subject.may_tell(upstream, labels))
            .map_err(|concern| Cause::NotPermitted.because(concern.explanation).into())
    }

    /// A URI that was sent before tells the upstream nothing new, whatever has been read since.
    async fn check_uri(&mut self, uri: &str, is_new: bool) -> Result<Call, Stop> {
        let (_in_flight, subject) = self.admit().await?;
        let call = self
            .resolve(&Proposal {
                surface: Surface::Resource,
                name: uri.to_owned(),
                arguments: Json::empty_object(),
                operation: None,
            })
            .await?;
        self.describe(&call);
        if is_new {
            crate::pipeline::scrubbing::refuse_secrets(uri, remit_scrub::Certainty::Shaped)?;
            self.may_send(&subject, call.tool().upstream(), call.resources()).await?;
        }
        subject.may_watch(&call, &self.look_up(call.resources()).await?)?;
        Ok(call)
    }

    async fn subscribe(&mut self, uri: &str) -> Result<Result<BoxStream<'static, ()>, RpcError>, Stop> {
        let call = self.check_uri(uri, true).await?;
        let upstream = call.tool().upstream();
        let link = self
            .world
            .links
            .get(upstream)
            .ok_or_else(|| Stop::upstream_down(upstream, "it is not configured"))?;
        self.session.shared.store.note(self.entry("allowed", "permitted", None)).await?;
        match link.watch(uri).await {
            Ok(updates) => Ok(Ok(updates)),
            Err(remit_mcp::upstream::Error::Rpc(error)) => {
                Ok(Err(RpcError::new(error.code, "the upstream refused the subscription")))
            }
            Err(error) => Err(Stop::upstream_down(upstream, error.to_string())),
        }
    }
}

pub(crate) fn method_of(surface: Surface) -> Method {
    match surface {
        Surface::Tool => Method::CallTool,
        Surface::Prompt => Method::GetPrompt,
        Surface::Resource => Method::ReadResource,
    }
}

/// The host's id for the call. One that cannot be read is refused, since the host relies on it.
fn operation_id(params: &Json, header: Option<&str>) -> Result<Option<String>, RpcError> {
    let mut entries = params.get("_meta").into_iter().flat_map(Node::entries);
    let stated = entries.find(|(key, _)| key.strip_prefix(META_PREFIX) == Some("operation"));
    let Some((key, stated)) = stated else { return Ok(header.map(str::to_owned)) };
    let agreed = stated.as_str().filter(|stated| header.is_none_or(|header| header == stated));
    agreed.map(|id| Some(id.into_owned())).ok_or_else(|| {
        RpcError::invalid_params(format!(
            "{key} must be a string, and the same as any Idempotency-Key header"
        ))
    })
}

fn error(refusal: &NotRun) -> RpcError {
    let malformed = [Cause::Unknown, Cause::BadArguments].iter().any(|cause| cause.code() == refusal.code);
    refusal.as_error(if malformed { RpcError::INVALID_PARAMS } else { NOT_RUN })
}

fn resource_error(refusal: &NotRun, uri: Option<&str>) -> RpcError {
    if refusal.code != remit_core::NOT_AVAILABLE {
        return error(refusal);
    }
    let error = refusal.as_error(RpcError::RESOURCE_NOT_FOUND);
    let data = error.data.clone().map(remit_json::Draft::into_object).unwrap_or_default();
    error.with_data(data.with_some("uri", uri.map(str::to_owned)))
}
