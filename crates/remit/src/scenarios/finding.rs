//! Finding scenario files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;

pub fn usual_folder(config: &Path) -> PathBuf {
    config.with_file_name("scenarios")
}

/// Each file once, in a fixed order. A path that was named must exist.
pub fn files(named: &[PathBuf], config: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let usual = Some(usual_folder(config)).filter(|folder| named.is_empty() && folder.is_dir());
    let mut pending: Vec<_> = named.iter().cloned().chain(usual).rev().collect();
    // By their real paths, so that a link cannot lead round in a circle.
    let mut seen = BTreeSet::from_iter(config.canonicalize().ok());
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        let unreadable =
            || format!("cannot read {}; name a scenario file or a folder of them", path.display());
        if !seen.insert(path.canonicalize().with_context(unreadable)?) {
            continue;
        }
        if !path.is_dir() {
            files.push(path);
            continue;
        }
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let entries: BTreeSet<PathBuf> = entries.with_context(unreadable)?;
        pending.extend(entries.into_iter().rev().filter(|entry| is_wanted(entry)));
    }
    Ok(files)
}

/// Editors and archivers leave files that start with a dot.
fn is_wanted(entry: &Path) -> bool {
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && (entry.is_dir() || entry.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")))
}
