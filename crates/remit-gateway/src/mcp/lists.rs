//! Lists and suggestions. Each holds only what the caller may know of.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use remit_core::{Call, Cause, Completion, Reading, Subject, Surface, Tool};
use remit_json::{Draft, Json, Node, Object};
use remit_mcp::upstream::Error as UpstreamError;
use remit_mcp::{Method, NoPeer, RpcError};
use remit_scrub::{Certainty, Masking};

use crate::pipeline::{PLAN_LISTING, PLAN_TOOL, Run, Stop, scrubbing};
use crate::{NotRun, Session, visible};

/// How long a list waits for upstreams to confirm their definitions. A slow one then shows its last.
const CONFIRM_WITHIN: Duration = Duration::from_secs(1);
/// MCP's own limit.
const MOST_SUGGESTIONS: usize = 100;

pub struct Listed {
    /// As `tools/list` gives it.
    pub definition: Json,
    pub is_host_run: bool,
}

impl Session {
    pub(super) async fn list(&self, method: Method, params: &Json) -> Result<Object, RpcError> {
        let mut run = Run::new(self, method.name().to_owned(), &NoPeer);
        let timing = run.time(method, None);
        let listed = match run.list(method, params.node()).await {
            Ok(result) => Ok(result),
            Err(stop) => Err(run.stopped(stop).await),
        };
        timing.end(|| listed.as_ref().err().map(|refusal| refusal.status.as_str()));
        listed.map_err(|refusal| super::error(&refusal))
    }

    /// The tools that this caller sees, as `tools/list` gives them.
    pub fn tools(&self) -> Vec<Json> {
        let run = Run::new(self, String::new(), &NoPeer);
        let admitted = run.admit_as_last_known().ok().filter(|_| self.is_live());
        admitted.map(|(_in_flight, subject)| run.named(Surface::Tool, &subject)).unwrap_or_default()
    }

    /// The same, brought up to date, and with the tools that the host runs itself.
    pub async fn all_tools(&self) -> Result<Vec<Listed>, NotRun> {
        let mut run = Run::new(self, Method::ListTools.name().to_owned(), &NoPeer);
        let listed = async {
            let (_in_flight, subject) = run.admit().await?;
            drop(run.hold().await?);
            run.confirm_definitions().await;
            let listed = run.seen(Surface::Tool, &subject);
            self.shared
                .store
                .note(run.entry("allowed", "listed", Some(format!("{} shown", listed.len()))))
                .await?;
            Ok(listed)
        };
        match listed.await {
            Ok(listed) => Ok(listed),
            Err(stop) => Err(run.stopped(stop).await),
        }
    }
}

