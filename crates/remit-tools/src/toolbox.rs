//! The seam between the gateway and the tools that it runs itself.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::BoxFuture;
use remit_core::{AudienceEntry, Contract, Denial, Principal, Problem, ResourceType, Tier, Vetting};
use remit_json::{Draft, Json, Node, Object};
use serde_json::{Value, json};

use crate::{Lender, OwnFiles};

pub trait Toolbox: Send + Sync {
    fn tools(&self) -> Vec<ToolSpec>;

    /// The resource types that its own contracts use.
    fn resources(&self) -> BTreeMap<String, ResourceType> {
        BTreeMap::new()
    }

    /// The attributes that it reads from the principal itself. One that is not declared is a load error.
    fn attributes(&self) -> &[String] {
        &[]
    }

    /// Whether no other party stands behind it, so that it may have restricted data from any source.
    fn is_internal(&self) -> bool {
        false
    }

    /// Who may read its results, unless the upstream's `audience` says otherwise.
    fn audience(&self) -> Option<Vec<AudienceEntry>> {
        None
    }

    /// How long a call may take, unless the upstream's `timeout` says otherwise.
    fn patience(&self) -> Duration {
        Duration::from_secs(60)
    }

    /// Looks at a call before it is decided, so that nobody is asked about one that cannot run. It may
    /// only refuse or tighten. [`Toolbox::run`] enforces the bounds whatever this says.
    fn vet(&self, _tool: &str, _arguments: Node<'_>, _own: &OwnFiles) -> Result<Vetting, Denial> {
        Ok(Vetting::default())
    }

    /// For a call that a coding agent will run in its place: refuses what [`Toolbox::run`] would, as things stand.
    fn vet_for_agent(&self, _tool: &str, _arguments: Node<'_>, _own: &OwnFiles) -> Result<(), Denial> {
        Ok(())
    }

    /// Whether this machine has what its tools need. It runs none of them.
    fn check_machine(&self) -> Result<(), String> {
        Ok(())
    }

    /// Dropping the future must stop the work.
    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>>;

    /// Takes back an [`Output::change`], and says what it did or why not. `None` if the change is another's.
    fn undo(&self, _change: &str, _own: &OwnFiles) -> Option<Result<String, String>> {
        None
    }
}

#[derive(Clone)]
pub struct ToolSpec {
    pub name: String,
    /// As `tools/list` gives it.
    pub definition: Value,
    /// It holds unless the configuration has one for this tool.
    pub contract: Option<Contract>,
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, input_schema: Value) -> Self {
        let definition = json!({ "name": name, "description": description, "inputSchema": input_schema });
        Self { name: name.to_owned(), definition, contract: None }
    }

    /// Takes the contract as the JSON form of its TOML.
    pub fn with_contract(self, contract: Value) -> Result<Self, Problem> {
        let unusable = |error| Problem::new(format!("the contract of `{}` is unusable: {error}", self.name));
        Ok(Self { contract: Some(serde_json::from_value(contract).map_err(unusable)?), ..self })
    }
}

/// A call that has passed the decision, or a look-up.
pub struct Invocation<'a> {
    pub tool: &'a str,
    /// Valid for the tool's schema, with fixed and filled arguments in place. A look-up's are not validated.
    pub arguments: Json,
    /// The tier that it was decided at. A look-up's is 0.
    pub tier: Tier,
    /// To a look-up a failed result means that there is no such record, so an outage must be a [`Fault`].
    pub is_look_up: bool,
    pub principal: &'a Principal,
    /// For a call above tier 1: a key by which a repeat can be recognised.
    pub operation: Option<&'a str>,
    /// The version of its target that the decision saw. A tool that can, acts only on that version.
    pub version: Option<&'a str>,
    pub own: &'a OwnFiles,
    pub lender: &'a dyn Lender,
}

pub struct Output {
    /// An MCP tool result.
    pub result: Object,
    /// What changed, for the audit record and not for the model.
    pub change: Option<String>,
}

impl Output {
    pub fn text(text: impl Into<Draft>) -> Self {
        Self { result: remit_core::text_result(text), change: None }
    }

    /// As structured content, and the same as text.
    pub fn data(data: impl Into<Draft>) -> Self {
        let data = data.into();
        Self {
            result: remit_core::text_result(data.to_string()).with("structuredContent", data),
            change: None,
        }
    }

    /// It ran and failed, as when a file is missing or a server says 404.
    #[must_use]
    pub fn failed(self) -> Self {
        Self { result: self.result.with("isError", true), ..self }
    }
}

/// None of these texts may hold a credential.
#[derive(Debug)]
pub enum Fault {
    /// It would have left its bounds. The model is told this text with no label, so it must hold
    /// nothing that an outsider wrote, such as where a redirect led.
    Refused(String),
    /// It is certain that nothing happened, so the call keeps its budget. The text is for the record.
    NotRun(String),
    /// As `NotRun`, but only the operator can mend it, so the model is not told to try again.
    Misconfigured(String),
    /// It may or may not have happened. The model may be told this text, as with `Refused`.
    Unknown(String),
}

impl From<Denial> for Fault {
    fn from(denial: Denial) -> Self {
        Self::Refused(denial.detail)
    }
}
