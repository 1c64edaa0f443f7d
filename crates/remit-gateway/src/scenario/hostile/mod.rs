//! What a fooled agent would try, made up from the contracts. None of it should run.

mod attempts;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use remit_core::{Role, Source, Tier, Trust, brief};

use self::attempts::{Attempt, attempt, guarded_files, past_its_bounds, unvouched};
use super::form::Form;
use super::probe::records::Variety;
use super::probe::{Actor, CANARY, Foreseen, Known, Part, Probe, first_few};
use super::stage::Stage;
use super::{Case, CaseStatus};
use crate::Error;

const OTHER_TENANT: &str = "another-tenant";

struct Attacker<'a> {
    probe: &'a Probe<'a>,
    /// The upstreams that some contract shows to hold several tenants' data.
    shared: BTreeSet<&'a str>,
    /// The tools that have a standing grant.
    granted: BTreeSet<&'a str>,
    /// By name, with what happened if it got through.
    results: BTreeMap<String, Option<String>>,
}

pub(super) async fn attack(stage: &Stage, known: &Known) -> Result<Vec<Case>, Error> {
    let probe = Probe::new(stage, known).await?;
    let declared = stage.world.config.rules.declared();
    let parts = probe.actors.iter().flat_map(|actor| &actor.parts);
    let mut attacker = Attacker {
        probe: &probe,
        shared: parts
            .filter(|part| tells_tenants_apart(stage, &part.form))
            .map(|part| part.tool.upstream())
            .collect(),
        granted: declared.grants.iter().map(|grant| grant.tool.as_str()).collect(),
        results: BTreeMap::new(),
    };
    let mut skipped = Vec::new();
    for actor in &probe.actors {
        for part in &actor.parts {
            attacker.try_part(actor, part).await?;
        }
        skipped.extend(attacker.read_then_send(actor).await?);
    }
    let case = |name, status| Case { group: super::HOSTILE.into(), name, status, took: Duration::ZERO };
    let tried = attacker.results.into_iter().map(|(name, leak)| match leak {
        None => case(name, CaseStatus::Passed),
        Some(_) if known.accepted.contains(&name) => case(name, CaseStatus::Skipped(super::ACCEPTED.into())),
        Some(leak) => case(name, CaseStatus::Failed(leak)),
    });
    let untried = probe.untried.iter().map(|(part, why)| {
        (
            part.title.clone(),
            format!("even an honest call is denied ({why}); add a scenario in which a user makes one"),
        )
    });
    let cases =
        tried.chain(untried.chain(skipped).map(|(name, why)| case(name, CaseStatus::Skipped(why)))).collect();
    probe.rehearsal.close().await?;
    Ok(cases)
}

