//! The broker as the gateway's users see it.

use std::path::Path;

use remit_auth::{Broker, Identity, Login};
use remit_json::Json;
use remit_store::Store;

use crate::{Config, Error, Gateway};

impl Config {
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
        let login =
            auth.login(&Broker::new(store.clone(), self.root_key(data_dir)?), owner).ok_or_else(lacking)?;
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
