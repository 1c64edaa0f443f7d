//! Revoking and restoring, and the rules that people have written for projects.

use remit_core::Cause;
use remit_store::{Change, OperationState as State, Record};

use super::{Review, person_record};
use crate::operation::{Answer, Intent, withdraw};
use crate::rulings::{ProjectRule, Revocable, Revocation};
use crate::tasks::from_text;
use crate::{Approver, Error, now};

impl Review {
    /// Takes effect on every replica's next call. Gives the number of waiting calls that it withdrew.
    pub async fn revoke(&self, approver: &Approver, what: Revocable) -> Result<usize, Error> {
        may_rule(approver, what.tenant())?;
        self.check_known(&what)?;
        let revocation = Revocation { what, by: approver.name.clone(), at: now(), lifted: false };
        let record = ruling_record(approver, "revoke", &revocation.what);
        self.rulings.put_revocation(&self.store, &revocation, record).await?;
        self.withdraw_under(&revocation).await
    }

    /// Tasks and approvals from before the revocation stay void.
    pub async fn restore(&self, approver: &Approver, what: Revocable) -> Result<(), Error> {
        may_rule(approver, what.tenant())?;
        let ruled = self.rulings.current(&self.store).await?;
        let standing = ruled.revocations.get(&what).filter(|revocation| !revocation.lifted);
        let lifted = Revocation { lifted: true, ..standing.ok_or(Error::NotFound("revocation"))?.clone() };
        Ok(self
            .rulings
            .put_revocation(&self.store, &lifted, ruling_record(approver, "restore", &what))
            .await?)
    }

    /// Those in force that the approver could lift, oldest first.
    pub async fn revocations(&self, approver: &Approver) -> Result<Vec<Revocation>, Error> {
        let ruled = self.rulings.current(&self.store).await?;
        let is_shown = |one: &&Revocation| !one.lifted && may_rule(approver, one.what.tenant()).is_ok();
        let mut shown = Vec::from_iter(ruled.revocations.values().filter(is_shown).cloned());
        shown.sort_by_key(|revocation| revocation.at);
        Ok(shown)
    }

    /// Those in force, the first to lapse first.
    pub async fn project_rules(&self, approver: &Approver) -> Result<Vec<ProjectRule>, Error> {
        let ruled = self.rulings.current(&self.store).await?;
        let is_shown =
            |rule: &&ProjectRule| approver.tenants.include(&rule.tenant) && now() < rule.expires_at;
        let mut shown = Vec::from_iter(ruled.rules.values().flatten().filter(is_shown).cloned());
        shown.sort_by_key(|rule| rule.expires_at);
        Ok(shown)
    }

    pub async fn remove_project_rule(&self, approver: &Approver, id: &str) -> Result<(), Error> {
        let rules = self.project_rules(approver).await?;
        let rule = rules.iter().find(|rule| rule.id() == id).ok_or(Error::NotFound("rule"))?;
        let (tenant, resource) = (rule.tenant.clone(), vec![format!("rule:{id}")]);
        let record = Record { tenant, resource, ..person_record(approver, "rules/remove") };
        Ok(self.rulings.remove_rule(&self.store, rule, Change::Record(record)).await?)
    }

    /// A misspelt name would revoke nothing, and say that it had.
    fn check_known(&self, what: &Revocable) -> Result<(), Error> {
        let (name, noun) = (what.name(), what.noun());
        let keys = self.config().and_then(|config| config.keys().ok());
        let is_known = match what {
            Revocable::User { .. } => true,
            Revocable::Tool { .. } => self.world.as_ref().is_none_or(|world| world.knows_tool(name)),
            Revocable::Host { .. } => keys.is_none_or(|keys| keys.named(name, false).is_some()),
            // Someone who signs in has no entry in the configuration.
            Revocable::Approver { .. } => true,
        };
        let is_sound =
            is_known && crate::tasks::is_name(name) && what.tenant().is_none_or(crate::tasks::is_name);
        let unknown = || Error::Invalid(format!("there is no {noun} `{}`", remit_core::brief(name)));
        is_sound.then_some(()).ok_or_else(unknown)
    }

    /// They could not run in any case. This clears them from the inbox and puts the cause on the record.
    async fn withdraw_under(&self, Revocation { what, by, .. }: &Revocation) -> Result<usize, Error> {
        let tenants = what.tenant().map(|tenant| vec![tenant.to_owned()]);
        let cause = if matches!(what, Revocable::Tool { .. }) { Cause::SwitchedOff } else { Cause::Revoked };
        let detail = format!("{by} revoked the {} {}", what.noun(), what.name());
        let mut withdrawn = 0;
        for state in [State::Pending, State::Approved] {
            for waiting in self.store.operations_in(state, tenants.as_deref(), now(), u32::MAX).await? {
                let intent = Intent::of(&waiting)?;
                let answer = waiting.answer.as_deref().map(from_text::<Answer>).transpose()?;
                let name = match what {
                    Revocable::User { .. } => Some(intent.record.principal),
                    Revocable::Tool { .. } => Some(intent.record.action),
                    Revocable::Host { .. } => intent.host,
                    Revocable::Approver { .. } => answer.map(|answer| answer.by),
                };
                if name.as_deref() == Some(what.name()) {
                    let closed = self.store.commit(withdraw(&waiting, cause.code(), &detail)?).await;
                    withdrawn += usize::from(closed.is_ok());
                }
            }
        }
        Ok(withdrawn)
    }
}

pub(super) fn may_rule(approver: &Approver, tenant: Option<&str>) -> Result<(), Error> {
    match tenant {
        Some(tenant) => super::tasks::may_review(approver, tenant),
        None if approver.tenants.listed().is_none() => Ok(()),
        None => Err(Error::Forbidden("this reaches every tenant, and this approver does not".into())),
    }
}

fn ruling_record(approver: &Approver, action: &str, what: &Revocable) -> Change {
    Change::Record(Record {
        tenant: what.tenant().unwrap_or_default().to_owned(),
        resource: vec![format!("{}:{}", what.noun(), what.name())],
        ..person_record(approver, action)
    })
}
