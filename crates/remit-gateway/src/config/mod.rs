//! Loading `remit.toml`, its policy and its lock file.

mod address;
mod endpoint;
mod file;
mod lending;
mod neighbours;
mod proposed;
mod rehearsal;
mod secrets;
mod source;
mod store;
mod upstreams;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_auth::sign_in::SignIn;
use remit_auth::{RootKey, Secrets};
use remit_core::{ApprovalPolicy, Declared, Place, Problem, Rules};
use remit_tools::OwnFiles;
use remit_tools::files::PathGuard;
use secrecy::ExposeSecret;

pub(crate) use self::endpoint::Reach;
use self::file::{ApproverEntry, File, HostEntry};
pub use self::file::{Limits, Local, Server, Tls};
pub(crate) use self::lending::{Lending, McpLending};
use self::secrets::Reader;
pub use self::source::ConfigError;
pub(crate) use self::source::Source;
use self::source::{read_text, without_bom};
pub use self::store::StoreUrl;
use crate::detectors::Detector;
use crate::identity::{Holder, Key, Keys, Person, Via};
use crate::pins::{LOCK_FILE, Lock};
use crate::render::Rendering;
use crate::tasks::Task;

/// Reads an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A configuration that has passed every check that needs no upstream.
pub struct Config {
    source: Source,
    pub(crate) rules: Arc<Rules>,
    pub(crate) approval_policy: Option<ApprovalPolicy>,
    pub(crate) upstreams: BTreeMap<String, Reach>,
    pub(crate) webhooks: Vec<crate::webhooks::Webhook>,
    /// Only the HTTP door needs them, so a missing key stops nothing else.
    keys: Result<Keys, ConfigError>,
    pub(crate) sign_in: SignIn,
    /// The files that it was read from, and those that hold its secrets.
    pub(crate) own_files: Vec<PathBuf>,
    /// If it is not the data folder's.
    pub(crate) root_key: Option<RootKey>,
    /// The id of the root key that this one may take over from.
    pub(crate) replaced_key: Option<String>,
    /// Whether Remit has an issuer to sign JWTs as.
    pub(crate) signs: bool,
    pub(crate) workspaces: Vec<String>,
    pub(crate) path_guard: PathGuard,
    pub(crate) lock: Option<Lock>,
    store: Option<StoreUrl>,
    pub(crate) rendering: Rendering,
    pub(crate) detectors: Vec<Detector>,
    pub local: Local,
    pub server: Server,
    pub limits: Limits,
    pub(crate) hooks: Option<Arc<crate::hooks::Setup>>,
    pub console: crate::console::Settings,
    pub retention: crate::forgetting::RetentionConfig,
    pub(crate) checkpoints: Option<crate::forgetting::CheckpointConfig>,
    pub(crate) telemetry: crate::telemetry::Settings,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::load_with(path, &Self::variable)
    }

    pub fn load_with(path: &Path, environment: Environment<'_>) -> Result<Self, ConfigError> {
        let source = Source::read(path)?;
        let file = source.parse(environment)?;
        Self::load_parsed(source, file, environment)
    }

    fn load_parsed(source: Source, file: File, environment: Environment<'_>) -> Result<Self, ConfigError> {
        let path = &source.path;
        let policy_path = path.with_file_name("").join(&file.policy);
        let text = read_text(&policy_path)
            .map_err(|error| source.locate(unreadable(&policy_path, &error).under(&[&"policy"])))?;
        let lock_path = path.with_file_name(LOCK_FILE);
        let lock = match read_text(&lock_path) {
            Ok(text) => Some(Lock::parse(text).map_err(|cause| {
                ConfigError::of_file(&lock_path, cause, "write it again with `remit pins export`")
            })?),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => return Err(ConfigError::unread(&lock_path, &error)),
        };
        Self::new(source, file, &Source { path: policy_path, text }, lock, environment)
    }

    /// For a program that holds both texts itself. `policy` in the TOML then only names the policy in errors.
    pub fn from_text(toml: &str, policy: &str, environment: Environment<'_>) -> Result<Self, ConfigError> {
        let source = Source { path: "remit.toml".into(), text: without_bom(toml).to_owned() };
        let file = source.parse(environment)?;
        let policy = Source { path: file.policy.clone(), text: without_bom(policy).to_owned() };
        Self::new(source, file, &policy, None, environment)
    }

    fn new(
        source: Source,
        mut file: File,
        policy: &Source,
        lock: Option<Lock>,
        environment: Environment<'_>,
    ) -> Result<Self, ConfigError> {
        let base = folder_of(&source.path);
        neighbours::keep_apart(&mut file.workspaces, &file.upstreams, &base).map_err(|p| source.locate(p))?;
        let path_guard = PathGuard::new(&base, file.workspaces.values());
        let File {
            hosts,
            approvers,
            local,
            mut server,
            limits,
            principal,
            resources,
            readers,
            grants,
            flow,
            ..
        } = file;
        if flow.plan && lock.is_none() {
            let problem =
                Problem::new("a plan is only as good as the tool descriptions that the model has read");
            let fix = format!("review them, and write {LOCK_FILE} with `remit pins export`");
            return Err(source.locate(problem.fix(fix).under(&[&"flow", &"plan"])));
        }
        if limits.json().depth > remit_json::Limits::MAX_DEPTH {
            let problem = Problem::new(format!("`depth` can be at most {}", remit_json::Limits::MAX_DEPTH));
            return Err(source.locate(problem.fix("lower it").under(&[&"limits", &"depth"])));
        }
        let secrets = Secrets::new(file.secrets, &Vec::from_iter(file.upstreams.keys()), &base, environment);
        let reader = Reader::new(
            secrets.map_err(|p| source.locate(p))?,
            file.credentials.issuer.clone(),
            &base,
            environment,
        );
        let root_key = reader.root_key(&file.credentials).map_err(|p| source.locate(p))?;
        let store = file.store.as_ref().map(|url| StoreUrl::read(url, &reader));
        let store = store.transpose().map_err(|problem| source.locate(problem))?;
        let mut holders = hosts.values().map(|host| &host.key).chain(approvers.values().map(|one| &one.key));
        holders.try_for_each(|key| reader.note(key)).map_err(|p| source.locate(p))?;
        let has_detectors = !file.detectors.is_empty();
        let mut declared = Declared {
            principal,
            resources,
            upstreams: BTreeMap::new(),
            readers,
            grants,
            flow,
            has_detectors,
        };
        let mut upstreams = BTreeMap::new();
        let fetchers =
            file.upstreams.iter().filter(|(_, one)| one.fetch.is_some()).map(|(name, _)| name.clone());
        let hooks = file.hooks.map(|hooks| hooks.build(&file.workspaces, fetchers.collect(), &base));
        let hooks = hooks.transpose().map_err(|problem| source.locate(problem))?.map(Arc::new);
        if let Some(hooks) = &hooks {
            let reach = reader.setting(crate::hooks::UPSTREAM, |setting| {
                upstreams::add_agent(&mut declared, hooks, setting, &reader, limits.json())
            });
            let reach = reach.map_err(|p| source.locate(p.under(&[&"hooks"])))?;
            upstreams.insert(crate::hooks::UPSTREAM.to_owned(), reach);
        }
        for (name, written) in file.upstreams {
            let reach = reader.setting(&name, |setting| {
                upstreams::add_upstream(&mut declared, written, setting, &reader, limits.json())
            });
            upstreams
                .insert(name.clone(), reach.map_err(|p| source.locate(p.under(&[&"upstreams", &name])))?);
        }
        let workspaces = file.workspaces.keys().cloned().collect();
        for (name, written) in file.workspaces {
            let reach = reader.setting(&name, |setting| {
                upstreams::add_workspace(&mut declared, written, setting, &reader, limits.json())
            });
            upstreams
                .insert(name.clone(), reach.map_err(|p| source.locate(p.under(&[&"workspaces", &name])))?);
        }
        let mut detectors = Vec::new();
        for (name, written) in file.detectors {
            let detector = reader.own_setting(&name, |setting| written.build(setting, &declared));
            detectors.push(detector.map_err(|p| source.locate(p.under(&[&"detectors", &name])))?);
        }
        let telemetry = reader.own_setting("telemetry", |setting| file.telemetry.build(setting));
        let telemetry = telemetry.map_err(|p| source.locate(p.under(&[&"telemetry"])))?;
        let rendering = file.render.build().map_err(|p| source.locate(p.under(&[&"render"])))?;
        let rules = Rules::new(declared, &policy.text).map_err(|problem| match problem.place {
            Place::Policy(_) => policy.locate(problem),
            Place::Keys(_) => source.locate(problem),
        })?;
        let approval_policy = file.approval_policy.map(|path| {
            let text =
                reader.text(&path).map_err(|problem| source.locate(problem.under(&[&"approval_policy"])))?;
            let policy = Source { path: source.path.with_file_name("").join(path), text };
            ApprovalPolicy::new(&policy.text, &rules).map_err(|problem| policy.locate(problem))
        });
        let approval_policy = approval_policy.transpose()?;
        let webhooks =
            crate::webhooks::build(file.webhooks, &|key| reader.secret(key, None), &|path| reader.text(path))
                .map_err(|p| source.locate(p))?;
        if let Some(Tls { cert, key }) = &mut server.tls {
            (*cert, *key) = (base.join(&*cert), reader.own(key));
        }
        let sign_in = SignIn::new(file.sign_in, &rules.declared().principal, &|path| reader.text(path));
        let sign_in = sign_in.map_err(|problem| source.locate(problem))?;
        let console = file.console.build(&sign_in, &|key| reader.secret(key, None));
        let console = console.map_err(|problem| source.locate(problem))?;
        let keys = keys(hosts, approvers, &reader).map_err(|problem| source.locate(problem));
        let mut checkpoints = file.checkpoints;
        checkpoints.iter_mut().for_each(|checkpoints| checkpoints.path = reader.own(&checkpoints.path));
        let mut own_files = reader.into_own_files();
        own_files.extend([source.path.clone(), policy.path.clone(), base.join(LOCK_FILE)]);
        Ok(Self {
            source,
            rules: Arc::new(rules),
            approval_policy,
            webhooks,
            upstreams,
            keys,
            sign_in,
            own_files,
            root_key,
            replaced_key: file.credentials.replaces,
            signs: file.credentials.issuer.is_some(),
            workspaces,
            path_guard,
            lock,
            store,
            rendering,
            detectors,
            local,
            server,
            limits,
            hooks,
            console,
            retention: file.retention,
            checkpoints,
            telemetry,
        })
    }

    /// The hosts' and approvers' keys, or why one could not be read.
    pub fn keys(&self) -> Result<&Keys, ConfigError> {
        self.keys.as_ref().map_err(Clone::clone)
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Whether the flow rule only records what it would have stopped.
    pub fn is_observing(&self) -> bool {
        self.rules.declared().flow.mode == remit_core::Mode::Observe
    }

    /// Whether a person sits behind the task's client.
    pub(crate) fn has_person(&self, task: &Task) -> bool {
        let key = task.host.as_ref().and_then(|name| self.keys().ok()?.named(name, false));
        (task.is_local() && self.local.person)
            || self.provider_of(task).is_some_and(|provider| provider.person)
            || key.is_some_and(|key| matches!(key.holder, Holder::Host { has_person: true }))
    }

    /// What no tool may reach.
    pub(crate) fn own_files(&self, data_dir: &Path) -> OwnFiles {
        OwnFiles::new(self.own_files.iter().cloned().chain([data_dir.to_owned()]))
    }

    /// Gives a problem its file and line.
    pub fn locate(&self, problem: Problem) -> ConfigError {
        self.source.locate(problem)
    }

    /// What a policy for this configuration can use, in Cedar's schema syntax. The policy is not read.
    pub fn cedar_schema(path: &Path) -> Result<String, ConfigError> {
        let (source, environment) = (Source::read(path)?, &Self::variable);
        let file = source.parse(environment)?;
        let no_policy = Source { path: file.policy.clone(), text: String::new() };
        Ok(Self::new(source, file, &no_policy, None, environment)?.rules.cedar_schema().to_owned())
    }

    /// The JSON Schema of `remit.toml`, for editors.
    pub fn json_schema() -> String {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        format!("{:#}\n", generator.into_root_schema_for::<File>().as_value())
    }
}

