//! The packs: how they load and are recognised, and a coding job on a stand-in for GitHub.

mod job;
mod loading;
mod recognising;
mod scenarios;

use remit_gateway::{Config, Gateway, Host, Json, NewTask, Outcome, Session, Status, View};
use serde_json::Value;

const PERMIT_ALL: &str = "permit (principal, action, resource);";

fn config(toml: &str) -> Result<Config, String> {
    let toml = format!("policy = \"policy.cedar\"\n{toml}");
    Config::from_text(&toml, PERMIT_ALL, &|_| None).map_err(|error| error.to_string())
}

struct Task(Session);

impl Task {
    async fn open(gateway: &Gateway, request: &str, view: View) -> Self {
        let (user, tenant, request) = ("dev".into(), "local".into(), request.into());
        let task = NewTask { user, tenant, request, view, ..NewTask::default() };
        let token = gateway.open_task(&Host::embedded(), task).await.unwrap().token;
        Self(gateway.session(&token).await.unwrap().unwrap())
    }

    /// `runs`, `asks`, or the code of the refusal.
    async fn tries(&self, tool: &str, arguments: Value) -> &'static str {
        match self.0.call(tool, Json::from_serialize(&arguments).unwrap()).await {
            Outcome::Done(result) => {
                let result = result.to_json().unwrap();
                assert!(result.get("isError").is_none(), "{}", result.raw());
                "runs"
            }
            Outcome::NotRun(stopped) if stopped.status == Status::AwaitingApproval => "asks",
            Outcome::NotRun(stopped) => stopped.code,
            Outcome::Failed(error) => panic!("{error}"),
        }
    }
}
