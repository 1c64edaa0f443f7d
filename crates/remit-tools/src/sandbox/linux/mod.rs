//! The sandbox on Linux: bubblewrap's namespaces, a seccomp filter, and a supervisor outside them.

mod bridge;
mod bubblewrap;
mod history;
mod mounts;
mod seccomp;
mod supervisor;
mod survey;
mod turn;
mod usage;

use std::io::{PipeReader, Read};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;

use self::bubblewrap::{Bubblewrap, Options};
use self::history::History;
use self::survey::Surveyor;
use self::turn::Turn;
use super::{Access, Ended, Failure, Job, Plan, Streams};

const NO_NAMESPACES: &str = "It needs bubblewrap 0.10 or later, and user namespaces. On Ubuntu, load AppArmor's \
    `bwrap-userns-restrict` profile, from the package `apparmor-profiles`. In a container, allow user namespaces \
    and an unmasked /proc";

pub(super) struct Engine {
    plan: Plan,
    /// Set once it has been seen to work.
    bubblewrap: OnceLock<Bubblewrap>,
    folders: Vec<Mutex<(Surveyor, History)>>,
}

impl Engine {
    pub fn new(plan: Plan) -> Self {
        let folders = plan.folders.iter().map(|rules| (Surveyor::new(rules), History::default()).into());
        Self { folders: folders.collect(), plan, bubblewrap: OnceLock::new() }
    }

    pub fn check(&self, needs_network: bool) -> Result<(), Failure> {
        if needs_network && !Path::new(bridge::PERL).exists() {
            return Err(Failure::NotStarted(format!("`hosts` needs {}; install perl", bridge::PERL)));
        }
        self.bubblewrap().map(drop)
    }

    fn bubblewrap(&self) -> Result<&Bubblewrap, Failure> {
        if let Some(working) = self.bubblewrap.get() {
            return Ok(working);
        }
        let found = Bubblewrap::find(&self.plan)?;
        let tried = found.errand(mounts::system()?, &["/bin/sh", "-c", ":"], &[]);
        tried.map_err(|said| Failure::NotStarted(format!("{said}. {NO_NAMESPACES}")))?;
        Ok(self.bubblewrap.get_or_init(|| found))
    }

    pub fn run(&self, job: &Job, streams: Streams, leash: &PipeReader) -> Result<Ended, Failure> {
        self.check(job.guard.is_some())?;
        let (plan, bubblewrap) = (&self.plan, self.bubblewrap()?);
        let alone = plan.folders.first().filter(|_| plan.access == Access::WriteAlone);
        let turn = alone.map(|rules| Turn::take(rules, job, bubblewrap, leash)).transpose()?;

        let reserved = turn.as_ref().map_or(&[][..], |turn| &turn.reserved);

        let mut options = mounts::system()?;
        mounts::scratch(&mut options, plan);
        mounts::readable(&mut options, plan, &job.own)?;
        let (mut surveys, mut stand_ins) = (Vec::new(), Vec::new());
        for (rules, folder) in plan.folders.iter().zip(&self.folders) {
            let (surveyor, history) = &mut *folder.lock();
            let survey = surveyor.survey(&job.own);
            let views = if plan.git_history {
                Vec::new()
            } else {
                history.views(rules, &survey, &job.own, bubblewrap)?
            };
            mounts::folder(&mut options, plan, rules.root(), &survey, &views, reserved)?;
            stand_ins.extend(views);
            surveys.push(survey);
        }
        mounts::seal(&mut options, plan);

        let ended = supervisor::run(bubblewrap, options, job, &plan.limits, streams, leash);
        let set_aside = match (turn, self.folders.first(), surveys.first()) {
            (Some(turn), Some(folder), Some(before)) => turn.end(&mut folder.lock().0, before, &job.own),
            _ => Ok(Vec::new()),
        };
        // The cause could hold a name that the command chose, so only its kind is told.
        let unswept = |error: std::io::Error| {
            Failure::Unfinished(format!("a protected path that the command made remains: {}", error.kind()))
        };
        Ok(Ended { set_aside: set_aside.map_err(unswept)?, ..ended? })
    }
}

impl Bubblewrap {
    /// Runs a program of Remit's choosing, and gives its output or else its complaint.
    fn errand(&self, options: Options, argv: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let attempt = || {
            let (mut output, mut errors) = (bubblewrap::in_memory(&[])?, bubblewrap::in_memory(&[])?);
            let mut command = self.command(options, argv)?;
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
