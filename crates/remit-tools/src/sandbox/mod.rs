//! Runs a program within bounds, or not at all.
//!
//! `platform` is the one seam: it has an `Engine` that can `check` and `run`. Where there is no
//! sandbox, both refuse.

mod config;
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod platform;
mod server;

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use config::{Limits, SandboxConfig};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
pub use server::{Server, ServerSandboxConfig};
use tokio::sync::oneshot;

use crate::OwnFiles;
use crate::egress::Guard;
use crate::files::PathRules;

/// Each supervisor holds this until it has cleared up.
static AT_WORK: parking_lot::RwLock<()> = parking_lot::RwLock::new(());

/// Waits until the sandboxes whose calls were dropped have been cleared up. Call it before exiting,
/// or a protected path that a command made would stay.
pub fn wait_for_all() {
    drop(AT_WORK.try_write_for(Duration::from_secs(30)));
}

/// What a sandbox holds, whatever runs in it.
pub(crate) struct Plan {
    pub bubblewrap: Option<PathBuf>,
    pub read: Vec<PathBuf>,
    pub folders: Vec<Arc<PathRules>>,
    pub access: Access,
    pub git_history: bool,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
}

/// What a program may do to the plan's folders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// One program at a time, so that whatever protected path appears is its doing.
    WriteAlone,
    /// For a server, which runs while others work in the same folders.
    WriteShared,
}

pub(crate) struct Job {
    pub argv: Vec<String>,
    pub own: OwnFiles,
    /// Its only way to the network.
    pub guard: Option<Arc<Guard>>,
    /// A server has none, and no limit on CPU time either.
    pub timeout: Option<Duration>,
}

/// The program's ends of its pipes.
struct Ends {
    stdin: PipeReader,
    stdout: PipeWriter,
    stderr: PipeWriter,
}

/// The other ends of its standard output and standard error.
pub(crate) type Outputs = (PipeReader, PipeReader);

impl Ends {
    fn new() -> io::Result<(Self, PipeWriter, Outputs)> {
        let (input, output, errors) = (io::pipe()?, io::pipe()?, io::pipe()?);
        Ok((Self { stdin: input.0, stdout: output.1, stderr: errors.1 }, input.1, (output.0, errors.0)))
    }

    /// For a program with no input.
    fn captured() -> io::Result<(Self, Outputs)> {
        Self::new().map(|(ends, _, outputs)| (ends, outputs))
    }
}

enum Streams {
    Given(Ends),
    /// The engine supplies them, since a sandbox that it started earlier has its own.
    Captured(oneshot::Sender<Outputs>),
}

type Ending = BoxFuture<'static, Result<Ended, Failure>>;

/// Like [`Running`], for a program with no input.
pub(crate) struct Captured {
    /// They never come if it does not start.
    pub outputs: oneshot::Receiver<Outputs>,
    pub leash: PipeWriter,
    pub ended: Ending,
}

pub struct Running {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
    /// Dropping this kills every process in the sandbox.
    pub leash: PipeWriter,
    /// Ready once they are all gone.
    pub ended: BoxFuture<'static, Result<Ended, Failure>>,
}

pub struct Ended {
    /// As a shell gives it: 128 and the signal's number, if one ended it.
    pub code: i32,
    /// The limit that it was killed for passing.
    pub stopped: Option<String>,
    /// The protected and secret paths that it made, which have been renamed.
    pub set_aside: Vec<PathBuf>,
}

#[derive(Debug)]
pub enum Failure {
    /// The program did not run. This says why, and what to do about it.
    NotStarted(String),
    /// It did not run, since its turn did not come in time.
    Busy,
    /// It ran, and the sandbox could not be cleared up.
    Unfinished(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotStarted(why) => write!(out, "the sandbox cannot start: {why}"),
            Self::Busy => write!(out, "another command is still running in this workspace"),
            Self::Unfinished(why) => write!(out, "the sandbox did not end cleanly: {why}"),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::NotStarted(error.to_string())
    }
}

#[derive(Clone)]
pub(crate) struct Sandbox(Arc<platform::Engine>);

impl Sandbox {
    pub fn new(plan: Plan) -> Self {
        Self(Arc::new(platform::Engine::new(plan)))
    }

    /// Whether a program could start. After one success it costs nothing.
    pub fn check(&self, needs_network: bool) -> Result<(), Failure> {
        self.0.check(needs_network)
    }

    /// Clears up after a command that was running when Remit was killed.
    pub fn recover(&self) {
        self.0.recover();
    }

    pub fn start(&self, job: Job) -> io::Result<Running> {
        let (ends, stdin, (stdout, stderr)) = Ends::new()?;
        let (leash, ended) = self.supervise(job, Streams::Given(ends))?;
        Ok(Running { stdin, stdout, stderr, leash, ended })
    }

    pub fn capture(&self, job: Job) -> io::Result<Captured> {
        let (sender, outputs) = oneshot::channel();
        let (leash, ended) = self.supervise(job, Streams::Captured(sender))?;
        Ok(Captured { outputs, leash, ended })
    }

    fn supervise(&self, job: Job, streams: Streams) -> io::Result<(PipeWriter, Ending)> {
        let (engine, runtime) = (Arc::clone(&self.0), tokio::runtime::Handle::current());
        let ((sender, ended), leash) = (oneshot::channel(), io::pipe()?);
        // A thread of its own clears up even if the caller has gone. The kernel also ties the
        // sandbox's life to that of the thread which started it.
        std::thread::Builder::new().name("remit-sandbox".into()).spawn(move || {
            let (_entered, _at_work) = (runtime.enter(), AT_WORK.read());
            let ended = engine.run(&job, streams, &leash.0);
            drop(engine);
            _ = sender.send(ended);
        })?;
        let lost = |_| Err(Failure::Unfinished("its supervisor failed".into()));
        let ended = ended.map(move |ended| ended.unwrap_or_else(lost)).boxed();
        Ok((leash.1, ended))
    }
}
