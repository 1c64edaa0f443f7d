//! Where a local server starts. That is never the top of the project, from which `python -m`, `npx` and the
//! like would load whatever an agent has written there. So the paths that relied on it are made whole.

use std::path::Path;

use remit_gateway::packs;

use super::places::{Scope, text};
use super::variables::{Dialect, Expanded};

/// No agent can write here, and servers are used to it from Claude Desktop.
const ELSEWHERE: &str = "/";

pub struct Folder<'a> {
    dialect: &'a Dialect<'a>,
    /// Where the agent would start the server.
    agents: Expanded,
    is_project: bool,
}

impl<'a> Folder<'a> {
    pub fn new(dialect: &'a Dialect<'a>, cwd: Option<Expanded>) -> Self {
        let project = dialect.folder();
        let agents = cwd.map_or_else(|| project.clone(), |cwd| joined(dialect, &project, cwd));
        let is_project = dialect.scope != Scope::Desktop && Path::new(&agents.now) == Path::new(&project.now);
        Self { dialect, agents, is_project }
    }

    pub fn start(&self) -> String {
        if self.is_project { ELSEWHERE.to_owned() } else { self.agents.written.clone() }
    }

    pub fn command(&self, words: Vec<Expanded>) -> Vec<Expanded> {
        let mut earlier = Vec::new();
        let whole = |word: Expanded| {
            let now = word.now.clone();
            let word = match earlier.is_empty() {
                true if now.contains('/') => joined(self.dialect, &self.agents, word),
                true => word,
                false => self.argument(word, packs::recognise_command(&earlier).is_some()),
            };
            earlier.push(now);
            word
        };
        words.into_iter().map(whole).collect()
    }

    /// A variable's.
    pub fn value(&self, value: Expanded) -> Expanded {
        self.path(value, false)
    }

    fn argument(&self, word: Expanded, is_servers_own: bool) -> Expanded {
        let option = word.now.split_once('=').filter(|_| word.now.starts_with("--") && !word.has_variable());
        match option.filter(|_| !word.has_input) {
            Some((name, value)) => {
                Expanded::literal(&format!("{name}=")).then(&self.path(Expanded::literal(value), true))
            }
            None => self.path(word, is_servers_own),
        }
    }

    /// A bare name could be a package's, and a repository must not replace that with a folder of its own.
    fn path(&self, word: Expanded, may_be_folder: bool) -> Expanded {
        let is_relative = matches!(word.now.split('/').next(), Some("." | ".."));
        let there = Path::new(&self.agents.now).join(&word.now);
        let is_there = self.dialect.scope == Scope::Project
            && !word.now.is_empty()
            && !word.now.starts_with(['-', '~'])
            && !word.now.contains('@')
            && if may_be_folder { there.exists() } else { there.is_file() && word.now.contains(['.', '/']) };
        if self.is_project && (is_relative || is_there) {
            joined(self.dialect, &self.agents, word)
        } else {
            word
        }
    }
}

fn joined(dialect: &Dialect<'_>, base: &Expanded, path: Expanded) -> Expanded {
    match path.now.strip_prefix("~/") {
        Some(inside) => Expanded::literal(&text(&dialect.places.home.join(inside))),
        None if path.now.starts_with('/') => path,
        None if path.now == "." => base.clone(),
        None => base.clone().then(&Expanded::literal("/")).then(&path),
    }
}
