//! The paths that Git's configuration makes Git run or obey: `core.hooksPath`, and included files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::beneath::FILE;
use super::disk::{lexical, resolve};
use super::git_config::{GitSetting, git_settings};
use super::read::at_most;
use super::rules::folded;

const MOST_FILES: usize = 256;
const MOST_BYTES: u32 = 4 << 20;
/// What is protected if the hooks' folder is the root itself. They are from `git help hooks`.
const HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update \
    proc-receive post-receive post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite \
    sendemail-validate fsmonitor-watchman p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit \
    post-index-change";

/// Those that are in a workspace, from its root. They need not exist.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct GitPaths(BTreeSet<PathBuf>);

impl GitPaths {
    /// Every value counts, whichever of them wins and whatever an include's condition, since either can
    /// change with a checkout.
    pub fn read(root: &Path) -> io::Result<Self> {
        let mut found = Found { home: std::env::home_dir(), ..Found::default() };
        let unknown = |error: io::Error| {
            let cause = error.kind();
            io::Error::other(format!(
                "Git's configuration cannot be read ({cause}), so its hooks cannot be protected. Let Remit read \
                 `.git/config` and the files that it includes"
            ))
        };
        let tops = Vec::from_iter(root.ancestors().filter(|top| top.join(".git").symlink_metadata().is_ok()));
        for top in &tops {
            // Git would not use a repository further up that is closed to this user.
            found.may_skip = *top != root;
            found.repository(top).map_err(unknown)?;
        }
        found.may_skip = true;
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let in_home = |path| found.home.as_ref().map(|home| home.join(path));
        let shared = [
            Some("/etc/gitconfig".into()),
            in_home(".gitconfig"),
            in_home(".config/git/config"),
            variable("XDG_CONFIG_HOME").map(|folder| folder.join("git/config")),
            variable("GIT_CONFIG_GLOBAL"),
            variable("GIT_CONFIG_SYSTEM"),
        ];
        for file in shared.into_iter().flatten().filter(|file| file.is_file()) {
            found.obeyed.push(file.clone());
            found.config(&file).map_err(unknown)?;
        }

        let hooks = found.hooks.iter().flat_map(|folder| {
            let bases = if folder.is_absolute() { std::slice::from_ref(&root) } else { tops.as_slice() };
            bases.iter().map(move |base| base.join(folder))
        });
        let inside = |path: PathBuf| {
            let spellings = [resolve(&path), Some(lexical(&path))].into_iter().flatten();
            spellings.filter_map(|path| Some(folded(path.strip_prefix(root).ok()?)))
        };
        let mut paths: BTreeSet<_> = hooks.flat_map(inside).collect();
        if paths.contains(Path::new("")) {
            paths.extend(HOOKS.split(' ').map(PathBuf::from));
        }
        paths.extend(found.obeyed.into_iter().flat_map(inside));
        paths.remove(Path::new(""));
        Ok(Self(paths))
    }

    /// Whether one of them is reached through this path.
    pub fn pass_through(&self, path: &Path) -> bool {
        let path = folded(path);
        self.0.iter().any(|beyond| beyond.starts_with(&path))
    }

    /// For a path that has been folded.
    pub(super) fn covers(&self, path: &Path) -> bool {
        !self.0.is_empty() && path.ancestors().any(|part| self.0.contains(part))
    }
}

#[derive(Default)]
struct Found {
    home: Option<PathBuf>,
    /// Whether a file that this user may not read counts as empty.
    may_skip: bool,
    read: BTreeSet<PathBuf>,
    /// As they are written: a relative one starts from a repository's top.
    hooks: BTreeSet<PathBuf>,
    obeyed: Vec<PathBuf>,
}

impl Found {
    fn repository(&mut self, top: &Path) -> io::Result<()> {
        let mut folders = vec![top.join(".git")];
        // In a linked worktree or a submodule, `.git` is a file that names the folder.
        let pointer = self.bytes(&top.join(".git"))?;
        if let Some(named) = pointer.strip_prefix(b"gitdir: ") {
            let own = top.join(OsStr::from_bytes(named.trim_ascii_end()));
            let common = own.join(OsStr::from_bytes(self.bytes(&own.join("commondir"))?.trim_ascii_end()));
            folders = vec![own, common];
            self.obeyed.extend(folders.clone());
        }
        let mut files =
            folders.iter().flat_map(|folder| ["config", "config.worktree"].map(|name| folder.join(name)));
        files.try_for_each(|file| self.config(&file))
    }

    fn config(&mut self, file: &Path) -> io::Result<()> {
        let settings = git_settings(&self.bytes(file)?);
        let folder = file.parent().unwrap_or(file);
        for GitSetting { key, value } in settings.iter().filter(|setting| !setting.value.is_empty()) {
            let path = Path::new(OsStr::from_bytes(value));
            let path = match (path.strip_prefix("~"), &self.home) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => path.to_owned(),
            };
            match key.as_str() {
                "core.hookspath" => _ = self.hooks.insert(path),
                "include.path" | "includeif.path" => self.include(folder.join(path))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn include(&mut self, file: PathBuf) -> io::Result<()> {
        // A link's own includes start from the link's folder, so only the folder is resolved.
        let folder = file.parent().and_then(resolve).unwrap_or_default();
        if !self.read.insert(folder.join(file.file_name().unwrap_or_default())) {
            return Ok(());
        }
        if self.read.len() > MOST_FILES {
            return Err(ErrorKind::TooManyLinks.into());
        }
        self.obeyed.push(file.clone());
        self.config(&file)
    }

    /// Empty if it is missing or no file.
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file =
            match rustix::fs::open(path, FILE | OFlags::CLOEXEC, Mode::empty()).map_err(io::Error::from) {
                Ok(file) => File::from(file),
                Err(error) => match error.kind() {
                    ErrorKind::NotFound | ErrorKind::NotADirectory => return Ok(Vec::new()),
                    ErrorKind::PermissionDenied if self.may_skip => return Ok(Vec::new()),
                    _ => return Err(error),
                },
            };
        if !file.metadata()?.is_file() {
            return Ok(Vec::new());
        }
        at_most(&file, MOST_BYTES)?.ok_or_else(|| ErrorKind::FileTooLarge.into())
    }
}
