//! Moving servers from agents' settings into a configuration.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use futures_util::{StreamExt, stream};
use remit_core::Definition;
use remit_gateway::packs::{self, Pack};
use remit_gateway::visible;
use serde_json::{Value, json};

use super::choices::{Choices, leaves_out};
use super::document::{Edit, keys};
use super::listing::Listing;
use super::places::{Places, Scope};
use super::profile::{Profile, edited};
use super::secrets::Vault;
use super::server::{Reach, Server};
use super::variables::Dialect;
use super::{Consent, block, names, report};
use crate::commands::show;

const STARTED_AT_ONCE: usize = 4;

/// One entry of one list.
pub struct Found<'a> {
    pub listing: &'a Listing,
    pub name: &'a str,
    entry: &'a Value,
    server: Option<Server>,
    /// The upstream that it has become, or why it stays.
    pub outcome: Result<String, String>,
}

/// A server that is to be started, to see what it offers.
struct Candidate {
    name: String,
    block: String,
    identity: Value,
    pack: Option<&'static Pack>,
}

pub struct Adopter<'a> {
    pub places: &'a Places,
    pub choices: &'a Choices,
    pub consent: &'a Consent,
    /// Stands in for the data folder.
    pub scratch: &'a Path,
    pub vault: Vault,
    pub notes: Vec<String>,
}

