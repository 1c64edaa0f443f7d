//! Labels as the configuration writes them.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use remit_json::{Node, Type};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Reader, Readers};
use crate::problem::require;
use crate::syntax::written_as_string;
use crate::{Condition, Declared, Kind, Pointer, Problem};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// No outsider can write any of it.
    Trusted,
    #[default]
    Untrusted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sensitivity {
    /// The user's own to disclose.
    Private,
    /// For its audience only.
    #[default]
    Restricted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AudienceEntry {
    Reader(Reader),
    /// A group if there is one of this name, and otherwise a name on the upstream.
    Word(String),
    /// The resource itself, as a place to write to.
    Itself,
    /// The readers that a record lists, with the scope of their names if that is not the upstream.
    Field(Option<String>, Pointer),
}

written_as_string!(
    AudienceEntry,
    "everyone, tenant, self, a group, an address, site:HOST, upstream:NAME, TYPE:ID, or a JSON pointer into the record"
);

const GROUP: &str = "group";

impl FromStr for AudienceEntry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let site = |host: &str| Reader::Site(host.trim_matches('/').to_ascii_lowercase());
        Ok(match (text, text.split_once(':')) {
            ("everyone", _) => Self::Reader(Reader::Everyone),
            ("tenant", _) => Self::Reader(Reader::Tenant),
            ("self", _) => Self::Itself,
            _ if text.starts_with('/') => Self::Field(None, text.parse()?),
            _ if text.contains('*') && !text.starts_with("site:") && !text.contains(":/") => {
                return Err(format!("`{text}` is a pattern; put it in a group under `[readers.groups]`"));
            }
            (_, Some(("site" | "http" | "https", host))) => Self::Reader(site(host)),
            (_, Some(("upstream", name))) => Self::Reader(Reader::Upstream(name.into())),
            (_, Some((scope, at))) if at.starts_with('/') => Self::Field(Some(scope.into()), at.parse()?),
            (_, Some((GROUP, name))) => Self::Reader(Reader::Group(name.into())),
            (_, Some((scope, name))) => Self::Reader(Reader::Within(scope.into(), name.into())),
            _ if text.contains('@') => Self::Reader(Reader::Address(
                Kind::Email.normalize(text).map_err(|expected| format!("`{text}` is not {expected}"))?,
            )),
            _ => Self::Word(text.into()),
        })
    }
}

/// Labels for the records that meet a condition.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LabelCase {
    /// For each field: a value, a list of values, or `{ present = true }` or `{ present = false }`.
    #[serde(default)]
    pub when: BTreeMap<Pointer, Condition>,
    /// It is only for the resources with these ids. That takes no record.
    #[serde(default)]
    pub ids: Vec<String>,
    pub trust: Option<Trust>,
    pub sensitivity: Option<Sensitivity>,
    pub audience: Option<Vec<AudienceEntry>>,
}

/// What one place in the configuration says about labels. What it leaves out, the next place says.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layer<'a> {
    pub trust: Option<Trust>,
    pub sensitivity: Option<Sensitivity>,
    pub audience: Option<&'a [AudienceEntry]>,
    pub cases: &'a [LabelCase],
}

/// A layer, worked out for one record.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Said {
    pub trust: Option<Trust>,
    pub sensitivity: Option<Sensitivity>,
    pub audience: Option<Audience>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Audience {
    pub readers: BTreeSet<Reader>,
    /// The record lacked something, so these may read it and there may be others who can.
    pub partial: bool,
}

/// What the entries of an audience refer to.
#[derive(Clone, Copy)]
pub(super) struct About<'a> {
    pub readers: &'a Readers,
    pub upstream: &'a str,
    /// Its type and id.
    pub resource: Option<(&'a str, &'a str)>,
    pub record: Option<Node<'a>>,
}

impl<'a> Layer<'a> {
    pub fn of_audience(audience: Option<&'a [AudienceEntry]>) -> Self {
        Self { audience, ..Self::default() }
    }

    pub(super) fn said(self, about: About<'_>) -> Said {
        let holds = |case: &&LabelCase| {
            let is_listed = about.resource.is_some_and(|(_, id)| case.ids.iter().any(|listed| listed == id));
            let meets = |(at, wanted): (&Pointer, &Condition)| {
                about.record.is_some_and(|record| wanted.holds(at.get(record)))
            };
            (case.ids.is_empty() || is_listed) && case.when.iter().all(meets)
        };
        let case = self.cases.iter().find(holds);
        // A record that does not show which case it is in may be open to more than the fallback says.
        let shows = |at: &Pointer| about.record.is_some_and(|record| at.find(record).is_some());
        let undecided = |other: &LabelCase| {
            other.audience.is_some()
                && other.when.iter().any(|(at, wanted)| {
                    about.record.is_none() || (matches!(wanted, Condition::OneOf(_)) && !shows(at))
                })
        };
        let audience = case.and_then(|case| case.audience.as_deref()).or(self.audience).map(|entries| {
            let audience = Audience::of(entries, about);
            Audience {
                partial: audience.partial || (case.is_none() && self.cases.iter().any(undecided)),
                ..audience
            }
        });
        Said {
            trust: case.and_then(|case| case.trust).or(self.trust),
            sensitivity: case.and_then(|case| case.sensitivity).or(self.sensitivity),
            audience,
        }
    }

