//! What a contract says about one argument.

use std::cmp::Ordering;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::problem::require;
use crate::syntax::written_as_string;
use crate::{Kind, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Who receives.
    Destination,
    /// What is acted on.
    Target,
    /// A resource whose content travels.
    Attachment,
    /// An amount, date or mode.
    Control,
    /// Free text.
    Content,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Argument {
    pub role: Option<Role>,
    pub kind: Option<Kind>,
    /// Policy sees the argument as a set.
    pub list: bool,
    /// Each value is the id of a resource of this type, and is checked as one.
    pub resource: Option<String>,
    /// The call may answer anyone who is listed as a reader of a record that the task read.
    pub reply: bool,
    /// Always this value. The model neither sees nor sets the argument.
    pub fixed: Option<Value>,
    /// Filled from the principal. The model neither sees nor sets the argument.
    pub from: Option<Source>,
    /// Below this, a person is asked.
    pub min: Option<Scalar>,
    /// Above this, a person is asked.
    pub max: Option<Scalar>,
    /// For any other value, a person is asked.
    pub one_of: Option<Vec<Scalar>>,
    /// It is a path that the server opens, and the rules for secret and protected paths hold for it.
    pub guard: Option<Guard>,
    /// It is a source file, in which a bare name such as `user.id` is no link.
    pub source_code: bool,
}

/// What a server does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    /// It reads this file, or lists this folder, on this machine.
    Read,
    /// It creates, changes or moves this file on this machine.
    Write,
    /// It runs Git in this folder.
    Repository,
    /// It hands this file of the call's repository to Git.
    Stage,
    /// It reads or, above tier 0, changes this file in a repository elsewhere.
    Remote,
}

/// A string, number or boolean in the configuration, held as text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "Value")]
pub struct Scalar(pub String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string, number or boolean; put a date in quotes"),
        }
    }
}

/// Where Remit takes a value from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    User,
    Tenant,
    Attribute(String),
    /// In a look-up: the whole id.
    ResourceId,
    /// In a look-up: the argument in the id's n-th hole, from 1.
    ResourcePart(usize),
}

written_as_string!(
    Source,
    "principal.id, principal.tenant or principal.NAME; in a look-up also resource.id or resource.N"
);

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('.') {
            Some(("principal", "id")) => Some(Self::User),
            Some(("principal", "tenant")) => Some(Self::Tenant),
            Some(("principal", name)) => Some(Self::Attribute(name.to_owned())),
            Some(("resource", "id")) => Some(Self::ResourceId),
            Some(("resource", position)) => position.parse().ok().filter(|n| *n > 0).map(Self::ResourcePart),
            _ => None,
        }
        .ok_or_else(|| {
            format!("`{text}` is no source; use `principal.id`, `principal.tenant`, `principal.NAME` or, in a look-up, `resource.id`")
        })
    }
}

impl Argument {
    pub(crate) fn with_role(role: Role) -> Self {
        Self { role: Some(role), ..Self::default() }
    }

    pub fn is_hidden(&self) -> bool {
        self.fixed.is_some() || self.from.is_some()
    }

    pub fn role(&self) -> Role {
        self.role.unwrap_or(if self.is_hidden() { Role::Control } else { Role::Content })
    }

    pub fn kind(&self) -> Kind {
        self.kind.unwrap_or(match self.role() {
            Role::Destination => Kind::Name,
            Role::Target | Role::Attachment => Kind::Id,
            Role::Control if self.min.is_some() || self.max.is_some() => Kind::Number,
            Role::Control | Role::Content => Kind::Text,
        })
    }

    /// Whether a value, in its normal form, is one that the contract allows without asking.
    pub(crate) fn in_bounds(&self, normal: &str) -> bool {
        let kind = self.kind();
        let not_past = |bound: &Option<Scalar>, wrong_side: Ordering| {
            bound
                .as_ref()
                .is_none_or(|bound| kind.compare(normal, &bound.0).is_some_and(|side| side != wrong_side))
        };
        let listed = |allowed: &Vec<Scalar>| {
            allowed.iter().any(|one| kind.normalize(&one.0).is_ok_and(|one| one == normal))
        };
        not_past(&self.min, Ordering::Less)
            && not_past(&self.max, Ordering::Greater)
            && self.one_of.as_ref().is_none_or(listed)
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        let (role, kind) = (self.role(), self.kind());
        let ranged = self.min.is_some() || self.max.is_some();
        require!(
            self.role.is_some() || self.is_hidden(),
            [],
            "this argument has no role",
            "add `role`: destination, target, attachment, control or content",
        );
        require!(
            self.fixed.is_none() || self.from.is_none(),
            ["from"],
            "the argument is already `fixed`",
            "keep one of the two"
        );
        require!(
            !self.reply || matches!(role, Role::Destination | Role::Target),
            ["reply"],
            "only a destination or a target can be replied to",
            "set `role = \"destination\"`, or remove `reply`",
        );
        require!(
            self.resource.is_none() || matches!(role, Role::Target | Role::Attachment | Role::Destination),
            ["resource"],
            "only a target, attachment or destination names a resource",
            "change the role, or remove `resource`",
        );
        require!(
            role == Role::Control || (!ranged && self.one_of.is_none()),
            [],
            "only a control has bounds",
            "set `role = \"control\"`",
        );
        require!(
            !ranged || kind.is_ordered(),
            ["kind"],
            "`min` and `max` need an ordered kind",
            "use integer, number or date"
        );
        require!(
            self.guard.is_none() || kind == Kind::Path,
            ["guard"],
            "only a path is guarded",
            "set `kind = \"path\"`",
        );
        require!(
            !self.source_code || (role == Role::Content && self.kind == Some(Kind::Text)),
            ["source_code"],
            "only a text that is content can be source code",
            "set `role = \"content\"` and `kind = \"text\"`",
        );
        for Scalar(bound) in self.min.iter().chain(&self.max).chain(self.one_of.iter().flatten()) {
            kind.normalize(bound).map_err(|expected| {
                Problem::new(format!("the bound `{bound}` is not {expected}"))
                    .fix("correct it, or set `kind`")
            })?;
        }
        if let (Some(Scalar(min)), Some(Scalar(max))) = (&self.min, &self.max) {
            require!(
                kind.compare(min, max) != Some(Ordering::Greater),
                ["min"],
                "`min` is above `max`",
                "swap them"
            );
        }
        Ok(())
    }
}
