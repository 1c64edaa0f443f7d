//! Credentials that a toolbox gets for one call, at the last moment.

use futures_util::future::BoxFuture;
use http::Method;
use remit_core::Problem;
use secrecy::SecretString;
use url::Url;

use crate::{Fault, Secret, Setting};

/// The request that a secret would go with. `None` for what is not HTTP.
pub type Target<'a> = Option<(&'a Method, &'a Url)>;
pub type Lent<'a> = BoxFuture<'a, Result<Option<SecretString>, Fault>>;

/// It knows the upstream, the caller and the tool. `rejected` are values that the upstream has just
/// answered with 401, and are replaced if they can be.
pub trait Lender: Sync {
    /// `None` if the secret may not go there, or not with this tool.
    fn secret<'a>(&'a self, name: &'a str, to: Target<'a>, rejected: &'a [SecretString]) -> Lent<'a>;

    /// The bearer token of the upstream's `auth`, if it has that.
    fn token<'a>(&'a self, rejected: &'a [SecretString]) -> Lent<'a>;
}

/// For a toolbox that runs without a gateway.
pub struct NoLender;

impl Lender for NoLender {
    fn secret<'a>(&'a self, _: &'a str, _: Target<'a>, _: &'a [SecretString]) -> Lent<'a> {
        Box::pin(async { Ok(None) })
    }

    fn token<'a>(&'a self, _: &'a [SecretString]) -> Lent<'a> {
        Box::pin(async { Ok(None) })
    }
}

/// A value as a toolbox keeps it between calls.
pub enum Kept {
    Fixed(SecretString),
    /// The name of a secret.
    Handle(String),
}

impl Kept {
    pub fn new(secret: &Secret, setting: &Setting<'_>) -> Result<Self, Problem> {
        match secret {
            Secret::Handle(name) => (setting.handle)(name).map(|_| Self::Handle(name.clone())),
            Secret::Env(_) | Secret::File(_) => (setting.secret)(secret).map(Self::Fixed),
        }
    }

    /// For a protocol that has no routes.
    pub(crate) fn beside_http(secret: &Secret, setting: &Setting<'_>) -> Result<Self, Problem> {
        if let Secret::Handle(name) = secret
            && (setting.handle)(name)?.has_routes
        {
            return Err(
                Problem::new(format!("`{name}` has `routes`, which only HTTP has")).fix("remove them")
            );
        }
        Self::new(secret, setting)
    }

    pub async fn value(
        &self,
        lender: &dyn Lender,
        to: Target<'_>,
        rejected: &[SecretString],
    ) -> Result<SecretString, Fault> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Handle(name) => lender.secret(name, to, rejected).await?.ok_or_else(unbound),
        }
    }
}

pub fn unbound() -> Fault {
    Fault::Refused("The credential that this needs may not be used for this tool or address".into())
}
