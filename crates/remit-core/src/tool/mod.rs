//! A definition from an upstream, joined to its contract.

mod output;
mod schema;
mod uri;

use std::sync::Arc;

use cedar_policy::EntityUid;
use remit_json::{Draft, Json, Node, Object};

pub(crate) use schema::{InputSchema, View};

use crate::contract::{Compiled, Terms};
use crate::policy::{Action, upstream_uid};
use crate::problem::require;
use crate::rules::{clash, short};
use crate::syntax::{Step, Tree};
use crate::{Lookup, Period, Pointer, Problem, Rate, Rules, Surface, Template, Tier, digest};

/// A tool, prompt or resource template as its upstream describes it.
#[derive(Clone, Debug)]
pub struct Definition {
    surface: Surface,
    name: String,
    json: Json,
    version: String,
}

impl Definition {
    /// `None` if it has no name.
    pub fn new(surface: Surface, json: Json) -> Option<Self> {
        let name = json
            .node()
            .get_str(if surface == Surface::Resource { "uriTemplate" } else { "name" })?
            .into_owned();
        let version = short(digest(&[&json.node().canonical().to_bytes()]));
        Some(Self { surface, name, json, version })
    }

    pub fn surface(&self) -> Surface {
        self.surface
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn json(&self) -> &Json {
        &self.json
    }

    /// A hash of all of it, since any field may be shown to a model.
    pub fn version(&self) -> &str {
        &self.version
    }

    fn input_schema(&self) -> Result<Json, Problem> {
        if self.surface == Surface::Tool {
            return Ok(self.json.get("inputSchema").map_or_else(Json::empty_object, Node::to_json));
        }
        let arguments = self.json.get("arguments").into_iter().flat_map(Node::items);
        let required = |argument: Node<'_>| argument.get("required").and_then(Node::as_bool) == Some(true);
        schema_of_strings(
            arguments
                .filter_map(|argument| Some((argument.get_str("name")?.into_owned(), required(argument)))),
        )
    }

    /// Checks that a look-up passes only arguments that this tool has.
    pub fn check_lookup(&self, lookup: &Lookup) -> Result<(), Problem> {
        let schema = InputSchema::new(self.input_schema()?);
        lookup
            .args
            .keys()
            .try_for_each(|at| schema.view().follow(at).map(drop).map_err(|p| p.under(&[&"args", at])))
    }
}

/// Something that the model can call: a tool, a prompt, or the resources under one URI template.
pub struct Tool {
    surface: Surface,
    name: String,
    upstream: String,
    /// The upstream's definition, or for resources the contract's own template.
    definition: Definition,
    listing: Json,
    template: Option<Template>,
    pub(crate) schema: InputSchema,
    pub(crate) contract: Arc<Compiled>,
    pub(crate) action: Action,
    pub(crate) upstream_uid: EntityUid,
}

impl Rules {
    /// Joins a definition to its contract. `None` if the model is not to see it.
    pub fn bind(&self, upstream: &str, definition: &Definition) -> Result<Option<Tool>, Problem> {
        let (surface, own_name) = (definition.surface, definition.name());
        let Some(terms) = self.shown(upstream, surface, own_name) else { return Ok(None) };
        let written = terms.contracts.get(&(surface, own_name.to_owned()));
        let place = |p: Problem| p.under(&[&"upstreams", &upstream, &surface.table(), &own_name]);
        let name = terms.public_name(surface, own_name).map_err(place)?;
        let (contract, action) = match written.and(self.contracts.get(&(surface, name.clone()))) {
            Some(entry) if entry.upstream != upstream => {
                return Err(
                    clash(surface, &name, &entry.upstream, upstream).under(&[&"upstreams", &upstream])
                );
            }
            Some(entry) => (Arc::clone(&entry.contract), Action::Call(surface, name.clone())),
            None => (Arc::new(Compiled::unknown()), Action::Uncontracted),
        };
        let template = (surface == Surface::Resource)
            .then(|| own_name.parse::<Template>())
            .transpose()
            .map_err(|e| place(Problem::new(e)))?;
        let schema = match &template {
            Some(template) => {
                schema_of_strings(template.holes().iter().map(|hole| (hole.name.clone(), true)))
            }
            None => definition.input_schema(),
        };
        let schema = InputSchema::new(schema.map_err(place)?);
        let check = if contract.packed { check_packed_fit } else { check_fit };
        check(&contract, &schema.view()).map_err(place)?;
        Ok(Some(Tool {
            listing: listing(definition, &name, &contract, &schema).map_err(place)?,
            upstream_uid: upstream_uid(upstream).map_err(Problem::new)?,
            upstream: upstream.to_owned(),
            definition: definition.clone(),
            surface,
            name,
            template,
            schema,
            contract,
            action,
        }))
    }

