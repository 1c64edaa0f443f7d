//! Erasing on request, retention, and the checkpoints that outlast both.
//!
//! [`Review::survey`](crate::Review::survey) finds what is stored of a subject, and
//! [`Review::forget`](crate::Review::forget) erases it. Each step can be repeated, and what leads to the
//! subject goes last, so a run that was cut short is finished by the next.

mod checkpoints;
mod config;
mod erase;
mod family;
mod operations;
mod report;
mod retention;
mod survey;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use remit_core::Period;
use remit_store::Record;

pub use self::checkpoints::{Signer, append_checkpoint};
pub use self::config::{CheckpointConfig, RetentionConfig};
pub use self::erase::REWRITTEN_UP_TO;
pub use self::report::{Counts, DerivedCopy, Report, Storage};
pub use self::survey::{Requester, Subject, Survey};
use crate::identity::new_id;
use crate::{Config, Error, Shared, now};

fn erasure_record(action: &str) -> Record {
    Record {
        id: new_id(),
        at: now(),
        action: action.into(),
        outcome: Record::ERASURE.into(),
        ..Record::default()
    }
}

/// Applies `[retention]` and writes checkpoints, for as long as the gateway runs.
pub(crate) fn serve(shared: &Weak<Shared>) {
    let retention = |config: &Config| config.retention.is_set().then_some(config.retention.every);
    tokio::spawn(repeat(Weak::clone(shared), "apply `[retention]`", retention, retention::round));
    let written = Arc::default();
    let checkpoints = |config: &Config| config.checkpoints.as_ref().map(|checkpoints| checkpoints.every);
    let write = move |shared| checkpoints::write_if_moved(shared, Arc::clone(&written));
    tokio::spawn(repeat(Weak::clone(shared), "write a checkpoint", checkpoints, write));
}

/// Does some work at the start and then at the interval in force, which a reload may change.
async fn repeat<F: Future<Output = Result<(), Error>>>(
    shared: Weak<Shared>,
    what: &str,
    interval: fn(&Config) -> Option<Period>,
    work: impl Fn(Arc<Shared>) -> F,
) {
    const LONGEST_PAUSE: Duration = Duration::from_secs(5);
    let mut last: Option<Instant> = None;
    while let Some(running) = shared.upgrade().filter(|shared| !shared.stopped.is_cancelled()) {
        let interval = interval(&running.world.load().config).map(Period::duration);
        let stopped = running.stopped.clone();
        if interval.is_some_and(|interval| last.is_none_or(|last| last.elapsed() >= interval)) {
            if let Some(Err(error)) = stopped.run_until_cancelled(Box::pin(work(running))).await {
                tracing::warn!("cannot {what}: {error}");
            }
            last = Some(Instant::now());
        } else {
            drop(running);
        }
        tokio::time::sleep(interval.map_or(LONGEST_PAUSE, |interval| interval.min(LONGEST_PAUSE))).await;
    }
}
