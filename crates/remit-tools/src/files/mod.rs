//! File tools. Each opens its path beneath the workspace's own handle and follows no link, so the name
//! that was checked is the file that is used.

mod beneath;
mod change;
mod diff;
pub(crate) mod disk;
mod git_config;
mod guard;
mod hooks;
mod links;
mod masked;
mod path;
mod quota;
mod read;
mod rules;
mod specs;
mod version;
mod walk;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use remit_core::{Cause, Denial, MarkKey, Problem, Vetting};
use remit_json::Node;

pub use self::disk::{Stamp, stamp};
pub use self::guard::PathGuard;
pub use self::hooks::GitPaths;
use self::links::Links;
pub use self::masked::restores_masks;
use self::path::{Bounds, DOWNLOADS, Trouble};
use self::quota::Budget;
pub use self::quota::Quotas;
pub(crate) use self::rules::folded;
pub use self::rules::{Class, PathRules};
use self::specs::Tool;
use crate::{Fault, Invocation, Output, OwnFiles, ToolSpec, Toolbox, WorkspaceConfig};

pub(crate) struct Files {
    folder: Arc<Folder>,
    specs: Vec<ToolSpec>,
}

struct Folder {
    name: String,
    rules: Arc<PathRules>,
    links: Links,
    quotas: Quotas,
    /// Held for each change, so that two edits of one file cannot undo each other.
    budget: parking_lot::Mutex<Budget>,
}

/// One call's view of the workspace.
struct Visit<'a> {
    folder: &'a Folder,
    bounds: Bounds<'a>,
    /// Whether a person approved it, so that it may change what later runs.
    is_approved: bool,
    /// The version that they approved it for.
    version: Option<&'a str>,
    cancelled: &'a AtomicBool,
}

impl Files {
    pub fn new(name: &str, config: &WorkspaceConfig, rules: Arc<PathRules>) -> Result<Self, Problem> {
        let offered = Tool::ALL.into_iter().filter(|tool| !config.read_only || !tool.changes());
        let folder = Folder {
            name: name.to_owned(),
            rules,
            links: Links::default(),
            quotas: config.quotas,
            budget: Default::default(),
        };
        Ok(Self { folder: Arc::new(folder), specs: offered.map(Tool::spec).collect::<Result<_, _>>()? })
    }

    pub fn has(&self, tool: &str) -> bool {
        self.find(tool).is_some()
    }

    fn find(&self, name: &str) -> Option<Tool> {
        Tool::ALL
            .into_iter()
            .find(|tool| tool.name() == name && self.specs.iter().any(|spec| spec.name == name))
    }
}

impl Folder {
    /// Only a change needs to know what Git would run.
    fn bounds<'a>(&'a self, own: &'a OwnFiles, changes: bool) -> Result<Bounds<'a>, Trouble> {
        let git = changes.then(|| GitPaths::read(self.rules.root())).transpose();
        let git = git.map_err(|error| Trouble::Refused(error.to_string()))?;
        Bounds::open(&self.rules, own, git.unwrap_or_default(), &self.links)
    }
}

impl Toolbox for Files {
    fn tools(&self) -> Vec<ToolSpec> {
        self.specs.clone()
    }

