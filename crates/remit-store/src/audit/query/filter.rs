//! Which records are wanted.

use std::{fmt::Display, str::FromStr};

use jiff::{Span, SpanRelativeTo, Timestamp, civil::DateTime, tz::Offset};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use crate::{
    audit::{Only, Record, facets::Field},
    database::Engine,
    read::Select,
};

/// A record must meet every condition that is set. Texts match whole and exactly.
///
/// It reads from a form's fields, where an empty one sets no condition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// The first millisecond that is included.
    #[serde(deserialize_with = "time", skip_serializing_if = "Option::is_none")]
    pub since: Option<i64>,
    /// The first millisecond that is left out.
    #[serde(deserialize_with = "time", skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// See [`Record::source`].
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    pub only: Option<Only>,
}

impl Filter {
    /// Its period and tenant alone.
    pub fn scope(&self) -> Self {
        Self { since: self.since, until: self.until, tenant: self.tenant.clone(), ..Self::default() }
    }
}

/// A filter, as one viewer may use it.
pub(super) struct Wanted<'a> {
    /// `None` stands for all.
    pub tenants: Option<Vec<String>>,
    /// The likeliest to be rare come first.
    pub values: Vec<(Field, &'a str)>,
    pub id: Option<&'a str>,
    pub earliest: i64,
    pub latest: i64,
}

impl<'a> Wanted<'a> {
    pub fn new(visible: Option<&[String]>, filter: &'a Filter) -> Self {
        let tenants = match &filter.tenant {
            Some(one) => {
                Some(Vec::from_iter(visible.is_none_or(|all| all.contains(one)).then(|| one.clone())))
            }
            None => visible.map(<[String]>::to_vec),
        };
        let values = [
            (Field::Task, filter.task.as_deref()),
            (Field::Destination, filter.destination.as_deref()),
            (Field::Resource, filter.resource.as_deref()),
            (Field::User, filter.user.as_deref()),
            (Field::Only, filter.only.map(Only::as_str)),
            (Field::Reason, filter.reason.as_deref()),
            (Field::Action, filter.action.as_deref()),
            (Field::Source, filter.source.as_deref()),
            (Field::Outcome, filter.outcome.as_deref()),
        ];
        Self {
            tenants,
            values: values.into_iter().filter_map(|(field, value)| Some((field, value?))).collect(),
            id: filter.id.as_deref(),
            earliest: filter.since.unwrap_or(i64::MIN),
            latest: filter.until.map_or(i64::MAX, |until| until.saturating_sub(1)),
        }
    }

    pub fn is_in_period(&self, at: i64) -> bool {
        (self.earliest..=self.latest).contains(&at)
    }

    /// The last word. The index and the database only narrow down what is put to this test.
    pub fn matches(&self, record: &Record) -> bool {
        self.is_in_period(record.at)
            && self.tenants.as_ref().is_none_or(|tenants| tenants.contains(&record.tenant))
            && self.id.is_none_or(|id| id == record.id)
            && self.values.iter().all(|&(field, wanted)| field.values(record).any(|value| value == wanted))
    }

    /// Adds conditions on the tenant and the text of `r` that every match meets, and few others.
    pub fn narrow(&self, select: Select, engine: Engine) -> Select {
        let select = select.sql("AND").among("r.tenant", self.tenants.as_deref());
        self.values.iter().fold(select, |select, &(field, value)| {
            let quoted = serde_json::Value::from(value).to_string();
            let sign = match field {
                Field::Only if value == Only::Prompts.as_str() => "\"awaiting_approval\"",
                Field::Only => "\"tier\":",
                // An origin goes on after its kind.
                Field::Source => quoted.strip_suffix('"').unwrap_or_default(),
                _ => &quoted,
            };
            select.containing(engine, "r.record", sign)
        })
    }
}

/// Reads a date or time (in UTC unless it has an offset), a length of time before now, or Unix milliseconds.
pub fn parse_time(text: &str) -> Result<i64, String> {
    // A shorter number is likelier a year or a date that was mistyped.
    const FEWEST_DIGITS: usize = 11;
    let text = text.trim();
    let in_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || {
        let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(length.abs()).ok()
    };
    let millis = text.parse().ok().filter(|&millis| text.len() >= FEWEST_DIGITS || millis == 0);
    millis
        .or_else(|| Some(text.parse::<Timestamp>().ok().or_else(in_utc).or_else(ago)?.as_millisecond()))
        .ok_or_else(|| "write a time like `2027-01-04`, `2027-01-04T09:30:00Z`, `90m` or `7d`".into())
}

fn text<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<Option<T>, D::Error> {
    let text = Option::<String>::deserialize(from)?.filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(D::Error::custom)).transpose()
}

fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<i64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Millis(i64),
        Text(String),
    }
    match Option::<Written>::deserialize(from)? {
        Some(Written::Millis(millis)) => Ok(Some(millis)),
        Some(Written::Text(text)) if !text.is_empty() => {
            parse_time(&text).map(Some).map_err(D::Error::custom)
        }
        _ => Ok(None),
    }
}
