//! Whether a subject may read a record. Every refusal from here looks alike to the model.

use std::collections::BTreeMap;

use cedar_policy::Entity;
use remit_json::Node;

use super::likeness::{Feature, Likeness};
use super::subject::{attributes_of, attributes_of_user, entity};
use super::{Subject, Verdict};
use crate::principal::Fact;
use crate::{Cause, Denial, Facts, Resource, Tool};

/// A resource that the subject may read, as policy sees it.
pub(crate) struct Described(pub(super) Entity);

/// Checks the records of one result, and asks Cedar only about those that are unlike any before.
pub(crate) struct Screen<'a> {
    subject: &'a Subject,
    tool: &'a Tool,
    types: Vec<Screened<'a>>,
}

struct Screened<'a> {
    type_name: &'a str,
    likeness: Option<Likeness<'a>>,
    verdicts: Verdicts,
}

type Verdicts = BTreeMap<Vec<Feature>, Verdict>;

#[derive(Clone, Copy)]
struct Candidate<'r> {
    type_name: &'r str,
    id: &'r str,
    record: Option<Node<'r>>,
}

impl Subject {
    /// Whether the subject may read a resource that a call names.
    pub(crate) fn know_of(
        &self,
        tool: &Tool,
        resource: &Resource,
        facts: &Facts,
    ) -> Result<Described, Denial> {
        let record = facts.record_of(&resource.type_name, &resource.id);
        let declared = self.rules().declared.resources.get(&resource.type_name);
        if record.is_none()
            && declared.is_none_or(|declared| declared.lookup.is_some() || declared.has_facts())
        {
            return Err(Cause::Missing.because(format!("{resource} was not found")));
        }
        self.read(tool, &resource.type_name, &resource.id, record)
    }

    /// Whether the subject may read a resource, given its record.
    pub(crate) fn read(
        &self,
        tool: &Tool,
        type_name: &str,
        id: &str,
        record: Option<Node<'_>>,
    ) -> Result<Described, Denial> {
        let candidate = Candidate { type_name, id, record };
        let (resource, verdict) = candidate.ask(self, tool, candidate.attributes(self)?)?;
        candidate.settle(&verdict).map(|()| Described(resource))
    }
}

impl<'a> Screen<'a> {
    pub fn new(subject: &'a Subject, tool: &'a Tool) -> Self {
        Self { subject, tool, types: Vec::new() }
    }

    /// Gives what [`Subject::read`] would.
    pub fn admit(&mut self, type_name: &'a str, record: Node<'_>) -> Result<(), Denial> {
        let (subject, tool) = (self.subject, self.tool);
        let declared = subject.rules().declared.resources.get(type_name);
        let id = declared.and_then(|declared| declared.id.as_ref()?.get(record)?.scalar());
        let id = id.ok_or_else(|| Cause::Missing.because(format!("a {type_name} record has no id")))?;
        let candidate = Candidate { type_name, id: &id, record: Some(record) };
        let attributes = candidate.attributes(subject)?;
        let Some((features, verdicts)) = self.describe(type_name, &attributes) else {
            return candidate.settle(&candidate.ask(subject, tool, attributes)?.1);
        };
        if let Some(verdict) = verdicts.get(&features) {
            return candidate.settle(verdict);
        }
        let (_, verdict) = candidate.ask(subject, tool, attributes)?;
        let settled = candidate.settle(&verdict);
        // A failure's message quotes its own record.
        if !matches!(verdict, Verdict::Failed { .. }) {
            verdicts.insert(features, verdict);
        }
        settled
    }

    fn describe(
        &mut self,
        type_name: &'a str,
        attributes: &[(&str, Fact)],
    ) -> Option<(Vec<Feature>, &mut Verdicts)> {
        if self.types.iter().all(|known| known.type_name != type_name) {
            let rules = self.subject.rules();
            let user = attributes_of_user(rules, self.subject.principal()).ok()?;
            let sight = rules.policy.sights.get(type_name);
            let likeness = sight.map(|sight| Likeness::new(sight, user.iter().map(|(_, fact)| fact)));
            self.types.push(Screened { type_name, likeness, verdicts: BTreeMap::new() });
        }
        let screened = self.types.iter_mut().find(|known| known.type_name == type_name)?;
        Some((screened.likeness.as_mut()?.of(attributes)?, &mut screened.verdicts))
    }
}

impl Candidate<'_> {
    fn refusal(self, cause: Cause, what: &str) -> Denial {
        cause.because([self.type_name, ":", self.id, " ", what].concat())
    }

    fn undecided(self, cause: &str) -> Denial {
        self.refusal(Cause::ReadUndecided, &format!("could not be checked: {cause}"))
    }

    /// Makes the checks that come before policy, and gives what policy may see.
    fn attributes(self, subject: &Subject) -> Result<Vec<(&str, Fact)>, Denial> {
        let Self { type_name, id, record } = self;
        let described = subject
            .rules()
            .declared
            .resource(type_name)
            .map_err(|problem| self.undecided(&problem.message))?;
        let field = |at: &crate::Pointer| at.get(record?)?.scalar();
        if described.id.as_ref().is_some_and(|at| record.is_some() && field(at).as_deref() != Some(id)) {
            return Err(self.refusal(Cause::Missing, "is not the id of the record that was found"));
        }
        let tenant = described
            .tenant
            .as_ref()
            .map(|at| field(at).ok_or_else(|| self.undecided("its record has no tenant")))
            .transpose()?;
        if tenant.as_deref().is_some_and(|owner| owner != subject.principal().tenant()) {
            // The caller's tenant reads this record, so it must not name the owner.
            return Err(self.refusal(Cause::OtherTenant, "belongs to another tenant"));
        }
        attributes_of(id, tenant.as_deref(), &described.attributes, record)
            .map_err(|cause| self.undecided(&cause))
    }

    fn ask(
        self,
        subject: &Subject,
        tool: &Tool,
        attributes: Vec<(&str, Fact)>,
    ) -> Result<(Entity, Verdict), Denial> {
        let asked = entity(self.type_name, self.id, attributes)
            .and_then(|resource| subject.weigh_reading(tool, &resource).map(|verdict| (resource, verdict)));
        asked.map_err(|cause| self.undecided(&cause))
    }

    fn settle(self, verdict: &Verdict) -> Result<(), Denial> {
        match verdict {
            Verdict::Permitted(_) => Ok(()),
            Verdict::Forbidden(rules) => Err(Denial {
                rules: rules.clone(),
                ..self.refusal(Cause::Unreadable, "is not one that policy lets this user read")
            }),
            Verdict::Failed { rule, cause } => {
                Err(Denial { rules: vec![rule.clone()], ..self.undecided(cause) })
            }
        }
    }
}
