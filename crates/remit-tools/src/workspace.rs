//! A folder, with file tools and commands that stay inside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use remit_core::{AudienceEntry, Denial, Problem, ResourceType, Sensitivity, Trust, Vetting};
use remit_json::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::commands::{CommandConfig, Commands, ExecConfig};
use crate::files::{Class, Files, PathRules, Quotas};
use crate::sandbox::SandboxConfig;
use crate::{Fault, Invocation, Output, OwnFiles, Setting, ToolSpec, Toolbox};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceConfig {
    /// The folder.
    pub root: PathBuf,
    /// Put before the names of its tools.
    #[serde(default)]
    pub prefix: String,
    /// Neither its file tools nor its commands can change anything.
    #[serde(default)]
    pub read_only: bool,
    /// More paths that are out of reach, as patterns such as `**/*.sqlite`.
    #[serde(default)]
    pub secret: Vec<String>,
    /// More paths that later run or instruct, so that changing one takes a person's approval.
    #[serde(default)]
    pub protected: Vec<String>,
    /// Paths that are neither, whatever the built-in lists say.
    #[serde(default)]
    pub ordinary: Vec<String>,
    #[serde(default)]
    pub quotas: Quotas,
    /// Of its files. By default, `untrusted`.
    pub trust: Option<Trust>,
    /// Of its files. By default, `restricted`.
    pub sensitivity: Option<Sensitivity>,
    /// Who may read its files, beside the user.
    pub audience: Option<Vec<AudienceEntry>>,
    /// Fixed commands, each of which becomes a tool.
    #[serde(default)]
    pub commands: BTreeMap<String, CommandConfig>,
    /// If it is set, the model may run any command in the sandbox.
    pub exec: Option<ExecConfig>,
    #[serde(default)]
    pub sandbox: SandboxConfig,
    /// Its calls are only decided, so it needs no sandbox and clears up after no command.
    #[serde(skip)]
    pub never_runs: bool,
}

struct Workspace {
    files: Files,
    commands: Commands,
}

impl WorkspaceConfig {
    /// Whether a folder that exists is within reach of this workspace's tools.
    pub fn reaches(&self, base: &Path, folder: &Path) -> bool {
        let class =
            || {
                let rules = PathRules::new(base.join(&self.root).canonicalize().ok()?, self).ok()?;
                Some(rules.class(
                    folder.canonicalize().ok()?.strip_prefix(rules.root()).ok()?,
                    &OwnFiles::default(),
                ))
            };
        class().is_some_and(|class| class != Class::Secret)
    }

    /// Adds to `protected` those of these files that are inside it.
    pub fn protect(&mut self, base: &Path, files: &[PathBuf]) {
        let Ok(root) = base.join(&self.root).canonicalize() else { return };
        for path in OwnFiles::new(files.iter().cloned()).paths() {
            let inside =
                path.strip_prefix(&root).ok().and_then(Path::to_str).filter(|inside| !inside.is_empty());
            self.protected.extend(inside.map(|inside| format!("/{}", globset::escape(inside))));
        }
    }

    pub fn build(&self, setting: &Setting<'_>) -> Result<Arc<dyn Toolbox>, Problem> {
        let root = setting.base.join(&self.root);
        let unusable = |cause: &dyn std::fmt::Display| {
            let problem = Problem::new(format!("cannot use {} as a workspace: {cause}", root.display()));
            problem.fix("name a folder that exists").under(&[&"root"])
        };
        let root = root.canonicalize().map_err(|error| unusable(&error))?;
        if !root.is_dir() {
            return Err(unusable(&"it is no folder"));
        }
        let rules = Arc::new(PathRules::new(root, self)?);
        let (files, commands) =
            (Files::new(setting.name, self, Arc::clone(&rules))?, Commands::new(setting, self, rules)?);
        if let Some(twice) = commands.tools().iter().find(|tool| files.has(&tool.name)) {
            let problem = Problem::new(format!("`{}` is the name of a file tool", twice.name));
            return Err(problem.fix("rename the command").under(&[&"commands", &twice.name]));
        }
        Ok(Arc::new(Workspace { files, commands }))
    }
}

impl Workspace {
    fn part(&self, tool: &str) -> &dyn Toolbox {
        if self.files.has(tool) { &self.files } else { &self.commands }
    }
}

impl Toolbox for Workspace {
    fn tools(&self) -> Vec<ToolSpec> {
        self.files.tools().into_iter().chain(self.commands.tools()).collect()
    }

    fn resources(&self) -> BTreeMap<String, ResourceType> {
        self.commands.resources()
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn patience(&self) -> Duration {
        self.files.patience().max(self.commands.patience())
    }

    fn vet(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<Vetting, Denial> {
        self.part(tool).vet(tool, arguments, own)
    }

    fn vet_for_agent(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<(), Denial> {
        self.files.check_for_agent(tool, arguments, own)
    }

    fn check_machine(&self) -> Result<(), String> {
        self.commands.check_machine()
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        self.part(call.tool).run(call)
    }

    fn undo(&self, change: &str, own: &OwnFiles) -> Option<Result<String, String>> {
        self.files.undo(change, own)
    }
}
