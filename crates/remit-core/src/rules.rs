//! Everything that the operator configured about who may do what, checked as a whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::contract::{Compiled, Shape, Source};
use crate::flow::{Layer, compare_reads};
use crate::policy::Policy;
use crate::principal::{AttributeType, Attributes};
use crate::problem::require;
use crate::resource::LookupArgument;
use crate::{
    AudienceEntry, Contract, FlowSettings, GrantTerms, Lookup, Principal, PrincipalType, Problem, Readers,
    ResourceType, Sensitivity, Template, Trust, digest,
};

/// The three things that an MCP server offers. Each goes through the same decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Surface {
    Tool,
    Prompt,
    Resource,
}

impl Surface {
    pub const ALL: [Self; 3] = [Self::Tool, Self::Prompt, Self::Resource];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
        }
    }

    /// Its table in an upstream's configuration.
    pub fn table(self) -> String {
        format!("{}s", self.noun())
    }
}

/// The rules as they were written.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub principal: PrincipalType,
    pub resources: BTreeMap<String, ResourceType>,
    pub upstreams: BTreeMap<String, UpstreamTerms>,
    pub readers: Readers,
    /// The grants that every task has.
    pub grants: Vec<GrantTerms>,
    pub flow: FlowSettings,
    /// Without any, policy has no score to read.
    pub has_detectors: bool,
}

#[derive(Clone, Debug, Default)]
pub struct UpstreamTerms {
    /// Put before the names of its tools and prompts.
    pub prefix: String,
    /// It may have restricted data from any source.
    pub internal: bool,
    /// It runs on this machine, so what it writes at tier 1 stays here.
    pub is_local: bool,
    /// The labels of its results, unless their contracts say otherwise.
    pub trust: Option<Trust>,
    pub sensitivity: Option<Sensitivity>,
    pub audience: Option<Vec<AudienceEntry>>,
    pub store: Option<String>,
    /// By the upstream's own name for each, or a resource's URI template.
    pub contracts: BTreeMap<(Surface, String), Contract>,
}

/// Rules that hold together: every name in them stands for something.
pub struct Rules {
    pub(crate) declared: Declared,
    /// By surface and the name that the model sees.
    pub(crate) contracts: BTreeMap<(Surface, String), Contracted>,
    pub(crate) policy: Policy,
    /// Whether any contract sets `reply`. If none does, nobody need remember who records list.
    pub(crate) has_replies: bool,
    version: String,
}

pub(crate) struct Contracted {
    pub upstream: String,
    pub contract: Arc<Compiled>,
}

/// Model APIs refuse longer tool names.
const LONGEST_NAME: usize = 64;

impl Rules {
    pub fn new(mut declared: Declared, policy: &str) -> Result<Self, Problem> {
        check_attributes(&declared.principal.attributes).map_err(|p| p.under(&[&"principal"]))?;
        for (name, resource) in &declared.resources {
            declared.check_resource(name, resource).map_err(|p| p.under(&[&"resources", name]))?;
        }
        declared.check_readers()?;
        let mut contracts: BTreeMap<_, Contracted> = BTreeMap::new();
        for (upstream, terms) in &declared.upstreams {
            for ((surface, name), contract) in &terms.contracts {
                let place = |p: Problem| p.under(&[&"upstreams", upstream, &surface.table(), name]);
                let public = terms.public_name(*surface, name).map_err(place)?;
                if *surface == Surface::Resource {
                    name.parse::<Template>().map_err(|e| place(Problem::new(e)))?;
                    require!(
                        !contract.hidden,
                        ["upstreams", upstream, "resources", name],
                        "a resource cannot be `hidden`",
                        "remove the contract: a URI that has none is out of reach",
                    );
                }
                let contract = Arc::new(Compiled::new(contract, *surface, &declared).map_err(place)?);
                if contract.hidden {
                    continue;
                }
                let entry = Contracted { upstream: upstream.clone(), contract };
                // A pack's server may lack the tool, so its clash waits until the server has answered.
                let key = (*surface, public.clone());
                match contracts.get(&key) {
                    Some(_) if entry.contract.packed => {}
                    Some(earlier) if !earlier.contract.packed => {
                        return Err(place(clash(*surface, &public, &earlier.upstream, upstream)));
                    }
                    _ => _ = contracts.insert(key, entry),
                }
            }
        }
        let version = short(digest(&[policy.as_bytes(), format!("{declared:?}").as_bytes()]));
        let policy = Policy::new(policy, &declared, &contracts)?;
        let all_terms = || contracts.values().flat_map(|entry| entry.contract.all_terms());
        let by_upstream = contracts
            .values()
            .flat_map(|entry| entry.contract.all_terms().map(|terms| (entry.upstream.as_str(), &**terms)));
        compare_reads(&declared, by_upstream);
        let has_replies = all_terms().flat_map(|terms| terms.args.values()).any(|argument| argument.reply);
        declared.list_sites(all_terms().map(|terms| terms.result.layer()));
        let rules = Self { declared, contracts, policy, has_replies, version };
        for (position, grant) in rules.declared.grants.iter().enumerate() {
            rules.check_grant(grant).map_err(|p| p.under(&[&"grants", &position]))?;
        }
        Ok(rules)
    }

