//! `[secrets.NAME]`: where each secret is kept, and where it may go.

mod command;
mod route;
mod source;
pub mod template;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use remit_core::{Period, Problem};
use remit_scrub::{SHORTEST_SECRET, is_word};
use remit_tools::{Secret, Target};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::Semaphore;

pub use self::route::Route;
use self::source::Source;
use crate::cache::{self, Cache, Fresh};
use crate::held::hold_secret;
use crate::{Identity, Purpose, Scope, Unavailable};

/// Of one secret, at one time.
const MOST_READS: usize = 8;

/// A secret, which `{ secret = "NAME" }` refers to. `{tenant}` and `{user}` in its source give each their own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SecretConfig {
    /// The environment variable that holds it.
    pub env: Option<String>,
    /// The file that holds it.
    pub file: Option<String>,
    /// A program that prints it, and its arguments. No shell reads them.
    pub command: Option<Vec<String>>,
    /// How long the command may take. By default, 10s.
    pub timeout: Option<Period>,
    /// How long it is used before it is read again. By default, 5m for a command and 10s for a file.
    pub cache: Option<Period>,
    /// The upstreams that may use it. With none, it is a key of Remit's own and is sent nowhere.
    pub upstreams: Vec<String>,
    /// The only tools that it is sent for, by the upstream's names. By default, all.
    pub tools: Option<Vec<String>>,
    /// The only hosts and routes that it is sent to. By default, the upstream's own address.
    pub routes: Option<Vec<Route>>,
}

#[derive(Default)]
pub struct Secrets(BTreeMap<String, Arc<Handle>>);

pub struct Handle {
    name: String,
    config: SecretConfig,
    source: Source,
    base: PathBuf,
    cache: Cache,
    reads: Semaphore,
}

impl Secrets {
    /// It reads no file and runs no command.
    pub fn new(
        written: BTreeMap<String, SecretConfig>,
        upstreams: &[&String],
        base: &Path,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Problem> {
        let handles = written.into_iter().map(|(name, config)| {
            let handle = Handle::new(&name, config, upstreams, base, environment);
            Ok((name.clone(), Arc::new(handle.map_err(|p| p.under(&[&"secrets", &name]))?)))
        });
        let secrets = Self(handles.collect::<Result<_, Problem>>()?);
        for (name, handle) in &secrets.0 {
            let clash = handle.example().map_or(Ok(()), |example| secrets.keep_apart(&example, Some(name)));
            clash.map_err(|p| p.under(&[&"secrets", name]))?;
        }
        Ok(secrets)
    }

    /// Refuses a variable or file that some caller's name would select as a secret of their own.
    pub fn keep_apart(&self, secret: &Secret, except: Option<&str>) -> Result<(), Problem> {
        let selects = |handle: &&Arc<Handle>| match (&handle.source, secret) {
            _ if handle.scope() == Scope::Everyone || Some(&*handle.name) == except => false,
            (Source::Variable(template, _), Secret::Env(name)) => template.could_be(name),
            (Source::File(template), Secret::File(path)) => {
                // The two may spell their folder differently.
                let folder = handle.source.own_path().unwrap_or(&handle.base);
                let within = handle
                    .base
                    .join(path)
                    .strip_prefix(handle.base.join(folder))
                    .map(|rest| folder.join(rest));
                within.is_ok_and(|path| template.could_be(&path.to_string_lossy()))
            }
            _ => false,
        };
        self.0.values().find(selects).map_or(Ok(()), |handle| {
            let problem =
                Problem::new(format!("some caller would get this as their secret `{}`", handle.name));
            Err(problem.fix("rename or move one of the two"))
        })
    }

    /// The secret, if `upstream` may use it. With no upstream, only one that none may use.
    pub fn handle(&self, name: &str, upstream: Option<&str>) -> Result<&Arc<Handle>, Problem> {
        let unknown = || {
            let problem = Problem::new(format!("there is no secret `{name}`"));
            problem.fix(format!("add `[secrets.{name}]`")).nearest(name, self.0.keys())
        };
        let handle = self.0.get(name).ok_or_else(unknown)?;
        let bound = &handle.config.upstreams;
        match upstream {
            Some(upstream) if !bound.iter().any(|other| other == upstream) => {
                let problem = Problem::new(format!("the secret `{name}` is not bound to `{upstream}`"));
                Err(problem.fix(format!("add `{upstream}` to `upstreams` in `[secrets.{name}]`")))
            }
            None if !bound.is_empty() => {
                let problem =
                    Problem::new(format!("the secret `{name}` is sent to upstreams, so it cannot be a key"));
                Err(problem.fix("use another secret, with no `upstreams`"))
            }
            _ => Ok(handle),
        }
    }

    /// What no tool may reach.
    pub fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        self.0.values().filter_map(|handle| Some(handle.base.join(handle.source.own_path()?)))
    }
}

