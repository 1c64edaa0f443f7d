//! The egress guard and `fetch`. Every connection is to a server of the test's own.

mod addresses;
pub mod authority;
mod client;
mod fetch;
mod pages;
mod proxy;
mod public;
pub mod site;

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
