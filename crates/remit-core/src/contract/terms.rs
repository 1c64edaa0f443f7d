//! A contract that has been checked, with its cases worked out.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use remit_json::Node;

use super::{
    Argument, Case, Condition, Contract, Errors, ResultTerms, Role, Runs, Shape, Source, Spot, Tier,
};
use crate::flow::{Layer, Tells};
use crate::problem::require;
use crate::rules::Declared;
use crate::syntax::Tree;
use crate::{AudienceEntry, Period, Pointer, Problem, Rate, ResourcePattern, Rules, Surface};

#[derive(Debug)]
pub(crate) struct Compiled {
    pub cases: Vec<(BTreeMap<Pointer, Condition>, Arc<Terms>)>,
    /// The terms when no case matches, or there are none.
    pub otherwise: Arc<Terms>,
    pub rate: Option<Rate>,
    pub idempotent: Option<Period>,
    pub runs: Option<Runs>,
    pub hidden: bool,
    pub packed: bool,
}

/// Everything that holds for one call.
#[derive(Debug)]
pub(crate) struct Terms {
    pub tier: Tier,
    pub resource: Option<ResourcePattern>,
    /// The arguments that its id is built from.
    pub id_parts: Vec<Pointer>,
    pub readers: Option<Vec<AudienceEntry>>,
    pub store: Option<String>,
    pub args: BTreeMap<Pointer, Arc<Argument>>,
    pub roles: Tree<(Pointer, Arc<Argument>)>,
    /// Whether an argument with no role is refused. Otherwise it is content.
    pub needs_roles: bool,
    pub result: ResultTerms,
    pub plan: Tree<Spot>,
    /// The result should be filtered, and nothing says how.
    pub unfilterable: bool,
    /// For a read, set once all the contracts are known.
    pub tells: OnceLock<Tells>,
}

impl Compiled {
    /// What holds for a tool that has no contract.
    pub fn unknown() -> Self {
        let otherwise = Terms {
            tier: Tier::Grave,
            resource: None,
            id_parts: Vec::new(),
            readers: None,
            store: None,
            args: BTreeMap::new(),
            roles: Tree::default(),
            needs_roles: false,
            result: ResultTerms::default(),
            plan: Tree::default(),
            unfilterable: false,
            tells: OnceLock::new(),
        };
        Self {
            cases: Vec::new(),
            otherwise: Arc::new(otherwise),
            rate: None,
            idempotent: None,
            runs: None,
            hidden: false,
            packed: false,
        }
    }

    pub fn new(contract: &Contract, surface: Surface, declared: &Declared) -> Result<Self, Problem> {
        let Contract { tier, cases, rate, idempotent, runs, hidden, packed, .. } = contract.clone();
        let ways = [tier.is_some(), !cases.is_empty(), runs.is_some()].into_iter().filter(|way| *way).count();
        require!(
            ways > 0 || hidden,
            [],
            "this contract has no tier",
            "add `tier = 0`, `1`, `2` or `3`, or `cases`"
        );
        require!(
            ways < 2,
            [],
            "`tier`, `cases` and `runs` exclude each other",
            "keep one; each case has its own tier"
        );
        require!(
            runs.is_none()
                || (surface == Surface::Tool
                    && contract.args.is_empty()
                    && contract.resource.is_none()
                    && contract.result.is_none()
                    && idempotent.is_none()
                    && rate.is_none()),
            ["runs"],
            "`runs` stands alone, on a tool: the contract of the tool that is run decides",
            "remove the other keys",
        );
        let mut compiled_cases = Vec::new();
        for (position, case) in cases.into_iter().enumerate() {
            let terms = Terms::of_case(contract, &case, surface, declared)
                .map_err(|p| p.under(&[&"cases", &position]))?;
            compiled_cases.push((case.when, Arc::new(terms)));
        }
        let base = Case {
            when: BTreeMap::new(),
            tier: tier.unwrap_or(Tier::Grave),
            resource: None,
            args: BTreeMap::new(),
            result: None,
        };
        let mut otherwise = Terms::new(contract, &base, surface, declared)?;
        otherwise.needs_roles &= tier.is_some() || packed;
        // A person's approval of an unforeseen call must not release what the cases would have checked.
        otherwise.unfilterable = compiled_cases.iter().any(|(_, case)| {
            (case.result.is_filtered() || case.names_resources()) && !otherwise.is_scoped()
                || (case.result.is_filtered() && !otherwise.result.is_filtered())
        });
        if tier.is_some() {
            otherwise.check_late_resources(declared)?;
        }
        Ok(Self {
            cases: compiled_cases,
            otherwise: Arc::new(otherwise),
            rate,
            idempotent,
            runs,
            hidden,
            packed,
        })
    }

