//! Work on a large message takes milliseconds, for which a worker thread would serve nobody else.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;
use tokio::task::JoinError;

/// Each takes a thread.
const MOST_AT_ONCE: usize = 8;

static AT_ONCE: AtomicUsize = AtomicUsize::new(0);

struct Place;

impl Drop for Place {
    fn drop(&mut self) {
        AT_ONCE.fetch_sub(1, Relaxed);
    }
}

/// Hands this worker's other tasks to another thread meanwhile, if there can be one.
pub(crate) fn run<T>(work: &mut dyn FnMut() -> T) -> T {
    let (has_room, _place) = (AT_ONCE.fetch_add(1, Relaxed) < MOST_AT_ONCE, Place);
    let has_threads = Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    if has_room && has_threads { tokio::task::block_in_place(work) } else { work() }
}

/// Runs work that only computes on another thread. More threads would be no faster, and each has a stack and a heap.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
    static THREADS: Semaphore = Semaphore::const_new(MOST_AT_ONCE);
    let thread = THREADS.acquire().await;
    tokio::task::spawn_blocking(move || {
        let _held = thread;
        work()
    })
    .await
}
