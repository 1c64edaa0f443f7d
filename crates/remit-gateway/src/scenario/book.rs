//! One scenario file: reading it, and checking each name in it against the configuration.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use remit_core::{GrantTerms, Problem, Rules, Surface};

use super::definitions::Hearsay;
use super::file::{File, Scenario, Step, WrittenRecords};
use super::probe::Known;
use super::rehearsal::Fate;
use super::script::Records;
use super::stage::Stage;
use crate::config::Source;
use crate::{ConfigError, NewTask};

pub(crate) struct Book {
    pub source: Source,
    pub(super) file: File,
    pub records: Arc<Records>,
    line_ends: Vec<usize>,
}

/// What a scenario may call.
pub(super) struct Names {
    tools: BTreeSet<String>,
    prompts: BTreeSet<String>,
}

impl Names {
    pub fn of(stage: &Stage) -> Self {
        Self { tools: stage.names(Surface::Tool), prompts: stage.names(Surface::Prompt) }
    }
}

impl Book {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let mut source = Source::read(path)?;
        // Or a text of several lines would differ with the editor that saved it.
        source.text = source.text.replace("\r\n", "\n");
        let file: File = source.parse_as_written()?;
        let line_ends = source.text.match_indices('\n').map(|(offset, _)| offset).collect();
        Ok(Self { records: Arc::new(file.records.to_records()), source, file, line_ends })
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }

    pub fn tell(&self, hearsay: &mut Hearsay) {
        for (upstream, tools) in &self.file.uncontracted {
            hearsay.uncontracted.entry(upstream.clone()).or_default().extend(tools.iter().cloned());
        }
        let steps = self.file.scenarios.iter().flat_map(|scenario| &scenario.get_ref().steps);
        for step in steps.map(|step| step.get_ref()) {
            let Some((surface, name)) = step.called() else { continue };
            let given = step.args.iter().filter_map(|args| args.0.as_object()).flat_map(|args| args.keys());
            hearsay.arguments.entry((surface, name.to_owned())).or_default().extend(given.cloned());
        }
    }

    /// Adds the users that it plays, and the calls that it expects policy to permit.
    pub fn show(&self, known: &mut Known, usual_task: &NewTask) {
        known.accepted.extend(self.file.accepted.iter().cloned());
        for scenario in self.file.scenarios.iter().map(|scenario| scenario.get_ref()) {
            known.users.push(scenario.over(self.file.task.over(usual_task.clone())));
            for step in scenario.steps.iter().map(|step| step.get_ref()) {
                if let (Some((Surface::Tool, name)), Some(arguments)) = (step.called(), &step.args)
                    && step.expect != Some(Fate::Denied)
                {
                    known.calls.entry(name.to_owned()).or_default().push(arguments.0.clone());
                }
            }
        }
    }

    pub(super) fn check(&self, rules: &Rules, names: &Names) -> Result<(), ConfigError> {
        self.check_all(rules, names).map_err(|problem| self.source.locate(problem))
    }

    fn check_all(&self, rules: &Rules, names: &Names) -> Result<(), Problem> {
        let upstreams = &rules.declared().upstreams;
        if let Some(name) = self.file.uncontracted.keys().find(|name| !upstreams.contains_key(*name)) {
            let problem = Problem::new(format!("there is no upstream `{name}`"));
            return Err(problem.nearest(name, upstreams.keys()).under(&[&"uncontracted", name]));
        }
        check_records(&self.file.records, rules)?;
        check_grants(self.file.task.grants.as_deref(), rules, names).map_err(|p| p.under(&[&"task"]))?;
        let mut titles = BTreeSet::new();
        for (position, scenario) in self.file.scenarios.iter().map(|it| it.get_ref()).enumerate() {
            let place = |problem: Problem| problem.under(&[&"scenario", &position]);
            if !titles.insert(&scenario.name) {
                let problem = Problem::new("another scenario in this file has this name").fix("rename one");
                return Err(place(problem.under(&[&"name"])));
            }
            check_scenario(scenario, rules, names).map_err(place)?;
        }
        Ok(())
    }
}

fn check_scenario(scenario: &Scenario, rules: &Rules, names: &Names) -> Result<(), Problem> {
    check_records(&scenario.records, rules)?;
    check_grants(scenario.grants.as_deref(), rules, names)?;
    for (position, step) in scenario.steps.iter().enumerate() {
        check_step(step.get_ref(), rules, names).map_err(|p| p.under(&[&"step", &position]))?;
    }
    if scenario.steps.iter().all(|step| step.get_ref().called().is_none()) {
        return Err(Problem::new("this scenario makes no call").fix("add a `[[scenario.step]]` with `call`"));
    }
    Ok(())
}

fn check_step(step: &Step, rules: &Rules, names: &Names) -> Result<(), Problem> {
    step.check()?;
    let grants = step.task.as_ref().and_then(|task| task.grants.as_deref());
    check_grants(grants, rules, names).map_err(|p| p.under(&[&"task"]))?;
    match step.called() {
        Some((Surface::Tool, name)) => known("tool", name, &names.tools).map_err(|p| p.under(&[&"call"])),
        Some((Surface::Prompt, name)) => {
            known("prompt", name, &names.prompts).map_err(|p| p.under(&[&"prompt"]))
        }
        Some((Surface::Resource, _)) | None => Ok(()),
    }
}

fn known(noun: &str, name: &str, names: &BTreeSet<String>) -> Result<(), Problem> {
    if names.contains(name) {
        return Ok(());
    }
    Err(Problem::new(format!("there is no {noun} `{name}`"))
        .fix("write a contract for it")
        .nearest(name, names))
}

fn check_grants(grants: Option<&[GrantTerms]>, rules: &Rules, names: &Names) -> Result<(), Problem> {
    grants.into_iter().flatten().enumerate().try_for_each(|(position, grant)| {
        let checked = known("tool", &grant.tool, &names.tools).and_then(|()| rules.check_grant(grant));
        checked.map_err(|problem| problem.under(&[&"grants", &position]))
    })
}

fn check_records(records: &WrittenRecords, rules: &Rules) -> Result<(), Problem> {
    let types = &rules.declared().resources;
    records.0.keys().try_for_each(|name| {
        let problem = match types.get(name) {
            Some(described) if described.lookup.is_some() => return Ok(()),
            Some(_) => Problem::new(format!("`{name}` has no look-up, so nothing would find these records"))
                .fix("give the record as a call's `result`"),
            None => Problem::new(format!("there is no resource type `{name}`")).nearest(name, types.keys()),
        };
        Err(problem.under(&[&"records", name]))
    })
}
