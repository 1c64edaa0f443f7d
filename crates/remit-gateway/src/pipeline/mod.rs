//! The one path from a proposal to its outcome.

mod consent;
mod content;
mod detach;
mod earlier;
mod execute;
mod facts;
mod handover;
mod hooked;
mod labelling;
mod ledger;
mod plan;
mod relay;
mod run;
pub(crate) mod scrubbing;
pub(crate) mod sealed_change;
mod settle;
mod sources;

use std::sync::Arc;

use remit_core::{Call, Cause, Decision, Denial, Millis, Surface, Tier, Tool, decide_and_trail, trail};
use remit_json::Json;
use remit_mcp::Peer;
use tokio_util::sync::CancellationToken;

use self::execute::{OUTCOME_UNKNOWN, Progress};
pub use self::handover::Handover;
use self::ledger::{Case, Step};
pub(crate) use self::plan::{PLAN_LISTING, PLAN_TOOL};
pub(crate) use self::run::{Run, Stop, blank_record};
use crate::tasks::{Task, is_name};
use crate::{Cleared, Outcome, Principal, Shared, now};

/// An authenticated caller: one task, for as long as its token lasts.
#[derive(Clone)]
pub struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) task: Arc<Task>,
    pub(crate) expires_at: Millis,
    /// A signed-in user, as their token describes them.
    claimed: Option<Arc<Principal>>,
    /// A coding agent runs its calls, whosever tools they are.
    is_hooked: bool,
    /// The caller's span.
    pub(crate) trace: Option<Arc<crate::telemetry::TraceContext>>,
}

/// What the model asks for. Nothing in it is believed.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub surface: Surface,
    /// A tool's or prompt's name, or a resource's URI.
    pub name: String,
    pub arguments: Json,
    /// The host's id for the call. It can only ever stop a repeat.
    pub operation: Option<String>,
}

/// Why a call is going through the pipeline.
#[derive(Clone)]
pub(crate) enum Errand {
    /// An agent waits for its result.
    Call,
    /// A person has approved this operation, and no agent is waiting.
    Approved(String),
    /// The host wants the outcome of this operation, which has run.
    Outcome(String),
    /// The host asks whether it may run the call itself.
    Check,
    /// The host has run it.
    Report { operation: String, result: Json },
}

pub(crate) enum Reply {
    Outcome(Outcome, Option<Handover>),
    Cleared(Cleared),
}

impl Errand {
    /// The operation that it is about. Such an errand never makes another.
    fn operation(&self) -> Option<&str> {
        match self {
            Self::Approved(operation) | Self::Outcome(operation) | Self::Report { operation, .. } => {
                Some(operation)
            }
            Self::Call | Self::Check => None,
        }
    }
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        Self::Outcome(outcome, None)
    }
}

impl Reply {
    /// For any errand but a check, which alone is ever cleared.
    pub fn into_outcome(self) -> (Outcome, Option<Handover>) {
        match self {
            Self::Outcome(outcome, handover) => (outcome, handover),
            Self::Cleared(_) => (Outcome::Failed(remit_mcp::RpcError::internal("it was only checked")), None),
        }
    }
}

impl Session {
    pub(crate) fn new(shared: Arc<Shared>, task: Arc<Task>, expires_at: Millis) -> Self {
        Self { shared, task, expires_at, claimed: None, is_hooked: false, trace: None }
    }

    pub(crate) fn claiming(self, principal: Principal) -> Self {
        Self { claimed: Some(Arc::new(principal)), ..self }
    }

    pub fn task_id(&self) -> &str {
        &self.task.id
    }

    pub fn principal(&self) -> &Principal {
        self.claimed.as_deref().unwrap_or(&self.task.principal)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.is_open() && self.shared.rulings.last().check_task(&self.task).is_ok()
    }

