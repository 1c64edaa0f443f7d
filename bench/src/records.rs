//! The records that a search returns, and which of them the policy lets a user read.

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use crate::text::{LARGE, escape, scatter};

const RECORDS: usize = 20_000;
pub const PROJECTS_OF_USERS: [&str; 6] = ["billing", "hardware", "network", "returns", "shipping", "web"];
const OTHER_PROJECTS: [&str; 2] = ["legal", "payroll"];
/// A key that every record has, and nothing else in a reply.
pub const IN_EACH_RECORD: &str = "requester";

#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Structured,
    AsText,
    /// The rule matches a pattern against a value that no two records share.
    ByRequester,
}

impl Search {
    pub const ALL: [Self; 3] = [Self::Structured, Self::AsText, Self::ByRequester];

    pub fn tool(self) -> &'static str {
        match self {
            Self::Structured => "search_tickets",
            Self::AsText => "search_as_text",
            Self::ByRequester => "search_requests",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Structured => "structured, by project and owner",
            Self::AsText => "as JSON text, by project and owner",
            Self::ByRequester => "structured, by a pattern on a value that is each record's own",
        }
    }
}

struct Record {
    json: String,
    escaped: String,
    in_own_project: bool,
    from_staff: bool,
}

pub struct Records(Vec<Record>);

impl Records {
    /// Their text is from the lines of `prose` that cannot hold anything to mask.
    pub fn new(prose: &str) -> Result<Self> {
        let is_plain = |line: &&str| line.chars().all(|c| c.is_alphabetic() || " .,'`\"".contains(c));
        let lines: Vec<&str> = prose.lines().filter(|line| line.len() > 20).filter(is_plain).collect();
        ensure!(!lines.is_empty(), "the prose has no plain lines");
        let projects = [&PROJECTS_OF_USERS[..], &OTHER_PROJECTS].concat();
        let mut random = StdRng::seed_from_u64(1);
        let records = (0..RECORDS).map(|number| {
            let project = projects.choose(&mut random).copied().unwrap_or_default();
            let (confidential, from_staff) = (random.random_bool(0.05), random.random_bool(0.2));
            let json = json!({
                "id": format!("T-{}", 100_000 + number),
                "tenant": "acme",
                "project": project,
                "confidential": confidential,
                "requester": format!("person{number}@{}.example", if from_staff { "staff" } else { "customer" }),
                "updated": format!("2026-{:02}-{:02}T09:30:00Z", number % 12 + 1, number % 28 + 1),
                "subject": lines.choose(&mut random),
            })
            .to_string();
            let in_own_project = PROJECTS_OF_USERS.contains(&project) && !confidential;
            Record { escaped: escape(&json), json, in_own_project, from_staff }
        });
        Ok(Self(records.collect()))
    }

    /// 100 KB of records, or what `filter`'s rules in `config/policy.cedar` leave of them.
    pub fn list(&self, ticket: u64, escaped: bool, filter: Option<Search>) -> String {
        let mut list = String::with_capacity(2 * LARGE);
        list += if escaped { r#"{\"tickets\":["# } else { r#"{"tickets":["# };
        let (mut bytes, mut comma) = (0, "");
        for record in self.0.iter().cycle().skip(scatter(ticket, RECORDS)) {
            bytes += record.json.len() + 1;
            if bytes > LARGE {
                break;
            }
            let stays = filter.is_none_or(|search| match search {
                Search::Structured | Search::AsText => record.in_own_project,
                Search::ByRequester => !record.from_staff,
            });
            if stays {
                list.extend([comma, if escaped { &record.escaped } else { &record.json }]);
                comma = ",";
            }
        }
        list + "]}"
    }
}

#[test]
fn each_filter_removes_some_records_and_keeps_most() {
    let records = Records::new("The printer on the \"second\" floor is offline.").unwrap();
    let count = |filter| {
        let list = records.list(7, false, filter);
        assert_eq!(escape(&list), records.list(7, true, filter));
        serde_json::from_str::<serde_json::Value>(&list).unwrap()["tickets"].as_array().unwrap().len()
    };
    assert!(records.list(7, false, None).len().abs_diff(LARGE) < 300);
    for search in Search::ALL {
        assert!((count(None) / 2..count(None) * 9 / 10).contains(&count(Some(search))));
    }
}
