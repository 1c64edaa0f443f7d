//! Contracts for well-known servers, built into the binary. Each is a file under `packs/`.

mod recognise;
pub(crate) mod results;
mod suggest;

use std::collections::BTreeMap;

use remit_core::{AudienceEntry, Contract, Problem, ResourceType, Sensitivity};
use serde::Deserialize;

pub use self::recognise::{recognise_command, recognise_url};
pub use self::suggest::{Project, Suggestion};

pub struct Pack {
    name: &'static str,
    text: &'static str,
}

macro_rules! packs {
    ($($name:literal),*) => {
        &[$(Pack { name: $name, text: include_str!(concat!("../../../../packs/", $name, "/pack.toml")) }),*]
    };
}

static PACKS: &[Pack] = packs![
    "atlassian",
    "context7",
    "fetch",
    "filesystem",
    "git",
    "github",
    "gmail",
    "google",
    "memory",
    "notion",
    "playwright",
    "postgres",
    "sentry",
    "slack",
    "sqlite",
    "supabase"
];

/// A pack's file. Its labels and contracts are written as on an upstream.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Contents {
    /// The programs and addresses that are this server, as `REGISTRY:NAME`.
    servers: Vec<String>,
    suggests: suggest::Suggests,
    /// It opens files on this machine.
    pub reaches_files: bool,
    pub internal: bool,
    pub sensitivity: Option<Sensitivity>,
    pub audience: Option<Vec<AudienceEntry>>,
    pub store: Option<String>,
    /// Each is named `PACK_NOUN`.
    pub resources: BTreeMap<String, ResourceType>,
    pub tools: BTreeMap<String, Contract>,
    /// The contracts of its MCP resources.
    pub uris: BTreeMap<String, Contract>,
}

pub fn all() -> impl Iterator<Item = &'static Pack> {
    PACKS.iter()
}

pub fn find(name: &str) -> Option<&'static Pack> {
    all().find(|pack| pack.name == name)
}

/// As [`find`], for a name that a person wrote.
pub fn named(name: &str) -> Result<&'static Pack, Problem> {
    find(name).ok_or_else(|| {
        Problem::new(format!("there is no pack `{name}`")).nearest(name, all().map(Pack::name))
    })
}

impl Pack {
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its file, whose first line says which server it is for.
    pub fn text(&self) -> &'static str {
        self.text
    }

    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    /// The tools that it has contracts for.
    pub fn tools(&self) -> Vec<String> {
        self.as_written().tools.into_keys().collect()
    }

    /// A test loads every pack, so the default is never used.
    fn as_written(&self) -> Contents {
        self.parse(self.text).unwrap_or_default()
    }

    /// Its resource types take the upstream's name, so that two servers never share a reader.
    pub(crate) fn contents(&self, upstream: &str) -> Result<Contents, Problem> {
        let contents = self.parse(self.text)?;
        let names = contents.resources.keys().map(|name| (name, self.type_on(upstream, name)));
        let text = names.fold(self.text.to_owned(), |text, (name, new)| text.replace(name, &new));
        if text == self.text { Ok(contents) } else { self.parse(&text) }
    }

    fn type_on(&self, upstream: &str, type_name: &str) -> String {
        let lead = if upstream.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "u" };
        let word = upstream.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        [lead, &word, type_name.strip_prefix(self.name).unwrap_or(type_name)].concat()
    }

    fn parse(&self, text: &str) -> Result<Contents, Problem> {
        toml::from_str(text)
            .map_err(|error| Problem::new(format!("the pack `{}` is unusable: {error}", self.name)))
    }
}

/// A pack's resource type, beneath each key that the configuration gives the same type.
pub(crate) fn beneath(own: Option<ResourceType>, packed: ResourceType) -> ResourceType {
    let own = own.unwrap_or_default();
    ResourceType {
        lookup: own.lookup.or(packed.lookup),
        id: own.id.or(packed.id),
        tenant: own.tenant.or(packed.tenant),
        version: own.version.or(packed.version),
        attributes: packed.attributes.into_iter().chain(own.attributes).collect(),
        trust: own.trust.or(packed.trust),
        sensitivity: own.sensitivity.or(packed.sensitivity),
        audience: own.audience.or(packed.audience),
        cases: [own.cases, packed.cases].concat(),
        vouches: packed.vouches.into_iter().chain(own.vouches).collect(),
        aliases: [own.aliases, packed.aliases].concat(),
        store: own.store.or(packed.store),
    }
}
