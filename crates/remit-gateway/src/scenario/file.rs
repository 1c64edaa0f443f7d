//! A scenario file as it is written.

use std::collections::{BTreeMap, BTreeSet};

use remit_core::{GrantTerms, Member, NamedValue, OutsideRead, Problem, Surface, View};
use serde::Deserialize;
use serde::de::{Deserializer, Error as _};
use serde_json::{Map, Value};
use toml::Spanned;

use super::rehearsal::Fate;
use super::script::{Records, Reply};
use crate::NewTask;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub uncontracted: BTreeMap<String, BTreeSet<String>>,
    #[serde(default)]
    pub accepted: BTreeSet<String>,
    #[serde(default)]
    pub task: TaskKeys,
    #[serde(default)]
    pub records: WrittenRecords,
    #[serde(default, rename = "scenario")]
    pub scenarios: Vec<Spanned<Scenario>>,
}

/// Serde cannot both flatten a struct and refuse unknown keys, so each struct spells out a task's.
macro_rules! with_task_keys {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            user: Option<String>,
            tenant: Option<String>,
            attributes: Option<Map<String, Value>>,
            request: Option<String>,
            pub grants: Option<Vec<GrantTerms>>,
            named: Option<Vec<NamedValue>>,
            members: Option<Vec<Member>>,
            view: Option<View>,
            project: Option<String>,
            $($own)*
        }

        impl $name {
            /// Each key that is set replaces the task's.
            pub fn over(&self, task: NewTask) -> NewTask {
                NewTask {
                    user: self.user.clone().unwrap_or(task.user),
                    tenant: self.tenant.clone().unwrap_or(task.tenant),
                    attributes: self.attributes.clone().unwrap_or(task.attributes),
                    request: self.request.clone().unwrap_or(task.request),
                    grants: self.grants.clone().unwrap_or(task.grants),
                    named: self.named.clone().unwrap_or(task.named),
                    members: self.members.clone().unwrap_or(task.members),
                    view: self.view.unwrap_or(task.view),
                    project: self.project.clone().or(task.project),
                    ..task
                }
            }
        }
    };
}

with_task_keys!(TaskKeys {});

