//! Running an operation that the ledger has given to this process, and storing how it ended.

use remit_core::{Denial, Millis, Permit, Spend, Tier};
use remit_store::{Change, Move, Operation, OperationState as State, Record};

use super::execute::Progress;
use super::handover::Handover;
use super::ledger::{Attempt, Step};
use super::{Errand, Reply, Run, Session, Stop};
use crate::operation::{note, step};
use crate::tasks::Held;
use crate::{Outcome, now};

/// This process's right to run one operation. If it is dropped unsettled, as when the client cancels,
/// nobody knows whether the effect happened, and the operation says so.
pub(super) struct Claim {
    session: Session,
    id: String,
    lease: Millis,
    /// The operation as it stood, unless it is new.
    before: Option<Operation>,
    stage: Stage,
    cancelled: Record,
}

#[derive(PartialEq, Eq)]
enum Stage {
    /// The store may have taken the claim without saying so. Nothing has been sent.
    Unconfirmed,
    Held,
    Over,
}

impl Claim {
    /// Takes the store's word on whether the claim is this process's.
    pub fn hear(&mut self, is_stored: bool) {
        self.stage = if is_stored { Stage::Held } else { Stage::Over };
    }

    fn to(&self, state: State, note: Option<&str>) -> Move {
        let (from_expires_at, note) = (Some(self.lease), note.map(str::to_owned));
        Move { from_expires_at, note, ..Move::new(&self.id, State::Running, state) }
    }

    fn was(&self, state: State) -> bool {
        self.before.as_ref().is_some_and(|before| before.state == state)
    }

    /// For a call that certainly did nothing this time. An earlier try is as uncertain as it was.
    fn undone(&self) -> Move {
        match self.was(State::Running) || self.was(State::Unknown) {
            true => self.to(State::Unknown, None),
            false => self.to(State::Closed, Some(note::NOT_RUN)),
        }
    }

    /// A call that was never sent keeps its approval.
    fn unsent(&self) -> Move {
        match self.before.as_ref().filter(|_| self.was(State::Approved)) {
            Some(before) => Move { expires_at: Some(before.expires_at), ..self.to(State::Approved, None) },
            None => self.undone(),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let changes = match self.stage {
            Stage::Held => {
                let record = Record { at: now(), ..std::mem::take(&mut self.cancelled) };
                vec![Change::MoveOperation(self.to(State::Unknown, None)), Change::Record(record)]
            }
            // Only a new operation's id is sure to be in no other process's hands.
            Stage::Unconfirmed if self.before.is_none() => vec![Change::MoveOperation(self.undone())],
            Stage::Unconfirmed | Stage::Over => return,
        };
        self.session.shared.persist_later(changes, || {});
    }
}

/// The outcome as it is stored, and a remark for the record if it had to be cut down.
///
/// A result that the store had no memory for would stop it for every tenant. Then only a failure is kept,
/// as a few words, since a call with no result is taken to have worked.
fn to_keep(outcome: &Outcome, epoch: Option<u32>, rules: &str) -> (Option<String>, Option<String>) {
    let whole = outcome.to_stored(epoch, rules);
    let Err(spent) = remit_budget::Meter::new().reach(whole.as_ref().map_or(0, String::len)) else {
        return (whole, None);
    };
    let failure = outcome.is_failure().then(|| Outcome::ran_unseen(Some(outcome)));
    (failure.and_then(|it| it.to_stored(epoch, rules)), Some(format!("the result is not stored: {spent}")))
}

impl Run<'_> {
    pub(super) fn claim(&self, id: String, lease: Millis, before: Option<Operation>) -> Claim {
        let detail = Some("the caller left before the upstream answered".into());
        let cancelled = self.entry("unknown", "cancelled", detail);
        Claim { session: self.session.clone(), id, lease, before, stage: Stage::Unconfirmed, cancelled }
    }

