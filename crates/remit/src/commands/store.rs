//! Finding the store that a gateway uses, for a person's commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use remit_gateway::forgetting::Signer;
use remit_gateway::{Config, Store, StoreUrl};

use super::DataDir;

const USUAL_CONFIG: &str = "remit.toml";

#[derive(Args)]
pub struct StorePlace {
    /// The gateway's configuration. If it has `store`, that is used and not the data folder [default:
    /// remit.toml, if there is one]
    #[arg(long, global = true, env = "REMIT_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub(super) data: DataDir,
}

impl StorePlace {
    pub fn config(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(USUAL_CONFIG))
    }

    /// The data folder is tried first, since loading the configuration needs all of its secrets.
    pub async fn signer(&self, store: &Store) -> anyhow::Result<Signer> {
        let data_dir = self.data.path()?;
        let mut found = Signer::find(store, None, &data_dir).await?;
        if found.is_none() && self.config().exists() {
            found = Signer::find(store, Some(&Config::load(self.config())?), &data_dir).await?;
        }
        found.context(
            "the root key of this store is not here\n  \
             fix: pass the gateway's --data-dir, or the --config that has `key` in `[credentials]`",
        )
    }

    pub async fn open(&self) -> anyhow::Result<Store> {
        let has_config = self.config.is_some() || self.config().symlink_metadata().is_ok();
        if has_config && let Some(url) = StoreUrl::named_in(self.config())? {
            ensure!(
                self.config.is_some() || self.data.data_dir.is_none(),
                "{USUAL_CONFIG} keeps the store in PostgreSQL, and --data-dir names a folder\n  \
                 fix: leave out --data-dir or, to use that folder, run this from another directory"
            );
            return url.open_existing().await.map_err(|error| {
                anyhow!("{error}\n  fix: check that `store` names the database that a gateway has used")
            });
        }
        Store::open_existing(&self.data.path()?).await.map_err(|error| match error {
            remit_store::Error::Missing(_) => {
                anyhow!(
                    "{error}\n  fix: the store is made when a gateway or an agent first runs. If one has, \
                     pass the --data-dir that it was started with, or its --config"
                )
            }
            other => other.into(),
        })
    }
}
