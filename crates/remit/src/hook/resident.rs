//! The gateway that stays between one hook and the next.
//!
//! It leaves when it is idle, when a file of its configuration changes, and when its socket is removed.

use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use clap::ValueEnum;
use remit_gateway::hooks::HookDoor;
use remit_gateway::{Config, Gateway};
use remit_scrub::{Masking, Scrubber};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use super::socket::{Address, MOST_EVENT_BYTES, reply, stamp};
use super::{Agent, dialects};

const IDLE_AFTER: Duration = Duration::from_secs(600);
/// Longer than any hook waits.
const LONGEST_EXCHANGE: Duration = Duration::from_secs(120);
/// More than a tick of any file system's clock that has fractions of a second.
const TICK: Duration = Duration::from_millis(20);

struct Resident {
    gateway: Gateway,
    door: HookDoor,
    config: PathBuf,
    files: Vec<(PathBuf, Option<[i128; 4]>)>,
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
                let (stream, _) = accepted?;
                if !resident.is_current() {
                    // The name goes first, so that the hook's next try starts another.
                    lease.give_up();
                    break;
                }
                last_used = Instant::now();
                let resident = Arc::clone(&resident);
                let answering = exchange(stream, async move |request| resident.answer(request).await);
                exchanges.spawn(tokio::time::timeout(LONGEST_EXCHANGE, answering));
            }
            Some(_) = exchanges.join_next() => {}
            _ = terminate.recv() => break,
            () = tokio::time::sleep(Duration::from_secs(1)) => {
                if !lease.is_held() || last_used.elapsed() > IDLE_AFTER && !resident.door.awaits_answers() {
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
    while let Ok(Ok((stream, _))) = tokio::time::timeout(TICK, listener.accept()).await {
        let why = anyhow::anyhow!("it cannot start. Tell the user to run `remit check`: {error:#}");
        let _ = tokio::time::timeout(LONGEST_EXCHANGE, exchange(stream, async |_| Err(why))).await;
    }
    Err(error)
}

async fn exchange<F: Future<Output = anyhow::Result<String>>>(
    mut stream: UnixStream,
    answer: impl FnOnce(Vec<u8>) -> F,
) -> std::io::Result<()> {
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let mut request = Vec::with_capacity(4096);
    (&mut stream).take(MOST_EVENT_BYTES + 64).read_to_end(&mut request).await?;
    // An error can quote a file.
    let masked = |error| Scrubber::of_process().text(&format!("{error:#}"), Masking::SECRETS).into_owned();
    let answer = answer(request).await.map_err(masked);
    stream.write_all(&reply(answer.as_deref().map_err(String::as_str))).await
}

impl Resident {
    async fn start(address: &Address) -> anyhow::Result<Self> {
        let (config, files) = load(&address.config).await?;
        let gateway = Gateway::builder(config.without_servers()).start(&address.data_dir).await?;
        let [program, config, data_dir] = [&address.program, &address.config, &address.data_dir]
            .map(|path| path.to_str().with_context(|| format!("{path:?} is not UTF-8")));
        let (program, config, data_dir) = (program?, config?, data_dir?);
        let exec = [program, "exec", "--config", config, "--data-dir", data_dir].map(str::to_owned);
        let approvals = shlex::try_join(["remit", "approvals", "--data-dir", data_dir])?;
        let door = HookDoor::new(gateway.clone(), exec.into(), approvals)?;
        Ok(Self { gateway, door, config: address.config.clone(), files })
    }

    fn is_current(&self) -> bool {
        self.files.iter().all(|(path, then)| stamp_of(path) == *then)
    }

    async fn answer(&self, request: Vec<u8>) -> anyhow::Result<String> {
        let mut parts = request.splitn(2, |byte| *byte == b'\n');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
        let agent = Agent::from_str(&name, false).map_err(anyhow::Error::msg)?;
        let event = dialects::parse(parts.next().unwrap_or_default())?;
        let heard = agent.read(event.node(), &self.config).context("the event is not as expected")?;
        Ok(agent.write(event.node(), self.door.hear(&heard).await?))
    }
}

/// Loads again if a file was written so lately that its stamp may not be that of what was read.
async fn load(path: &Path) -> anyhow::Result<(Config, Vec<(PathBuf, Option<[i128; 4]>)>)> {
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

fn stamp_of(path: &Path) -> Option<[i128; 4]> {
    path.metadata().ok().as_ref().map(stamp)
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
