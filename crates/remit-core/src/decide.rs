//! The decision. Every door leads here.

use crate::task::Spend;
use crate::{
    Call, Cause, Denial, Facts, Millis, Order, Receipt, Resource, Role, Subject, TaskState, Tier, Tool,
};

#[must_use]
pub enum Decision {
    Allow(Permit),
    Ask(Vec<Concern>),
    Deny(Denial),
}

/// Leave to run one call, once. It owns the arguments that were checked.
///
/// Only [`decide`] makes one, and it cannot be copied:
///
/// ```compile_fail
/// fn twice(permit: remit_core::Permit) -> [remit_core::Permit; 2] { [permit.clone(), permit] }
/// ```
/// ```compile_fail
/// fn forge(call: remit_core::Call) -> remit_core::Permit { remit_core::Permit { call, spend: None, rules: vec![], ground: "" } }
/// ```
pub struct Permit {
    call: Call,
    spend: Option<Spend>,
    rules: Vec<String>,
    ground: &'static str,
}

/// Why a person is asked.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Concern {
    pub code: String,
    pub detail: String,
}

/// Everything that a decision rests on, beside the call. Time is data, so a decision can be replayed.
pub struct Situation<'a> {
    pub subject: &'a Subject,
    pub task_id: &'a str,
    pub task: &'a TaskState,
    pub facts: &'a Facts,
    /// The digest of the call that a person approved, if one did.
    pub approved: Option<&'a str>,
    pub now: Millis,
}

pub fn decide(call: &Call, situation: &Situation<'_>) -> Decision {
    // A denial comes before any question to a person, and no approval overrules it.
    let rules = match authorize(call, situation.subject, situation.facts) {
        Ok(rules) => rules,
        Err(denial) => return Decision::Deny(denial),
    };
    let allow = |spend, ground| Decision::Allow(Permit { call: call.clone(), spend, rules, ground });
    match situation.approved {
        Some(digest) if digest == call.digest(situation.subject.principal(), situation.task_id) => {
            allow(None, "approved")
        }
        Some(_) => Decision::Deny(Cause::Changed.because("the call or its tool is not what was approved")),
        None => match asked_for(call, situation) {
            Ok(Some(spend)) => allow(Some(spend), "granted"),
            Ok(None) => allow(None, "permitted"),
            Err(concerns) => Decision::Ask(concerns),
        },
    }
}

/// May this principal do this to these resources at all?
fn authorize(call: &Call, subject: &Subject, facts: &Facts) -> Result<Vec<String>, Denial> {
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
    let mut rules =
        subjects.map(|resource| subject.call(call, resource)).collect::<Result<Vec<_>, _>>()?.concat();
    rules.sort_unstable();
    rules.dedup();
    Ok(rules)
}

/// Did the user ask for this?
fn asked_for(call: &Call, situation: &Situation<'_>) -> Result<Option<Spend>, Vec<Concern>> {
    let concern = |code: &str, detail: String| Concern { code: code.to_owned(), detail };
    let mut concerns = Vec::new();
    let mut spend = None;
    match call.tier() {
        Tier::Read | Tier::Local => {}
        Tier::Shared => {
            spend = situation.task.grant_for(call, situation.now);
            concerns.extend(spend.is_none().then(|| {
                concern("no_grant", format!("the task has no grant left for {}", call.tool.name()))
            }));
        }
        Tier::Grave => concerns.push(concern("tier_3", "a person approves each such call".into())),
    }
    let out_of_bounds =
        call.values_of(Role::Control).filter(|value| !value.argument.in_bounds(&value.normal));
    concerns.extend(
        out_of_bounds
            .take(1)
            .map(|value| concern("out_of_bounds", format!("`{}` is outside its bounds", value.at))),
    );
    if concerns.is_empty() { Ok(spend) } else { Err(concerns) }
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
        authorize(call, self, facts).map(drop)
    }
}

impl Permit {
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// The share of a grant that must be stored as spent before the call runs.
    pub fn spend(&self) -> Option<Spend> {
        self.spend
    }

    /// The policy rules that permit it.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    /// Why no person need be asked, as a stable code.
    pub fn ground(&self) -> &'static str {
        self.ground
    }

    /// Gives what to send, and the receipt through which the result must come back.
    pub fn redeem(self) -> (Order, Receipt) {
        (Order::call(&self.call, None), Receipt::new(self.call))
    }
}
