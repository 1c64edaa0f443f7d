//! Finding the operation that a call repeats.

use remit_core::{Cause, Millis, Tier};
use remit_store::{Change, Entry, Operation, OperationSize, OperationState as State};

use super::{Run, Stop};
use crate::operation::{ALIAS, Intent, Phase, alias_name, expire, pay_to_read};
use crate::rulings::put_entry;

#[derive(Default)]
pub(super) struct Earlier {
    /// The operation that this call continues.
    pub main: Option<Operation>,
    /// Whether the caller picked `main` by an id, and so means that operation and no new one.
    pub is_named: bool,
    /// Identical calls that may have happened.
    pub unknown: Vec<Operation>,
    /// What closes those whose time is up.
    pub tidying: Vec<Change>,
    alias: Option<Entry>,
}

impl Run<'_> {
    /// `may_be_open` is `false` if it is known that every operation with the call's digest is closed.
    pub(super) async fn earlier(&self, tier: Tier, now: Millis, may_be_open: bool) -> Result<Earlier, Stop> {
        let (store, task) = (&self.session.shared.store, &self.session.task);
        let digest = self.record.digest.as_deref().unwrap_or_default();
        let mut earlier = Earlier::default();
        if let Some(key) = &self.key {
            earlier.alias = store.entry(ALIAS, &self.record.tenant, &alias_name(&task.id, key)).await?;
        }
        let pinned = self.errand.operation();
        let id = pinned.or(self.joined.as_deref()).or(earlier.alias.as_ref().map(|alias| &*alias.value));
        let named = match id {
            Some(id) => {
                pay_to_read(store.operation_size(id).await?)?;
                store.operation(id).await?
            }
            None => None,
        };
        if let Some(other) = named.as_ref().filter(|named| named.digest != digest) {
            let cause = if pinned.is_some() { Cause::Changed } else { Cause::OperationReused };
            return Err(cause
                .because(format!("the call or its tool is not that of operation {}", other.id))
                .into());
        }
        // An id whose call came to nothing is free for another try.
        let counts = |named: &Operation| match Phase::of(named, now) {
            Phase::Done | Phase::Unknown | Phase::Repeated | Phase::Running => true,
            _ => named.state != State::Closed && now < named.expires_at,
        };
        earlier.main = named.filter(|named| pinned.is_some() || counts(named));
        earlier.is_named = earlier.main.is_some();

        if !may_be_open {
            return Ok(earlier);
        }
        let delivered = task.delivered.lock().clone();
        match store.same_operations_size(&task.id, digest).await? {
            OperationSize { call: 0, .. } => return Ok(earlier),
            size => pay_to_read(size)?,
        }
        for same in store.same_operations(&task.id, digest).await? {
            let phase = Phase::of(&same, now);
            // Reading twice harms nobody, unless a person would be asked twice.
            let is_plain_read = tier == Tier::Read && Intent::of(&same)?.concerns.is_empty();
            if is_plain_read || delivered.contains(&same.id) || earlier.is(&same) {
                continue;
            }
            match phase {
                Phase::Unknown => earlier.unknown.push(same),
                _ if same.expires_at <= now => earlier.tidying.extend(expire(&same)?),
                _ => _ = earlier.main.get_or_insert(same),
            }
        }
        Ok(earlier)
    }

    /// Makes the host's id lead to this operation, unless it does already.
    pub(super) fn alias(&self, earlier: &Earlier, operation: &str) -> Option<Change> {
        let key =
            self.key.as_ref().filter(|_| earlier.alias.as_ref().is_none_or(|old| old.value != operation))?;
        let from_version = earlier.alias.as_ref().map(|alias| alias.version);
        let name = alias_name(self.session.task_id(), key);
        Some(put_entry(
            [ALIAS, &self.record.tenant, &name],
            from_version,
            operation.to_owned(),
            self.record.at,
        ))
    }
}

impl Earlier {
    fn is(&self, other: &Operation) -> bool {
        self.main.as_ref().is_some_and(|main| main.id == other.id)
    }
}
