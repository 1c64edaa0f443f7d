//! Starts a sandbox, holds it to its limits, and sees every process in it gone.

use std::io::{self, PipeReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions};
use serde::Deserialize;

use super::bridge::Bridge;
use super::bubblewrap::Bubblewrap;
use super::layout::{Identity, Layout};
use super::usage::Meter;
use crate::egress::Guard;
use crate::sandbox::{Ended, Ends, Failure, Job, Limits};

const SAMPLE_EVERY: Duration = Duration::from_millis(50);
/// For bubblewrap to make its mounts.
const SET_UP_WITHIN: Duration = Duration::from_secs(30);

/// The sandbox's first process. When it dies, the kernel kills the rest before it says so.
struct Init {
    pid: Pid,
    handle: OwnedFd,
}

impl Drop for Init {
    fn drop(&mut self) {
        _ = process::pidfd_send_signal(&self.handle, Signal::KILL);
        while matches!(ready([self.handle.as_fd()], SET_UP_WITHIN), Ok([false])) {}
        // Where Remit is a container's first process, this orphan is its to reap.
        _ = process::waitid(
            WaitId::PidFd(self.handle.as_fd()),
            WaitIdOptions::EXITED | WaitIdOptions::NOHANG,
        );
    }
}

/// Bubblewrap's own process, outside the namespaces.
struct Monitor {
    child: Child,
    /// Its id may then be another's.
    is_reaped: bool,
}

impl Monitor {
    fn end(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            // Until it has reported, the first process is still in bubblewrap's group.
            _ = process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.wait()
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        _ = self.end();
    }
}

pub struct Launch<'a> {
    pub argv: Vec<String>,
    pub guard: Option<&'a Arc<Guard>>,
    pub limits: &'a Limits,
    pub counts_cpu: bool,
    pub ends: Ends,
}

/// A sandbox that has its limits, and goes no further than its gate. Dropping it kills it.
pub struct Gated {
    init: Init,
    monitor: Monitor,
    /// Of the monitor.
    handle: OwnedFd,
    gate: UnixStream,
    _bridge: Option<Bridge>,
    pub sources: Vec<Identity>,
}

impl Gated {
    pub fn start(bubblewrap: &Bubblewrap, layout: &Layout, launch: Launch<'_>) -> io::Result<Self> {
        let Launch { mut argv, guard, limits, counts_cpu, ends } = launch;
        let ((info, info_end), (gate, mut gate_end)) = (io::pipe()?, UnixStream::pair()?);
        // This is never read. So if Remit dies, the socket is reset and not just ended, and bubblewrap gives up.
        gate_end.write_all(b"!")?;
        gate.set_write_timeout(Some(SET_UP_WITHIN))?;
        let (mut options, sources) = layout.open(Some(gate_end.into()))?;
        let info_end = options.pass(info_end);
        options.add(&[&"--info-fd", &info_end]);
        let bridge = guard.map(|guard| Bridge::open(guard, &mut options, &mut argv)).transpose()?;
        let monitor = {
            let mut command = bubblewrap.command(options, &argv)?;
            let child = command.stdin(ends.stdin).stdout(ends.stdout).stderr(ends.stderr).spawn()?;
            Monitor { child, is_reaped: false }
        };
        let (handle, init) = (handle_of(&monitor.child)?, Init::from_report(&info)?);
        bubblewrap.as_owner(|| init.limit(limits, counts_cpu))?;
        Ok(Self { init, monitor, handle, gate, _bridge: bridge, sources })
    }

    pub fn is_alive(&self) -> bool {
        matches!(ready([self.handle.as_fd(), self.init.handle.as_fd()], Duration::ZERO), Ok([false, false]))
    }

