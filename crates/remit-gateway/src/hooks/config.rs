//! `[hooks]`, and what follows from it and the workspaces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_core::Problem;
use remit_tools::WorkspaceConfig;
use remit_tools::files::PathRules;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Config;

/// The sandbox has no network and cannot change `.git`, so these would only fail there.
const USUALLY_OUTSIDE: &str = "git add, git checkout, git cherry-pick, git clone, git commit, git fetch, \
    git merge, git mv, git pull, git push, git rebase, git reset, git restore, git revert, git rm, git stash, \
    git switch, gh, cargo add, cargo fetch, cargo install, go get, go mod download, go mod tidy, npm ci, npm i, \
    npm install, pip install, pip3 install, pnpm add, pnpm install, uv add, uv sync, yarn add, yarn install";

/// A coding agent's own tools. With this table, `remit hook` decides them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct HooksConfig {
    /// The workspace that is the agent's project. It is needed only if there are several.
    pub workspace: Option<String>,
    /// The name of Remit's MCP server in the agent's settings.
    pub server: String,
    /// The program that runs the agent's commands in the sandbox, with `-c`.
    pub shell: String,
    /// The first words of commands that need more than the sandbox has. A person is asked about each.
    pub outside: Vec<String>,
    /// Plain `git add`, `git commit` and new branches need no approval, in a repository with no hooks.
    pub local_git: bool,
    /// A new conversation starts without the labels of those that have ended.
    pub fresh_start: bool,
}

impl Default for HooksConfig {
    fn default() -> Self {
        Self {
            workspace: None,
            server: "remit".into(),
            shell: "bash".into(),
            outside: USUALLY_OUTSIDE.split(", ").map(str::to_owned).collect(),
            local_git: true,
            fresh_start: true,
        }
    }
}

pub(crate) struct Setup {
    pub(super) written: HooksConfig,
    pub(super) project: Arc<Folder>,
    /// The project, and every other workspace.
    pub(super) folders: Vec<Arc<Folder>>,
    /// The upstreams that have a `fetch` tool.
    pub(super) fetchers: Vec<String>,
}

pub(super) struct Folder {
    pub name: String,
    pub prefix: String,
    pub rules: PathRules,
    pub is_read_only: bool,
    pub has_exec: bool,
}

impl HooksConfig {
    pub(crate) fn build(
        self,
        workspaces: &BTreeMap<String, WorkspaceConfig>,
        fetchers: Vec<String>,
        base: &Path,
    ) -> Result<Setup, Problem> {
        let folder = |(name, written): (&String, &WorkspaceConfig)| {
            let root = base.join(&written.root);
            // A root that is missing is reported where the workspace is built.
            let rules = PathRules::new(root.canonicalize().unwrap_or(root), written);
            Ok(Arc::new(Folder {
                name: name.clone(),
                prefix: written.prefix.clone(),
                rules: rules.map_err(|problem| problem.under(&[&"workspaces", name]))?,
                is_read_only: written.read_only,
                has_exec: written.exec.is_some(),
            }))
        };
        let folders = workspaces.iter().map(folder).collect::<Result<Vec<_>, Problem>>()?;
        let project = self.project(&folders).and_then(|project| self.check().map(|()| project));
        let project = Arc::clone(project.map_err(|problem| problem.under(&[&"hooks"]))?);
        Ok(Setup { written: self, project, folders, fetchers })
    }

    fn project<'a>(&self, folders: &'a [Arc<Folder>]) -> Result<&'a Arc<Folder>, Problem> {
        match (&self.workspace, folders) {
            (None, [only]) => Ok(only),
            (_, []) => Err(Problem::new("hooks need a workspace")
                .fix("add `[workspaces.project]`, with the project's folder as its `root`")),
            (None, _) => Err(Problem::new("there are several workspaces")
                .fix("name the agent's project, as `workspace = \"NAME\"`")),
            (Some(name), _) => folders.iter().find(|folder| folder.name == *name).ok_or_else(|| {
                Problem::new(format!("there is no workspace `{name}`"))
                    .nearest(name, folders.iter().map(|folder| &folder.name))
                    .under(&[&"workspace"])
            }),
        }
    }

    fn check(&self) -> Result<(), Problem> {
        let texts = [("server", &self.server), ("shell", &self.shell)];
        let mut texts = texts.into_iter().chain(self.outside.iter().map(|start| ("outside", start)));
        match texts.find(|(_, text)| text.trim().is_empty()) {
            Some((key, _)) => {
                Err(Problem::new(format!("`{key}` has an empty text")).fix("leave it out").under(&[&key]))
            }
            None => Ok(()),
        }
    }
}

impl Folder {
    pub fn root(&self) -> &Path {
        self.rules.root()
    }

    /// The name by which policy and grants know one of its tools.
    pub fn tool(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl Config {
    /// For a process that runs only Remit's own tools. It keeps the servers that say who a reader is.
    #[must_use]
    pub fn without_servers(mut self) -> Self {
        let aliased = self.rules.declared().resources.values().filter(|one| !one.aliases.is_empty());
        let needed = Vec::from_iter(aliased.filter_map(|one| Some(one.lookup.as_ref()?.upstream.clone())));
        self.upstreams.retain(|name, reach| reach.toolbox().is_some() || needed.contains(name));
        self
    }

    /// The files that it was read from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.own_files.clone()
    }
}
