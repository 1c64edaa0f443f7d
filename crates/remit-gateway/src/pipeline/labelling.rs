//! Labels on the way in and out: those that a write leaves, and those that content brings.

use remit_core::{Footprint, MarkKey, Reading, Write};

use super::content::Content;
use super::{Run, Stop};
use crate::marks::Edit;

/// What became of a call that was to make a record.
pub(super) enum Creation<'a> {
    NotSent,
    /// With no key, any record in the store may be the one.
    Sent(&'a [MarkKey]),
}

/// The name under which the marks are kept that all tenants see.
const ALL_TENANTS: &str = "*";

impl Run<'_> {
    /// An upstream keeps tenants' data apart, and a workspace is one folder for them all.
    pub(super) fn keeper_of(&self, footprint: &Footprint) -> &str {
        let is_shared = footprint.stores.iter().any(|store| self.world.config.workspaces.contains(store));
        if is_shared { ALL_TENANTS } else { &self.record.tenant }
    }

    /// Must return before the model gets the content. Gives the epoch whose labels now cover it.
    pub(crate) async fn take_in(&self, reading: &mut Reading) -> Result<u32, Stop> {
        self.take_in_with(reading, None).await
    }

    /// The same for a result or an error, whose words tell the task more.
    pub(super) async fn take_in_with(
        &self,
        reading: &mut Reading,
        content: Option<Content<'_>>,
    ) -> Result<u32, Stop> {
        content.into_iter().for_each(|content| self.quote(content, reading));
        let (shared, principal) = (&self.session.shared, self.session.principal());
        if let Some(footprint) = reading.footprint() {
            let mark = shared.marks.on(&shared.store, self.keeper_of(footprint), footprint).await?;
            reading.carry(&mark, principal);
        }
        if let Some(content) = content {
            self.consult_detectors(content, reading).await;
        }
        let mut held = self.hold().await?;
        held.absorb(reading).await?;
        Ok(held.state().epoch())
    }

    /// Must return before the write is sent.
    pub(super) async fn leave_mark(&self, write: &Write, operation: &str) -> Result<(), remit_store::Error> {
        self.edit_marks(write, &write.footprint, &|marks| {
            if write.creates {
                marks.begin_creating(&write.footprint, operation, &write.mark);
            }
        })
        .await
    }

    /// If this fails the mark stays on the whole store, which is stricter.
    pub(super) async fn settle_mark(&self, write: &Write, operation: &str, creation: Creation<'_>) {
        let footprint = match creation {
            Creation::NotSent => Footprint { stores: Vec::new(), keys: None },
            Creation::Sent(keys) => Footprint {
                keys: Some(keys.to_vec()).filter(|keys| !keys.is_empty()),
                ..write.footprint.clone()
            },
        };
        if let Err(error) = self.edit_marks(write, &footprint, &|marks| marks.end_creating(operation)).await {
            tracing::warn!("the labels of operation {operation} stay on its whole store: {error}");
        }
    }

    async fn edit_marks(
        &self,
        write: &Write,
        footprint: &Footprint,
        also: &(dyn Fn(&mut remit_core::TenantMarks) + Sync),
    ) -> Result<(), remit_store::Error> {
        let edit = Edit {
            summary: &|marks| {
                marks.write(footprint, &write.mark);
                also(marks);
            },
            keys: footprint.keys.as_deref().unwrap_or_default(),
            keyed: &|mark| _ = mark.join(&write.mark),
            also: None,
        };
        let shared = &self.session.shared;
        shared.marks.edit(&shared.store, self.keeper_of(&write.footprint), edit).await.map(drop)
    }
}
