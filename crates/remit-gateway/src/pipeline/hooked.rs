//! Calls that a coding agent runs itself, after asking its hook.
//!
//! No report is sure to follow, since a person may still say no and a hook may fail. So a call is settled,
//! and its labels are taken, as it is cleared.

use remit_core::{Basis, Cause, Clearance, Decision, Denial, Situation, Versions, brief, decide};
use remit_json::{Draft, Json, Object};
use remit_mcp::NoPeer;
use remit_store::{Change, Move, OperationState as State};

use super::execute::Progress;
use super::{Errand, Handover, Proposal, Reply, Run, Session, Stop, action};
use crate::NotRun;
use crate::operation::note;

impl Session {
    pub(crate) fn hooked(&self) -> Self {
        Self { is_hooked: true, ..self.clone() }
    }

    fn checking(&self, proposal: &Proposal) -> Run<'_> {
        let mut run = Run::new(self, action(proposal), &NoPeer);
        run.errand = Errand::Check;
        run
    }

    /// Decides a call. Unless it is stopped, the agent may run it once.
    pub(crate) async fn clear(&self, proposal: &Proposal) -> Result<(), NotRun> {
        let mut run = self.checking(proposal);
        let cleared = match run.handle(proposal).await {
            Ok(Reply::Cleared(cleared)) => {
                self.settle(cleared.operation);
                Ok(())
            }
            // Its twin over MCP has run, and nobody collected the result.
            Ok(Reply::Outcome(_, handover)) => {
                handover.into_iter().for_each(Handover::done);
                Err(Stop::overtaken())
            }
            Err(stop) => Err(stop),
        };
        run.or_stopped(cleared).await
    }

    /// Stores nothing, unless the call is refused.
    pub(crate) async fn would_ask(&self, proposal: &Proposal) -> Result<bool, NotRun> {
        let mut run = self.checking(proposal);
        let asks = match run.only_decide(proposal, None).await {
            Ok(Decision::Allow(_)) => Ok(false),
            Ok(Decision::Ask(_)) => Ok(true),
            Ok(Decision::Deny(denial)) => Err(denial.into()),
            Err(stop) => Err(stop),
        };
        run.or_stopped(asks).await
    }

    /// Gives the task the labels of a call that has run.
    pub(crate) async fn label(&self, proposal: &Proposal, result: Option<&Json>) -> Result<(), NotRun> {
        self.report_hooked(proposal, result, false).await
    }

    /// The same for a call that was never cleared by itself, and so has yet to leave the task's labels.
    pub(crate) async fn label_both_ways(&self, proposal: &Proposal) -> Result<(), NotRun> {
        self.report_hooked(proposal, None, true).await
    }

    /// Records a refusal of something that is not yet a call.
    pub(crate) async fn refuse(&self, tool: &str, denial: Denial) -> NotRun {
        Run::new(self, brief(tool), &NoPeer).stopped(denial.into()).await
    }

    async fn report_hooked(
        &self,
        proposal: &Proposal,
        result: Option<&Json>,
        marks: bool,
    ) -> Result<(), NotRun> {
        let mut run = self.checking(proposal);
        let mut taken = run.take_labels(proposal, result, marks).await;
        if taken.is_ok() {
            let record = run.entry("completed", "agent_reported", None);
            taken = self.shared.store.note(record).await.map_err(Stop::from);
        }
        run.or_stopped(taken).await
    }

    /// A read that spends nothing has no operation.
    fn settle(&self, operation: String) {
        if operation.is_empty() {
            return;
        }
        let ran =
            Move { note: Some(note::RAN.into()), ..Move::new(&operation, State::Running, State::Closed) };
        let task = self.task.clone();
        task.delivered.lock().push(operation.clone());
        self.shared.persist_later(vec![Change::MoveOperation(ran)], move || {
            task.delivered.lock().retain(|other| *other != operation);
        });
    }
}

/// An agent's output, or the lack of any, as an MCP result.
pub(super) fn as_result(output: Option<&Json>) -> Result<Json, Denial> {
    let data = output.map(|output| Object::new().with("output", output.clone()));
    let result = Object::new().with("content", Vec::<Draft>::new()).with_some("structuredContent", data);
    result.to_json().map_err(|error| Cause::OverLimit.because(error.to_string()))
}

impl Run<'_> {
    async fn or_stopped<T>(&self, outcome: Result<T, Stop>) -> Result<T, NotRun> {
        match outcome {
            Ok(value) => Ok(value),
            Err(stop) => Err(self.stopped(stop).await),
        }
    }

    async fn only_decide(&mut self, proposal: &Proposal, basis: Option<Basis>) -> Result<Decision, Stop> {
        let (_in_flight, subject) = self.admit().await?;
        let call = self.resolve(proposal).await?;
        self.describe(&call);
        self.check_outgoing(proposal, &call)?;
        self.check_runner(proposal, call.tool())?;
        let call = self.vet(call)?;
        let facts = self.facts(&call, &subject).await?;
        let held = self.hold().await?;
        let digest = &call.digest(self.session.principal(), self.session.task_id());
        let versions = &Versions::default();
        let cleared = basis.map(|basis| Clearance { basis, digest, versions });
        Ok(decide(&call, &Situation { cleared, ..self.situation(&subject, &held, &facts) }))
    }

    async fn take_labels(
        &mut self,
        proposal: &Proposal,
        result: Option<&Json>,
        marks: bool,
    ) -> Result<(), Stop> {
        let id = self.record.id.clone();
        self.errand = Errand::Report { operation: id.clone(), result: as_result(result)? };
        match self.only_decide(proposal, Some(Basis::Started)).await? {
            Decision::Allow(permit) => {
                self.execute(*permit, marks.then_some(&id), &mut Progress::default()).await.map(drop)
            }
            Decision::Deny(denial) => Err(denial.into()),
            Decision::Ask(_) => Err(Cause::Changed.because("its look-up is no longer allowed").into()),
        }
    }
}
