//! Seeded property tests of the notations, the kinds, URIs and the result filter.
#![cfg(test)]

mod filter;
mod kinds;
mod syntax;
mod uri;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