    /// Changes when the policy or any contract does.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn declared(&self) -> &Declared {
        &self.declared
    }

    /// The upstream whose contract claims a name.
    pub fn owner(&self, surface: Surface, name: &str) -> Option<&str> {
        Some(&self.contracts.get(&(surface, name.to_owned()))?.upstream)
    }

    /// The name by which the model knows an upstream's tool or prompt, unless it is hidden.
    pub fn public_name(&self, upstream: &str, surface: Surface, name: &str) -> Option<String> {
        self.shown(upstream, surface, name)?.public_name(surface, name).ok()
    }

    /// The upstream's terms, if the model may see this name. A look-up is hidden unless it has a contract.
    pub(crate) fn shown(&self, upstream: &str, surface: Surface, name: &str) -> Option<&UpstreamTerms> {
        let terms = self.declared.upstreams.get(upstream)?;
        let looks_up =
            || self.declared.lookups().any(|(_, lookup)| lookup.upstream == upstream && lookup.tool == name);
        let written = terms.contracts.get(&(surface, name.to_owned()));
        (!written.map_or_else(|| surface == Surface::Tool && looks_up(), |contract| contract.hidden))
            .then_some(terms)
    }

    /// The schema that the policy was checked against, in Cedar's syntax.
    pub fn cedar_schema(&self) -> &str {
        self.policy.schema()
    }

    /// Refuses attributes of the wrong type when a task opens, rather than at each call.
    pub fn check_principal(&self, principal: &Principal) -> Result<(), String> {
        let mut attributes = self.declared.principal.attributes.iter();
        attributes.try_for_each(|(name, attribute)| attribute.read(name, principal.attributes()).map(drop))
    }
}

pub(crate) fn short(mut digest: String) -> String {
    digest.truncate(32);
    digest
}

pub fn clash(surface: Surface, name: &str, first: &str, second: &str) -> Problem {
    let problem =
        Problem::new(format!("upstreams `{first}` and `{second}` both have a {} `{name}`", surface.noun()));
    match surface {
        Surface::Resource => problem.fix("a URI belongs to one upstream; remove one of the contracts"),
        _ => problem.fix(format!(
            "add `prefix = \"{second}_\"` to `[upstreams.{second}]`, or set `hidden = true` on one"
        )),
    }
}

impl UpstreamTerms {
    pub(crate) fn layer(&self) -> Layer<'_> {
        Layer {
            trust: self.trust,
            sensitivity: self.sensitivity,
            audience: self.audience.as_deref(),
            cases: &[],
        }
    }

    /// It depends on this upstream alone, so adding another never renames anything.
    pub fn public_name(&self, surface: Surface, name: &str) -> Result<String, Problem> {
        if surface == Surface::Resource || self.prefix.is_empty() {
            return Ok(name.to_owned());
        }
        let public = format!("{}{name}", self.prefix);
        let length = public.chars().count();
        require!(
            length <= LONGEST_NAME,
            [],
            "the name `{public}` has {length} characters, and models take at most {LONGEST_NAME}",
            "shorten `prefix`",
        );
        Ok(public)
    }
}

impl Declared {
    pub(crate) fn resource(&self, name: &str) -> Result<&ResourceType, Problem> {
        self.resources.get(name).ok_or_else(|| {
            Problem::new(format!("there is no resource type `{name}`"))
                .fix(format!("declare it as `[resources.{name}]`"))
                .nearest(name, self.resources.keys())
        })
    }

