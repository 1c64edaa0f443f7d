//! The decision. Every door leads here.

use std::sync::Arc;

use crate::flow::{Cover, Knowledge, Mention, Outflow, Scene, asked_for, keys_of_targets};
use crate::{
    Basis, Call, Cause, Clearance, Concern, Denial, Facts, Footprint, GrantTerms, Grants, Ground, Mark,
    Millis, Mode, Permit, Resource, Role, Spend, Subject, Suspicion, TaskState, Tier, Tool, Trail, Versions,
    Write,
};

#[must_use]
pub enum Decision {
    Allow(Box<Permit>),
    Ask(Vec<Concern>),
    Deny(Denial),
}

/// Everything that a decision rests on, beside the call. Time is data, so a decision can be replayed.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// This decision's id.
    pub decision: &'a str,
    pub subject: &'a Subject,
    pub task_id: &'a str,
    pub task: &'a TaskState,
    /// The task's own, or for a sub-agent those of the task at the top.
    pub grants: &'a Grants,
    /// What a person has allowed always, for this user and project.
    pub project_grants: &'a [GrantTerms],
    pub facts: &'a Facts,
    pub cleared: Option<Clearance<'a>>,
    pub now: Millis,
}

pub fn decide(call: &Call, situation: &Situation<'_>) -> Decision {
    decide_knowing(&Knowledge::new(call, situation))
}

/// [`decide`] and [`trail`] for the price of one.
pub fn decide_and_trail(call: &Call, situation: &Situation<'_>) -> (Decision, Trail) {
    let known = Knowledge::new(call, situation);
    (decide_knowing(&known), trail_knowing(&known))
}

fn decide_knowing(known: &Knowledge<'_>) -> Decision {
    let (call, situation) = (known.call, known.situation);
    let withheld = situation.facts.withheld_because();
    // A denial comes before any question to a person, and no approval overrules it.
    let authorized = match withheld {
        None => authorize(call, situation.subject, situation.facts, situation.task.suspicion),
        // The rest of the policy is asked once a person has allowed the look-up.
        Some(_) if situation.subject.sees(&call.tool) => Ok(Vec::new()),
        Some(_) => Err(Cause::NotPermitted.because("no call of this tool is permitted")),
    };
    let rules = match authorized {
        Ok(rules) => rules,
        Err(denial) => return Decision::Deny(denial),
    };
    let outflow = Outflow::new(known);
    let (spend, mut concerns) = weigh(known, &outflow);
    if call.tier() == Tier::Grave {
        concerns.insert(0, grave(call));
    }
    let look_up =
        withheld.cloned().or_else(|| situation.subject.leaking_look_up(call, situation.task.labels()));
    concerns.extend(look_up.filter(|concern| !concerns.contains(concern)));
    let ground = match situation.cleared {
        _ if withheld.is_some() => return Decision::Ask(concerns),
        Some(cleared) => match cleared.ground(call, situation) {
            Ok(ground) => ground,
            Err(denial) => return Decision::Deny(denial),
        },
        None if call.tier() == Tier::Grave => return Decision::Ask(concerns),
        None if concerns.is_empty() => spend.as_ref().map_or(Ground::Permitted, |_| Ground::Granted),
        None if situation.subject.rules().declared.flow.mode == Mode::Observe => Ground::Observed(concerns),
        None => return Decision::Ask(concerns),
    };
    // What has started has been paid for.
    let spend = spend.filter(|_| situation.cleared.is_none_or(|cleared| cleared.basis == Basis::Approved));
    Decision::Allow(Box::new(permit(known, &outflow, spend, rules, ground)))
}

/// Where a call's values can have come from. It explains a decision, and takes no part in one.
pub fn trail(call: &Call, situation: &Situation<'_>) -> Trail {
    trail_knowing(&Knowledge::new(call, situation))
}

fn trail_knowing(known: &Knowledge<'_>) -> Trail {
    known.trail(known.situation.covering(known.call).next().as_ref())
}

impl Situation<'_> {
    /// A [`trail`] for each value by itself, with its argument. A link in the content has none.
    pub fn trails(&self, call: &Call) -> Vec<(Option<String>, String, Trail)> {
        Knowledge::new(call, self).trails(self.covering(call).next().as_ref())
    }
}

/// May this principal do this to these resources at all?
fn authorize(
    call: &Call,
    subject: &Subject,
    facts: &Facts,
    suspicion: Suspicion,
) -> Result<Vec<String>, Denial> {
    let declared = &subject.rules().declared.resources;
    let is_late = |resource: &Resource| {
        call.terms.checks_late(&resource.type_name)
            && declared.get(&resource.type_name).is_some_and(|described| described.is_checked_late())
    };
    // Reading comes first for all of them, so that no other refusal shows that one exists.
    let early = call.resources.iter().filter(|resource| !is_late(resource));
    let readable =
        early.map(|resource| subject.know_of(&call.tool, resource, facts)).collect::<Result<Vec<_>, _>>()?;
    let has_own_resource =
        call.terms.resource.is_some() && call.resources.first().is_some_and(|first| !is_late(first));
    let subjects = (!has_own_resource).then_some(None).into_iter().chain(readable.iter().map(Some));
    let mut rules = subjects
        .map(|resource| subject.call(call, resource, suspicion))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    rules.sort_unstable();
    rules.dedup();
    Ok(rules)
}

