//! The sandbox on Linux: bubblewrap's namespaces, a seccomp filter, and a supervisor outside them.

mod bridge;
mod bubblewrap;
mod history;
mod journal;
mod layout;
mod mounts;
mod seccomp;
mod spare;
mod supervisor;
mod survey;
mod turn;
mod usage;

use std::io::{PipeReader, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use self::bubblewrap::Bubblewrap;
use self::history::History;
use self::layout::Layout;
use self::spare::Spare;
use self::supervisor::{Gated, Launch};
use self::survey::Surveyor;
use self::turn::Turn;
use super::{Access, Ended, Ends, Failure, Job, Plan, Streams};
use crate::files::PathRules;

const NO_NAMESPACES: &str = "It needs bubblewrap 0.10 or later, and user namespaces. On Ubuntu, load AppArmor's \
    `bwrap-userns-restrict` profile, from the package `apparmor-profiles`. In a container, allow user namespaces \
    and an unmasked /proc";

pub(super) struct Engine {
    plan: Plan,
    /// Set once it has been seen to work.
    bubblewrap: OnceLock<Arc<Bubblewrap>>,
    spare: Mutex<Option<Spare>>,
    folders: Vec<Mutex<(Surveyor, History)>>,
}

impl Engine {
    pub fn new(plan: Plan) -> Self {
        let folders = plan.folders.iter().map(|rules| (Surveyor::new(rules), History::default()).into());
        Self { folders: folders.collect(), plan, bubblewrap: OnceLock::new(), spare: Mutex::default() }
    }

    pub fn check(&self, needs_network: bool) -> Result<(), Failure> {
        if needs_network && !Path::new(bridge::PERL).exists() {
            return Err(Failure::NotStarted(format!("`hosts` needs {}; install perl", bridge::PERL)));
        }
        self.bubblewrap().map(drop)
    }

    fn bubblewrap(&self) -> Result<&Arc<Bubblewrap>, Failure> {
        if let Some(working) = self.bubblewrap.get() {
            return Ok(working);
        }
        let found = Bubblewrap::find(&self.plan)?;
        let tried = found.errand(&mounts::system()?, &["/bin/sh", "-c", ":"], &[]);
        tried.map_err(|said| Failure::NotStarted(format!("{said}. {NO_NAMESPACES}")))?;
        Ok(self.bubblewrap.get_or_init(|| Arc::new(found)))
    }

    pub fn recover(&self) {
        self.written_alone().into_iter().for_each(Turn::recover);
    }

    fn written_alone(&self) -> Option<&Arc<PathRules>> {
        self.plan.folders.first().filter(|_| self.plan.access == Access::WriteAlone)
    }

    pub fn run(&self, job: &Job, streams: Streams, leash: &PipeReader) -> Result<Ended, Failure> {
        self.check(job.guard.is_some())?;
        let (plan, bubblewrap) = (&self.plan, self.bubblewrap()?);
        let turn = self.written_alone().map(|rules| Turn::take(rules, job, bubblewrap, leash)).transpose()?;
        let reserved = turn.as_ref().map_or(&[][..], |turn| &turn.reserved);

        let mut layout = mounts::system()?;
        mounts::scratch(&mut layout, plan);
        layout.gate();
        mounts::readable(&mut layout, plan, &job.own)?;
        let (mut before, mut stand_ins) = (None, Vec::new());
        for (rules, folder) in plan.folders.iter().zip(&self.folders) {
            let (surveyor, history) = &mut *folder.lock();
            let survey = surveyor.survey(&job.own)?;
            let views = if plan.git_history {
                Vec::new()
            } else {
                history.views(rules, &survey, &job.own, bubblewrap)?
            };
            mounts::folder(&mut layout, plan, rules.root(), &survey, &views, reserved)?;
            stand_ins.extend(views);
            before = before.or_else(|| Some(turn.as_ref()?.begin(&survey, job)));
        }
        mounts::seal(&mut layout, plan);

        let suits_spare = spare::suits(job, &plan.env);
        let spare = suits_spare.then(|| self.spare.lock().take()).flatten();
        let ended = self.launch(&layout, spare.as_ref(), job, streams, leash);
        let set_aside = match (turn, self.folders.first(), before) {
            (Some(turn), Some(folder), Some(before)) => turn.end(&mut folder.lock().0, &before),
            _ => Ok(Vec::new()),
        };
        if suits_spare && ended.is_ok() {
            *self.spare.lock() = Spare::start(Arc::clone(bubblewrap), layout, plan.limits);
        }
        // The cause could hold a name that the command chose, so only its kind is told.
        let unswept = |error: std::io::Error| {
            Failure::Unfinished(format!("a protected path that the command made remains: {}", error.kind()))
        };
        Ok(Ended { set_aside: set_aside.map_err(unswept)?, ..ended? })
    }

    fn launch(
        &self,
        layout: &Layout,
        spare: Option<&Spare>,
        job: &Job,
        streams: Streams,
        leash: &PipeReader,
    ) -> Result<Ended, Failure> {
        let limits = &self.plan.limits;
        let ends = match (spare.and_then(|spare| spare.take_if_same(layout)), streams) {
            (Some((gated, outputs)), Streams::Captured(reader)) => {
                _ = reader.send(outputs);
                return gated.run(&spare::script(&job.argv), job, limits, leash);
            }
            (None, Streams::Captured(reader)) => {
                let (ends, outputs) = Ends::captured()?;
                _ = reader.send(outputs);
                ends
            }
            (_, Streams::Given(ends)) => ends,
        };
        let (argv, guard, counts_cpu) = (job.argv.clone(), job.guard.as_ref(), job.timeout.is_some());
        let gated =
            Gated::start(self.bubblewrap()?, layout, Launch { argv, guard, limits, counts_cpu, ends })?;
        gated.run("", job, limits, leash)
    }
}

impl Bubblewrap {
    /// Runs a program of Remit's choosing, and gives its output or else its complaint.
    fn errand(&self, layout: &Layout, argv: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let attempt = || {
            let (mut output, mut errors) = (bubblewrap::in_memory(&[])?, bubblewrap::in_memory(&[])?);
            let mut command = self.command(layout.open(None)?.0, argv)?;
            command
                .stdin(bubblewrap::in_memory(input)?)
                .stdout(output.try_clone()?)
                .stderr(errors.try_clone()?);
            let succeeded = supervisor::finish_within(command.spawn()?, PATIENCE)?.success();
            let (mut said, file) = (Vec::new(), if succeeded { &mut output } else { &mut errors });
            std::io::Seek::rewind(file)?;
            file.read_to_end(&mut said)?;
            let complaint =
                |said: &[u8]| format!("bubblewrap failed: {}", String::from_utf8_lossy(said).trim());
            std::io::Result::Ok(if succeeded { Ok(said) } else { Err(complaint(&said)) })
        };
        attempt().map_err(|error| format!("cannot run bubblewrap: {error}"))?
    }
}
