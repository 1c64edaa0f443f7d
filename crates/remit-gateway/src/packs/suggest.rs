//! What a pack proposes for one project, as text for `remit.toml`.

use std::path::Path;

use serde::Deserialize;

use super::Pack;

pub struct Project<'a> {
    pub upstream: &'a str,
    pub prefix: &'a str,
    /// The server's program and arguments. Empty for a URL.
    pub command: &'a [String],
    pub root: &'a Path,
    /// The URL of the project's remote.
    pub remote: Option<&'a str>,
    /// Who may read the project's files.
    pub audience: &'a [String],
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Suggestion {
    /// Lines for the upstream's own table.
    pub settings: String,
    /// Tables for the top level.
    pub tables: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Suggests {
    forge: Option<Forge>,
    /// It is of no use unless a task that has read the project may call it.
    reads_the_project: bool,
    grants: Vec<Grant>,
}

/// The server holds repositories. Its grants are then only for the project's own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Forge {
    host: String,
    resource: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    tool: String,
    /// In an hour.
    max: u32,
    /// The argument that must name a working branch.
    branch: String,
}

/// Where agents work by convention. The default branch and release branches are never among them.
const WORKING_BRANCHES: [&str; 9] =
    ["fix/*", "feature/*", "feat/*", "chore/*", "docs/*", "test/*", "refactor/*", "claude/*", "codex/*"];

impl Pack {
    /// What this server adds to the audience of the project at this remote.
    pub fn readers(&self, upstream: &str, remote: &str) -> Vec<String> {
        let (suggests, itself) = (self.as_written().suggests, format!("upstream:{upstream}"));
        let Some(forge) = suggests.forge else {
            return Vec::from_iter(suggests.reads_the_project.then_some(itself));
        };
        let Some((owner, name)) = forge.repository(remote) else { return Vec::new() };
        let id = format!("{owner}/{name}").to_ascii_lowercase();
        vec![format!("{}:{id}", self.type_on(upstream, &forge.resource)), itself]
    }

    pub fn suggest(&self, project: &Project<'_>) -> Suggestion {
        let contents = self.as_written();
        let mut suggestion = Suggestion::default();
        if contents.reaches_files && !project.audience.is_empty() && project.confines_its_server() {
            suggestion.settings = format!("audience = {}\n", list(project.audience));
        }
        let mut only_there = String::new();
        if let Some(forge) = &contents.suggests.forge {
            let Some(remote) = project.remote else { return suggestion };
            let Some((owner, name)) = forge.repository(remote) else { return suggestion };
            // A search spells the repository as its owner did, and a call in lower case.
            let mut ids = vec![format!("{owner}/{name}").to_ascii_lowercase(), format!("{owner}/{name}")];
            ids.dedup();
            let mut audience = self.readers(project.upstream, remote);
            audience.retain(|reader| !project.audience.contains(reader));
            audience.extend_from_slice(project.audience);
            suggestion.tables = format!(
                "\n# This repository may have the project's files and see your request, even if it is public.\n\
                 [[resources.{}.cases]]\nids = {}\naudience = {}\n",
                self.type_on(project.upstream, &forge.resource),
                list(&ids),
                list(&audience),
            );
            only_there = format!("values.owner = {}\nvalues.repo = {}\n", list(&[owner]), list(&[name]));
        }
        for Grant { tool, max, branch } in &contents.suggests.grants {
            suggestion.tables += &format!(
                "\n[[grants]]\ntool = {}\nmax = {max}\nper = \"1h\"\n{only_there}patterns.{branch} = {}\n",
                toml::Value::from(format!("{}{tool}", project.prefix)),
                list(&WORKING_BRANCHES),
            );
        }
        suggestion
    }
}

impl Project<'_> {
    /// Whether the command gives the server folders, and all of them are inside the project.
    fn confines_its_server(&self) -> bool {
        let Ok(root) = self.root.canonicalize() else { return false };
        let words = || self.command.iter().skip(1).map(|word| word.rsplit('=').next().unwrap_or(word));
        let folders =
            words().filter_map(|word| root.join(word).canonicalize().ok()).filter(|path| path.is_dir());
        let folders: Vec<_> = folders.collect();
        !folders.is_empty()
            && folders.iter().all(|folder| folder.starts_with(&root))
            && !words().any(|word| word.starts_with('~') || word.contains('$'))
    }
}

impl Forge {
    /// The owner and name, from `https://HOST/OWNER/NAME.git` or `git@HOST:OWNER/NAME.git`.
    fn repository<'a>(&self, remote: &'a str) -> Option<(&'a str, &'a str)> {
        let (authority, path) = match remote.trim().split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => remote.trim().split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        (host.eq_ignore_ascii_case(&self.host) && is_plain(owner) && is_plain(name)).then_some((owner, name))
    }
}

fn list(items: &[impl AsRef<str>]) -> toml::Value {
    Vec::from_iter(items.iter().map(AsRef::as_ref)).into()
}
