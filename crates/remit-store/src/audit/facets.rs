//! What a record can be found and counted by.
//!
//! Stored indexes were derived by these rules, so a change to them needs a migration that empties the index.

use serde::{Deserialize, Serialize};

use super::{Filter, Record};

/// The numbers are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Tenant = 0,
    User = 1,
    Task = 2,
    Action = 3,
    Outcome = 4,
    Reason = 5,
    Resource = 6,
    Destination = 7,
    Source = 8,
    Only = 9,
}

/// A class of records that no single field picks out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Only {
    /// A person was asked. A repeat of a call that is already waiting asks nobody.
    Prompts,
    /// A call of tier 2 or 3 was let run on values that no person had named.
    Unrequested,
}

/// What the overview counts. The names are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Every record, by outcome.
    Outcome,
    /// By action and source.
    Denial,
    /// By action and user.
    CrossTenant,
    /// By action and source.
    Unrequested,
    /// By action and reason.
    Prompt,
    Task,
}

impl Only {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Prompts => "prompts",
            Self::Unrequested => "unrequested",
        }
    }
}

impl std::str::FromStr for Only {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = [Self::Prompts, Self::Unrequested].into_iter().find(|only| only.as_str() == text);
        found.ok_or_else(|| "write `prompts` or `unrequested`".into())
    }
}

impl Field {
    pub(super) const ALL: [Self; 10] = [
        Self::Tenant,
        Self::User,
        Self::Task,
        Self::Action,
        Self::Outcome,
        Self::Reason,
        Self::Resource,
        Self::Destination,
        Self::Source,
        Self::Only,
    ];

    pub(super) fn values(self, record: &Record) -> impl Iterator<Item = &str> {
        let (one, many): (Option<&str>, &[String]) = match self {
            Self::Tenant => (Some(&record.tenant), &[]),
            Self::User => (Some(&record.principal), &[]),
            Self::Task => (record.task.as_deref(), &[]),
            Self::Action => (Some(&record.action), &[]),
            Self::Outcome => (Some(&record.outcome), &[]),
            Self::Reason => (Some(&record.reason), &[]),
            Self::Resource => (None, &record.resource),
            Self::Destination => (None, &record.destination),
            Self::Source => (Some(record.source()), &[]),
            Self::Only => (record.class().map(Only::as_str), &[]),
        };
        one.into_iter().chain(many.iter().map(String::as_str))
    }
}

impl Record {
    /// The action whose result the call's values came from, or else the kind of its origin.
    pub fn source(&self) -> &str {
        let kind = if self.origin.starts_with("result:") { "result" } else { &self.origin };
        self.origin_action.as_deref().unwrap_or(kind)
    }

    fn class(&self) -> Option<Only> {
        match (self.outcome.as_str(), self.reason.as_str()) {
            ("awaiting_approval", _) if !self.repeat => Some(Only::Prompts),
            ("allowed", "permitted" | "granted" | "approved" | "observed")
                if self.tier >= Some(2) && self.origin != "request" =>
            {
                Some(Only::Unrequested)
            }
            _ => None,
        }
    }

    /// Each count that it adds to, with the action and the value that the count is split by.
    pub(super) fn measures(&self) -> impl Iterator<Item = (Measure, &str, &str)> {
        let (action, is_denied) = (self.action.as_str(), self.outcome == "denied");
        let of_class = |class| match class {
            Only::Prompts => (Measure::Prompt, action, self.reason.as_str()),
            Only::Unrequested => (Measure::Unrequested, action, self.source()),
        };
        [
            Some((Measure::Outcome, "", self.outcome.as_str())),
            is_denied.then(|| (Measure::Denial, action, self.source())),
            (is_denied && self.reason == "other_tenant").then_some((
                Measure::CrossTenant,
                action,
                &self.principal,
            )),
            self.class().map(of_class),
            (action == "tasks/open" && self.outcome == "allowed").then_some((Measure::Task, "", "")),
        ]
        .into_iter()
        .flatten()
    }
}

impl Measure {
    /// The search for the records that it counts within `scope`: all, or those of one action and value.
    pub fn search(self, scope: &Filter, row: Option<(&str, &str)>) -> Filter {
        let (action, by) = row.map(|(action, by)| (action.to_owned(), by.to_owned())).unzip();
        let is = |value: &str| Some(value.to_owned());
        let all = scope.scope();
        match self {
            Self::Outcome => Filter { outcome: by, ..all },
            Self::Denial => Filter { outcome: is("denied"), action, source: by, ..all },
            Self::CrossTenant => {
                Filter { outcome: is("denied"), reason: is("other_tenant"), action, user: by, ..all }
            }
            Self::Unrequested => Filter { only: Some(Only::Unrequested), action, source: by, ..all },
            Self::Prompt => Filter { only: Some(Only::Prompts), action, reason: by, ..all },
            Self::Task => Filter { action: is("tasks/open"), outcome: is("allowed"), ..all },
        }
    }
}