    /// The resource contracts. A URI that none matches is out of reach.
    pub fn resources(&self) -> Result<Vec<Tool>, Problem> {
        let mut tools = Vec::new();
        for ((_, pattern), entry) in
            self.contracts.iter().filter(|((surface, _), _)| *surface == Surface::Resource)
        {
            let json = own_json(Object::new().with("uriTemplate", pattern.clone()))?;
            if let Some(definition) = Definition::new(Surface::Resource, json) {
                tools.extend(self.bind(&entry.upstream, &definition)?);
            }
        }
        // Otherwise another spelling of a URI, which the upstream takes for the same, could pick the laxer one.
        for (wide, narrow) in tools.iter().flat_map(|wide| tools.iter().map(move |narrow| (wide, narrow))) {
            let (outer, inner) = (wide.name(), narrow.name());
            require!(
                outer == inner || !wide.covers_template(inner),
                ["upstreams", wide.upstream, "resources", outer],
                "`{outer}` also matches `{inner}`",
                "write templates that do not overlap",
            );
        }
        Ok(tools)
    }
}

impl Tool {
    pub fn surface(&self) -> Surface {
        self.surface
    }

    /// The name that the model sees, or a resource contract's URI template.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn upstream(&self) -> &str {
        &self.upstream
    }

    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// The definition as the model sees it.
    pub fn listing(&self) -> &Json {
        &self.listing
    }

    pub(crate) fn provenance(&self, decision: &str) -> crate::Provenance {
        crate::Provenance::new(decision, [&self.upstream, "/", &self.name].concat())
    }

    pub fn rate(&self) -> Option<Rate> {
        self.contract.rate
    }

    /// For how long its upstream remembers an idempotency key.
    pub fn idempotent(&self) -> Option<Period> {
        self.contract.idempotent
    }

    /// For a tool that only runs others: the upstream's name for the other, and its arguments.
    pub fn delegate(&self, arguments: Node<'_>) -> Option<(String, Json)> {
        let runs = self.contract.runs.as_ref()?;
        let name = runs.tool.get(arguments).and_then(Node::as_str).unwrap_or_default().into_owned();
        Some((name, runs.args.get(arguments).map_or_else(Json::empty_object, Node::to_json)))
    }
}

fn own_json(object: Object) -> Result<Json, Problem> {
    object.to_json().map_err(|error| Problem::new(error.to_string()))
}

fn schema_of_strings(arguments: impl Iterator<Item = (String, bool)>) -> Result<Json, Problem> {
    let (mut properties, mut required) = (Object::new(), Vec::new());
    for (name, is_required) in arguments {
        properties.set(name.clone(), Object::new().with("type", "string"));
        required.extend(is_required.then_some(name));
    }
    own_json(Object::new().with("properties", properties).with("required", required))
}

fn listing(
    definition: &Definition,
    name: &str,
    contract: &Compiled,
    schema: &InputSchema,
) -> Result<Json, Problem> {
    let mut listing = Object::copy_of(definition.json.node());
    // A call that had one of these would be refused, so the model is not offered them.
    let unknown =
        schema.view().names().into_iter().filter(|name| contract.packed && !contract.describes(name));
    let unknown: Vec<_> = unknown.map(|name| Pointer::key(&name)).collect();
    let hidden: Vec<_> = contract.hidden_arguments().collect();
    if name != definition.name {
        listing.set("name", name.to_owned());
    }
    match definition.surface {
        Surface::Tool if !hidden.is_empty() || !unknown.is_empty() => {
            let mut shown = Object::copy_of(schema.json().node());
            for at in hidden.iter().collect::<std::collections::BTreeSet<_>>() {
                let listed = schema.view().follow(at).is_ok() && !schema.view().names().is_empty();
                require!(
                    schema::hide(&mut shown, at.steps()) || !listed,
                    ["args", at],
                    "`{at}` cannot be hidden, because the upstream's schema does not spell it out in place",
                    "fix the whole argument that holds it",
                );
            }
            unknown.iter().for_each(|at| _ = schema::hide(&mut shown, at.steps()));
            listing.set("inputSchema", shown);
        }
        Surface::Prompt if !hidden.is_empty() => {
            let shown = |argument: &Node<'_>| {
                !hidden.iter().any(|at| argument.get_str("name").is_some_and(|name| name == at.to_string()))
            };
            let arguments = definition.json.get("arguments").into_iter().flat_map(Node::items).filter(shown);
            listing.set("arguments", arguments.map(Draft::from).collect::<Vec<_>>());
        }
        _ => {}
    }
    // Clients check results against the output schema, and a filtered result may lack required fields.
    if contract.runs.is_some()
        || contract.all_terms().any(|terms| terms.result.is_filtered() || terms.unfilterable)
    {
        listing.remove("outputSchema");
    }
    own_json(listing)
}