impl Run<'_> {
    async fn list(&mut self, method: Method, params: Node<'_>) -> Result<Object, Stop> {
        let (_in_flight, subject) = self.admit().await?;
        drop(self.hold().await?);
        if method == Method::Complete {
            return self.complete(params, &subject).await;
        }
        // A cursor counts only entries that the caller sees, so it says nothing of the others.
        let cursor = params.get("cursor").filter(|cursor| cursor.raw() != "null");
        let start = cursor.map(|cursor| {
            cursor.as_str().and_then(|text| text.parse::<u32>().ok()).map(|start| start as usize)
        });
        let start = start
            .unwrap_or(Some(0))
            .ok_or_else(|| Cause::BadArguments.because("The cursor is not one that Remit gave"))?;
        let end = start + usize::from(self.world.config.limits.page_size.get());
        if start == 0 && method != Method::ListResources {
            self.confirm_definitions().await;
        }
        let (key, entries) = match method {
            Method::ListResources => {
                let (contracts, entries): (Vec<_>, _) =
                    self.resources(&subject, end + 1).await?.into_iter().unzip();
                let on_page =
                    contracts.iter().take(end).skip(start).map(|contract| (contract.name(), contract));
                for contract in std::collections::BTreeMap::from_iter(on_page).into_values() {
                    self.take_in_listing(contract).await?;
                }
                ("resources", entries)
            }
            Method::ListResourceTemplates => {
                let seen = self.world.catalog.templates.iter().filter(|(_, contract)| subject.sees(contract));
                ("resourceTemplates", seen.map(|(template, _)| template.json().clone()).collect())
            }
            Method::ListPrompts => ("prompts", self.named(Surface::Prompt, &subject)),
            _ => ("tools", self.named(Surface::Tool, &subject)),
        };
        let next = (entries.len() > end).then(|| end.to_string());
        // A schema's example of a card number is nobody's data.
        let masking = if method == Method::ListResources { Masking::RESULTS } else { Masking::SECRETS };
        let page = scrubbing::entries(entries.into_iter().take(end).skip(start), masking);
        self.session
            .shared
            .store
            .note(self.entry("allowed", "listed", Some(format!("{} shown", page.len()))))
            .await?;
        Ok(Object::new().with(key, page).with_some("nextCursor", next))
    }

    async fn confirm_definitions(&mut self) {
        let refreshed = join_all(self.world.links.values().map(|link| link.refreshed()));
        let _ = tokio::time::timeout(CONFIRM_WITHIN, refreshed).await;
        self.catch_up();
    }

    fn named(&self, surface: Surface, subject: &Subject) -> Vec<Json> {
        let callable = self.seen(surface, subject).into_iter().filter(|listed| !listed.is_host_run);
        callable.map(|listed| listed.definition).collect()
    }

    fn seen(&self, surface: Surface, subject: &Subject) -> Vec<Listed> {
        let is_plan = |name: &str| surface == Surface::Tool && self.is_plan_tool(name);
        let is_on =
            |name: &str| surface != Surface::Tool || self.ruled.check_tool(name, &self.record.tenant).is_ok();
        let all = self.world.catalog.all(surface);
        let seen = all.filter(|tool| subject.sees(tool) && is_on(tool.name()) && !is_plan(tool.name()));
        let plan = PLAN_LISTING.as_ref().filter(|_| is_plan(PLAN_TOOL)).map(|plan| (plan, false));
        let seen = seen.map(|tool| (tool.listing(), self.is_host_run(tool))).chain(plan);
        seen.map(|(definition, is_host_run)| Listed { definition: definition.clone(), is_host_run }).collect()
    }

    /// Names and titles are content too, and no pin covers them.
    async fn take_in_listing(&self, contract: &Tool) -> Result<(), Stop> {
        let steered = self.hold().await?.state().labels().is_exposed();
        self.take_in(&mut Reading::of_listing(&self.world.config.rules, contract, &self.record.id, steered))
            .await
            .map(drop)
    }

    /// The first `most` resources that the caller could read.
    async fn resources(&self, subject: &Subject, most: usize) -> Result<Vec<(Arc<Tool>, Json)>, Stop> {
        const CHECKED_AT_ONCE: usize = 64;
        let catalog = &self.world.catalog;
        let links: Vec<_> =
            self.world.links.values().filter(|link| catalog.has_resources(&link.name)).collect();
        let wait = self.world.config.limits.startup_wait.duration();
        let listings = join_all(links.iter().map(|link| tokio::time::timeout(wait, link.resources()))).await;
        let mut candidates = Vec::new();
        for (link, listing) in links.into_iter().zip(listings) {
            let listing = listing.unwrap_or_else(|_| Err(UpstreamError::Lost("it is too slow".into())));
            let entries = listing.inspect_err(|error| {
                tracing::warn!(
                    "the resources of `{}` are left out: {}",
                    link.name,
                    visible(&error.to_string())
                )
            });
            candidates.extend(entries.unwrap_or_default().into_iter().filter_map(|entry| {
                let uri = entry.node().get_str("uri")?.into_owned();
                let (contract, parts) =
                    catalog.route(&uri).filter(|(contract, _)| contract.upstream() == link.name)?;
                Some((Call::of_uri(contract, uri, parts, subject.principal()).ok()?, entry))
            }));
        }
        let mut shown = Vec::new();
        for batch in candidates.chunks(CHECKED_AT_ONCE) {
            if shown.len() >= most {
                break;
            }
            let facts = self
                .look_up(&batch.iter().flat_map(|(call, _)| call.resources()).cloned().collect::<Vec<_>>())
                .await?;
            shown.extend(
                batch
                    .iter()
                    .filter(|(call, _)| subject.may_watch(call, &facts).is_ok())
                    .map(|(call, entry)| (Arc::clone(call.tool()), entry.clone())),
            );
        }
        Ok(shown)
    }

    async fn complete(&mut self, params: Node<'_>, subject: &Subject) -> Result<Object, Stop> {
        scrubbing::refuse_secrets(params.raw(), Certainty::Shaped)?;
        let reference =
            |key: &str| params.get("ref").and_then(|reference| reference.get_str(key)).unwrap_or_default();
        let (tool, name) = if reference("type") == "ref/resource" {
            let uri = reference("uri");
            let template = self.world.catalog.templates.iter().find(|(template, _)| template.name() == uri);
            (template.ok_or_else(|| Cause::Unknown.because("there is no such template"))?.1.clone(), uri)
        } else {
            (self.find(Surface::Prompt, &reference("name")).await?, reference("name"))
        };
        self.record.resource = vec![format!("{}:{}", tool.surface().noun(), tool.name())];
        let Some((completion, order)) = Completion::new(subject, &tool, &name, params)? else {
            self.session.shared.store.note(self.entry("denied", "not_checkable", None)).await?;
            return Ok(suggestions(Vec::new()));
        };
        let clearance = subject.may_tell(tool.upstream(), self.hold().await?.state().labels());
        if let Err(concern) = clearance {
            self.session
                .shared
                .store
                .note(self.entry("denied", &concern.code, Some(concern.explanation)))
                .await?;
            return Ok(suggestions(Vec::new()));
        }
        self.session.shared.store.note(self.entry("allowed", "permitted", None)).await?;
        let result = match self.send(&order).await {
            Ok(result) => result,
            Err(UpstreamError::Rpc(_)) => return Ok(suggestions(Vec::new())),
            Err(error) => return Err(Stop::upstream_down(order.upstream(), error.to_string())),
        };
        let Some(result) = scrubbing::json(result, Masking::RESULTS) else {
            return Ok(suggestions(Vec::new()));
        };
        if !completion.is_checked() {
            self.take_in_listing(&tool).await?;
            return Ok(Object::new().with_some("completion", result.get("completion")));
        }
        let offered = result
            .get("completion")
            .and_then(|completion| completion.get("values"))
            .into_iter()
            .flat_map(Node::items);
        let named: Vec<_> = offered
            .take(MOST_SUGGESTIONS)
            .filter_map(|value| Some((value, completion.resources(value)?)))
            .collect();
        let resources: Vec<_> = named.iter().flat_map(|(_, resources)| resources).cloned().collect();
        self.may_send(subject, tool.upstream(), &resources).await?;
        let facts = self.look_up(&resources).await?;
        let known =
            named.into_iter().filter(|(_, resources)| subject.may_know_of(&tool, resources, &facts).is_ok());
        let known: Vec<_> = known.map(|(value, _)| value.into()).collect();
        if !known.is_empty() {
            self.take_in_listing(&tool).await?;
        }
        Ok(suggestions(known))
    }
}

/// With no `total` or `hasMore`, which would count what was removed.
fn suggestions(values: Vec<Draft>) -> Object {
    Object::new().with("completion", Object::new().with("values", values))
}
