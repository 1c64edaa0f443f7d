//! A proposal, parsed and validated: everything that the decision needs to know about it.

mod completion;
mod roles;

use std::sync::Arc;

use remit_json::{Draft, Json, Node, Object, Type};

pub use completion::Completion;

use crate::contract::{Argument, Source, Terms};
use crate::resource::LookupArgument;
use crate::{Cause, Denial, Lookup, Order, Pointer, Principal, Resource, Role, Subject, Tier, Tool, digest};

#[derive(Clone)]
pub struct Call {
    pub(crate) tool: Arc<Tool>,
    pub(crate) terms: Arc<Terms>,
    /// What will be sent: the model's arguments, and those that Remit fills in.
    pub(crate) arguments: Json,
    pub(crate) uri: Option<String>,
    pub(crate) values: Vec<Value>,
    pub(crate) content: Vec<Json>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) vetting: Vetting,
}

/// What a tool that Remit runs itself can tell about a call, beyond its contract.
#[derive(Clone, Debug, Default)]
pub struct Vetting {
    /// Why it is tier 3, whatever its contract says.
    pub grave: Option<String>,
    /// All that it reads or writes, each under its one true name.
    pub keys: Option<Vec<crate::MarkKey>>,
    /// Changes whenever what it acts on changes. An approval holds only for the version that was shown.
    pub version: Option<String>,
}

/// One value of an argument that is not content.
#[derive(Clone, Debug)]
pub struct Value {
    pub at: Pointer,
    pub argument: Arc<Argument>,
    pub normal: String,
    pub(crate) original: Json,
}

/// Each one costs a look-up.
pub const MOST_RESOURCES: usize = 256;

impl Call {
    /// Checks the model's arguments against the tool's schema and contract.
    pub fn new(tool: &Arc<Tool>, arguments: Json, principal: &Principal) -> Result<Self, Denial> {
        if !arguments.node().is(Type::Object) {
            return Err(Cause::BadArguments.because("The arguments must be an object"));
        }
        // Whether the argument is hidden or does not exist, the answer is the same.
        if let Some(at) = tool.contract.hidden_arguments().find(|at| at.find(arguments.node()).is_some()) {
            return Err(roles::unknown_argument(at));
        }
        Self::checked(tool, fill(tool, arguments, principal)?, None)
    }

    /// `parts` are what [`Tool::match_uri`] found in `uri`.
    pub fn of_uri(tool: &Arc<Tool>, uri: String, parts: Json, principal: &Principal) -> Result<Self, Denial> {
        let filled = fill(tool, parts.clone(), principal)?;
        let differs = |at: &&Pointer| {
            at.get(parts.node()).and_then(Node::scalar) != at.get(filled.node()).and_then(Node::scalar)
        };
        match tool.contract.hidden_arguments().find(differs) {
            Some(at) => Err(Cause::Unreadable.because(format!("`{at}` in the URI is not this user's"))),
            None => Self::checked(tool, parts, Some(uri)),
        }
    }

    fn checked(tool: &Arc<Tool>, arguments: Json, uri: Option<String>) -> Result<Self, Denial> {
        let terms = Arc::clone(tool.contract.terms_for(arguments.node()));
        roles::refuse_unknown(tool, arguments.node())?;
        let validity = tool.schema.validate(arguments.node());
        if let Err((place, fault)) =
            validity.map_err(|cause| Cause::Withheld.because(format!("its schema is unusable: {cause}")))?
        {
            let is_hidden = place.parse().is_ok_and(|at: Pointer| {
                tool.contract.hidden_arguments().any(|hidden| at.steps().starts_with(hidden.steps()))
            });
            return Err(match (is_hidden, place.strip_prefix('/')) {
                (true, _) => Cause::MissingAttribute
                    .because(format!("the value that Remit fills in at {place} does not fit the schema")),
                (false, Some(name)) => {
                    Cause::BadArguments.because(format!("Argument `{}`: {}", brief(name), brief(&fault)))
                }
                (false, None) => Cause::BadArguments.because(brief(&fault)),
            });
        }
        let roles::Found { values, content } = roles::find(&terms, arguments.node())?;
        let resources = resources(&terms, &values)?;
        Ok(Self {
            tool: Arc::clone(tool),
            terms,
            arguments,
            uri,
            values,
            content,
            resources,
            vetting: Vetting::default(),
        })
    }

    pub fn tool(&self) -> &Arc<Tool> {
        &self.tool
    }

    pub fn tier(&self) -> Tier {
        if self.vetting.grave.is_some() { Tier::Grave } else { self.terms.tier }
    }

    #[must_use]
    pub fn vetted(self, vetting: Vetting) -> Self {
        Self { vetting, ..self }
    }

    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    pub fn values_of(&self, role: Role) -> impl Iterator<Item = &Value> {
        self.values.iter().filter(move |value| value.argument.role() == role)
    }

    /// The paths that its contract guards.
    pub fn guarded(&self) -> impl Iterator<Item = (crate::Guard, &str)> {
        self.values.iter().filter_map(|value| Some((value.argument.guard?, value.normal.as_str())))
    }

    pub fn result_terms(&self) -> &crate::ResultTerms {
        &self.terms.result
    }

    pub(crate) fn store<'a>(&'a self, rules: &'a crate::Rules) -> &'a str {
        self.terms.store(rules, self.tool.upstream())
    }

