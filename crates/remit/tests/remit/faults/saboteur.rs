//! Kills replicas and restarts PostgreSQL, each time just as a request reaches the upstream.

use std::pin::pin;

use remit_test_postgres::Cluster;
use tokio::task::block_in_place;

use super::Run;
use super::dice::Dice;
use super::fleet::Fleet;
use super::tally::Event;

pub struct Saboteur {
    pub fleet: Fleet,
    pub cluster: Cluster,
    pub longest_calm: usize,
    pub dice: Dice,
}

/// How PostgreSQL goes down, if it does, and which replicas are then killed.
type Fault = (Option<Outage>, &'static [usize]);

#[derive(Clone, Copy)]
enum Outage {
    Clean,
    Crash,
}

/// Dealt in a random order, and again when it runs out.
const DECK: [Fault; 8] = [
    (None, &[0]),
    (None, &[0]),
    (None, &[1]),
    (None, &[0, 1]),
    (Some(Outage::Clean), &[]),
    (Some(Outage::Crash), &[]),
    // Outcomes that wait in a replica's memory for the store are lost with it.
    (Some(Outage::Clean), &[1]),
    (Some(Outage::Crash), &[1]),
];

impl Saboteur {
    /// Goes on until `work` ends, and leaves everything running.
    pub async fn harass<T>(&mut self, run: &Run, work: impl Future<Output = T>) -> T {
        let (mut work, mut deck, mut log) = (pin!(work), Vec::new(), run.bank.log.subscribe());
        loop {
            let due = log.borrow().arrivals.len() + 5 + self.dice.index(self.longest_calm);
            tokio::select! {
                done = &mut work => return done,
                _ = log.wait_for(|log| log.arrivals.len() >= due) => {}
            }
            if deck.is_empty() {
                deck = DECK.to_vec();
            }
            let fault = deck.swap_remove(self.dice.index(deck.len()));
            let mut striking = pin!(self.strike(run, fault));
            tokio::select! {
                done = &mut work => {
                    striking.await;
                    return done;
                }
                () = &mut striking => {}
            }
        }
    }

    async fn strike(&mut self, run: &Run, (outage, victims): Fault) {
        if let Some(outage) = outage {
            let (end, event): (fn(&mut Cluster), _) = match outage {
                Outage::Clean => (Cluster::stop, Event::CleanRestarts),
                Outage::Crash => (Cluster::crash, Event::CrashRestarts),
            };
            block_in_place(|| end(&mut self.cluster));
            run.tally.count(event);
            self.dice.pause(100).await;
        }
        for victim in victims {
            self.fleet.kill(*victim).await;
            run.tally.count(Event::Kills);
        }
        self.dice.pause(200).await;
        if outage.is_some() {
            self.cluster.start_again().await;
        }
        self.fleet.revive().await;
    }

    /// After this, whatever a replica says comes from what was durably stored.
    pub async fn restart_everything(&mut self) {
        self.fleet.kill(0).await;
        self.fleet.kill(1).await;
        block_in_place(|| self.cluster.crash());
        self.cluster.start_again().await;
        self.fleet.revive().await;
    }
}
