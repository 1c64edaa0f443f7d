//! The gateway that stays between one hook and the next.
//!
//! It leaves when it is idle, when a file of its configuration changes, and when its socket is removed.

use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use remit_gateway::hooks::HookDoor;
use remit_gateway::{Config, Gateway};
use remit_scrub::{Masking, Scrubber};
use remit_tools::files::{Stamp, stamp};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use super::settings::{exec_words, text_of};
use super::socket::{Address, COMMAND, MOST_EVENT_BYTES, TAKEN, reply};
use super::{Agent, dialects};
use crate::commands::exec::Job;

const IDLE_AFTER: Duration = Duration::from_secs(600);
/// A client has its whole request before it connects.
const REQUEST_WITHIN: Duration = Duration::from_secs(60);
/// More than a tick of any file system's clock that has fractions of a second.
const TICK: Duration = Duration::from_millis(20);

type Stamps = Vec<(PathBuf, Option<(Stamp, u64)>)>;

struct Resident {
    gateway: Gateway,
    door: HookDoor,
    config: PathBuf,
    files: Stamps,
}

/// The socket's name, for as long as it is this process's.
struct Lease {
    path: PathBuf,
    inode: Option<u64>,
}

pub async fn serve(address: Address) -> anyhow::Result<()> {
    // The agent's terminal, and the signals that end its hooks, must not reach it.
    let _ = rustix::process::setsid();
    let mut terminate = signal(SignalKind::terminate())?;
    let listener = std::os::unix::net::UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let name = listener.local_addr().context("only a hook starts this")?;
    let lease = Lease::of(name.as_pathname().context("only a hook starts this")?);
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    let resident = match Resident::start(&address).await {
        Ok(resident) => Arc::new(resident),
        Err(error) => return explain(&listener, lease, error).await,
    };
    let (mut exchanges, mut last_used) = (JoinSet::new(), Instant::now());
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                // It leaves in good order, and the next hook starts another.
                let Ok((stream, _)) = accepted else { break };
                if !resident.is_current() {
                    // The name goes first, so that the hook's next try starts another.
                    lease.give_up();
                    break;
                }
                last_used = Instant::now();
                exchanges.spawn(Arc::clone(&resident).exchange(stream));
            }
            Some(_) = exchanges.join_next() => last_used = Instant::now(),
            _ = terminate.recv() => break exchanges.abort_all(),
            () = tokio::time::sleep(Duration::from_secs(1)) => {
                let is_idle = exchanges.is_empty() && last_used.elapsed() > IDLE_AFTER;
                if !lease.is_held() || is_idle && !resident.door.awaits_answers() {
                    break;
                }
            }
        }
    }
    lease.give_up();
    while let Ok(Ok(_turned_away)) = tokio::time::timeout(TICK, listener.accept()).await {}
    while exchanges.join_next().await.is_some() {}
    Ok(resident.gateway.shutdown().await?)
}

/// Tells the hooks that wait why there is no gateway. The next one tries afresh.
async fn explain(listener: &UnixListener, lease: Lease, error: anyhow::Error) -> anyhow::Result<()> {
    lease.give_up();
    let why = Err(anyhow::anyhow!("it cannot start. Tell the user to run `remit check`: {error:#}"));
    while let Ok(Ok((mut stream, _))) = tokio::time::timeout(TICK, listener.accept()).await {
        if receive(&mut stream).await.is_ok() {
            let _ = send(&mut stream, &why).await;
        }
    }
    Err(error)
}

/// The name at the head of a request, and the rest.
async fn receive(stream: &mut UnixStream) -> anyhow::Result<(String, Vec<u8>)> {
    ensure!(stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw(), "it is another user's");
    let mut reader = BufReader::new(stream);
    let reading = async {
        let length = reader.read_u64().await?;
        ensure!(length <= MOST_EVENT_BYTES + 64, "it is too long");
        let (mut request, mut name, mut body) = (reader.take(length), String::new(), Vec::new());
        request.read_line(&mut name).await?;
        request.read_to_end(&mut body).await?;
        Ok((name.trim_end().to_owned(), body))
    };
    tokio::time::timeout(REQUEST_WITHIN, reading).await?
}

async fn send(stream: &mut UnixStream, answer: &anyhow::Result<String>) -> anyhow::Result<()> {
    let bytes = match answer {
        Ok(text) => reply(Ok(text)),
        // An error can quote a file.
        Err(error) => reply(Err(&Scrubber::of_process().text(&format!("{error:#}"), Masking::SECRETS))),
    };
    Ok(stream.write_all(&bytes).await?)
}

impl Resident {
    async fn start(address: &Address) -> anyhow::Result<Self> {
        let (config, files) = load(&address.config).await?;
        let gateway = Gateway::builder(config.without_servers()).start(&address.data_dir).await?;
        let exec = exec_words(&address.program, &address.config, &address.data_dir)?;
        let approvals = shlex::try_join(["remit", "approvals", "--data-dir", text_of(&address.data_dir)?])?;
        let door = HookDoor::new(gateway.clone(), exec, approvals)?;
        Ok(Self { gateway, door, config: address.config.clone(), files })
    }

    fn is_current(&self) -> bool {
        self.files.iter().all(|(path, then)| stamp_of(path) == *then)
    }

    async fn exchange(self: Arc<Self>, mut stream: UnixStream) -> anyhow::Result<()> {
        let (name, body) = receive(&mut stream).await?;
        if name != COMMAND {
            return send(&mut stream, &self.answer(&name, &body).await).await;
        }
        let job: Job = serde_json::from_slice(&body)?;
        stream.write_all(&[TAKEN]).await?;
        let ended = tokio::select! {
            ended = job.run(&self.gateway) => ended,
            _left = stream.read_u8() => return Ok(()),
        };
        send(&mut stream, &ended.and_then(|ended| Ok(serde_json::to_string(&ended)?))).await
    }

    async fn answer(&self, agent: &str, event: &[u8]) -> anyhow::Result<String> {
        let agent = Agent::from_str(agent, false).map_err(anyhow::Error::msg)?;
        let event = dialects::parse(event)?;
        let heard = agent.read(event.node(), &self.config).context("the event is not as expected")?;
        Ok(agent.write(event.node(), self.door.hear(&heard).await?))
    }
}

/// Loads again if a file was written so lately that its stamp may not be that of what was read.
async fn load(path: &Path) -> anyhow::Result<(Config, Stamps)> {
    loop {
        let began = SystemTime::now();
        let config = Config::load(path)?;
        let files = Vec::from_iter(config.files().into_iter().map(|file| (file.clone(), stamp_of(&file))));
        let lately = began - TICK..=SystemTime::now();
        let is_fresh =
            |file: &Path| file.metadata().and_then(|it| it.modified()).is_ok_and(|at| lately.contains(&at));
        if !files.iter().any(|(file, _)| is_fresh(file)) {
            return Ok((config, files));
        }
        tokio::time::sleep(TICK).await;
    }
}

/// With the size, for file systems whose clocks count only whole seconds.
fn stamp_of(path: &Path) -> Option<(Stamp, u64)> {
    path.metadata().ok().map(|found| (stamp(&found), found.len()))
}

impl Lease {
    fn of(path: &Path) -> Self {
        Self { path: path.to_owned(), inode: path.metadata().ok().map(|found| found.ino()) }
    }

    fn is_held(&self) -> bool {
        self.inode.is_some() && Self::of(&self.path).inode == self.inode
    }

    fn give_up(&self) {
        if self.is_held() {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
