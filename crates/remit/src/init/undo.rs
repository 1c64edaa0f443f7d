//! `remit init --undo`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::document::Document;
use super::journal::{Journal, Step};
use super::places::{Places, text};
use super::{disk, names};
use crate::commands::show;

/// What becomes of one file.
struct Outcome {
    file: PathBuf,
    now: Option<String>,
    then: Option<String>,
    /// A person's text that would otherwise be lost.
    to_keep: Vec<String>,
}

pub fn run(places: &Places, everywhere: bool, agree: impl Fn() -> Result<()>) -> Result<()> {
    let journal = Journal::read(places)?;
    if journal.steps.is_empty() {
        disk::clear_up(&Journal::path(places))?;
        return Ok(show("There is nothing to undo.")?);
    }
    let stays =
        |project: &&Path| !everywhere && Some(*project) != places.project.as_deref() && project.exists();
    let others: BTreeSet<PathBuf> =
        journal.projects().into_iter().filter(stays).map(Path::to_owned).collect();
    // Other projects' configurations use the secrets of the user's servers.
    let goes = |step: &Step| step.project.as_ref().map_or(others.is_empty(), |one| !others.contains(one));
    let listed = others.iter().map(|project| text(project)).collect::<Vec<_>>().join(", ");
    if !journal.steps.iter().any(goes) {
        bail!("`remit init` has not set up this folder; run this in {listed}, or add --all");
    }
    let (outcomes, _) = work_out(&journal, &goes)?;
    outcomes.iter().try_for_each(|outcome| outcome.describe(places))?;
    if !others.is_empty() {
        show(&format!("Your own servers stay behind Remit, for {listed}. --all undoes those too."))?;
    }
    agree()?;
    // An agent may have written to its files while the person was reading.
    let (outcomes, steps) = work_out(&journal, &goes)?;
    outcomes.iter().try_for_each(|outcome| outcome.carry_out(places))?;
    finish(places, Journal { steps, ..journal })?;
    Ok(show("Undone. Restart your agents.")?)
}

/// Agents' files come first, so that none is left pointing at a configuration that is gone. It also gives the
/// steps that stay.
fn work_out(journal: &Journal, goes: &impl Fn(&Step) -> bool) -> Result<(Vec<Outcome>, Vec<Step>)> {
    let mut steps = journal.steps.clone();
    let mut outcomes: Vec<Outcome> = Vec::new();
    let is_agents = |step: &Step| goes(step) && step.format.is_some();
    while let Some(at) = steps.iter().rposition(is_agents).or_else(|| steps.iter().rposition(goes)) {
        let step = steps.remove(at);
        if !outcomes.iter().any(|outcome| outcome.file == step.file) {
            let now = disk::read_named(&step.file)?;
            outcomes.push(Outcome { file: step.file.clone(), then: now.clone(), now, to_keep: Vec::new() });
        }
        let advice =
            || format!("cannot undo the change to {}; put that right and try again", step.file.display());
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.file == step.file) {
            outcome.then = without(&step, outcome.then.take(), &mut outcome.to_keep).with_context(advice)?;
        }
        // As if this step had never been, so that undoing the later ones still restores every byte.
        for later in steps.iter_mut().skip(at).filter(|later| later.file == step.file) {
            later.before = without(&step, later.before.take(), &mut Vec::new())?;
            later.after = without(&step, Some(later.after.clone()), &mut Vec::new())?.unwrap_or_default();
        }
    }
    Ok((outcomes, steps))
}

/// A file's text with one step taken back.
fn without(step: &Step, now: Option<String>, to_keep: &mut Vec<String>) -> Result<Option<String>> {
    if now == step.before || now.as_ref() == Some(&step.after) {
        return Ok(step.before.clone());
    }
    let Some(format) = step.format else {
        // Only the latest text is a person's, and holds all their edits.
        to_keep.extend(now.filter(|_| to_keep.is_empty()));
        return Ok(step.before.clone());
    };
    let Some(text) = &now else {
        to_keep.extend(step.before.clone());
        return Ok(None);
    };
    let mut document = Document::parse(format, text)?;
    if !document.revert(format, step.before.as_deref().unwrap_or_default(), &step.after)? {
        to_keep.extend(step.before.iter().chain([text]).cloned());
    }
    Ok((step.before.is_some() || !document.is_empty()).then(|| document.text()))
}

impl Outcome {
    fn describe(&self, places: &Places) -> std::io::Result<()> {
        let verb = match &self.then {
            _ if self.then == self.now => return Ok(()),
            Some(_) => "restore",
            None => "remove ",
        };
        show(&format!("{verb} {}", places.short(&self.file)))
    }

    fn carry_out(&self, places: &Places) -> Result<()> {
        let folder = places.data.join("kept");
        for text in &self.to_keep {
            let name = self.file.file_name().unwrap_or_default().to_string_lossy();
            let copy = folder.join(names::free(&name, |name| folder.join(name).exists()));
            disk::write(&copy, text)?;
            let (file, copy) = (places.short(&self.file), places.short(&copy));
            show(&format!("{file} had changed since `remit init`. A copy is kept as {copy}."))?;
        }
        match &self.then {
            _ if self.then == self.now => disk::clear_up(&self.file),
            Some(text) => disk::write(&self.file, text),
            None => disk::remove(&self.file),
        }
    }
}

fn finish(places: &Places, mut journal: Journal) -> Result<()> {
    if journal.steps.is_empty() {
        disk::remove(&Journal::path(places))?;
    }
    // The deepest first. One that holds anything stays.
    journal.folders.iter().rev().for_each(|folder| _ = std::fs::remove_dir(folder));
    journal.folders.retain(|folder| folder.exists());
    if journal.steps.is_empty() { Ok(()) } else { journal.save(places) }
}
