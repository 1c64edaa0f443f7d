//! What `remit init` has changed. It is on disk before any change is, so that each can be taken back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::disk;
use super::document::Format;
use super::places::Places;

/// It holds agents' settings with their secrets, so it has no `Debug`.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    /// Oldest first.
    pub steps: Vec<Step>,
    /// Those that were made for the steps.
    pub folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub file: PathBuf,
    /// `None` for a change that serves every folder.
    pub project: Option<PathBuf>,
    /// `None` for a file of Remit's own.
    pub format: Option<Format>,
    pub before: Option<String>,
    pub after: String,
}

impl Journal {
    pub fn path(places: &Places) -> PathBuf {
        places.data.join("init.json")
    }

    pub fn read(places: &Places) -> Result<Self> {
        let path = Self::path(places);
        let Some(text) = disk::read_named(&path)? else { return Ok(Self::default()) };
        serde_json::from_str(&text).ok().with_context(|| {
            format!("{} is damaged, or from a newer Remit; move it away to go on without it", path.display())
        })
    }

    pub fn save(&self, places: &Places) -> Result<()> {
        disk::write(&Self::path(places), &serde_json::to_string(self)?)
    }

    pub fn projects(&self) -> BTreeSet<&Path> {
        self.steps.iter().filter_map(|step| step.project.as_deref()).collect()
    }

    /// Records the steps, and then takes them in order.
    pub fn take(mut self, places: &Places, steps: &[Step]) -> Result<()> {
        let own = Self::path(places);
        let files = steps.iter().map(|step| &step.file).chain([&own]);
        self.folders.extend(files.flat_map(|file| disk::missing_folders(file)).map(Path::to_owned));
        self.steps.extend_from_slice(steps);
        self.save(places)?;
        steps.iter().try_for_each(|step| {
            let is_as_planned = disk::read_named(&step.file)? == step.before;
            ensure!(is_as_planned, "{} has just changed", step.file.display());
            disk::write(&step.file, &step.after)
        })
    }
}
