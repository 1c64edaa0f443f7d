//! A running request.
//!
//! The transport polls it in place, so a plain request costs no task. It moves to a task of its own
//! once it must make progress without the client: when it has begun to stream, is parked, or has
//! outlived its connection.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, Abortable, BoxFuture};
use remit_json::Object;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::caller::{Caller, Post};
use crate::RpcError;

pub type Outcome = Result<Object, RpcError>;

pub enum Step {
    Post(Post),
    Done(Outcome),
    Cancelled,
}

pub struct Call {
    pub caller: Arc<Caller>,
    pub abort: AbortHandle,
    work: Work,
}

enum Work {
    InPlace(BoxFuture<'static, Step>),
    Spawned(JoinHandle<Step>),
    /// The last step waits here while earlier posts are sent.
    Over(Option<Step>),
}

impl Call {
    pub fn start<F>(caller: Caller, work: impl FnOnce(Arc<Caller>) -> F) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let caller = Arc::new(caller);
        let (abort, registration) = AbortHandle::new_pair();
        // Boxed first, since it is large and each wrapper would copy it.
        let work = Box::pin(work(Arc::clone(&caller)));
        let work = Abortable::new(remit_budget::carry(work), registration);
        Self {
            caller,
            abort,
            work: Work::InPlace(work.map(|ended| ended.map_or(Step::Cancelled, Step::Done)).boxed()),
        }
    }

    pub async fn next(&mut self) -> Step {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Step> {
        let ended = match &mut self.work {
            Work::InPlace(work) => work.poll_unpin(cx),
            Work::Spawned(task) => task.poll_unpin(cx).map(|joined| {
                joined.unwrap_or_else(|_| Step::Done(Err(RpcError::internal("the request failed"))))
            }),
            Work::Over(_) => Poll::Pending,
        };
        if let Poll::Ready(last) = ended {
            self.work = Work::Over(Some(last));
        }
        if let Some(post) = self.caller.take_post(cx) {
            self.spawn();
            return Poll::Ready(Step::Post(post));
        }
        match &mut self.work {
            Work::Over(last) => Poll::Ready(last.take().unwrap_or(Step::Cancelled)),
            Work::InPlace(_) | Work::Spawned(_) => Poll::Pending,
        }
    }

    fn spawn(&mut self) {
        self.work = match std::mem::replace(&mut self.work, Work::Over(None)) {
            Work::InPlace(work) => Work::Spawned(tokio::spawn(work)),
            other => other,
        };
    }

    /// Lets the work finish with nobody listening. `held` is dropped when it has.
    pub fn abandon(&mut self, held: impl Send + 'static) {
        let work = match std::mem::replace(&mut self.work, Work::Over(None)) {
            Work::InPlace(work) => work.map(drop).left_future(),
            Work::Spawned(task) => task.map(drop).right_future(),
            Work::Over(_) => return,
        };
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(work.map(|()| drop(held)));
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.caller.hang_up();
        if let Work::Spawned(task) = &self.work {
            task.abort();
        }
    }
}
