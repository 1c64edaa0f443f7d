//! A child process that cannot outlive Remit. This is the crate's only Unix-specific code.
//!
//! Each child runs in a process group of its own, led by a watchdog: a shell that waits on a pipe
//! which only Remit holds. However Remit ends, the pipe closes and the watchdog kills the group. As
//! it starts first and is reaped last, the child is never unwatched and the group's id never stale.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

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
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, SecretString)>,
    pub dir: PathBuf,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub struct Process {
    child: Child,
    watchdog: Child,
    group: Pid,
}

impl Process {
    pub fn spawn(program: &Program) -> io::Result<(Self, Pipes)> {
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

        let mut child = command(program)?.process_group(group.as_raw_nonzero().get()).spawn()?;
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((Self { child, watchdog, group }, Pipes { stdin, stdout, stderr }))
            }
            _ => Err(io::Error::other("it has no pipes")),
        }
    }

    /// Cancel safe.
    pub async fn exited(&mut self) {
        _ = self.child.wait().await;
    }

    /// Ends and reaps the child, and ends its descendants. Close its stdin first.
    pub async fn stop(mut self) -> io::Result<ExitStatus> {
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

fn command(Program { program, args, env, dir }: &Program) -> io::Result<Command> {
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
