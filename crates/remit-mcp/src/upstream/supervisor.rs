//! Keeping one link to an upstream up, for as long as anybody holds the upstream.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::{Notify, oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::handshake::{Agreed, Approach, Failure, shake_hands};
use super::http::{HttpEndpoint, HttpSession};
use super::hub::Hub;
use super::link::{self, Channel, Link, Transport, declares};
use super::process::{Program, Start};
use super::stderr::printable;
use super::{Credentials, Endpoint, Error, Offer, Options, feeds, stdio};
use crate::wire::Revision;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The longest that a waiting caller can be denied a restart of a child.
const LONGEST_RESTART_PAUSE: Duration = Duration::from_secs(5);
/// A caller waits for the next attempt if it is due this soon, and otherwise fails at once.
const WORTH_WAITING: Duration = Duration::from_secs(1);
/// Whatever lasted this long was not failing in a loop.
const STABLE: Duration = Duration::from_secs(10);
/// How long a new link waits for its stream of changes before it is used without.
const FEED_WAIT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    /// The pause after something that lasted for `lasted`. The first is none.
    pub fn after(&mut self, lasted: Duration) -> Duration {
        let pause = if lasted >= STABLE { Duration::ZERO } else { self.0 };
        self.0 = (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        pause
    }
}

pub enum Dialer {
    Http(Arc<HttpEndpoint>),
    Command(Arc<Program>),
}

impl Dialer {
    pub fn new(
        endpoint: Endpoint,
        credentials: Option<Arc<dyn Credentials>>,
        options: &Options,
    ) -> Result<Self, String> {
        Ok(match endpoint {
            Endpoint::Http { url, headers, ca_pem } => Self::Http(Arc::new(HttpEndpoint::new(
                url,
                headers,
                credentials,
                ca_pem.as_deref(),
                options.connect_timeout,
            )?)),
            Endpoint::Command { program, args, env, dir } => {
                Self::Command(Arc::new(Program { start: Start::Command { program, args, dir }, env }))
            }
            Endpoint::Launched { launch, env } => {
                Self::Command(Arc::new(Program { start: Start::Launch(launch), env }))
            }
        })
    }
}

enum State {
    Connecting,
    /// The offer's epoch is the first of the link's.
    Up(Link, Offer),
    Down {
        cause: String,
        next_attempt: Instant,
    },
}

pub struct Supervisor {
    pub hub: Arc<Hub>,
    state: watch::Receiver<State>,
    wanted: Arc<Notify>,
    stop: CancellationToken,
}

impl Supervisor {
    pub fn start(dialer: Dialer, hub: Arc<Hub>) -> Self {
        let (sender, state) = watch::channel(State::Connecting);
        let (wanted, stop) = (Arc::new(Notify::new()), CancellationToken::new());
        let worker = Worker {
            dialer,
            hub: Arc::clone(&hub),
            state: sender,
            wanted: Arc::clone(&wanted),
            stop: stop.clone(),
            approach: Approach::Probe,
        };
        tokio::spawn(worker.run());
        Self { hub, state, wanted, stop }
    }

    pub fn offer(&self) -> Option<Offer> {
        match &*self.state.borrow() {
            State::Up(link, offer) if !link.channel.closed.is_cancelled() => {
                Some(Offer { epoch: self.hub.epoch(), ..*offer })
            }
            _ => None,
        }
    }

