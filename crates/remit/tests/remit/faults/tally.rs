//! What really happened, and how much of it a run needs before it proves anything.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Effects,
    Kills,
    CleanRestarts,
    CrashRestarts,
    DroppedBeforeActing,
    DroppedAfterActing,
    /// A replica died, or timed out, while the upstream had its request.
    CutOffAtUpstream,
    RepeatsKnownByKey,
    /// It came after a person had found that it had not happened.
    TooLate,
    Retries,
    HangUpsWithoutId,
    ResolvedAsHappened,
    ResolvedAsRetry,
    ResolvedAsAbandoned,
    Approved,
    Denied,
    StoppedByCount,
    StoppedByCap,
    StoppedByLabels,
}

/// For each event: at least one in this many effects, and never none.
const FLOORS: [(Event, u64); 18] = [
    (Event::Effects, 1),
    (Event::Kills, 200),
    (Event::CleanRestarts, 600),
    (Event::CrashRestarts, 600),
    (Event::DroppedBeforeActing, 50),
    (Event::DroppedAfterActing, 50),
    (Event::CutOffAtUpstream, 1000),
    (Event::RepeatsKnownByKey, 400),
    (Event::Retries, 4),
    (Event::HangUpsWithoutId, 100),
    (Event::ResolvedAsHappened, 100),
    (Event::ResolvedAsRetry, 200),
    (Event::ResolvedAsAbandoned, 200),
    (Event::Approved, 50),
    (Event::Denied, 400),
    (Event::StoppedByCount, 50),
    (Event::StoppedByCap, 50),
    (Event::StoppedByLabels, 50),
];

#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<Event, u64>>);

impl Tally {
    pub fn count(&self, event: Event) {
        *self.0.lock().unwrap().entry(event).or_default() += 1;
    }

    pub fn of(&self, event: Event) -> u64 {
        self.0.lock().unwrap().get(&event).copied().unwrap_or(0)
    }

    pub fn shortfalls(&self, effects: u64) -> Vec<Event> {
        let short = FLOORS.iter().filter(|(event, one_in)| self.of(*event) < (effects / one_in).max(1));
        short.map(|(event, _)| *event).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.lock().unwrap().iter().try_for_each(|(event, count)| writeln!(out, "{count:>8} {event:?}"))
    }
}

#[test]
fn a_run_with_effects_and_no_faults_falls_short() {
    let tally = Tally::default();
    tally.count(Event::Effects);
    let short = tally.shortfalls(1);
    assert!(short.contains(&Event::Kills) && !short.contains(&Event::Effects), "{short:?}");
    assert!(tally.shortfalls(2).contains(&Event::Effects));
}
