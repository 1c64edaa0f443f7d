//! What a workspace held when a command began, kept on disk while it runs. If Remit is killed
//! meanwhile, the next one to take a turn there finishes the sweep from it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::survey::Survey;
use crate::files::disk::{SETTLING_SECONDS, seconds};

/// All paths are from the root.
pub struct Before {
    pub guarded: BTreeSet<PathBuf>,
    pub unlisted: BTreeSet<PathBuf>,
    /// Each guarded link, and what it held.
    pub links: BTreeMap<PathBuf, PathBuf>,
}

/// When a command can have been running, in seconds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    from: i64,
    until: i64,
}

/// As `OsString`, since a name need not be UTF-8.
#[derive(Serialize, Deserialize)]
struct Entry {
    span: Span,
    reserved: Vec<OsString>,
    guarded: Vec<OsString>,
    unlisted: Vec<OsString>,
    links: Vec<(OsString, OsString)>,
}

pub struct Journal(PathBuf);

impl Before {
    pub fn of(survey: &Survey) -> Self {
        Self {
            guarded: survey.guarded.keys().cloned().collect(),
            unlisted: survey.unlisted.clone(),
            links: survey.links.iter().map(|(link, (_, target))| (link.clone(), target.clone())).collect(),
        }
    }
}

impl Span {
    /// Whether the command can have put this path there. What a person made afterwards is left alone, and
    /// so is what has only come under a new rule.
    pub fn explains(self, root: &Path, path: &Path) -> bool {
        let found = |path: &Path| root.join(path).symlink_metadata().ok();
        let born = found(path).and_then(|found| found.created().ok());
        let parts = path.ancestors().filter(|part| *part != Path::new(""));
        born.is_none_or(|born| seconds(born) <= self.until)
            && parts.filter_map(found).any(|part| part.ctime() >= self.from)
    }
}

impl Journal {
    /// In a folder that only Remit's user can enter. Its name is a secret's, so no tool can write in it.
    pub fn of(root: &Path) -> io::Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let folder = std::env::temp_dir().join(format!("remit-turns-{user}"));
        _ = DirBuilder::new().mode(0o700).create(&folder);
        let found = folder.symlink_metadata()?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!("{} is open to another user", folder.display())));
        }
        // With the inode, a new folder of the same name does not inherit it.
        let name = remit_core::digest(&[root.as_os_str().as_bytes(), &root.metadata()?.ino().to_le_bytes()]);
        Ok(Self(folder.join(name)))
    }

    pub fn write(&self, before: &Before, reserved: &[PathBuf], timeout: Duration) -> io::Result<()> {
        let (now, longest) =
            (seconds(SystemTime::now()), i64::try_from(timeout.as_secs()).unwrap_or(i64::MAX));
        let span =
            Span { from: now - SETTLING_SECONDS, until: longest.saturating_add(now + SETTLING_SECONDS) };
        let entry = Entry {
            span,
            reserved: reserved.iter().map(OsString::from).collect(),
            guarded: before.guarded.iter().map(OsString::from).collect(),
            unlisted: before.unlisted.iter().map(OsString::from).collect(),
            links: before.links.iter().map(|(link, target)| (link.into(), target.into())).collect(),
        };
        std::fs::write(&self.0, serde_json::to_vec(&entry)?)
    }

    /// Also gives the folders that were made for the turn. An entry that is cut short had no command yet.
    pub fn read(&self) -> Option<(Before, Span, Vec<PathBuf>)> {
        let entry: Entry = serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()?;
        let before = Before {
            guarded: entry.guarded.into_iter().map(PathBuf::from).collect(),
            unlisted: entry.unlisted.into_iter().map(PathBuf::from).collect(),
            links: entry.links.into_iter().map(|(link, target)| (link.into(), target.into())).collect(),
        };
        Some((before, entry.span, entry.reserved.into_iter().map(PathBuf::from).collect()))
    }

    pub fn clear(&self) {
        _ = std::fs::remove_file(&self.0);
    }
}
