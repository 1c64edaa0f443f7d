//! Going straight on with a future that has woken itself.
//!
//! Hyper hands a request's body to its handler through a channel, within one task, so each request wakes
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

pub(super) async fn eagerly<F: Future>(future: F) -> F::Output {
    let relay = Arc::new(Relay::default());
    let (mut future, waker) = (pin!(future), Waker::from(Arc::clone(&relay)));
    poll_fn(|task| {
        relay.task.register(task.waker());
        for _ in 0..MOST_POLLS {
            relay.state.swap(POLLING, Ordering::AcqRel);
            let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
            if polled.is_ready() || relay.state.swap(WAITING, Ordering::AcqRel) == POLLING {
                return polled;
            }
            // That left it waiting, so a wake from another thread may come as well. It costs one idle poll.
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await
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
