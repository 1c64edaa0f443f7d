//! Keeping up with what an upstream offers.

use std::sync::{Arc, Weak};
use std::time::Duration;

use remit_core::{Definition, Surface};
use remit_json::{Json, Node, Object};
use remit_mcp::upstream::{Call, Error, Event, Offer, Upstream};
use remit_mcp::{ListKind, Method, NoPeer};
use tokio::sync::broadcast::error::RecvError;

use super::{Backend, Link};
use crate::pins::{Definitions, fingerprint, keyed};
use crate::pipeline::scrubbing;
use crate::{Shared, visible};

/// For upstreams that change without saying so, and for definitions that a person has since accepted.
pub(super) const REFRESH_EVERY: Duration = Duration::from_secs(30);
const MOST_ENTRIES: usize = 100_000;
const MOST_BYTES: usize = 64 << 20;

pub(crate) struct Offered {
    /// `None` for tools in this process, which never change.
    pub offer: Option<Offer>,
    pub definitions: Definitions,
    /// Equal for equal definitions.
    pub fingerprint: String,
}

impl Link {
    /// Returns once the upstream has been asked again, and the catalog shows its answer.
    pub async fn refreshed(&self) {
        let mut ticket = 0;
        self.wanted.send_modify(|wanted| {
            *wanted += 1;
            ticket = *wanted;
        });
        let _ = self.done.subscribe().wait_for(|done| *done >= ticket).await;
    }

    /// Returns once the first attempt to reach the upstream is over.
    pub async fn tried(&self) {
        let _ = self.done.subscribe().wait_for(|done| *done > 0).await;
    }

    /// Runs until the link is stopped or the gateway is gone.
    pub async fn follow(self: Arc<Self>, shared: Weak<Shared>) {
        let mut wanted = self.wanted.subscribe();
        let mut events = match &self.backend {
            Backend::Mcp(upstream) => Some(upstream.events()),
            Backend::Functions(_) | Backend::BuiltIn(_) | Backend::StandIn(_) => None,
        };
        let (mut announced, mut was_up) = (None, true);
        while !self.slots.is_closed() {
            let ticket = *wanted.borrow_and_update();
            let fetched = if announced == Some(ListKind::Resources) && ticket == *self.done.borrow() {
                Ok(())
            } else {
                self.fetch().await
            };
            // Being stopped is no outage.
            if self.slots.is_closed() {
                break;
            }
            if let (Err(error), true) = (&fetched, was_up) {
                tracing::warn!("upstream `{}` is unavailable: {}", self.name, visible(&error.to_string()));
            }
            was_up = fetched.is_ok();
            let Some(shared) = shared.upgrade() else { break };
            shared.upstream_answered(announced.take()).await;
            drop(shared);
            self.done.send_replace(ticket);
            let event = async {
                match &mut events {
                    Some(events) => events.recv().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                _ = wanted.changed() => {}
                () = tokio::time::sleep(REFRESH_EVERY) => {}
                event = event => match event {
                    Ok(Event::ListChanged(kind)) => announced = Some(kind),
                    Ok(Event::Connected) | Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => break,
                },
            }
        }
        self.done.send_replace(u64::MAX);
    }

    pub async fn fetch(&self) -> Result<(), Error> {
        let (offer, definitions) = match &self.backend {
            Backend::StandIn(_) => return Ok(()),
            Backend::Functions(functions) => (None, functions.definitions()),
            Backend::BuiltIn(toolbox) => (None, super::built_in::definitions(&**toolbox)),
            Backend::Mcp(upstream) => {
                let offer = upstream.ready().await?;
                (Some(offer), self.in_time(definitions(upstream, offer, &self.name)).await?)
            }
        };
        let fingerprint = fingerprint(&definitions);
        self.offered.store(Some(Arc::new(Offered { offer, definitions, fingerprint })));
        Ok(())
    }

    /// Everything that `resources/list` gives. None of it has been checked for any caller.
    pub async fn resources(&self) -> Result<Vec<Json>, Error> {
        // What Remit's own session lists may be another user's.
        let (Backend::Mcp(upstream), None) = (&self.backend, &self.sessions) else { return Ok(Vec::new()) };
        let listing = async {
            let offered = upstream.ready().await?.resources;
            if offered {
                list(upstream, Method::ListResources, "resources", &self.name).await
            } else {
                Ok(Vec::new())
            }
        };
        self.in_time(listing).await
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let timed_out = |_| Err(Error::Lost(format!("it did not list within {:?}", self.reach.timeout)));
        tokio::time::timeout(self.reach.timeout, work).await.unwrap_or_else(timed_out)
    }
}

pub(super) async fn definitions(
    upstream: &Upstream,
    offer: Offer,
    owner: &str,
) -> Result<Definitions, Error> {
    let lists = [
        (offer.tools, Surface::Tool, Method::ListTools, "tools"),
        (offer.prompts, Surface::Prompt, Method::ListPrompts, "prompts"),
        (offer.resources, Surface::Resource, Method::ListResourceTemplates, "resourceTemplates"),
    ];
    let mut definitions = Definitions::new();
    for (_, surface, method, key) in lists.into_iter().filter(|(offered, ..)| *offered) {
        let entries = match list(upstream, method, key, owner).await {
            // Many servers declare prompts or resources and never implement these lists.
            Err(Error::Rpc(error)) if error.code == remit_mcp::RpcError::METHOD_NOT_FOUND => continue,
            entries => entries?,
        };
        // Definitions are stored when they are pinned. Masking more would change the version of one that has an example.
        let entries = scrubbing::entries(entries.into_iter(), remit_scrub::Masking::HELD);
        for (key, definition) in
            entries.into_iter().filter_map(|json| Definition::new(surface, json)).map(keyed)
        {
            let version = definition.version().to_owned();
            if definitions.insert(key.clone(), definition).is_some_and(|twin| twin.version() != version) {
                return Err(Error::Lost(format!(
                    "it lists two {}s named `{}`",
                    surface.noun(),
                    remit_core::brief(&key.1)
                )));
            }
        }
    }
    Ok(definitions)
}

async fn list(upstream: &Upstream, method: Method, key: &str, owner: &str) -> Result<Vec<Json>, Error> {
    let (mut entries, mut bytes, mut pages, mut cursor) = (Vec::new(), 0, 0, None);
    loop {
        let params = Object::new().with_some("cursor", cursor);
        let page = upstream
            .call(Call { method, params, epoch: None, owner, input_schema: None, peer: &NoPeer })
            .await?;
        entries.extend(page.get(key).into_iter().flat_map(Node::items).map(Node::to_json));
        (bytes, pages) = (bytes + page.raw().len(), pages + 1);
        if entries.len().max(pages) > MOST_ENTRIES || bytes > MOST_BYTES {
            return Err(Error::Lost(format!(
                "its list has more than {MOST_ENTRIES} entries or {MOST_BYTES} bytes"
            )));
        }
        cursor = page.get("nextCursor").filter(|next| next.as_str().is_some()).map(Node::to_json);
        if cursor.is_none() {
            return Ok(entries);
        }
    }
}
