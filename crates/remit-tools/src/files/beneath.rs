//! Opening a path beneath a folder's handle. The kernel resolves it and follows no link, so there is no
//! moment between a check and an open in which something could be swapped.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Result;

pub(super) const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);
/// Opening a pipe or a terminal must neither block nor take it over.
pub(super) const FILE: OFlags = OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY);

/// `path` is relative, and has no `..`.
#[cfg(target_os = "linux")]
pub(super) fn open(folder: impl AsFd, path: &Path, flags: OFlags) -> Result<OwnedFd> {
    use rustix::fs::ResolveFlags;
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_MAGICLINKS;
    rustix::fs::openat2(folder, Path::new(".").join(path), flags | OFlags::CLOEXEC, Mode::empty(), resolve)
}

/// One name at a time, each from the handle of the folder before it.
#[cfg(not(target_os = "linux"))]
pub(super) fn open(folder: impl AsFd, path: &Path, flags: OFlags) -> Result<OwnedFd> {
    let step = |from: &dyn AsFd, name: &std::ffi::OsStr, flags: OFlags| {
        rustix::fs::openat(from, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
    };
    let mut names = path.iter();
    let last = names.next_back().unwrap_or(".".as_ref());
    let parent =
        names.try_fold(step(&folder, ".".as_ref(), FOLDER)?, |parent, name| step(&parent, name, FOLDER))?;
    step(&parent, last, flags)
}

/// `root` is absolute, and had no link in it when the configuration was loaded.
pub(super) fn open_root(root: &Path) -> Result<OwnedFd> {
    let top = rustix::fs::open("/", FOLDER | OFlags::CLOEXEC, Mode::empty())?;
    open(top, root.strip_prefix("/").unwrap_or(root), FOLDER)
}

/// Opens a folder, making whatever is missing on the way.
pub(super) fn make_folders(root: impl AsFd, path: &Path) -> Result<OwnedFd> {
    path.iter().try_fold(open(root, Path::new(""), FOLDER)?, |parent, name| {
        match rustix::fs::mkdirat(&parent, name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => open(&parent, Path::new(name), FOLDER),
            Err(error) => Err(error),
        }
    })
}
