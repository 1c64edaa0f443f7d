//! What all the processes in a sandbox use together. The kernel's own limits bind each one alone,
//! and its limit on their number does not bind root.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{Dir, Mode, OFlags};
use rustix::process::Pid;

use crate::sandbox::Limits;

/// Of the times in `/proc`, on every architecture that has a sandbox.
const MILLIS_PER_TICK: u64 = 10;

/// The sandbox's own `/proc`, which lists its processes and no others.
pub struct Meter(OwnedFd);

impl Meter {
    /// `None` until bubblewrap has changed its root.
    pub fn open(init: Pid) -> Option<Self> {
        let inner = File::open(format!("/proc/{}/root/proc", init.as_raw_nonzero())).ok()?;
        (inner.metadata().ok()?.dev() != std::fs::metadata("/proc").ok()?.dev()).then(|| Self(inner.into()))
    }

    /// The limit that has been passed, if any has.
    pub fn excess(&self, limits: &Limits, counts_cpu: bool) -> Option<String> {
        let Ok(processes) = Dir::read_from(&self.0) else { return Some("its use cannot be measured".into()) };
        let (mut threads, mut kib, mut ticks) = (0, 0, 0);
        for entry in processes.flatten() {
            let Some(pid) = entry.file_name().to_str().ok().and_then(|name| name.parse::<u32>().ok()) else {
                continue;
            };
            // The name comes first, in brackets, and may hold anything.
            let stat = self.read(&format!("{pid}/stat"));
            let fields = || stat.rsplit(')').next().unwrap_or_default().split_whitespace();
            let number = |field: &str| field.parse::<u64>().unwrap_or(0);
            ticks += fields().skip(11).take(4).map(number).sum::<u64>();
            threads += fields().nth(17).map_or(0, number);
            kib += self.resident_kib(pid);
            if threads > limits.processes.get().into() {
                return Some(format!("it passed its limit of {} processes", limits.processes));
            }
        }
        if kib >> 10 > limits.memory_mib.get().into() {
            return Some(format!("it passed its limit of {} MiB of memory", limits.memory_mib));
        }
        (counts_cpu && ticks * MILLIS_PER_TICK > limits.cpu.millis().unsigned_abs())
            .then(|| format!("it passed its limit of {} of CPU time", limits.cpu))
    }

    fn resident_kib(&self, pid: u32) -> u64 {
        let of = |status: String| {
            let sizes = status.lines().filter_map(|line| {
                let size = line.strip_prefix("RssAnon:").or_else(|| line.strip_prefix("RssShmem:"))?;
                size.split_whitespace().next()?.parse::<u64>().ok()
            });
            sizes.reduce(|sum, size| sum + size)
        };
        // Once a process's first thread has exited, only its other threads show its memory.
        let of_any_thread = || {
            let threads = Dir::new(self.at(&format!("{pid}/task"))?).ok()?;
            let status = |thread: &str| of(self.read(&format!("{pid}/task/{thread}/status")));
            threads.flatten().find_map(|thread| status(thread.file_name().to_str().ok()?))
        };
        of(self.read(&format!("{pid}/status"))).or_else(of_any_thread).unwrap_or(0)
    }

    fn at(&self, path: &str) -> Option<OwnedFd> {
        rustix::fs::openat(&self.0, path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()
    }

    /// Empty if the process has gone.
    fn read(&self, path: &str) -> String {
        let mut bytes = Vec::new();
        _ = self.at(path).map(|file| File::from(file).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
