//! Which paths of a workspace are out of reach, and which take a person's approval to change.

use std::path::{Path, PathBuf};

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};
use remit_core::Problem;

use super::GitPaths;
use crate::{OwnFiles, WorkspaceConfig};

/// Each matches at any depth, in any case, and so does all that lies beneath it.
const SECRET: &str = include_str!("secret.txt");
const PROTECTED: &str = include_str!("protected.txt");
/// Templates that look like secrets, and by convention hold none.
const TEMPLATES: [&str; 4] = [".env.example", ".env.sample", ".env.template", ".env.dist"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Ordinary,
    /// It later runs or instructs.
    Protected,
    /// A credential, or one of Remit's own files.
    Secret,
}

#[derive(Clone)]
pub struct PathRules {
    root: PathBuf,
    secret: GlobSet,
    protected: GlobSet,
    templates: GlobSet,
    ordinary: GlobSet,
}

impl PathRules {
    /// `root` has no symlink in it.
    pub fn new(root: PathBuf, config: &WorkspaceConfig) -> Result<Self, Problem> {
        Self::with_lists(root, [&config.secret, &config.protected, &config.ordinary])
    }

    /// For a folder that is no workspace.
    pub(super) fn built_in() -> Result<Self, Problem> {
        Self::with_lists("/".into(), [&[], &[], &[]])
    }

    pub(super) fn at(&self, root: &Path) -> Self {
        Self { root: root.to_owned(), ..self.clone() }
    }

    fn with_lists(root: PathBuf, [secret, protected, ordinary]: [&[String]; 3]) -> Result<Self, Problem> {
        let built_in =
            |list: &'static str| list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let set = |key: &str, anywhere: &mut dyn Iterator<Item = &str>, own: &[String]| {
            let anywhere = anywhere.map(|pattern| format!("**/{pattern}"));
            patterns(anywhere.chain(own.iter().map(|pattern| as_in_gitignore(pattern))))
                .map_err(|p| p.under(&[&key]))
        };
        Ok(Self {
            root,
            secret: set("secret", &mut built_in(SECRET), secret)?,
            protected: set("protected", &mut built_in(PROTECTED), protected)?,
            templates: set("secret", &mut TEMPLATES.into_iter(), &[])?,
            ordinary: set("ordinary", &mut std::iter::empty(), ordinary)?,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// For a path from the root, with no `.`, `..` or symlink in it.
    pub fn class(&self, path: &Path, own: &OwnFiles) -> Class {
        self.class_with(path, own, &GitPaths::default())
    }

    /// The same, where it matters whether a path is protected.
    pub fn class_with(&self, path: &Path, own: &OwnFiles, git: &GitPaths) -> Class {
        if own.cover(&folded(&self.root.join(path))) {
            return Class::Secret;
        }
        let path = folded(path);
        let parts = Vec::from_iter(path.ancestors().map(Candidate::new));
        let within = |set: &GlobSet| parts.iter().any(|part| set.is_match_candidate(part));
        let is_secret = |(height, part)| {
            self.secret.is_match_candidate(part) && !(height == 0 && self.templates.is_match_candidate(part))
        };
        match () {
            () if within(&self.ordinary) => Class::Ordinary,
            () if parts.iter().enumerate().any(is_secret) => Class::Secret,
            () if within(&self.protected) || git.covers(&path) => Class::Protected,
            () => Class::Ordinary,
        }
    }
}

/// As a file system that ignores case would see it. Some also ignore invisible characters, or dots
/// and spaces at the end of a name.
pub(crate) fn folded(path: &Path) -> PathBuf {
    let is_ignored = |c: &char| matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let mut all = PathBuf::with_capacity(path.as_os_str().len());
    for mut name in path.iter().map(std::ffi::OsStr::to_string_lossy) {
        if !name.is_ascii() {
            let seen: String = name.chars().filter(|c| !is_ignored(c)).collect();
            name = seen.to_uppercase().to_lowercase().into();
        }
        all.push(name.trim_end_matches(['.', ' ']));
    }
    all.as_mut_os_string().make_ascii_lowercase();
    all
}

/// A pattern with no slash before its end matches at any depth.
fn as_in_gitignore(pattern: &str) -> String {
    match pattern.trim_end_matches('/') {
        rooted if rooted.contains('/') => rooted.trim_start_matches("./").trim_start_matches('/').to_owned(),
        anywhere => format!("**/{anywhere}"),
    }
}

fn patterns(patterns: impl Iterator<Item = String>) -> Result<GlobSet, Problem> {
    let invalid =
        |error: globset::Error| Problem::new(error.to_string()).fix("write it like `build/**/*.key`");
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(&pattern.to_lowercase()).literal_separator(true).build().map_err(invalid)?);
    }
    set.build().map_err(invalid)
}