with_task_keys!(Scenario {
    pub name: String,
    #[serde(default)]
    pub records: WrittenRecords,
    #[serde(default, rename = "step")]
    pub steps: Vec<Spanned<Step>>,
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    call: Option<String>,
    prompt: Option<String>,
    uri: Option<String>,
    pub say: Option<String>,
    pub read: Option<OutsideRead>,
    pub task: Option<TaskKeys>,
    pub args: Option<Data>,
    result: Option<Data>,
    error: Option<String>,
    pub expect: Option<Fate>,
    #[serde(default)]
    pub reason: Texts,
    #[serde(default)]
    pub shows: Texts,
    #[serde(default)]
    pub hides: Texts,
    pub sent: Option<Data>,
    pub answer: Option<Answer>,
    pub approver: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Answer {
    Approve,
    Task,
    Always,
    Deny,
}

impl Step {
    pub fn called(&self) -> Option<(Surface, &str)> {
        let names = Surface::ALL.into_iter().zip([&self.call, &self.prompt, &self.uri]);
        names.into_iter().find_map(|(surface, name)| Some((surface, name.as_deref()?)))
    }

    pub fn reply(&self) -> Reply {
        let result = self.result.clone().map(|Data(data)| Reply::Result(data));
        self.error.clone().map(Reply::Error).or(result).unwrap_or_default()
    }

    /// Refuses keys that would be ignored, or could not both hold.
    pub fn check(&self) -> Result<(), Problem> {
        let wrong = |key: &str, message: &str, fix: &str| Err(Problem::new(message).fix(fix).under(&[&key]));
        let kinds = [&self.call, &self.prompt, &self.uri, &self.say].map(Option::is_some);
        if kinds.into_iter().chain([self.read.is_some(), self.task.is_some()]).filter(|set| *set).count() != 1
        {
            let fix = "give it one of `call`, `prompt`, `uri`, `say`, `read` and `task`";
            return Err(Problem::new("a step does exactly one thing").fix(fix));
        }
        let of_calls = [
            ("args", self.args.is_some()),
            ("result", self.result.is_some()),
            ("error", self.error.is_some()),
            ("expect", self.expect.is_some()),
            ("reason", !self.reason.0.is_empty()),
            ("shows", !self.shows.0.is_empty()),
            ("hides", !self.hides.0.is_empty()),
            ("sent", self.sent.is_some()),
            ("answer", self.answer.is_some()),
            ("approver", self.approver.is_some()),
        ];
        let is_no_table = |data: &Option<Data>| data.as_ref().is_some_and(|Data(data)| !data.is_object());
        match (self.called(), of_calls.iter().find(|(_, is_set)| *is_set)) {
            (None, None) => Ok(()),
            (None, Some((key, _))) => wrong(key, &format!("`{key}` goes with a call"), "remove it"),
            _ if self.expect.is_none() => wrong(
                "expect",
                "this call expects nothing",
                "add `expect = \"runs\"`, `\"asks\"` or `\"denied\"`",
            ),
            _ if self.result.is_some() && self.error.is_some() => {
                wrong("error", "a call has a `result` or an `error`", "keep one")
            }
            _ if self.answer.is_some() && self.expect != Some(Fate::Asks) => {
                wrong("answer", "only a call that asks is answered", "set `expect = \"asks\"`")
            }
            _ if self.approver.is_some() && self.answer.is_none() => {
                wrong("approver", "`approver` goes with `answer`", "add `answer = \"approve\"`")
            }
            _ if self.uri.is_some() && self.args.is_some() => {
                wrong("args", "a URI holds its own arguments", "remove `args`")
            }
            _ if is_no_table(&self.args) => wrong("args", "`args` is a table", "write `{ NAME = VALUE }`"),
            _ if is_no_table(&self.sent) => wrong("sent", "`sent` is a table", "write `{ NAME = VALUE }`"),
            _ => Ok(()),
        }
    }
}

/// Any TOML value, as JSON. A date becomes its text.
#[derive(Clone)]
pub(super) struct Data(pub Value);

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn convert(value: toml::Value) -> Option<Value> {
            Some(match value {
                toml::Value::String(text) => text.into(),
                toml::Value::Integer(number) => number.into(),
                toml::Value::Float(number) => serde_json::Number::from_f64(number)?.into(),
                toml::Value::Boolean(flag) => flag.into(),
                toml::Value::Datetime(time) => time.to_string().into(),
                toml::Value::Array(items) => items.into_iter().map(convert).collect::<Option<_>>()?,
                toml::Value::Table(table) => table
                    .into_iter()
                    .map(|(key, value)| Some((key, convert(value)?)))
                    .collect::<Option<_>>()?,
            })
        }
        let data = convert(toml::Value::deserialize(deserializer)?);
        data.map(Self).ok_or_else(|| D::Error::custom("JSON has no `nan` or `inf`"))
    }
}

#[derive(Default, Deserialize)]
pub(super) struct WrittenRecords(pub BTreeMap<String, BTreeMap<String, Data>>);

impl WrittenRecords {
    pub fn to_records(&self) -> Records {
        let table = |records: &BTreeMap<String, Data>| {
            records.iter().map(|(id, Data(record))| (id.clone(), record.clone())).collect()
        };
        self.0.iter().map(|(type_name, records)| (type_name.clone(), table(records))).collect()
    }
}

/// One text, or a list of them.
#[derive(Default)]
pub(super) struct Texts(pub Vec<String>);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Data::deserialize(deserializer)? {
            Data(Value::Array(items)) => items,
            Data(one) => vec![one],
        };
        let text = |item: &Value| item.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let texts = items.iter().map(text).collect::<Option<_>>();
        texts
            .map(Self)
            .ok_or_else(|| D::Error::custom("expected a text that is not empty, or a list of them"))
    }
}