    pub fn entries(self) -> impl Iterator<Item = &'a AudienceEntry> {
        let in_cases = self.cases.iter().filter_map(|case| case.audience.as_deref());
        self.audience.into_iter().chain(in_cases).flatten()
    }

    /// Whether it needs a record to be worked out.
    pub fn points(self) -> bool {
        !self.cases.is_empty() || self.entries().any(|entry| matches!(entry, AudienceEntry::Field(..)))
    }

    pub fn check(self, declared: &Declared) -> Result<(), Problem> {
        for (position, case) in self.cases.iter().enumerate() {
            let tests_something = !case.when.is_empty() || !case.ids.is_empty();
            require!(
                tests_something && !case.when.keys().any(Pointer::fans_out),
                ["cases", position],
                "a case tests one or more single fields, or lists `ids`",
                "name a field, with no `*`, such as `when.private = false`",
            );
        }
        self.entries().try_for_each(|entry| match entry {
            AudienceEntry::Field(Some(scope), _) if scope == GROUP => Ok(()),
            AudienceEntry::Field(Some(scope), _) | AudienceEntry::Reader(Reader::Within(scope, _)) => {
                declared.check_scope(scope)
            }
            AudienceEntry::Reader(Reader::Upstream(name)) => declared.check_upstream(name),
            AudienceEntry::Reader(Reader::Group(name)) if !declared.readers.groups.contains_key(name) => {
                Err(Problem::new(format!("there is no group `{name}`"))
                    .fix("declare it under `[readers.groups]`")
                    .nearest(name, declared.readers.groups.keys()))
            }
            AudienceEntry::Word(word) if !declared.readers.groups.contains_key(word) => {
                let known = ["everyone", "tenant"]
                    .into_iter()
                    .chain(declared.readers.groups.keys().map(String::as_str));
                let mut near = known.filter(|known| strsim::osa_distance(known, &word.to_lowercase()) <= 1);
                near.next().map_or(Ok(()), |meant| {
                    Err(Problem::new(format!("there is no group `{word}`")).fix(format!(
                        "did you mean `{meant}`? For a reader of this name, write `UPSTREAM:{word}`"
                    )))
                })
            }
            _ => Ok(()),
        })
    }
}

impl Said {
    pub fn or(self, outer: &Self) -> Self {
        Self {
            trust: self.trust.or(outer.trust),
            sensitivity: self.sensitivity.or(outer.sensitivity),
            audience: self.audience.or_else(|| outer.audience.clone()),
        }
    }

    /// Everyone who can see it, if that is known.
    pub fn viewers(&self) -> Option<&BTreeSet<Reader>> {
        self.audience.as_ref().filter(|audience| !audience.partial).map(|audience| &audience.readers)
    }
}

impl Audience {
    pub fn of(entries: &[AudienceEntry], about: About<'_>) -> Self {
        let mut audience = Self::default();
        for entry in entries {
            match (entry, about.resource, about.record) {
                (AudienceEntry::Reader(reader), ..) => _ = audience.readers.insert(reader.clone()),
                (AudienceEntry::Word(word), ..) if about.readers.groups.contains_key(word) => {
                    audience.readers.insert(Reader::Group(word.clone()));
                }
                (AudienceEntry::Word(word), ..) => {
                    _ = audience.readers.insert(Reader::of_value(about.upstream, word))
                }
                (AudienceEntry::Itself, Some((type_name, id)), _) => {
                    audience.readers.insert(Reader::of_value(type_name, id));
                }
                (AudienceEntry::Field(scope, at), _, Some(record)) => {
                    audience.list(scope.as_deref().unwrap_or(about.upstream), at, record);
                }
                (AudienceEntry::Itself, None, _) | (AudienceEntry::Field(..), _, None) => {
                    audience.partial = true
                }
            }
        }
        audience
    }

    fn list(&mut self, scope: &str, at: &Pointer, record: Node<'_>) {
        self.partial |= !at.is_whole_in(record);
        for value in at.select_flat(record).into_iter().filter(|value| !value.is(Type::Null)) {
            match value.scalar() {
                Some(name) if name.is_empty() => {}
                Some(name) if scope == GROUP => _ = self.readers.insert(Reader::Group(name.into_owned())),
                Some(name) => _ = self.readers.insert(Reader::of_value(scope, &name)),
                None => self.partial = true,
            }
        }
    }
}