fn keys(
    hosts: BTreeMap<String, HostEntry>,
    approvers: BTreeMap<String, ApproverEntry>,
    reader: &Reader<'_>,
) -> Result<Keys, Problem> {
    let hosts = hosts.into_iter().map(|(name, HostEntry { key, tenants, person })| {
        ("hosts", key, Key { name, tenants, holder: Holder::Host { has_person: person } })
    });
    let approvers = approvers.into_iter().map(|(name, ApproverEntry { key, tenants, user, roles })| {
        let person = Person { user: user.unwrap_or_else(|| name.clone()), roles, via: Via::Key, home: None };
        ("approvers", key, Key { name, tenants, holder: Holder::Approver(person) })
    });
    let mut keys = Keys::default();
    for (table, secret, key) in hosts.chain(approvers) {
        let name = key.name.clone();
        let place = |problem: Problem| problem.under(&[&table, &name, &"key"]);
        if let Some(other) = keys.insert(reader.secret(&secret, None).map_err(place)?.expose_secret(), key) {
            let problem = Problem::new(format!("`{name}` and `{}` have the same key", other.name));
            return Err(place(
                problem.fix("give each its own, or whoever opens tasks could also approve them"),
            ));
        }
    }
    Ok(keys)
}

fn folder_of(file: &Path) -> PathBuf {
    std::path::absolute(file).map_or_else(|_| PathBuf::new(), |path| path.with_file_name(""))
}

fn unreadable(path: &Path, error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot read {}: {error}", path.display()))
        .fix("check that it is there, relative to this file, and saved as UTF-8")
}