    pub fn terms_for(&self, arguments: Node<'_>) -> &Arc<Terms> {
        let matches = |when: &BTreeMap<Pointer, Condition>| {
            when.iter().all(|(at, wanted)| wanted.holds(at.get(arguments)))
        };
        self.cases.iter().find(|(when, _)| matches(when)).map_or(&self.otherwise, |(_, terms)| terms)
    }

    /// Whether any of its terms speak of this argument.
    pub fn describes(&self, name: &str) -> bool {
        let runs = self.runs.iter().flat_map(|runs| [&runs.tool, &runs.args]);
        self.all_terms().any(|terms| terms.roles.child(name).is_some())
            || runs.chain(self.hidden_arguments()).any(|at| *at == Pointer::key(name))
    }

    /// The arguments by which a case is chosen.
    pub fn case_arguments(&self) -> impl Iterator<Item = &Pointer> {
        self.cases.iter().flat_map(|(when, _)| when.keys())
    }

    pub fn all_terms(&self) -> impl Iterator<Item = &Arc<Terms>> {
        self.cases.iter().map(|(_, terms)| terms).chain([&self.otherwise])
    }

    /// The arguments that the model neither sees nor sets.
    pub fn hidden_arguments(&self) -> impl Iterator<Item = &Pointer> {
        let filled =
            self.otherwise.args.iter().filter(|(_, argument)| argument.is_hidden()).map(|(at, _)| at);
        filled.chain(self.all_terms().filter_map(|terms| Some(&terms.result.cursor.as_ref()?.arg)))
    }
}

impl Terms {
    fn of_case(
        contract: &Contract,
        case: &Case,
        surface: Surface,
        declared: &Declared,
    ) -> Result<Self, Problem> {
        require!(
            !case.when.is_empty(),
            ["when"],
            "this case has no condition",
            "name an argument, such as `when.action = \"list\"`"
        );
        for at in case.when.keys() {
            require!(!at.fans_out(), ["when", at], "a condition tests one value", "remove the `*`");
        }
        for (at, argument) in &case.args {
            require!(
                !argument.is_hidden() && !contract.args.get(at).is_some_and(Argument::is_hidden),
                ["args", at],
                "`{at}` cannot be hidden in some cases only, since the model sees one schema",
                "set `fixed` or `from` on the tool, and leave `{at}` out of its cases",
            );
        }
        let terms = Self::new(contract, case, surface, declared)?;
        terms.check_late_resources(declared)?;
        Ok(terms)
    }

    fn new(contract: &Contract, case: &Case, surface: Surface, declared: &Declared) -> Result<Self, Problem> {
        let resource = case.resource.clone().or_else(|| contract.resource.clone());
        let mut result = case.result.clone().or_else(|| contract.result.clone()).unwrap_or_default();
        let mut args = contract.args.clone();
        args.extend(case.args.clone());
        let mut id_parts = Vec::new();
        if let Some(pattern) = &resource {
            declared
                .check_pattern(&pattern.type_name, pattern.id.holes().len())
                .map_err(|p| p.under(&[&"resource"]))?;
            for hole in pattern.id.holes() {
                let at: Pointer =
                    hole.name.parse().map_err(|e: String| Problem::new(e).under(&[&"resource"]))?;
                let argument = args.entry(at.clone()).or_insert_with(|| Argument::with_role(Role::Target));
                require!(
                    !at.fans_out() && argument.role() != Role::Content,
                    ["resource"],
                    "`{at}` is part of a resource's id, so it is one value and not content",
                    "make it a target; for a list of ids, set `resource` on the argument instead",
                );
                id_parts.push(at);
            }
        }
        for at in case.when.keys() {
            args.entry(at.clone()).or_insert_with(|| Argument::with_role(Role::Control));
        }
        let args: BTreeMap<_, _> = args.into_iter().map(|(at, argument)| (at, Arc::new(argument))).collect();
        if !args.values().any(|argument| argument.role() == Role::Target) {
            result.split_pooled_audience();
        }
        let mut roles = Tree::default();
        for (at, argument) in &args {
            let place = |problem: Problem| problem.under(&[&"args", at]);
            check_argument(at, argument, declared).map_err(place)?;
            *roles.entry(at).map_err(|e| place(Problem::new(e)))? = Some((at.clone(), Arc::clone(argument)));
        }
        let plan = check_result(&result, case.tier, surface, declared).map_err(|p| p.under(&[&"result"]))?;
        let needs_roles = case.tier > Tier::Read || contract.packed;
        let (readers, store) = (contract.readers.clone(), contract.store.clone());
        declared
            .check_fixed_labels(Layer::of_audience(readers.as_deref()))
            .map_err(|p| p.under(&[&"readers"]))?;
        Ok(Self {
            tier: case.tier,
            resource,
            id_parts,
            readers,
            store,
            args,
            roles,
            needs_roles,
            result,
            plan,
            unfilterable: false,
            tells: OnceLock::new(),
        })
    }

