//! Where the store is.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use remit_auth::{SecretConfig, Secrets};
use remit_core::Problem;
use remit_store::Store;
use remit_tools::Secret;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::secrets::Reader;
use super::source::Source;
use super::{Config, ConfigError};

/// The URL of the PostgreSQL database that holds the store.
#[derive(Clone, Debug)]
pub struct StoreUrl(SecretString);

impl PartialEq for StoreUrl {
    fn eq(&self, other: &Self) -> bool {
        self.0.expose_secret() == other.0.expose_secret()
    }
}

impl StoreUrl {
    pub(super) fn read(secret: &Secret, reader: &Reader<'_>) -> Result<Self, Problem> {
        let url = reader.secret(secret, None).and_then(|url| {
            let fix =
                "give a URL such as postgres://remit:PASSWORD@db.example.com/remit, or leave `store` out";
            Store::check_url(&url).map_err(|error| Problem::new(error.to_string()).fix(fix))?;
            Ok(url)
        });
        url.map(Self).map_err(|problem| problem.under(&[&"store"]))
    }

    /// Reads only `store` from a configuration, so that a person's commands need none of its other secrets.
    pub fn named_in(path: &Path) -> Result<Option<Self>, ConfigError> {
        #[derive(Deserialize)]
        struct Part {
            store: Option<Secret>,
            #[serde(default)]
            secrets: BTreeMap<String, SecretConfig>,
        }
        let (source, environment) = (Source::read(path)?, &|name: &str| std::env::var(name).ok());
        let Part { store, .. } = source.parse_keys(|key| key == "store", environment)?;
        let Some(store) = store else { return Ok(None) };
        let mut named = BTreeMap::new();
        if let Secret::Handle(name) = &store {
            let Part { mut secrets, .. } = source.parse_keys(|key| key == "secrets", environment)?;
            named.extend(secrets.remove_entry(name));
        }
        let base = super::folder_of(path);
        let reader = Secrets::new(named, &[], &base, environment)
            .map(|secrets| Reader::new(secrets, None, &base, environment));
        reader
            .and_then(|reader| Self::read(&store, &reader))
            .map(Some)
            .map_err(|problem| source.locate(problem))
    }

    /// Reads the pins there, and changes nothing.
    pub async fn pins(&self) -> Result<Vec<remit_store::Pin>, remit_store::Error> {
        Store::pins_at(&self.0).await
    }

    /// Opens the store there, only if a gateway has made one.
    pub async fn open_existing(&self) -> Result<Store, remit_store::Error> {
        Store::connect_existing(&self.0).await
    }
}

impl Config {
    pub(crate) async fn open_store(&self, data_dir: &Path) -> Result<Store, remit_store::Error> {
        let Some(StoreUrl(url)) = &self.store else { return Store::open(data_dir).await };
        // The folder still holds the root key.
        DirBuilder::new().recursive(true).mode(0o700).create(data_dir).map_err(|cause| {
            remit_store::Error::CannotOpen { path: data_dir.to_owned(), cause: cause.to_string() }
        })?;
        Store::connect(url).await
    }

    /// Whether this may replace the configuration whose store is open.
    pub(crate) fn check_same_store_and_key(&self, running: &Self) -> Result<(), ConfigError> {
        let key_of = |config: &Self| config.root_key.as_ref().map(remit_auth::RootKey::id);
        let refuse = |what: &str, table: &str| {
            let problem = Problem::new(format!("a change to {what} needs a restart"));
            Err(self.locate(problem.fix("restart Remit, or put it back").under(&[&table])))
        };
        if self.store != running.store {
            refuse("`store`", "store")
        } else if key_of(self) != key_of(running) {
            refuse("the root key", "credentials")
        } else {
            Ok(())
        }
    }
}