/// Asks the two questions, with no grant if the call can do without, and then with each that covers it.
fn weigh(known: &Knowledge<'_>, outflow: &Outflow<'_>) -> (Option<Spend>, Vec<Concern>) {
    const MOST_TRIED: usize = 16;
    let (call, situation) = (known.call, known.situation);
    let ask = |cover: Option<&Cover<'_>>| {
        [outflow.concerns(known, cover), asked_for(known, outflow, cover)].concat()
    };
    let ungranted = (call.tier() != Tier::Shared).then(|| ask(None));
    let mut first = None;
    if call.tier() < Tier::Grave && ungranted.as_ref().is_none_or(|concerns| !concerns.is_empty()) {
        for cover in situation.covering(call).take(MOST_TRIED) {
            match ask(Some(&cover)) {
                concerns if concerns.is_empty() => return (Some(cover.spend), concerns),
                // If a person approves it, it is still one of the calls that the user asked for.
                concerns => _ = first.get_or_insert((Some(cover.spend), concerns)),
            }
        }
    }
    first.unwrap_or_else(|| (None, ungranted.unwrap_or_else(|| ask(None))))
}

fn grave(call: &Call) -> Concern {
    if let Some(why) = &call.vetting.grave {
        return Concern::new("tier_3", why);
    }
    match call.tool.action {
        crate::policy::Action::Uncontracted => Concern::new("tier_3", "its tool has no contract")
            .remedy("write a contract that gives the tool a tier and its arguments their roles"),
        _ => Concern::new("tier_3", "its contract makes it tier 3"),
    }
}

fn permit(
    known: &Knowledge<'_>,
    outflow: &Outflow<'_>,
    spend: Option<Spend>,
    rules: Vec<String>,
    ground: Ground,
) -> Permit {
    let (call, situation) = (known.call, known.situation);
    let (terms, has_effects) = (&call.terms, call.tier() > Tier::Read);
    let was_clean = !known.task.labels.is_exposed();
    let named = (!was_clean || terms.result.directory).then(|| known.arguments_named()).flatten();
    // What is only sent to others is not there to be read back. A draft is.
    let is_delivery = terms.tier >= Tier::Shared
        && terms.store.is_none()
        && !terms.result.created
        && known.of_role(Role::Target).next().is_none()
        && known.of_role(Role::Destination).next().is_some();
    let keys = (has_effects && !is_delivery).then(|| {
        keys_of_targets(call, &known.choices).filter(|keys| !keys.is_empty() || terms.result.created)
    });
    // Even with no labels of its own, a write with no key may move those of others.
    let write = keys.filter(|keys| keys.is_none() || !outflow.labels.is_empty()).map(|keys| Write {
        footprint: Footprint { stores: vec![call.store(situation.subject.rules()).to_owned()], keys },
        mark: Mark::new(outflow.labels.clone().into_owned(), situation.subject.principal()),
        creates: terms.result.created,
    });
    let scene = Scene {
        facts: situation.facts.clone(),
        from: Arc::new(call.tool.provenance(situation.decision)),
        at: situation.now,
        was_clean,
        steered: !was_clean && named.is_none(),
        is_named_query: named == Some(Mention::Marked),
    };
    let names = if matches!(ground, Ground::Approved) { known.pick_keys() } else { Vec::new() };
    let widening = if has_effects { outflow.widening(known) } else { Default::default() };
    let mut call = call.clone();
    let versions = has_effects.then(|| Versions::of(&call, situation.subject, situation.facts));
    if let Some(now) = &versions {
        // A call that is sent again must carry the precondition that it first had.
        let resumed = situation.cleared.filter(|_| matches!(ground, Ground::Resumed));
        call.vetting.version = resumed.map_or(now, |cleared| cleared.versions).target().map(str::to_owned);
    }
    Permit { call, spend, rules, ground, scene, write, widening, names, versions }
}

impl Subject {
    /// Whether the subject may know that these resources exist, as a list or a suggestion would show.
    pub fn may_know_of(&self, tool: &Tool, resources: &[Resource], facts: &Facts) -> Result<(), Denial> {
        resources.iter().try_for_each(|resource| self.know_of(tool, resource, facts).map(drop))
    }

    /// Whether a call could be made, so far as can be told without making it.
    pub fn may_watch(&self, call: &Call, facts: &Facts) -> Result<(), Denial> {
        self.may_know_of(&call.tool, &call.resources, facts)?;
        if call.tier() != Tier::Read
            || (call.resources.is_empty()
                && call.terms.result.resource.is_some()
                && !call.terms.result.records.fans_out())
        {
            return Err(Cause::ReadUndecided.because("only reading it can show whether this user may"));
        }
        authorize(call, self, facts, Suspicion::default()).map(drop)
    }
}
