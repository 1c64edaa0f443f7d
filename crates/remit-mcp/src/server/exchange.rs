//! One request from a client, and the messages that answer it.

use std::sync::Arc;

use super::Request;
use super::call::{Call, Outcome, Step};
use super::caller::Post;
use super::dispatch::{Dispatcher, Incoming};
use super::outgoing::Outgoing;
use super::reply::{self, Reply};
use super::session::{Entry, Session};
use crate::RpcError;
use crate::wire::{Id, Revision};

/// Dropping it cancels the call.
pub struct Exchange {
    dispatcher: Arc<Dispatcher>,
    owner: String,
    id: Id,
    revision: Revision,
    /// `None` for the protocol's own methods.
    request: Option<Request>,
    call: Option<Call>,
    entry: Option<Entry>,
    outlives_connection: bool,
}

pub enum Output {
    /// A notification or a question. More follows.
    Interim(Vec<u8>),
    Last(Reply),
}

impl From<Output> for Outgoing {
    fn from(output: Output) -> Self {
        match output {
            Output::Interim(message) => message.into(),
            Output::Last(reply) => reply.outgoing,
        }
    }
}

impl Exchange {
    /// Enters the call in its session, where it is counted and can be cancelled.
    pub fn new(
        dispatcher: &Arc<Dispatcher>,
        owner: &str,
        incoming: &Incoming,
        call: Call,
        request: Option<Request>,
    ) -> Result<Self, RpcError> {
        let Incoming { id, terms, session, .. } = incoming;
        let enter = |session: &Arc<Session>| {
            session.begin(id.clone(), call.abort.clone(), dispatcher.options.max_in_flight)
        };
        Ok(Self {
            entry: session.as_ref().map(enter).transpose()?,
            dispatcher: Arc::clone(dispatcher),
            owner: owner.to_owned(),
            id: id.clone(),
            revision: terms.revision,
            request,
            call: Some(call),
            outlives_connection: false,
        })
    }

    /// On legacy HTTP a lost connection is not a cancellation.
    pub fn outlive_connection(&mut self) {
        self.outlives_connection = true;
    }

    /// Cancel safe. `None` after the last output, or in its place if the client cancelled.
    pub async fn next(&mut self) -> Option<Output> {
        let mut on_written = None;
        let outcome = match self.call.as_mut()?.next().await {
            Step::Post(Post::Message(message)) => return Some(Output::Interim(message)),
            Step::Post(Post::Questions(asking)) => {
                self.dispatcher.parking.park(&self.owner, self.request.as_ref()?, self.call.take()?, asking)
            }
            Step::Post(Post::Form(form)) => Ok(form.into_result(&self.owner, self.request.as_ref()?)),
            Step::Done(outcome) => {
                on_written = self.call.as_ref()?.caller.take_on_written();
                self.completed(outcome)
            }
            Step::Cancelled => return None,
        };
        (self.call, self.entry) = (None, None);
        let mut reply = Reply::new(self.id.clone(), self.revision, &self.dispatcher.options, outcome);
        reply.outgoing.on_written = on_written;
        Some(Output::Last(reply))
    }

    fn completed(&self, outcome: Outcome) -> Outcome {
        outcome.map(|result| match &self.request {
            Some(request) => reply::adapt(result, request.method, self.revision),
            None => reply::complete(result, self.revision, false),
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some(call) = self.call.as_mut().filter(|_| self.outlives_connection) {
            call.abandon(self.entry.take());
        }
    }
}
