//! Working out every change before any is made.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use remit_gateway::{LOCK_FILE, Lock};
use serde_json::json;

use super::adopt::{Adopter, Found};
use super::change::Change;
use super::choices::Choices;
use super::clients::Client;
use super::document::{Edit, Keys, Style, texts};
use super::drafts::{Acceptance, Drafts};
use super::git::Repository;
use super::listing::{Listing, Settings};
use super::places::{Places, Scope, text};
use super::profile::Profile;
use super::secrets::Vault;
use super::{Consent, block, disk, own_code, report, standing, wiring};

#[derive(Default)]
pub struct Plan {
    /// In the order in which they are safe to make: no file names one that is not there yet.
    pub changes: Vec<Change>,
    pub vault: Vault,
    /// What becomes of each server.
    pub servers: Vec<String>,
    pub drafts: Vec<Drafts>,
    pub notes: Vec<String>,
    /// Projects that were set up earlier do not have these yet.
    pub adds_to_users: bool,
}

impl Plan {
    pub async fn make(
        places: &Places,
        listings: &[Listing],
        consent: &Consent,
        mut acceptance: Acceptance,
    ) -> Result<Self> {
        let (scratch, choices) = (tempfile::tempdir()?, Choices::read(places));
        let mut adopter = Adopter {
            places,
            choices: &choices,
            consent,
            scratch: scratch.path(),
            vault: Vault::default(),
            notes: Vec::new(),
        };
        let (mut profiles, mut found) = (Vec::new(), Vec::new());
        for scope in [Scope::User, Scope::Desktop] {
            let mut profile = Profile::open(places, scope, || standing::START.to_owned())?;
            found.extend(adopter.fill(&mut profile, listings, None).await?);
            profiles.push(profile);
        }
        if let Some(root) = &places.project {
            let mut profile =
                Profile::open(places, Scope::Project, || standing::project_start(places, root))?;
            found.extend(adopter.fill(&mut profile, listings, profiles.first()).await?);
            adopter.notes.extend(own_code::protect(&mut profile, root, &adopter.vault)?);
            let remote = Repository::around(root).and_then(|repository| repository.remote());
            adopter.notes.extend(standing::suggest(&mut profile, root, remote.as_deref(), &adopter.vault)?);
            profiles.push(profile);
        }
        profiles.retain(Profile::is_wanted);

        let mut plan = Self { vault: adopter.vault, notes: adopter.notes, ..Self::default() };
        plan.adds_to_users = profiles.iter().any(|one| one.scope == Scope::User && !one.added.is_empty());
        plan.servers = found.iter().map(|one| report::server(one, &profiles)).collect();
        for profile in &mut profiles {
            for mut drafts in Drafts::all(places, profile, &plan.vault)? {
                acceptance.apply(&mut drafts, profile, consent, &plan.vault)?;
                plan.drafts.retain(|other| other.path != drafts.path);
                plan.drafts.push(drafts);
            }
        }
        acceptance.finish()?;
        plan.write_own_files(&profiles)?;
        plan.rewire(places, listings, &found, &profiles);
        plan.notes.extend(choices.hooks_off());
        plan.notes.dedup();
        Ok(plan)
    }

    fn write_own_files(&mut self, profiles: &[Profile]) -> Result<()> {
        let is_used =
            |path: &Path| profiles.iter().any(|profile| profile.text.contains(&block::file_line(path)));
        for (path, scope, value) in self.vault.pending().filter(|(path, ..)| is_used(path)) {
            self.changes.extend(Change::own(
                path,
                scope,
                None,
                format!("{value}\n"),
                vec!["+ a secret, for you alone to read".into()],
            )?);
        }
        let mut first_policy = standing::POLICY.to_owned();
        for profile in profiles {
            let (scope, path) = (profile.scope, profile.policy_path()?);
            let before = disk::read_named(&path)?;
            // What the user forbids everywhere, a new project forbids too.
            let start = if scope == Scope::Project { &first_policy } else { standing::POLICY };
            let policy = before.clone().unwrap_or_else(|| start.to_owned());
            let config = profile.load(&profile.text, &Style::of(&policy).1, &self.vault);
            config.and_then(|config| Ok(config.check_against_lock()?)).context("nothing was changed")?;
            if scope == Scope::User {
                first_policy.clone_from(&policy);
            }
            let lines = report::added("", &policy);
            self.changes.extend(Change::own(&path, scope, before, policy, lines)?);

            let lines = report::config(profile.before.as_deref().unwrap_or_default(), &profile.text);
            self.changes.extend(Change::own(
                &profile.path,
                scope,
                profile.before.clone(),
                profile.saved_text(),
                lines,
            )?);

            let path = profile.path.with_file_name(LOCK_FILE);
            let before = disk::read_named(&path)?;
            let earlier = before.as_deref().and_then(|text| Lock::parse(Style::of(text).1).ok());
            if earlier.as_ref().map(Lock::text) != Some(profile.lock.text()) {
                let lines = report::pins(&earlier.unwrap_or_default(), profile);
                self.changes.extend(Change::own(&path, scope, before, profile.lock.text(), lines)?);
            }
        }
        for Drafts { path, before, text, .. } in &self.drafts {
            let lines = vec!["+ drafts, which bind nothing".into()];
            self.changes.extend(Change::own(path, Scope::User, before.clone(), text.clone(), lines)?);
        }
        Ok(())
    }

