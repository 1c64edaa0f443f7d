//! Running a permitted call, and bringing back what the caller may see of it.

use std::sync::atomic::AtomicU64;

use remit_core::{Cause, META_PREFIX, MarkKey, Millis, Order, Permit, Receipt, SourceTag, Surface, Tier};
use remit_json::{Draft, Json, Object};
use remit_mcp::upstream::Error as UpstreamError;
use remit_mcp::{NoPeer, Peer, RpcError};
use remit_store::Change;

use super::content::Content;
use super::labelling::Creation;
use super::relay::Relay;
use super::scrubbing::ResultScrub;
use super::{Errand, Run, Stop, scrubbing, sealed_change};
use crate::packs::results;
use crate::upstream::{Answer, Sender};
use crate::{Cleared, Outcome};

/// The code of a stop after which the effect may or may not have happened.
pub(super) const OUTCOME_UNKNOWN: &str = "outcome_unknown";
/// The code of a stop before a write whose labels could not be stored.
pub(super) const NOT_MARKED: &str = "labels_not_stored";

/// What is known of a call that was executed, beside its outcome.
#[derive(Default)]
pub(super) struct Progress {
    /// The upstream answered, so the call has run whatever follows.
    pub is_answered: bool,
    /// The task's epoch when it took in the result.
    pub epoch: Option<u32>,
    created: Vec<MarkKey>,
}

