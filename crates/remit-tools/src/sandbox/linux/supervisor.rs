//! Starts a sandbox, holds it to its limits, and sees every process in it gone.

use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions};
use serde::Deserialize;

use super::bridge::Bridge;
use super::bubblewrap::{Bubblewrap, Options};
use super::usage::Meter;
use crate::sandbox::{Ended, Failure, Job, Limits, Streams};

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

pub fn run(
    bubblewrap: &Bubblewrap,
    mut options: Options,
    job: &Job,
    limits: &Limits,
    streams: Streams,
    leash: &PipeReader,
) -> Result<Ended, Failure> {
    let ((info, info_end), (gate_end, mut gate)) = (io::pipe()?, io::pipe()?);
    // The sandbox holds the gate's other end too, or Remit's death would open it.
    let ends = [options.pass(info_end), options.pass(gate_end), options.pass(gate.try_clone()?)];
    for (option, end) in ["--info-fd", "--block-fd", "--sync-fd"].iter().zip(&ends) {
        options.add(&[option, end]);
    }
    let mut argv = job.argv.clone();
    let _bridge = job.guard.as_ref().map(|guard| Bridge::open(guard, &mut options, &mut argv)).transpose()?;
    let mut child = {
        let mut command = bubblewrap.command(options, &argv)?;
        command.stdin(streams.stdin).stdout(streams.stdout).stderr(streams.stderr).spawn()?
    };
    let watched = (|| {
        let (monitor, init) = (handle_of(&child)?, Init::from_report(&info)?);
        bubblewrap.as_owner(|| init.limit(limits, job.timeout.is_some()))?;
        gate.write_all(b"!")?;
        watch(&init, monitor.as_fd(), leash.as_fd(), job, limits)
    })();
    // Until it has reported, the first process is still in bubblewrap's group.
    _ = process::kill_process_group(Pid::from_child(&child), Signal::KILL);
    let status = child.wait().map_err(|error| Failure::Unfinished(error.to_string()))?;
    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
    Ok(Ended { code, stopped: watched?, set_aside: Vec::new() })
}

fn watch(
    init: &Init,
    monitor: BorrowedFd<'_>,
    leash: BorrowedFd<'_>,
    job: &Job,
    limits: &Limits,
) -> io::Result<Option<String>> {
    let (started, mut meter) = (Instant::now(), None);
    loop {
        match ready([monitor, leash], SAMPLE_EVERY) {
            Ok([true, _]) => return Ok(None),
            Ok([false, false]) => {}
            Ok([false, true]) | Err(_) => return Ok(Some("it was cancelled".into())),
        }
        meter = meter.or_else(|| Meter::open(init.pid));
        let late = job.timeout.filter(|timeout| started.elapsed() > *timeout);
        let excess = match &meter {
            Some(meter) => meter.excess(limits, job.timeout.is_some()),
            None => (started.elapsed() > SET_UP_WITHIN).then(|| "its use cannot be measured".into()),
        };
        if let Some(why) = late.map(|timeout| format!("it passed its time limit of {timeout:?}")).or(excess) {
            return Ok(Some(why));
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
