//! A workspace's commands, each a tool that runs in the sandbox.

mod config;
mod report;
mod template;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use config::{CommandConfig, ExecConfig, ValueConfig, ValueKind};
use futures_util::future::BoxFuture;
use remit_core::{Cause, Denial, Period, Problem, ResourceType, Vetting};
use remit_json::{Json, Node};
pub use report::Report;
use serde_json::{Map, Value, json};

use self::template::Template;
use crate::egress::{AddressRange, Guard, HostPattern};
use crate::files::PathRules;
use crate::sandbox::{Access, Failure, Job, Sandbox};
use crate::{Fault, Invocation, Output, OwnFiles, Setting, ToolSpec, Toolbox, WorkspaceConfig};

/// The tool that runs any command.
pub const EXEC_TOOL: &str = "run_command";
/// Hidden. It makes a command with hosts count as sending them the whole workspace.
const WORKSPACE_ARGUMENT: &str = "workspace";
const USUAL_TIMEOUT: Period = Period::seconds(120);
/// For searching the workspace before a command and after it.
const MARGIN: Duration = Duration::from_secs(60);
/// Below the kernel's limit on one argument.
const LONGEST_COMMAND: usize = 120 * 1024;

pub(crate) struct Commands {
    tools: BTreeMap<String, Tool>,
    resources: BTreeMap<String, ResourceType>,
    sandbox: Sandbox,
    output_kib: u32,
    never_runs: bool,
}

struct Tool {
    spec: ToolSpec,
    /// `None` for the tool that runs any command.
    template: Option<Template>,
    guard: Option<Arc<Guard>>,
    timeout: Duration,
}

/// What fixed and general commands have in common.
struct Terms<'a> {
    description: String,
    template: Option<Template>,
    hosts: &'a [HostPattern],
    addresses: &'a [AddressRange],
    timeout: Option<Period>,
}

impl Commands {
    pub fn new(
        setting: &Setting<'_>,
        config: &WorkspaceConfig,
        rules: Arc<PathRules>,
    ) -> Result<Self, Problem> {
        let mut tools = BTreeMap::new();
        for (name, command) in &config.commands {
            let CommandConfig { run, description, hosts, addresses, timeout, .. } = command;
            let tool = Template::new(command).map(Some).and_then(|template| {
                let description = description.clone().unwrap_or_else(|| format!("Runs `{}`.", run.join(" ")));
                Tool::new(
                    name,
                    setting.name,
                    Terms { description, template, hosts, addresses, timeout: *timeout },
                )
            });
            tools.insert(name.clone(), tool.map_err(|problem| problem.under(&[&"commands", name]))?);
        }
        if let Some(ExecConfig { hosts, addresses, timeout }) = &config.exec {
            let description =
                "Runs a program in the workspace's root, in a sandbox. Secret files are out of \
                reach, and `.git` and other protected paths are read-only. For a shell, use `sh -c`."
                    .to_owned();
            let terms = Terms { description, template: None, hosts, addresses, timeout: *timeout };
            let tool =
                Tool::new(EXEC_TOOL, setting.name, terms).map_err(|problem| problem.under(&[&"exec"]))?;
            if tools.insert(EXEC_TOOL.to_owned(), tool).is_some() {
                let problem = Problem::new(format!("`exec` makes a tool named `{EXEC_TOOL}`"));
                return Err(problem.fix("rename the command").under(&[&"commands", &EXEC_TOOL]));
            }
        }
        let whole = ResourceType {
            trust: config.trust,
            sensitivity: config.sensitivity,
            audience: config.audience.clone(),
            store: Some(setting.name.to_owned()),
            ..ResourceType::default()
        };
        let is_sent = tools.values().any(|tool| tool.guard.is_some());
        let resources = is_sent.then(|| (resource_type(setting.name), whole)).into_iter().collect();
        let (access, root) =
            (if config.read_only { Access::Read } else { Access::WriteAlone }, rules.root().to_owned());
        let plan = config
            .sandbox
            .plan(setting.base, vec![rules], access, root)
            .map_err(|p| p.under(&[&"sandbox"]))?;
        let (output_kib, sandbox) = (plan.limits.output_kib.get(), Sandbox::new(plan));
        if !tools.is_empty() && !config.never_runs {
            sandbox.recover();
        }
        Ok(Self { tools, resources, output_kib, sandbox, never_runs: config.never_runs })
    }

