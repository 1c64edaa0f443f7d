//! Reaching an upstream that runs as a child process.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::hub::Hub;
use super::link::{Channel, Transport, unreadable};
use super::noise::Noise;
use super::process::{Pipes, Process, Program};
use super::queued::Queued;
use super::{Error, stderr};
use crate::wire::{Id, Likeness, LineReader, Malformed, write};

const QUEUED_MESSAGES: usize = 64;
/// How long to read on after the child has exited. A descendant may hold its pipes open.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// The task ends once the channel is closed and the child is gone. It gives an account of the exit
/// for the operator's log.
pub fn start(hub: &Arc<Hub>, program: &Arc<Program>) -> Result<(Arc<Channel>, JoinHandle<String>), Error> {
    let (process, pipes) = Process::spawn(program)
        .map_err(|error| Error::NotSent(format!("cannot start the upstream's command: {error}")))?;
    let (sender, queue) = mpsc::channel(QUEUED_MESSAGES);
    let channel = Channel::new(Arc::clone(hub), Transport::Stdio(sender));
    let task = tokio::spawn(run(Arc::clone(&channel), Arc::clone(program), process, pipes, queue));
    Ok((channel, task))
}

async fn run(
    channel: Arc<Channel>,
    program: Arc<Program>,
    process: Process,
    pipes: Pipes,
    queue: mpsc::Receiver<Queued>,
) -> String {
    let Pipes { stdin, stdout, stderr } = pipes;
    let mut last_lines = VecDeque::new();
    let status = {
        let mut logging =
            pin!(stderr::drain(&channel.hub.options.name, stderr, &program.env, &mut last_lines).fuse());
        let mut living = pin!(live(&channel, process, write_all(queue, stdin), stdout));
        let status = tokio::select! {
            status = &mut living => status,
            () = &mut logging => living.await,
        };
        if !logging.is_terminated() {
            _ = timeout(LAST_WORDS, logging).await;
        }
        status
    };
    last_lines.into_iter().fold(status, |account, line| format!("{account}\n  stderr: {line}"))
}

async fn live(
    channel: &Channel,
    mut process: Process,
    writing: impl Future<Output = ()>,
    stdout: ChildStdout,
) -> String {
    let mut reading = pin!(read_all(channel, stdout).fuse());
    tokio::select! {
        () = &mut reading => {}
        () = writing => {}
        () = process.exited() => {}
        () = channel.closed.cancelled() => {}
    }
    channel.closed.cancel();
    if !reading.is_terminated() {
        _ = timeout(LAST_WORDS, reading).await;
    }
    channel.board.close(&Error::Lost("the upstream's process ended".into()));
    process.stop().await
}

async fn write_all(mut queue: mpsc::Receiver<Queued>, mut stdin: ChildStdin) {
    while let Some(queued) = queue.recv().await {
        if let Some(line) = queued.take()
            && stdin.write_all(&line).await.is_err()
        {
            return;
        }
    }
}

/// Never waits for a caller or for the child's stdin, so that neither can hold up the other callers.
async fn read_all(channel: &Channel, stdout: ChildStdout) {
    let limits = channel.hub.options.limits;
    let mut noise = Noise::new(limits.bytes);
    let mut lines = LineReader::new(stdout.take(noise.allowance()), limits.bytes);
    while let Ok(Some(line)) = lines.next().await {
        let size = line.size();
        let (parsed, stdout) = (line.parse(limits), lines.input());
        let is_junk = parsed.as_ref().is_err_and(|malformed| malformed.likeness == Likeness::Junk);
        stdout.set_limit(if is_junk { noise.after_junk(stdout.limit(), size) } else { noise.allowance() });
        let reply = match parsed {
            Ok(message) => channel.receive_shared(message, size),
            Err(malformed) => refuse(channel, malformed),
        };
        if let (Some(reply), Transport::Stdio(stdin)) = (reply, &channel.transport) {
            _ = stdin.try_send(reply.into());
        }
        tokio::task::coop::consume_budget().await;
    }
    if lines.input().limit() == 0 {
        channel.board.close(&unreadable(noise.refusal()));
    }
}

fn refuse(channel: &Channel, Malformed { error, id, likeness }: Malformed) -> Option<Vec<u8>> {
    match likeness {
        Likeness::Response => {
            channel.board.fail(id.as_ref().and_then(Id::serial), &unreadable(error.message))
        }
        Likeness::Request if id.is_some() => return Some(write::response(id, Err(error))),
        Likeness::Request | Likeness::Junk => {
            tracing::debug!(
                upstream = channel.hub.options.name,
                "ignored a line on stdout: {}",
                error.message
            );
        }
    }
    None
}
