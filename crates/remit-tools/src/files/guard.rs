//! The workspace's rules, for a path that another server opens. That server opens it by name, after the
//! check, so a link that something else swaps in meanwhile is not seen.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use remit_core::{Call, Cause, Denial, Guard, Problem, Tier, Vetting, brief};
use unicode_normalization::UnicodeNormalization;

use super::disk::resolve;
use super::links::Links;
use super::path::Bounds;
use super::{Class, GitPaths, PathRules, diff};
use crate::{OwnFiles, WorkspaceConfig};

/// The files here show Remit's own environment and memory.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev/fd"];

pub struct PathGuard {
    workspaces: Vec<(PathBuf, WorkspaceConfig)>,
    /// Most configurations guard no path, so the patterns are compiled on first use.
    lists: OnceLock<Result<Lists, Problem>>,
}

struct Lists {
    /// Each with whether it is read-only.
    workspaces: Vec<(PathRules, bool)>,
    anywhere: PathRules,
}

/// Why a path is refused. It follows the path as the model wrote it, and never says where a link leads.
type Why = &'static str;

const SECRET: Why = "is a secret path";

impl PathGuard {
    pub fn new<'a>(base: &Path, workspaces: impl Iterator<Item = &'a WorkspaceConfig>) -> Self {
        let rooted = |config: &WorkspaceConfig| (base.join(&config.root), config.clone());
        Self { workspaces: workspaces.map(rooted).collect(), lists: OnceLock::new() }
    }

    fn lists(&self) -> Result<&Lists, Denial> {
        let compile = || {
            let workspaces = self.workspaces.iter().map(|(root, config)| {
                let root = root.canonicalize().map_err(|error| Problem::new(error.to_string()))?;
                Ok((PathRules::new(root, config)?, config.read_only))
            });
            Ok(Lists {
                workspaces: workspaces.collect::<Result<_, Problem>>()?,
                anywhere: PathRules::built_in()?,
            })
        };
        let unusable = |problem| Cause::Confined.because(format!("Paths cannot be checked: {problem}"));
        self.lists.get_or_init(compile).as_ref().map_err(unusable)
    }

    /// Refuses a call with a secret path, and makes one that changes a protected path tier 3.
    pub fn vet(&self, call: &Call, own: &OwnFiles) -> Result<Vetting, Denial> {
        let mut grave = None;
        for (guard, text) in call.guarded() {
            let changes = guard == Guard::Write || (guard == Guard::Remote && call.tier() > Tier::Read);
            let class = self.lists()?.judge(call, guard, text, own);
            let class = class.map_err(|why| Cause::Confined.because(format!("`{}` {why}", brief(text))))?;
            if changes && class == Class::Protected {
                grave.get_or_insert_with(|| {
                    format!("`{}` is a file that later runs or instructs", brief(text))
                });
            }
        }
        Ok(Vetting { grave, ..Vetting::default() })
    }

    /// A call's diff, without the changes to secret paths.
    pub fn shown_of_diff(&self, call: &Call, text: &str, own: &OwnFiles) -> Result<String, Denial> {
        let (lists, links) = (self.lists()?, Links::default());
        let Some(top) = repository(call).and_then(resolve) else {
            return Ok(diff::without(text, |name| lists.by_name(name) == Class::Secret));
        };
        let (rules, _) = lists.around(&top);
        let bounds = Bounds::open(&rules, own, GitPaths::default(), &links);
        let bounds = bounds.map_err(|trouble| Cause::Unfilterable.because(trouble.to_string()))?;
        let is_secret = |name: &Path| match top.join(name).strip_prefix(rules.root()) {
            Ok(inside) => bounds.class(inside) == Class::Secret,
            Err(_) => lists.by_name(name) == Class::Secret,
        };
        Ok(diff::without(text, is_secret))
    }
}

fn repository(call: &Call) -> Option<&Path> {
    call.guarded().find(|(guard, _)| *guard == Guard::Repository).map(|(_, top)| Path::new(top))
}