    fn prepare(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<Job, Denial> {
        let tool = self.tools.get(tool).ok_or_else(|| Cause::Unknown.because("there is no such command"))?;
        let argv = match &tool.template {
            Some(template) => template.fill(arguments)?,
            None => {
                let words = arguments.get("command").into_iter().flat_map(Node::items);
                words.filter_map(|word| Some(word.as_str()?.into_owned())).collect()
            }
        };
        if argv.first().is_none_or(String::is_empty) || argv.iter().any(|word| word.contains('\0')) {
            return Err(Cause::BadArguments.because("a command starts with a program, and holds no NUL"));
        }
        if argv.iter().map(|word| word.len() + 32).sum::<usize>() > LONGEST_COMMAND {
            return Err(Cause::OverLimit
                .because("a command is at most 120 KiB, counting 32 bytes more for each word"));
        }
        Ok(Job { argv, own: own.clone(), guard: tool.guard.clone(), timeout: Some(tool.timeout) })
    }
}

fn resource_type(workspace: &str) -> String {
    format!("workspace_{}", workspace.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

impl Tool {
    fn new(name: &str, workspace: &str, terms: Terms<'_>) -> Result<Self, Problem> {
        let Terms { description, template, hosts, addresses, timeout } = terms;
        if hosts.is_empty() && !addresses.is_empty() {
            return Err(Problem::new("`addresses` goes with `hosts`")
                .fix("list the hosts")
                .under(&[&"addresses"]));
        }
        let any_command = || {
            let words = json!({
                "type": "array", "items": { "type": "string" }, "minItems": 1,
                "description": "The program and its arguments.",
            });
            Map::from_iter([("command".to_owned(), words)])
        };
        let mut properties = template.as_ref().map_or_else(any_command, Template::properties);
        let required: Vec<_> = properties.keys().cloned().collect();
        let mut args: Map<_, _> =
            required.iter().map(|name| (name.clone(), json!({ "role": "content" }))).collect();
        let contract = if hosts.is_empty() {
            json!({ "tier": 1, "args": args })
        } else {
            let attached =
                json!({ "role": "attachment", "resource": resource_type(workspace), "fixed": workspace });
            args.insert(WORKSPACE_ARGUMENT.into(), attached);
            properties.insert(WORKSPACE_ARGUMENT.into(), json!({ "type": "string" }));
            let readers: Vec<Value> =
                hosts.iter().map(|host| format!("site:{}", host.site()).into()).collect();
            // What a host sends back is an outsider's, however far the workspace is trusted.
            let result = json!({ "trust": "untrusted", "errors": "pass" });
            json!({ "tier": 2, "args": args, "readers": readers, "store": workspace, "result": result })
        };
        let schema = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
        Ok(Self {
            spec: ToolSpec::new(name, &description, schema).with_contract(contract)?,
            template,
            guard: (!hosts.is_empty()).then(|| Arc::new(Guard::new(hosts, addresses))),
            timeout: timeout.unwrap_or(USUAL_TIMEOUT).duration(),
        })
    }
}

impl Toolbox for Commands {
    fn tools(&self) -> Vec<ToolSpec> {
        self.tools.values().map(|tool| tool.spec.clone()).collect()
    }

    fn resources(&self) -> BTreeMap<String, ResourceType> {
        self.resources.clone()
    }

    /// A command may wait for its turn as long as it may run.
    fn patience(&self) -> Duration {
        self.tools.values().map(|tool| tool.timeout * 2 + MARGIN).max().unwrap_or_default()
    }

    fn vet(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<Vetting, Denial> {
        let job = self.prepare(tool, arguments, own)?;
        if !self.never_runs {
            let ready = self.sandbox.check(job.guard.is_some());
            ready.map_err(|failure| Cause::Confined.because(failure.to_string()))?;
        }
        Ok(Vetting::default())
    }

    fn check_machine(&self) -> Result<(), String> {
        let ready = self.tools.values().try_for_each(|tool| self.sandbox.check(tool.guard.is_some()));
        ready.map_err(|failure| failure.to_string())
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(async move {
            let job = self.prepare(call.tool, call.arguments.node(), call.own)?;
            let running = self.sandbox.capture(job).map_err(|error| Fault::NotRun(error.to_string()))?;
            let report = Report::of(running, self.output_kib).await.map_err(|failure| match failure {
                Failure::NotStarted(_) => Fault::Refused(failure.to_string()),
                Failure::Busy => Fault::NotRun(failure.to_string()),
                Failure::Unfinished(_) => Fault::Unknown(failure.to_string()),
            })?;
            let data = Json::from_serialize(&report).map_err(|error| Fault::Unknown(error.to_string()))?;
            let change =
                (!report.blocked.is_empty()).then(|| format!("renamed: {}", report.blocked.join(", ")));
            let output = Output { change, ..Output::data(data) };
            Ok(if report.is_success() { output } else { output.failed() })
        })
    }
}
