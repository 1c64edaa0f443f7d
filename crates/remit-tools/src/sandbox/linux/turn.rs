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
use std::time::{Duration, Instant};

use super::bubblewrap::Bubblewrap;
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
}

impl<'a> Turn<'a> {
    pub fn take(
        rules: &'a PathRules,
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
        let mut turn = Self { root, reserved: Vec::new(), lock };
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

    /// Call it once every process is gone. Gives the paths that were set aside.
    pub fn end(self, surveyor: &mut Surveyor, before: &Survey, own: &OwnFiles) -> io::Result<Vec<PathBuf>> {
        let (mut set_aside, mut settled) = (Vec::new(), BTreeSet::new());
        let mut outcome = Ok(());
        // A change under a mask is not the command's doing.
        let was_masked = |path: &Path| path.ancestors().any(|part| before.guarded.contains_key(part));
        // Opening or renaming a folder can bring more to light, one level at a time.
        for _ in 0..=2 * DEEPEST {
            let after = surveyor.survey(own);
            let closed = after.unlisted.difference(&before.unlisted).map(|path| (path, None));
            let made = after.guarded.iter();
            let linked = after.links.iter().filter(|(path, link)| before.links.get(*path) != Some(link));
            let made = made.map(|(path, (class, _))| (path, Some(*class)));
            let new = closed.chain(made).chain(linked.map(|(path, (class, _))| (path, Some(*class))));
            let new: Vec<_> = new.filter(|(path, _)| !settled.contains(*path) && !was_masked(path)).collect();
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

    fn restore_links(&self, before: &Survey) -> io::Result<()> {
        let links = before.links.iter().map(|(path, (_, target))| (self.root.join(path), target));
        let mut lost = links.filter(|(path, _)| path.symlink_metadata().is_err());
        lost.try_for_each(|(path, target)| std::os::unix::fs::symlink(target, path))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // This leaves one that a person has put something in.
        self.reserved.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
        _ = self.lock.unlock();
    }
}
