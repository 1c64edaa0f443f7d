//! The gateway as its embedder sees it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use remit_auth::RootKey;
use remit_core::{Ending, Period, Problem};
use remit_json::Object;
use remit_scrub::Scrubber;
use remit_store::Store;

use crate::tasks::{self, Accepted, Event, NewTask, OpenedTask};
use crate::{Approver, Config, ConfigError, Functions, Host, Review, Revocable, Session, Shared};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] remit_store::Error),
    #[error(transparent)]
    SignIn(#[from] crate::SignInRefusal),
    /// The request is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The caller is known, and may not do this.
    #[error("{0}")]
    Forbidden(String),
    /// It does not exist, or the caller may not see it.
    #[error("there is no such {0}")]
    NotFound(&'static str),
    /// It is not in the state that the request assumes.
    #[error("{0}")]
    Conflict(String),
    /// There is no memory for it just now.
    #[error(transparent)]
    Spent(#[from] remit_budget::Spent),
}

impl From<Problem> for Error {
    fn from(Problem { message, fix, .. }: Problem) -> Self {
        Self::Invalid(fix.map_or_else(|| message.clone(), |fix| format!("{message}; {fix}")))
    }
}

/// A running gateway. Clones share it.
#[derive(Clone)]
pub struct Gateway(pub(crate) Arc<Shared>);

pub struct Builder {
    config: Config,
    functions: BTreeMap<String, Functions>,
}

impl Builder {
    /// Supplies the tools of an upstream that the configuration marks `library = true`.
    #[must_use]
    pub fn functions(mut self, upstream: &str, functions: Functions) -> Self {
        self.functions.insert(upstream.to_owned(), functions);
        self
    }

    /// Opens the store, reaches the upstreams and checks the contracts against what they offer.
    pub async fn start(self, data_dir: &Path) -> Result<Gateway, Error> {
        let config = Arc::new(self.config);
        let store = config.open_store(data_dir).await?;
        let root_key = config.root_key_of(&store, data_dir).await?;
        Scrubber::key_the_process(&root_key.derive("scrub"));
        let shared = Shared::new(store, root_key, data_dir.to_owned(), Arc::clone(&config), self.functions);
        shared.adopt(config).await?;
        tokio::spawn(crate::upkeep::sweep(Arc::downgrade(&shared)));
        tokio::spawn(crate::telemetry::export_forever(Arc::downgrade(&shared)));
        Ok(Gateway(shared))
    }
}

impl Config {
    pub(crate) fn root_key(&self, data_dir: &Path) -> Result<RootKey, Error> {
        let key =
            self.root_key.clone().map_or_else(|| RootKey::in_folder(data_dir), Ok).map_err(Error::Invalid)?;
        Scrubber::of_process().hold(key.text());
        Ok(key)
    }
}

impl Gateway {
    pub fn builder(config: Config) -> Builder {
        Builder { config, functions: BTreeMap::new() }
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.0.world.load().config)
    }

    /// Checks a configuration against the upstreams and puts it in force. On an error nothing changes.
    pub async fn reload(&self, config: Config) -> Result<(), Error> {
        config.check_same_store_and_key(&self.config())?;
        self.0.adopt(Arc::new(config)).await
    }

    /// Whether calls can be recorded, and so be run.
    pub fn is_healthy(&self) -> bool {
        self.0.store.healthy() && !self.0.work.is_closed()
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub async fn open_task(&self, host: &Host, task: NewTask) -> Result<OpenedTask, Error> {
        tasks::open(&self.0, host, task).await
    }

    /// Tells Remit what happened in a task outside it. It is stored before this returns.
    pub async fn report(&self, host: &Host, task: &str, event: Event) -> Result<Accepted, Error> {
        tasks::report(&self.0, host, task, event).await
    }

    /// Another token for the same task, with all that it has read and spent.
    pub async fn renew_token(
        &self,
        host: &Host,
        task: &str,
        life: Option<Period>,
    ) -> Result<OpenedTask, Error> {
        tasks::renew(&self.0, host, task, life).await
    }

    /// Ends a task and its sub-agents, for good. A sub-agent's parent takes on its labels.
    pub async fn end_task(&self, host: &Host, task: &str, ending: Ending) -> Result<(), Error> {
        tasks::end(&self.0, host, task, ending).await
    }

    /// A task's status, labels and grants.
    pub async fn task(&self, host: &Host, task: &str) -> Result<Object, Error> {
        self.0.tasks.of_host(&self.0.store, host, task).await?.describe(&self.0.store).await
    }

    /// `None` if a task's token is unknown or has expired. A provider's token is refused with its reason.
    pub async fn session(&self, token: &str) -> Result<Option<Session>, Error> {
        if self.0.world.load().config.sign_in.takes(token) {
            return Box::pin(self.signed_in_session(&self.config(), token)).await.map(Some);
        }
        let found = self.0.tasks.by_token(&self.0.store, token).await?;
        let session = found.map(|(task, expires_at)| Session::new(Arc::clone(&self.0), task, expires_at));
        if session.as_ref().is_none_or(Session::is_live) {
            return Ok(session);
        }
        // A revocation may have been lifted since this process last looked.
        Box::pin(self.0.rulings.current(&self.0.store)).await?;
        Ok(session.filter(Session::is_live))
    }

    /// The session of the local user. Its task is the same for each user, client and project, so
    /// starting Remit again sheds nothing.
    pub async fn local_session(&self, client: &str, project: &Path) -> Result<Session, Error> {
        Ok(Session::new(Arc::clone(&self.0), tasks::local(&self.0, client, project).await?, i64::MAX))
    }

    pub fn review(&self) -> Review {
        Review {
            store: self.0.store.clone(),
            tasks: Arc::clone(&self.0.tasks),
            marks: Arc::clone(&self.0.marks),
            rulings: Arc::clone(&self.0.rulings),
            world: Some(self.0.world.load_full()),
        }
    }

    /// The host with this key, unless it is revoked.
    pub async fn host(&self, key: &str) -> Result<Option<Host>, Error> {
        let Some(host) = self.config().keys().ok().and_then(|keys| keys.host(key)) else { return Ok(None) };
        let named = || Revocable::Host { name: host.name.clone().unwrap_or_default() };
        Ok((!self.0.rulings.current(&self.0.store).await?.is_revoked(named)).then_some(host))
    }

    /// The approver with this key or provider's token, unless they are revoked.
    pub async fn approver(&self, key: &str) -> Result<Option<Approver>, Error> {
        let config = self.config();
        let approver = match config.keys().ok().and_then(|keys| keys.approver(key)) {
            Some(approver) => approver,
            None if config.sign_in.takes(key) => self.signed_in_approver(&config, key).await?,
            None => return Ok(None),
        };
        let named = || Revocable::Approver { name: approver.name.clone() };
        Ok((!self.0.rulings.current(&self.0.store).await?.is_revoked(named)).then_some(approver))
    }

    /// Refuses new calls from now on, and gives those in flight `shutdown_grace` to finish. Only the
    /// first call waits.
    pub async fn drain(&self) {
        let grace = self.config().limits.shutdown_grace.duration();
        if self.0.work.close() && tokio::time::timeout(grace, self.0.work.wait()).await.is_err() {
            tracing::warn!("`shutdown_grace` has passed, and some calls have not finished");
        }
    }

    /// Ends callers' streams, drains, stops the upstreams and writes out the last records.
    pub async fn shutdown(&self) -> Result<(), Error> {
        self.0.stopped.cancel();
        self.drain().await;
        join_all(self.0.world.load_full().links.values().map(|link| link.stop())).await;
        self.0.tasks.save(&self.0.store, i64::MAX).await;
        self.0.send_last_spans().await;
        Ok(self.0.store.close().await?)
    }
}
