//! A child process that cannot outlive Remit. This is the crate's only Unix-specific code.
//!
//! Each child runs in a process group of its own, led by a watchdog: a shell that waits on a pipe
//! which only Remit holds. However Remit ends, the pipe closes and the watchdog kills the group. As
//! it starts first and is reaped last, the child is never unwatched and the group's id never stale.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::{ExposeSecret, SecretString};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

/// What a child inherits of Remit's environment, unless its configuration sets the variable.
pub const INHERITED_ENV: &[&str] =
    &["PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR"];

const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// How long a child has to exit once its stdin is closed, and again once it is sent SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

pub struct Program {
    pub start: Start,
    pub env: Vec<(String, SecretString)>,
}

pub enum Start {
    Command { program: String, args: Vec<String>, dir: PathBuf },
    Launch(Launch),
}

/// Starts a child anew each time. It answers for the child not outliving Remit.
pub type Launch = Arc<dyn Fn() -> io::Result<Launched> + Send + Sync>;

pub struct Launched {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
    /// Dropping this must end the child and its descendants.
    pub leash: Box<dyn Send>,
    /// Says how it ended, for the operator's log.
    pub ended: BoxFuture<'static, String>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub enum Process {
    Watched(Box<Watched>),
    Launched { leash: Box<dyn Send>, ended: Shared<BoxFuture<'static, String>> },
}

impl Process {
    pub fn spawn(Program { start, env }: &Program) -> io::Result<(Self, Pipes)> {
        match start {
            Start::Command { program, args, dir } => {
                let (watched, pipes) = Watched::spawn(command(program, args, env, dir)?)?;
                Ok((Self::Watched(Box::new(watched)), pipes))
            }
            Start::Launch(launch) => {
                let Launched { stdin, stdout, stderr, leash, ended } = launch()?;
                let pipes = Pipes {
                    stdin: ChildStdin::from_std(OwnedFd::from(stdin).into())?,
                    stdout: ChildStdout::from_std(OwnedFd::from(stdout).into())?,
                    stderr: ChildStderr::from_std(OwnedFd::from(stderr).into())?,
                };
                Ok((Self::Launched { leash, ended: ended.shared() }, pipes))
            }
        }
    }

    /// Cancel safe.
    pub async fn exited(&mut self) {
        match self {
            Self::Watched(watched) => watched.exited().await,
            Self::Launched { ended, .. } => _ = ended.clone().await,
        }
    }

    /// Ends the child and its descendants, and says how it ended. Close its stdin first.
    pub async fn stop(self) -> String {
        match self {
            Self::Watched(watched) => {
                watched.stop().await.map_or_else(|error| error.to_string(), |status| status.to_string())
            }
            Self::Launched { leash, ended } => {
                _ = timeout(GRACE, ended.clone()).await;
                drop(leash);
                ended.await
            }
        }
    }
}

pub struct Watched {
    child: Child,
    watchdog: Child,
    group: Pid,
}

impl Watched {
    fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "remit-watchdog"])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| io::Error::other(format!("its watchdog needs /bin/sh: {error}")))?;
        let group = watchdog.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let group = group.ok_or_else(|| io::Error::other("its watchdog has no process id"))?;

        let mut child = command.process_group(group.as_raw_nonzero().get()).spawn()?;
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((Self { child, watchdog, group }, Pipes { stdin, stdout, stderr }))
            }
            _ => Err(io::Error::other("it has no pipes")),
        }
    }

    async fn exited(&mut self) {
        _ = self.child.wait().await;
    }

    async fn stop(mut self) -> io::Result<ExitStatus> {
        if timeout(GRACE, self.exited()).await.is_err() {
            _ = kill_process_group(self.group, Signal::TERM);
            _ = timeout(GRACE, self.exited()).await;
        }
        _ = kill_process_group(self.group, Signal::KILL);
        // In case it has left the group.
        _ = self.child.start_kill();
        _ = self.watchdog.wait().await;
        self.child.wait().await
    }
}

fn command(
    program: &str,
    args: &[String],
    env: &[(String, SecretString)],
    dir: &Path,
) -> io::Result<Command> {
    let dir = std::path::absolute(dir.join("."))?;
    // Platforms differ on whether a relative program is found before or after the change of directory.
    let mut command = Command::new(if program.contains('/') { dir.join(program) } else { program.into() });
    command
        .args(args)
        .current_dir(dir)
        .env_clear()
        .envs(INHERITED_ENV.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .envs(env.iter().map(|(name, value)| (name, value.expose_secret())))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    Ok(command)
}
