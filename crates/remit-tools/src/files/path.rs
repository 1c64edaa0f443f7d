//! From the model's text to a place in the workspace.

mod foreign;

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use remit_core::brief;
use rustix::io::Errno;

use super::beneath::{self, FILE, FOLDER};
use super::disk::{lexical, resolve};
use super::links::Links;
use super::{Class, GitPaths, PathRules};
use crate::OwnFiles;

pub(super) const DOWNLOADS: &str = "downloads";
const MOST_NAMES: usize = 64;

pub(super) enum Trouble {
    /// It lies outside the bounds. The text quotes only what the model wrote.
    Refused(String),
    /// It is within them, and did not work.
    Failed(String),
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(why) | Self::Failed(why)) = self;
        out.write_str(why)
    }
}

/// A path that is inside the workspace and no secret. Only [`Bounds::place`] makes one.
pub(super) struct Place {
    /// From the root, which is the empty name.
    pub name: String,
    pub class: Class,
}

pub(super) struct Bounds<'a> {
    rules: &'a PathRules,
    own: &'a OwnFiles,
    git: GitPaths,
    pub root: OwnedFd,
    /// What a link with a guarded name leads to is guarded too.
    linked: Vec<(PathBuf, Class)>,
}

impl<'a> Bounds<'a> {
    pub fn open(
        rules: &'a PathRules,
        own: &'a OwnFiles,
        git: GitPaths,
        links: &Links,
    ) -> Result<Self, Trouble> {
        let unusable = |error| {
            Trouble::Refused(format!("The workspace cannot be opened: {}", std::io::Error::from(error)))
        };
        let mut bounds = Self {
            rules,
            own,
            git,
            root: beneath::open_root(rules.root()).map_err(unusable)?,
            linked: Vec::new(),
        };
        bounds.linked =
            links.find(&bounds.root).iter().filter_map(|link| bounds.guarded_target(link)).collect();
        Ok(bounds)
    }

    fn guarded_target(&self, link: &Path) -> Option<(PathBuf, Class)> {
        let class = Some(self.rules.class_with(link, self.own, &self.git))
            .filter(|class| *class > Class::Ordinary)?;
        // One that leads nowhere yet would come to life with the first write.
        let target = resolve(&self.rules.root().join(link))?;
        Some((target.strip_prefix(self.rules.root()).ok()?.to_owned(), class))
    }

    pub fn class(&self, path: &Path) -> Class {
        let through_links =
            self.linked.iter().filter(|(target, _)| path.starts_with(target)).map(|(_, class)| *class);
        through_links.fold(self.rules.class_with(path, self.own, &self.git), Class::max)
    }

    /// A repository's settings hold tokens, and its caches copies of secret files.
    pub fn may_show(&self, path: &Path) -> bool {
        const PLAIN: [&str; 6] = ["HEAD", "hooks", "info", "logs", "packed-refs", "refs"];
        let mut names = path
            .iter()
            .skip_while(|name| !name.eq_ignore_ascii_case(".git") && !name.eq_ignore_ascii_case(".hg"));
        names.nth(1).is_none_or(|name| PLAIN.iter().any(|plain| name == *plain))
            || self.class(path) == Class::Ordinary
    }

    pub fn shown(&self, place: &Place) -> Result<Option<File>, Trouble> {
        if !self.may_show(place.path()) {
            return Err(Trouble::Refused(format!(
                "`{place}` is part of a repository's own files, which can hold secrets"
            )));
        }
        self.file(place)
    }

    /// The text is taken as it stands: `%2e`, `\` and `~` are only characters in a name.
    pub fn place(&self, text: &str) -> Result<Place, Trouble> {
        let refused = |why: &str| Trouble::Refused(format!("`{}` {why}", brief(text)));
        let path = Path::new(text);
        let inside = if path.is_absolute() { path.strip_prefix(self.rules.root()).ok() } else { Some(path) };
        let inside = inside.filter(|path| !path.components().any(|part| part == Component::ParentDir));
        let path =
            lexical(inside.ok_or_else(|| refused("is outside the workspace; give a path from its root"))?);
        if text.contains(char::is_control) || path.iter().count() > MOST_NAMES {
            return Err(refused(&format!("has a control character, or more than {MOST_NAMES} names")));
        }
        match self.class(&path) {
            Class::Secret => Err(refused("is a secret path")),
            class => Ok(Place { name: path.to_string_lossy().into_owned(), class }),
        }
    }

    pub fn folder_of(&self, place: &Place) -> Result<OwnedFd, Trouble> {
        beneath::open(&self.root, place.parent(), FOLDER).map_err(|error| place.trouble(error))
    }

    /// `None` if there is nothing at that place.
    pub fn file(&self, place: &Place) -> Result<Option<File>, Trouble> {
        match beneath::open(&self.root, place.path(), FILE) {
            Err(Errno::NOENT) => Ok(None),
            opened => place.plain_file(opened.map_err(|error| place.trouble(error))?).map(Some),
        }
    }
}

impl Place {
    pub fn path(&self) -> &Path {
        Path::new(&self.name)
    }

    pub fn parent(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    pub fn last(&self) -> &OsStr {
        self.path().file_name().unwrap_or(".".as_ref())
    }

    pub fn is_download(&self) -> bool {
        self.path().iter().next().is_some_and(|first| first.eq_ignore_ascii_case(DOWNLOADS))
    }

    /// Judges the file that was opened, and not its name.
    pub fn plain_file(&self, opened: OwnedFd) -> Result<File, Trouble> {
        let file = File::from(opened);
        match file.metadata().map_err(|error| self.trouble(error))? {
            found if found.is_dir() => Err(self.failed("is a folder")),
            found if !found.is_file() => Err(self.failed("is no regular file")),
            found if found.nlink() > 1 => Err(Trouble::Refused(format!(
                "`{self}` has a second name, a hard link, which could be that of a secret"
            ))),
            _ => Ok(file),
        }
    }

    pub fn failed(&self, why: &str) -> Trouble {
        Trouble::Failed(format!("`{self}` {why}"))
    }

    pub fn trouble(&self, error: impl Into<std::io::Error>) -> Trouble {
        let error = error.into();
        match Errno::from_io_error(&error) {
            Some(Errno::LOOP) => Trouble::Refused(format!(
                "`{self}` goes through a link, and Remit follows none; a listing shows where it leads"
            )),
            Some(Errno::NOENT) => self.failed("does not exist"),
            Some(Errno::EXIST) => self.failed("exists already"),
            _ => self.failed(&format!("cannot be used: {error}")),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&brief(if self.name.is_empty() { "." } else { &self.name }))
    }
}
