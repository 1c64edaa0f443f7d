//! The real pipeline on a stage, with a temporary store.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_core::Surface;
use remit_mcp::NoPeer;
use remit_store::{Record, Store};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::script::{Records, Reply, as_json};
use super::stage::Stage;
use crate::pipeline::Proposal;
use crate::{Checked, Error, Gateway, Handover, Host, NewTask, Outcome, Session, Shared, Status};

pub(crate) struct Rehearsal<'a> {
    stage: &'a Stage,
    pub gateway: Gateway,
    _folder: TempDir,
}

/// A call, and what the upstreams would answer.
#[derive(Clone)]
pub(crate) struct Act {
    pub surface: Surface,
    /// As the model knows it, or a URI.
    pub name: String,
    pub arguments: Value,
    pub reply: Reply,
    pub records: Vec<Arc<Records>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    Runs,
    Asks,
    Denied,
}

impl Fate {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Runs => "runs",
            Self::Asks => "asks",
            Self::Denied => "is denied",
        }
    }
}

/// What became of a call.
pub(crate) struct Played {
    pub fate: Fate,
    pub outcome: Outcome,
    /// The arguments that reached the upstream, if the call did.
    pub sent: Option<Value>,
}

impl Played {
    /// The code that the model is given, if the call was stopped.
    pub fn code(&self) -> Option<&'static str> {
        match &self.outcome {
            Outcome::NotRun(stop) => Some(stop.code),
            Outcome::Done(_) | Outcome::Failed(_) => None,
        }
    }
}

impl<'a> Rehearsal<'a> {
    pub async fn open(stage: &'a Stage) -> Result<Self, Error> {
        let folder = stage.data_folder()?;
        let (store, config) = (Store::open(folder.path()).await?, Arc::clone(&stage.world.config));
        let shared =
            Shared::new(store, stage.root_key.clone(), folder.path().into(), config, BTreeMap::new());
        shared.world.store(Arc::clone(&stage.world));
        Ok(Self { stage, gateway: Gateway(shared), _folder: folder })
    }

    pub async fn close(self) -> Result<(), Error> {
        Ok(self.gateway.store().close().await?)
    }

    pub async fn task(&self, task: NewTask) -> Result<Session, Error> {
        let opened = self.gateway.open_task(&Host::embedded(), task).await?;
        self.gateway.session_of(&Host::embedded(), &opened.id).await
    }

    pub async fn play(&self, session: &Session, act: &Act) -> Result<Played, Error> {
        self.stage.script.cue(&act.records, &act.reply);
        let (outcome, handover) = Box::pin(self.propose(session, act)).await?;
        handover.into_iter().for_each(Handover::done);
        let fate = match &outcome {
            Outcome::Done(_) | Outcome::Failed(_) => Fate::Runs,
            Outcome::NotRun(stop) => match stop.status {
                Status::AwaitingApproval => Fate::Asks,
                Status::Denied => Fate::Denied,
                // It says nothing about permission, so it must pass for none of the three.
                Status::Unavailable => return Err(Error::Conflict(stop.text())),
            },
        };
        Ok(Played { fate, outcome, sent: self.stage.script.sent() })
    }

    async fn propose(&self, session: &Session, act: &Act) -> Result<(Outcome, Option<Handover>), Error> {
        let (world, arguments) = (&self.stage.world, as_json(&act.arguments));
        let is_host_run =
            |upstream: &str| world.links.get(upstream).is_some_and(|link| link.reach.is_host_run);
        let Some(tool) =
            world.catalog.get(act.surface, &act.name).filter(|tool| is_host_run(tool.upstream()))
        else {
            let proposal =
                Proposal { surface: act.surface, name: act.name.clone(), arguments, operation: None };
            return Ok(session.propose(proposal, &NoPeer).await);
        };
        let (host, task) = (Host::embedded(), session.task_id());
        match self.gateway.check(&host, task, &act.name, arguments, None).await? {
            Checked::Answer(outcome, handover) => Ok((outcome, handover)),
            Checked::Run(cleared) => {
                let (name, sent) = (tool.definition().name(), cleared.arguments.node().to_value());
                let result = self.stage.script.reply(tool.upstream(), act.surface, name, sent);
                self.gateway.report_result(&host, task, &cleared.operation, result).await
            }
        }
    }

    /// The audit records of the call that was played last.
    pub async fn records(&self, played: &Played) -> Result<Vec<Record>, Error> {
        const MOST_OF_ONE_CALL: u32 = 16;
        let store = self.gateway.store();
        let id = match &played.outcome {
            Outcome::NotRun(stop) => Some(stop.id.clone()),
            Outcome::Done(_) | Outcome::Failed(_) => {
                let latest = store.latest_records(MOST_OF_ONE_CALL).await?;
                latest.into_iter().rfind(|record| record.outcome == "allowed").map(|record| record.id)
            }
        };
        Ok(store.records(&id.unwrap_or_default()).await?)
    }
}

/// Each record's reason, and the code of each concern that it lists.
pub(crate) fn reasons(records: &[Record]) -> Vec<&str> {
    let mut reasons = Vec::new();
    for record in records {
        let has_concerns = record.outcome == Status::AwaitingApproval.as_str() || record.reason == "observed";
        let lines = record.detail.iter().filter(|_| has_concerns).flat_map(|detail| detail.lines());
        for code in
            [&*record.reason].into_iter().chain(lines.filter_map(|line| Some(line.split_once(':')?.0)))
        {
            if !reasons.contains(&code) {
                reasons.push(code);
            }
        }
    }
    reasons
}
