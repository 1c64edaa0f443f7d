//! A sandbox as `remit.toml` describes it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_core::{Period, Problem};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Access, Plan};
use crate::files::PathRules;

/// What a workspace's commands have beside the workspace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SandboxConfig {
    /// More files and folders that they may read, such as a toolchain.
    pub read: Vec<PathBuf>,
    /// Their environment, beside `PATH`, `HOME`, `LANG` and `TMPDIR`. They can print it.
    pub env: BTreeMap<String, String>,
    /// They may read all of Git's history, and so any secret that was ever committed.
    pub git_history: bool,
    pub limits: Limits,
    /// The `bwrap` program. By default, the one on Remit's `PATH`.
    pub bubblewrap: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    /// CPU time, over all of a command's processes. By default, 10m. A server has no such limit.
    pub cpu: Period,
    /// Memory, over all its processes. `/tmp` and `/dev/shm` may each hold as much again. By default, 4096.
    pub memory_mib: NonZeroU32,
    /// Processes and threads. By default, 1024.
    pub processes: NonZeroU32,
    /// The size of a file that it writes. By default, 4096.
    pub file_mib: NonZeroU32,
    /// A command's standard output, and again its standard error. By default, 1024, and at most 1024.
    pub output_kib: NonZeroU32,
}

/// Escaped as JSON, and given both as text and as data, more might not fit in a message.
const MOST_OUTPUT_KIB: u32 = 1024;

impl Default for Limits {
    fn default() -> Self {
        let of = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        Self {
            cpu: Period::seconds(600),
            memory_mib: of(4096),
            processes: of(1024),
            file_mib: of(4096),
            output_kib: of(MOST_OUTPUT_KIB),
        }
    }
}

impl SandboxConfig {
    pub(crate) fn plan(
        &self,
        base: &Path,
        folders: Vec<Arc<PathRules>>,
        access: Access,
        dir: PathBuf,
    ) -> Result<Plan, Problem> {
        if self.limits.output_kib.get() > MOST_OUTPUT_KIB {
            let problem = Problem::new(format!("`output_kib` is at most {MOST_OUTPUT_KIB}"));
            return Err(problem.fix("have the command write to a file").under(&[&"limits", &"output_kib"]));
        }
        let is_unusable = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if let Some((name, _)) = self.env.iter().find(is_unusable) {
            let problem = Problem::new("an environment cannot hold this variable");
            return Err(problem.fix("remove `=` from its name, and any NUL").under(&[&"env", name]));
        }
        let usual = [
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("HOME", "/tmp/home"),
            ("TMPDIR", "/tmp"),
            ("LANG", "C.UTF-8"),
        ];
        let usual = usual.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
        let read = self.read.iter().map(|path| mountable(base, path).map_err(|p| p.under(&[&"read"])));
        Ok(Plan {
            bubblewrap: self.bubblewrap.as_ref().map(|program| base.join(program)),
            read: read.collect::<Result<_, _>>()?,
            folders,
            access,
            git_history: self.git_history,
            dir,
            env: usual.chain(self.env.clone()).collect(),
            limits: self.limits,
        })
    }
}

/// Resolved now, so that no link which a command makes later can change what is mounted.
pub(super) fn mountable(base: &Path, path: &Path) -> Result<PathBuf, Problem> {
    let real = base.join(path).canonicalize().map_err(|error| {
        Problem::new(format!("cannot use {}: {error}", path.display())).fix("name a path that exists")
    })?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    if real.parent().is_none()
        || real.starts_with("/proc")
        || home.is_some_and(|home| home.starts_with(&real))
    {
        let problem = Problem::new(format!("{} would show the home folder", path.display()));
        return Err(problem.fix("list only the folders that the program needs"));
    }
    Ok(real)
}
