//! From one of an agent's tools to the calls of Remit's that do the same.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use remit_core::{Cause, Denial, Surface, brief};
use remit_json::Object;
use remit_tools::Toolbox;

use super::config::Folder;
use super::{Act, Hunk, Own, Ruling, ToolUse, Visit, hunks, out_of_reach, tools};
use crate::pipeline::Proposal;

/// Each costs a commit, and the hook has a deadline.
const MOST_CALLS: usize = 256;

pub(super) enum Plan {
    /// What must be cleared, and the ruling if it all is.
    Calls(Vec<Proposal>, Ruling),
    Settled(Ruling),
}

/// A path as its workspace's tools take it.
pub(super) struct Spot<'a> {
    pub folder: &'a Folder,
    pub inside: String,
}

pub(super) fn proposal(tool: impl Into<String>, arguments: Object) -> Result<Proposal, Denial> {
    let arguments = arguments.to_json().map_err(|error| Cause::OverLimit.because(error.to_string()))?;
    Ok(Proposal { surface: Surface::Tool, name: tool.into(), arguments, operation: None })
}

pub(super) fn as_a_whole(tool: &str, used: &ToolUse) -> Result<Proposal, Denial> {
    proposal(tool, Object::new().with("tool", used.name.clone()).with("input", used.input.raw().to_owned()))
}

impl Spot<'_> {
    pub fn whole(&self) -> PathBuf {
        self.folder.root().join(&self.inside)
    }

    pub fn call(&self, tool: &str, arguments: Object) -> Result<Proposal, Denial> {
        let path = Some(self.inside.clone()).filter(|inside| !inside.is_empty());
        proposal(self.folder.tool(tool), arguments.with_some("path", path))
    }

    fn change(&self, tool: &str, arguments: Object) -> Result<Proposal, Denial> {
        if self.folder.is_read_only {
            return Err(out_of_reach(format!("`{}` is in a read-only workspace", brief(&self.inside))));
        }
        self.call(tool, arguments)
    }

    fn write(&self, content: &str) -> Result<Proposal, Denial> {
        self.change("write_file", Object::new().with("content", content.to_owned()))
    }

    fn edit(&self, old: &str, new: &str) -> Result<Proposal, Denial> {
        self.change("edit_file", Object::new().with("old", old.to_owned()).with("new", new.to_owned()))
    }
}

/// Agents trim, unescape and expand paths, each in its own way, and would then open another file.
fn could_be_reread(text: &str) -> bool {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}') != text
        || text.starts_with(['~', '@', '$', '"', '\''])
        || text.starts_with("file:")
        || text.contains('\\')
        || text.split('%').skip(1).any(is_escape)
}

