//! What else in the configuration a workspace's tools could reach, going round its own checks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use remit_core::Problem;
use remit_tools::WorkspaceConfig;

use super::file::Upstream;

pub(super) fn keep_apart(
    workspaces: &mut BTreeMap<String, WorkspaceConfig>,
    upstreams: &BTreeMap<String, Upstream>,
    base: &Path,
) -> Result<(), Problem> {
    // The folder, since SQLite makes more files beside the database as it goes.
    let databases = upstreams.iter().filter_map(|(name, upstream)| {
        let file = base.join(upstream.database.as_ref()?.sqlite.as_ref()?).canonicalize().ok()?;
        Some((None, format!("the database of `{name}`"), file.parent()?.to_owned()))
    });
    let roots = workspaces
        .iter()
        .map(|(name, other)| (Some(name.clone()), format!("the workspace `{name}`"), base.join(&other.root)));
    let others: Vec<_> = databases.chain(roots).collect();
    let programs: Vec<_> = upstreams.values().flat_map(|upstream| programs(upstream, base)).collect();
    for (name, workspace) in workspaces {
        let is_exposed = |(owner, _, folder): &&(Option<String>, String, PathBuf)| {
            owner.as_ref() != Some(name) && workspace.reaches(base, folder)
        };
        if let Some((_, what, _)) = others.iter().find(is_exposed) {
            let problem = Problem::new(format!(
                "{what} is inside this workspace, whose tools would reach it unchecked"
            ));
            let fix = "move it outside, or into a folder that this workspace lists under `secret`";
            return Err(problem.fix(fix).under(&[&"workspaces", name, &"root"]));
        }
        workspace.protect(base, &programs);
    }
    Ok(())
}

/// The files that a local server's command names, which run when it next starts.
fn programs(upstream: &Upstream, base: &Path) -> Vec<PathBuf> {
    let dir = base.join(upstream.dir.as_deref().unwrap_or(Path::new("")));
    let words = upstream.command.iter().flatten().flat_map(|word| [base.join(word), dir.join(word)]);
    words.filter(|path| path.is_file()).collect()
}
