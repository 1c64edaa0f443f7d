//! From an operation's stored outcome to the client.
//!
//! A repeat gets that outcome until a reply with it has been written. After that it is a new call.

use std::time::Duration;

use remit_core::{Basis, Cause, Clearance, Decision, Millis, Situation, Tier, decide};
use remit_store::{Change, Move, Operation, OperationState as State};

use super::earlier::Earlier;
use super::ledger::{Attempt, Case, Step};
use super::{Errand, Reply, Run, Session, Stop};
use crate::operation::{Intent, Phase, note, step};
use crate::tasks::Held;
use crate::{Outcome, now};

/// How long a repeat waits to learn whether the earlier reply was written.
const REPLY_WITHIN: Duration = Duration::from_secs(1);
/// How long a delivered result stays for repeats that were waiting on it.
const LINGER: Millis = 60_000;

/// Comes with an effect's outcome. If it is dropped, the client is taken never to have got the reply.
#[must_use]
pub struct Handover {
    session: Session,
    id: String,
    /// The host may ask for the result again, by an id that it knows.
    is_wanted_later: bool,
}

impl Handover {
    pub(super) fn new(session: &Session, id: &str, is_wanted_later: bool) -> Self {
        Self { session: session.clone(), id: id.to_owned(), is_wanted_later }
    }

    /// Says that the reply has been written.
    pub fn done(self) {
        let Self { session: Session { shared, task, .. }, id, is_wanted_later } = self;
        let expires_at = (!is_wanted_later).then(|| now() + LINGER);
        let closing = Move { expires_at, ..Move::new(&id, State::Finished, State::Closed) };
        task.delivered.lock().push(id.clone());
        shared.persist_later(vec![Change::MoveOperation(closing)], move || {
            task.delivered.lock().retain(|other| *other != id);
        });
    }
}

impl Run<'_> {
    /// Gives the outcome of an operation that has run.
    pub(super) async fn collect(
        &self,
        held: &mut Held<'_>,
        case: Case<'_>,
        earlier: Earlier,
        done: Operation,
    ) -> Attempt {
        if !earlier.is_named && done.note.as_deref() == Some(note::REPLYING) {
            return Ok(Some(Step::Wait(Box::new(done))));
        }
        let intent = Intent::of(&done)?;
        let cleared =
            Some(Clearance { basis: Basis::Started, digest: &done.digest, versions: &intent.versions });
        let situation = Situation { cleared, ..self.situation(case.subject, held, case.facts) };
        let may_see = match decide(case.call, &situation) {
            Decision::Allow(_) => true,
            // The call itself may have removed what it acted on.
            Decision::Deny(denial) => {
                denial.cause == Cause::Missing
                    && case.call.tier() > Tier::Read
                    && case.subject.sees(case.call.tool())
            }
            Decision::Ask(_) => false,
        };
        let stored = done.result.as_deref().filter(|_| now() < done.expires_at);
        // What one policy let through cannot be filtered again by the next.
        let rules = case.call.is_filtered().then(|| self.world.config.rules.version());
        // After a reset, the task's labels no longer cover what it was given before.
        let stored = stored.and_then(|stored| Outcome::from_stored(stored, held.state().epoch(), rules));
        let outcome = match stored {
            Some(outcome) if may_see => outcome,
            other => Outcome::ran_unseen(other.as_ref()),
        };

        let is_taken = done.state == State::Finished && !matches!(self.errand, Errand::Outcome(_));
        let replying = Move { note: Some(note::REPLYING.into()), ..step(&done, State::Finished) };
        let mut changes = Vec::from_iter(self.alias(&earlier, &done.id));
        changes.extend(is_taken.then_some(Change::MoveOperation(replying)));
        let reason = if may_see { "result_collected" } else { "result_no_longer_allowed" };
        changes.push(Change::Record(self.entry("allowed", reason, None)));
        let handover = is_taken.then(|| Handover::new(self.session, &done.id, true));
        Ok(held.commit(changes).await?.then(|| Step::Reply(Reply::Outcome(outcome, handover))))
    }

    /// Waits for an operation to move on. Gives its id if this call is still a repeat of it.
    pub(super) async fn wait_on(&self, earlier: Operation) -> Result<Option<String>, Stop> {
        let shared = &self.session.shared;
        if earlier.state == State::Running {
            shared.watch(&earlier.id, |later| Phase::of(later, now()) != Phase::Running).await?;
            return Ok(Some(earlier.id));
        }
        let closed = shared.watch(&earlier.id, |later| later.state == State::Closed);
        let closed = tokio::time::timeout(REPLY_WITHIN, closed).await.ok().transpose()?;
        Ok(closed.is_none().then_some(earlier.id))
    }
}
