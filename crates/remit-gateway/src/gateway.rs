//! The gateway as its embedder sees it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use remit_core::{Ending, Period, Problem};
use remit_json::Object;
use remit_store::{Change, Store};

use crate::tasks::{self, Accepted, Event, NewTask, OpenedTask};
use crate::{
    Approval, Approver, Config, ConfigError, Functions, Host, Review, Session, Shared, Verdict, now,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] remit_store::Error),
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
}

impl From<Problem> for Error {
    fn from(Problem { message, fix, .. }: Problem) -> Self {
        Self::Invalid(fix.map_or_else(|| message.clone(), |fix| format!("{message}; {fix}")))
    }
}

/// A running gateway. Clones share it.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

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
        let shared = Shared::new(
            Store::open(data_dir).await?,
            data_dir.to_owned(),
            Arc::clone(&config),
            self.functions,
        );
        shared.adopt(config).await?;
        tokio::spawn(sweep(Arc::downgrade(&shared)));
        Ok(Gateway(shared))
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
        self.0.adopt(Arc::new(config)).await
    }

    /// Whether calls can be recorded, and so be run.
    pub fn is_healthy(&self) -> bool {
        self.0.store.healthy() && !self.0.stopped.is_cancelled()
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

    /// `None` if the token is unknown or has expired.
    pub async fn session(&self, token: &str) -> Result<Option<Session>, Error> {
        let found = self.0.tasks.by_token(&self.0.store, token).await?;
        let session = found.map(|(task, expires_at)| Session::new(Arc::clone(&self.0), task, expires_at));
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
        }
    }

    /// Records a person's verdict. An approved call is decided again and run before this returns.
    pub async fn answer(
        &self,
        approver: &Approver,
        id: &str,
        verdict: Verdict,
        digest: &str,
    ) -> Result<Approval, Error> {
        let (gateway, approver, id, digest) =
            (self.clone(), approver.clone(), id.to_owned(), digest.to_owned());
        // An approver who hangs up must not cancel the effect half-way.
        let answered = tokio::spawn(async move {
            let approval = gateway.review().answer(&approver, &id, verdict, &digest).await?;
            if verdict == Verdict::Approve {
                let task = gateway
                    .0
                    .tasks
                    .by_id(&gateway.0.store, &approval.task)
                    .await?
                    .ok_or(Error::NotFound("task"))?;
                Session::new(Arc::clone(&gateway.0), task, i64::MAX).run_approved(&approval).await;
            }
            gateway.review().approval(&approver, &id).await
        });
        answered
            .await
            .map_err(|_| Error::Conflict("the gateway stopped while the call was running".into()))?
    }

    /// Ends callers' streams, stops the upstreams and writes out the last records.
    pub async fn shutdown(&self) -> Result<(), Error> {
        self.0.stopped.cancel();
        join_all(self.0.world.load_full().links.values().map(|link| link.stop())).await;
        self.0.tasks.save(&self.0.store, i64::MAX).await;
        Ok(self.0.store.close().await?)
    }
}

/// Lets go of what is idle. The store still has it.
async fn sweep(shared: std::sync::Weak<Shared>) {
    loop {
        tokio::time::sleep(Duration::from_secs(60)).await;
        let Some(shared) = shared.upgrade().filter(|shared| !shared.stopped.is_cancelled()) else { return };
        let now = now();
        shared.tasks.evict_idle(&shared.store, now).await;
        shared.marks.evict_idle();
        shared.allowances.lock().retain(|_, allowance| !allowance.is_whole(now));
        let _ = shared.store.commit(vec![Change::Sweep { now }]).await;
    }
}