    pub fn store<'a>(&'a self, rules: &'a Rules, upstream: &'a str) -> &'a str {
        let type_name = self.result.resource.as_ref().or_else(|| self.target_type());
        let of_type = type_name.and_then(|name| rules.declared.resources.get(name)?.store.as_deref());
        self.store.as_deref().or(of_type).unwrap_or_else(|| rules.declared.store_of(upstream))
    }

    /// The type of the first resource that a call acts on.
    pub fn target_type(&self) -> Option<&String> {
        let mut targets = self.args.values().filter(|argument| argument.role() == Role::Target);
        self.resource
            .as_ref()
            .map(|pattern| &pattern.type_name)
            .or_else(|| targets.find_map(|target| target.resource.as_ref()))
    }

    /// The types of the resources that a call names.
    pub fn resource_types(&self) -> impl Iterator<Item = &String> {
        let by_argument = self.args.values().filter_map(|argument| argument.resource.as_ref());
        self.resource.iter().map(|pattern| &pattern.type_name).chain(by_argument)
    }

    fn names_resources(&self) -> bool {
        self.resource_types().next().is_some()
    }

    /// Whether the upstream holds things that this caller may not see.
    pub fn is_scoped(&self) -> bool {
        self.names_resources() || self.result.is_filtered() || self.unfilterable
    }

    /// Error, progress and log texts cannot be filtered, and may speak of any record.
    pub fn withholds_remarks(&self) -> bool {
        let confined = || self.is_scoped() || self.args.values().any(|argument| argument.from.is_some());
        self.result.errors.map_or_else(confined, |errors| errors == Errors::Withhold)
    }

    /// With no look-up, only the returned record can say whose a resource is: too late for an effect.
    pub fn checks_late(&self, type_name: &str) -> bool {
        self.tier == Tier::Read && self.result.resource.as_deref() == Some(type_name)
    }

    fn check_late_resources(&self, declared: &Declared) -> Result<(), Problem> {
        for name in self.resource_types() {
            require!(
                !declared.resource(name)?.is_checked_late() || self.checks_late(name),
                [],
                "nothing tells Remit whose `{name}` this call names",
                "give `[resources.{name}]` a `lookup`; or, on a read that returns the record, set `result.resource = \"{name}\"`",
            );
        }
        Ok(())
    }
}

fn check_argument(at: &Pointer, argument: &Argument, declared: &Declared) -> Result<(), Problem> {
    argument.check()?;
    require!(
        !at.steps().is_empty(),
        [],
        "an argument needs a name",
        "name it, or point at it like `/files/*/path`"
    );
    require!(!argument.is_hidden() || !at.fans_out(), [], "a hidden argument is one value", "remove the `*`");
    if let Some(source) = &argument.from {
        require!(
            !matches!(source, Source::ResourceId | Source::ResourcePart(_)),
            ["from"],
            "only a look-up takes arguments from the resource",
            "use `principal.id`, `principal.tenant` or `principal.NAME`",
        );
        declared.check_source(source).map_err(|p| p.under(&[&"from"]))?;
    }
    argument
        .resource
        .iter()
        .try_for_each(|name| declared.check_pattern(name, 1).map_err(|p| p.under(&[&"resource"])))
}

fn check_result(
    result: &ResultTerms,
    tier: Tier,
    surface: Surface,
    declared: &Declared,
) -> Result<Tree<Spot>, Problem> {
    result.check()?;
    result.layer().check(declared).map_err(|p| p.under(&[&"audience"]))?;
    declared.check_vouches(&result.vouches)?;
    require!(
        !result.created || tier > Tier::Read,
        ["created"],
        "a read creates nothing",
        "remove `created`, or raise the tier",
    );
    for name in result.resource_types() {
        let described = declared.resource(&name).map_err(|p| p.under(&[&"resource"]))?;
        require!(
            described.id.is_some(),
            ["resource"],
            "a `{name}` record has no id",
            "set `id` in `[resources.{name}]`"
        );
    }
    require!(
        result.cursor.is_none() || (tier == Tier::Read && surface == Surface::Tool),
        ["cursor"],
        "turning pages repeats the call, which is safe only on a tier 0 tool",
        "remove `cursor`",
    );
    require!(
        surface != Surface::Prompt || !result.is_filtered(),
        [],
        "a prompt's messages cannot be filtered",
        "check what it is about with `resource`",
    );
    require!(
        surface != Surface::Resource || !result.is_filtered() || result.shape != Shape::Structured,
        [],
        "a resource has no structured content",
        "set `shape = \"json\"` or `shape = \"lines\"`",
    );
    result.plan()
}
