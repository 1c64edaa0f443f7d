//! Seeded property tests of the notations, the kinds, URIs, the result filter and the flow rule.
#![cfg(test)]

mod filter;
mod flow;
mod grants;
mod kinds;
mod policy;
mod rig;
mod syntax;
mod text;
mod uri;

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// What the cases came to. A property that they never put to the test would hold for nothing.
#[derive(Default)]
struct Tally(RefCell<BTreeMap<&'static str, usize>>);

impl Tally {
    fn count(&self, outcome: &'static str) {
        self.count_if(true, outcome);
    }

    fn count_if(&self, happened: bool, outcome: &'static str) {
        *self.0.borrow_mut().entry(outcome).or_default() += usize::from(happened);
    }

    fn reached(self, least: &[(&str, usize)]) {
        let counts = self.0.into_inner();
        println!("{counts:?}");
        for (outcome, least) in least {
            assert!(counts.get(outcome) >= Some(least), "fewer than {least} were {outcome}");
        }
    }
}
