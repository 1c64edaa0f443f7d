//! One command's turn at a workspace, and the guard on protected paths that do not exist yet.
//!
//! A mount needs something to stand on. So the folders that editors and agents watch are made for
//! the turn, and masked like any other. Any other protected path that appears is renamed at its end.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::bubblewrap::Bubblewrap;
use super::journal::{Before, Journal};
use super::supervisor::ready;
use super::survey::{DEEPEST, Survey, Surveyor};
use crate::OwnFiles;
use crate::files::{Class, PathRules};
use crate::sandbox::{Failure, Job};

const RESERVED: [&str; 7] = [".git", ".github", ".claude", ".codex", ".cursor", ".gemini", ".vscode"];

pub struct Turn<'a> {
    root: &'a Path,
    /// The folders that were made for this turn.
    pub reserved: Vec<PathBuf>,
    lock: File,
    journal: Option<Journal>,
}

impl<'a> Turn<'a> {
    pub fn take(
        rules: &'a Arc<PathRules>,
        job: &Job,
        bubblewrap: &Bubblewrap,
        leash: &PipeReader,
    ) -> Result<Self, Failure> {
        let (root, since) = (rules.root(), Instant::now());
        let lock = File::open(root)?;
        while let Err(error) = lock.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(error.into());
            }
            let [abandoned] = ready([leash.as_fd()], Duration::from_millis(5))?;
            if abandoned || job.timeout.is_some_and(|timeout| since.elapsed() > timeout) {
                return Err(Failure::Busy);
            }
        }
        let mut turn = Self::after_recovery(rules, lock, &job.own);
        for name in RESERVED.iter().filter(|name| rules.class(Path::new(name), &job.own) != Class::Ordinary) {
            // If it cannot be made now, a command that later makes it still meets the sweep.
            let path = root.join(name);
            if DirBuilder::new().mode(0o755).create(&path).is_ok() {
                turn.reserved.push(path.clone());
                bubblewrap.hand_over(&path)?;
            }
        }
        Ok(turn)
    }

    /// Ends the turn of a Remit that was killed, unless a command is running.
    pub fn recover(rules: &'a Arc<PathRules>) {
        if let Some(lock) = File::open(rules.root()).ok().filter(|lock| lock.try_lock().is_ok()) {
            drop(Self::after_recovery(rules, lock, &OwnFiles::default()));
        }
    }

    fn after_recovery(rules: &'a Arc<PathRules>, lock: File, own: &OwnFiles) -> Self {
        let root = rules.root();
        let journal = Journal::of(root).inspect_err(unrecorded).ok();
        let turn = Self { root, reserved: Vec::new(), lock, journal };
        if let Some((before, span, reserved)) = turn.journal.as_ref().and_then(Journal::read) {
            reserved.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
            let is_theirs = |path: &Path| {
                span.explains(root, path) && !own.paths().any(|own| root.join(path).starts_with(own))
            };
            let mut surveyor = Surveyor::new(rules);
            // Where Git's configuration cannot be read, the built-in lists still hold.
            _ = surveyor.survey(own);
            match turn.sweep(&mut surveyor, &before, is_theirs) {
                Ok(set_aside) if set_aside.is_empty() => {}
                Ok(set_aside) => tracing::warn!("renamed what an interrupted command made: {set_aside:?}"),
                Err(error) => {
                    tracing::error!("a protected path that an interrupted command made remains: {error}")
                }
            }
        }
        turn
    }

    /// Call it before the command starts.
    pub fn begin(&self, survey: &Survey, job: &Job) -> Before {
        let (before, timeout) = (Before::of(survey), job.timeout.unwrap_or(Duration::MAX));
        if let Some(journal) = &self.journal {
            _ = journal.write(&before, &self.reserved, timeout).inspect_err(unrecorded);
        }
        before
    }

    /// Call it once every process is gone. Gives the paths that were set aside.
    pub fn end(self, surveyor: &mut Surveyor, before: &Before) -> io::Result<Vec<PathBuf>> {
        self.sweep(surveyor, before, |_| true)
    }

    fn sweep(
        &self,
        surveyor: &mut Surveyor,
        before: &Before,
        is_theirs: impl Fn(&Path) -> bool,
    ) -> io::Result<Vec<PathBuf>> {
        let (mut set_aside, mut settled) = (Vec::new(), BTreeSet::new());
        let mut outcome = Ok(());
        // A change under a mask is not the command's doing.
        let was_masked = |path: &Path| path.ancestors().any(|part| before.guarded.contains(part));
        // Opening or renaming a folder can bring more to light, one level at a time.
        for _ in 0..=2 * DEEPEST {
            let after = surveyor.again();
            let closed = after.unlisted.difference(&before.unlisted).map(|path| (path, None));
            let made = after.guarded.iter();
            let linked =
                after.links.iter().filter(|(path, (_, target))| before.links.get(*path) != Some(target));
            let made = made.map(|(path, (class, _))| (path, Some(*class)));
            let new = closed.chain(made).chain(linked.map(|(path, (class, _))| (path, Some(*class))));
            let new: Vec<_> = new
                .filter(|(path, _)| !settled.contains(*path) && !was_masked(path) && is_theirs(path))
                .collect();
            if new.is_empty() {
                outcome = outcome.and(self.restore_links(before));
                return outcome.map(|()| set_aside);
            }
            // The deepest first, while their paths still hold.
            for (path, class) in new.into_iter().rev() {
                let done = match class {
                    None if path.iter().count() <= DEEPEST && self.open_up(path).is_ok() => continue,
                    _ => self.set_aside(path),
                };
                settled.insert(done.as_ref().unwrap_or(path).clone());
                set_aside.push(path.clone());
                outcome = outcome.and(done.map(drop));
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn open_up(&self, folder: &Path) -> io::Result<()> {
        let folder = self.root.join(folder);
        let mode = folder.symlink_metadata()?.permissions().mode();
        if mode & 0o700 == 0o700 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        std::fs::set_permissions(&folder, Permissions::from_mode(mode | 0o700))
    }

    /// Nothing is deleted, since a person may have made it meanwhile. The new name is a secret's, since
    /// the old one may have been, and a repository may hold some.
    fn set_aside(&self, path: &Path) -> io::Result<PathBuf> {
        let name: String = path.file_name().unwrap_or_default().to_string_lossy().chars().take(48).collect();
        let aside = path.with_file_name(format!("{name}.blocked-{:08x}", rand::random::<u32>()));
        let rename = || std::fs::rename(self.root.join(path), self.root.join(&aside));
        rename().or_else(|_| self.open_up(path.parent().unwrap_or(path)).and_then(|()| rename()))?;
        Ok(aside)
    }

    fn restore_links(&self, before: &Before) -> io::Result<()> {
        let links = before.links.iter().map(|(path, target)| (self.root.join(path), target));
        let mut lost = links.filter(|(path, _)| path.symlink_metadata().is_err());
        lost.try_for_each(|(path, target)| std::os::unix::fs::symlink(target, path))
    }
}

fn unrecorded(error: &io::Error) {
    tracing::warn!(
        "a protected path that a command makes would stay if Remit were killed: {error}; set TMPDIR"
    );
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // This leaves one that a person has put something in.
        self.reserved.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
        self.journal.iter().for_each(Journal::clear);
        _ = self.lock.unlock();
    }
}
