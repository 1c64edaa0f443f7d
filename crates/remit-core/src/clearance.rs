//! What an earlier decision or a person has settled about a call, and the versions that it rested on.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Call, Cause, Denial, Facts, Ground, Resource, Role, Situation, Subject, digest};

/// A call that needs no grant and no question. Policy is asked again all the same.
#[derive(Clone, Copy)]
pub struct Clearance<'a> {
    pub basis: Basis,
    /// The digest of the one call that it covers.
    pub digest: &'a str,
    pub versions: &'a Versions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// A person approved it, as things stood then.
    Approved,
    /// A person found that it did not happen, and wants it run as things stood then.
    Retried,
    /// Its outcome is unknown, and it goes again under its key. Only its targets may have changed.
    Resent,
    /// It was allowed and has started, so it may itself have changed what it acts on.
    Started,
}

/// How the things that a call acts on or attaches stood when it was decided.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    by_resource: BTreeMap<String, String>,
    /// The target's own version, which its upstream can take as a precondition.
    target: Option<String>,
}

/// Stands for what a tool that Remit runs has vetted. No resource has this name.
const VETTED: &str = "the file";

impl Versions {
    /// A record with no `version` counts as changed if anything in it does.
    pub fn of(call: &Call, subject: &Subject, facts: &Facts) -> Self {
        let mut versions = Self { target: call.vetting.version.clone(), ..Self::default() };
        versions.by_resource.extend(call.vetting.version.clone().map(|version| (VETTED.into(), version)));
        let mut targets = Vec::new();
        for resource in &call.resources {
            let record = facts.record_of(&resource.type_name, &resource.id);
            let described = subject.rules().declared.resources.get(&resource.type_name);
            let stated = (|| Some(described?.version.as_ref()?.get(record?)?.scalar()?.into_owned()))();
            targets.extend((!is_aside(call, resource)).then(|| stated.clone()));
            let version = stated.or_else(|| Some(digest(&[&record?.canonical().to_bytes()])));
            versions.by_resource.extend(version.map(|version| (resource.to_string(), version)));
        }
        // One precondition cannot speak for several targets.
        if let (None, [only]) = (&versions.target, targets.as_slice()) {
            versions.target.clone_from(only);
        }
        versions
    }

    /// For a call whose versions were erased. Nothing is ever as it was then.
    pub fn erased() -> Self {
        Self { by_resource: BTreeMap::from([("what was erased".into(), String::new())]), target: None }
    }

    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// The first thing that is not as it was.
    pub fn changed_in(&self, now: &Self) -> Option<&str> {
        let differs = |(name, version): &(&String, &String)| now.by_resource.get(*name) != Some(version);
        self.by_resource.iter().find(differs).map(|(name, _)| name.as_str())
    }
}

/// Whether a resource is in the call as something other than a target, such as an attachment.
fn is_aside(call: &Call, resource: &Resource) -> bool {
    call.values.iter().any(|value| {
        value.argument.role() != Role::Target
            && value.argument.resource.as_ref() == Some(&resource.type_name)
            && value.normal == resource.id
    })
}

impl Clearance<'_> {
    pub(crate) fn ground(&self, call: &Call, situation: &Situation<'_>) -> Result<Ground, Denial> {
        if self.digest != call.digest(situation.subject.principal(), situation.task_id) {
            return Err(Cause::Changed.because("the call or its tool is not what was approved"));
        }
        if self.basis == Basis::Started {
            return Ok(Ground::Resumed);
        }
        let mut bound = self.versions.clone();
        if self.basis == Basis::Resent {
            let aside = call.resources.iter().filter(|resource| is_aside(call, resource));
            let aside = BTreeSet::from_iter(aside.map(ToString::to_string));
            bound.by_resource.retain(|name, _| aside.contains(name));
        }
        match bound.changed_in(&Versions::of(call, situation.subject, situation.facts)) {
            Some(name) => {
                Err(Cause::ResourceChanged.because(format!("{name} has changed since it was shown")))
            }
            None if self.basis == Basis::Resent => Ok(Ground::Resumed),
            None => Ok(Ground::Approved),
        }
    }
}
