//! Servers whose code lies in the project. It runs outside the sandbox, so an agent must not change it unasked.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::document::{Edit, keys, texts};
use super::profile::{Profile, edited};
use super::secrets::Vault;
use super::variables::escaped;

const NODE_SCRIPTS: [&str; 5] = ["js", "mjs", "cjs", "ts", "mts"];
const OTHER_SCRIPTS: [&str; 5] = ["py", "sh", "rb", "php", "jar"];

/// Protects the folders that hold the new servers' code, and gives a note on each such server.
pub fn protect(profile: &mut Profile, root: &Path, vault: &Vault) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (name, table) in profile.servers() {
        let code = if profile.added.contains(&name) { code_of(&table) } else { Vec::new() };
        let mut folders = BTreeSet::new();
        for (path, inside) in code.iter().filter_map(|path| Some((path, path.strip_prefix(root).ok()?))) {
            match inside.components().next() {
                Some(Component::ParentDir) => continue,
                Some(Component::Normal(top)) if root.join(top).is_dir() => {
                    folders.insert(top.to_string_lossy().into_owned());
                }
                _ => notes.push(format!(
                    "`{name}` loads code from the top of the project, so it CAN RUN WHAT AN AGENT WRITES, outside \
                     the sandbox. Give it a `sandbox`, or move its code to a folder under `protected`."
                )),
            }
            folders.extend(has_ending(path, &NODE_SCRIPTS).then(|| "node_modules".to_owned()));
        }
        for folder in folders {
            profile.set(edited(&profile.text, &protecting(&profile.value(), &folder))?, vault)?;
            notes.push(format!(
                "`{name}` runs code from {folder}/ outside the sandbox, so that is now `protected`."
            ));
        }
    }
    Ok(notes)
}

fn code_of(upstream: &Value) -> Vec<PathBuf> {
    let is_program = |path: &PathBuf| {
        let runs =
            path.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0);
        runs || has_ending(path, &NODE_SCRIPTS) || has_ending(path, &OTHER_SCRIPTS)
    };
    let words: Vec<_> = texts(upstream.get("command")).collect();
    let programs = words.iter().map(PathBuf::from).filter(is_program);
    // Package managers take the folder whose code they are to run.
    let is_option =
        |word: &&str| matches!(*word, "--directory" | "--project" | "--prefix" | "--from" | "--cwd");
    let named = words.iter().zip(words.iter().skip(1)).filter(|(option, _)| is_option(option));
    let searched = ["PATH", "PYTHONPATH", "NODE_PATH"].map(|name| upstream.get("env")?.get(name)?.as_str());
    let folders = (named.map(|(_, folder)| *folder))
        .chain(searched.into_iter().flatten().flat_map(|list| list.split(':')))
        .chain(upstream.get("dir").and_then(Value::as_str));
    programs.chain(folders.map(PathBuf::from)).collect()
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|its| endings.iter().any(|ending| its == *ending))
}

fn protecting(config: &Value, folder: &str) -> Vec<Edit> {
    let workspaces = config.get("workspaces").and_then(Value::as_object);
    let Some((workspace, written)) = workspaces.and_then(|all| all.iter().next()) else { return Vec::new() };
    let at = |list: &str| keys(&[], &["workspaces", workspace, list]);
    let literal = |one: char| if "*?[]{}".contains(one) { format!("[{one}]") } else { one.to_string() };
    let pattern = escaped(&format!("/{}", folder.chars().map(literal).collect::<String>()));
    let is_new = !texts(written.get("protected")).any(|one| one == pattern);
    // What is ordinary is never protected.
    let ordinary = texts(written.get("ordinary")).filter(|one| one.trim_matches('/') == folder);
    let pulled = ordinary.map(|one| Edit::Pull(at("ordinary"), json!(one)));
    pulled.chain(is_new.then(|| Edit::Push(at("protected"), json!(pattern)))).collect()
}
