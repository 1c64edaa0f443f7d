//! Visiting all that lies beneath a folder, from handle to handle.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use rustix::fs::{AtFlags, Dir, FileType, Stat};

use super::beneath::{self, FOLDER};
use super::{Class, Visit};

const MOST_ENTRIES: usize = 200_000;
const DEEPEST: usize = 64;

pub(super) struct Entry<'a> {
    pub folder: &'a OwnedFd,
    pub name: &'a OsStr,
    /// From the workspace's root.
    pub path: PathBuf,
    pub stat: Stat,
}

impl Entry<'_> {
    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }
}

struct Walk<'a> {
    visit: &'a Visit<'a>,
    entries_left: usize,
    each: &'a mut dyn FnMut(&Entry<'_>) -> ControlFlow<()>,
}

impl Visit<'_> {
    /// In order of name, leaving out secrets. It breaks if `each` does, or a limit is reached.
    pub fn walk(
        &self,
        folder: &OwnedFd,
        path: &Path,
        depth: usize,
        each: &mut dyn FnMut(&Entry<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        Walk { visit: self, entries_left: MOST_ENTRIES, each }.enter(folder, path, depth.min(DEEPEST))
    }
}

impl Walk<'_> {
    fn enter(&mut self, folder: &OwnedFd, path: &Path, depth: usize) -> ControlFlow<()> {
        let entries =
            Dir::read_from(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().to_owned());
        let mut names = Vec::from_iter(
            entries.filter(|name| !matches!(name.to_bytes(), b"." | b"..")).take(self.entries_left + 1),
        );
        names.sort_unstable();
        for name in names.iter().map(|name| OsStr::from_bytes(name.to_bytes())) {
            if self.entries_left == 0 || self.visit.cancelled.load(Ordering::Relaxed) {
                return ControlFlow::Break(());
            }
            self.entries_left -= 1;
            let path = path.join(name);
            let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
            let Some(stat) = stat.filter(|_| self.visit.bounds.class(&path) != Class::Secret) else {
                continue;
            };
            let entry = Entry { folder, name, path, stat };
            (self.each)(&entry)?;
            if depth > 1
                && entry.kind() == FileType::Directory
                && let Ok(inner) = beneath::open(folder, Path::new(name), FOLDER)
                && !is_bulk(name, &inner)
            {
                self.enter(&inner, &entry.path, depth - 1)?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// History, dependencies and build output would use up the limits. They are entered only when asked for.
fn is_bulk(name: &OsStr, folder: &OwnedFd) -> bool {
    let holds = |marker| rustix::fs::statat(folder, marker, AtFlags::SYMLINK_NOFOLLOW).is_ok();
    name == ".git" || name == "node_modules" || holds("CACHEDIR.TAG") || holds("pyvenv.cfg")
}
