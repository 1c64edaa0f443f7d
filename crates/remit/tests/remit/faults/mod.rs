//! Effects through two replicas on one PostgreSQL, while replicas die, the database restarts and
//! replies are lost. The upstream's own log then says whether each promise held.
//!
//! `REMIT_FAULTS_EFFECTS` sets the size, `REMIT_FAULTS_SEED` the seed, and `REMIT_FAULTS_BINARY` another
//! build of `remit` to run. Nothing is paced by the clock, so a busy machine only takes longer.

mod bank;
mod checks;
mod dice;
mod doctor;
mod evidence;
mod fleet;
mod person;
mod requests;
mod saboteur;
mod stories;
mod tally;
mod task;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use remit_test_postgres::Cluster;

use self::bank::Bank;
use self::dice::Dice;
use self::evidence::Evidence;
use self::fleet::Fleet;
use self::person::Person;
use self::requests::Balancer;
use self::saboteur::Saboteur;
use self::tally::{Event, Tally};

/// How many effects past its size a run may make, in wait for a rare event.
const OVERTIME: u64 = 1200;

/// What every actor shares.
struct Run {
    bank: Arc<Bank>,
    balancer: Balancer,
    person: Person,
    tally: Arc<Tally>,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn p10_effects_run_once_and_within_bounds_while_replicas_die_and_postgres_restarts() {
    let (effects, seed) = (setting("REMIT_FAULTS_EFFECTS", 300), setting("REMIT_FAULTS_SEED", 1));
    // The tasks under way at once, each with several calls, and the most requests between two faults.
    let (clients, longest_calm) = if effects < 2000 { (8, 40) } else { (32, 200) };
    let (tally, cluster) = (Arc::new(Tally::default()), Cluster::start().await);
    let bank = Bank::serve(Dice::new(seed, "bank"), Arc::clone(&tally)).await;
    let fleet = Fleet::start(&cluster.url("admin"), &bank.url).await;
    let balancer = Balancer::new(fleet.addresses(), Dice::new(seed, "balancer"), Arc::clone(&tally));
    let run = Run { bank, balancer, person: Person::default(), tally };
    let mut saboteur = Saboteur { fleet, cluster, longest_calm, dice: Dice::new(seed, "saboteur") };

    let (started, serial) = (Instant::now(), AtomicU64::new(0));
    // It goes on for a while until enough of everything has happened, so that bad luck does not fail it.
    let client = async || {
        let mut stories = Vec::new();
        while !run.tally.shortfalls(effects).is_empty() && run.tally.of(Event::Effects) < effects + OVERTIME {
            let serial = serial.fetch_add(1, Ordering::Relaxed);
            if serial % 100 == 99 {
                println!("{} s: {} effects", started.elapsed().as_secs(), run.tally.of(Event::Effects));
            }
            stories.push(stories::play(&run, seed, serial).await);
        }
        stories
    };
    let whole = async {
        let clients = join_all((0..clients).map(|_| client()));
        let stories = tokio::select! {
            stories = saboteur.harass(&run, clients) => stories,
            never = person::resolve_unknowns(&run, Dice::new(seed, "person")) => match never {},
        };
        saboteur.restart_everything().await;
        Evidence::gather(&run, &saboteur.cluster.url("admin"), stories.concat()).await
    };
    let patience = Duration::from_secs(600 + effects / 2);
    let evidence = tokio::time::timeout(patience, whole).await;
    println!("seed {seed}, {} s\n{}", started.elapsed().as_secs(), run.tally);
    let evidence =
        evidence.unwrap_or_else(|_| panic!("it did not end. Too few: {:?}", run.tally.shortfalls(effects)));

    let breaches = checks::breaches(&evidence);
    assert!(breaches.is_empty(), "{} breaches: {breaches:#?}", breaches.len());
    assert_eq!(run.tally.shortfalls(effects), [], "too few of these happened");
    saboteur.fleet.verify_audit().await.success();

    doctor::assert_each_check_can_fail(&evidence);
    saboteur.cluster.execute("DELETE FROM audit_records WHERE position = 2").await;
    saboteur.fleet.verify_audit().await.fails_with("the record is broken");
}
