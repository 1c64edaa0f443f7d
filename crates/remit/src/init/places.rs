//! The folders that `remit init` works in.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::disk;
use crate::commands::variable;

pub struct Places {
    pub home: PathBuf,
    /// Where programs keep their settings.
    pub settings: PathBuf,
    pub data: PathBuf,
    /// `None` in the home folder or above it, which no workspace should hold.
    pub project: Option<PathBuf>,
    pub program: PathBuf,
}

/// Whose servers one `remit.toml` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those that coding agents have in every folder.
    User,
    /// Claude Desktop's, which coding agents do not get.
    Desktop,
    Project,
}

impl Places {
    pub fn find(data: &Path) -> Result<Self> {
        let home = variable("HOME").map(PathBuf::from).and_then(|home| home.canonicalize().ok());
        let home = home.context("there is no home folder; set HOME")?;
        let here = std::env::current_dir()?.canonicalize()?;
        let places = Self {
            settings: folder_in("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")),
            data: disk::resolve(&std::path::absolute(data)?)?,
            project: Some(here).filter(|here| !home.starts_with(here)),
            program: program()?,
            home,
        };
        let all = [&places.home, &places.settings, &places.data, &places.program];
        if let Some(path) = all.into_iter().chain(&places.project).find(|path| path.to_str().is_none()) {
            bail!("{} is not UTF-8, so no agent's settings can name it; rename it", path.display());
        }
        Ok(places)
    }

    /// Held while the result lives. It is on the home folder itself, so that it leaves no file.
    pub fn lock(&self) -> Result<File> {
        let home = File::open(&self.home)?;
        if matches!(home.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!("another `remit init` is running; wait for it to end");
        }
        Ok(home)
    }

    /// Outside every project, so that a repository can neither bring a configuration nor change one.
    pub fn own(&self) -> PathBuf {
        self.settings.join("remit")
    }

    pub fn config(&self, scope: Scope) -> PathBuf {
        self.own().join(self.folder_name(scope)).join("remit.toml")
    }

    /// In the data folder, which no tool reaches under any configuration.
    pub fn secrets(&self, scope: Scope) -> PathBuf {
        self.data.join("secrets").join(self.folder_name(scope))
    }

    fn folder_name(&self, scope: Scope) -> String {
        match (scope, &self.project) {
            (Scope::Project, Some(project)) => {
                let name = super::names::plain(&project.file_name().unwrap_or_default().to_string_lossy());
                format!("projects/{}", super::names::hashed(&name, &text(project)))
            }
            (Scope::Desktop, _) => "desktop".into(),
            _ => "user".into(),
        }
    }

    /// As a person knows it.
    pub fn short(&self, path: &Path) -> String {
        match (self.project.as_ref().map(|project| path.strip_prefix(project)), path.strip_prefix(&self.home))
        {
            (Some(Ok(inside)), _) => text(inside),
            (_, Ok(inside)) => format!("~/{}", inside.display()),
            _ => text(path),
        }
    }
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub fn folder_in(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A link on `PATH` is preferred, since it outlasts an upgrade that moves the file behind it.
fn program() -> Result<PathBuf> {
    let real = std::env::current_exe()?.canonicalize()?;
    let path = variable("PATH").unwrap_or_default();
    let mut links = std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join("remit"));
    Ok(links.find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real))
}
