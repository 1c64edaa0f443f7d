//! The broker as the gateway's users see it.

use std::path::Path;

use remit_auth::{Broker, Identity, Login, RootKey};
use remit_json::Json;
use remit_store::{Entry, Store};

use crate::rulings::put_entry;
use crate::{Config, Error, Gateway};

/// The kind of the entry that holds the id of the root key.
pub(crate) const ROOT_KEY: &str = "root-key";

impl Config {
    /// The first process to use a store notes its key's id there. Under another key, logins would not open
    /// and upstreams would be shown a second signing key.
    pub(crate) async fn root_key_of(&self, store: &Store, data_dir: &Path) -> Result<RootKey, Error> {
        let key = self.root_key(data_dir)?;
        loop {
            let from_version = match store.entry(ROOT_KEY, "", "id").await? {
                Some(noted) if noted.value == key.id() => return Ok(key),
                Some(Entry { value: id, .. }) if Some(&id) != self.replaced_key.as_ref() => {
                    return Err(Error::Invalid(format!(
                        "the store is used with another root key\n  fix: give every replica the same `key` in \
                         `[credentials]`, or the same remit.key. If that key is lost or retired, set \
                         `replaces = \"{id}\"` there, which ends every login"
                    )));
                }
                noted => noted.map(|noted| noted.version),
            };
            match store.commit(vec![put_entry([ROOT_KEY, "", "id"], from_version, key.id(), i64::MAX)]).await
            {
                Err(remit_store::Error::Conflict) => {}
                committed => return Ok(committed.map(|()| key)?),
            }
        }
    }

    /// The login to `upstream` of a tenant, of a user, or with an empty identity of everyone. The caller
    /// closes the store.
    pub async fn login(
        &self,
        upstream: &str,
        owner: &Identity,
        data_dir: &Path,
    ) -> Result<(Login, Store), Error> {
        let reach = self.upstreams.get(upstream).ok_or(Error::NotFound("upstream"))?;
        let lacking = || Error::Invalid(format!("`{upstream}` has no `auth.login`"));
        let auth = reach.lending.credentials.auth.as_ref().ok_or_else(lacking)?;
        let (scope, store) = (auth.scope(), self.open_store(data_dir).await?);
        let login = auth
            .login(&Broker::new(store.clone(), self.root_key_of(&store, data_dir).await?), owner)
            .ok_or_else(lacking)?;
        if !scope.fits(owner) || scope.owner(owner) != *owner {
            return Err(Error::Invalid(format!("a login to `{upstream}` is for {}", scope.describe())));
        }
        Ok((login, store))
    }
}

impl Gateway {
    pub fn broker(&self) -> &Broker {
        &self.0.broker
    }

    /// The JWK set with which upstreams check the JWTs that Remit signs.
    pub async fn public_keys(&self) -> Result<Json, Error> {
        if !self.config().signs {
            return Err(Error::NotFound("key set"));
        }
        let keys = self.broker().public_keys().await.map_err(|why| Error::Conflict(why.0))?;
        Json::from_serialize(&keys).map_err(|error| Error::Conflict(error.to_string()))
    }
}
