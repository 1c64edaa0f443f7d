//! A seeded history, and the plain definitions that searches and summaries are held to.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use remit_store::{Measure, Only};

use super::*;

pub const TENANTS: [&str; 5] = ["acme", "acme", "acme", "globex", "zo\u{eb}\0\" %"];
const ACTIONS: [&str; 4] = ["get_ticket", "send_email", "tasks/open", "acme"];
const ENDINGS: [(&str, &str); 7] = [
    ("allowed", "permitted"),
    ("allowed", "granted"),
    ("allowed", "joined"),
    ("denied", "other_tenant"),
    ("denied", "not_permitted"),
    ("filtered", "other_tenant"),
    ("awaiting_approval", "no_grant"),
];

pub struct History {
    pub random: StdRng,
    /// In the order that a search gives them, oldest first.
    written: BTreeMap<(i64, usize, usize), Record>,
}

impl History {
    pub fn new(seed: u64) -> Self {
        Self { random: StdRng::seed_from_u64(seed), written: BTreeMap::new() }
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.written.values()
    }

    /// `writer` counts the stores in the order of their first record.
    pub async fn write(&mut self, store: &Store, writer: usize, count: usize) {
        let mut changes = Vec::new();
        for _ in 0..count {
            let record = self.record();
            self.written.insert((record.at, writer, self.written.len()), record.clone());
            changes.push(Change::Record(record));
        }
        store.commit(changes).await.unwrap();
    }

    /// Takes up what an erasure has left of the records, and its own.
    pub async fn reread(&mut self, store: &Store) {
        let stored = store.latest_records(u32::MAX).await.unwrap();
        self.written =
            stored.into_iter().enumerate().map(|(n, record)| ((record.at, 0, n), record)).collect();
    }

    /// Times tie often, and some go back a long way.
    fn record(&mut self) -> Record {
        let (number, random) = (self.written.len(), &mut self.random);
        let mut some = |name: &str, kinds: u32, most: u32| {
            Vec::from_iter(
                (0..random.random_range(0..=most))
                    .map(|_| format!("{name}{}", random.random_range(0..kinds))),
            )
        };
        let (resource, destination, task) =
            (some("ticket:", 300, 2), some("to\n", 150, 2), some("t", 40, 1).pop());
        let (outcome, reason) = *ENDINGS.choose(random).unwrap();
        let (origin, origin_action) =
            *[("request", None), ("result:d1", None), ("result:d2", Some("get_ticket"))]
                .choose(random)
                .unwrap();
        Record {
            id: format!("d{}", number / 2),
            at: (number as i64 / 4
                - if random.random_ratio(1, 200) { random.random_range(0..200) } else { 0 })
                * 100,
            principal: format!("user{}", random.random_range(0..4)),
            tenant: if random.random_ratio(1, 150) { "small" } else { TENANTS.choose(random).unwrap() }
                .into(),
            task,
            action: (*ACTIONS.choose(random).unwrap()).into(),
            resource,
            destination,
            origin: origin.into(),
            origin_action: origin_action.map(Into::into),
            outcome: outcome.into(),
            reason: reason.into(),
            detail: Some(format!("{number} user1{}", " ".repeat(if number % 97 == 0 { 9000 } else { 0 }))),
            tier: Some(random.random_range(0..4)).filter(|&tier| tier > 0),
            repeat: random.random_ratio(1, 4),
            ..Record::default()
        }
    }

    /// Some of the values of two records, so that a part of the filters match nothing.
    pub fn filter(&mut self) -> Filter {
        let all = Vec::from_iter(self.written.values());
        let two = [0; 2].map(|_| *all.choose(&mut self.random).unwrap());
        let mut from = |one_in| {
            self.random.random_ratio(1, one_in).then(|| two[usize::from(self.random.random_ratio(1, 5))])
        };
        Filter {
            since: from(3).map(|it| it.at / 2),
            until: from(3).map(|it| it.at),
            tenant: from(3).map(|it| it.tenant.clone()),
            user: from(4).map(|it| it.principal.clone()),
            task: from(6).and_then(|it| it.task.clone()),
            action: from(4).map(|it| it.action.clone()),
            outcome: from(4).map(|it| it.outcome.clone()),
            reason: from(4).map(|it| it.reason.clone()),
            resource: from(8).and_then(|it| it.resource.last().cloned()),
            destination: from(8).and_then(|it| it.destination.last().cloned()),
            id: from(12).map(|it| it.id.clone()),
            source: from(5).map(|it| source(it).into()),
            only: from(5).map(|it| if it.repeat { Only::Prompts } else { Only::Unrequested }),
        }
    }