    fn vet(&self, tool: &str, arguments: Node<'_>, own: &OwnFiles) -> Result<Vetting, Denial> {
        let Some(tool) = self.find(tool) else { return Ok(Vetting::default()) };
        let refused = |trouble: Trouble| Cause::Confined.because(trouble.to_string());
        let bounds = self.folder.bounds(own, tool.changes()).map_err(refused)?;
        let given = ["path", "from", "to"].into_iter().filter_map(|name| arguments.get_str(name));
        let paths = given.map(|text| bounds.place(&text)).collect::<Result<Vec<_>, _>>().map_err(refused)?;
        let protected = paths.iter().find(|place| tool.changes() && place.class == Class::Protected);
        // Remit names a download only as it saves it, so all downloads share one key.
        let key = |name: &str| vec![MarkKey::new(&self.folder.name, name)];
        let keys = match (tool, paths.first()) {
            (Tool::Save, _) => Some(key(DOWNLOADS)),
            (Tool::Read | Tool::Write | Tool::Edit | Tool::Delete, Some(place)) => {
                Some(key(if place.is_download() { DOWNLOADS } else { &place.name }))
            }
            _ => None,
        };
        Ok(Vetting {
            version: (tool.changes() && !paths.is_empty())
                .then(|| bounds.version(&paths, self.folder.quotas.file_bytes)),
            grave: protected.map(|place| format!("`{place}` is a file that later runs or instructs")),
            keys,
        })
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(async move {
            // A look-up is neither decided nor recorded as an effect.
            let tool =
                self.find(call.tool).filter(|tool| !tool.changes() || call.tier > remit_core::Tier::Read);
            let tool = tool.ok_or_else(|| Fault::Refused("There is no such file tool".into()))?;
            let (folder, own, arguments) = (Arc::clone(&self.folder), call.own.clone(), call.arguments);
            let (is_approved, cancel) = (call.tier == remit_core::Tier::Grave, CancelOnDrop::default());
            let cancelled = Arc::clone(&cancel.0);
            // Below tier 3 nobody was shown the file, and two edits of it that run at once should both hold.
            let version = call.version.filter(|_| is_approved).map(str::to_owned);
            let work = move || {
                let bounds = folder.bounds(&own, tool.changes())?;
                let visit = Visit {
                    folder: &folder,
                    bounds,
                    is_approved,
                    version: version.as_deref(),
                    cancelled: &cancelled,
                };
                visit.carry_out(tool, arguments.node())
            };
            match tokio::task::spawn_blocking(work)
                .await
                .map_err(|_| Fault::Unknown("the file tool stopped".into()))?
            {
                Ok(output) => Ok(output),
                Err(Trouble::Refused(why)) => Err(Fault::Refused(why)),
                Err(Trouble::Failed(why)) => Ok(Output::text(format!("{why}.")).failed()),
            }
        })
    }

    fn undo(&self, change: &str, own: &OwnFiles) -> Option<Result<String, String>> {
        let change = change::Recorded::parse(change).filter(|change| change.workspace == self.folder.name)?;
        let cancelled = &AtomicBool::new(false);
        let visit =
            |bounds| Visit { folder: &self.folder, bounds, is_approved: true, version: None, cancelled };
        let undone = self.folder.bounds(own, false).and_then(|bounds| visit(bounds).undo(change.change));
        Some(undone.map_err(|trouble| trouble.to_string()))
    }
}

impl Visit<'_> {
    fn carry_out(&self, tool: Tool, arguments: Node<'_>) -> Result<Output, Trouble> {
        let text = |name| arguments.get_str(name).unwrap_or_default();
        let place = |name| self.bounds.place(&text(name));
        let count =
            |name| arguments.get(name).and_then(Node::as_i64).and_then(|count| usize::try_from(count).ok());
        match tool {
            Tool::Read => self.read(&place("path")?, count("line").unwrap_or(1), count("lines")),
            Tool::List => self.list(&place("path")?, count("depth").unwrap_or(1)),
            Tool::Search => {
                self.search(&place("path")?, &text("pattern"), arguments.get_str("glob").as_deref())
            }
            Tool::Write => self.write(&place("path")?, &text("content")),
            Tool::Edit => {
                let all = arguments.get("all").and_then(Node::as_bool) == Some(true);
                self.edit(&place("path")?, &text("old"), &text("new"), all)
            }
            Tool::Move => self.rename(&place("from")?, &place("to")?),
            Tool::Delete => self.delete(&place("path")?),
            Tool::Save => self.save(&text("name"), &text("content"), text("encoding") == "base64"),
        }
    }
}

#[derive(Default)]
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