/// Checks a contract against the arguments that the tool really has.
fn check_fit(contract: &Compiled, schema: &View<'_>) -> Result<(), Problem> {
    for at in contract.runs.iter().flat_map(|runs| [&runs.tool, &runs.args]) {
        schema.follow(at).map_err(|p| p.under(&[&"runs"]))?;
    }
    // The tool's own arguments come first, so that a mistake in one is reported where it was written.
    check_terms_fit(&contract.otherwise, schema)?;
    for (position, (_, terms)) in contract.cases.iter().enumerate() {
        check_terms_fit(terms, schema).map_err(|p| p.under(&[&"cases", &position]))?;
    }
    let with_effects: Vec<_> =
        contract.all_terms().filter(|terms| terms.needs_roles && terms.tier > Tier::Read).collect();
    for name in schema.names() {
        // With cases, an argument that only another case uses is refused when it is sent.
        let described = |terms: &Arc<Terms>| terms.roles.child(&name).is_some();
        let elsewhere = !contract.cases.is_empty() && contract.all_terms().any(described);
        require!(
            elsewhere || with_effects.iter().all(|terms| described(terms)),
            [],
            "the argument `{name}` has no role, and this tool has effects",
            "add `args.{name} = {{ role = \"content\" }}`, or destination, target, attachment or control",
        );
    }
    with_effects.iter().try_for_each(|terms| check_nested_roles(&terms.roles, schema, &mut Vec::new()))
}

/// An argument that has moved is refused under its new name, so a pack's contract can bear most changes.
/// It cannot if what it fixes or selects by is gone, or if no call could be made.
fn check_packed_fit(contract: &Compiled, schema: &View<'_>) -> Result<(), Problem> {
    let runs = contract.runs.iter().flat_map(|runs| [&runs.tool, &runs.args]);
    let id_parts = contract.all_terms().flat_map(|terms| &terms.id_parts);
    let mut needed = contract.hidden_arguments().chain(id_parts).chain(runs);
    needed.try_for_each(|at| schema.follow(at).map(drop))?;
    match schema.required().find(|name| !contract.describes(name)) {
        Some(name) => Err(Problem::new(format!("the pack does not know its argument `{name}`"))),
        None => Ok(()),
    }
}

fn check_terms_fit(terms: &Terms, schema: &View<'_>) -> Result<(), Problem> {
    let holes = terms.resource.iter().flat_map(|pattern| pattern.id.holes());
    for at in holes.filter_map(|hole| hole.name.parse().ok()) {
        schema.follow(&at).map_err(|p| p.under(&[&"resource"]))?;
    }
    for at in terms.args.keys() {
        schema.follow(at).map_err(|p| p.under(&[&"args", at]))?;
    }
    let mut cursor = terms.result.cursor.iter();
    cursor.try_for_each(|cursor| {
        schema.follow(&cursor.arg).map(drop).map_err(|p| p.under(&[&"result", &"cursor"]))
    })
}

/// Where a contract describes part of an argument, it must describe the rest too.
fn check_nested_roles<T>(roles: &Tree<T>, schema: &View<'_>, path: &mut Vec<Step>) -> Result<(), Problem> {
    if roles.value.is_some() {
        return Ok(());
    }
    let named = schema
        .names()
        .into_iter()
        .filter_map(|name| Some((schema.member(&name)?, roles.child(&name), Step::Key(name))));
    let each = roles
        .each
        .as_deref()
        .filter(|_| schema.has_type("array"))
        .map(|each| (schema.each(), Some(each), Step::Each));
    for (inner, child, step) in named.chain(each).collect::<Vec<_>>() {
        path.push(step);
        let at = Pointer::from_steps(path.clone());
        require!(
            child.is_some() || path.len() == 1,
            [],
            "the argument `{at}` has no role, and this tool has effects",
            "add `args.\"{at}\" = {{ role = \"content\" }}`, or destination, target, attachment or control",
        );
        child.map_or(Ok(()), |child| check_nested_roles(child, &inner, path))?;
        path.pop();
    }
    Ok(())
}
