//! Trying out a configuration that is not saved yet, as `remit init` does.

use std::path::Path;

use remit_auth::Broker;
use remit_core::Definition;

use super::{Config, ConfigError, Environment, Source};
use crate::catalog::Catalog;
use crate::pins::{self, Lock, Vetted};
use crate::upstream::Link;

impl Config {
    /// Unless it is set, it is the working directory. So one file serves an agent in whatever folder it runs.
    pub const PROJECT_VARIABLE: &str = "REMIT_PROJECT";

    /// A variable of this process, as `${NAME}` reads it.
    pub fn variable(name: &str) -> Option<String> {
        let here = || std::env::current_dir().ok()?.into_os_string().into_string().ok();
        std::env::var(name).ok().or_else(|| (name == Self::PROJECT_VARIABLE).then(here)?)
    }

    /// Loads these texts as if they were the files at `path` and beside it.
    pub fn proposed(
        path: &Path,
        toml: &str,
        policy: &str,
        lock: Lock,
        environment: Environment<'_>,
    ) -> Result<Self, ConfigError> {
        let source = Source { path: path.to_owned(), text: toml.to_owned() };
        let file = source.parse(environment)?;
        let policy = Source { path: path.with_file_name("").join(&file.policy), text: policy.to_owned() };
        Self::new(source, file, &policy, Some(lock), environment)
    }

    /// Finds what would stop a start at which each upstream offers what is pinned. It reaches none.
    pub fn check_against_lock(&self) -> Result<(), ConfigError> {
        let vet = |name: &String| {
            let pinned = pins::vet(name, None, &[], self.lock.as_ref(), &mut Vec::new());
            let offer = (!pinned.accepted.is_empty()).then(|| pins::fingerprint(&pinned.accepted));
            (name.clone(), Vetted { offer, ..pinned })
        };
        let (_, problems) =
            Catalog::new(&self.rules, self.upstreams.keys().map(vet).collect(), &Catalog::default());
        problems.into_iter().next().map_or(Ok(()), |problem| Err(self.locate(problem)))
    }

    /// Reaches one upstream, and gives what it offers. It pins nothing.
    pub async fn discover(&self, upstream: &str, data_dir: &Path) -> Result<Vec<Definition>, String> {
        let reach = self.upstreams.get(upstream).ok_or("there is no such upstream")?;
        let store = self.open_store(data_dir).await.map_err(|error| error.to_string())?;
        let key = self.root_key_of(&store, data_dir).await.map_err(|error| error.to_string())?;
        let link =
            Link::start(upstream, reach, None, &self.own_files(data_dir), &Broker::new(store.clone(), key))?;
        let fetched = link.fetch().await;
        link.stop().await;
        store.close().await.map_err(|error| error.to_string())?;
        fetched.map_err(|error| error.to_string())?;
        Ok(link.offered.load().iter().flat_map(|offered| offered.definitions.values().cloned()).collect())
    }
}
