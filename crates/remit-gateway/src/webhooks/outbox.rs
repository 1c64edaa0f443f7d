//! What is stored for a webhook: messages to deliver, and approvals whose end it is to hear of.

use std::collections::HashSet;

use remit_core::Millis;
use remit_json::Object;
use remit_store::{Change, Entry, Error, Operation, Store};
use serde::{Deserialize, Serialize};

use super::config::{Webhook, WebhookEvent};
use crate::operation::{Intent, Phase};
use crate::tasks::to_text;
use crate::{format_time, now};

pub(crate) const OUTBOX: &str = "webhook_message";

#[derive(Serialize, Deserialize)]
pub(crate) struct Message {
    pub body: String,
    pub operation: String,
    pub at: Millis,
    pub attempts: u32,
}

/// The changes to commit with a new approval.
pub(crate) fn announce(webhooks: &[Webhook], approval: &Operation) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    for webhook in webhooks.iter().filter(|webhook| webhook.hears_of(&approval.tenant)) {
        if webhook.events.contains(&WebhookEvent::Pending) {
            changes.push(webhook.message("pending", approval, Phase::Pending)?);
        }
        if webhook.events.contains(&WebhookEvent::Settled) {
            changes.push(insert(webhook.watchlist(), approval, approval.id.clone(), String::new()));
        }
    }
    Ok(changes)
}

impl Webhook {
    /// Each webhook has entries of its own kinds, so that one which is down holds up no other.
    pub(super) fn outbox(&self) -> String {
        format!("{OUTBOX}:{}", self.name)
    }

    fn watchlist(&self) -> String {
        format!("webhook_watch:{}", self.name)
    }

    /// It holds no digest, and nothing that comes from the arguments.
    fn message(&self, event: &str, approval: &Operation, phase: Phase) -> Result<Change, Error> {
        let (Intent { record, key, .. }, at) = (Intent::of(approval)?, now());
        let data = Object::new()
            .with("id", approval.id.clone())
            .with("status", phase.name())
            .with("task", approval.task.clone())
            .with("tenant", record.tenant)
            .with("user", record.principal)
            .with("tool", record.action)
            .with_some("operation_id", key)
            .with("expires_at", format_time(approval.expires_at));
        let body = Object::new().with("type", format!("approval.{event}")).with("timestamp", format_time(at));
        let body = body.with("data", data).to_string();
        let message = to_text(&Message { body, operation: approval.id.clone(), at, attempts: 0 })?;
        Ok(insert(self.outbox(), approval, format!("msg_{}_{event}", approval.id), message))
    }

    /// Turns each watched approval that has ended into a message. One can end with no commit, as by
    /// expiry, or in a command that has no configuration, so looking is the only way to see them all.
    pub(super) async fn announce_settled(&self, store: &Store) -> Result<(), Error> {
        let watched = store.entries(&self.watchlist(), None, u32::MAX).await?;
        if watched.is_empty() {
            return Ok(());
        }
        let pending = HashSet::<_>::from_iter(store.pending_ids(None, None, now()).await?);
        let mut endings = Vec::new();
        for entry in watched.into_iter().filter(|entry| !pending.contains(&entry.name)) {
            let approval = store.operation(&entry.name).await?;
            let message = match approval.map(|approval| (Phase::of(&approval, now()), approval)) {
                Some((Phase::Pending | Phase::Running, _)) => continue,
                Some((phase, approval)) => Some(self.message("settled", &approval, phase)?),
                None => None,
            };
            endings.push(store.commit([delete(entry)].into_iter().chain(message).collect()));
        }
        // After a conflict another replica has done it, and after a failure the next round will.
        futures_util::future::join_all(endings).await;
        Ok(())
    }
}

fn insert(kind: String, about: &Operation, name: String, value: String) -> Change {
    let entry = Entry { kind, tenant: about.tenant.clone(), name, version: 0, due_at: now(), value };
    Change::PutEntry { from_version: None, entry }
}

pub(super) fn delete(Entry { kind, tenant, name, version, .. }: Entry) -> Change {
    Change::DeleteEntry { kind, tenant, name, version }
}
