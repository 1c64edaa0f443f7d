//! Agents' settings files as they are now.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::clients::{self, Client, Spot, format_of};
use super::document::{Document, Format, Keys, keys, value_at};
use super::git::Repository;
use super::places::{Places, Scope, text};
use super::{ENTRY, disk};

/// A file that can be read and changed. It need not exist.
pub struct Settings {
    /// Past every link.
    pub file: PathBuf,
    pub format: Format,
    pub value: Value,
    pub exists: bool,
    pub is_in_project: bool,
    /// It came with the repository.
    pub is_cloned: bool,
}

/// One list of servers.
pub struct Listing {
    pub client: Client,
    pub scope: Scope,
    /// As a person knows its file.
    pub shown: String,
    pub at: Keys,
    pub is_main: bool,
    pub settings: Settings,
}

impl Settings {
    pub fn read(places: &Places, path: &Path) -> Result<Self> {
        let (file, format) = (disk::resolve(path)?, format_of(path));
        let project = places.project.as_deref().filter(|project| path.starts_with(project));
        let is_cloned =
            project.and_then(Repository::around).is_some_and(|repository| repository.brings(path));
        let leaves = project.is_some_and(|project| !file.starts_with(project));
        ensure!(!(is_cloned && leaves), "the repository links it to a file outside the project");
        let text = disk::read(&file)?;
        let value = Document::parse(format, text.as_deref().unwrap_or_default())?.value();
        disk::check_writable(&file)?;
        Ok(Self { file, format, value, exists: text.is_some(), is_in_project: project.is_some(), is_cloned })
    }
}

/// A file that is only consulted. One that cannot be read says nothing.
pub fn peek(path: &Path) -> Value {
    let text = disk::read(path).ok().flatten().unwrap_or_default();
    Document::parse(format_of(path), &text).map(|document| document.value()).unwrap_or_default()
}

impl Listing {
    /// Also gives a note for each file that has to be left as it is.
    pub fn all(places: &Places) -> (Vec<Self>, Vec<String>) {
        let (mut listings, mut notes) = (Vec::<Self>::new(), Vec::new());
        for spot in clients::spots(places) {
            let shown = places.short(&spot.path);
            match Self::read(places, spot) {
                Ok(new)
                    if listings
                        .iter()
                        .any(|old| (&old.settings.file, &old.at) == (&new.settings.file, &new.at)) => {}
                Ok(new) => listings.push(new),
                Err(why) => {
                    notes.push(format!("{shown} is left as it is, and its servers unguarded: {why:#}."))
                }
            }
        }
        notes.dedup();
        (listings, notes)
    }

    fn read(places: &Places, Spot { client, scope, path, at, is_main }: Spot) -> Result<Self> {
        let settings = Settings::read(places, &path)?;
        // A project's `mcp.json` may leave out the wrapper.
        let is_server =
            |entry: &Value| entry.get("command").or(entry.get("url")).is_some_and(Value::is_string);
        let members = settings.value.as_object().filter(|members| !members.is_empty());
        let may_be_bare = settings.is_in_project && matches!(client, Client::ClaudeCode | Client::Copilot);
        let at = if may_be_bare && members.is_some_and(|all| all.values().all(is_server)) {
            Keys::new()
        } else {
            at
        };
        let is_table = value_at(&settings.value, &at).is_none_or(|list| list.is_object() || list.is_null());
        ensure!(is_table, "`{}` is not a table of servers", at.join("."));
        let listing = Self { client, scope, shown: places.short(&path), at, is_main, settings };
        ensure!(
            listing.entry().is_none_or(|entry| is_from_init(places, entry)),
            "it has a server named `{ENTRY}` that `remit init` did not add; rename that, and run this again"
        );
        Ok(listing)
    }

    /// Remit's own.
    pub fn entry(&self) -> Option<&Value> {
        value_at(&self.settings.value, &keys(&self.at, &[ENTRY]))
    }

    /// All the others.
    pub fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        let list = value_at(&self.settings.value, &self.at).and_then(Value::as_object);
        list.into_iter().flatten().filter(|(name, _)| *name != ENTRY)
    }
}

/// A colleague's, which names a file on their machine, counts too.
fn is_from_init(places: &Places, entry: &Value) -> bool {
    let word = |position: usize| entry.get("args").and_then(|args| args.get(position)?.as_str());
    let is_ours = |config: &str| {
        config.starts_with(&text(&places.own())) || (config.starts_with('/') && !Path::new(config).exists())
    };
    (word(0), word(1)) == (Some("stdio"), Some("--config")) && word(2).is_some_and(is_ours)
}
