//! Budgets, against a plain ledger of the calls that ran.
//!
//! A decision and its spend are one step, as they are under a task's lock. Everything else falls in any
//! order: decisions that come to nothing, late refunds, restarts, resets and the passing of time.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use remit_core::{Decision, Facts, Issuer, Millis, Spend, TaskState, View, decide};
use serde_json::{Value, from_value, json};

use crate::rig::{Rig, reloaded};
use crate::{Tally, seeded};

const GRANTS: usize = 2;

/// Each is for a payee of its own, so the ledger knows which one a call drew on.
#[derive(Clone, Debug)]
struct Budget {
    issuer: Issuer,
    max: usize,
    cap_cents: Option<i64>,
    per: Option<Millis>,
    life: Option<Millis>,
}

#[derive(Clone, Debug)]
enum Step {
    Pay { grant: usize, cents: Vec<i64>, commits: bool },
    Refund(Index),
    Wait(Millis),
    Restart,
    Reset,
}

#[derive(Default)]
struct Ledger {
    issued: Millis,
    withdrawn: bool,
    period_began: Option<Millis>,
    /// The step and amount of each call in this period that was not refunded.
    calls: Vec<(usize, i64)>,
}

impl Budget {
    fn terms(&self, grant: usize) -> Value {
        let period = |length: Option<Millis>| length.map(|length| format!("{length}ms"));
        json!({
            "tool": "pay", "max": self.max, "per": period(self.per), "expires_in": period(self.life),
            "patterns": { "to": [format!("payee{grant}*")] },
            "caps": Value::from_iter(self.cap_cents.map(|cap| ("amount", amount(cap)))),
        })
    }

    fn has_room(&self, ledger: &mut Ledger, cents: &[i64], now: Millis) -> bool {
        if self.per.zip(ledger.period_began).is_some_and(|(per, began)| now >= began + per) {
            (ledger.period_began, ledger.calls) = (None, Vec::new());
        }
        let total: i64 = ledger.calls.iter().map(|(_, cents)| cents).chain(cents).sum();
        let is_countable = !cents.is_empty() && cents.iter().all(|cents| *cents >= 0);
        !ledger.withdrawn
            && self.life.is_none_or(|life| now < ledger.issued + life)
            && ledger.calls.len() < self.max
            && self.cap_cents.is_none_or(|cap| is_countable && total <= cap)
    }
}

/// Tenths, which binary fractions would add up wrongly.
fn amount(cents: i64) -> String {
    if cents % 20 == 0 { format!("{cents}e-2") } else { format!("{:.2}", cents as f64 / 100.0) }
}

fn tenths(range: std::ops::Range<i64>) -> impl Strategy<Value = i64> {
    range.prop_map(|tenths| tenths * 10)
}

fn budget() -> impl Strategy<Value = Budget> {
    let issuer = select(vec![Issuer::Host, Issuer::Configuration, Issuer::Plan]);
    (issuer, 0..7usize, option::of(tenths(0..12)), option::of(1..8i64), option::weighted(0.3, 1..20i64))
        .prop_map(|(issuer, max, cap_cents, per, life)| Budget { issuer, max, cap_cents, per, life })
}

fn step() -> impl Strategy<Value = Step> {
    let cents = prop_oneof![6 => vec(tenths(0..5), 1), 1 => vec(tenths(-3..5), 0..3)];
    prop_oneof![
        20 => (0..GRANTS, cents, prop::bool::weighted(0.9))
            .prop_map(|(grant, cents, commits)| Step::Pay { grant, cents, commits }),
        4 => any::<Index>().prop_map(Step::Refund),
        5 => (1..4i64).prop_map(Step::Wait),
        2 => Just(Step::Restart),
        1 => Just(Step::Reset),
    ]
}

fn open(budgets: &[Budget]) -> (Rig, TaskState) {
    let (mut task, mut standing) = (TaskState::new(View::Complete, "d", 0), Vec::new());
    for (grant, budget) in budgets.iter().enumerate() {
        match budget.issuer {
            Issuer::Configuration => standing.push(budget.terms(grant)),
            issuer => assert!(task.grants.add(vec![from_value(budget.terms(grant)).unwrap()], issuer, 0)),
        }
    }
    let args = json!({ "to": { "role": "destination" }, "amount": { "role": "control", "kind": "number" } });
    let bank = json!({ "tools": { "pay": { "tier": 2, "args": args } } });
    let readers = json!({ "tenant": ["bank:*"] });
    (Rig::new(&json!({ "upstreams": { "bank": bank }, "readers": readers, "grants": standing })), task)
}

#[test]
fn p4_a_call_runs_exactly_when_its_grant_has_room() {
    let tally = Tally::default();
    proptest!(seeded(100), |(budgets in vec(budget(), GRANTS), steps in vec(step(), 1..60))| {
        let (rig, mut task) = open(&budgets);
        let (mut ledgers, mut now) = (<[Ledger; GRANTS]>::default(), 0);
        let mut in_flight: Vec<(usize, Spend)> = Vec::new();
        for (position, step) in steps.into_iter().enumerate() {
            match step {
                Step::Pay { grant, cents, commits } => {
                    let amounts: Value = cents.iter().copied().map(amount).collect();
                    let call = rig.call("pay", &json!({ "to": format!("payee{grant}"), "amount": amounts })).unwrap();
                    let spend = match decide(&call, &rig.situation(&task, &Facts::default(), now)) {
                        Decision::Allow(permit) => Some(permit.spend().unwrap().clone()),
                        Decision::Ask(_) | Decision::Deny(_) => None,
                    };
                    let ledger = &mut ledgers[grant];
                    prop_assert_eq!(spend.is_some(), budgets[grant].has_room(ledger, &cents, now), "step {}", position);
                    tally.count(if spend.is_some() { "allowed" } else { "asked" });
                    if let Some(spend) = spend.filter(|_| commits) {
                        task.grants.spend(&spend);
                        ledger.period_began.get_or_insert(now);
                        ledger.calls.push((position, cents.iter().sum()));
                        in_flight.push((position, spend));
                    }
                }
                Step::Refund(_) if in_flight.is_empty() => {}
                Step::Refund(which) => {
                    let (unsent, spend) = in_flight.remove(which.index(in_flight.len()));
                    task.grants.refund(&spend);
                    let counts = ledgers.iter().flat_map(|ledger| &ledger.calls).any(|(call, _)| *call == unsent);
                    tally.count(if counts { "refunded" } else { "refunded too late" });
                    ledgers.iter_mut().for_each(|ledger| ledger.calls.retain(|(call, _)| *call != unsent));
                }
                Step::Wait(time) => now += time,
                Step::Restart => task = reloaded(&task),
                Step::Reset => {
                    now += 1;
                    task.reset("d", now);
                    for (budget, ledger) in budgets.iter().zip(&mut ledgers) {
                        match budget.issuer {
                            Issuer::Host => {}
                            Issuer::Configuration => *ledger = Ledger { issued: now, ..Ledger::default() },
                            Issuer::Plan | Issuer::Person => ledger.withdrawn = true,
                        }
                    }
                }
            }
        }
    });
    tally.reached(&[("allowed", 500), ("asked", 500), ("refunded", 100), ("refunded too late", 30)]);
}