impl Lists {
    fn judge(&self, call: &Call, guard: Guard, text: &str, own: &OwnFiles) -> Result<Class, Why> {
        // Servers trim, unquote and decode these, each in its own way.
        let is_loose = |c: char| c.is_whitespace() || matches!(c, '"' | '\'');
        if text.starts_with(is_loose) || text.ends_with(is_loose) || text.contains('\\') {
            return Err("has a backslash, or a space or quote at one end");
        }
        let path = match guard {
            Guard::Remote if text.contains(['%', '?', '#']) => return Err("has `%`, `?` or `#` in it"),
            Guard::Remote => {
                let class = self.by_name(Path::new(text.trim_start_matches('/')));
                return Some(class).filter(|class| *class != Class::Secret).ok_or(SECRET);
            }
            Guard::Stage if text.starts_with(':') || text.contains(['*', '?', '[']) => {
                return Err("is a pattern to Git; name each file");
            }
            Guard::Stage => repository(call).ok_or("is in no repository")?.join(text),
            // Python's libraries expand variables in a repository's path.
            Guard::Repository if text.contains('$') => return Err("has `$` in it"),
            Guard::Read | Guard::Write | Guard::Repository => PathBuf::from(text),
        };
        if !path.is_absolute() {
            return Err("is not an absolute path; give the whole of it");
        }
        let real = resolve(&as_on_disk(&path)).ok_or("goes through too many links")?;
        let class = self.class(&path, guard, own)?.max(self.class(&real, guard, own)?);
        match (guard, real.metadata()) {
            // Such a folder's settings have ordinary names, and Git would run what they say.
            (Guard::Repository, _) if real.join("HEAD").symlink_metadata().is_ok() => {
                Err("holds a `HEAD`, so Git could take it for a bare repository")
            }
            (Guard::Write | Guard::Stage, Ok(found)) if found.is_dir() => {
                Err("is a folder, which may hold guarded paths; name each file")
            }
            (_, Ok(found)) if found.is_file() && found.nlink() > 1 => {
                Err("has a second name, a hard link, which could be that of a secret")
            }
            _ => Ok(class),
        }
    }

    /// The rules of the workspace that holds a path, or else the built-in ones at its repository's top.
    fn around(&self, path: &Path) -> (PathRules, Option<bool>) {
        let holding = self.workspaces.iter().filter(|(rules, _)| path.starts_with(rules.root()));
        if let Some((rules, read_only)) = holding.max_by_key(|(rules, _)| rules.root().as_os_str().len()) {
            return (rules.clone(), Some(*read_only));
        }
        let is_top =
            |top: &&Path| top.join(".git").exists() && top.canonicalize().is_ok_and(|real| real == *top);
        (
            path.ancestors().find(is_top).map_or_else(|| self.anywhere.clone(), |top| self.anywhere.at(top)),
            None,
        )
    }

    fn class(&self, path: &Path, guard: Guard, own: &OwnFiles) -> Result<Class, Why> {
        const UNREADABLE: Why = "cannot be checked, as its folder or Git's configuration cannot be read";
        let (rules, read_only) = self.around(path);
        let git = (guard == Guard::Write).then(|| GitPaths::read(rules.root())).transpose();
        let git = git.map_err(|_| UNREADABLE)?.unwrap_or_default();
        let bounds = Bounds::open(&rules, own, git, &Links::default()).map_err(|_| UNREADABLE)?;
        let inside = path.strip_prefix(rules.root()).map_err(|_| UNREADABLE)?;
        // Outside a workspace the folders above count too: a repository can lie within `.ssh`.
        let above = path.strip_prefix("/").ok().filter(|_| read_only.is_none());
        let above = above.map_or(Class::Ordinary, |whole| self.anywhere.class(whole, own));
        match bounds.class(inside).max(above) {
            Class::Secret => Err(SECRET),
            _ if KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder)) => Err(SECRET),
            _ if guard == Guard::Write && read_only == Some(true) => Err("is in a read-only workspace"),
            _ if guard != Guard::Write && !bounds.may_show(inside) => {
                Err("is part of a repository's own files, which can hold secrets")
            }
            class => Ok(class),
        }
    }

    /// For a file that is not on this machine, and may be a copy of any workspace's.
    fn by_name(&self, name: &Path) -> Class {
        let own = OwnFiles::default();
        let in_workspaces = self.workspaces.iter().map(|(rules, _)| rules.class(name, &own));
        in_workspaces.max().unwrap_or_else(|| self.anywhere.class(name, &own))
    }
}

/// Some servers, and some file systems, take another Unicode form of a name for the same name.
fn as_on_disk(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |folder, name| {
        let (written, wanted) = (folder.join(name), name.to_string_lossy());
        if wanted.is_ascii() || written.symlink_metadata().is_ok() {
            return written;
        }
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        let same = entries.find(|entry| entry.file_name().to_string_lossy().nfc().eq(wanted.nfc()));
        same.map_or(written, |entry| entry.path())
    })
}
