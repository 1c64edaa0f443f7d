//! Running a permitted call, and bringing back what the caller may see of it.

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use remit_core::{Cause, META_PREFIX, Order, Permit, Receipt, Surface, Tier};
use remit_json::{Draft, Json, Object};
use remit_mcp::upstream::Error as UpstreamError;
use remit_mcp::{Abilities, LogLevel, Note, Peer, Question, RpcError};

use super::{Run, Session, Stop};
use crate::Outcome;
use crate::upstream::Sender;

/// The code of a stop after which the effect may or may not have happened.
pub(super) const OUTCOME_UNKNOWN: &str = "outcome_unknown";

impl Run<'_> {
    pub(crate) async fn send(
        &self,
        order: &Order,
        peer: &dyn Peer,
        meta: Option<Object>,
    ) -> Result<Json, UpstreamError> {
        let link = self
            .world
            .links
            .get(order.upstream())
            .ok_or_else(|| UpstreamError::NotSent("it is not configured".into()))?;
        let sender = Sender { principal: self.session.principal(), task: self.session.task_id(), peer, meta };
        link.send(order, self.world.catalog.version_for(order), &sender).await
    }

    pub(super) async fn execute(&self, permit: Permit, operation: Option<&str>) -> Result<Outcome, Stop> {
        let (mut order, mut receipt) = permit.redeem();
        let call = receipt.call();
        let (tier, relay) = (
            call.tier(),
            Relay {
                session: self.session,
                peer: self.peer,
                withholds_remarks: call.withholds_remarks(),
                pulses: AtomicU64::new(0),
            },
        );
        let meta = operation.filter(|_| tier >= Tier::Shared).map(|operation| self.caller(operation));
        loop {
            match self.send(&order, &relay, meta.clone()).await {
                Ok(page) => match receipt.receive(page) {
                    Some(next) => order = next,
                    None => return self.release(receipt).await,
                },
                Err(UpstreamError::Rpc(error)) => return failed(error, &receipt),
                Err(UpstreamError::Lost(detail)) if tier > Tier::Read => {
                    let advice = "The call was sent and no answer came, so it may or may not have happened. Check before trying again; a repeat needs a person's approval.";
                    return Err(Stop::Unavailable { code: OUTCOME_UNKNOWN, advice: advice.into(), detail });
                }
                Err(UpstreamError::Lost(detail)) => {
                    let advice = format!(
                        "The server `{}` gave no usable answer: {detail}. Try again, or ask for less.",
                        order.upstream()
                    );
                    return Err(Stop::Unavailable { code: "no_answer", advice, detail });
                }
                Err(error @ (UpstreamError::NotSent(_) | UpstreamError::Stale)) => {
                    return Err(self.not_sent(&order, &error));
                }
            }
        }
    }

    fn not_sent(&self, order: &Order, error: &UpstreamError) -> Stop {
        let catalog = &self.session.shared.world.load().catalog;
        let is_this = |(upstream, definition): (&String, &remit_core::Definition)| {
            upstream == order.upstream()
                && order.pinned().is_some_and(|(surface, name, _)| {
                    (surface, name) == (definition.surface(), definition.name())
                })
        };
        if catalog.awaits_review().any(is_this) {
            return Cause::Withheld.because(error.to_string()).into();
        }
        Stop::upstream_down(order.upstream(), error.to_string())
    }

    /// Tells the upstream whom an effect is for, and gives it a key with which to recognise a repeat.
    fn caller(&self, operation: &str) -> Object {
        let principal = self.session.principal();
        let caller = Object::new()
            .with("user", principal.user().to_owned())
            .with("tenant", principal.tenant().to_owned());
        Object::new()
            .with(format!("{META_PREFIX}caller"), caller)
            .with(format!("{META_PREFIX}operation"), operation.to_owned())
    }

    async fn release(&self, receipt: Receipt) -> Result<Outcome, Stop> {
        let subject = self.subject()?;
        let upstream = receipt.call().tool().upstream().to_owned();
        let listing = |name: &str| {
            let name = self.world.config.rules.public_name(&upstream, Surface::Tool, name)?;
            let tool = self
                .world
                .catalog
                .get(Surface::Tool, &name)
                .filter(|tool| tool.upstream() == upstream && subject.sees(tool));
            tool.map(|tool| tool.listing().clone())
        };
        let released = receipt.release(&subject, &listing)?;
        if released.removed > 0 {
            let reason = if released.foreign > 0 { Cause::OtherTenant } else { Cause::Unreadable };
            let detail =
                format!("{} removed, {} of them another tenant's", released.removed, released.foreign);
            // The call has run and the result is clean, so a store that has just failed does not void it.
            let _ = self.session.shared.store.note(self.entry("filtered", reason.code(), Some(detail))).await;
        }
        Ok(Outcome::Done(released.result))
    }
}

fn failed(mut error: RpcError, receipt: &Receipt) -> Result<Outcome, Stop> {
    if let Some(text) = receipt.failure().transpose()? {
        return Ok(Outcome::Failed(RpcError::new(error.code, text)));
    }
    let data = error.data.clone().map(Draft::into_object).unwrap_or_default();
    if data.iter().any(|(key, _)| key.starts_with(META_PREFIX)) {
        error.data = None;
    }
    Ok(Outcome::Failed(error))
}

/// Stands between the upstream and the client while a call runs.
struct Relay<'a> {
    session: &'a Session,
    peer: &'a dyn Peer,
    withholds_remarks: bool,
    pulses: AtomicU64,
}

impl Peer for Relay<'_> {
    fn abilities(&self) -> Abilities {
        self.peer.abilities()
    }

    fn wants_progress(&self) -> bool {
        self.peer.wants_progress()
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.peer.log_level().filter(|_| !self.withholds_remarks)
    }

    fn notify(&self, note: Note) -> BoxFuture<'_, ()> {
        match note {
            _ if !self.withholds_remarks => self.peer.notify(note),
            // Steps and totals could count the records that the filter removes, so Remit counts the notes.
            Note::Progress { .. } => {
                match Json::from_serialize(&(self.pulses.fetch_add(1, Ordering::Relaxed) + 1)) {
                    Ok(progress) => self.peer.notify(Note::Progress { progress, total: None, message: None }),
                    Err(_) => Box::pin(async {}),
                }
            }
            Note::Log { .. } => Box::pin(async {}),
        }
    }

    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>> {
        Box::pin(async {
            let answers = self.peer.ask(questions).await?;
            if self.session.is_live() { Ok(answers) } else { Err(RpcError::internal("the task has ended")) }
        })
    }
}
