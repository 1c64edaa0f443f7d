//! Effects and approvals. The intent is stored before anything runs, and every step is a
//! compare-and-swap, so neither a parallel call nor a second process can run one twice.

use remit_core::{
    Basis, Call, Cause, Clearance, Concern, Decision, Facts, Millis, Permit, Situation, Subject, Tier,
    Versions, decide,
};
use remit_scrub::{Masking, Scrubber};
use remit_store::{Change, Move, Operation, OperationState as State};

use super::earlier::Earlier;
use super::settle::Claim;
use super::{Errand, Proposal, Reply, Run, Stop};
use crate::identity::new_id;
use crate::now;
use crate::operation::{Intent, Phase, close, note, step, withdraw};
use crate::tasks::{ATTEMPTS, Held, Vouchers, to_text};

/// What is left to do once the task's lock is released.
pub(super) enum Step {
    Run(Box<Permit>, Box<Claim>),
    /// The operation is running, or its reply is being written. Look again when that has changed.
    Wait(Box<Operation>),
    Reply(Reply),
}

/// One call in the ledger's hands.
#[derive(Clone, Copy)]
pub(super) struct Case<'c> {
    pub proposal: &'c Proposal,
    pub call: &'c Call,
    pub subject: &'c Subject,
    pub facts: &'c Facts,
}

/// `None` means that another process came between, and the call must be decided again.
pub(super) type Attempt = Result<Option<Step>, Stop>;

