//! The rules sorted by what they bear on, so that a call's cost does not grow with the rules for other tools.

use std::collections::{BTreeMap, HashMap};

use cedar_policy::{ActionConstraint, Effect, EntityUid, PolicySet};

use super::Action;
use super::lint::{Mentioned, Rule};
use crate::rules::Contracted;
use crate::{Problem, Surface};

pub(super) struct Slices {
    /// The rules that are the same for every action, kept once.
    pub general: Group,
    by_action: HashMap<Action, Slice>,
}

pub(super) struct Slice {
    pub action: EntityUid,
    /// Its rules, beside the general ones.
    pub own: Group,
    /// A particular rule, general or its own, might permit a call.
    pub may_permit: bool,
    /// The arguments that those mention.
    pub arguments: Mentioned,
}

/// An empty set is `None`.
pub(super) struct Group {
    /// The rules that look only at who is calling what, never at the resource or the arguments.
    pub standing: Option<Box<PolicySet>>,
    /// The others, which must be asked about each call.
    pub particular: Option<Box<PolicySet>>,
}

impl Slices {
    pub fn new(
        rules: &[Rule],
        actions: Vec<Action>,
        contracts: &BTreeMap<(Surface, String), Contracted>,
    ) -> Result<Self, Problem> {
        let (mut general, mut for_each) = (Vec::new(), Vec::new());
        let mut named = HashMap::<_, Vec<&Rule>>::new();
        for rule in rules {
            let mut name = |action| {
                let listed = named.entry(action).or_default();
                // A list may name one action twice.
                if listed.last().is_none_or(|last| !std::ptr::eq(*last, rule)) {
                    listed.push(rule);
                }
            };
            match rule.policy.action_constraint() {
                // Its verdict can be remembered only for one action at a time.
                ActionConstraint::Any if !rule.reads_call && rule.reads_action => for_each.push(rule),
                ActionConstraint::Any => general.push(rule),
                ActionConstraint::Eq(action) => name(action),
                ActionConstraint::In(actions) => actions.into_iter().for_each(name),
            }
        }
        let may_permit = |rules: &[&Rule]| {
            rules.iter().any(|rule| rule.reads_call && rule.policy.effect() == Effect::Permit)
        };
        let (any_may_permit, mentioned) =
            (may_permit(&general), Mentioned::from_iter(general.iter().map(|rule| &rule.arguments)));
        let slice = |action: Action| {
            let uid = action.uid(contracts)?;
            let own = [named.get(&uid).map_or(&[][..], Vec::as_slice), &for_each].concat();
            let slice = Slice {
                action: uid,
                own: Group::new(&own)?,
                may_permit: any_may_permit || may_permit(&own),
                arguments: own.iter().map(|rule| &rule.arguments).chain([&mentioned]).collect(),
            };
            Ok((action, slice))
        };
        let by_action = actions.into_iter().map(slice).collect::<Result<_, Problem>>()?;
        Ok(Self { general: Group::new(&general)?, by_action })
    }

    pub fn get(&self, action: &Action) -> Option<&Slice> {
        self.by_action.get(action)
    }

    /// The sets of rules that must be asked about each call of an action.
    pub fn particular<'a>(&'a self, slice: &'a Slice) -> impl Iterator<Item = &'a PolicySet> {
        [&self.general, &slice.own].into_iter().filter_map(|group| group.particular.as_deref())
    }
}

impl Group {
    fn new(rules: &[&Rule]) -> Result<Self, Problem> {
        let set = |reads_call: bool| {
            let chosen = rules.iter().filter(|rule| rule.reads_call == reads_call);
            let set = PolicySet::from_policies(chosen.map(|rule| rule.policy.clone()))
                .map_err(|error| Problem::in_policy(0, error.to_string()))?;
            Ok::<_, Problem>((!set.is_empty()).then(|| Box::new(set)))
        };
        Ok(Self { standing: set(false)?, particular: set(true)? })
    }
}