    fn is_open(&self) -> bool {
        let config = &self.shared.world.load().config;
        let host_stands =
            |host: &String| config.keys().is_ok_and(|keys| keys.has_host(host, self.principal().tenant()));
        now() < self.expires_at
            && !self.task.has_ended()
            && self.task.host.as_ref().is_none_or(host_stands)
            && (!self.task.is_signed_in() || config.provider_of(&self.task).is_some())
    }

    /// Calls a tool, exactly as an MCP client's `tools/call` does.
    pub async fn call(&self, tool: &str, arguments: Json) -> Outcome {
        let (outcome, handover) = self.call_once(tool, arguments, None).await;
        handover.into_iter().for_each(Handover::done);
        outcome
    }

    pub(crate) async fn propose(&self, proposal: Proposal, peer: &dyn Peer) -> (Outcome, Option<Handover>) {
        self.run(&proposal, Errand::Call, peer).await.into_outcome()
    }

    /// Proposes a call again as a repeat of `operation`, whose outcome it gets if that has run meanwhile.
    pub(crate) async fn resume(
        &self,
        proposal: &Proposal,
        operation: &str,
        peer: &dyn Peer,
    ) -> (Outcome, Option<Handover>) {
        let mut run = Run::new(self, action(proposal), peer);
        run.joined = Some(operation.to_owned());
        run.answer(proposal).await.into_outcome()
    }

    pub(crate) async fn run(&self, proposal: &Proposal, errand: Errand, peer: &dyn Peer) -> Reply {
        let mut run = Run::new(self, action(proposal), peer);
        run.record.operation = errand.operation().map(str::to_owned);
        run.errand = errand;
        run.answer(proposal).await
    }
}

fn action(proposal: &Proposal) -> String {
    match proposal.surface {
        Surface::Tool => remit_core::brief(&proposal.name),
        other => format!("{}:{}", other.noun(), remit_core::brief(&proposal.name)),
    }
}

