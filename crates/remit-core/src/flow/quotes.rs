//! Who stands behind a link in the model's answer.

use std::borrow::Cow;

use remit_json::Node;

use super::circle::Circle;
use super::knowledge::{leaves, site_of};
use super::links;
use super::vouchers::{self, Key, Level, Scope};
use crate::{Kind, Subject, TaskState};

/// Of one result: the most links that are remembered, and the most text that is searched for them.
const MOST_QUOTES: usize = 128;
const MOST_PROSE: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    /// As a link in a mail must be.
    Vouched,
    /// It stood in untrusted content, so it holds nothing of the model's. But an attacker may have
    /// offered it, and learns which of several was chosen.
    Quoted {
        site_may_read: bool,
    },
    Nothing,
}

fn key_of(link: &str) -> Option<Key> {
    Some(vouchers::key(Scope::Anywhere, Kind::Url, &Kind::Url.normalize(link).ok()?))
}

/// The links in some texts, other than those that only repeat the call's arguments.
pub(super) fn keys_in(texts: &[Cow<'_, str>], arguments: Option<Node<'_>>) -> Vec<Key> {
    let mut said = Vec::new();
    arguments.into_iter().for_each(|arguments| leaves(arguments, &mut said));
    let said = said.join("\n").to_lowercase();
    if said.len() > MOST_PROSE {
        return Vec::new();
    }
    let mut left = MOST_PROSE;
    let searched = texts.iter().filter(|text| text.contains("://")).filter_map(|text| {
        let start = text.get(..text.floor_char_boundary(left))?;
        left -= start.len();
        // A link that was cut short is not one that stood there.
        if start.len() == text.len() { Some(start) } else { Some(start.rsplit_once(ends_link)?.0) }
    });
    let words = searched.flat_map(|text| text.split(ends_link)).filter(|word| word.contains("://"));
    let found = words.flat_map(links::links).take(MOST_QUOTES);
    found.filter(|link| !said.contains(&link.to_lowercase())).filter_map(key_of).collect()
}

fn ends_link(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\\')
}

impl Subject {
    pub fn backing(&self, task: &TaskState, link: &str) -> Backing {
        let Some(key) = key_of(link) else { return Backing::Nothing };
        let readers = &self.rules().declared.readers;
        let (circle, site) =
            (Circle { readers, principal: self.principal(), members: &task.members }, site_of(link));
        match task.vouchers.level(key) {
            Some(Level::Named | Level::Vouched) => Backing::Vouched,
            Some(Level::Inside) if circle.is_listed_site(&site) => Backing::Vouched,
            None if !task.vouchers.is_quoted(key) => Backing::Nothing,
            Some(Level::Inside) | None => Backing::Quoted {
                site_may_read: task
                    .labels
                    .clauses()
                    .iter()
                    .all(|clause| circle.admits(&clause.audience, &site)),
            },
        }
    }
}