    /// What the call acts on, for the record.
    pub fn subjects(&self) -> Vec<String> {
        if !self.resources.is_empty() {
            return self.resources.iter().map(Resource::to_string).collect();
        }
        let targets = self.values_of(Role::Target).chain(self.values_of(Role::Attachment));
        self.uri.iter().cloned().chain(targets.map(|value| value.normal.clone())).collect()
    }

    /// Whether the upstream's error, progress and log texts are kept from the caller.
    pub fn withholds_remarks(&self) -> bool {
        self.terms.withholds_remarks()
    }

    /// Whether its result is cut down to what the caller may read.
    pub fn is_filtered(&self) -> bool {
        self.terms.result.is_filtered()
    }

    /// The personal data to mask in its result, if the contract says.
    pub fn masked_data(&self) -> Option<&[crate::PersonalData]> {
        self.terms.result.mask.as_deref()
    }

    /// Equal only for the same user, task, tool definition and arguments, digit for digit.
    pub fn digest(&self, principal: &Principal, task: &str) -> String {
        let tool = &self.tool;
        let texts = [
            principal.user(),
            principal.tenant(),
            task,
            tool.upstream(),
            tool.surface().noun(),
            tool.name(),
            tool.definition().version(),
        ];
        let arguments = self.arguments.node().canonical().to_bytes();
        let parts =
            texts.into_iter().chain(self.uri.as_deref()).map(str::as_bytes).chain([arguments.as_slice()]);
        digest(&parts.collect::<Vec<_>>())
    }
}

impl Subject {
    /// The look-up that must be made before a call on this resource can be decided, if it has one.
    pub fn lookup(&self, resource: &Resource) -> Result<Option<(&Lookup, Order)>, Denial> {
        let declared = self.rules().declared.resources.get(&resource.type_name);
        let Some(lookup) = declared.and_then(|declared| declared.lookup.as_ref()) else { return Ok(None) };
        let mut arguments = Object::new();
        for (at, argument) in &lookup.args {
            let value = match argument {
                LookupArgument::Fixed(value) => fixed(value)?,
                LookupArgument::From(source) => sourced(source, self.principal(), Some(resource))?,
            };
            at.set(&mut arguments, value);
        }
        Ok(Some((lookup, Order::lookup(lookup, arguments))))
    }
}

fn fill(tool: &Tool, arguments: Json, principal: &Principal) -> Result<Json, Denial> {
    let mut hidden =
        tool.contract.otherwise.args.iter().filter(|(_, argument)| argument.is_hidden()).peekable();
    if hidden.peek().is_none() {
        return Ok(arguments);
    }
    let mut filled = Object::copy_of(arguments.node());
    for (at, argument) in hidden {
        let from_principal = argument.from.as_ref().map(|source| sourced(source, principal, None));
        let value = from_principal.or_else(|| argument.fixed.as_ref().map(fixed)).transpose()?;
        value.into_iter().for_each(|value| at.set(&mut filled, value));
    }
    filled.to_json().map_err(|error| Cause::OverLimit.because(error.to_string()))
}

fn fixed(value: &serde_json::Value) -> Result<Draft, Denial> {
    Json::from_serialize(value)
        .map(Draft::from)
        .map_err(|error| Cause::MissingAttribute.because(error.to_string()))
}

fn sourced(source: &Source, principal: &Principal, resource: Option<&Resource>) -> Result<Draft, Denial> {
    let value = match source {
        Source::User => Some(principal.user().to_owned().into()),
        Source::Tenant => Some(principal.tenant().to_owned().into()),
        Source::Attribute(name) => Pointer::key(name).get(principal.attributes()).map(Draft::from),
        Source::ResourceId => resource.map(Resource::id_for_lookup),
        Source::ResourcePart(position) => {
            resource.and_then(|resource| resource.parts.get(position - 1)).cloned().map(Draft::from)
        }
    };
    value.ok_or_else(|| Cause::MissingAttribute.because(format!("there is no value for {source:?}")))
}

fn resources(terms: &Terms, values: &[Value]) -> Result<Vec<Resource>, Denial> {
    let mut resources = Vec::new();
    if let Some(pattern) = &terms.resource {
        let part = |name: &str| {
            let mut given =
                values.iter().filter(|value| name.parse().is_ok_and(|at: Pointer| at == value.at));
            given.next().filter(|_| given.next().is_none()).ok_or_else(|| {
                Cause::BadArguments.because(format!("Argument `{name}` takes exactly one value"))
            })
        };
        let parts = pattern.id.holes().iter().map(|hole| part(&hole.name)).collect::<Result<Vec<_>, _>>()?;
        resources.push(Resource {
            type_name: pattern.type_name.clone(),
            id: pattern
                .id
                .fill_distinctly(&parts.iter().map(|part| part.normal.as_str()).collect::<Vec<_>>()),
            bare: parts.len() == 1 && pattern.id.literal_len() == 0,
            parts: parts.into_iter().map(|part| part.original.clone()).collect(),
        });
    }
    resources.extend(values.iter().filter_map(|value| {
        let type_name = value.argument.resource.clone()?;
        Some(Resource {
            type_name,
            id: value.normal.clone(),
            parts: vec![value.original.clone()],
            bare: true,
        })
    }));
    if resources.len() > MOST_RESOURCES {
        return Err(Cause::OverLimit
            .because(format!("A call may name at most {MOST_RESOURCES} resources; split it up")));
    }
    Ok(resources)
}

/// The start of a text that the model chose, so that a refusal and its record stay small.
pub fn brief(text: &str) -> String {
    const MOST_CHARACTERS: usize = 200;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((cut, _)) => format!("{}…", text.get(..cut).unwrap_or_default()),
        None => text.to_owned(),
    }
}
