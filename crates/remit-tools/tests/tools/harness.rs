//! A gateway in a temporary folder, loaded from real files.

use std::path::{Path, PathBuf};

use remit_gateway::{Approver, Config, Gateway, Host, Json, NewTask, Outcome, Session, Verdict};
use serde_json::{Value, json};

pub struct Rig {
    pub gateway: Gateway,
    folder: tempfile::TempDir,
}

pub struct Task {
    pub session: Session,
}

/// How a call ended, as the model would see it.
#[derive(Debug)]
pub struct Reply(pub Outcome);

/// Writes `remit.toml` and a policy that permits everything, and loads them.
pub fn load(folder: &Path, toml: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
    std::fs::write(folder.join("policy.cedar"), "permit (principal, action, resource);").unwrap();
    std::fs::write(
        folder.join("remit.toml"),
        format!("policy = 'policy.cedar'\nflow.mark_sources = false\n{toml}"),
    )
    .unwrap();
    let environment =
        |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned());
    Config::load_with(&folder.join("remit.toml"), &environment).map_err(|error| error.to_string())
}

impl Rig {
    /// Relative paths in `toml` start from the folder, and Remit's data is in its `data`.
    pub async fn start(folder: tempfile::TempDir, toml: &str, variables: &[(&str, &str)]) -> Self {
        let config = load(folder.path(), toml, variables).unwrap();
        Self::with_config(folder, config).await
    }

    pub async fn with_config(folder: tempfile::TempDir, config: Config) -> Self {
        Self { gateway: Gateway::builder(config).start(&folder.path().join("data")).await.unwrap(), folder }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// A clean task of `ann` of `acme`, with whatever `more` adds to or changes in the host's request.
    pub async fn task(&self, more: Value) -> Task {
        let mut task = json!({ "user": "ann", "tenant": "acme", "view": "complete" });
        task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let task: NewTask = serde_json::from_value(task).unwrap();
        let opened = self.gateway.open_task(&Host::embedded(), task).await.unwrap();
        Task { session: self.gateway.session(&opened.token).await.unwrap().unwrap() }
    }

    /// Makes a call that must wait for a person, approves it, and collects its result.
    pub async fn approved(&self, task: &Task, tool: &str, arguments: Value) -> Reply {
        let Outcome::NotRun(waiting) = task.call(tool, arguments.clone()).await.0 else {
            panic!("{tool} ran unasked")
        };
        let (person, id) = (Approver::vouched_for("lead"), waiting.approval.expect(&waiting.advice));
        let digest = self.gateway.review().approval(&person, &id).await.unwrap().digest;
        self.gateway.answer(&person, &id, Verdict::Approve, &digest).await.unwrap();
        task.call(tool, arguments).await
    }
}

impl Task {
    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        Reply(self.session.call(tool, Json::from_serialize(&arguments).unwrap()).await)
    }
}

impl Reply {
    fn result(&self) -> Value {
        let Outcome::Done(result) = &self.0 else { panic!("it gave no result: {self:?}") };
        serde_json::from_str(&result.to_string()).unwrap()
    }

    /// `ok`, `failed` for a result that is an error, or the code with which Remit stopped it.
    pub fn code(&self) -> &str {
        match &self.0 {
            Outcome::Done(_) if self.result()["isError"] == true => "failed",
            Outcome::Done(_) => "ok",
            Outcome::Failed(_) => "failed",
            Outcome::NotRun(stop) => stop.code,
        }
    }

    pub fn text(&self) -> String {
        match &self.0 {
            Outcome::Done(_) => self.result()["content"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect(),
            Outcome::Failed(error) => error.message.clone(),
            Outcome::NotRun(stop) => stop.text(),
        }
    }

    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!(self.code(), "ok", "{}", self.text());
        self.text()
    }

    /// The structured content of a call that succeeded.
    #[track_caller]
    pub fn data(&self) -> Value {
        self.ok();
        self.result()["structuredContent"].clone()
    }
}
