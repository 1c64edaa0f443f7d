//! Everything that can be called, across all upstreams, by the name that the model sees.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_core::{Definition, Order, Problem, Rules, Surface, Tool, clash};
use remit_json::Json;

use crate::pins::Vetted;
use crate::upstream::Offered;
use crate::visible;

#[derive(Default)]
pub(crate) struct Catalog {
    named: BTreeMap<Surface, BTreeMap<String, Arc<Tool>>>,
    resources: Vec<Arc<Tool>>,
    /// The upstreams' URI templates, each with the contract that covers it.
    pub templates: Vec<(Definition, Arc<Tool>)>,
    /// Names that are offered and cannot be used, because they are unreviewed or do not fit their contract.
    withheld: BTreeSet<(Surface, String)>,
    vetted: BTreeMap<String, Vetted>,
}

impl Catalog {
    /// Whatever has a problem is left out. A name stays with the upstream that had it in `earlier`.
    pub fn new(rules: &Rules, vetted: BTreeMap<String, Vetted>, earlier: &Self) -> (Self, Vec<Problem>) {
        let mut problems = Vec::new();
        let resources = rules.resources().map_err(|problem| problems.push(problem)).unwrap_or_default();
        let mut catalog =
            Self { resources: resources.into_iter().map(Arc::new).collect(), ..Self::default() };
        let all = &vetted;
        for (upstream, vetted) in all {
            problems.extend(unoffered(rules, upstream, vetted));
            for definition in vetted.withheld.values() {
                catalog.withhold(rules, upstream, definition);
            }
            for definition in vetted.accepted.values() {
                if let Err(problem) = catalog.add(rules, upstream, definition, earlier) {
                    catalog.withhold(rules, upstream, definition);
                    if !is_from_a_pack(rules, all, upstream, definition) {
                        problems.push(problem);
                    } else if !earlier.was_withheld(rules, upstream, definition) {
                        let (name, why) = (visible(definition.name()), visible(&problem.message));
                        tracing::warn!(
                            "`{name}` of `{upstream}` is withheld, as it does not fit its pack: {why}. To use it, write its contract"
                        );
                    }
                }
            }
        }
        (Self { vetted, ..catalog }, problems)
    }

    fn add(
        &mut self,
        rules: &Rules,
        upstream: &str,
        definition: &Definition,
        earlier: &Self,
    ) -> Result<(), Problem> {
        let surface = definition.surface();
        if surface == Surface::Resource {
            let covering = self.resources.iter().find(|tool| tool.covers_template(definition.name()));
            self.templates.extend(
                covering
                    .filter(|tool| tool.upstream() == upstream)
                    .map(|tool| (definition.clone(), Arc::clone(tool))),
            );
            return Ok(());
        }
        let Some(tool) = rules.bind(upstream, definition)? else { return Ok(()) };
        let clashing = |first: &str, second: &str| {
            clash(surface, tool.name(), first, second).under(&[&"upstreams", &second])
        };
        let contracted = rules.owner(surface, tool.name());
        if let Some(owner) = contracted.filter(|owner| *owner != upstream) {
            return Err(clashing(owner, upstream));
        }
        let incumbent = earlier.get(surface, tool.name()).is_some_and(|old| old.upstream() == upstream);
        let rival = self.get(surface, tool.name()).map(|rival| rival.upstream().to_owned());
        let outcome = match &rival {
            Some(rival) if !incumbent => return Err(clashing(rival, upstream)),
            Some(rival) => Err(clashing(upstream, rival)),
            None => Ok(()),
        };
        self.named.entry(surface).or_default().insert(tool.name().to_owned(), Arc::new(tool));
        outcome
    }

    fn withhold(&mut self, rules: &Rules, upstream: &str, definition: &Definition) {
        let name = rules.public_name(upstream, definition.surface(), definition.name());
        self.withheld.extend(name.map(|name| (definition.surface(), name)));
    }

    fn was_withheld(&self, rules: &Rules, upstream: &str, definition: &Definition) -> bool {
        let name = rules.public_name(upstream, definition.surface(), definition.name());
        name.is_some_and(|name| self.is_withheld(definition.surface(), &name))
    }

    pub fn get(&self, surface: Surface, name: &str) -> Option<&Arc<Tool>> {
        self.named.get(&surface)?.get(name)
    }

    pub fn all(&self, surface: Surface) -> impl Iterator<Item = &Arc<Tool>> {
        self.named.get(&surface).into_iter().flat_map(BTreeMap::values)
    }

    /// The one contract that a URI falls under, and the values in its holes.
    pub fn route(&self, uri: &str) -> Option<(&Arc<Tool>, Json)> {
        let mut matches = self.resources.iter().filter_map(|tool| Some((tool, tool.match_uri(uri)?)));
        matches.next().filter(|_| matches.next().is_none())
    }

