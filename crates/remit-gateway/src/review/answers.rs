//! Saying yes or no to calls, and saying what became of those whose outcome is unknown.

use remit_core::Consent;
use remit_store::{Change, Move, OperationState as State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Approval, Review};
use crate::operation::{Answer, Phase, Scope, expire, note, step, withdraw};
use crate::{Approver, Error, now};

/// The most calls that one verdict covers.
pub const MOST_IN_BATCH: usize = 50;
const MOST_LISTED: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    Deny,
}

/// A call as it was shown.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shown {
    pub id: String,
    pub digest: String,
}

/// What a person found, having looked at the upstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    /// It took effect. A repeat is told so.
    Happened,
    /// It did not, and is to run now.
    Retry,
    /// It did not, and is not wanted. A repeat is a new call.
    Abandon,
}

impl Review {
    /// The oldest thousand that the approver may see. Past 16 MiB of calls, the largest are left out.
    pub async fn pending(&self, approver: &Approver) -> Result<Vec<Approval>, Error> {
        let pending = self.store.operations_in(State::Pending, approver.tenants.listed(), now(), MOST_LISTED);
        pending.await?.into_iter().map(Approval::new).collect()
    }

    /// The oldest thousand effects that may or may not have happened, bounded in bytes in the same way.
    pub async fn unknown(&self, approver: &Approver) -> Result<Vec<Approval>, Error> {
        let unknown = self.store.unknown_operations(approver.tenants.listed(), now(), MOST_LISTED).await?;
        let all = unknown.into_iter().map(Approval::new).collect::<Result<Vec<_>, _>>()?;
        Ok(all.into_iter().filter(|unknown| unknown.intent.tier > 0).collect())
    }

    /// Any operation, whether or not a person was asked.
    pub async fn operation(&self, approver: &Approver, id: &str) -> Result<Approval, Error> {
        let found = self.store.operation(id).await?.filter(|found| approver.tenants.include(&found.tenant));
        Approval::new(found.ok_or(Error::NotFound("operation"))?)
    }

    pub async fn approval(&self, approver: &Approver, id: &str) -> Result<Approval, Error> {
        match self.operation(approver, id).await {
            Ok(approval) if !approval.intent.concerns.is_empty() => Ok(approval),
            Ok(_) | Err(Error::NotFound(_)) => Err(Error::NotFound("approval")),
            Err(other) => Err(other),
        }
    }

    /// Stores a verdict. An approved call runs when the agent repeats it; [`crate::Gateway::answer`] runs it at once.
    pub async fn answer(
        &self,
        approver: &Approver,
        id: &str,
        verdict: Verdict,
        digest: &str,
    ) -> Result<Approval, Error> {
        self.answer_all(approver, verdict, &[Shown { id: id.to_owned(), digest: digest.to_owned() }]).await?;
        self.approval(approver, id).await
    }

    /// Stores one verdict for all of these calls, or for none.
    pub async fn answer_all(
        &self,
        approver: &Approver,
        verdict: Verdict,
        batch: &[Shown],
    ) -> Result<(), Error> {
        let distinct = std::collections::BTreeSet::from_iter(batch.iter().map(|shown| &shown.id)).len();
        if !(1..=MOST_IN_BATCH).contains(&batch.len()) || distinct != batch.len() {
            return Err(Error::Invalid(format!("a batch lists 1 to {MOST_IN_BATCH} calls, each once")));
        }
        let mut changes = Vec::new();
        for shown in batch {
            let approval = self.approval(approver, &shown.id).await?;
            self.expect(&approval, Phase::Pending).await?;
            let scope = approval.scope_of(&shown.digest).ok_or_else(other_digest)?;
            let (to, outcome, note) = match verdict {
                Verdict::Approve => (State::Approved, "approved", format!("approved by {}", approver.name)),
                Verdict::Deny => {
                    (State::Declined, "declined", format!("{}{}", note::DENIED_BY, approver.name))
                }
            };
            let mut answer = None;
            if verdict == Verdict::Approve {
                self.check_consent(approver, scope.consent(), &approval).await?;
                answer = Some(Answer::stored(approver, scope)?);
            }
            changes.push(Change::Record(approval.intent.sequel(outcome, "person", &note)));
            changes.push(Change::MoveOperation(Move {
                note: Some(note),
                answer,
                ..step(&approval.operation, to)
            }));
        }
        self.commit(changes, "someone else has just answered it").await
    }

    /// Settles an unknown operation. Its grant is not refunded. A retry runs when the agent repeats the
    /// call; [`crate::Gateway::resolve`] runs it at once.
    pub async fn resolve(
        &self,
        approver: &Approver,
        shown: &Shown,
        found: Resolution,
    ) -> Result<Approval, Error> {
        let unknown = self.operation(approver, &shown.id).await?;
        self.expect(&unknown, Phase::Unknown).await?;
        if unknown.digest != shown.digest {
            return Err(other_digest());
        }
        self.check_consent(approver, Consent::Resolve, &unknown).await?;
        let limits = self.config().map_or_else(crate::Limits::default, |config| config.limits);
        let (to, note, life) = match found {
            Resolution::Happened => (State::Finished, note::RAN, limits.result_life),
            Resolution::Retry => (State::Approved, note::RETRY, limits.approval_life),
            Resolution::Abandon => (State::Closed, note::NOT_RUN, limits.result_life),
        };
        let note = format!("{note}, says {}", approver.name);
        let record = Change::Record(unknown.intent.sequel("resolved", "person", &note));
        let resolved = Move {
            note: Some(note),
            answer: Some(Answer::stored(approver, Scope::Retry)?),
            expires_at: Some(now() + life.millis()),
            ..step(&unknown.operation, to)
        };
        let mut changes = vec![Change::MoveOperation(resolved), record];
        if found != Resolution::Abandon {
            // A repeat waits because nobody knew. A yes to it would now make the effect a second time.
            for repeat in self.store.same_operations(&unknown.task, &unknown.operation.digest).await? {
                if matches!(repeat.state, State::Pending | State::Approved) {
                    changes.extend(withdraw(
                        &repeat,
                        "resolved",
                        "a person settled the call that it repeats",
                    )?);
                }
            }
        }
        self.commit(changes, "it, or a repeat of it, has just been answered").await?;
        self.operation(approver, &shown.id).await
    }

    async fn expect(&self, approval: &Approval, wanted: Phase) -> Result<(), Error> {
        let phase = approval.phase();
        if phase == Phase::Expired && approval.operation.state != State::Closed {
            // A conflict means that someone else has put that on the record.
            let _ = self.store.commit(expire(&approval.operation)?).await;
        }
        let noun = if wanted == Phase::Pending { "approval" } else { "operation" };
        let conflict = format!("this {noun} is no longer {}: it is {}", wanted.name(), phase.name());
        if phase == wanted { Ok(()) } else { Err(Error::Conflict(conflict)) }
    }

    /// Without a configuration this cannot be told. The gateway that runs the call asks again.
    async fn check_consent(
        &self,
        approver: &Approver,
        consent: Consent,
        about: &Approval,
    ) -> Result<(), Error> {
        let Some(Err(denial)) =
            self.config().map(|config| approver.person.may(config, consent, &about.intent))
        else {
            return Ok(());
        };
        let record = about.intent.sequel("answer_refused", denial.cause.code(), &denial.detail);
        self.store.note(remit_store::Record { rules: denial.rules, ..record }).await?;
        Err(Error::Forbidden(denial.detail))
    }
}

fn other_digest() -> Error {
    Error::Conflict("the digest is not that of this call; read the approval again".into())
}
