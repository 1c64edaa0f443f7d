//! Reading the secrets and files that the configuration names, and noting them as Remit's own.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_auth::{CredentialsConfig, RootKey, Secrets};
use remit_core::Problem;
use remit_scrub::Scrubber;
use remit_tools::{Binding, Secret, Setting};
use secrecy::SecretString;

use super::source::{read_text, variable};
use super::{Environment, unreadable};

pub(super) struct Reader<'a> {
    pub secrets: Arc<Secrets>,
    /// Of the JWTs that Remit signs.
    pub issuer: Option<String>,
    base: &'a Path,
    environment: Environment<'a>,
    own_files: RefCell<Vec<PathBuf>>,
}

impl<'a> Reader<'a> {
    pub fn new(
        secrets: Secrets,
        issuer: Option<String>,
        base: &'a Path,
        environment: Environment<'a>,
    ) -> Self {
        let own_files = RefCell::new(secrets.own_files().collect());
        Self { secrets: Arc::new(secrets), issuer, base, environment, own_files }
    }

    /// Gives `build` the surroundings of one upstream or workspace.
    pub fn setting<T>(&self, name: &str, build: impl FnOnce(&Setting<'_>) -> T) -> T {
        build(&Setting {
            name,
            base: self.base,
            secret: &|secret| self.secret(secret, Some(name)),
            handle: &|handle| {
                Ok(Binding { has_routes: self.secrets.handle(handle, Some(name))?.has_routes() })
            },
            text: &|path| self.text(path),
        })
    }

    /// The same for a part of Remit itself, which cannot have an upstream's secret.
    pub fn own_setting<T>(&self, name: &str, build: impl FnOnce(&Setting<'_>) -> T) -> T {
        self.setting(name, |setting| {
            build(&Setting { secret: &|secret| self.secret(secret, None), ..*setting })
        })
    }

    pub fn text(&self, path: &Path) -> Result<String, Problem> {
        read_text(&self.own(path)).map_err(|error| unreadable(path, &error))
    }

    /// With no upstream, it is a key of Remit's own.
    pub fn secret(&self, secret: &Secret, upstream: Option<&str>) -> Result<SecretString, Problem> {
        self.note(secret)?;
        let value = match secret {
            Secret::Handle(name) => self.secrets.handle(name, upstream)?.read_once()?,
            Secret::Env(name) => one_word(&variable(name, self.environment)?)?,
            Secret::File(path) => one_word(&self.text(path)?)?,
        };
        Scrubber::of_process().hold(&value);
        Ok(value)
    }

    /// Keeps a secret from tools and callers, whether or not it is ever read.
    pub fn note(&self, secret: &Secret) -> Result<(), Problem> {
        if let Secret::File(path) = secret {
            self.own(path);
        }
        self.secrets.keep_apart(secret, None)
    }

    pub fn root_key(&self, written: &CredentialsConfig) -> Result<Option<RootKey>, Problem> {
        let read = |secret| {
            RootKey::new(self.secret(secret, None)?)
                .map_err(|why| Problem::new(why).fix("make one with `openssl rand -hex 32`"))
        };
        written.key.as_ref().map(read).transpose().map_err(|p| p.under(&[&"credentials", &"key"]))
    }

    /// Puts a file out of every tool's reach, and gives its whole path.
    pub fn own(&self, path: &Path) -> PathBuf {
        let path = self.base.join(path);
        self.own_files.borrow_mut().push(path.clone());
        path
    }

    pub fn into_own_files(self) -> Vec<PathBuf> {
        self.own_files.into_inner()
    }
}

fn one_word(text: &str) -> Result<SecretString, Problem> {
    match text.trim() {
        secret if !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok(secret.into())
        }
        _ => Err(Problem::new("this secret is empty, or holds a character that a header cannot")
            .fix("make one with `openssl rand -hex 32`")),
    }
}
