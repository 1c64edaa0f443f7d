//! Checking, at load, what the configuration says about labels and readers.

use std::collections::BTreeMap;

use super::{AudienceEntry, Layer, Member, Reader, Vouch};
use crate::problem::require;
use crate::{Declared, Pointer, Problem};

impl Declared {
    pub(crate) fn check_upstream(&self, name: &str) -> Result<(), Problem> {
        match self.upstreams.contains_key(name) {
            true => Ok(()),
            false => {
                Err(Problem::new(format!("there is no upstream `{name}`"))
                    .nearest(name, self.upstreams.keys()))
            }
        }
    }

    pub(crate) fn check_scope(&self, scope: &str) -> Result<(), Problem> {
        let scopes = || self.resources.keys().chain(self.upstreams.keys());
        match scopes().any(|known| known == scope) {
            true => Ok(()),
            false => Err(Problem::new(format!("`{scope}` is neither a resource type nor an upstream"))
                .nearest(scope, scopes())),
        }
    }

    pub fn check_members(&self, members: &[Member]) -> Result<(), Problem> {
        members
            .iter()
            .filter_map(|member| member.scope.as_deref())
            .try_for_each(|scope| self.check_scope(scope))
    }

    /// For a place that has no record to point into.
    pub(crate) fn check_fixed_labels(&self, layer: Layer<'_>) -> Result<(), Problem> {
        require!(
            !layer.points() && !layer.entries().any(|entry| *entry == AudienceEntry::Itself),
            [],
            "there is no record here for a pointer or `self` to refer to",
            "put it in the `audience` of a result or a resource type",
        );
        layer.check(self)
    }

    pub(crate) fn check_vouches(&self, vouches: &BTreeMap<Pointer, Vouch>) -> Result<(), Problem> {
        for (at, vouch) in vouches {
            require!(
                !vouch.links || (vouch.kind.is_none() && vouch.resource.is_none()),
                ["vouches", at],
                "a field with `links` is prose, so it has no kind or resource",
                "keep one of them",
            );
            vouch
                .resource
                .iter()
                .try_for_each(|name| self.resource(name).map(drop))
                .map_err(|p| p.under(&[&"vouches", at]))?;
        }
        Ok(())
    }

    pub(crate) fn check_readers(&self) -> Result<(), Problem> {
        let readers = &self.readers;
        self.check_members(&readers.tenant).map_err(|p| p.under(&[&"readers", &"tenant"]))?;
        for (table, lists) in [("tenants", &readers.tenants), ("groups", &readers.groups)] {
            lists.iter().try_for_each(|(name, members)| {
                self.check_members(members).map_err(|p| p.under(&[&"readers", &table, name]))
            })?;
        }
        for site in &readers.sites {
            require!(
                !site.contains(['/', '@', ' ']),
                ["readers", "sites"],
                "`{site}` is not a host",
                "write the host alone, such as `docs.example.com`"
            );
        }
        self.upstreams.iter().try_for_each(|(name, terms)| {
            self.check_fixed_labels(terms.layer()).map_err(|p| p.under(&[&"upstreams", name, &"audience"]))
        })
    }

    /// A site that stands in any audience is one that the configuration lists.
    pub(crate) fn list_sites<'a>(&mut self, of_results: impl Iterator<Item = Layer<'a>>) {
        let site = |entry: &AudienceEntry| match entry {
            AudienceEntry::Reader(Reader::Site(site)) => Some(site.clone()),
            _ => None,
        };
        let own = self
            .resources
            .values()
            .map(|described| described.layer())
            .chain(self.upstreams.values().map(|terms| terms.layer()));
        let sites: Vec<_> = own.flat_map(Layer::entries).filter_map(site).collect();
        self.readers.sites.extend(of_results.flat_map(Layer::entries).filter_map(site).chain(sites));
    }

    pub(crate) fn store_of<'a>(&'a self, upstream: &'a str) -> &'a str {
        self.upstreams.get(upstream).and_then(|terms| terms.store.as_deref()).unwrap_or(upstream)
    }
}
