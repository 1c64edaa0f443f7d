//! What a toolbox may know of its surroundings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_core::Problem;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

use crate::files::folded;

/// Where a secret is kept: `{ env = "NAME" }`, `{ file = "PATH" }`, or `{ secret = "NAME" }` for one of `[secrets]`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Secret {
    Env(String),
    File(PathBuf),
    #[serde(rename = "secret")]
    Handle(String),
}

/// How narrowly a named secret is bound.
pub struct Binding {
    pub has_routes: bool,
}

/// Given while the configuration is loaded. Building a toolbox dials nothing and starts nothing.
pub struct Setting<'a> {
    /// Of its upstream or workspace.
    pub name: &'a str,
    /// The configuration's folder, which relative paths start from.
    pub base: &'a Path,
    /// Reads a secret now, for all callers. A file that is read through this becomes one of the [`OwnFiles`].
    pub secret: &'a dyn Fn(&Secret) -> Result<SecretString, Problem>,
    /// Checks that this upstream may use a named secret, which a [`Lender`](crate::Lender) then gives for each call.
    pub handle: &'a dyn Fn(&str) -> Result<Binding, Problem>,
    /// Reads a text file that the configuration names, which then becomes one of the [`OwnFiles`].
    pub text: &'a dyn Fn(&Path) -> Result<String, Problem>,
}

/// Remit's configuration, data and credentials, which no tool may reach.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnFiles {
    paths: Arc<[PathBuf]>,
    folded: Arc<[PathBuf]>,
}

impl OwnFiles {
    /// Each path counts as it is written, as its folder resolves, and as it resolves itself.
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let spellings = |path: PathBuf| {
            let path = std::path::absolute(&path).unwrap_or(path);
            let in_real_folder =
                path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
            [path.canonicalize().ok(), in_real_folder, Some(path)].into_iter().flatten()
        };
        let mut all: Vec<_> = paths.into_iter().flat_map(spellings).collect();
        all.sort_unstable();
        all.dedup();
        Self { folded: all.iter().map(|path| folded(path)).collect(), paths: all.into() }
    }

    /// Whether a [`folded`] path is one of them, or beneath one.
    pub(crate) fn cover(&self, path: &Path) -> bool {
        self.folded.iter().any(|own| path.starts_with(own))
    }

    /// Absolute. Each is a file or a folder, and may not exist yet.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(PathBuf::as_path)
    }
}