    pub async fn link(&self) -> Result<Link, Error> {
        let mut state = self.state.clone();
        let mut attempted = false;
        loop {
            match &*state.borrow_and_update() {
                State::Up(link, _) if !link.channel.closed.is_cancelled() => return Ok(link.clone()),
                State::Up(..) => {}
                State::Connecting => attempted = true,
                State::Down { cause, next_attempt } => {
                    if attempted || *next_attempt > Instant::now() + WORTH_WAITING {
                        return Err(Error::NotSent(cause.clone()));
                    }
                    attempted = true;
                    self.wanted.notify_one();
                }
            }
            state.changed().await.map_err(|_| link::closed())?;
        }
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        let mut state = self.state.clone();
        while state.changed().await.is_ok() {}
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Worker {
    dialer: Dialer,
    hub: Arc<Hub>,
    state: watch::Sender<State>,
    wanted: Arc<Notify>,
    stop: CancellationToken,
    approach: Approach,
}

/// A channel, and the task that holds its child if it has one.
struct Connection {
    channel: Arc<Channel>,
    child: Option<JoinHandle<String>>,
}

/// How an attempt or a link came to an end.
struct Ending {
    /// For callers. It holds nothing that the upstream wrote.
    cause: String,
    /// For the operator.
    detail: String,
    /// How long the link was up.
    lasted: Duration,
}

impl Worker {
    async fn run(mut self) {
        let (mut backoff, mut logged) = (Backoff::default(), None);
        loop {
            let Ending { cause, detail, lasted } = self.attempt().await;
            if self.stop.is_cancelled() {
                break;
            }
            if !lasted.is_zero() || logged.as_ref() != Some(&cause) {
                tracing::warn!(upstream = self.hub.options.name, "{cause}{detail}");
                logged = Some(cause.clone());
            }
            let (now, pause) = (Instant::now(), backoff.after(lasted));
            let next_attempt = now
                + pause.min(match self.dialer {
                    Dialer::Http(_) => SHORTEST_PAUSE,
                    Dialer::Command(_) => LONGEST_RESTART_PAUSE,
                });
            self.state.send_replace(State::Down { cause, next_attempt });
            tokio::select! {
                () = sleep(pause.max(SHORTEST_PAUSE)) => {}
                () = async { self.wanted.notified().await; sleep_until(next_attempt).await } => {}
                () = self.stop.cancelled() => break,
            }
            self.state.send_replace(State::Connecting);
        }
        self.hub.watches.clear();
    }

    /// Connects, and serves until the link is lost.
    async fn attempt(&mut self) -> Ending {
        loop {
            let connection = match self.dial() {
                Ok(connection) => connection,
                Err(error) => return Ending::failed(&error, String::new()),
            };
            let Failure { error, instead } = match self.greet(&connection.channel).await {
                Ok(agreed) => return self.serve(connection, &agreed).await,
                Err(failure) => failure,
            };
            let detail = connection.close(Revision::LAST_LEGACY).await;
            match instead {
                Some(approach) if !self.stop.is_cancelled() => self.approach = approach,
                _ => {
                    // A legacy server may also hang on the probe, so the next attempt goes without.
                    let was_probe = self.approach == Approach::Probe;
                    self.approach = if was_probe { Approach::LegacyOnly } else { Approach::Probe };
                    return Ending::failed(&error, detail);
                }
            }
        }
    }

    fn dial(&self) -> Result<Connection, Error> {
        Ok(match &self.dialer {
            Dialer::Http(endpoint) => {
                let transport = Transport::Http(HttpSession::new(Arc::clone(endpoint)));
                Connection { channel: Channel::new(Arc::clone(&self.hub), transport), child: None }
            }
            Dialer::Command(program) => {
                let (channel, task) = stdio::start(&self.hub, program)?;
                Connection { channel, child: Some(task) }
            }
        })
    }

    async fn greet(&self, channel: &Arc<Channel>) -> Result<Agreed, Failure> {
        let limit = self.hub.options.connect_timeout;
        let error =
            match self.stop.run_until_cancelled(timeout(limit, shake_hands(channel, self.approach))).await {
                Some(Ok(outcome)) => return outcome,
                Some(Err(_)) => link::timed_out(limit),
                None => link::closed(),
            };
        Err(Failure { error, instead: None })
    }

    async fn serve(&self, connection: Connection, agreed: &Agreed) -> Ending {
        let began = Instant::now();
        let (settled, settling) = oneshot::channel();
        let announce = async {
            _ = timeout(FEED_WAIT, settling).await;
            self.state.send_modify(|state| {
                self.hub.begin_epoch();
                *state = State::Up(agreed.link.clone(), self.offer(agreed));
            });
            self.hub.announce_connected();
            tracing::info!(
                upstream = self.hub.options.name,
                "connected, speaking MCP {}",
                agreed.link.revision.name()
            );
        };
        tokio::select! {
            _ = async { tokio::join!(announce, feeds::follow(agreed, settled)) } => {}
            () = connection.channel.closed.cancelled() => {}
            () = self.stop.cancelled() => {}
        }
        let lasted = if connection.channel.proven.load(Ordering::Relaxed) { STABLE } else { began.elapsed() };
        let detail = connection.close(agreed.link.revision).await;
        Ending { cause: "the connection to the upstream was lost".into(), detail, lasted }
    }

    fn offer(&self, Agreed { link, capabilities }: &Agreed) -> Offer {
        let has = |name| capabilities.get(name).is_some_and(|declared| declared.is(remit_json::Type::Object));
        Offer {
            epoch: self.hub.epoch(),
            tools: has("tools"),
            prompts: has("prompts"),
            resources: has("resources"),
            subscribe: declares(capabilities, "resources", "subscribe"),
            // The first revision has completions but no capability for them.
            completions: has("completions") || link.revision == Revision::Nov2024,
        }
    }
}

impl Connection {
    /// Gives what the operator should know about the child's exit.
    async fn close(self, revision: Revision) -> String {
        // A session that failed by itself is gone or out of reach, and calls may still run in it.
        let ours_to_end = !self.channel.closed.is_cancelled();
        self.channel.closed.cancel();
        let link = self.channel.speaking(revision);
        if let Some(session) = link.http().filter(|_| ours_to_end) {
            session.end(&link).await;
        }
        match self.child {
            Some(task) => format!("; {}", task.await.unwrap_or_default()),
            None => String::new(),
        }
    }
}

impl Ending {
    fn failed(error: &Error, detail: String) -> Self {
        let (cause, detail) = match error {
            Error::Rpc(refusal) => {
                let words: String = refusal.message.chars().take(200).collect();
                (
                    format!("the upstream refused the handshake with error {}", refusal.code),
                    format!(": {}{detail}", printable(&words)),
                )
            }
            Error::Stale | Error::NotSent(_) | Error::Lost(_) => (error.to_string(), detail),
        };
        Self { cause, detail, lasted: Duration::ZERO }
    }
}
