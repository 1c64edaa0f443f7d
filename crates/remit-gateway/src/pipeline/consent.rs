//! A person's yes: what is offered, whether it still counts, and what it allows beside the call.

use remit_core::{Call, Cause, Concern, Denial, GrantTerms, Period, Situation, offer};
use remit_store::{Change, Error, Move, Operation, OperationState as State};

use super::ledger::Attempt;
use super::{Errand, Run, Stop};
use crate::now;
use crate::operation::{Answer, Intent, Offer, Scope, close, note};
use crate::rulings::{ProjectRule, Revocable};
use crate::tasks::{Held, from_text, to_text};

impl Run<'_> {
    pub(super) fn offers(&self, call: &Call, situation: &Situation<'_>) -> Vec<Offer> {
        const HOUR: Period = Period::seconds(3600);
        let limits = &self.world.config.limits;
        let Some(terms) = offer(call, situation, limits.class_calls.get().into()) else { return Vec::new() };
        let always = self.session.task.project.clone().map(|project| Offer {
            terms: GrantTerms { per: Some(HOUR), ..terms.clone() },
            project: Some((project, now() + limits.rule_life.millis())),
        });
        let for_task =
            Offer { terms: GrantTerms { expires_in: Some(limits.token_life), ..terms }, project: None };
        [for_task].into_iter().chain(always).collect()
    }

    /// Tells the person, and the record, that a call differs from one that was approved and has not run.
    pub(super) async fn near_miss(&self) -> Result<Option<Concern>, Stop> {
        let store = &self.session.shared.store;
        for open in store.task_operations_in(self.session.task_id(), State::Approved, now()).await? {
            if Intent::of(&open)?.record.action == self.record.action {
                let detail = format!("it is not exactly the call that approval {} covers", open.id);
                return Ok(Some(Concern::new("not_as_approved", detail)));
            }
        }
        Ok(None)
    }

    /// Whether the person who approved may still do so today.
    pub(super) fn check_answer(
        &self,
        approved: &Operation,
        intent: &Intent,
    ) -> Result<Option<Answer>, Denial> {
        let config = &self.world.config;
        let unknown = || Cause::ApproverRefused.because("it is not known who approved it");
        let Some(answer) = approved.answer.as_deref() else {
            return if config.approval_policy.is_none() { Ok(None) } else { Err(unknown()) };
        };
        let answer: Answer = from_text(answer).map_err(|_| unknown())?;
        let today =
            answer.person.as_of_now(&answer.by, config, &self.ruled, &self.session.task, answer.at)?;
        today.may(config, answer.scope.consent(), intent)?;
        Ok(Some(answer))
    }

    /// Puts in force the class that the person allowed, and gives the changes that go with the claim.
    pub(super) async fn widen(
        &self,
        held: &mut Held<'_>,
        approved: &Operation,
        intent: &Intent,
        answer: Answer,
    ) -> Result<Vec<Change>, Stop> {
        let Some(Offer { terms, project }) = intent.offers.iter().find(|offer| offer.scope() == answer.scope)
        else {
            return Ok(Vec::new());
        };
        let detail = Some(format!("by {}: {}", answer.by, to_text(terms)?));
        let mut changes = Vec::new();
        if let Some((project, expires_at)) = project.clone() {
            let (shared, principal) = (&self.session.shared, self.session.principal());
            let rule = ProjectRule {
                tenant: principal.tenant().to_owned(),
                user: principal.user().to_owned(),
                host: intent.host.clone(),
                project,
                grant: terms.clone(),
                by: answer.by.clone(),
                given_at: answer.at,
                expires_at,
            };
            let record = Change::Record(self.entry("approved", "allowed_for_project", detail));
            shared.rulings.put_rule(&shared.store, &rule, record).await?;
        } else if held.edit_grants().allow(terms.clone(), &answer.by, now()) {
            changes.push(Change::Record(self.entry("approved", "allowed_for_task", detail)));
        }
        // If the call is put back unsent, it must not bring the class a second time.
        let answer = Some(to_text(&Answer { scope: Scope::Call, ..answer })?);
        changes.push(Change::MoveOperation(Move {
            answer,
            ..Move::new(&approved.id, State::Approved, State::Approved)
        }));
        Ok(changes)
    }

    /// Ends each yes for this task whose giver has been revoked since.
    pub(super) async fn withdraw_revoked_classes(&self, held: &mut Held<'_>) -> Result<(), Error> {
        let is_revoked =
            |by: &str, since| self.ruled.against(|| Revocable::Approver { name: by.into() }, since).is_some();
        if !held.grants().has_class(is_revoked) {
            return Ok(());
        }
        Box::pin(held.update(|held| {
            held.edit_grants().withdraw_classes(is_revoked);
            Ok(Vec::new())
        }))
        .await
    }

    /// An approval that could not be honoured must not spring to life when the obstacle goes.
    pub(super) async fn void_approval(&self, id: &str, denial: &Denial) {
        if denial.cause != Cause::OverLimit {
            let void = self.voiding(Move::new(id, State::Approved, State::Closed), denial);
            self.session.shared.persist(vec![Change::MoveOperation(void)]).await;
        }
    }

    /// If the agent is not there to hear that it must look again, the refusal waits for its repeat.
    pub(super) fn voiding(&self, closing: Move, denial: &Denial) -> Move {
        let void = Move { note: Some(format!("{}: {}", note::VOIDED, denial.cause.code())), ..closing };
        match matches!(self.errand, Errand::Approved(_)) && TOLD_LATER.contains(&denial.cause) {
            true => Move { to: State::Declined, result: Some(denial.detail.clone()), ..void },
            false => void,
        }
    }

    /// Gives the refusal that waited, once.
    pub(super) async fn tell_refusal(&self, held: &mut Held<'_>, refused: Operation) -> Attempt {
        if !held.commit(vec![close(&refused, None)]).await? {
            return Ok(None);
        }
        let is_noted = |cause: &Cause| refused.note.as_ref().is_some_and(|note| note.ends_with(cause.code()));
        let cause = TOLD_LATER.into_iter().find(is_noted).unwrap_or(Cause::Changed);
        Err(cause.because(refused.result.unwrap_or_default()).into())
    }
}

/// Any other obstacle meets the repeat by itself, or calls for a new question.
const TOLD_LATER: [Cause; 2] = [Cause::ResourceChanged, Cause::Confined];
