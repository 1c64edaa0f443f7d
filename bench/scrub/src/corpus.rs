//! 100 MB of ordinary text.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Each sort's name, extensions and share in bytes.
pub const SORTS: [(&str, &[&str], usize); 3] = [
    ("source", &["py", "js", "ts", "rs", "c", "h", "yml", "yaml", "toml"], 50_000_000),
    ("JSON", &["json"], 35_000_000),
    ("prose", &["md", "rst", "txt", "pod"], 15_000_000),
];

pub struct File {
    pub path: PathBuf,
    pub sort: &'static str,
    pub text: String,
}

/// Files are taken in a fixed order that looks random, until each sort has its share.
pub fn gather(folders: &[PathBuf]) -> Result<Vec<File>> {
    let mut paths = Vec::new();
    for folder in folders {
        let mut found = Vec::new();
        walk(folder, &mut found).with_context(|| format!("cannot read {}", folder.display()))?;
        let rank =
            |path: &Path| BuildHasherDefault::<DefaultHasher>::new().hash_one(path.strip_prefix(folder).ok());
        paths.extend(found.into_iter().map(|path| (rank(&path), path)));
    }
    paths.sort();
    let mut files = Vec::new();
    for (sort, extensions, mut share) in SORTS {
        let is_of_sort =
            |path: &Path| extensions.iter().any(|extension| path.extension() == Some(extension.as_ref()));
        for (_, path) in paths.iter().filter(|(_, path)| is_of_sort(path)) {
            if share > 0
                && let Ok(text) = std::fs::read_to_string(path)
            {
                share = share.saturating_sub(text.len());
                files.push(File { path: path.clone(), sort, text });
            }
        }
    }
    Ok(files)
}

fn walk(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => walk(&entry.path(), found)?,
            kind if kind.is_file() => found.push(entry.path()),
            _ => {}
        }
    }
    Ok(())
}

pub fn megabytes<'a>(files: impl IntoIterator<Item = &'a File>) -> f64 {
    files.into_iter().map(|file| file.text.len()).sum::<usize>() as f64 / 1e6
}