    fn rewire(&mut self, places: &Places, listings: &[Listing], found: &[Found<'_>], profiles: &[Profile]) {
        let moved = |listing: &Listing| {
            let own = found.iter().filter(|one| std::ptr::eq(one.listing, listing) && one.outcome.is_ok());
            own.map(|one| one.name).collect::<Vec<_>>()
        };
        let is_wired = |listing: &Listing| listing.entry().is_some() || !moved(listing).is_empty();
        let is_in_use = |client: Client| {
            (client.agent().is_some() && client.is_installed(places))
                || listings.iter().any(|one| one.client == client && is_wired(one))
        };
        let mut made = BTreeSet::new();
        for listing in listings {
            let is_needed = listing.is_main
                && is_in_use(listing.client)
                && (listing.settings.is_in_project || listing.client.is_installed(places));
            let profile = profiles
                .iter()
                .find(|profile| profile.scope == listing.scope && (is_needed || is_wired(listing)));
            let mut edits = profile
                .map_or_else(Vec::new, |profile| wiring::servers(places, listing, profile, &moved(listing)));
            edits.extend(wiring::admission(listing).filter(|_| is_in_use(listing.client)));
            let lines = report::edits(&edits);
            self.edit(places, &listing.settings, listing.scope, (edits, lines), &mut made);
        }
        let Some(root) = &places.project else { return };
        for client in Client::ALL.into_iter().filter(|client| is_in_use(*client)) {
            let Some((agent, file)) = client.agent().zip(client.hooks_file()) else { continue };
            let read = Settings::read(places, &root.join(file));
            match read.and_then(|settings| Ok((wiring::hooks(places, agent, &settings.value)?, settings))) {
                Ok((edits, settings)) => {
                    let lines = report::hooks(agent, &edits);
                    self.notes.extend(client.advice().filter(|_| !edits.is_empty()).map(str::to_owned));
                    self.edit(places, &settings, Scope::Project, (edits, lines), &mut made);
                }
                Err(why) => self.notes.push(format!(
                    "{} has no hooks, so its own tools are unguarded: {file}: {why:#}.",
                    client.title()
                )),
            }
        }
        if is_in_use(Client::Codex) {
            self.add_codex_rules(places, root, &mut made);
        }
        self.keep_out_of_git(places, root, &made);
    }

    fn add_codex_rules(&mut self, places: &Places, root: &Path, made: &mut BTreeSet<String>) {
        const FILE: &str = ".codex/rules/remit.rules";
        let read = Settings::read(places, &root.join(FILE));
        match read.and_then(|settings| Ok((wiring::codex_rules(places, root, &settings.value)?, settings))) {
            Ok((edits, settings)) => {
                let lines = report::edits(&edits);
                self.edit(places, &settings, Scope::Project, (edits, lines), made);
            }
            Err(why) => self.notes.push(format!("Codex's sandbox will stop its commands: {FILE}: {why:#}.")),
        }
    }

    /// `made` collects the files that are new in the project.
    fn edit(
        &mut self,
        places: &Places,
        settings: &Settings,
        scope: Scope,
        (edits, lines): (Vec<Edit>, Vec<String>),
        made: &mut BTreeSet<String>,
    ) {
        let shown = places.short(&settings.file);
        match Change::edits(settings, scope, edits, lines) {
            Ok(None) => {}
            Ok(Some(change)) => {
                let note = format!(
                    "Git tracks {shown}, which now names files on this machine. Keep that out of your commits."
                );
                self.notes.extend((settings.is_cloned && !self.notes.contains(&note)).then_some(note));
                made.extend((settings.is_in_project && !settings.exists).then_some(shown));
                self.changes.push(change);
            }
            Err(why) => self
                .notes
                .push(format!("{shown} is left as it is, and what it sets up is unguarded: {why:#}.")),
        }
    }

    /// They name files on this machine, and an agent's `git add -A` would commit them.
    fn keep_out_of_git(&mut self, places: &Places, root: &Path, made: &BTreeSet<String>) {
        let Some(repository) = Repository::around(root) else { return };
        let Some(excludes) = repository.excludes() else {
            let note = format!("{} is not the top of a clone, so Git will fail in its sandbox.", text(root));
            return self.notes.extend((!self.changes.is_empty()).then_some(note));
        };
        let Ok(settings) = Settings::read(places, &excludes) else { return };
        let patterns = made.iter().map(|file| format!("/{file}"));
        let new: Vec<_> =
            patterns.filter(|pattern| !texts(Some(&settings.value)).any(|line| line == pattern)).collect();
        let edits: Vec<_> = new.iter().map(|pattern| Edit::Push(Keys::new(), json!(pattern))).collect();
        let lines = report::edits(&edits);
        self.edit(places, &settings, Scope::Project, (edits, lines), &mut BTreeSet::new());
    }
}