impl Run<'_> {
    async fn answer(&mut self, proposal: &Proposal) -> Reply {
        let named = Some((proposal.surface, proposal.name.as_str()));
        let timing = self.time(crate::mcp::method_of(proposal.surface), named);
        let reply = self.handle(proposal).await;
        if let (Err(Stop::Denied(denial)), Errand::Approved(id)) = (&reply, &self.errand) {
            Box::pin(self.void_approval(id, denial)).await;
        }
        let reply = self.conclude(reply).await;
        timing.replied(self, &reply);
        reply
    }

    async fn handle(&mut self, proposal: &Proposal) -> Result<Reply, Stop> {
        let (in_flight, subject) = self.admit().await?;
        if proposal.surface == Surface::Tool && self.is_plan_tool(&proposal.name) {
            return Box::pin(self.plan(&proposal.arguments, &subject)).await.map(Reply::from);
        }
        if proposal.operation.as_deref().is_some_and(|key| !is_name(key)) {
            return Err(Cause::BadArguments.because("An operation id is 1 to 256 bytes on one line").into());
        }
        self.key.clone_from(&proposal.operation);
        let call = self.resolve(proposal).await?;
        self.describe(&call);
        self.check_outgoing(proposal, &call)?;
        self.check_runner(proposal, call.tool())?;
        let call = self.vet(call)?;
        if let Err(denial) = self.take_allowance(&call) {
            // A call that is in the ledger was counted when it was first proposed.
            if Box::pin(self.standing(&call)).await?.is_none() {
                return Err(denial.into());
            }
            self.over_rate = Some(denial);
        }
        if call.tier() >= Tier::Shared && matches!(self.errand, Errand::Call) {
            return Ok(Box::pin(self.pursue_detached(proposal.clone(), call, in_flight)).await);
        }
        self.pursue(proposal, &call, None).await
    }

    /// Looks up, decides and executes. `left` says that the caller has gone, if that does not drop this.
    async fn pursue(
        &mut self,
        proposal: &Proposal,
        call: &Call,
        left: Option<&CancellationToken>,
    ) -> Result<Reply, Stop> {
        let subject = &*self.subject()?;
        loop {
            let facts = &self.facts(call, subject).await?;
            let mut held = self.hold().await?;
            self.withdraw_revoked_classes(&mut held).await?;
            let situation = self.situation(subject, &held, facts);
            let is_hooked = self.session.is_hooked;
            let is_read = call.tier() == Tier::Read && (is_hooked || matches!(self.errand, Errand::Call));
            let (decision, trail) = if is_read && self.over_rate.is_none() {
                let (decision, trail) = decide_and_trail(call, &situation);
                (Some(decision), trail)
            } else {
                (None, trail(call, &situation))
            };
            (self.record.origin, self.record.origin_action) = self.session.task.seen.lock().origin(&trail);
            match decision {
                Some(Decision::Deny(denial)) => return Err(denial.into()),
                // A read that spends nothing needs no place in the ledger, and its record may trail.
                Some(Decision::Allow(permit)) if permit.spend().is_none() => {
                    drop(held);
                    self.session.shared.store.note(self.allowed(&permit)).await?;
                    if is_hooked {
                        return self.hand_out(*permit, "", now()).await.map(Reply::Cleared);
                    }
                    return self.execute(*permit, None, &mut Progress::default()).await.map(Reply::from);
                }
                _ if left.is_some_and(CancellationToken::is_cancelled) => return Err(Stop::cancelled()),
                Some(Decision::Allow(_) | Decision::Ask(_)) | None => {}
            }
            self.bind(call);
            let step = Box::pin(self.commit(&mut held, Case { proposal, call, subject, facts })).await?;
            drop(held);
            let waiting = match step {
                Step::Run(permit, claim) => return Box::pin(self.carry_out(*permit, *claim)).await,
                Step::Reply(reply) => return Ok(reply),
                Step::Wait(earlier) => Box::pin(self.wait_on(*earlier)),
            };
            let joined = match left {
                Some(left) => left.run_until_cancelled(waiting).await.ok_or_else(Stop::cancelled)?,
                None => waiting.await,
            };
            self.joined = joined?;
            // Time has passed, so a revocation may have come.
            self.consult_rulings().await?;
            self.check_runner(proposal, call.tool())?;
        }
    }

    pub(crate) fn is_host_run(&self, tool: &Tool) -> bool {
        self.session.is_hooked
            || self.world.links.get(tool.upstream()).is_some_and(|link| link.reach.is_host_run)
    }

    /// Whether the tool is on, and is run by whoever is about to run it.
    fn check_runner(&self, proposal: &Proposal, tool: &Tool) -> Result<(), Denial> {
        match (&self.errand, self.is_host_run(tool)) {
            (Errand::Call | Errand::Approved(_), true) => {
                Err(Cause::Confined.because("The host runs this tool itself, after a check"))
            }
            (Errand::Check | Errand::Report { .. }, false) => {
                Err(Cause::Confined
                    .because("Remit runs this tool itself, so it can be called but not checked"))
            }
            // What has happened must get onto the record.
            (Errand::Report { .. }, true) => Ok(()),
            // The two differ where one tool runs another.
            _ => [&self.record.action, &action(proposal)]
                .into_iter()
                .try_for_each(|name| self.ruled.check_tool(name, &self.record.tenant)),
        }
    }

    /// Lets a tool that Remit runs, or the guard on a path, refuse a call or raise its tier.
    fn vet(&self, call: Call) -> Result<Call, Denial> {
        let tool = call.tool();
        let guarded = self.world.config.path_guard.vet(&call, &self.world.own_files)?;
        let Some(toolbox) = self.world.links.get(tool.upstream()).and_then(|link| link.reach.toolbox())
        else {
            return Ok(call.vetted(guarded));
        };
        let mut vetting =
            toolbox.vet(tool.definition().name(), call.arguments().node(), &self.world.own_files)?;
        if self.session.is_hooked && matches!(self.errand, Errand::Check) {
            toolbox.vet_for_agent(
                tool.definition().name(),
                call.arguments().node(),
                &self.world.own_files,
            )?;
        }
        vetting.grave = vetting.grave.or(guarded.grave);
        Ok(call.vetted(vetting))
    }

    pub(crate) fn is_plan_tool(&self, name: &str) -> bool {
        name == PLAN_TOOL && self.world.config.rules.declared().flow.plan
    }

    /// Finds what the proposal names, and checks its arguments.
    pub(crate) async fn resolve(&mut self, proposal: &Proposal) -> Result<Call, Stop> {
        let principal = self.session.principal();
        if proposal.surface == Surface::Resource {
            let route = self.world.catalog.route(&proposal.name);
            let (tool, parts) = route.ok_or_else(|| Cause::Missing.because("no contract covers this URI"))?;
            return Ok(Call::of_uri(tool, proposal.name.clone(), parts, principal)?);
        }
        let tool = self.find(proposal.surface, &proposal.name).await?;
        let Some((inner_name, arguments)) = tool.delegate(proposal.arguments.node()) else {
            self.record.tool_version = Some(tool.definition().version().to_owned());
            return Ok(Call::new(&tool, proposal.arguments.clone(), principal)?);
        };
        // The model may know the other tool by the upstream's name or by the listed one.
        let renamed = self.world.config.rules.public_name(tool.upstream(), Surface::Tool, &inner_name);
        let listed = renamed
            .filter(|name| self.world.catalog.get(Surface::Tool, name).is_some())
            .unwrap_or(inner_name);
        let inner = self.find(Surface::Tool, &listed).await?;
        if inner.upstream() != tool.upstream() || inner.delegate(arguments.node()).is_some() {
            return Err(Cause::Unknown
                .because(format!("`{}` cannot run `{}`", tool.name(), inner.name()))
                .into());
        }
        Ok(Call::new(&inner, arguments, principal)?)
    }

    pub(crate) async fn find(&mut self, surface: Surface, name: &str) -> Result<Arc<remit_core::Tool>, Stop> {
        let unheard = |run: &Self| {
            let owner = run.world.config.rules.owner(surface, name)?;
            run.world.links.get(owner).filter(|_| run.world.catalog.shows(owner, None)).cloned()
        };
        if let Some(link) = unheard(self).filter(|_| self.world.catalog.get(surface, name).is_none()) {
            let _ = tokio::time::timeout(self.world.config.limits.startup_wait.duration(), link.refreshed())
                .await;
            self.catch_up();
        }
        match (self.world.catalog.get(surface, name), unheard(self)) {
            (Some(tool), _) => Ok(Arc::clone(tool)),
            (None, Some(link)) => Err(Stop::upstream_down(&link.name, "it has never answered")),
            (None, None) if self.world.catalog.is_withheld(surface, name) => Err(Cause::Withheld
                .because("its definition is not the pinned one, or does not fit its contract")
                .into()),
            (None, None) => {
                Err(Cause::Unknown.because(format!("there is no such {}", surface.noun())).into())
            }
        }
    }

    fn take_allowance(&self, call: &Call) -> Result<(), Denial> {
        let by_default = (call.tier() >= Tier::Shared).then_some(self.world.config.limits.effect_rate);
        let Some(rate) = call.tool().rate().or(by_default).filter(|_| self.errand.operation().is_none())
        else {
            return Ok(());
        };
        let principal = self.session.principal();
        let key = [principal.tenant(), principal.user(), call.tool().name()].map(str::to_owned);
        let taken = self.session.shared.allowances.lock().entry(key).or_default().take(rate, now());
        taken.map_err(|wait| {
            let limit = format!(
                "The limit is {} calls per {}; try again in {} s",
                rate.calls,
                rate.per,
                wait / 1000 + 1
            );
            Cause::RateLimited.because(limit)
        })
    }
}
