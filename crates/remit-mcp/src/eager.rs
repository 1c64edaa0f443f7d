//! Going straight on with a future that has woken itself.
//!
//! Hyper hands a body to its reader through a channel, within one task, so each message wakes
//! that task. Tokio takes this for a wish to yield, and rouses another thread to take the task over, which
//! costs more than the call's own work.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;

/// After this many polls in a row, other tasks get their turn.
const MOST_POLLS: usize = 4;

const WAITING: u8 = 0;
const POLLING: u8 = 1;
const WOKEN: u8 = 2;

#[derive(Default)]
struct Relay {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::AcqRel) == WAITING {
            self.task.wake();
        }
    }
}

pub(crate) struct Eager {
    relay: Arc<Relay>,
    waker: Waker,
}

impl Eager {
    pub fn new() -> Self {
        let relay = Arc::new(Relay::default());
        Self { waker: Arc::clone(&relay).into(), relay }
    }

    /// Once this gives `Ready`, no wake reaches the task until it polls again.
    pub fn poll<T>(&self, task: &Context<'_>, mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
        let state = &self.relay.state;
        for _ in 0..MOST_POLLS {
            state.swap(POLLING, Ordering::AcqRel);
            let polled = poll(&mut Context::from_waker(&self.waker));
            if polled.is_ready() {
                return polled;
            }
            self.relay.task.register(task.waker());
            if state.compare_exchange(POLLING, WAITING, Ordering::AcqRel, Ordering::Acquire).is_ok() {
                return polled;
            }
        }
        task.waker().wake_by_ref();
        Poll::Pending
    }
}

/// Runs a connection of hyper's.
pub async fn eagerly<F: Future>(future: F) -> F::Output {
    let (eager, mut future) = (Eager::new(), pin!(future));
    poll_fn(|task| eager.poll(task, |cx| future.as_mut().poll(cx))).await
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[derive(Default)]
    struct Wakes(AtomicUsize);

    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Whether one poll finishes a future that wakes itself so often, and how often the task is woken.
    fn after_one_poll(mut self_wakes: usize) -> (bool, usize) {
        let restless = poll_fn(|cx| {
            let Some(left) = self_wakes.checked_sub(1) else { return Poll::Ready(()) };
            self_wakes = left;
            cx.waker().wake_by_ref();
            Poll::Pending
        });
        let wakes = Arc::new(Wakes::default());
        let polled = pin!(eagerly(restless)).poll(&mut Context::from_waker(&Arc::clone(&wakes).into()));
        (polled.is_ready(), wakes.0.load(Ordering::SeqCst))
    }

    #[test]
    fn a_future_that_wakes_itself_goes_on_but_not_for_ever() {
        assert_eq!(after_one_poll(MOST_POLLS - 1), (true, 0));
        assert_eq!(after_one_poll(usize::MAX), (false, 1));
    }

    #[tokio::test]
    async fn no_wake_from_another_thread_is_lost() {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        std::thread::spawn(move || (0..5000).try_for_each(|_| sender.blocking_send(())));
        let counting = async {
            let mut count = 0;
            while receiver.recv().await.is_some() {
                count += 1;
            }
            count
        };
        assert_eq!(eagerly(counting).await, 5000);
    }
}
