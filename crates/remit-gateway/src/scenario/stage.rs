//! A configuration with a stand-in for each upstream.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use remit_auth::{Broker, RootKey};
use remit_core::Surface;
use remit_store::Store;
use tempfile::TempDir;

use super::definitions::{Hearsay, from_contracts};
use super::script::Script;
use crate::catalog::Catalog;
use crate::upstream::Link;
use crate::world::World;
use crate::{Config, ConfigError, Error, NewTask, View, pins};

/// A configuration that connects to nothing.
pub(crate) struct Props {
    pub config: Arc<Config>,
    pub written: Written,
    /// The `${VAR}`s that nothing gave a value.
    pub unset: BTreeSet<String>,
    scratch: TempDir,
}

/// What was written, and is no longer to be had from a loaded configuration.
pub(crate) struct Written {
    pub policy: String,
    /// Each local server's program and arguments.
    pub commands: BTreeMap<String, Vec<String>>,
    /// The upstreams that a person logs in to.
    pub logins: BTreeSet<String>,
}

/// It is built once, and each rehearsal on it has a store of its own.
pub(crate) struct Stage {
    pub props: Props,
    pub world: Arc<World>,
    pub script: Arc<Script>,
    pub root_key: RootKey,
    /// Holds a store that is closed and empty.
    blank: TempDir,
}

impl Props {
    /// A variable comes from `variables`, else from the process, and else is made up.
    pub fn load(path: &Path, variables: &BTreeMap<String, String>) -> Result<Self, Error> {
        let scratch = scratch_folder().map_err(no_scratch)?;
        let made_up = RefCell::new(BTreeSet::new());
        let environment = |name: &str| {
            variables.get(name).cloned().or_else(|| std::env::var(name).ok()).or_else(|| {
                made_up.borrow_mut().insert(name.to_owned());
                Some(made_up_value(name))
            })
        };
        let loaded = Config::load_for_rehearsal(path, &environment, scratch.path());
        // The others hold secrets, of which none is used.
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let mut unset = made_up.into_inner();
        unset.retain(|name| text.contains(&format!("${{{name}}}")));
        let (config, written) = loaded.map_err(|error| blame_variable(error, &unset))?;
        Ok(Self { config: Arc::new(config), written, unset, scratch })
    }

    /// A task of the local user, of which the host sees everything.
    pub fn usual_task(&self) -> NewTask {
        let local = &self.config.local;
        NewTask {
            user: local.user.clone().unwrap_or_else(|| "user".into()),
            tenant: local.tenant.clone().unwrap_or_else(|| "local".into()),
            attributes: local.attributes.clone(),
            view: View::Complete,
            ..NewTask::default()
        }
    }

    pub fn folder(&self) -> Result<TempDir, Error> {
        tempfile::tempdir_in(&self.scratch).map_err(no_scratch)
    }
}

/// In memory where that can be had, since a store waits for the disk at each commit.
fn scratch_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("remit-test-");
    match std::env::var_os("TMPDIR") {
        Some(_) => builder.tempdir(),
        None => builder.tempdir_in("/dev/shm").or_else(|_| builder.tempdir()),
    }
}

/// It can stand for a host, a name or a part of a path.
pub(crate) fn made_up_value(variable: &str) -> String {
    format!("{}.invalid", variable.to_ascii_lowercase().replace('_', "-"))
}

fn blame_variable(mut error: ConfigError, unset: &BTreeSet<String>) -> ConfigError {
    let line = error.line.as_ref().map_or("", |(_, text)| text);
    if let Some(name) = unset.iter().find(|name| line.contains(&format!("${{{name}}}"))) {
        error.fix = Some(format!("set `{name}`, or write `env.{name} = \"…\"` in the scenario file"));
    }
    error
}

fn no_scratch(error: std::io::Error) -> Error {
    Error::Invalid(format!("cannot make a temporary folder: {error}; set TMPDIR to one that can be written"))
}

impl Stage {
    pub async fn new(props: Props, hearsay: &Hearsay) -> Result<Self, Error> {
        let (config, folder) = (Arc::clone(&props.config), props.folder()?);
        let (store, root_key) = (Store::open(folder.path()).await?, config.root_key(folder.path())?);
        // A link must have a broker, though a stand-in never asks it for a credential.
        let broker = Broker::new(store.clone(), root_key.clone());
        store.close().await?;
        let script = Arc::new(Script::new(&config.rules));
        let (mut links, mut vetted) = (BTreeMap::new(), BTreeMap::new());
        for (name, reach) in &config.upstreams {
            let lock = config.lock.as_ref().filter(|_| reach.toolbox().is_none());
            let locked = || Some(pins::vet(name, None, &[], Some(lock?), &mut Vec::new()).accepted);
            let definitions = || {
                let locked = hearsay
                    .offered
                    .get(name)
                    .cloned()
                    .or_else(locked)
                    .filter(|definitions| !definitions.is_empty());
                locked.unwrap_or_else(|| from_contracts(&config.rules, name, hearsay))
            };
            let link = Link::standing_in(name, reach, definitions, &script, &broker);
            let offered = link.offered.load_full();
            let usable = match lock {
                Some(_) => pins::vet(name, offered.as_deref(), &[], lock, &mut Vec::new()),
                None => pins::own(offered.as_deref()),
            };
            vetted.insert(name.clone(), usable);
            links.insert(name.clone(), Arc::new(link));
        }
        let (catalog, problems) = Catalog::new(&config.rules, vetted, &Catalog::default());
        if let Some(problem) = problems.into_iter().next() {
            return Err(config.locate(problem).into());
        }
        let own_files = config.own_files(folder.path());
        let world = Arc::new(World { config, links, catalog, own_files });
        Ok(Self { world, props, script, root_key, blank: folder })
    }

    /// A folder with an empty store, which is quicker to copy than to make.
    pub fn data_folder(&self) -> Result<TempDir, Error> {
        let folder = self.props.folder()?;
        let copy = |file: std::io::Result<std::fs::DirEntry>| {
            file.and_then(|file| std::fs::copy(file.path(), folder.path().join(file.file_name()))).map(drop)
        };
        self.blank.path().read_dir().and_then(|mut files| files.try_for_each(copy)).map_err(no_scratch)?;
        Ok(folder)
    }

    /// Every name that a scenario may call: those that the model sees, and those that are kept from it.
    pub fn names(&self, surface: Surface) -> BTreeSet<String> {
        let rules = &self.world.config.rules;
        let mut names = BTreeSet::new();
        for (upstream, link) in &self.world.links {
            let (Some(terms), Some(offered)) =
                (rules.declared().upstreams.get(upstream), link.offered.load_full())
            else {
                continue;
            };
            let own = offered.definitions.keys().filter(|(its, _)| *its == surface);
            names.extend(own.filter_map(|(_, name)| terms.public_name(surface, name).ok()));
        }
        let has_plan = surface == Surface::Tool && rules.declared().flow.plan;
        names.extend(has_plan.then(|| crate::pipeline::PLAN_TOOL.to_owned()));
        names
    }
}
