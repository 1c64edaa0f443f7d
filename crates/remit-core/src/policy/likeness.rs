//! Which records the rules for reading cannot tell apart, so that Cedar is asked about only one of them.
//!
//! Rules see only the attributes that they name. Most only compare those, with each other, with the user's and
//! with what the rules spell out. Any other string is a stranger, and to such rules one stranger is as good as
//! the next: `resource.owner == principal.id` says the same of every record that someone else owns.
//! Of an attribute that stands before `like`, they see only whether it fits.

use std::collections::{BTreeMap, BTreeSet};

use cedar_policy::{Policy, ResourceConstraint};
use cedar_policy_core::{ast::Pattern, est::PatternElem};
use serde::Deserialize;
use serde_json::Value;

use super::lint::chain;
use crate::principal::Fact;

/// In a rule's JSON form, the operators that tell of a string only what it equals, and the names of their
/// operands. Under any other its spelling counts.
const BLIND: [&str; 19] = [
    "==",
    "!=",
    "&&",
    "||",
    "!",
    "contains",
    "containsAll",
    "containsAny",
    "isEmpty",
    "Set",
    "if-then-else",
    "if",
    "then",
    "else",
    "left",
    "right",
    "arg",
    "body",
    "kind",
];
/// They are searched in a row. A record with more is asked about on its own.
const MOST_STRANGERS: usize = 64;

/// What the rules can see of one type's records.
#[derive(Default)]
pub(super) struct Sight {
    /// Each attribute that they name.
    attributes: BTreeMap<String, Use>,
    /// Every string in the rules.
    literals: BTreeSet<String>,
}

/// What the rules ask of one attribute, beside what it equals.
#[derive(Default)]
struct Use {
    spelling_counts: bool,
    patterns: BTreeSet<Pattern>,
}

/// Two records with the same list of these get the same verdict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Feature {
    Absent,
    Integer(i64),
    Boolean(bool),
    /// So many strings follow.
    Set(usize),
    /// A string that is told from all others, by its number.
    Known(usize),
    /// The first, second or later distinct stranger in this record.
    Stranger(usize),
}

/// Describes the records of one type, for one user.
pub(super) struct Likeness<'a> {
    sight: &'a Sight,
    known: BTreeMap<String, usize>,
}

impl Sight {
    /// `None` if a rule may look at a record of this type as a whole.
    pub fn of<'p>(type_name: &str, rules: impl Iterator<Item = &'p Policy>) -> Option<Self> {
        let mut sight = Self::default();
        for rule in rules {
            if matches!(rule.resource_constraint(), ResourceConstraint::Is(other) if other.to_string() != type_name)
            {
                continue;
            }
            if rule.entity_literals().iter().any(|uid| uid.type_name().to_string() == type_name) {
                return None;
            }
            sight.look(rule.to_json().ok()?.get("conditions")?, false)?;
        }
        Some(sight)
    }

    fn look(&mut self, expression: &Value, spelling_counts: bool) -> Option<()> {
        let only_tests_type = |test: &Value| {
            test.get("in").is_none() && test.get("left").and_then(chain).is_some_and(|path| path.len() == 1)
        };
        if let Some(like) = expression.get("like")
            && let Some(["resource", name]) = chain(like.get("left")?).as_deref()
        {
            let pattern = Vec::<PatternElem>::deserialize(like.get("pattern")?).ok()?;
            self.attributes.entry((*name).to_owned()).or_default().patterns.insert(pattern.as_slice().into());
            return Some(());
        }
        match (chain(expression).as_deref(), expression) {
            (Some(["resource"]), _) => return None,
            (Some(["resource", name, ..]), _) => {
                self.attributes.entry((*name).to_owned()).or_default().spelling_counts |= spelling_counts;
            }
            (Some(_), _) => {}
            _ if expression.get("is").is_some_and(only_tests_type) => {}
            (None, Value::Object(members)) => {
                for (key, inner) in members {
                    self.look(inner, spelling_counts || !BLIND.contains(&key.as_str()))?;
                }
            }
            (None, Value::Array(items)) => {
                items.iter().try_for_each(|inner| self.look(inner, spelling_counts))?
            }
            (None, Value::String(text)) => _ = self.literals.insert(text.clone()),
            (None, _) => {}
        }
        Some(())
    }
}

impl<'a> Likeness<'a> {
    pub fn new<'f>(sight: &'a Sight, of_user: impl Iterator<Item = &'f Fact>) -> Self {
        let mut likeness = Self { sight, known: BTreeMap::new() };
        of_user.flat_map(Fact::texts).for_each(|text| _ = likeness.number(text));
        likeness
    }

    fn number(&mut self, text: &str) -> usize {
        let next = self.known.len();
        self.known.get(text).copied().unwrap_or_else(|| *self.known.entry(text.to_owned()).or_insert(next))
    }

    pub fn of(&mut self, record: &[(&str, Fact)]) -> Option<Vec<Feature>> {
        let sight = self.sight;
        let seen = sight
            .attributes
            .iter()
            .map(|(name, used)| (record.iter().find(|(own, _)| own == name).map(|(_, fact)| fact), used));
        // First, so that the same string is no stranger under another attribute.
        let spelt = seen.clone().filter_map(|(fact, used)| fact.filter(|_| used.spelling_counts));
        spelt.flat_map(Fact::texts).for_each(|text| _ = self.number(text));

        let (mut features, mut strangers) = (Vec::with_capacity(2 * seen.len()), Vec::new());
        for (fact, used) in seen {
            features.extend(match fact {
                None => Some(Feature::Absent),
                Some(Fact::Integer(number)) => Some(Feature::Integer(*number)),
                Some(Fact::Boolean(flag)) => Some(Feature::Boolean(*flag)),
                Some(Fact::Set(texts)) => Some(Feature::Set(texts.len())),
                Some(Fact::String(_)) => None,
            });
            for text in fact.into_iter().flat_map(Fact::texts) {
                let known = self.known.get(text).copied();
                let feature = match known.or_else(|| sight.literals.contains(text).then(|| self.number(text)))
                {
                    Some(number) => Feature::Known(number),
                    None if strangers.len() == MOST_STRANGERS => return None,
                    None => Feature::Stranger(strangers.iter().position(|met| *met == text).unwrap_or_else(
                        || {
                            strangers.push(text);
                            strangers.len() - 1
                        },
                    )),
                };
                features.push(feature);
                features.extend(
                    used.patterns.iter().map(|pattern| Feature::Boolean(pattern.wildcard_match(text))),
                );
            }
        }
        Some(features)
    }
}
