//! Finding out what a decision needs to know.

mod weighed;

use futures_util::{StreamExt, TryStreamExt, stream};
use remit_core::{Call, Facts, Resource, Role, Subject, Tier};
use remit_mcp::NoPeer;
use remit_mcp::upstream::Error as UpstreamError;
use remit_store::{Operation, OperationState as State};

use super::{Run, Stop};
use crate::upstream::Answer;

impl Run<'_> {
    pub(super) async fn facts(&mut self, call: &Call, subject: &Subject) -> Result<Facts, Stop> {
        let facts = self.find_facts(call, subject).await?;
        self.note_weighed(call, subject, &facts);
        Ok(facts)
    }

    async fn find_facts(&mut self, call: &Call, subject: &Subject) -> Result<Facts, Stop> {
        let names_nothing = call.resources().is_empty() && call.values_of(Role::Attachment).next().is_none();
        if names_nothing && call.tier() == Tier::Read && self.record.destination.is_empty() {
            return Ok(Facts::default());
        }
        let held = self.hold().await?;
        let labels = held.state().labels();
        let refusal =
            call.resources().iter().find_map(|resource| subject.may_look_up(resource, labels).err());
        let wanted = [call.resources(), &subject.aliases_wanted(call, labels)].concat();
        drop(held);
        if let Some(concern) = refusal {
            let is_waiting = |earlier: Operation| matches!(earlier.state, State::Pending | State::Declined);
            if Box::pin(self.standing(call)).await?.is_none_or(is_waiting) {
                return Ok(Facts::withheld(concern));
            }
        }
        let mut facts = self.look_up(&wanted).await?;
        let shared = &self.session.shared;
        for (key, footprint) in subject.marks_wanted(call, &facts) {
            facts.learn_mark(
                key,
                shared.marks.on(&shared.store, self.keeper_of(&footprint), &footprint).await?,
            );
        }
        Ok(facts)
    }

    /// The operation that this call would continue.
    pub(super) async fn standing(&mut self, call: &Call) -> Result<Option<Operation>, Stop> {
        self.bind(call);
        Ok(self.earlier(call.tier(), crate::now(), true).await?.main)
    }

    /// Asks the application, never the model, about each resource.
    pub(crate) async fn look_up(&self, resources: &[Resource]) -> Result<Facts, Stop> {
        const AT_ONCE: usize = 8;
        let mut facts = Facts::default();
        if resources.is_empty() {
            return Ok(facts);
        }
        let subject = self.subject()?;
        let mut lookups = Vec::new();
        for resource in resources {
            let Some((lookup, order)) = subject.lookup(resource)? else { continue };
            lookups.push(async move {
                match self.dispatch(&order, &NoPeer, None).await {
                    Ok(Answer::Result { json, .. }) => Ok(Some((resource, lookup, json))),
                    Ok(Answer::Misconfigured(why)) => {
                        Err(Stop::misconfigured(format!("the look-up failed: {why}")))
                    }
                    // Some servers say "not found" this way, and it must look like any other absence.
                    Ok(Answer::Refused(_)) | Err(UpstreamError::Rpc(_)) => Ok(None),
                    Err(error) => {
                        Err(Stop::upstream_down(order.upstream(), format!("the look-up failed: {error}")))
                    }
                }
            });
        }
        let found: Vec<_> = stream::iter(lookups).buffer_unordered(AT_ONCE).try_collect().await?;
        found
            .into_iter()
            .flatten()
            .for_each(|(resource, lookup, result)| facts.learn(resource, lookup, &result));
        Ok(facts)
    }
}
