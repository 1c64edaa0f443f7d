//! A sandbox that is started before its command is known, and used once.
//!
//! It makes its namespaces and mounts the system, and then waits at its gate. It has mounted nothing of
//! the workspace. The next command surveys the workspace as any other does, and takes the spare only if
//! it would have started the very same sandbox.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};

use super::bubblewrap::Bubblewrap;
use super::layout::{GATE_FILE, Layout};
use super::supervisor::{Gated, Launch};
use crate::sandbox::{AT_WORK, Ends, Job, Limits, Outputs};

/// The last command's result goes out first. A command that follows sooner would gain nothing.
const STARTS_AFTER: Duration = Duration::from_millis(10);
const KEPT_FOR: Duration = Duration::from_secs(120);
/// A shell would change these variables, or act on them. A name that starts with one counts too.
const SHELLS_OWN: [&str; 14] = [
    "_",
    "BASH",
    "EUID",
    "IFS",
    "LINENO",
    "OLDPWD",
    "OPT",
    "PPID",
    "PS",
    "RANDOM",
    "SECONDS",
    "SHELLOPTS",
    "SHLVL",
    "UID",
];

pub struct Spare {
    state: Arc<Mutex<State>>,
    /// The kernel ties a sandbox's life to the thread that started it, which lives as long as this.
    _keeper: mpsc::Sender<()>,
}

enum State {
    Wanted,
    Ready(Box<Ready>),
    Gone,
}

struct Ready {
    layout: Layout,
    gated: Gated,
    outputs: Outputs,
    /// Tells of any mount or unmount since it was opened.
    mounts: File,
}

impl Spare {
    /// Returns at once. If anything fails, the next command starts a sandbox of its own.
    pub fn start(bubblewrap: Arc<Bubblewrap>, layout: Layout, limits: Limits) -> Option<Self> {
        let (state, (keeper, dropped)) = (Arc::new(Mutex::new(State::Wanted)), mpsc::channel());
        let spare = Self { state: Arc::clone(&state), _keeper: keeper };
        let outlasts = move |time| dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let keep = move || {
            if outlasts(STARTS_AFTER) {
                let (_at_work, mut state) = (AT_WORK.read(), state.lock());
                if matches!(*state, State::Wanted) {
                    let ready = Ready::start(&bubblewrap, layout, &limits);
                    *state = ready.map_or(State::Gone, |ready| State::Ready(ready.into()));
                }
            }
            // If a command has taken it, this thread must last until that command ends.
            while outlasts(KEPT_FOR) && take(&state).is_none() {}
        };
        std::thread::Builder::new().name("remit-spare".into()).spawn(keep).ok().map(|_| spare)
    }

    /// Keep `self` until the sandbox has ended.
    pub fn take_if_same(&self, layout: &Layout) -> Option<(Gated, Outputs)> {
        let ready = take(&self.state)?;
        let mut mounts = [PollFd::new(&ready.mounts, PollFlags::PRI)];
        let is_same = ready.layout == *layout
            && layout.sources().is_ok_and(|sources| sources == ready.gated.sources)
            && rustix::event::poll(&mut mounts, Some(&Timespec::default())) == Ok(0)
            && ready.gated.is_alive();
        is_same.then_some((ready.gated, ready.outputs))
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        drop(take(&self.state));
    }
}

fn take(state: &Mutex<State>) -> Option<Box<Ready>> {
    match std::mem::replace(&mut *state.lock(), State::Gone) {
        State::Ready(ready) => Some(ready),
        State::Wanted | State::Gone => None,
    }
}

impl Ready {
    fn start(bubblewrap: &Bubblewrap, layout: Layout, limits: &Limits) -> io::Result<Self> {
        let (mounts, (ends, outputs)) = (File::open("/proc/self/mountinfo")?, Ends::captured()?);
        let argv = ["/bin/sh", GATE_FILE].map(str::to_owned).into();
        let gated =
            Gated::start(bubblewrap, &layout, Launch { argv, guard: None, limits, counts_cpu: true, ends })?;
        Ok(Self { layout, gated, outputs, mounts })
    }
}

/// Whether a spare's shell would start this job just as bubblewrap does.
pub fn suits(job: &Job, env: &BTreeMap<String, String>) -> bool {
    let is_kept = |name: &String| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !SHELLS_OWN.iter().any(|own| name.starts_with(own))
    };
    job.guard.is_none()
        && job.timeout.is_some()
        && job.argv.first().is_some_and(|program| !program.starts_with('-'))
        && env.keys().all(is_kept)
}

/// What a spare's shell reads, to become the program. Within single quotes only a quote has a meaning.
pub fn script(argv: &[String]) -> String {
    let words = argv.iter().map(|word| format!(" '{}'", word.replace('\'', r"'\''")));
    // The trap gives bubblewrap's status for a program that cannot be run. The braces make a script
    // that was cut short a syntax error.
    format!("{{ trap 'exit 1' EXIT; exec{}; }}\n", String::from_iter(words))
}