    pub fn viewer(&mut self) -> Option<Vec<String>> {
        let tenants: &[&str] = match self.random.random_range(0..10) {
            0 => &[],
            1 => &["small"],
            2 => &["acme"],
            3 | 4 => &["small", "globex", TENANTS[4]],
            _ => return None,
        };
        Some(tenants.iter().map(|&tenant| tenant.into()).collect())
    }

    pub fn matching(&self, viewer: Option<&[String]>, filter: &Filter) -> Vec<Record> {
        let is = |wanted: &Option<String>, value: &str| wanted.as_ref().is_none_or(|wanted| wanted == value);
        let has = |wanted: &Option<String>, values: &[String]| {
            wanted.as_ref().is_none_or(|one| values.contains(one))
        };
        let matches = |it: &&Record| {
            viewer.is_none_or(|tenants| tenants.contains(&it.tenant))
                && (filter.since.unwrap_or(i64::MIN)..filter.until.unwrap_or(i64::MAX)).contains(&it.at)
                && is(&filter.tenant, &it.tenant)
                && is(&filter.user, &it.principal)
                && has(&filter.task, it.task.as_slice())
                && is(&filter.action, &it.action)
                && is(&filter.outcome, &it.outcome)
                && is(&filter.reason, &it.reason)
                && has(&filter.resource, &it.resource)
                && has(&filter.destination, &it.destination)
                && is(&filter.id, &it.id)
                && is(&filter.source, source(it))
                && filter.only.is_none_or(|only| match only {
                    Only::Prompts => it.outcome == "awaiting_approval" && !it.repeat,
                    Only::Unrequested => {
                        it.outcome == "allowed"
                            && it.reason != "joined"
                            && it.tier > Some(1)
                            && it.origin != "request"
                    }
                })
        };
        self.records().filter(matches).cloned().collect()
    }

    /// Holds a number of searches and summaries to the definitions.
    pub async fn assert_answers(&mut self, store: &Store, searches: u32) {
        for round in 0..searches {
            let (viewer, filter) = (self.viewer(), self.filter());
            let mut expected = self.matching(viewer.as_deref(), &filter);
            let limit = (expected.len() as u32 / self.random.random_range(1..5)).max(1);
            let order = if round % 2 == 0 { Order::OldestFirst } else { Order::NewestFirst };
            if order == Order::NewestFirst {
                expected.reverse();
            }
            let (found, _) = all_pages(store, viewer.as_deref(), &filter, order, limit).await;
            assert!(found == expected, "{} of {} for {viewer:?} {filter:?}", found.len(), expected.len());
            if round % 5 == 0 {
                self.assert_summary(store, viewer.as_deref(), &filter.scope()).await;
            }
        }
    }

    pub async fn assert_summary(&self, store: &Store, viewer: Option<&[String]>, scope: &Filter) {
        use Measure::*;
        let summary = store.summary(viewer, scope, Effort::Bounded, 5).await.unwrap();
        assert!(summary.complete);
        for measure in [Outcome, Denial, CrossTenant, Unrequested, Prompt, Task] {
            let listed = |row| self.matching(viewer, &measure.search(scope, row)).len() as u64;
            let total = summary.tallies.of(measure).map(|(_, _, count)| count).sum::<u64>();
            assert_eq!(total, listed(None), "{measure:?} for {viewer:?} {scope:?}");
            for (action, by, count) in summary.tallies.of(measure) {
                assert_eq!(count, listed(Some((action, by))), "{measure:?} {action} {by}");
            }
        }
        for (action, reason, _) in summary.tallies.of(Prompt) {
            let latest = self.matching(viewer, &Prompt.search(scope, Some((action, reason)))).pop();
            assert_eq!(store.latest_prompt(&summary.tallies, action, reason).await, Ok(latest));
        }
        let (ever, mut firsts) = (Filter { since: None, ..scope.clone() }, BTreeMap::new());
        for record in self.matching(viewer, &ever) {
            for destination in &record.destination {
                firsts.entry((record.tenant.clone(), destination.clone())).or_insert(record.at);
            }
        }
        firsts.retain(|_, at| Some(*at) >= scope.since);
        assert_eq!(summary.new_destinations, firsts.len() as u64, "for {viewer:?} {scope:?}");
        let mut times = Vec::from_iter(firsts.values().copied());
        times.sort();
        let listed = summary.latest_destinations.iter().map(|(destination, record)| {
            assert_eq!(firsts[&(record.tenant.clone(), destination.clone())], record.at);
            record.at
        });
        assert!(listed.eq(times.into_iter().rev().take(5)));
    }
}

fn source(record: &Record) -> &str {
    record.origin_action.as_deref().unwrap_or(record.origin.split(':').next().unwrap())
}
