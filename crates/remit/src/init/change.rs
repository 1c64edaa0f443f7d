//! What is to happen to one file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::disk;
use super::document::{Document, Edit, Format};
use super::journal::Step;
use super::listing::Settings;
use super::places::{Places, Scope};
use super::secrets::Vault;

pub struct Change {
    pub file: PathBuf,
    pub scope: Scope,
    /// For a person. It holds no secret, and so no text from an agent's file but a server's name.
    pub lines: Vec<String>,
    work: Work,
}

enum Work {
    Replace { before: Option<String>, after: String },
    Edit(Format, Vec<Edit>),
}

impl Change {
    /// To a file of Remit's own. `None` if it is already so.
    pub fn own(
        path: &Path,
        scope: Scope,
        before: Option<String>,
        after: String,
        lines: Vec<String>,
    ) -> Result<Option<Self>> {
        let file = disk::resolve(path)?;
        Ok((before.as_ref() != Some(&after)).then_some(Self {
            file,
            scope,
            lines,
            work: Work::Replace { before, after },
        }))
    }

    /// To another program's. The edits are tried out now, so that one which cannot be made stops nothing else.
    pub fn edits(
        settings: &Settings,
        scope: Scope,
        edits: Vec<Edit>,
        lines: Vec<String>,
    ) -> Result<Option<Self>> {
        if edits.is_empty() {
            return Ok(None);
        }
        edited(settings.format, disk::read(&settings.file)?.as_deref(), &edits, &Vault::default())?;
        Ok(Some(Self { file: settings.file.clone(), scope, lines, work: Work::Edit(settings.format, edits) }))
    }
}

/// The edits are made to each file as it is by now, since an agent may have written to it while the person was reading.
pub fn steps(places: &Places, changes: &[Change], vault: &Vault) -> Result<Vec<Step>> {
    let mut steps = Vec::<Step>::new();
    for Change { file, scope, work, .. } in changes {
        let (format, before, after) = match work {
            Work::Replace { before, after } => (None, before.clone(), after.clone()),
            Work::Edit(format, edits) => {
                let before = match steps.iter().rfind(|step| step.file == *file) {
                    Some(earlier) => Some(earlier.after.clone()),
                    None => disk::read_named(file)?,
                };
                let after = edited(*format, before.as_deref(), edits, vault);
                (Some(*format), before, after.with_context(|| format!("cannot change {}", file.display()))?)
            }
        };
        let project = places.project.clone().filter(|_| *scope == Scope::Project);
        steps.push(Step { file: file.clone(), project, format, before, after });
    }
    Ok(steps)
}

fn edited(format: Format, text: Option<&str>, edits: &[Edit], vault: &Vault) -> Result<String> {
    let mut document = Document::parse(format, text.unwrap_or_default())?;
    document.apply(edits, |comment| !vault.is_quoted_in(comment))?;
    let text = document.text();
    Document::parse(format, &text).context("the change would break it")?;
    Ok(text)
}
