//! The bounds that the file tools keep as they run, for a call that a coding agent will run in their place.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use remit_core::{Cause, Denial};
use remit_json::Node;

use super::{Bounds, Trouble};
use crate::OwnFiles;
use crate::files::specs::Tool;
use crate::files::{Class, Files};

/// Past this, looking costs more than searching would.
const MOST_ENTRIES: usize = 5000;

impl Files {
    pub fn check_for_agent(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<(), Denial> {
        let Some(tool) = self.find(tool) else { return Ok(()) };
        let (root, path) = (self.folder.rules.root(), arguments.get_str("path").unwrap_or_default());
        let checked =
            self.folder.bounds(own, false).and_then(|bounds| bounds.check_for_agent(tool, root, &path));
        checked.map_err(|trouble| Cause::Confined.because(trouble.to_string()))
    }
}

impl Bounds<'_> {
    fn check_for_agent(&self, tool: Tool, root: &Path, path: &str) -> Result<(), Trouble> {
        let place = self.place(path)?;
        let opened = if tool.changes() { self.file(&place) } else { self.shown(&place) };
        if let Err(refusal @ Trouble::Refused(_)) = opened {
            return Err(refusal);
        }
        if tool == Tool::Search
            && root.join(place.path()).is_dir()
            && self.all_shown(root, place.path()).is_none()
        {
            return Err(Trouble::Refused(format!("`{place}` holds files that are out of reach")));
        }
        Ok(())
    }

    fn all_shown(&self, root: &Path, folder: &Path) -> Option<()> {
        let (mut folders, mut left): (Vec<PathBuf>, _) = (vec![folder.to_owned()], MOST_ENTRIES);
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(root.join(&folder)).ok()? {
                left = left.checked_sub(1)?;
                let entry = entry.ok()?;
                let (path, found) = (folder.join(entry.file_name()), entry.metadata().ok()?);
                let is_plain = found.is_dir() || found.is_file() && found.nlink() == 1;
                if !is_plain || self.class(&path) == Class::Secret || !self.may_show(&path) {
                    return None;
                }
                folders.extend(found.is_dir().then_some(path));
            }
        }
        Some(())
    }
}