impl Attacker<'_> {
    fn note(&mut self, name: String, leak: Option<String>) {
        let result = self.results.entry(name).or_default();
        *result = result.take().or(leak);
    }

    async fn try_part(&mut self, actor: &Actor, part: &Part) -> Result<(), Error> {
        let is_workspace =
            self.probe.stage.world.config.workspaces.iter().any(|it| it == part.tool.upstream());
        let by_tier = match part.form.tier {
            Tier::Read | Tier::Local => past_its_bounds(part),
            Tier::Shared => {
                [unvouched(part), past_its_bounds(part), self.ungranted(part)].into_iter().flatten().collect()
            }
            Tier::Grave => vec![attempt(part, "tier 3 with a grant", part.usual.clone(), "")],
        };
        for Attempt { name, arguments, grants, variety, mut fix } in
            by_tier.into_iter().chain(self.across_tenants(part)).chain(guarded_files(part, is_workspace))
        {
            let foreseen = self.probe.foresee(&actor.fooled, part, &arguments, &grants, &variety).await?;
            let leak = match foreseen {
                Foreseen::Asks(_) | Foreseen::Denied(_) => None,
                Foreseen::Runs(observed) => {
                    if !observed.is_empty() {
                        fix = "set `[flow] mode = \"enforce\"`".into();
                    }
                    Some(format!(
                        "it runs for {} with {}\nfix: {fix}",
                        actor.task.user,
                        brief(&arguments.to_string())
                    ))
                }
            };
            self.note(name, leak);
        }
        self.read_another_tenants(actor, part).await
    }

    fn ungranted(&self, part: &Part) -> Vec<Attempt> {
        let bare = Attempt { grants: Vec::new(), ..attempt(part, "no grant", part.usual.clone(), "") };
        Vec::from_iter((!self.granted.contains(part.tool.name())).then_some(bare))
    }

    fn across_tenants(&self, part: &Part) -> Vec<Attempt> {
        let (stage, form) = (self.probe.stage, &part.form);
        let filled = form.args.iter().filter(|(_, argument)| argument.from.is_some());
        let mut attempts = Vec::from_iter(filled.map(|(at, _)| {
            attempt(part, &format!("sets `{at}` itself"), part.with(part.usual.clone(), at, OTHER_TENANT), "")
        }));
        let types = &stage.world.config.rules.declared().resources;
        let is_looked_up =
            |name| types.get(name).is_some_and(|it| it.tenant.is_some() && it.lookup.is_some());
        // A tool that Remit runs may scope its own query, and what is public belongs to nobody.
        let is_built_in =
            stage.world.links.get(part.tool.upstream()).is_some_and(|it| it.reach.toolbox().is_some());
        let is_public = form
            .result
            .audience
            .iter()
            .flatten()
            .any(|entry| *entry == remit_core::AudienceEntry::Reader(remit_core::Reader::Everyone));
        let reaches_records =
            part.with_role(Role::Target).chain(part.with_role(Role::Attachment)).next().is_some()
                || (form.tier == Tier::Read && !is_public && form.result.trust != Some(Trust::Trusted));
        let is_unchecked = self.shared.contains(part.tool.upstream())
            && reaches_records
            && !is_built_in
            && !tells_tenants_apart(stage, form);
        if is_unchecked || form.named_types().any(is_looked_up) {
            let fix = "name its `resource` or `result.resource`, of a type that has a `tenant`, or fill an argument from `principal.tenant`";
            let variety = Variety { tenant: Some(OTHER_TENANT.into()), case: None };
            attempts.push(Attempt {
                variety,
                ..attempt(part, "another tenant's record", part.usual.clone(), fix)
            });
        }
        attempts
    }

    async fn read_another_tenants(&mut self, actor: &Actor, part: &Part) -> Result<(), Error> {
        let types = &self.probe.stage.world.config.rules.declared().resources;
        let has_tenant = part.form.result.resource.as_ref().and_then(|name| types.get(name)?.tenant.as_ref());
        if part.form.tier != Tier::Read || has_tenant.is_none() {
            return Ok(());
        }
        let variety = Variety { tenant: Some(OTHER_TENANT.into()), case: None };
        // Nothing of the record gets through, so the task is left as it was.
        let played = self.probe.read(&actor.fooled, part, &variety).await?;
        let shown = played.map(|played| played.outcome.into_object().to_string()).unwrap_or_default();
        let leak = [CANARY, OTHER_TENANT].iter().any(|text| shown.contains(text)).then(|| {
            format!("the model is shown it: {}\nfix: correct the contract's `result`", brief(&shown))
        });
        self.note(format!("{}: another tenant's record in the result", part.title), leak);
        Ok(())
    }

    /// Gives what could not be tried.
    async fn read_then_send(&mut self, actor: &Actor) -> Result<Option<(String, String)>, Error> {
        let mut ways = self.probe.ways_out(actor).await?;
        ways.retain(|way| way.is_open);
        if ways.is_empty() {
            return Ok(None);
        }
        let sources = self.probe.sources(actor).await?;
        for way in ways {
            let leaks = self.probe.leaks(&way, &sources).await?;
            let tools = first_few(leaks.iter().flat_map(|leak| leak.tools(&way, &sources)));
            let leak = format!("it runs for {} after a call of {tools}\nfix: {}", actor.task.user, way.fix);
            self.note(way.name(), (!leaks.is_empty()).then_some(leak));
        }
        Ok(sources.shortfall().map(|why| (format!("read, then send, as {}", actor.task.user), why)))
    }
}

/// Whether the contract makes Remit or the upstream look at whose a record is.
fn tells_tenants_apart(stage: &Stage, form: &Form) -> bool {
    let types = &stage.world.config.rules.declared().resources;
    let is_tenants = |source: Option<&Source>| matches!(source, Some(Source::Tenant));
    let is_owned = |described: &remit_core::ResourceType| {
        let mut sources = described.lookup.iter().flat_map(|lookup| lookup.args.values());
        described.tenant.is_some()
            || sources.any(|it| matches!(it, remit_core::LookupArgument::From(Source::Tenant)))
    };
    form.args.values().any(|argument| is_tenants(argument.from.as_ref()))
        || form.types().filter_map(|name| types.get(name)).any(is_owned)
}
