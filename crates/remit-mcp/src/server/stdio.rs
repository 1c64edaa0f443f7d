//! Serving one client over a pair of pipes.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use http::StatusCode;
use remit_budget::Tab;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::dispatch::{self, Dispatcher, Incoming, Started};
use super::exchange::Exchange;
use super::outgoing::Outgoing;
use super::reply::Reply;
use super::session::Session;
use super::terms::Terms;
use super::{Options, Service};
use crate::wire::{Frame, Likeness, LineReader, Message};

/// How long requests in flight may take to finish once the input has ended.
const DRAIN_LIMIT: Duration = Duration::from_secs(10);
const OUTBOX_MESSAGES: usize = 16;

type Job = BoxFuture<'static, ()>;

/// Serves until the input ends, and then answers what is still in flight.
///
/// Each request gets a tab of its own, on the account of the tab that this runs under.
pub async fn serve_stdio<S: Service>(
    service: S,
    input: impl AsyncRead + Unpin + Send,
    output: impl AsyncWrite + Unpin + Send,
    options: Options,
) -> io::Result<()> {
    let dispatcher = Dispatcher::new(options);
    let (outbox, outgoing) = mpsc::channel(OUTBOX_MESSAGES);
    // Bounded by the limit on requests in flight.
    let (jobs, queued) = mpsc::unbounded_channel();
    let connection =
        Connection { service, dispatcher: Arc::clone(&dispatcher), session: Session::new(), outbox, jobs };

    let mut answering =
        pin!(async { tokio::try_join!(write_all(outgoing, output), run_all(queued).map(Ok)).map(drop) });
    let read = tokio::select! {
        biased;
        failed = &mut answering => return failed,
        read = connection.read_all(input) => read,
    };
    dispatcher.close();
    read.and(tokio::time::timeout(DRAIN_LIMIT, answering).await.unwrap_or(Ok(())))
}

fn run_all(mut queued: mpsc::UnboundedReceiver<Job>) -> Job {
    stream::poll_fn(move |cx| queued.poll_recv(cx)).for_each_concurrent(None, |job| job).boxed()
}

async fn write_all(
    mut outgoing: mpsc::Receiver<Outgoing>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(Outgoing { mut message, on_written }) = outgoing.recv().await {
        message.push(b'\n');
        output.write_all(&message).await?;
        if outgoing.is_empty() || on_written.is_some() {
            output.flush().await?;
        }
        if let Some(on_written) = on_written {
            on_written();
        }
    }
    Ok(())
}

struct Connection<S> {
    service: S,
    dispatcher: Arc<Dispatcher>,
    session: Arc<Session>,
    outbox: mpsc::Sender<Outgoing>,
    jobs: mpsc::UnboundedSender<Job>,
}

impl<S: Service> Connection<S> {
    async fn read_all(self, input: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut lines = LineReader::new(input, self.dispatcher.options.limits.bytes);
        let mut feeding = false;
        while let Some(line) = lines.next().await? {
            // A client that does not read its replies is not read from either.
            let Ok(room) = self.outbox.reserve().await else { break };
            if let Some(reply) = remit_budget::apart(self.receive(line)).await {
                room.send(reply.outgoing);
            }
            if !feeding && self.session.terms().is_some() {
                feeding = true;
                self.start_feed();
            }
        }
        Ok(())
    }

    async fn receive(&self, line: Frame) -> Option<Reply> {
        match line.pay_and_parse(self.dispatcher.options.limits) {
            Ok(Message::Request { id, method, params }) => {
                let terms = match Terms::read(&method, &params, None, self.session.terms()) {
                    Ok(terms) => terms,
                    Err(error) => return Some(Reply::refusal(StatusCode::BAD_REQUEST, Some(id), error)),
                };
                let incoming = Incoming {
                    id,
                    method,
                    params,
                    terms,
                    session: Some(Arc::clone(&self.session)),
                    idempotency_key: None,
                };
                match self.dispatcher.start(self.service.clone(), incoming) {
                    Started::Replied(reply) => return Some(reply),
                    Started::Running(exchange) => {
                        _ = self.jobs.send(relay(exchange, self.outbox.clone(), Tab::current()).boxed())
                    }
                }
            }
            Ok(Message::Notification { method, params }) => dispatch::notice(&self.session, &method, &params),
            Ok(Message::Response { id, outcome }) => {
                dispatch::receive_answer(&self.service, &self.session, id.as_ref(), outcome).await;
            }
            Err(mut malformed) => {
                // The id of a broken answer is one of ours, and may also be one of the client's.
                if malformed.likeness == Likeness::Response
                    && self.session.answer(malformed.id.as_ref(), Err(malformed.error.clone()))
                {
                    malformed.id = None;
                }
                return Some(Reply::to_malformed(malformed));
            }
        }
        None
    }

    fn start_feed(&self) {
        let closing = (*self.dispatcher.closing).clone().cancelled_owned();
        let feed = Arc::clone(&self.session).open_feed(self.service.changes()).take_until(closing);
        let outbox = self.outbox.clone();
        let forward = async move {
            let mut feed = pin!(feed);
            while let Some(message) = feed.next().await {
                _ = outbox.send(message.into()).await;
            }
        };
        _ = self.jobs.send(forward.boxed());
    }
}

async fn relay(mut exchange: Exchange, outbox: mpsc::Sender<Outgoing>, tab: Option<Tab>) {
    while let Some(output) = exchange.next().await {
        _ = outbox.send(Outgoing::from(output).keeping(&tab)).await;
    }
}
