//! Running an operation that the ledger has given to this process, and storing how it ended.

use std::sync::Arc;

use remit_core::{Cause, Denial, Millis, Permit, Spend};
use remit_store::{Change, Move, OperationState as State, Record};
use tokio::sync::watch;

use super::execute::OUTCOME_UNKNOWN;
use super::{Run, Session, Stop, moved};
use crate::{Outcome, now};

/// How the note of a closed operation begins, if the call reached the upstream.
pub(crate) const RAN: &str = "ran";
/// How it begins if the call was approved and could then not be allowed.
pub(crate) const VOIDED: &str = "approved, then refused";

/// What is left to do once the task's lock is released.
pub(super) enum Step {
    Run(Box<Permit>, Box<Claim>),
    Join(String, watch::Receiver<Option<Outcome>>),
    Collect(Outcome),
}

/// This process's right to run one operation. If it is dropped unsettled, as when the client cancels,
/// nobody knows whether the effect happened, and the operation says so.
pub(super) struct Claim {
    session: Session,
    id: String,
    /// When the approval that it runs under lapses.
    approved_until: Option<Millis>,
    joiners: watch::Sender<Option<Outcome>>,
    if_dropped: Option<Record>,
}

impl Claim {
    /// For a claim that the store did not accept, so that there is nothing to settle.
    pub fn forgo(&mut self) {
        self.if_dropped = None;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.session.task.running.lock().remove(&self.id);
        if let (Some(record), Ok(runtime)) = (self.if_dropped.take(), tokio::runtime::Handle::try_current()) {
            let changes = vec![moved(&self.id, State::Running, State::Unknown, None), Change::Record(record)];
            let shared = Arc::clone(&self.session.shared);
            runtime.spawn(async move { shared.store.commit(changes).await });
        }
    }
}

impl Run<'_> {
    pub(super) fn claim(&self, approved_until: Option<Millis>) -> Claim {
        let (joiners, outcome) = watch::channel(None);
        let id = self.record.operation.clone().unwrap_or_default();
        self.session.task.running.lock().insert(id.clone(), outcome);
        let if_dropped = Some(self.entry(
            "unknown",
            "cancelled",
            Some("the caller left before the upstream answered".into()),
        ));
        Claim { session: self.session.clone(), id, approved_until, joiners, if_dropped }
    }

    pub(super) async fn follow(&self, step: Step) -> Result<Outcome, Stop> {
        match step {
            Step::Collect(outcome) => Ok(outcome),
            Step::Run(permit, claim) => Ok(self.carry_out(*permit, *claim).await),
            Step::Join(id, mut outcome) => {
                let joined = outcome.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
                let store = &self.session.shared.store;
                store.note(self.entry("allowed", "joined", None)).await?;
                if self.on_behalf_of.is_none() {
                    // If the result was left for the agent, it has now been collected.
                    let _ = store.commit(vec![moved(&id, State::Finished, State::Closed, None)]).await;
                }
                joined.ok_or_else(|| Stop::Unavailable {
                    code: OUTCOME_UNKNOWN,
                    advice:
                        "The same call was running and was cancelled, so it may or may not have happened."
                            .into(),
                    detail: "the call that it joined was cancelled".into(),
                })
            }
        }
    }

    async fn carry_out(&self, permit: Permit, mut claim: Claim) -> Outcome {
        let spend = permit.spend().cloned();
        let executed = self.execute(permit, Some(&claim.id)).await;
        let (id, store) = (&claim.id, &self.session.shared.store);
        let settled = match &executed {
            Ok(outcome) => {
                let result = outcome.to_stored().filter(|_| self.on_behalf_of.is_some());
                let (to, expires_at) = match result {
                    Some(_) => {
                        (State::Finished, Some(now() + self.world.config.limits.approval_life.millis()))
                    }
                    None => (State::Closed, None),
                };
                let finish = Change::MoveOperation(Move {
                    note: Some(RAN.into()),
                    result,
                    expires_at,
                    ..Move::new(id, State::Running, to)
                });
                store
                    .commit(vec![finish, Change::Record(self.entry("completed", "upstream_answered", None))])
                    .await
            }
            Err(stop) if stop.is_before_sending() => self.put_back(&claim, spend).await,
            Err(Stop::Unavailable { .. }) => {
                store.commit(vec![moved(id, State::Running, State::Unknown, None)]).await
            }
            Err(Stop::Denied(_) | Stop::Waiting { .. }) => {
                store.commit(vec![moved(id, State::Running, State::Closed, None)]).await
            }
        };
        if let Err(error) = settled {
            tracing::error!(
                "the outcome of operation {id} could not be stored, so it will count as unknown: {error}"
            );
        }
        claim.if_dropped = None;
        let outcome = self.conclude(executed).await;
        claim.joiners.send_replace(Some(outcome.clone()));
        outcome
    }

    /// A call that was never sent keeps its approval and its budget.
    async fn put_back(&self, claim: &Claim, spend: Option<Spend>) -> Result<(), remit_store::Error> {
        let to = if claim.approved_until.is_some() { State::Approved } else { State::Closed };
        let mut held = self.session.task.hold(&self.session.shared.store).await?;
        held.update(|held| {
            spend.iter().for_each(|spend| held.edit_grants().refund(spend));
            Ok(vec![moved(&claim.id, State::Running, to, claim.approved_until)])
        })
        .await
    }

    /// An approval that could not be honoured must not spring to life when the obstacle goes.
    pub(super) async fn void_approval(&self, id: &str, denial: &Denial) {
        if denial.cause != Cause::OverLimit {
            let note = Some(format!("{VOIDED}: {}", denial.cause.code()));
            let void = Change::MoveOperation(Move { note, ..Move::new(id, State::Approved, State::Closed) });
            let _ = self.session.shared.store.commit(vec![void]).await;
        }
    }
}