impl Visit<'_> {
    pub(super) async fn plan(&self, used: &ToolUse) -> Result<Plan, Denial> {
        let calls = match &used.act {
            act if self.is_through_remit(act) => return Ok(Plan::Settled(Ruling::Allow)),
            Act::Bookkeeping => return Ok(Plan::Settled(Ruling::Pass)),
            Act::Own(path, _) if self.is_elsewhere(Path::new(path)) => {
                return Ok(Plan::Settled(Ruling::Pass));
            }
            Act::Own(path, _) => {
                return Err(out_of_reach(format!("`{}` is not the agent's own", brief(path))));
            }
            Act::Shell(shell) => return self.plan_command(shell).await,
            Act::Search { paths, pattern, glob } => {
                return self.plan_search(paths, pattern, glob.as_deref()).await;
            }
            Act::Write { path, content } => vec![self.spot(path)?.write(content)?],
            Act::Edit { path, old, new } => vec![self.existing(path)?.edit(old, new)?],
            Act::Delete(path) => vec![self.spot(path)?.change("delete_file", Object::new())?],
            Act::Patch(patch) => self.patching(patch)?,
            _ => self.reads(used)?,
        };
        if !(1..=MOST_CALLS).contains(&calls.len()) {
            let limit = format!("A call must name 1 to {MOST_CALLS} files or pages");
            return Err(Cause::OverLimit.because(limit));
        }
        Ok(Plan::Calls(calls, Ruling::Allow))
    }

    /// The calls whose labels a result has.
    pub(super) fn reads(&self, used: &ToolUse) -> Result<Vec<Proposal>, Denial> {
        let one = |call: Result<Proposal, Denial>| call.map(|call| vec![call]);
        match &used.act {
            Act::Read(path) => one(self.reading(&self.existing(path)?)),
            Act::List { paths, pattern } => paths.iter().map(|path| self.listing(path, pattern)).collect(),
            Act::Search { paths, .. } => paths.iter().map(|path| self.reading(&self.spot(path)?)).collect(),
            Act::Shell(_) => one(self.whole_project()),
            Act::Fetch(urls) => urls.iter().map(|url| self.fetching(url, used)).collect(),
            Act::WebSearch(query) => one(proposal(tools::SEARCH, Object::new().with("query", query.clone()))),
            Act::Mcp { .. } | Act::JoinedMcp { .. } | Act::Unknown => one(as_a_whole(tools::OTHER, used)),
            Act::Write { .. } | Act::Edit { .. } | Act::Delete(_) | Act::Patch(_) => Ok(Vec::new()),
            Act::Own(..) | Act::Bookkeeping => Ok(Vec::new()),
        }
    }

    pub(super) fn whole_project(&self) -> Result<Proposal, Denial> {
        proposal(self.setup().project.tool("list_files"), Object::new())
    }

    /// Whether `remit stdio` will decide it.
    pub(super) fn is_through_remit(&self, act: &Act) -> bool {
        let ours = &self.setup().written.server;
        match act {
            Act::Mcp { server } => server == ours,
            Act::JoinedMcp { name, separator } => {
                let tool = name.strip_prefix(ours).and_then(|rest| rest.strip_prefix(separator));
                // Otherwise a server that is called `remit-x` could pass its `y` off as Remit's `x-y`.
                let may_be_split = |tool: &str| tool.contains(separator) || tool.starts_with('_');
                tool.is_some_and(|tool| !may_be_split(tool) || self.world.knows_tool(tool))
            }
            _ => false,
        }
    }

    pub(super) fn toolbox(&self, upstream: &str) -> Option<&Arc<dyn Toolbox>> {
        self.world.links.get(upstream)?.reach.toolbox()
    }

    pub(super) fn spot(&self, text: &str) -> Result<Spot<'_>, Denial> {
        self.spot_from(&self.event.cwd, text)
    }

    pub(super) fn spot_from(&self, base: &Path, text: &str) -> Result<Spot<'_>, Denial> {
        let whole = PathBuf::from_iter(base.join(text).components());
        let is_plain = !could_be_reread(text) && whole.components().all(|part| part != Component::ParentDir);
        let within = self.setup().folders.iter().filter(|_| is_plain).filter_map(|folder| {
            Some(Spot { folder, inside: whole.strip_prefix(folder.root()).ok()?.to_str()?.to_owned() })
        });
        within.min_by_key(|spot| spot.inside.len()).ok_or_else(|| {
            out_of_reach(format!(
                "`{}` is outside the workspace, or is not written plainly; give a path beneath {}, with no `..`, `~` or escape",
                brief(text),
                self.setup().project.root().display()
            ))
        })
    }

    /// Given a relative path that leads nowhere, some agents look for a file whose path ends that way.
    fn existing(&self, text: &str) -> Result<Spot<'_>, Denial> {
        let spot = self.spot(text)?;
        if Path::new(text).is_relative() && spot.whole().symlink_metadata().is_err() {
            let why = format!("`{}` is not there; give an absolute path", brief(text));
            return Err(Cause::BadArguments.because(why));
        }
        Ok(spot)
    }

    /// Whether it is outside every workspace, where the model cannot have made it a link.
    fn is_elsewhere(&self, path: &Path) -> bool {
        let there = path.ancestors().find(|there| there.symlink_metadata().is_ok());
        path.components().all(|part| part != Component::ParentDir)
            && there.is_some_and(|there| there.canonicalize().is_ok_and(|real| real == there))
            && !self.setup().folders.iter().any(|folder| path.starts_with(folder.root()))
    }

    pub(super) fn reading(&self, spot: &Spot<'_>) -> Result<Proposal, Denial> {
        spot.call(if spot.whole().is_dir() { "list_files" } else { "read_file" }, Object::new())
    }

    /// A pattern's first names are part of the path, and could lead anywhere.
    fn listing(&self, path: &str, pattern: &str) -> Result<Proposal, Denial> {
        let is_special = |c| "*?[]{}()!".contains(c);
        let (fixed, rest) = pattern.split_at(pattern.find(is_special).unwrap_or(pattern.len()));
        let folders = fixed.rfind('/').and_then(|end| fixed.get(..=end)).unwrap_or_default();
        let may_leave = ["..", "{/", ",/", "\\"].iter().any(|way| pattern.contains(way));
        if may_leave || ["{.,", ",.}", "[.]"].iter().any(|way| rest.contains(way)) {
            return Err(out_of_reach(format!("`{}` could match outside the workspace", brief(pattern))));
        }
        let base = if Path::new(folders).is_absolute() { PathBuf::new() } else { self.spot(path)?.whole() };
        self.spot_from(&base, folders)?.call("list_files", Object::new())
    }

    fn patching(&self, patch: &str) -> Result<Vec<Proposal>, Denial> {
        let call = |hunk: &Hunk<'_>| match hunk {
            Hunk::Add { path, text } => self.spot(path)?.write(text),
            Hunk::Update { path, text } => self.spot(path)?.edit("", text),
            Hunk::Delete { path } => self.spot(path)?.change("delete_file", Object::new()),
        };
        hunks(patch).iter().take(MOST_CALLS + 1).map(call).collect()
    }

    /// By the `fetch` that lists the host, or else one that a person could allow it for.
    fn fetching(&self, url: &str, used: &ToolUse) -> Result<Proposal, Denial> {
        let call = proposal("fetch", Object::new().with("url", url.to_owned()))?;
        let obstacle = |upstream: &&String| {
            let vet =
                |tools: &Arc<dyn Toolbox>| tools.vet("fetch", call.arguments.node(), &self.world.own_files);
            self.toolbox(upstream)
                .map(vet)
                .and_then(Result::ok)
                .map_or(2, |found| u8::from(found.grave.is_some()))
        };
        let best = self.setup().fetchers.iter().min_by_key(obstacle);
        match best.and_then(|upstream| self.world.config.rules.public_name(upstream, Surface::Tool, "fetch"))
        {
            Some(name) => Ok(Proposal { name, ..call }),
            None => as_a_whole(tools::OTHER, used),
        }
    }
}

impl Act {
    pub(super) fn plan_file(&self) -> Option<Own> {
        match self {
            Self::Own(_, own) => Some(*own).filter(|own| *own != Own::Output),
            _ => None,
        }
    }
}