impl<'a> Adopter<'a> {
    /// A project's configuration also gets the upstreams of `user`.
    pub async fn fill(
        &mut self,
        profile: &mut Profile,
        listings: &'a [Listing],
        user: Option<&Profile>,
    ) -> Result<Vec<Found<'a>>> {
        self.pin(profile).await?;
        let own = listings.iter().filter(|listing| listing.scope == profile.scope);
        let mut found: Vec<_> =
            own.flat_map(|listing| listing.servers().map(|one| self.read(listing, one))).collect();
        self.inherit(profile, user, &found)?;
        let candidates = self.candidates(profile, &mut found);
        let offers: Vec<_> = stream::iter(&candidates)
            .map(|one| self.try_out(profile, one))
            .buffered(STARTED_AT_ONCE)
            .collect()
            .await;
        for (candidate, offer) in candidates.iter().zip(offers) {
            if let Err(why) = offer.and_then(|definitions| self.add(profile, candidate, definitions)) {
                let same =
                    found.iter_mut().filter(|one| one.identity().as_ref() == Some(&candidate.identity));
                same.for_each(|one| one.outcome = Err(format!("{why:#}")));
            }
        }
        self.inherit(profile, user, &[])?;
        for one in &mut found {
            let Some(upstream) = one.identity().and_then(|identity| profile.find(&identity, &self.vault))
            else {
                continue;
            };
            let (scope, server) = (profile.scope, names::plain(one.name));
            let is_unwanted =
                |tool: &str| leaves_out(one.entry, tool) || self.choices.denies(scope, &server, tool);
            one.outcome = profile
                .hide(&upstream, is_unwanted, &self.vault)
                .map(|()| upstream)
                .map_err(|why| format!("{why:#}"));
        }
        Ok(found)
    }

    fn read(&self, listing: &'a Listing, (name, entry): (&'a String, &'a Value)) -> Found<'a> {
        let environment = &|name: &str| std::env::var(name).ok();
        let dialect =
            Dialect { client: listing.client, scope: listing.scope, places: self.places, environment };
        let server = match self.choices.is_switched_off(listing, name, entry) {
            true => Err(anyhow!("it is switched off; run this again when you switch it on")),
            false => Server::read(entry, &dialect),
        };
        let outcome = Err(server.as_ref().err().map(|why| format!("{why:#}")).unwrap_or_default());
        Found { listing, name, entry, server: server.ok(), outcome }
    }

    /// With a lock file, an upstream that a person has added by hand is withheld whole until it is pinned.
    /// What is pinned changes only in a review.
    async fn pin(&mut self, profile: &mut Profile) -> Result<()> {
        let config = profile.load(&profile.text, "", &self.vault)?;
        for (name, table) in profile.servers() {
            let pinned = profile.lock.of(&name);
            if pinned.is_some() && !self.consent.reviews {
                continue;
            }
            // A login is kept in the real store.
            let data = if table.get("auth").is_some() { &self.places.data } else { self.scratch };
            match (config.discover(&name, data).await, pinned) {
                (Ok(offered), None) => profile.lock.pin(&name, offered),
                (Ok(offered), Some(pinned)) => {
                    profile.lock.pin(&name, self.reviewed(&name, pinned, offered)?)
                }
                (Err(why), _) => self
                    .notes
                    .push(format!("`{name}` did not answer, so nothing of it is newly pinned: {why}")),
            }
        }
        Ok(())
    }

    /// The pinned definitions, and after them the new or changed ones that a person accepts in their place.
    fn reviewed(
        &self,
        upstream: &str,
        mut pinned: Vec<Definition>,
        offered: Vec<Definition>,
    ) -> Result<Vec<Definition>> {
        let text = |one: &Definition| one.json().node().pretty() + "\n";
        for new in offered {
            let old = pinned.iter().find(|old| (old.surface(), old.name()) == (new.surface(), new.name()));
            if old.is_none_or(|old| old.version() != new.version()) {
                let diff = report::added(&old.map(text).unwrap_or_default(), &text(&new)).join("\n");
                let title = visible(&format!("{upstream}.{} is new or has changed:", new.name()));
                if self.consent.to_accept(&format!("\n{title}\n{diff}"), "Accept this definition?")? {
                    pinned.push(new);
                }
            }
        }
        Ok(pinned)
    }

    /// A project's server takes the place of the user's of the same name, as it does in the agents.
    fn inherit(&mut self, profile: &mut Profile, user: Option<&Profile>, own: &[Found<'_>]) -> Result<()> {
        let (Some(user), Some(root)) = (user, &self.places.project) else { return Ok(()) };
        for (name, _) in user.servers() {
            // One that is pinned and not configured was there once, and a person has removed it.
            let (None, Some(definitions)) = (profile.lock.of(&name), user.lock.of(&name)) else { continue };
            let block = block::copy(&user.text, &name, root)?;
            let identity = block::identity(&toml::from_str(&block)?, &name, |file| self.vault.get(file));
            let is_rival = |one: &Found<'_>| {
                names::plain(one.name) == name && one.identity().is_some_and(|its| its != identity)
            };
            if profile.has_name(&name)
                || own.iter().any(is_rival)
                || profile.find(&identity, &self.vault).is_some()
            {
                continue;
            }
            let added = profile.add(&name, &block, definitions, &self.vault);
            let is_denied = |tool: &str| self.choices.denies(Scope::Project, &name, tool);
            match added {
                Ok(()) => profile.hide(&name, is_denied, &self.vault)?,
                Err(why) => {
                    self.notes.push(format!("This project does not get your server `{name}`: {why:#}"))
                }
            }
        }
        Ok(())
    }

    fn candidates(&mut self, profile: &Profile, found: &mut [Found<'_>]) -> Vec<Candidate> {
        let mut candidates = Vec::<Candidate>::new();
        for one in found {
            let Some(server) = &one.server else { continue };
            let identity = server.identity();
            if profile.find(&identity, &self.vault).is_some()
                || candidates.iter().any(|other| other.identity == identity)
            {
                continue;
            }
            let is_persons =
                !one.listing.settings.is_in_project || self.choices.is_approved(one.listing, one.name);
            if let Err(why) =
                if is_persons { Ok(()) } else { self.consent.to_start(one.listing, one.name, server) }
            {
                one.outcome = Err(format!("{why:#}"));
                continue;
            }
            // The project's configuration has `web` from the start, and is to get the user's servers by their names.
            let is_taken = |name: &str| {
                name == "web" || profile.has_name(name) || candidates.iter().any(|other| other.name == name)
            };
            let name = names::free(&names::plain(one.name), is_taken);
            let origin = format!("\"{}\" in {}", one.name, one.listing.shown);
            let folder = self.places.secrets(profile.scope);
            let block = block::write(&name, server, &origin, |handle, value| {
                self.vault.put(profile.scope, &folder, handle, value)
            });
            let pack = match &server.reach {
                Reach::Program { words, .. } => packs::recognise_command(words),
                Reach::Address { address, .. } => packs::recognise_url(address),
            };
            candidates.push(Candidate { name, block, identity, pack });
        }
        candidates
    }

    async fn try_out(&self, profile: &Profile, candidate: &Candidate) -> Result<Vec<Definition>> {
        let config = profile.load(&format!("policy = \"\"\n{}", candidate.block), "", &self.vault)?;
        show(&format!("Asking `{}` for its tools…", candidate.name))?;
        let data = tempfile::tempdir_in(self.scratch)?;
        let definitions = config.discover(&candidate.name, data.path()).await.map_err(|why| match why.contains("HTTP 401") {
            true => anyhow!("it wants a login; add it to remit.toml with `auth.login = {{}}`, run `remit login`, and run this again"),
            false => anyhow!("it did not start, outside the project and with few variables; put that right, and run this again: {why}"),
        })?;
        ensure!(!definitions.is_empty(), "it offers no tools or prompts");
        Ok(definitions)
    }

    fn add(
        &mut self,
        profile: &mut Profile,
        candidate: &Candidate,
        definitions: Vec<Definition>,
    ) -> Result<()> {
        let Candidate { name, block, pack, .. } = candidate;
        if let Some(pack) = pack {
            let packed =
                edited(block, &[Edit::Put(keys(&[], &["upstreams", name, "pack"]), json!(pack.name()))])?;
            match profile.add(name, &packed, definitions.clone(), &self.vault) {
                Ok(()) => return Ok(()),
                Err(why) => {
                    self.notes.push(format!("`{name}` does not fit the pack `{}`: {why:#}", pack.name()))
                }
            }
        }
        profile.add(name, block, definitions, &self.vault)
    }
}

impl Found<'_> {
    fn identity(&self) -> Option<Value> {
        self.server.as_ref().map(Server::identity)
    }
}
