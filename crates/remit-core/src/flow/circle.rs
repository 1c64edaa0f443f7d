//! Readers, and which of them belong to a tenant or a group.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pattern::{fits, glob};
use crate::syntax::written_as_string;
use crate::{Kind, Principal, brief};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reader {
    Everyone,
    Tenant,
    Group(String),
    Upstream(String),
    /// A web host, with its port if that is not the usual one.
    Site(String),
    Address(String),
    /// A name that means something only within a resource type or an upstream.
    Within(String, String),
}

impl Reader {
    /// The reader that a value in a record or a call stands for. No value can stand for `everyone`,
    /// the tenant or a group, since outsiders write such values.
    pub(crate) fn of_value(scope: &str, text: &str) -> Self {
        match Some(text).filter(|text| text.contains('@')).map(|text| Kind::Email.normalize(text)) {
            Some(Ok(address)) => Self::Address(address),
            _ => Self::Within(scope.to_owned(), text.to_owned()),
        }
    }

    pub(crate) fn is_individual(&self) -> bool {
        matches!(self, Self::Address(_) | Self::Within(..))
    }
}

impl fmt::Display for Reader {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everyone => out.write_str("everyone"),
            Self::Tenant => out.write_str("tenant"),
            Self::Group(name) => write!(out, "group:{}", brief(name)),
            Self::Upstream(name) => write!(out, "upstream:{name}"),
            Self::Site(host) => write!(out, "site:{}", brief(host)),
            Self::Address(address) => out.write_str(&brief(address)),
            Self::Within(scope, name) => write!(out, "{scope}:{}", brief(name)),
        }
    }
}

/// A pattern for the members of a tenant or group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// `None` for a mail address.
    pub(crate) scope: Option<String>,
    pattern: String,
}

written_as_string!(Member, "A mail address or SCOPE:NAME, in which * stands for any text");

impl FromStr for Member {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some((scope, name)) => Ok(Self { scope: Some(scope.into()), pattern: name.into() }),
            None if text.contains('@') => Ok(Self { scope: None, pattern: text.into() }),
            None => Err(format!(
                "`{text}` is no member; write an address such as `*@example.com`, or a resource type or upstream and a name, such as `user:{text}`"
            )),
        }
    }
}

impl Serialize for Member {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.scope {
            Some(scope) => serializer.collect_str(&format_args!("{scope}:{}", self.pattern)),
            None => serializer.serialize_str(&self.pattern),
        }
    }
}

impl Member {
    fn is(&self, reader: &Reader) -> bool {
        match (&self.scope, reader) {
            (None, Reader::Address(address)) => fits(Kind::Email, &self.pattern, address),
            (Some(own), Reader::Within(scope, name)) => own == scope && glob(&self.pattern, name),
            _ => false,
        }
    }

    /// A pattern that matches another's text matches everything that the other does.
    fn includes(&self, other: &Self) -> bool {
        self.scope == other.scope && glob(&self.pattern, &other.pattern)
    }
}

/// Who the words in an audience stand for.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Readers {
    /// Members of every task's tenant, for a gateway that serves one organisation.
    pub tenant: Vec<Member>,
    /// The members of each tenant.
    pub tenants: BTreeMap<String, Vec<Member>>,
    /// The members of each group.
    pub groups: BTreeMap<String, Vec<Member>>,
    /// Web hosts that are not the public, such as `wiki.example.com` or `*.example.com`.
    pub sites: Vec<String>,
}

/// The readers around one task.
pub(crate) struct Circle<'a> {
    pub readers: &'a Readers,
    pub principal: &'a Principal,
    /// Members of the tenant that the host added.
    pub members: &'a [Member],
}

impl Circle<'_> {
    pub fn is_user(&self, reader: &Reader) -> bool {
        matches!(reader, Reader::Address(_)) && *reader == Reader::of_value("", self.principal.user())
    }

    pub fn is_inside(&self, reader: &Reader) -> bool {
        let own = self.readers.tenants.get(self.principal.tenant()).into_iter().flatten();
        let tenant = || self.readers.tenant.iter().chain(own.clone()).chain(self.members);
        match reader {
            Reader::Tenant => true,
            Reader::Group(name) => self.readers.groups.get(name).is_some_and(|group| {
                !group.is_empty() && group.iter().all(|inner| tenant().any(|outer| outer.includes(inner)))
            }),
            _ => self.is_user(reader) || tenant().any(|member| member.is(reader)),
        }
    }

    pub fn is_listed_site(&self, reader: &Reader) -> bool {
        self.readers.sites.iter().any(|site| is_on(site, reader))
    }

    pub fn admits(&self, audience: &BTreeSet<Reader>, reader: &Reader) -> bool {
        let includes = |entry: &Reader| match entry {
            Reader::Everyone => true,
            Reader::Tenant => self.is_inside(reader),
            Reader::Group(name) => {
                self.readers.groups.get(name).into_iter().flatten().any(|one| one.is(reader))
            }
            Reader::Site(site) => is_on(site, reader),
            Reader::Upstream(_) | Reader::Address(_) | Reader::Within(..) => false,
        };
        audience.contains(reader)
            || audience.iter().take_while(|entry| !entry.is_individual()).any(includes)
            || self.is_user(reader)
    }
}

fn is_on(site: &str, reader: &Reader) -> bool {
    matches!(reader, Reader::Site(host) if glob(&site.to_ascii_lowercase(), host))
}
