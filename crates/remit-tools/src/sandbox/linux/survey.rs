//! Finds the paths in a folder that a program must not read or change.
//!
//! A folder's listing is kept until its change time moves, which no program can prevent. So a survey
//! of an unchanged tree costs one `stat` for each folder, and nothing for its files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CString, OsString};
use std::fs::{File, FileType};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rustix::fs::AtFlags;

use crate::OwnFiles;
use crate::files::disk::{Stamp, is_settled, resolve, stamp};
use crate::files::{Class, GitPaths, PathRules};

/// A folder deeper than this is treated as one that cannot be listed.
pub const DEEPEST: usize = 64;
/// Fewer folders than this are checked sooner than another thread could help.
const FOLDERS_PER_THREAD: usize = 500;
const MOST_THREADS: usize = 4;
/// Beside `objects`, where Git and Mercurial keep copies of files.
const COPIES: [&str; 6] = ["lfs", "rr-cache", "rebase-apply", "rebase-merge", "lost-found", "store"];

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
            let target = resolve(&root.join(link))?;
            Some((target.strip_prefix(root).ok()?.to_owned(), *class))
        })
    }
}

pub struct Surveyor {
    rules: Arc<PathRules>,
    own: OwnFiles,
    git: GitPaths,
    root: Listing,
}

#[derive(Default)]
struct Listing {
    /// `None` if it must be read again.
    seen: Option<Seen>,
    /// Only the entries that matter: folders, pipes, and whatever is stricter than this folder.
    entries: BTreeMap<OsString, Entry>,
}

struct Seen {
    /// From the root.
    path: CString,
    stamp: Stamp,
}

struct Entry {
    class: Class,
    kind: FileType,
    beneath: Listing,
}

impl Surveyor {
    pub fn new(rules: &Arc<PathRules>) -> Self {
        Self {
            rules: Arc::clone(rules),
            own: OwnFiles::default(),
            git: GitPaths::default(),
            root: Listing::default(),
        }
    }

    pub fn survey(&mut self, own: &OwnFiles) -> io::Result<Survey> {
        let git = GitPaths::read(self.rules.root())?;
        if !self.own.paths().eq(own.paths()) || self.git != git {
            (self.own, self.git, self.root) = (own.clone(), git, Listing::default());
        }
        Ok(self.again())
    }

    /// By the same rules as the last, so that whatever differs has changed on the disk.
    pub fn again(&mut self) -> Survey {
        let mut kept = Vec::new();
        self.root.kept(&mut kept);
        forget_changed(self.rules.root(), &mut kept);
        let mut walk = Walk { rules: &self.rules, own: &self.own, git: &self.git, found: Survey::default() };
        walk.visit(Path::new(""), Class::Ordinary, &mut self.root, false);
        walk.found
    }
}

impl Listing {
    fn kept<'a>(&'a mut self, all: &mut Vec<&'a mut Option<Seen>>) {
        all.extend(self.seen.is_some().then_some(&mut self.seen));
        self.entries.values_mut().for_each(|entry| entry.beneath.kept(all));
    }
}

fn forget_changed(root: &Path, kept: &mut [&mut Option<Seen>]) {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS))
    });
    let root = File::open(root).ok();
    let is_unchanged = |seen: &Seen| {
        let found = root
            .as_ref()
            .and_then(|root| rustix::fs::statat(root, seen.path.as_c_str(), AtFlags::SYMLINK_NOFOLLOW).ok());
        found.is_some_and(|found| (found.st_ino, found.st_ctime, found.st_ctime_nsec as i64) == seen.stamp)
    };
    let threads = (kept.len() / FOLDERS_PER_THREAD).min(*THREADS);
    // Each takes a few at a time, so the work is done even if no other thread starts.
    let batches = Mutex::new(kept.chunks_mut(64));
    let work = || {
        let all = std::iter::from_fn(|| batches.lock().next()).flatten();
        all.for_each(|seen| _ = seen.take_if(|seen| !is_unchanged(seen)));
    };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}

struct Walk<'a> {
    rules: &'a PathRules,
    own: &'a OwnFiles,
    git: &'a GitPaths,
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
        let holds_copies = |name: &OsString| name == "objects" || COPIES.iter().any(|copies| name == copies);
        let is_store = in_history && listing.entries.keys().any(holds_copies) && {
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
        if let Some(seen) = &listing.seen {
            return Ok(seen.stamp);
        }
        let whole = self.rules.root().join(folder);
        let stamp = stamp(&whole.symlink_metadata()?);
        let may_keep = is_settled(stamp);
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
        let path = CString::new(Path::new(".").join(folder).into_os_string().into_vec())?;
        listing.seen = may_keep.then_some(Seen { path, stamp });
        Ok(stamp)
    }

    fn class(&self, path: &Path, kind: FileType) -> Class {
        let class = self.rules.class_with(path, self.own, self.git);
        // A link named `.cargo` or `.config`, or one above Git's hooks, would give a protected name to an
        // ordinary file.
        let leads_on = |name: &&str| self.rules.class(&path.join(name), self.own) != Class::Ordinary;
        let is_detour = kind.is_symlink()
            && class == Class::Ordinary
            && (["config", "git"].iter().any(leads_on) || self.git.pass_through(path));
        if is_detour { Class::Protected } else { class }
    }
}
