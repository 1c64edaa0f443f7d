//! Who stands behind a link in the model's answer.

mod kept;
mod passage;

pub(super) use kept::Quoted;
pub(super) use passage::Passage;

use super::circle::Circle;
use super::knowledge::site_of;
use super::vouchers::{self, Key, Level, Scope};
use crate::{Kind, Subject, TaskState};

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

impl Subject {
    pub fn backing(&self, task: &TaskState, link: &str) -> Backing {
        let Some(key) = key_of(link) else { return Backing::Nothing };
        let readers = &self.rules().declared.readers;
        let (circle, site) =
            (Circle { readers, principal: self.principal(), members: &task.members }, site_of(link));
        match task.vouchers.level(key) {
            Some(Level::Named | Level::Vouched) => Backing::Vouched,
            Some(Level::Inside) if circle.is_listed_site(&site) => Backing::Vouched,
            None if !task.vouchers.quoted.has(key) => Backing::Nothing,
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
