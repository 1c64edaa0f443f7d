//! For a host that drives a task itself: calls, checks and reports, and the outcomes of operations.

use std::time::Duration;

use remit_core::{Millis, Surface};
use remit_json::Json;
use remit_mcp::NoPeer;
use remit_store::Operation;

use crate::operation::{ALIAS, Intent, Phase, alias_name, pay_to_read};
use crate::pipeline::{Errand, Proposal, Reply};
use crate::{Approval, Error, Gateway, Handover, Host, Outcome, Session, now};

/// Leave for the host to run one call, once.
#[derive(Clone, Debug)]
pub struct Cleared {
    /// To report under. It also serves as an idempotency key.
    pub operation: String,
    /// Exactly what to run it with. Fixed and filled arguments are in place.
    pub arguments: Json,
    /// The version of its target that the decision saw.
    pub version: Option<String>,
    /// With no report by then, its outcome counts as unknown.
    pub report_by: Millis,
}

#[must_use]
pub enum Checked {
    Run(Cleared),
    /// It must not run: it was refused, it waits for a person, or it has run already.
    Answer(Outcome, Option<Handover>),
}

impl Session {
    /// Calls a tool. `operation` is the host's id for the call: a repeat with the same id never runs it
    /// again. Call [`Handover::done`] once the outcome has reached whoever asked.
    pub async fn call_once(
        &self,
        tool: &str,
        arguments: Json,
        operation: Option<String>,
    ) -> (Outcome, Option<Handover>) {
        self.propose(
            Proposal { surface: Surface::Tool, name: tool.to_owned(), arguments, operation },
            &NoPeer,
        )
        .await
    }
}

impl Gateway {
    /// A session on one of the host's own tasks.
    pub async fn session_of(&self, host: &Host, task: &str) -> Result<Session, Error> {
        let task = self.0.tasks.of_host(&self.0.store, host, task).await?;
        self.0.unattended(task).await
    }

    /// Decides a call of a tool that the host runs itself. If it may run, its intent is stored.
    pub async fn check(
        &self,
        host: &Host,
        task: &str,
        tool: &str,
        arguments: Json,
        operation: Option<String>,
    ) -> Result<Checked, Error> {
        let proposal = Proposal { surface: Surface::Tool, name: tool.to_owned(), arguments, operation };
        Ok(match self.session_of(host, task).await?.run(&proposal, Errand::Check, &NoPeer).await {
            Reply::Cleared(cleared) => Checked::Run(cleared),
            Reply::Outcome(outcome, handover) => Checked::Answer(outcome, handover),
        })
    }

    /// Takes the MCP result of a call that was cleared, and gives what the model may see of it.
    pub async fn report_result(
        &self,
        host: &Host,
        task: &str,
        operation: &str,
        result: Json,
    ) -> Result<(Outcome, Option<Handover>), Error> {
        let session = self.session_of(host, task).await?;
        let operation = session.find_operation(operation).await?;
        let (intent, phase) = (Intent::of(&operation)?, Phase::of(&operation, now()));
        if !intent.is_host_run || !matches!(phase, Phase::Running | Phase::Unknown | Phase::Done) {
            return Err(Error::Conflict("this operation was not cleared for the host to run".into()));
        }
        if intent.record.erased.is_some() {
            return Err(Error::Conflict("this operation was erased, so its result cannot be checked".into()));
        }
        let errand = Errand::Report { operation: operation.id, result };
        Ok(session.run(&intent.proposal()?, errand, &NoPeer).await.into_outcome())
    }

    /// An operation, by Remit's id or the host's, and its outcome if it has run. Waits up to `patience`
    /// while it is pending or running. The agent's repeat still gets the same outcome.
    pub async fn operation(
        &self,
        host: &Host,
        task: &str,
        id: &str,
        patience: Duration,
    ) -> Result<(Approval, Option<Outcome>), Error> {
        let session = self.session_of(host, task).await?;
        let first = session.find_outline(id).await?;
        let is_settled = |later: &Operation| match Phase::of(later, now()) {
            Phase::Pending | Phase::Running => false,
            // Whoever approved it is about to run it, unless only the host or the agent can.
            Phase::Approved => Phase::of(&first, now()) == Phase::Approved,
            _ => true,
        };
        let _ = tokio::time::timeout(patience, self.0.watch(&first.id, is_settled)).await;
        let shown = Approval::new(session.find_operation(&first.id).await?)?;
        if shown.phase() != Phase::Done || shown.intent.record.erased.is_some() {
            return Ok((shown, None));
        }
        let reply = session.run(&shown.intent.proposal()?, Errand::Outcome(first.id), &NoPeer).await;
        Ok((shown, Some(reply.into_outcome().0)))
    }
}

impl Session {
    pub(crate) async fn find_operation(&self, id: &str) -> Result<Operation, Error> {
        let (store, id) = (&self.shared.store, self.find_outline(id).await?.id);
        pay_to_read(store.operation_size(&id).await?)?;
        store.operation(&id).await?.ok_or(Error::NotFound("operation"))
    }

    async fn find_outline(&self, id: &str) -> Result<Operation, Error> {
        let store = &self.shared.store;
        let alias = store.entry(ALIAS, self.principal().tenant(), &alias_name(self.task_id(), id)).await?;
        let operation = store.operation_outline(alias.as_ref().map_or(id, |alias| &alias.value)).await?;
        operation.filter(|operation| operation.task == self.task.id).ok_or(Error::NotFound("operation"))
    }
}