    pub(super) async fn carry_out(&self, permit: Permit, mut claim: Claim) -> Result<Reply, Stop> {
        let (spend, tier) = (permit.spend().cloned(), permit.call().tier());
        let mut progress = Progress::default();
        let executed = match self.errand {
            Errand::Check => self.hand_out(permit, &claim.id, claim.lease).await.map(Reply::Cleared),
            _ => self.execute(permit, Some(&claim.id), &mut progress).await.map(Reply::from),
        };
        let ending = match &executed {
            // The host settles it, with its report.
            Ok(Reply::Cleared(_)) => None,
            _ if progress.is_answered => return self.finish(claim, tier, executed, progress.epoch).await,
            Err(stop) if stop.is_before_sending() => self.put_back(&claim, spend).await,
            Err(Stop::Unavailable { .. }) if tier > Tier::Read => Some(claim.to(State::Unknown, None)),
            Err(Stop::Denied(denial)) if claim.was(State::Approved) => {
                Some(self.voiding(claim.undone(), denial))
            }
            Ok(_) | Err(_) => Some(claim.undone()),
        };
        claim.stage = Stage::Over;
        if let Some(ending) = ending {
            self.session.shared.persist(vec![Change::MoveOperation(ending)]).await;
        }
        executed
    }

    /// Keeps the outcome until a reply with it has been written.
    async fn finish(
        &self,
        mut claim: Claim,
        tier: Tier,
        executed: Result<Reply, Stop>,
        epoch: Option<u32>,
    ) -> Result<Reply, Stop> {
        let is_awaited = !matches!(self.errand, Errand::Approved(_));
        let is_wanted_later = self.key.is_some() || claim.before.is_some();
        let outcome = match executed {
            Ok(Reply::Outcome(outcome, _)) => Ok(outcome),
            Ok(Reply::Cleared(_)) => Err(Stop::overtaken()),
            Err(stop) => Err(stop.after_running(tier)),
        };
        let is_kept = tier > Tier::Read || is_wanted_later;
        let is_replying = is_awaited && is_kept && outcome.is_ok();
        let rules = self.world.config.rules.version();
        let kept = outcome.as_ref().ok().filter(|_| is_kept).map(|it| to_keep(it, epoch, rules));
        let (result, remark) = kept.unwrap_or_default();
        let finished = Move {
            result,
            expires_at: Some(now() + self.world.config.limits.result_life.millis()),
            ..claim.to(
                if is_kept { State::Finished } else { State::Closed },
                Some(if is_replying { note::REPLYING } else { note::RAN }),
            )
        };
        let record = Change::Record(self.entry("completed", "upstream_answered", remark));
        claim.stage = Stage::Over;
        self.session.shared.persist(vec![Change::MoveOperation(finished), record]).await;
        let handover = is_replying.then(|| Handover::new(self.session, &claim.id, is_wanted_later));
        Ok(Reply::Outcome(outcome?, handover))
    }

    /// Gives back the budget too. Without the store, the move that is left to make.
    async fn put_back(&self, claim: &Claim, spend: Option<Spend>) -> Option<Move> {
        let refund = async {
            let mut held = self.session.task.hold(&self.session.shared.store).await?;
            held.update(|held| {
                spend.iter().for_each(|spend| held.edit_grants().refund(spend));
                Ok::<_, remit_store::Error>(vec![Change::MoveOperation(claim.unsent())])
            })
            .await
        };
        refund.await.is_err().then(|| claim.unsent())
    }

    /// Takes the host's word that a call ran, although its result may no longer be shown.
    pub(super) async fn accept_unseen(
        &self,
        held: &mut Held<'_>,
        main: &Operation,
        denial: &Denial,
    ) -> Attempt {
        let ran = Move { note: Some(note::RAN.into()), ..step(main, State::Closed) };
        let record = self.entry("completed", denial.cause.code(), Some(denial.detail.clone()));
        let stored = held.commit(vec![Change::MoveOperation(ran), Change::Record(record)]).await?;
        Ok(stored.then(|| Step::Reply(Outcome::ran_unseen(None).into())))
    }
}
