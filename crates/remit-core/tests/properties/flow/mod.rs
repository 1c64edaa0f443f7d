//! The flow rule, over random contracts and random sequences of calls.

mod oracle;
mod play;
mod viewers;
mod world;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::rig::reloaded;
use crate::{Tally, seeded};
use oracle::Oracle;
use play::Play;
use world::{Attempt, Name, Search, Step, Way, World, attempt, long_story, short_story};

fn story() -> impl Strategy<Value = (World, Vec<Step>)> {
    prop_oneof![8 => short_story(), 1 => long_story()]
}

fn play_beside_the_oracle(world: &World, steps: &[Step], tally: &Tally) -> Result<(), TestCaseError> {
    let (mut play, mut oracle) = (Play::new(world), Oracle::new(world));
    for (position, step) in steps.iter().enumerate() {
        let is_allowed = play.take(step).is_empty();
        match step {
            Step::Say(name) => oracle.hear(*name),
            Step::Search(search) => {
                let may = oracle.may_reach_upstream(world.reads[search.tool].upstream);
                prop_assert!(may || !is_allowed, "step {position} ran, and its upstream is no reader");
                oracle.read(search);
            }
            Step::Send { attempt, approve } => {
                let objection = oracle.forbids(attempt);
                prop_assert!(objection.is_none() || !is_allowed, "step {position} ran, and {objection:?}");
                tally.count(if is_allowed { "allowed" } else { "asked" });
                tally.count_if(objection.is_some(), "forbidden");
                tally.count_if(is_allowed && !play.task.labels().is_empty(), "allowed after a read");
                if is_allowed || *approve {
                    oracle.sent(attempt, !is_allowed);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn p5_nothing_reaches_a_reader_that_the_oracle_forbids() {
    let tally = Tally::default();
    proptest!(seeded(250), |((world, steps) in short_story())| play_beside_the_oracle(&world, &steps, &tally)?);
    tally.reached(&[("allowed", 500), ("allowed after a read", 250), ("forbidden", 1000)]);
}

#[test]
fn p5_no_restriction_is_lost_when_a_task_has_read_too_many_to_keep_apart() {
    let tally = Tally::default();
    proptest!(seeded(16), |((world, steps) in long_story())| {
        let (mut play, mut audiences) = (Play::new(&world), 0);
        for step in steps.iter().take_while(|step| !matches!(step, Step::Send { .. })) {
            play.take(step);
            audiences += if let Step::Search(search) = step { search.found.len() } else { 0 };
        }
        prop_assert!(play.task.labels().conditions().count() < audiences, "the story is within the bound");
        play_beside_the_oracle(&world, &steps, &tally)?;
    });
    tally.reached(&[("allowed", 40), ("forbidden", 200)]);
}

/// A read may rightly help a call by telling something about the call's own values: who can see its
/// document, that its destination may be replied to, or that a call with no content is only a choice.
fn may_help(world: &World, search: &Search, attempt: &Attempt) -> bool {
    let (read, way) = (&world.reads[search.tool], &world.sends[attempt.tool].way);
    let needs_vouchers = !attempt.has_body || matches!(way, Way::Mail { reply: true });
    let configured = [&read.layer, &world.upstreams[read.upstream].1].map(|layer| &layer.audience);
    attempt.names(world).into_iter().any(|name| match name {
        Name::Doc(doc) => search.found.contains(&doc),
        Name::Person(person) if needs_vouchers => {
            let mut docs = search.found.iter().map(|doc| &world.docs[*doc]);
            let mut entries = configured.into_iter().flatten().flatten();
            docs.any(|doc| doc.contact == person || doc.readers.contains(&person))
                || entries.any(|entry| matches!(entry, world::Entry::Person(listed) if *listed == person))
        }
        Name::Person(_) | Name::Link { .. } | Name::Query => false,
    })
}

/// Held fixed across each read: the call, the grants, what the user typed and what look-ups say.
#[test]
fn p5_reading_more_never_relaxes_the_readers_question() {
    const CODES: [&str; 3] = ["not_a_reader", "request_not_public", "upstream_not_reader"];
    let tally = Tally::default();
    proptest!(seeded(80), |((world, steps) in story(), probes in vec(attempt(), 6))| {
        let (mut play, mut latest) = (Play::new(&world), Vec::new());
        let objects = |play: &Play<'_>, probe: &Attempt| play.concerns(probe).iter().any(|why| CODES.contains(&&*why.code));
        for step in &steps {
            let Step::Search(search) = step else {
                play.take(step);
                continue;
            };
            let probes = probes.iter().chain(&latest).filter(|probe| !may_help(&world, search, probe));
            let before = Vec::from_iter(probes.map(|probe| (probe, objects(&play, probe))));
            play.take(step);
            for (probe, objected) in before {
                match (objected, objects(&play, probe)) {
                    (true, false) => prop_assert!(false, "{search:?} let {probe:?} through"),
                    (true, true) => tally.count("stayed closed"),
                    (false, true) => tally.count("closed"),
                    (false, false) => tally.count("stayed open"),
                }
            }
            // Whoever this read shut out has the most to gain from the next.
            latest = search.found.iter().map(|doc| Attempt::mail(1, doc % world::PEOPLE)).collect();
        }
    });
    tally.reached(&[("stayed closed", 400), ("closed", 40), ("stayed open", 150)]);
}

#[test]
fn p10_a_task_that_is_stored_and_loaded_at_each_step_decides_the_same() {
    let tally = Tally::default();
    proptest!(seeded(60), |((world, steps) in story())| {
        let (mut kept, mut stored) = (Play::new(&world), Play::new(&world));
        for step in &steps {
            stored.task = reloaded(&stored.task);
            let concerns = kept.take(step);
            prop_assert_eq!(&stored.take(step), &concerns, "{:?}", step);
            prop_assert_eq!(stored.task.labels(), kept.task.labels());
            if matches!(step, Step::Send { .. }) {
                tally.count(if concerns.is_empty() { "allowed" } else { "asked" });
            }
        }
    });
    tally.reached(&[("allowed", 120), ("asked", 300)]);
}