impl Run<'_> {
    /// Decides and stores the outcome as one step.
    pub(super) async fn commit(&mut self, held: &mut Held<'_>, case: Case<'_>) -> Result<Step, Stop> {
        for _ in 0..ATTEMPTS {
            if let Some(step) = self.try_commit(held, case).await? {
                return Ok(step);
            }
        }
        Err(remit_store::Error::Conflict.into())
    }

    async fn try_commit(&mut self, held: &mut Held<'_>, case: Case<'_>) -> Attempt {
        if self.session.task.has_ended() {
            return Err(Cause::TaskEnded.because("it was closed or revoked").into());
        }
        let now = now();
        let may_be_open = held.may_have_open(self.record.digest.as_deref().unwrap_or_default()).await?;
        let mut earlier = self.earlier(case.call.tier(), now, may_be_open).await?;
        let Some(main) =
            earlier.main.take().or_else(|| earlier.unknown.pop_if(|one| is_remembered(one, case.call, now)))
        else {
            return self.begin(held, case, earlier, None).await;
        };
        self.record.operation = Some(main.id.clone());
        match (Phase::of(&main, now), &self.errand) {
            (Phase::Done, Errand::Approved(_)) => Err(Stop::overtaken()),
            (Phase::Done, _) => self.collect(held, case, earlier, main).await,
            (Phase::Running | Phase::Unknown, Errand::Report { .. }) => {
                self.proceed(held, case, earlier, main, Basis::Started).await
            }
            (Phase::Approved, Errand::Call | Errand::Check | Errand::Approved(_)) => {
                let is_retry = main.note.as_ref().is_some_and(|said| said.starts_with(note::RETRY));
                let basis = if is_retry { Basis::Retried } else { Basis::Approved };
                self.proceed(held, case, earlier, main, basis).await
            }
            (_, Errand::Approved(_) | Errand::Outcome(_) | Errand::Report { .. }) => Err(Stop::overtaken()),
            (Phase::Running, Errand::Check) => Err(Stop::in_progress()),
            (Phase::Running, _) => {
                let joining = Change::Record(self.entry("allowed", "joined", None));
                let changes = [joining].into_iter().chain(self.alias(&earlier, &main.id)).collect();
                Ok(held.commit(changes).await?.then(|| Step::Wait(Box::new(main))))
            }
            (Phase::Unknown, _) if is_remembered(&main, case.call, now) => {
                self.proceed(held, case, earlier, main, Basis::Resent).await
            }
            (Phase::Unknown | Phase::Repeated, _) => Err(Stop::outcome_unknown(format!(
                "it repeats operation {}, whose outcome is unknown",
                main.id
            ))),
            (Phase::Denied, _) => {
                Err(Cause::Declined.because("a person declined the same call earlier").into())
            }
            (Phase::Refused, _) => self.tell_refusal(held, main).await,
            (Phase::Pending, _) => self.begin(held, case, earlier, Some(main)).await,
            (Phase::Expired | Phase::NotRun, _) => Err(Stop::overtaken()),
        }
    }

    /// Decides a call that nobody has cleared. `pending` is the question that was asked about it before.
    async fn begin(
        &mut self,
        held: &mut Held<'_>,
        case: Case<'_>,
        mut earlier: Earlier,
        mut pending: Option<Operation>,
    ) -> Attempt {
        let versions = || Versions::of(case.call, case.subject, case.facts);
        let asked = pending.as_ref().map(Intent::of).transpose()?;
        // Nobody should be asked about what can no longer run.
        if let Some(name) = asked.as_ref().and_then(|asked| asked.versions.changed_in(&versions()))
            && let Some(stale) = pending.take()
        {
            let (reason, detail) = (Cause::ResourceChanged.code(), format!("{name} has changed"));
            earlier.tidying.extend(withdraw(&stale, reason, &detail)?);
        }
        if let Some(denial) = self.over_rate.as_ref().filter(|_| pending.is_none()) {
            return Err(denial.clone().into());
        }
        let situation = self.situation(case.subject, held, case.facts);
        let mut concerns = match decide(case.call, &situation) {
            Decision::Deny(denial) => return Err(denial.into()),
            Decision::Allow(permit) if earlier.unknown.is_empty() => {
                return self.start(held, case, earlier, pending, permit).await;
            }
            Decision::Allow(_) => Vec::new(),
            Decision::Ask(concerns) => concerns,
        };
        if let Some((pending, asked)) = pending.zip(asked) {
            let alias = Vec::from_iter(self.alias(&earlier, &pending.id));
            if !alias.is_empty() && !held.commit(alias).await? {
                return Ok(None);
            }
            return Err(Stop::Waiting { approval: pending.id, concerns: asked.concerns, recorded: false });
        }
        let again = Concern::new(super::OUTCOME_UNKNOWN, "the same call may already have happened");
        concerns.extend((!earlier.unknown.is_empty()).then_some(again));
        let offers = if earlier.unknown.is_empty() { self.offers(case.call, &situation) } else { Vec::new() };
        concerns.extend(self.near_miss().await?);
        let sources = self.sources(case.call, &situation);
        let intent = Intent { concerns, offers, sources, ..self.new_intent(case, None) };
        self.ask(held, earlier, intent).await
    }

    async fn ask(&self, held: &mut Held<'_>, earlier: Earlier, intent: Intent) -> Attempt {
        let (store, limits) = (&self.session.shared.store, &self.world.config.limits);
        let most = limits.pending_approvals.get();
        if store.count_operations(self.session.task_id(), State::Pending, now()).await? >= most.into() {
            let limit = format!("A task may have {most} approvals pending; wait for a person to answer them");
            return Err(Cause::OverLimit.because(limit).into());
        }
        let operation = self.operation(&intent, State::Pending, now() + limits.approval_life.millis())?;
        let approval = operation.id.clone();
        let mut changes = Vec::from_iter(self.alias(&earlier, &approval));
        changes.extend(earlier.tidying);
        changes.extend(crate::webhooks::announce(&self.world.config.webhooks, &operation)?);
        changes.extend([Change::InsertOperation(operation), Change::Record(self.waiting(&intent.concerns))]);
        match held.commit(changes).await? {
            true => Err(Stop::Waiting { approval, concerns: intent.concerns, recorded: true }),
            false => Ok(None),
        }
    }

    /// Decides a call again that a person approved, or that has started before.
    async fn proceed(
        &mut self,
        held: &mut Held<'_>,
        case: Case<'_>,
        mut earlier: Earlier,
        main: Operation,
        basis: Basis,
    ) -> Attempt {
        // The approval policy must see the tier that it has today.
        let intent = Intent { tier: case.call.tier() as u8, ..Intent::of(&main)? };
        let cleared = Some(Clearance { basis, digest: &main.digest, versions: &intent.versions });
        let situation = Situation { cleared, ..self.situation(case.subject, held, case.facts) };
        let consented = match basis {
            Basis::Approved | Basis::Retried => self.check_answer(&main, &intent),
            Basis::Resent | Basis::Started => Ok(None),
        };
        let decided = consented.and_then(|answer| match decide(case.call, &situation) {
            Decision::Allow(permit) => Ok((permit, answer)),
            Decision::Deny(denial) => Err(denial),
            Decision::Ask(_) => Err(Cause::Changed.because("its look-up is no longer allowed")),
        });
        let (permit, answer) = match (decided, basis) {
            (Ok(decided), _) => decided,
            (Err(denial), Basis::Approved | Basis::Retried) => {
                self.void_approval(&main.id, &denial).await;
                return Err(denial.into());
            }
            (Err(denial), Basis::Started) => return self.accept_unseen(held, &main, &denial).await,
            (Err(denial), Basis::Resent) => {
                return Err(Stop::outcome_unknown(format!("it cannot be sent again: {}", denial.detail)));
            }
        };
        if let Some(answer) = answer {
            earlier.tidying.extend(self.widen(held, &main, &intent, answer).await?);
        }
        // Only a person who was told that it may have happened can put that to rest.
        if matches!(basis, Basis::Resent | Basis::Started)
            || intent.concerns.iter().all(|concern| concern.code != super::OUTCOME_UNKNOWN)
        {
            earlier.unknown.clear();
        }
        self.start(held, case, earlier, Some(main), permit).await
    }

    /// Gives the operation to this process, and spends its share of a grant.
    async fn start(
        &mut self,
        held: &mut Held<'_>,
        case: Case<'_>,
        earlier: Earlier,
        from: Option<Operation>,
        permit: Box<Permit>,
    ) -> Attempt {
        // Each lease on an operation ends at another time, so that the time can fence it.
        let lease = now() + self.lease(case.call);
        let lease = lease + Millis::from(from.as_ref().is_some_and(|from| from.expires_at == lease));
        let (id, claiming) = match &from {
            Some(from) => (
                from.id.clone(),
                Change::MoveOperation(Move { expires_at: Some(lease), ..step(from, State::Running) }),
            ),
            None => {
                let intent = self.new_intent(case, permit.versions());
                let operation = self.operation(&intent, State::Running, lease)?;
                (operation.id.clone(), Change::InsertOperation(operation))
            }
        };
        let mut changes = Vec::from_iter(self.alias(&earlier, &id));
        changes.extend(earlier.tidying);
        changes.extend(earlier.unknown.iter().map(|old| close(old, Some(format!("{}{id}", note::REPEATED)))));
        changes.extend([claiming, Change::Record(self.allowed(&permit))]);
        permit.spend().into_iter().for_each(|spend| held.edit_grants().spend(spend));
        held.note(&permit, now());
        // What an approval has named is stored with it.
        let vouchers = if from.is_some() { Vouchers::Store } else { Vouchers::MayWait };
        let mut claim = self.claim(id, lease, from);
        let stored = held.commit_with(changes, vouchers).await?;
        claim.hear(stored);
        Ok(stored.then(|| Step::Run(permit, Box::new(claim))))
    }

    fn new_intent(
        &mut self,
        Case { proposal, call, subject, facts }: Case<'_>,
        known: Option<&Versions>,
    ) -> Intent {
        self.record.operation = Some(new_id());
        Intent {
            surface: proposal.surface,
            name: proposal.name.clone(),
            proposed: proposal.arguments.raw().to_owned(),
            // An argument that the configuration fixes may be a credential. This copy is only shown.
            arguments: Scrubber::of_process().text(call.arguments().raw(), Masking::HELD).into_owned(),
            upstream: call.tool().upstream().to_owned(),
            tier: call.tier() as u8,
            concerns: Vec::new(),
            record: self.record.clone(),
            versions: known.cloned().unwrap_or_else(|| Versions::of(call, subject, facts)),
            offers: Vec::new(),
            sources: Vec::new(),
            key: self.key.clone(),
            host: self.session.task.host.clone(),
            is_host_run: self.is_host_run(call.tool()),
        }
    }

    fn operation(&self, intent: &Intent, state: State, expires_at: Millis) -> Result<Operation, Stop> {
        // As it is written out, queued, and bound in the database.
        let mut meter = remit_budget::Meter::with_copies(3);
        let no_room = |spent| Cause::OverLimit.because(format!("It cannot be stored: {spent}"));
        meter.reach(intent.proposed.len() + intent.arguments.len()).map_err(no_room)?;
        let call = to_text(intent)?;
        // Each quote and backslash now has another before it.
        meter.reach(call.len()).map_err(no_room)?;
        let record = &intent.record;
        Ok(Operation {
            id: record.operation.clone().unwrap_or_default(),
            task: self.session.task_id().to_owned(),
            tenant: record.tenant.clone(),
            digest: record.digest.clone().unwrap_or_default(),
            call,
            state,
            note: None,
            answer: None,
            result: None,
            created_at: record.at,
            expires_at,
        })
    }

    /// Longer than the call can take, so that only a dead process lets it lapse.
    fn lease(&self, call: &Call) -> Millis {
        let timeout =
            self.world.links.get(call.tool().upstream()).map_or(0, |link| link.reach.timeout.as_millis());
        Millis::try_from(timeout).unwrap_or(0) + self.world.config.limits.lease_margin.millis()
    }
}

/// Whether the upstream would know the operation by its key, and not run it twice.
fn is_remembered(operation: &Operation, call: &Call, now: Millis) -> bool {
    let memory = call.tool().idempotent().filter(|_| call.tier() >= Tier::Shared);
    // Once it is erased, nothing shows whether what it attaches has changed.
    memory.is_some_and(|memory| now < operation.created_at + memory.millis())
        && Intent::of(operation).is_ok_and(|intent| intent.record.erased.is_none())
}