impl Handle {
    fn new(
        name: &str,
        config: SecretConfig,
        upstreams: &[&String],
        base: &Path,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Problem> {
        if let Some(unknown) = config.upstreams.iter().find(|name| !upstreams.contains(name)) {
            let problem = Problem::new(format!("there is no upstream `{unknown}`"));
            return Err(problem.nearest(unknown, upstreams).under(&[&"upstreams"]));
        }
        let source = Source::new(&config, base, environment)?;
        if source
            .own_path()
            .is_some_and(|path| base.starts_with(base.join(path)) || path.as_os_str().is_empty())
        {
            let problem = Problem::new("callers' secrets need a folder of their own");
            return Err(problem.fix("write it like `secrets/{tenant}`").under(&[&"file"]));
        }
        let (cache, reads) = (Cache::default(), Semaphore::new(MOST_READS));
        Ok(Self { name: name.to_owned(), config, source, base: base.to_owned(), cache, reads })
    }

    fn example(&self) -> Option<Secret> {
        match &self.source {
            Source::Variable(name, _) => name.fill("x", "x").map(Secret::Env),
            Source::File(path) => path.fill("x", "x").map(|path| Secret::File(path.into())),
            Source::Command { .. } => None,
        }
    }

    pub fn scope(&self) -> Scope {
        self.source.scope()
    }

    pub fn has_routes(&self) -> bool {
        self.config.routes.is_some()
    }

    /// For a place that takes one value for all callers and calls, such as a child's environment. It blocks.
    pub fn read_once(&self) -> Result<SecretString, Problem> {
        if self.scope() != Scope::Everyone || self.has_routes() || self.config.tools.is_some() {
            let problem =
                Problem::new(format!("here the secret `{}` would serve every caller and call", self.name));
            return Err(problem.fix("use one with no `{tenant}`, `{user}`, `tools` or `routes`"));
        }
        self.read(&Identity::default()).map_err(|why| Problem::new(why.0).fix("check its source"))
    }

    pub fn may_reach(&self, to: Target<'_>) -> bool {
        let covers = |route: &Route| to.is_some_and(|(method, url)| route.covers(method, url));
        self.config.routes.as_ref().is_none_or(|routes| routes.iter().any(covers))
    }

    pub(crate) fn serves(&self, purpose: &Purpose) -> bool {
        match (purpose, &self.config.tools) {
            (Purpose::Call { action, .. }, Some(tools)) => tools.contains(action),
            _ => true,
        }
    }

    pub(crate) async fn value(
        self: &Arc<Self>,
        identity: &Identity,
        rejected: &[SecretString],
    ) -> Result<SecretString, Unavailable> {
        let owner = self.scope().owner(identity);
        let usual = Duration::from_secs(if self.config.command.is_some() { 300 } else { 10 });
        let life = self.config.cache.map_or(usual, Period::duration);
        let key = cache::key(&[&owner.tenant, &owner.user]);
        let handle = Arc::clone(self);
        let fetch = async move {
            let (_turn, reader) = (handle.reads.acquire().await, Arc::clone(&handle));
            let read = tokio::task::spawn_blocking(move || reader.read(&owner)).await;
            Ok(Fresh::lasting(read.map_err(|_| Unavailable("Remit is stopping".into()))??, life))
        };
        self.cache.get(key, rejected, || fetch).await.inspect(|value| hold_secret(value.expose_secret()))
    }

    fn read(&self, owner: &Identity) -> Result<SecretString, Unavailable> {
        let read = self.source.read(owner, &self.base).and_then(|value| {
            // One tenant's choice would be masked in every other's results, and stop their calls.
            let text = value.expose_secret();
            if self.scope() != Scope::Everyone && text.len() >= SHORTEST_SECRET && is_word(text) {
                return Err(io::Error::other("it could be an ordinary word; choose a stronger one"));
            }
            Ok(value)
        });
        let read = read.inspect(|value| hold_secret(value.expose_secret()));
        read.map_err(|error| Unavailable(format!("cannot read the secret `{}`: {error}", self.name)))
    }
}
