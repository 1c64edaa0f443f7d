//! Kinds of value, each with one parser and one normal form.
//!
//! The normal form is what gets compared; the upstream receives the original. So each parser refuses
//! the spellings on which two programs could disagree instead of tidying them up.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;
use email_address::{EmailAddress, Options};
use jiff::{Timestamp, civil, tz};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Any text, compared exactly.
    Text,
    /// An identifier, compared exactly.
    Id,
    /// A person's, channel's or place's name, compared without regard to case.
    Name,
    /// One bare mail address.
    #[serde(alias = "address")]
    Email,
    /// A web address. With no scheme it is read as https.
    Url,
    /// A file path that does not climb with `..`.
    Path,
    /// A Git revision or branch, or an id that a server puts into a URL or a command line.
    Ref,
    /// A bank account, compared without spaces, hyphens or case.
    Account,
    Integer,
    Number,
    /// An ISO 8601 date or time. With no offset it is read as UTC.
    Date,
    Boolean,
}

const LONGEST_VALUE: usize = 8192;

impl Kind {
    /// The normal form, or what the text should have been.
    pub fn normalize(self, text: &str) -> Result<String, &'static str> {
        let plain = !text.is_empty() && text.len() <= LONGEST_VALUE && !text.contains(char::is_control);
        let normal = match self {
            Self::Text => Some(text.to_owned()),
            _ if !plain => None,
            Self::Id => (text.trim() == text).then(|| text.to_owned()),
            // Only ASCII is folded: the Kelvin sign must not pass for someone's `k`.
            Self::Name => (text.trim() == text).then(|| text.to_ascii_lowercase()),
            Self::Email => email(text),
            Self::Url => url(text).map(String::from),
            Self::Path => path(text),
            Self::Ref => is_ref(text).then(|| text.to_owned()),
            Self::Account => account(text),
            Self::Integer => number(text).filter(BigDecimal::is_integer).map(|n| n.to_plain_string()),
            Self::Number => number(text).map(|n| n.to_plain_string()),
            Self::Date => time(text).map(|time| time.to_string()),
            Self::Boolean => text.parse::<bool>().ok().map(|value| value.to_string()),
        };
        normal.ok_or(self.expected())
    }

    pub fn expected(self) -> &'static str {
        match self {
            Self::Text => "a string, number or boolean",
            Self::Id => "an identifier on one line, with no space around it",
            Self::Name => "a name on one line, with no space around it",
            Self::Email => "one bare mail address, such as name@example.com",
            Self::Url => "an http or https address with no spaces, backslashes or user name",
            Self::Path => "a path with no `..` in it",
            Self::Ref => {
                "a name that does not start with `-`, with no `..`, space, backslash or any of `:?#%`"
            }
            Self::Account => "an account number of letters and digits",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Date => "an ISO 8601 date or time",
            Self::Boolean => "true or false",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Id => "id",
            Self::Name => "name",
            Self::Email => "email",
            Self::Url => "url",
            Self::Path => "path",
            Self::Ref => "ref",
            Self::Account => "account",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Date => "date",
            Self::Boolean => "boolean",
        }
    }

    /// Whether a value means the same on every upstream.
    pub(crate) fn is_global(self) -> bool {
        matches!(self, Self::Email | Self::Url | Self::Account)
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Integer | Self::Number | Self::Date)
    }

    /// Exact, never through a float. `None` if either side is not of this kind.
    pub fn compare(self, left: &str, right: &str) -> Option<Ordering> {
        match self {
            Self::Integer | Self::Number => Some(number(left)?.cmp(&number(right)?)),
            Self::Date => Some(time(left)?.cmp(&time(right)?)),
            _ => None,
        }
    }
}

fn email(text: &str) -> Option<String> {
    let options = Options::default().without_display_text().without_domain_literal();
    let address = EmailAddress::parse_with_options(text, options).ok()?;
    let local = address.local_part();
    // Quotes and spaces can hide a second address from one parser and show it to another.
    let simple = !text.contains(|c: char| c == '"' || c.is_whitespace());
    let domain =
        url::Host::parse(address.domain()).ok().filter(|_| simple && !address.domain().contains('%'))?;
    // Mapping a domain to ASCII can make an empty or overlong label.
    let normal = format!("{}@{domain}", local.to_ascii_lowercase());
    EmailAddress::parse_with_options(&normal, options).is_ok().then_some(normal)
}

pub(crate) fn url(text: &str) -> Option<Url> {
    // Browsers read a backslash as a slash and most libraries do not, so they would dial different hosts.
    if text.contains(|c: char| c == '\\' || c.is_whitespace()) {
        return None;
    }
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    let full = if has_scheme { text.to_owned() } else { format!("https://{text}") };
    let authority = full.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let url = Url::parse(&full).ok()?;
    let plain_host = !authority.is_empty() && !authority.contains(['@', '%']);
    (plain_host && matches!(url.scheme(), "http" | "https")).then_some(url)
}

fn path(text: &str) -> Option<String> {
    // Where `..` leads depends on symlinks, which only the program that opens the path can see.
    if text.split(['/', '\\']).any(|segment| segment == "..") {
        return None;
    }
    let segments: Vec<_> = text.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    Some(match (text.starts_with('/'), segments.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".to_owned(),
        (false, joined) => joined,
    })
}

/// `-x` would be an option, `HEAD:.env` a file, and `../x` or `x?y` another address.
fn is_ref(text: &str) -> bool {
    !text.starts_with('-')
        && !text.contains("..")
        && !text.contains(|c: char| c.is_whitespace() || "\\:?#%".contains(c))
}

fn account(text: &str) -> Option<String> {
    let compact = text.replace([' ', '-'], "").to_ascii_uppercase();
    (!compact.is_empty() && compact.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(compact)
}

pub(crate) fn number(text: &str) -> Option<BigDecimal> {
    // Arithmetic on `1e999999999` would write out every digit.
    const MOST_DIGITS: usize = 2048;
    let digits = |text: &&str| {
        text.len() <= MOST_DIGITS && !text.contains('_') && !text.starts_with(char::is_alphabetic)
    };
    let number = Some(text).filter(digits)?.parse::<BigDecimal>().ok()?;
    (number.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64 / 2).then(|| number.normalized())
}

pub(crate) fn time(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| tz::Offset::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok())
}
