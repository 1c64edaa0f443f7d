//! Effects and approvals. The intent is stored before anything runs, and every step is a
//! compare-and-swap, so neither a parallel call nor a second process can run one twice.

use remit_core::{Call, Cause, Concern, Decision, Facts, Millis, Situation, Surface, decide};
use remit_json::{Json, Limits};
use remit_store::{Change, Move, Operation, OperationState as State, Record};
use serde::{Deserialize, Serialize};

use super::execute::OUTCOME_UNKNOWN;
use super::settle::Step;
use super::{Proposal, Run, Stop};
use crate::identity::new_id;
use crate::tasks::{ATTEMPTS, Held, from_text, to_text};
use crate::{Outcome, now};

/// A call as it is stored: enough to show it to a person, and to decide and run it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub surface: Surface,
    pub name: String,
    /// The model's arguments, as JSON text so that no digit changes.
    pub proposed: String,
    /// With the arguments that Remit fills in.
    pub arguments: String,
    pub upstream: String,
    pub tier: u8,
    /// Why a person is asked. Empty if none was.
    pub concerns: Vec<Concern>,
    /// Who, what and under which versions.
    pub record: Record,
}

impl Intent {
    pub fn proposal(&self) -> Option<Proposal> {
        Some(Proposal {
            surface: self.surface,
            name: self.name.clone(),
            arguments: Json::parse(self.proposed.as_str(), Limits::OWN).ok()?,
        })
    }
}

pub(crate) fn moved(id: &str, from: State, to: State, expires_at: Option<Millis>) -> Change {
    Change::MoveOperation(Move { expires_at, ..Move::new(id, from, to) })
}

/// Whether it may have happened. A lease that has lapsed means that its process died.
fn is_unknown(operation: &Operation, now: Millis) -> bool {
    operation.state == State::Unknown || (operation.state == State::Running && operation.expires_at <= now)
}

