//! `remit_plan`: the model says what it will do, before anything can have fooled it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use remit_core::{Cause, GrantTerms, Issuer, Pointer, Subject, Surface, brief, text_result};
use remit_json::{Json, Limits};
use remit_store::Change;
use serde::Deserialize;

use super::{Run, Stop};
use crate::{Outcome, now};

pub(crate) const PLAN_TOOL: &str = "remit_plan";

pub(crate) static PLAN_LISTING: LazyLock<Option<Json>> =
    LazyLock::new(|| Json::parse(include_str!("plan.json"), Limits::OWN).ok());

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    tool: String,
    max: u32,
    #[serde(default)]
    patterns: BTreeMap<Pointer, Vec<String>>,
}

impl Run<'_> {
    pub(super) async fn plan(&mut self, arguments: &Json, subject: &Subject) -> Result<Outcome, Stop> {
        let rules = &self.world.config.rules;
        let invalid = |cause: &dyn ToString| Cause::BadArguments.because(brief(&cause.to_string()));
        let Plan { steps } =
            serde_path_to_error::deserialize(arguments.node().to_value()).map_err(|error| invalid(&error))?;
        let grants = Vec::from_iter(steps.into_iter().map(|Step { tool, max, patterns }| GrantTerms {
            tool,
            max,
            patterns,
            ..GrantTerms::default()
        }));
        for grant in &grants {
            let tool = self.world.catalog.get(Surface::Tool, &grant.tool).filter(|tool| subject.sees(tool));
            if tool.is_none() || rules.owner(Surface::Tool, &grant.tool).is_none() || grant.max == 0 {
                return Err(invalid(&format!(
                    "`{}` is no tool that a plan can cover, or its `max` is 0",
                    grant.tool
                ))
                .into());
            }
            rules.check_grant(grant).map_err(|problem| invalid(&problem))?;
        }
        let most = rules.declared().flow.plan_calls;
        let listed =
            Vec::from_iter(grants.iter().map(|grant| format!("{} × {}", grant.max, grant.tool))).join(", ");
        let record = self.entry("allowed", "planned", Some(brief(&listed)));
        let mut held = self.hold().await?;
        held.update(|held| {
            if let Some(exposure) = held.state().labels().exposed_by() {
                return Err(Stop::from(
                    Cause::TooLateToPlan
                        .because(format!("the task has read untrusted content from {exposure}")),
                ));
            }
            let calls =
                held.grants().planned_calls() + grants.iter().map(|grant| u64::from(grant.max)).sum::<u64>();
            if calls > most.into() || !held.edit_grants().add(grants.clone(), Issuer::Plan, now()) {
                return Err(Cause::OverLimit
                    .because(format!("A task's plans may add up to {most} calls"))
                    .into());
            }
            Ok(vec![Change::Record(record.clone())])
        })
        .await?;
        Ok(Outcome::Done(text_result(format!("Planned: {listed}."))))
    }
}
