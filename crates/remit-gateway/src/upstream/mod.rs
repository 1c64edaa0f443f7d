//! One upstream: what it offers, and sending it orders.

mod built_in;
mod functions;
mod host_run;
mod lending;
mod offered;
mod sessions;
mod slots;
mod stand_in;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwapOption;
use futures_util::stream::BoxStream;
use remit_auth::Broker;
use remit_core::{Denial, META_PREFIX, Order, Principal, Request};
use remit_json::{Json, Object};
use remit_mcp::upstream::{Call, Error, Upstream};
use remit_mcp::{Method, Peer};
use remit_tools::{OwnFiles, Toolbox};
use tokio::sync::watch;

pub use self::functions::{Functions, Invocation};
pub(crate) use self::host_run::HostRunConfig;
use self::lending::Loans;
pub(crate) use self::offered::Offered;
use self::sessions::Sessions;
pub(crate) use self::slots::SLOTS_IN_USE;
use self::slots::Slots;
use crate::config::Reach;
use crate::telemetry::{TRACE_PARENT, TraceContext};

pub(crate) struct Link {
    pub name: String,
    pub reach: Reach,
    backend: Backend,
    loans: Loans,
    sessions: Option<Arc<Sessions>>,
    slots: Slots,
    /// `None` until the upstream has answered once.
    pub offered: ArcSwapOption<Offered>,
    /// Counts of the refreshes asked for and done, so that many callers can share one.
    wanted: watch::Sender<u64>,
    done: watch::Sender<u64>,
}

enum Backend {
    Mcp(Upstream),
    Functions(Functions),
    BuiltIn(Arc<dyn Toolbox>),
    StandIn(Arc<crate::scenario::Script>),
}

pub(crate) enum Answer {
    /// `change` is for the audit record.
    Result { json: Json, change: Option<String> },
    /// A tool that Remit runs found that the call would leave its bounds.
    Refused(Denial),
    /// Such a tool cannot work as it is configured, and did nothing. The text is for the audit record.
    Misconfigured(String),
}

impl From<Json> for Answer {
    fn from(json: Json) -> Self {
        Self::Result { json, change: None }
    }
}

/// Who an order is sent for.
pub(crate) struct Sender<'a> {
    pub principal: &'a Principal,
    pub task: &'a str,
    pub peer: &'a dyn Peer,
    /// For an outside effect: a key with which to recognise a repeat.
    pub operation: Option<&'a str>,
    pub own: &'a OwnFiles,
    pub trace: Option<TraceContext>,
}

impl Sender<'_> {
    /// Tells the upstream whom an effect is for, and which trace a request belongs to.
    fn meta(&self, order: &Order) -> Option<Object> {
        let caller = || {
            Object::new()
                .with("user", self.principal.user().to_owned())
                .with("tenant", self.principal.tenant().to_owned())
        };
        let effect = self.operation.map(|operation| {
            Object::new()
                .with(format!("{META_PREFIX}caller"), caller())
                .with(format!("{META_PREFIX}operation"), operation.to_owned())
                .with_some(format!("{META_PREFIX}version"), order.version().map(str::to_owned))
        });
        let Some(trace) = self.trace else { return effect };
        Some(effect.unwrap_or_default().with(TRACE_PARENT, trace.to_string()))
    }
}

pub(crate) fn method_of(order: &Order) -> Method {
    match order.request() {
        Request::Use(surface) => crate::mcp::method_of(surface),
        Request::Complete => Method::Complete,
    }
}

impl Link {
    pub fn start(
        name: &str,
        reach: &Reach,
        functions: Option<&Functions>,
        own: &OwnFiles,
        broker: &Arc<Broker>,
    ) -> Result<Arc<Self>, String> {
        let loans = Loans { broker: Arc::clone(broker), lending: Arc::clone(&reach.lending) };
        let backend = match (reach.mcp(name, own), reach.toolbox()) {
            (Some((endpoint, options)), _) => {
                Backend::Mcp(Upstream::start_with(endpoint, options, loans.for_listing())?)
            }
            (None, Some(toolbox)) => Backend::BuiltIn(Arc::clone(toolbox)),
            (None, None) => Backend::Functions(
                functions.ok_or("this program registers no functions under that name")?.clone(),
            ),
        };
        Ok(Arc::new(Self {
            name: name.to_owned(),
            reach: reach.clone(),
            backend,
            sessions: reach.mcp(name, own).and_then(|mcp| Sessions::start(&loans, mcp)),
            loans,
            slots: Slots::new(reach.slots),
            offered: ArcSwapOption::empty(),
            wanted: watch::Sender::new(1),
            done: watch::Sender::new(0),
        }))
    }

