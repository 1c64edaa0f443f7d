//! Claiming, signing and sending messages.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use http::HeaderValue;
use remit_auth::web::{WebError, post};
use remit_core::Millis;
use remit_store::{Change, Entry, Error, Record, Store};
use ring::hmac;

use super::config::Webhook;
use super::outbox::{Message, delete};
use crate::identity::new_id;
use crate::tasks::{from_text, to_text};
use crate::{now, visible};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const AT_ONCE: u32 = 16;
/// Longer than a request can take, so that only a dead process lets it lapse.
const LEASE: Millis = 15_000;
const LONGEST_PAUSE: Millis = 300_000;

impl Webhook {
    pub(super) async fn deliver_forever(&self, store: &Store) {
        loop {
            // The store reports its own failures, and whatever was left undone is still due.
            let _ = self.announce_settled(store).await;
            let due = store.entries(&self.outbox(), Some(now()), AT_ONCE).await.unwrap_or_default();
            let attempts = join_all(due.into_iter().map(|entry| self.attempt(store, entry))).await;
            if !attempts.iter().any(Result::is_ok) {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }

    async fn attempt(&self, store: &Store, mut entry: Entry) -> Result<(), Error> {
        let mut message: Message = from_text(&entry.value)?;
        let deadline = message.at + self.give_up_after.millis();
        if !self.hears_of(&entry.tenant) {
            return self.give_up(store, entry, message, "its tenant is no longer listed").await;
        }
        message.attempts += 1;
        entry.value = to_text(&message)?;
        // Of the replicas that found it due, only one gets past this.
        postpone(store, &mut entry, now() + LEASE).await?;
        let Err(failure) = self.send(&entry.name, &message.body).await else {
            return store.commit(vec![delete(entry)]).await;
        };
        if deadline <= now() {
            return self.give_up(store, entry, message, &failure.to_string()).await;
        }
        if message.attempts == 1 {
            tracing::warn!(
                "the webhook `{}` failed, and will be tried again: {failure}",
                visible(&self.name)
            );
        }
        postpone(store, &mut entry, deadline.min(now() + pause_after(message.attempts))).await
    }

    async fn send(&self, id: &str, body: &str) -> Result<(), WebError> {
        let timestamp = (now() / 1000).to_string();
        let signature = hmac::sign(&self.key, format!("{id}.{timestamp}.{body}").as_bytes());
        let signature = format!("v1,{}", BASE64_STANDARD.encode(signature));
        let mut request = post(&self.url, "application/json", body.to_owned());
        let headers =
            [("webhook-id", id), ("webhook-timestamp", &timestamp), ("webhook-signature", &signature)];
        for (name, value) in headers {
            request.headers.insert(name, HeaderValue::from_str(value).map_err(|_| WebError::Malformed)?);
        }
        let status = self.web.send(request).await?.status;
        status.is_success().then_some(()).ok_or(WebError::Status(status))
    }

    async fn give_up(&self, store: &Store, entry: Entry, message: Message, why: &str) -> Result<(), Error> {
        let detail = format!("{} was dropped after {} attempts: {why}", entry.name, message.attempts);
        let record = Record {
            id: new_id(),
            at: now(),
            tenant: entry.tenant.clone(),
            action: "webhooks/deliver".into(),
            resource: vec![format!("webhook:{}", self.name)],
            origin: "local".into(),
            outcome: "unavailable".into(),
            reason: "webhook_dropped".into(),
            detail: Some(detail.clone()),
            operation: Some(message.operation),
            ..Record::default()
        };
        store.commit(vec![delete(entry), Change::Record(record)]).await?;
        tracing::error!("the webhook `{}`: {detail}", visible(&self.name));
        Ok(())
    }
}

/// On condition that nobody else has touched it.
async fn postpone(store: &Store, entry: &mut Entry, due_at: Millis) -> Result<(), Error> {
    let from_version = Some(entry.version);
    (entry.version, entry.due_at) = (entry.version + 1, due_at);
    store.commit(vec![Change::PutEntry { from_version, entry: entry.clone() }]).await
}

/// A second, doubling each time, less up to a fifth so that messages which failed together spread out.
fn pause_after(attempts: u32) -> Millis {
    let pause = LONGEST_PAUSE.min(500 << attempts.min(10));
    pause - rand::random_range(0..pause / 5)
}

#[cfg(test)]
mod tests {
    use super::pause_after;

    #[test]
    fn pauses_double_up_to_five_minutes() {
        for (attempts, longest) in [(1, 1000), (2, 2000), (9, 256_000), (10, 300_000), (u32::MAX, 300_000)] {
            assert!((longest * 4 / 5..=longest).contains(&pause_after(attempts)), "{attempts}");
        }
    }
}