impl Run<'_> {
    /// Decides and stores the outcome as one step, deciding again if another process came between.
    pub(super) async fn commit(
        &mut self,
        held: &mut Held<'_>,
        proposal: &Proposal,
        call: &Call,
        facts: &Facts,
    ) -> Result<Step, Stop> {
        self.record.digest = Some(call.digest(self.session.principal(), self.session.task_id()));
        for _ in 0..ATTEMPTS {
            if let Some(step) = self.try_commit(held, proposal, call, facts).await? {
                return Ok(step);
            }
        }
        Err(remit_store::Error::Conflict.into())
    }

    async fn try_commit(
        &mut self,
        held: &mut Held<'_>,
        proposal: &Proposal,
        call: &Call,
        facts: &Facts,
    ) -> Result<Option<Step>, Stop> {
        let (session, subject, now) = (self.session, self.subject()?, now());
        if session.task.has_ended() {
            return Err(Cause::TaskEnded.because("it was closed or revoked").into());
        }
        let (store, task_id) = (&session.shared.store, session.task_id());
        let (unknown, open): (Vec<_>, Vec<_>) =
            store.open_operations(task_id).await?.into_iter().partition(|open| is_unknown(open, now));
        let (lapsed, open): (Vec<_>, Vec<_>) = open.into_iter().partition(|open| open.expires_at <= now);
        let is_this = |operation: &&Operation| Some(&operation.digest) == self.record.digest.as_ref();
        let unknown: Vec<_> = unknown.iter().filter(is_this).collect();
        let earlier = open.iter().find(is_this);
        if let Some(id) =
            self.on_behalf_of.as_ref().filter(|id| earlier.is_none_or(|earlier| earlier.id != **id))
        {
            return Err(Cause::Changed
                .because(format!("the call or its tool is no longer what approval {id} covers"))
                .into());
        }
        if let Some(denial) = self.over_rate.as_ref().filter(|_| earlier.is_none()) {
            return Err(denial.clone().into());
        }
        self.record.operation = earlier.map(|earlier| earlier.id.clone());
        let close = |operation: &Operation| moved(&operation.id, operation.state, State::Closed, None);
        let mut changes: Vec<_> = lapsed.iter().map(close).collect();

        let approved = earlier.filter(|earlier| earlier.state == State::Approved);
        let situation = Situation {
            approved: approved.map(|approved| &*approved.digest),
            ..self.situation(&subject, held, facts)
        };
        let verdict = match decide(call, &situation) {
            Decision::Deny(denial) => return Err(denial.into()),
            Decision::Allow(permit) if unknown.is_empty() || approved.is_some() => Ok(permit),
            Decision::Allow(_) => Err(Vec::new()),
            Decision::Ask(concerns) => Err(concerns),
        };
        match (earlier.map(|earlier| (earlier.state, earlier)), verdict) {
            (Some((State::Declined, _)), _) => {
                Err(Cause::Declined.because("a person declined the same call earlier").into())
            }
            (Some((State::Running, earlier)), _) => match session.task.running.lock().get(&earlier.id) {
                Some(outcome) => Ok(Some(Step::Join(earlier.id.clone(), outcome.clone()))),
                None => Err(Stop::Unavailable {
                    code: "in_progress",
                    advice:
                        "The same call is already running. Wait, and check its effect before repeating it."
                            .into(),
                    detail: "another process holds the operation".into(),
                }),
            },
            (Some((State::Finished, _)), _) if self.on_behalf_of.is_some() => {
                Ok(Some(Step::Collect(Outcome::Done(remit_json::Object::new()))))
            }
            (Some((State::Finished, earlier)), _) => {
                let outcome = earlier.result.as_deref().and_then(Outcome::from_stored);
                let outcome = outcome
                    .ok_or_else(|| remit_store::Error::Unavailable("a stored result is damaged".into()))?;
                changes.extend([
                    close(earlier),
                    Change::Record(self.entry("allowed", "result_collected", None)),
                ]);
                Ok(held.commit(changes).await?.then_some(Step::Collect(outcome)))
            }
            (Some((_, earlier)), Err(_)) => {
                let concerns = from_text::<Intent>(&earlier.call)?.concerns;
                Err(Stop::Waiting { approval: earlier.id.clone(), concerns, recorded: false })
            }
            (None, Err(mut concerns)) => {
                let most = self.world.config.limits.pending_approvals.get();
                if open.iter().filter(|open| open.state == State::Pending).count() >= most.into() {
                    return Err(Cause::OverLimit
                        .because(format!(
                            "A task may have {most} approvals pending; wait for a person to answer them"
                        ))
                        .into());
                }
                let again = || Concern::new(OUTCOME_UNKNOWN, "the same call may already have happened");
                concerns.extend((!unknown.is_empty()).then(again));
                let operation = self.operation(
                    proposal,
                    call,
                    concerns.clone(),
                    State::Pending,
                    now + self.world.config.limits.approval_life.millis(),
                )?;
                let approval = operation.id.clone();
                changes.extend([Change::InsertOperation(operation), Change::Record(self.waiting(&concerns))]);
                let stored = held.commit(changes).await?;
                if stored { Err(Stop::Waiting { approval, concerns, recorded: true }) } else { Ok(None) }
            }
            (earlier, Ok(permit)) => {
                let lease = now + self.lease(call);
                changes.push(match earlier {
                    Some((state, earlier)) => moved(&earlier.id, state, State::Running, Some(lease)),
                    None => Change::InsertOperation(self.operation(
                        proposal,
                        call,
                        Vec::new(),
                        State::Running,
                        lease,
                    )?),
                });
                // A person has seen that it may have happened, and chosen to run it again.
                changes.extend(unknown.into_iter().map(close));
                changes.push(Change::Record(self.allowed(&permit)));
                permit.spend().into_iter().for_each(|spend| held.edit_grants().spend(spend));
                held.note(&permit, now);
                let mut claim = self.claim(approved.map(|approved| approved.expires_at));
                let committed = held.commit(changes).await;
                if !matches!(committed, Ok(true)) {
                    claim.forgo();
                }
                Ok(committed?.then(|| Step::Run(permit, Box::new(claim))))
            }
        }
    }

    fn operation(
        &mut self,
        proposal: &Proposal,
        call: &Call,
        concerns: Vec<Concern>,
        state: State,
        expires_at: Millis,
    ) -> Result<Operation, Stop> {
        let id = self.record.operation.insert(new_id()).clone();
        let intent = Intent {
            surface: proposal.surface,
            name: proposal.name.clone(),
            proposed: proposal.arguments.raw().to_owned(),
            arguments: call.arguments().raw().to_owned(),
            upstream: call.tool().upstream().to_owned(),
            tier: call.tier() as u8,
            concerns,
            record: self.record.clone(),
        };
        let (task, tenant) = (self.session.task_id().to_owned(), self.record.tenant.clone());
        let digest = self.record.digest.clone().unwrap_or_default();
        Ok(Operation {
            id,
            task,
            tenant,
            digest,
            call: to_text(&intent)?,
            state,
            note: None,
            answer: None,
            result: None,
            created_at: self.record.at,
            expires_at,
        })
    }

    /// Longer than the call can take, so that only a dead process lets it lapse.
    fn lease(&self, call: &Call) -> Millis {
        const MARGIN: Millis = 10_000;
        let timeout =
            self.world.links.get(call.tool().upstream()).map_or(0, |link| link.reach.timeout.as_millis());
        Millis::try_from(timeout).unwrap_or(0) + MARGIN
    }
}
