//! A gateway on a temporary folder, with upstreams that record what reaches them.

mod host;
mod mock;
mod task;
mod tools;

use std::path::Path;
use std::sync::Arc;

use remit_gateway::{Approval, Approver, Config, ConfigError, Error, Gateway, Record, Verdict};
use tempfile::TempDir;

pub use self::mock::Mock;
pub use self::task::{Answer, RAN, Task};
pub use self::tools::{Tools, taking};

pub const PERMIT_ALL: &str = "permit (principal, action, resource);";

/// Effects to grant and approve, served by [`Tools::effects`]. Their results restrict nothing.
pub const EFFECTS: &str = r#"
[upstreams.app.tools.send]
tier = 2
args.body = { role = "content" }
result = { trust = "trusted", audience = ["everyone"] }

[upstreams.app.tools.delete]
tier = 3
args.id = { role = "target" }
result = { trust = "trusted", audience = ["everyone"] }
"#;

/// The start of every configuration. A test's text continues the table of the upstream `app`.
const HEAD: &str = "policy = \"policy.cedar\"\n[upstreams.app]\nlibrary = true\n";

/// A folder that holds a configuration and a gateway's data.
#[derive(Clone)]
pub struct Site {
    dir: Arc<TempDir>,
}

impl Site {
    pub fn new(toml: &str, policy: &str) -> Self {
        let dir = tempfile::Builder::new().prefix("réglages d'été ").tempdir().unwrap();
        let site = Self { dir: Arc::new(dir) };
        site.configure(toml, policy);
        site
    }

    pub fn configure(&self, toml: &str, policy: &str) {
        self.write("remit.toml", format!("{HEAD}{toml}"));
        self.write("policy.cedar", policy);
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// The one environment variable is `TOKEN`.
    pub fn load(&self) -> Result<Config, ConfigError> {
        Config::load_with(&self.path().join("remit.toml"), &|name| (name == "TOKEN").then(|| "s3cret".into()))
    }

    /// Gateways that are started on one site share its data.
    pub async fn start(&self, tools: &Tools) -> Result<Rig, Error> {
        let builder = tools.supply(Gateway::builder(self.load()?));
        let gateway = builder.start(&self.path().join("data")).await?;
        Ok(Rig { gateway, tools: tools.clone(), site: self.clone() })
    }

    /// Why a gateway does not start.
    pub async fn mistake(&self, tools: &Tools) -> ConfigError {
        match self.start(tools).await {
            Err(Error::Config(error)) => error,
            Err(other) => panic!("not a mistake in the configuration: {other}"),
            Ok(_) => panic!("it started:\n{}\n{}", self.read("remit.toml"), self.read("policy.cedar")),
        }
    }
}

pub struct Rig {
    pub gateway: Gateway,
    pub tools: Tools,
    pub site: Site,
}

impl Rig {
    pub async fn new(toml: &str, tools: Tools) -> Self {
        Self::with_policy(toml, PERMIT_ALL, tools).await
    }

    pub async fn with_policy(toml: &str, policy: &str, tools: Tools) -> Self {
        Site::new(toml, policy).start(&tools).await.unwrap_or_else(|error| panic!("{error}"))
    }

    /// Another gateway on the same data and the same tools.
    pub async fn replica(&self) -> Self {
        self.site.start(&self.tools).await.unwrap()
    }

    pub async fn restart(self) -> Self {
        self.gateway.shutdown().await.unwrap();
        self.replica().await
    }

    pub async fn reload(&self) -> Result<(), Error> {
        self.gateway.reload(self.site.load()?).await
    }

    /// What a person is shown for a call that is waiting.
    pub async fn approval(&self, waiting: &Answer) -> Approval {
        self.gateway.review().approval(&approver(), waiting.approval()).await.unwrap()
    }

    /// Gives a verdict, which runs an approved call. Returns the approval's status afterwards.
    pub async fn answer(&self, waiting: &Answer, verdict: Verdict) -> &'static str {
        let shown = self.approval(waiting).await;
        self.gateway.answer(&approver(), &shown.id, verdict, &shown.digest).await.unwrap().status()
    }

    /// Stores an approval as `remit approvals` does. The call runs when the agent repeats it.
    pub async fn approve_for_later(&self, waiting: &Answer) {
        let shown = self.approval(waiting).await;
        self.gateway.review().answer(&approver(), &shown.id, Verdict::Approve, &shown.digest).await.unwrap();
    }

    /// The last audit record of a call that did not run.
    pub async fn record(&self, answer: &Answer) -> Record {
        let store = self.gateway.store();
        // A commit returns only when the records before it are written.
        store.commit(Vec::new()).await.unwrap();
        store.records(&answer.refusal().id).await.unwrap().pop().unwrap()
    }

    /// Lets a held tool answer once a repeat has joined its call.
    pub async fn release_once_joined(&self) {
        let store = self.gateway.store();
        while store.latest_records(1000).await.unwrap().iter().all(|record| record.reason != "joined") {}
        self.tools.release();
    }

    /// The record of the latest decision that let this tool run.
    pub async fn allowed(&self, tool: &str) -> Record {
        let mut records = self.gateway.store().latest_records(1000).await.unwrap().into_iter();
        records.rfind(|record| record.action == tool && record.outcome == "allowed").unwrap()
    }
}

pub fn approver() -> Approver {
    Approver::vouched_for("lead")
}
