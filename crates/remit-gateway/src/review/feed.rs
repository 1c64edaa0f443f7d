//! Following the approvals that wait.
//!
//! Ids rise with time, but commits can land out of order and replicas' clocks differ, so "everything
//! after this id" would miss some. A cursor therefore also holds a fingerprint of what its reader has
//! been given. If that is no longer what waits, the reader goes on to the end and then starts again.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use remit_core::digest;
use tokio::time::Instant;

use super::{Approval, Review};
use crate::operation::Phase;
use crate::{Approver, Error, now};

const PAGE: usize = 1000;
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// How far a reader has come. The default is the start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    last: String,
    given: u64,
}

impl Cursor {
    /// The next page of the ids that wait, which are sorted, and the cursor after it.
    fn advance<'a>(&self, waiting: &'a [String], most: usize) -> (&'a [String], Self) {
        let (earlier, later) = waiting.split_at(waiting.partition_point(|id| *id <= self.last));
        let is_stale = fingerprint(earlier) != self.given;
        if is_stale && (later.is_empty() || waiting.len() <= most) {
            return Self::default().advance(waiting, most);
        }
        let (page, rest) = later.split_at(later.len().min(most));
        let next = match page.last() {
            _ if is_stale && rest.is_empty() => Self::default(),
            Some(last) => Self { last: last.clone(), given: self.given ^ fingerprint(page) },
            None => self.clone(),
        };
        (page, next)
    }
}

fn fingerprint(ids: &[String]) -> u64 {
    let hash = |id: &String| u64::from_str_radix(&format!("{:.16}", digest(&[id.as_bytes()])), 16);
    ids.iter().flat_map(hash).fold(0, |all, one| all ^ one)
}

impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:x}-{}", self.given, self.last)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let read = || {
            let (given, last) = text.split_once('-')?;
            let given = u64::from_str_radix(given, 16).ok()?;
            last.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| Self { last: last.into(), given })
        };
        read().ok_or_else(|| Error::Invalid("`after` must be the `next` of an earlier answer".into()))
    }
}

/// The ids of the approvals that wait, oldest first.
pub struct Waiting(pub Vec<String>);

impl Waiting {
    /// Differs whenever they do.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&self.0)
    }
}

impl Review {
    pub async fn waiting(&self, approver: &Approver, task: Option<&String>) -> Result<Waiting, Error> {
        let mut waiting = self.store.pending_ids(approver.tenants.listed(), task, now()).await?;
        waiting.sort_unstable();
        Ok(Waiting(waiting))
    }

    /// Up to a thousand approvals that wait, or 16 MiB of them, oldest first, and the cursor to go on from. It
    /// waits up to `patience` for there to be any. A reader misses none that stays, and may be given one again.
    pub async fn pending_after(
        &self,
        approver: &Approver,
        task: Option<&String>,
        after: &Cursor,
        patience: Duration,
    ) -> Result<(Vec<Approval>, Cursor), Error> {
        let (started, mut most) = (Instant::now(), PAGE);
        loop {
            let Waiting(waiting) = self.waiting(approver, task).await?;
            let (page, next) = after.advance(&waiting, most);
            let fitting = self.store.operations_that_fit(page, PAGE).await?;
            if fitting < page.len() {
                most = fitting;
                continue;
            }
            let left = patience.saturating_sub(started.elapsed());
            if page.is_empty() && !left.is_zero() {
                tokio::time::sleep(left.min(LOOK_EVERY)).await;
                continue;
            }
            let found = self.store.operations(page).await?.into_iter().map(Approval::new);
            let mut approvals = found.collect::<Result<Vec<_>, _>>()?;
            approvals.retain(|approval| approval.phase() == Phase::Pending);
            return Ok((approvals, next));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Reads one page, with the cursor passing through its text.
    fn read(cursor: &mut Cursor, waiting: &BTreeSet<String>, most: usize) -> Vec<String> {
        let waiting = Vec::from_iter(waiting.iter().cloned());
        let (page, next) = cursor.advance(&waiting, most);
        *cursor = next.to_string().parse().unwrap();
        page.to_vec()
    }

    #[test]
    fn a_reader_misses_nothing_in_whatever_order_ids_come_and_go_and_then_falls_quiet() {
        for seed in 0..200 {
            let mut random = StdRng::seed_from_u64(seed);
            let (mut cursor, mut waiting, mut given) = (Cursor::default(), BTreeSet::new(), BTreeSet::new());
            for _ in 0..60 {
                match random.random_range(0..4) {
                    0 => given.extend(read(&mut cursor, &waiting, 3)),
                    1 => waiting.retain(|_| random.random_bool(0.9)),
                    _ => drop(waiting.insert(format!("{:08x}", random.random::<u32>()))),
                }
            }
            (0..40).for_each(|_| given.extend(read(&mut cursor, &waiting, 3)));
            assert!(waiting.is_subset(&given), "seed {seed}");
            assert!(read(&mut cursor, &waiting, 3).is_empty(), "seed {seed}");
        }
    }

    #[test]
    fn any_text_is_refused_or_is_a_cursor_from_which_a_reader_misses_nothing() {
        let (mut random, mut cursors) = (StdRng::seed_from_u64(1), 0);
        let waiting = BTreeSet::from_iter((1..8).map(|id| format!("{id:x}0")));
        let pieces = ["0", "3", "f", "F", "-", "-", "+", "é", " ", "ffffffffffffffff"];
        for length in (0..6).cycle().take(4000) {
            let text = String::from_iter((0..length).map(|_| pieces[random.random_range(0..pieces.len())]));
            let Ok(mut cursor) = text.parse::<Cursor>() else { continue };
            let given = BTreeSet::from_iter((0..8).flat_map(|_| read(&mut cursor, &waiting, 3)));
            assert_eq!(given, waiting, "{text}");
            cursors += 1;
        }
        assert!(cursors > 100, "{cursors}");
    }

    #[test]
    fn a_late_entry_is_not_starved_by_a_stream_of_newer_ones() {
        let mut waiting = BTreeSet::from_iter((10..20).map(|id| format!("{id:04}")));
        let mut cursor = Cursor::default();
        read(&mut cursor, &waiting, 3);
        waiting.insert("0001".into());
        let is_given = (20..40).any(|id| {
            waiting.insert(format!("{id:04}"));
            read(&mut cursor, &waiting, 3).contains(&"0001".into())
        });
        assert!(is_given);
    }
}
