//! What a task was asked to do, and how much of that is left.

use std::collections::BTreeMap;

use bigdecimal::BigDecimal;
use remit_json::Type;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pattern::fits;
use crate::kind::number;
use crate::problem::require;
use crate::{Call, Kind, Millis, Period, Pointer, Problem, Role, Rules, Scalar, Situation, Surface};

/// Leave to call one tool a number of times.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantTerms {
    pub tool: String,
    /// The most calls.
    pub max: u32,
    /// The only values that an argument may have, beside those that fit its `patterns`.
    #[serde(default)]
    pub values: BTreeMap<Pointer, Vec<Scalar>>,
    /// The same as patterns, such as `fix/*` or `*@example.com`.
    #[serde(default)]
    pub patterns: BTreeMap<Pointer, Vec<String>>,
    /// The most that an argument may add up to over all the calls.
    #[serde(default)]
    pub caps: BTreeMap<Pointer, Scalar>,
    /// How long it lasts, from when the task got it.
    pub expires_in: Option<Period>,
    /// Its count and caps start again this long after the first call.
    pub per: Option<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Issuer {
    Host,
    Configuration,
    /// A person's "allow for this task" or "always for this project".
    Person,
    /// The model's own plan, which narrows and names nothing.
    Plan,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grants {
    own: Vec<Grant>,
    /// By a grant's position, or by the digest of one in the configuration.
    used: BTreeMap<String, Usage>,
    /// When the configuration's grants began for this task.
    since: Millis,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Grant {
    terms: GrantTerms,
    issuer: Issuer,
    since: Millis,
    /// The person who gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
}

impl Grant {
    fn is_over(&self, now: Millis) -> bool {
        self.terms.max == 0 || self.terms.expires_in.is_some_and(|life| now >= self.since + life.millis())
    }

    fn is_given(&self, by_whom: impl Fn(&str, Millis) -> bool) -> bool {
        self.terms.max > 0 && self.by.as_ref().is_some_and(|by| by_whom(by, self.since))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Usage {
    calls: u32,
    /// Decimal numbers.
    totals: BTreeMap<Pointer, String>,
    /// The terms of a grant in the configuration, so that it can be shown without that file.
    standing: Option<Box<GrantTerms>>,
    since: Millis,
}

/// The share of a grant that one call takes.
#[derive(Clone, Debug)]
pub struct Spend {
    grant: String,
    amounts: Vec<(Pointer, BigDecimal)>,
    standing: Option<Box<GrantTerms>>,
    /// The start of the period that it counts in.
    since: Millis,
}

/// A grant that has room for a call.
#[derive(Clone)]
pub(crate) struct Cover<'a> {
    terms: &'a GrantTerms,
    issuer: Issuer,
    pub spend: Spend,
    patterns_name: bool,
}

impl Cover<'_> {
    /// Whether someone other than the model listed this argument's values.
    pub fn names(&self, at: &Pointer) -> bool {
        let is_listed = match self.terms.patterns.contains_key(at) {
            true => self.patterns_name,
            false => self.terms.values.contains_key(at),
        };
        is_listed && self.issuer != Issuer::Plan
    }

    /// For where a value must be one of a few: any text at all fits behind a `*`.
    pub fn exact(&self) -> Self {
        Self { patterns_name: false, ..self.clone() }
    }
}

impl Grants {
    pub const MOST: usize = 1000;

    pub(crate) fn new(since: Millis) -> Self {
        Self { since, ..Self::default() }
    }

    /// `false`, and nothing is added, if there would be too many.
    #[must_use]
    pub fn add(&mut self, terms: Vec<GrantTerms>, issuer: Issuer, since: Millis) -> bool {
        let fit = self.own.len() + terms.len() <= Self::MOST;
        self.own.extend(terms.into_iter().filter(|_| fit).map(|terms| Grant {
            terms,
            issuer,
            since,
            by: None,
        }));
        fit
    }

    /// Adds a person's class. A local task never ends, so it takes the place of one that is over.
    #[must_use]
    pub fn allow(&mut self, terms: GrantTerms, by: &str, now: Millis) -> bool {
        let grant = Grant { terms, issuer: Issuer::Person, since: now, by: Some(by.to_owned()) };
        let is_full = self.own.len() >= Self::MOST;
        match self
            .own
            .iter_mut()
            .enumerate()
            .find(|(_, old)| old.issuer == Issuer::Person && old.is_over(now))
        {
            Some((position, old)) => {
                *old = grant;
                self.used.remove(&position.to_string());
            }
            None if is_full => return false,
            None => self.own.push(grant),
        }
        true
    }

    /// Whether it has a class from one of these people. `by_whom` gets the name, and when they gave it.
    pub fn has_class(&self, by_whom: impl Fn(&str, Millis) -> bool) -> bool {
        self.own.iter().any(|grant| grant.is_given(&by_whom))
    }

    pub fn withdraw_classes(&mut self, by_whom: impl Fn(&str, Millis) -> bool) {
        self.own.iter_mut().filter(|grant| grant.is_given(&by_whom)).for_each(|grant| grant.terms.max = 0);
    }

    pub fn planned_calls(&self) -> u64 {
        self.own
            .iter()
            .filter(|grant| grant.issuer == Issuer::Plan)
            .map(|grant| u64::from(grant.terms.max))
            .sum()
    }

    /// For people: each grant of the task's own, or that it has used, and how many calls it has covered.
    pub fn listed(&self) -> impl Iterator<Item = (&GrantTerms, Issuer, u32)> {
        let own = self.own.iter().enumerate().map(|(position, grant)| {
            (&grant.terms, grant.issuer, self.used.get(&position.to_string()).map_or(0, |usage| usage.calls))
        });
        own.chain(
            self.used
                .values()
                .filter_map(|usage| Some((usage.standing.as_deref()?, Issuer::Configuration, usage.calls))),
        )
    }

    /// Withdraws each grant that lists values, and drops them. What was spent stays spent.
    pub(crate) fn erase(&mut self) {
        let shown = self.used.values_mut().filter_map(|usage| usage.standing.as_deref_mut());
        for terms in self.own.iter_mut().map(|grant| &mut grant.terms).chain(shown) {
            if !(terms.values.is_empty() && terms.patterns.is_empty()) {
                *terms = GrantTerms { tool: std::mem::take(&mut terms.tool), ..GrantTerms::default() };
            }
        }
    }

    /// For a new context. What the host granted stays as it is, spent or not.
    pub(crate) fn restart(&mut self, now: Millis) {
        self.own
            .iter_mut()
            .filter(|grant| matches!(grant.issuer, Issuer::Plan | Issuer::Person))
            .for_each(|grant| grant.terms.max = 0);
        self.used.retain(|_, usage| usage.standing.is_none());
        self.since = now;
    }

    fn room(
        &self,
        grant: String,
        terms: &GrantTerms,
        call: &Call,
        now: Millis,
    ) -> Result<Spend, &'static str> {
        let usage = self
            .used
            .get(&grant)
            .filter(|usage| terms.per.is_none_or(|per| now < usage.since + per.millis()));
        let within_cap = |(at, cap): (&Pointer, &Scalar)| {
            // An amount that is left out is the upstream's choice, and a negative one would buy room.
            let given = at.select_flat(call.arguments.node());
            let amounts = given.iter().map(|amount| number(&amount.scalar()?).filter(|amount| *amount >= 0));
            let amount = amounts.sum::<Option<BigDecimal>>().filter(|_| !given.is_empty())?;
            let total = usage.map_or_else(BigDecimal::default, |usage| usage.total(at)) + &amount;
            (total <= number(&cap.0)?).then(|| (at.clone(), amount))
        };
        let amounts =
            terms.caps.iter().map(within_cap).collect::<Option<_>>().ok_or("has no room for this amount")?;
        let since = usage.map_or(now, |usage| usage.since);
        let standing = grant.starts_with(STANDING).then(|| Box::new(terms.clone()));
        let has_room = usage.map_or(0, |usage| usage.calls) < terms.max;
        has_room.then_some(Spend { grant, amounts, standing, since }).ok_or("is used up")
    }

    pub fn spend(&mut self, spend: &Spend) {
        let usage = self.used.entry(spend.grant.clone()).or_default();
        if usage.since != spend.since {
            *usage = Usage { since: spend.since, ..Usage::default() };
        }
        usage.calls += 1;
        usage.standing.clone_from(&spend.standing);
        spend.amounts.iter().for_each(|(at, amount)| usage.add(at, amount));
    }

    /// Only for a call that is known never to have been sent.
    pub fn refund(&mut self, spend: &Spend) {
        if let Some(usage) = self.used.get_mut(&spend.grant).filter(|usage| usage.since == spend.since) {
            usage.calls = usage.calls.saturating_sub(1);
            spend.amounts.iter().for_each(|(at, amount)| usage.add(at, &-amount));
        }
    }
}

impl<'a> Situation<'a> {
    pub(crate) fn covering(self, call: &'a Call) -> impl Iterator<Item = Cover<'a>> {
        self.grants_for(call).flatten()
    }

    /// Each grant of a call's tool, or why it does not cover the call.
    pub(crate) fn grants_for(self, call: &'a Call) -> impl Iterator<Item = Result<Cover<'a>, &'static str>> {
        let Self { grants, now, .. } = self;
        let is_for =
            move |terms: &GrantTerms| call.tool.surface() == Surface::Tool && terms.tool == call.tool.name();
        let own = grants.own.iter().enumerate().filter(move |(_, grant)| is_for(&grant.terms));
        let own =
            own.map(|(position, grant)| (position.to_string(), &grant.terms, grant.issuer, grant.since));
        let configured =
            self.subject.rules().declared.grants.iter().map(|terms| (terms, Issuer::Configuration));
        let standing = configured.chain(self.project_grants.iter().map(|terms| (terms, Issuer::Person)));
        let standing = standing.filter(move |(terms, _)| is_for(terms));
        let standing = standing.map(|(terms, issuer)| (terms.standing_key(), terms, issuer, grants.since));
        own.chain(standing).map(move |(key, terms, issuer, since)| {
            if terms.expires_in.is_some_and(|life| now >= since + life.millis()) {
                return Err("has expired");
            }
            if !terms.allows_values(call, issuer) {
                return Err("does not list these values");
            }
            Ok(Cover { terms, issuer, spend: grants.room(key, terms, call, now)?, patterns_name: true })
        })
    }
}

impl Usage {
    fn total(&self, at: &Pointer) -> BigDecimal {
        self.totals.get(at).and_then(|total| total.parse().ok()).unwrap_or_default()
    }

    fn add(&mut self, at: &Pointer, amount: &BigDecimal) {
        self.totals.insert(at.clone(), (self.total(at) + amount).to_plain_string());
    }
}

const STANDING: &str = "standing:";

impl GrantTerms {
    /// It does not depend on the grant's position, so reordering the configuration refills nothing.
    fn standing_key(&self) -> String {
        let terms = serde_json::to_string(self).unwrap_or_default();
        format!("{STANDING}{:x}", crate::digest::short_hash(&[&terms]))
    }

    fn allows_values(&self, call: &Call, issuer: Issuer) -> bool {
        self.values.keys().chain(self.patterns.keys()).all(|at| {
            // Only in a class. A host's list may be empty because it found nothing to allow.
            let stays_out = issuer == Issuer::Person && self.values.get(at).is_some_and(Vec::is_empty);
            if stays_out && call.tool.contract.case_arguments().any(|picks| picks == at) {
                // For a case, even an empty text is present.
                return at.get(call.arguments.node()).is_none();
            }
            let Some(argument) = call.terms.args.get(at) else { return false };
            let kind = argument.kind();
            let is_listed = |normal: String| {
                let (values, patterns) = (self.values.get(at).into_iter(), self.patterns.get(at).into_iter());
                values.flatten().any(|value| kind.normalize(&value.0).is_ok_and(|value| value == normal))
                    || patterns.flatten().any(|pattern| fits(kind, pattern, &normal))
            };
            let mut given = at.select_flat(call.arguments.node());
            given.retain(|value| !value.is(Type::Null) && value.raw() != "\"\"");
            // Leaving out a recipient sends to fewer; leaving out a branch lets the upstream pick one.
            (!given.is_empty() || stays_out || argument.role() == Role::Destination)
                && given.iter().all(|value| {
                    value.scalar().is_some_and(|text| kind.normalize(&text).is_ok_and(is_listed))
                })
        })
    }
}

impl Rules {
    /// Checks a grant against its tool's contract, so that a misspelt argument cannot fail to narrow it.
    pub fn check_grant(&self, grant: &GrantTerms) -> Result<(), Problem> {
        let tool = crate::brief(&grant.tool);
        let Some(entry) = self.contracts.get(&(Surface::Tool, grant.tool.clone())) else {
            let tools = self.contracts.keys().filter(|(surface, _)| *surface == Surface::Tool);
            return Err(Problem::new(format!("no contract names the tool `{tool}`"))
                .nearest(&tool, tools.map(|(_, name)| name))
                .under(&[&"tool"]));
        };
        let arguments = || entry.contract.all_terms().flat_map(|terms| &terms.args);
        let kind_of = |table: &str, at: &Pointer| {
            let found = arguments().find(|(known, _)| *known == at).map(|(_, argument)| argument.kind());
            let name = crate::brief(&at.to_string());
            found.ok_or_else(|| {
                Problem::new(format!("the contract of `{tool}` has no argument `{name}`"))
                    .nearest(&name, arguments().map(|(known, _)| known.to_string()))
                    .under(&[&table, at])
            })
        };
        for (at, values) in &grant.values {
            let kind = kind_of("values", at)?;
            let (expected, all_parse) =
                (kind.expected(), values.iter().all(|value| kind.normalize(&value.0).is_ok()));
            require!(all_parse, ["values", at], "each value of `{at}` must be {expected}", "correct it");
        }
        grant.patterns.keys().try_for_each(|at| kind_of("patterns", at).map(drop))?;
        for (at, cap) in &grant.caps {
            kind_of("caps", at)?;
            require!(
                Kind::Number.normalize(&cap.0).is_ok(),
                ["caps", at],
                "the cap on `{at}` is not a number",
                "correct it"
            );
        }
        Ok(())
    }
}