impl Run<'_> {
    /// For a completion, to which a refusal is one more way of finding nothing.
    pub(crate) async fn send(&self, order: &Order) -> Result<Json, UpstreamError> {
        match self.dispatch(order, &NoPeer, None).await? {
            Answer::Result { json, .. } => Ok(json),
            Answer::Refused(denial) => Err(UpstreamError::Rpc(RpcError::internal(denial.detail))),
            Answer::Misconfigured(why) => Err(UpstreamError::NotSent(why)),
        }
    }

    pub(super) async fn dispatch(
        &self,
        order: &Order,
        peer: &dyn Peer,
        operation: Option<&str>,
    ) -> Result<Answer, UpstreamError> {
        let link = self
            .world
            .links
            .get(order.upstream())
            .ok_or_else(|| UpstreamError::NotSent("it is not configured".into()))?;
        let (principal, task, own) =
            (self.session.principal(), self.session.task_id(), &self.world.own_files);
        let (timing, trace) = self.time_sending(order);
        let sender = Sender { principal, task, peer, operation, own, trace };
        let answer = link.send(order, self.world.catalog.version_for(order), &sender).await;
        timing.answered(&answer);
        answer
    }

    /// Clears a call for the host to run.
    pub(super) async fn hand_out(
        &self,
        permit: Permit,
        operation: &str,
        report_by: Millis,
    ) -> Result<Cleared, Stop> {
        if let Some(write) = permit.write() {
            self.leave_mark(write, operation).await.map_err(|error| Stop::store_down(NOT_MARKED, &error))?;
        }
        let arguments = permit.call().arguments().clone();
        let (order, mut receipt) = permit.redeem();
        let version = order.version().map(str::to_owned);
        if self.session.is_hooked {
            receipt.receive(super::hooked::as_result(None)?);
            self.release(receipt, &mut Progress::default()).await.map(drop)?;
        }
        Ok(Cleared { operation: operation.to_owned(), arguments, version, report_by })
    }

    pub(super) async fn execute(
        &self,
        permit: Permit,
        operation: Option<&str>,
        progress: &mut Progress,
    ) -> Result<Outcome, Stop> {
        let (Some(write), Some(id)) = (permit.write().cloned(), operation) else {
            return self.exchange(permit, operation, progress).await;
        };
        Box::pin(self.leave_mark(&write, id)).await.map_err(|error| Stop::store_down(NOT_MARKED, &error))?;
        let outcome = Box::pin(self.exchange(permit, operation, progress)).await;
        if write.creates {
            let creation = if outcome.as_ref().is_err_and(Stop::is_before_sending) {
                Creation::NotSent
            } else {
                Creation::Sent(&progress.created)
            };
            Box::pin(self.settle_mark(&write, id, creation)).await;
        }
        outcome
    }

    async fn exchange(
        &self,
        permit: Permit,
        operation: Option<&str>,
        progress: &mut Progress,
    ) -> Result<Outcome, Stop> {
        let (mut order, mut receipt) = permit.redeem();
        let (tier, pulses) = (receipt.call().tier(), AtomicU64::new(0));
        let operation = operation.filter(|_| tier >= Tier::Shared);
        if let Errand::Report { result, .. } = &self.errand {
            progress.is_answered = true;
            receipt.receive(result.clone());
            return Box::pin(self.release(receipt, progress)).await;
        }
        loop {
            let relay = Relay { run: self, receipt: &receipt, pulses: &pulses };
            let answer = self.dispatch(&order, &relay, operation).await;
            progress.is_answered |= matches!(answer, Ok(Answer::Result { .. }) | Err(UpstreamError::Rpc(_)));
            match answer {
                Ok(Answer::Result { json, change }) => {
                    if let Some(change) = change {
                        let change =
                            sealed_change::recorded(change, &self.record.id, &self.session.shared.root_key);
                        let changed = Change::Record(self.entry(crate::CHANGED, "file", Some(change)));
                        Box::pin(self.session.shared.store.commit(vec![changed])).await?;
                    }
                    match receipt.receive(json) {
                        Some(next) => order = next,
                        None => return self.release(receipt, progress).await,
                    }
                }
                Ok(Answer::Refused(denial)) => return Err(denial.into()),
                Ok(Answer::Misconfigured(why)) => return Err(Stop::misconfigured(why)),
                Err(UpstreamError::Rpc(error)) => {
                    return Box::pin(self.failed(error, &receipt, progress)).await;
                }
                Err(UpstreamError::Lost(detail)) => {
                    return Err(Stop::no_usable_answer(order.upstream(), tier, detail));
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

    async fn release(&self, receipt: Receipt, progress: &mut Progress) -> Result<Outcome, Stop> {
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
        let (from, scrub) = (receipt.provenance(), ResultScrub::of(receipt.call()));
        let read_with = (receipt.call().tier() == Tier::Read).then(|| receipt.call().arguments().clone());
        let guarded = results::are_guarded(receipt.call()).then(|| receipt.call().clone());
        let tool = receipt.call().tool().name().to_owned();
        let mut released = receipt.release(&subject, &listing)?;
        guarded.iter().try_for_each(|call| results::guard(&self.world, call, &mut released.result))?;
        progress.created.extend_from_slice(released.reading.created());
        if released.removed > 0 {
            let reason = if released.foreign > 0 { Cause::OtherTenant } else { Cause::Unreadable };
            let detail =
                format!("{} removed, {} of them another tenant's", released.removed, released.foreign);
            self.session.shared.telemetry.metrics.stopped("filtered", reason.code());
            // The call has run and the result is clean, so a store that has just failed does not void it.
            let _ = self.session.shared.store.note(self.entry("filtered", reason.code(), Some(detail))).await;
        }
        if !released.reading.resources().is_empty() {
            Box::pin(self.note_returned(released.reading.resources())).await?;
        }
        // The labels were taken from the true values, so a mask can loosen none.
        let json = scrub.apply(&mut released.result);
        let content = Content::of_result(&upstream, &released.result, &json, read_with.as_ref());
        progress.epoch = Some(self.take_in_with(&mut released.reading, Some(content)).await?);
        self.session.task.seen.lock().add(&from.decision, tool, json);
        if released.reading.labels().is_exposed() && self.world.config.rules.declared().flow.mark_sources {
            SourceTag::new(&from).mark(&mut released.result);
        }
        Ok(Outcome::Done(released.result))
    }

    async fn failed(
        &self,
        mut error: RpcError,
        receipt: &Receipt,
        progress: &mut Progress,
    ) -> Result<Outcome, Stop> {
        if let Some(text) = receipt.failure().transpose()? {
            return Ok(Outcome::Failed(RpcError::new(error.code, text)));
        }
        scrubbing::error(&mut error, scrubbing::masking_of(receipt.call()));
        let data = error.data.clone().map(Draft::into_object).unwrap_or_default();
        if data.iter().any(|(key, _)| key.starts_with(META_PREFIX)) {
            error.data = None;
        }
        let json = Object::new()
            .with("message", error.message.clone())
            .with_some("data", error.data.clone())
            .to_bytes();
        let content = Content { upstream: receipt.call().tool().upstream(), json: &json, read_with: None };
        progress.epoch =
            Some(self.take_in_with(&mut receipt.remark(&*self.subject()?), Some(content)).await?);
        let (tool, said) = (receipt.call().tool().name().to_owned(), format!("{} {data}", error.message));
        self.session.task.seen.lock().add(&self.record.id, tool, said.into_bytes());
        if self.world.config.rules.declared().flow.mark_sources {
            error.message = SourceTag::new(&receipt.provenance()).around(&error.message);
        }
        Ok(Outcome::Failed(error))
    }
}
