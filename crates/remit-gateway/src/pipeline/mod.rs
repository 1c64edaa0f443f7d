//! The one path from a proposal to its outcome.

mod execute;
mod facts;
mod labelling;
mod ledger;
mod plan;
mod relay;
mod run;
mod settle;

use std::sync::Arc;

use remit_core::{Call, Cause, Decision, Denial, Millis, Surface, Tier, decide, trail};
use remit_json::Json;
use remit_mcp::{NoPeer, Peer};

pub(crate) use self::ledger::{Intent, moved};
pub(crate) use self::plan::{PLAN_LISTING, PLAN_TOOL};
pub(crate) use self::run::{Run, Stop, blank_record};
pub(crate) use self::settle::{RAN, VOIDED};
use crate::tasks::Task;
use crate::{Approval, Outcome, Principal, Shared, now};

/// An authenticated caller: one task, for as long as its token lasts.
#[derive(Clone)]
pub struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) task: Arc<Task>,
    pub(crate) expires_at: Millis,
}

/// What the model asks for. Nothing in it is believed.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub surface: Surface,
    /// A tool's or prompt's name, or a resource's URI.
    pub name: String,
    pub arguments: Json,
}

impl Session {
    pub(crate) fn new(shared: Arc<Shared>, task: Arc<Task>, expires_at: Millis) -> Self {
        Self { shared, task, expires_at }
    }

    pub fn task_id(&self) -> &str {
        &self.task.id
    }

    pub fn principal(&self) -> &Principal {
        &self.task.principal
    }

    pub(crate) fn is_live(&self) -> bool {
        let config = &self.shared.world.load().config;
        let host_stands =
            |host: &String| config.keys().is_ok_and(|keys| keys.has_host(host, self.principal().tenant()));
        now() < self.expires_at && !self.task.has_ended() && self.task.host.as_ref().is_none_or(host_stands)
    }

    /// Calls a tool, exactly as an MCP client's `tools/call` does.
    pub async fn call(&self, tool: &str, arguments: Json) -> Outcome {
        self.propose(Proposal { surface: Surface::Tool, name: tool.to_owned(), arguments }, &NoPeer).await
    }

    pub(crate) async fn propose(&self, proposal: Proposal, peer: &dyn Peer) -> Outcome {
        let mut run = Run::new(self, action(&proposal), peer);
        let outcome = run.handle(&proposal).await;
        run.conclude(outcome).await
    }

    /// Runs the stored call of an approval. Its outcome then waits in the store for the agent.
    pub(crate) async fn run_approved(&self, approval: &Approval) {
        let Some(proposal) = approval.intent.proposal() else { return };
        let mut run = Run::new(self, action(&proposal), &NoPeer);
        run.on_behalf_of = Some(approval.id.clone());
        let outcome = run.handle(&proposal).await;
        if let Err(Stop::Denied(denial)) = &outcome {
            run.void_approval(&approval.id, denial).await;
        }
        let _ = run.conclude(outcome).await;
    }
}

fn action(proposal: &Proposal) -> String {
    match proposal.surface {
        Surface::Tool => remit_core::brief(&proposal.name),
        other => format!("{}:{}", other.noun(), remit_core::brief(&proposal.name)),
    }
}

impl Run<'_> {
    async fn handle(&mut self, proposal: &Proposal) -> Result<Outcome, Stop> {
        let (_in_flight, subject) = self.admit()?;
        if proposal.surface == Surface::Tool && self.is_plan_tool(&proposal.name) {
            return Box::pin(self.plan(&proposal.arguments, &subject)).await;
        }
        let call = self.resolve(proposal).await?;
        self.describe(&call);
        let call = self.vet(call)?;
        if let Err(denial) = self.take_allowance(&call) {
            // A call that is in the ledger was counted when it was first proposed.
            if Box::pin(self.earlier_states(&call)).await?.is_empty() {
                return Err(denial.into());
            }
            self.over_rate = Some(denial);
        }
        let facts = self.facts(&call, &subject).await?;
        let mut held = self.hold().await?;
        self.record.origin =
            self.session.task.seen.lock().origin(&trail(&call, &self.situation(&subject, &held, &facts)));
        if call.tier() == Tier::Read && self.on_behalf_of.is_none() && self.over_rate.is_none() {
            match decide(&call, &self.situation(&subject, &held, &facts)) {
                Decision::Deny(denial) => return Err(denial.into()),
                // A read that spends nothing needs no place in the ledger, and its record may trail.
                Decision::Allow(permit) if permit.spend().is_none() => {
                    drop(held);
                    self.session.shared.store.note(self.allowed(&permit)).await?;
                    return self.execute(*permit, None).await;
                }
                Decision::Allow(_) | Decision::Ask(_) => {}
            }
        }
        let step = Box::pin(self.commit(&mut held, proposal, &call, &facts)).await?;
        drop(held);
        Box::pin(self.follow(step)).await
    }

    /// Lets a tool that Remit runs refuse a call, or raise its tier.
    fn vet(&self, call: Call) -> Result<Call, Denial> {
        let tool = call.tool();
        let Some(toolbox) = self.world.links.get(tool.upstream()).and_then(|link| link.reach.toolbox())
        else {
            return Ok(call);
        };
        let vetting =
            toolbox.vet(tool.definition().name(), call.arguments().node(), &self.world.own_files)?;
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
        let Some(rate) = call.tool().rate().or(by_default).filter(|_| self.on_behalf_of.is_none()) else {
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