    /// Sends an order, provided that the upstream still offers the definition with this version.
    pub async fn send(
        &self,
        order: &Order,
        version: Option<&str>,
        sender: &Sender<'_>,
    ) -> Result<Answer, Error> {
        let _slot = self.slots.take(sender.principal.tenant())?;
        let sent = AtomicBool::new(false);
        let attempts = async {
            for _ in 0..3 {
                if let Some(offered) = self.offered.load_full() {
                    match self.attempt(order, version, &offered, sender, &sent).await {
                        Err(Error::Stale) => sent.store(false, Ordering::Relaxed),
                        outcome => return outcome,
                    }
                }
                self.refreshed().await;
            }
            Err(Error::NotSent("it is down, or its definitions keep changing".into()))
        };
        let outcome = tokio::time::timeout(self.reach.timeout, attempts).await;
        outcome.unwrap_or_else(|_| {
            let cause = format!("it did not answer within {:?}", self.reach.timeout);
            Err(if sent.load(Ordering::Relaxed) { Error::Lost(cause) } else { Error::NotSent(cause) })
        })
    }

    async fn attempt(
        &self,
        order: &Order,
        version: Option<&str>,
        offered: &Offered,
        sender: &Sender<'_>,
        sent: &AtomicBool,
    ) -> Result<Answer, Error> {
        let definition = order.pinned().map(|(surface, name, _)| {
            let current = offered
                .definitions
                .get(&(surface, name.to_owned()))
                .filter(|current| Some(current.version()) == version);
            current.ok_or_else(|| Error::NotSent(format!("its definition of `{name}` is not the pinned one")))
        });
        let definition = definition.transpose()?;
        let upstream = match &self.backend {
            Backend::Mcp(upstream) => upstream,
            Backend::StandIn(script) => return Ok(script.answer(order).into()),
            Backend::Functions(functions) => {
                sent.store(true, Ordering::Relaxed);
                return functions.call(order, sender).await.map(Answer::from);
            }
            Backend::BuiltIn(toolbox) => {
                sent.store(true, Ordering::Relaxed);
                return built_in::call(
                    &**toolbox,
                    order,
                    sender,
                    &self.loans.to(lending::caller(order, sender)),
                )
                .await;
            }
        };
        let input_schema =
            definition.and_then(|definition| Some(definition.json().get("inputSchema")?.to_json()));
        let call = Call {
            method: method_of(order),
            params: order.params().clone().with_some("_meta", sender.meta(order)),
            epoch: offered.offer.map(|offer| offer.epoch),
            owner: sender.task,
            input_schema: input_schema.as_ref(),
            peer: sender.peer,
        };
        self.call_as_sender(upstream, call, (order, definition), sender, sent).await
    }

    pub async fn watch(&self, uri: &str) -> Result<BoxStream<'static, ()>, Error> {
        let (Backend::Mcp(upstream), None) = (&self.backend, &self.sessions) else {
            return Err(Error::NotSent("it has no resources that all callers share".into()));
        };
        let timed_out = |_| Err(Error::NotSent("it did not answer in time".into()));
        tokio::time::timeout(self.reach.timeout, upstream.watch(uri)).await.unwrap_or_else(timed_out)
    }

    /// Waits for the calls in flight, then ends the session or the child.
    pub async fn retire(&self) {
        self.slots.until_all_are_free().await;
        self.stop().await;
    }

    pub async fn stop(&self) {
        self.slots.close();
        self.wanted.send_modify(|_| {});
        if let Backend::Mcp(upstream) = &self.backend {
            upstream.shutdown().await;
        }
        if let Some(sessions) = &self.sessions {
            sessions.stop().await;
        }
    }
}