    /// Opens the gate, with `script` for the gate's file.
    pub fn run(
        mut self,
        script: &str,
        job: &Job,
        limits: &Limits,
        leash: &PipeReader,
    ) -> Result<Ended, Failure> {
        self.gate.write_all(script.as_bytes())?;
        self.gate.shutdown(Shutdown::Write)?;
        let stopped = watch(&self.init, self.handle.as_fd(), leash.as_fd(), job, limits);
        drop(self.init);
        let status = self.monitor.end().map_err(|error| Failure::Unfinished(error.to_string()))?;
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
        Ok(Ended { code, stopped, set_aside: Vec::new() })
    }
}

fn watch(
    init: &Init,
    monitor: BorrowedFd<'_>,
    leash: BorrowedFd<'_>,
    job: &Job,
    limits: &Limits,
) -> Option<String> {
    let (started, mut meter) = (Instant::now(), None);
    loop {
        match ready([monitor, leash], SAMPLE_EVERY) {
            Ok([true, _]) => return None,
            Ok([false, false]) => {}
            Ok([false, true]) | Err(_) => return Some("it was cancelled".into()),
        }
        meter = meter.or_else(|| Meter::open(init.pid));
        let late = job.timeout.filter(|timeout| started.elapsed() > *timeout);
        let excess = match &meter {
            Some(meter) => meter.excess(limits, job.timeout.is_some()),
            None => (started.elapsed() > SET_UP_WITHIN).then(|| "its use cannot be measured".into()),
        };
        if let Some(why) = late.map(|timeout| format!("it passed its time limit of {timeout:?}")).or(excess) {
            return Some(why);
        }
    }
}

impl Init {
    fn from_report(info: &PipeReader) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Report {
            #[serde(rename = "child-pid")]
            pid: i32,
        }
        let unreported = || io::Error::other("bubblewrap could not make its namespaces");
        let report =
            Report::deserialize(&mut serde_json::Deserializer::from_reader(io::BufReader::new(info)));
        let pid = report.ok().and_then(|report| Pid::from_raw(report.pid)).ok_or_else(unreported)?;
        Ok(Self { pid, handle: process::pidfd_open(pid, PidfdFlags::empty())? })
    }

    /// Set while it waits at the gate, so that the program inherits them.
    fn limit(&self, limits: &Limits, counts_cpu: bool) -> io::Result<()> {
        let bytes = |mib: std::num::NonZeroU32| u64::from(mib.get()) << 20;
        let all = [
            (Resource::Core, Some(0)),
            (Resource::Data, Some(bytes(limits.memory_mib))),
            (Resource::Fsize, Some(bytes(limits.file_mib))),
            // Each has a little to spare, so that the meter can name the limit.
            (Resource::Nproc, Some(u64::from(limits.processes.get()) + 1)),
            (Resource::Cpu, counts_cpu.then(|| limits.cpu.duration().as_secs() + 2)),
        ];
        for (resource, most) in all.into_iter().filter_map(|(resource, most)| Some((resource, most?))) {
            let most = Some(process::getrlimit(resource).maximum.map_or(most, |ours| ours.min(most)));
            process::prlimit(Some(self.pid), resource, Rlimit { current: most, maximum: most })?;
        }
        Ok(())
    }
}

fn handle_of(child: &Child) -> io::Result<OwnedFd> {
    Ok(process::pidfd_open(Pid::from_child(child), PidfdFlags::empty())?)
}

pub fn finish_within(mut child: Child, patience: Duration) -> io::Result<ExitStatus> {
    if !matches!(handle_of(&child).and_then(|handle| ready([handle.as_fd()], patience)), Ok([true])) {
        child.kill()?;
    }
    child.wait()
}

/// Waits until one is readable or closed, and says which are.
pub fn ready<const N: usize>(all: [BorrowedFd<'_>; N], patience: Duration) -> io::Result<[bool; N]> {
    let mut all = all.map(|one| PollFd::from_borrowed_fd(one, PollFlags::IN));
    let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut all, Some(&patience)))?;
    Ok(all.map(|one| !one.revents().is_empty()))
}