    pub fn has_resources(&self, upstream: &str) -> bool {
        self.resources.iter().any(|tool| tool.upstream() == upstream)
    }

    pub fn is_withheld(&self, surface: Surface, name: &str) -> bool {
        self.withheld.contains(&(surface, name.to_owned()))
    }

    pub fn awaits_review(&self) -> impl Iterator<Item = (&String, &Definition)> {
        self.vetted.iter().flat_map(|(upstream, vetted)| {
            vetted.withheld.values().map(move |definition| (upstream, definition))
        })
    }

    /// Whether it was built from this offer, where `None` means that the upstream has not answered.
    pub fn shows(&self, upstream: &str, offered: Option<&Offered>) -> bool {
        self.vetted.get(upstream).and_then(|vetted| vetted.offer.as_ref())
            == offered.map(|offered| &offered.fingerprint)
    }

    /// The version that the upstream must still offer when this order is sent.
    pub fn version_for<'a>(&'a self, order: &'a Order) -> Option<&'a str> {
        let (surface, name, checked) = order.pinned()?;
        checked.or_else(|| {
            Some(self.vetted.get(order.upstream())?.accepted.get(&(surface, name.to_owned()))?.version())
        })
    }

    /// Equal for two catalogs that list the same things.
    pub fn fingerprint(&self, surface: Surface) -> Vec<&str> {
        let templates = self
            .templates
            .iter()
            .filter(|_| surface == Surface::Resource)
            .map(|(definition, _)| definition.version());
        self.all(surface).map(|tool| tool.listing().raw()).chain(templates).collect()
    }
}

fn is_packed(rules: &Rules, upstream: &str, key: &(Surface, String)) -> bool {
    let contract = rules.declared().upstreams.get(upstream).and_then(|terms| terms.contracts.get(key));
    contract.is_some_and(|contract| contract.packed)
}

/// Whether a definition's problem is only that the server is not the version that a pack was written for.
/// Two tools that both exist and share a name are the configuration's mistake.
fn is_from_a_pack(
    rules: &Rules,
    all: &BTreeMap<String, Vetted>,
    upstream: &str,
    definition: &Definition,
) -> bool {
    let surface = definition.surface();
    let Some(name) = rules.public_name(upstream, surface, definition.name()) else { return false };
    let Some(owner) = rules.owner(surface, &name) else { return false };
    let prefix = rules.declared().upstreams.get(owner).map_or("", |terms| &terms.prefix);
    let key = (surface, name.strip_prefix(prefix).unwrap_or(&name).to_owned());
    let is_offered = || all.get(owner).is_some_and(|vetted| vetted.accepted.contains_key(&key));
    is_packed(rules, owner, &key) && (owner == upstream || !is_offered())
}

/// Contracts and look-ups that name something which the upstream has never had.
fn unoffered(rules: &Rules, upstream: &str, vetted: &Vetted) -> Vec<Problem> {
    let known = || vetted.accepted.keys().chain(vetted.withheld.keys()).chain(vetted.gone.keys());
    let check = |key: &(Surface, String)| {
        let (surface, name) = key;
        if vetted.offer.is_none()
            || [&vetted.accepted, &vetted.withheld, &vetted.gone].iter().any(|known| known.contains_key(key))
        {
            return Ok(());
        }
        let problem = Problem::new(format!("upstream `{upstream}` has no {} `{name}`", surface.noun()))
            .fix("remove this");
        Err(problem.nearest(name, known().filter(|(other, _)| other == surface).map(|(_, name)| name)))
    };
    let contracts =
        rules.declared().upstreams.get(upstream).into_iter().flat_map(|terms| terms.contracts.keys());
    let contracts = contracts.filter(|key| !is_packed(rules, upstream, key));
    let contracts = contracts.filter(|(surface, _)| *surface != Surface::Resource).filter_map(|key| {
        check(key).err().map(|problem| problem.under(&[&"upstreams", &upstream, &key.0.table(), &key.1]))
    });
    let lookups = rules.declared().lookups().filter(|(_, lookup)| lookup.upstream == upstream).filter_map(
        |(resource, lookup)| {
            let key = (Surface::Tool, lookup.tool.clone());
            let fits =
                |()| vetted.accepted.get(&key).map_or(Ok(()), |definition| definition.check_lookup(lookup));
            let checked = check(&key).map_err(|problem| problem.under(&[&"tool"])).and_then(fits);
            checked.err().map(|problem| problem.under(&[&"resources", resource, &"lookup"]))
        },
    );
    contracts.chain(lookups).collect()
}
