//! Finds the paths in a folder that a program must not read or change.
//!
//! A folder's listing is kept until its change time moves, which no program can prevent. So a survey
//! of an unchanged tree costs one `stat` for each folder, and nothing for its files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::OwnFiles;
use crate::files::{Class, PathRules};

/// A folder deeper than this is treated as one that cannot be listed.
pub const DEEPEST: usize = 64;
/// As many as the kernel follows in one path.
const MOST_LINKS: usize = 40;
/// File systems' clocks are coarse, so a change this recent could be followed by one with the same time.
const SETTLING_SECONDS: i64 = 2;
/// Beside `objects`, where Git and Mercurial keep copies of files.
const COPIES: [&str; 6] = ["lfs", "rr-cache", "rebase-apply", "rebase-merge", "lost-found", "store"];

/// An inode and its change time.
pub type Stamp = (u64, i64, i64);

/// All paths are from the root.
#[derive(Default)]
pub struct Survey {
    /// The outermost secret and protected paths, and the secret ones inside protected folders.
    pub guarded: BTreeMap<PathBuf, (Class, FileType)>,
    /// Links with such a name, on which nothing can be mounted, and what each holds.
    pub links: BTreeMap<PathBuf, (Class, PathBuf)>,
    /// Folders that could hold anything.
    pub unlisted: BTreeSet<PathBuf>,
    /// Named pipes, which could lead to a program outside.
    pub pipes: Vec<PathBuf>,
    /// Git's folders, and other folders that hold past versions of files.
    pub repositories: Vec<PathBuf>,
    pub copies: Vec<PathBuf>,
    /// Of Git's folders. They change whenever a reference or the index does.
    pub git_stamps: Vec<Stamp>,
}

impl Survey {
    /// Where each link leads, if that is in the workspace. A target may be missing, and still be in Git.
    pub fn link_targets(&self, root: &Path) -> impl Iterator<Item = (PathBuf, Class)> {
        self.links.iter().filter_map(move |(link, (class, _))| {
            let target = resolve(&root.join(link), MOST_LINKS)?;
            Some((target.strip_prefix(root).ok()?.to_owned(), *class))
        })
    }
}

/// Like `canonicalize`, but the path need not exist.
fn resolve(path: &Path, links_left: usize) -> Option<PathBuf> {
    let (mut real, mut rest) = (PathBuf::new(), path.components());
    while let Some(part) = rest.next() {
        if part == Component::ParentDir {
            real.pop();
        } else if let Ok(target) = real.join(part).read_link() {
            return resolve(&real.join(target).join(rest), links_left.checked_sub(1)?);
        } else {
            real.push(part);
        }
    }
    Some(real)
}

pub struct Surveyor {
    rules: Arc<PathRules>,
    own: OwnFiles,
    root: Listing,
}

#[derive(Default)]
struct Listing {
    stamp: Option<Stamp>,
    /// Only the entries that matter: folders, pipes, and whatever is stricter than this folder.
    entries: BTreeMap<OsString, Entry>,
}

struct Entry {
    class: Class,
    kind: FileType,
    beneath: Listing,
}

impl Surveyor {
    pub fn new(rules: &Arc<PathRules>) -> Self {
        Self { rules: Arc::clone(rules), own: OwnFiles::default(), root: Listing::default() }
    }

    pub fn survey(&mut self, own: &OwnFiles) -> Survey {
        if !self.own.paths().eq(own.paths()) {
            (self.own, self.root) = (own.clone(), Listing::default());
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
        let mut walk = Walk { rules: &self.rules, own, now, found: Survey::default() };
        walk.visit(Path::new(""), Class::Ordinary, &mut self.root, false);
        walk.found
    }
}

struct Walk<'a> {
    rules: &'a PathRules,
    own: &'a OwnFiles,
    now: i64,
    found: Survey,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Path, class: Class, listing: &mut Listing, in_history: bool) {
        match self.refresh(folder, class, listing) {
            Ok(stamp) if in_history => self.found.git_stamps.push(stamp),
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound => return,
            Err(_) => return self.found.unlisted.extend([folder.to_owned()]),
        }
        let is_store = in_history && {
            let here = self.rules.root().join(folder);
            here.join("objects").exists() && here.join("HEAD").exists()
                || folder.file_name().is_some_and(|name| name == ".hg")
        };
        for (name, entry) in &mut listing.entries {
            let path = folder.join(name);
            if entry.kind.is_symlink() {
                let target = self.rules.root().join(&path).read_link().unwrap_or_default();
                self.found.links.insert(path, (entry.class, target));
                continue;
            }
            if entry.class > class {
                self.found.guarded.insert(path.clone(), (entry.class, entry.kind));
            }
            match entry.class {
                Class::Secret => {}
                _ if !entry.kind.is_dir() => self.found.pipes.extend((!entry.kind.is_file()).then_some(path)),
                _ if is_store && name == "objects" => self.found.repositories.push(folder.to_owned()),
                _ if is_store && COPIES.iter().any(|copies| name == copies) => self.found.copies.push(path),
                class => {
                    let starts_history = class == Class::Protected && (name == ".git" || name == ".hg");
                    self.visit(&path, class, &mut entry.beneath, in_history || starts_history);
                }
            }
        }
    }

    fn refresh(&self, folder: &Path, class: Class, listing: &mut Listing) -> io::Result<Stamp> {
        let whole = self.rules.root().join(folder);
        let stamp = stamp(&whole.symlink_metadata()?);
        if listing.stamp == Some(stamp) {
            return Ok(stamp);
        }
        listing.stamp = None;
        if folder.iter().count() > DEEPEST {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let mut earlier = std::mem::take(&mut listing.entries);
        // With the dot, this fails for a folder that can be listed and not entered.
        for entry in std::fs::read_dir(whole.join("."))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let entry = earlier.remove(&name).filter(|known| known.kind == kind).unwrap_or_else(|| Entry {
                class: self.class(&folder.join(&name), kind),
                kind,
                beneath: Listing::default(),
            });
            if entry.class > class || kind.is_dir() || std::os::unix::fs::FileTypeExt::is_fifo(&kind) {
                listing.entries.insert(name, entry);
            }
        }
        listing.stamp = (stamp.1 + SETTLING_SECONDS < self.now).then_some(stamp);
        Ok(stamp)
    }

    fn class(&self, path: &Path, kind: FileType) -> Class {
        let class = self.rules.class(path, self.own);
        // A link named `.cargo` or `.config` would give a protected name to an ordinary file.
        let leads_on = |name: &&str| self.rules.class(&path.join(name), self.own) != Class::Ordinary;
        let is_detour =
            kind.is_symlink() && class == Class::Ordinary && ["config", "git"].iter().any(leads_on);
        if is_detour { Class::Protected } else { class }
    }
}

pub fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}
