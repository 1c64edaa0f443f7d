//! The sandbox of a local MCP server.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_core::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::config::mountable;
use super::{Access, Job, Limits, Running, Sandbox, SandboxConfig};
use crate::egress::{AddressRange, Guard, HostPattern};
use crate::files::PathRules;
use crate::{OwnFiles, WorkspaceConfig};

/// All that a server has, beside the system's programs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ServerSandboxConfig {
    /// Files and folders that it may read, such as its own code.
    pub read: Vec<PathBuf>,
    /// Folders that it may change, but for the secret and protected paths that they hold when it starts.
    pub write: Vec<PathBuf>,
    /// The hosts that it may reach, through a proxy. By default it has no network.
    pub hosts: Vec<HostPattern>,
    /// Private or loopback addresses and ranges at which those hosts may be.
    pub addresses: Vec<AddressRange>,
    pub limits: Limits,
    /// The `bwrap` program. By default, the one on Remit's `PATH`.
    pub bubblewrap: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Server {
    written: ServerSandboxConfig,
    sandbox: Sandbox,
    guard: Option<Arc<Guard>>,
}

/// So that a reload keeps a server whose sandbox is unchanged.
impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Eq for Server {}

impl ServerSandboxConfig {
    pub fn build(&self, base: &Path, dir: &Path, env: &BTreeMap<String, String>) -> Result<Server, Problem> {
        let folder = |path: &PathBuf| {
            let root = mountable(base, path)?;
            if !root.is_dir() {
                return Err(Problem::new(format!("{} is no folder", path.display())).fix("name its folder"));
            }
            let usual: WorkspaceConfig = serde_json::from_value(serde_json::json!({ "root": "." }))
                .map_err(|error| Problem::new(error.to_string()))?;
            PathRules::new(root, &usual).map(Arc::new)
        };
        let folders = self.write.iter().map(folder).collect::<Result<_, _>>();
        let Self { read, limits, bubblewrap, .. } = self.clone();
        let config = SandboxConfig { read, env: env.clone(), git_history: false, limits, bubblewrap };
        let dir = dir.join(".").canonicalize().unwrap_or_else(|_| dir.to_owned());
        let plan = config.plan(base, folders.map_err(|p| p.under(&[&"write"]))?, Access::WriteShared, dir)?;
        let guard = (!self.hosts.is_empty()).then(|| Arc::new(Guard::new(&self.hosts, &self.addresses)));
        Ok(Server { written: self.clone(), sandbox: Sandbox::new(plan), guard })
    }
}

impl Server {
    /// Returns at once. If the sandbox cannot start, [`Running::ended`] says why.
    pub fn start(&self, argv: Vec<String>, own: OwnFiles) -> io::Result<Running> {
        self.sandbox.start(Job { argv, own, guard: self.guard.clone(), timeout: None })
    }
}