    pub fn lookups(&self) -> impl Iterator<Item = (&String, &Lookup)> {
        self.resources.iter().filter_map(|(name, resource)| Some((name, resource.lookup.as_ref()?)))
    }

    /// Checks that an id with this many holes gives the type's look-up all that it needs.
    pub(crate) fn check_pattern(&self, name: &str, holes: usize) -> Result<(), Problem> {
        for argument in self.resource(name)?.lookup.iter().flat_map(|lookup| lookup.args.values()) {
            if let LookupArgument::From(Source::ResourcePart(part)) = argument {
                require!(
                    *part <= holes,
                    [],
                    "the look-up for `{name}` uses `resource.{part}`, and this id has only {holes} parts",
                    "build the id from every part that the look-up needs",
                );
            }
        }
        Ok(())
    }

    pub(crate) fn check_source(&self, source: &Source) -> Result<(), Problem> {
        match source {
            Source::Attribute(name) if !self.principal.attributes.contains_key(name) => {
                let known = self.principal.attributes.keys().map(String::as_str).chain(["id", "tenant"]);
                Err(Problem::new(format!("`[principal.attributes]` does not declare `{name}`"))
                    .nearest(name, known))
            }
            _ => Ok(()),
        }
    }

    fn check_resource(&self, name: &str, resource: &ResourceType) -> Result<(), Problem> {
        require!(
            crate::policy::is_free_type_name(name),
            [],
            "`{name}` cannot be a type in a policy",
            "use letters, digits and `_`, and none of Cedar's or Remit's own words",
        );
        check_attributes(&resource.attributes)?;
        resource.layer().check(self).map_err(|p| p.under(&[&"audience"]))?;
        self.check_vouches(&resource.vouches)?;
        require!(
            resource.aliases.is_empty() || resource.lookup.is_some(),
            ["aliases"],
            "aliases come from a look-up, and `{name}` has none",
            "add a `lookup`",
        );
        require!(
            resource.version.is_none() || resource.lookup.is_some(),
            ["version"],
            "a version comes from a look-up, and `{name}` has none",
            "add a `lookup`",
        );
        for pointer in resource.id.iter().chain(&resource.tenant).chain(&resource.version) {
            require!(!pointer.fans_out(), [], "`{pointer}` must point at one value", "remove its `*`");
        }
        resource
            .lookup
            .iter()
            .try_for_each(|lookup| self.check_lookup(lookup).map_err(|p| p.under(&[&"lookup"])))
    }

    fn check_lookup(&self, lookup: &Lookup) -> Result<(), Problem> {
        self.check_upstream(&lookup.upstream).map_err(|p| p.under(&[&"upstream"]))?;
        require!(
            matches!(lookup.shape, Shape::Structured | Shape::Json),
            ["shape"],
            "a look-up returns JSON",
            "use `structured` or `json`"
        );
        for pointer in lookup.args.keys().chain([&lookup.record]) {
            require!(!pointer.fans_out(), [], "`{pointer}` must point at one value", "remove its `*`");
        }
        let sources = || {
            lookup.args.iter().filter_map(|(at, argument)| match argument {
                LookupArgument::From(source) => Some((at, source)),
                LookupArgument::Fixed(_) => None,
            })
        };
        require!(
            sources().any(|(_, source)| matches!(source, Source::ResourceId | Source::ResourcePart(_))),
            ["args"],
            "this look-up would give the same answer for every resource",
            "pass the id, such as `args.id = {{ from = \"resource.id\" }}`",
        );
        sources().try_for_each(|(at, source)| self.check_source(source).map_err(|p| p.under(&[&"args", at])))
    }
}

fn check_attributes(attributes: &Attributes) -> Result<(), Problem> {
    for (name, attribute) in attributes {
        require!(
            !matches!(name.as_str(), "id" | "tenant"),
            ["attributes", name],
            "`{name}` is built in",
            "remove it from `attributes`"
        );
        require!(
            attribute.holds == AttributeType::Set || !attribute.at.as_ref().is_some_and(|at| at.fans_out()),
            ["attributes", name],
            "`at` points at many values",
            "set `type = \"set\"`",
        );
    }
    Ok(())
}
