//! The configuration in force and the catalog that goes with it. A call sees one of these throughout.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use remit_auth::{Broker, RootKey};
use remit_core::{Allowance, Problem, Surface};
use remit_mcp::ListKind;
use remit_store::Store;
use remit_tools::OwnFiles;
use tokio::sync::{Mutex, broadcast};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::catalog::Catalog;
use crate::marks::Marks;
use crate::rulings::Rulings;
use crate::tasks::Tasks;
use crate::upstream::{Functions, Link};
use crate::{Config, Error, pins, visible};

pub(crate) struct World {
    pub config: Arc<Config>,
    pub links: Links,
    pub catalog: Catalog,
    pub own_files: OwnFiles,
}

type Links = BTreeMap<String, Arc<Link>>;

pub(crate) struct Shared {
    pub store: Store,
    pub root_key: RootKey,
    pub broker: Arc<Broker>,
    pub world: ArcSwap<World>,
    pub tasks: Arc<Tasks>,
    pub marks: Arc<Marks>,
    pub rulings: Arc<Rulings>,
    /// Effects and commits that outlast their callers. Stopping waits for them.
    pub work: TaskTracker,
    /// By tenant, user and tool, so that opening another task buys no more calls.
    pub allowances: parking_lot::Mutex<HashMap<[String; 3], Allowance>>,
    pub changes: broadcast::Sender<ListKind>,
    pub stopped: CancellationToken,
    pub telemetry: crate::telemetry::Telemetry,
    data_dir: PathBuf,
    functions: BTreeMap<String, Functions>,
    reloading: Mutex<()>,
    /// Held from reading the pins to replacing the world. It holds what has been logged already.
    publishing: Mutex<Vec<String>>,
}

impl World {
    pub fn knows_tool(&self, name: &str) -> bool {
        self.catalog.get(Surface::Tool, name).is_some()
            || self.catalog.is_withheld(Surface::Tool, name)
            || self.config.rules.owner(Surface::Tool, name).is_some()
    }
}

impl Shared {
    pub fn new(
        store: Store,
        root_key: RootKey,
        data_dir: PathBuf,
        config: Arc<Config>,
        functions: BTreeMap<String, Functions>,
    ) -> Arc<Self> {
        Arc::new(Self {
            broker: Broker::new(store.clone(), root_key.clone()),
            store,
            root_key,
            world: ArcSwap::from_pointee(World {
                config,
                links: Links::new(),
                catalog: Catalog::default(),
                own_files: OwnFiles::default(),
            }),
            tasks: Arc::default(),
            marks: Arc::default(),
            rulings: Arc::default(),
            work: TaskTracker::new(),
            allowances: parking_lot::Mutex::default(),
            changes: broadcast::Sender::new(16),
            stopped: CancellationToken::new(),
            telemetry: Default::default(),
            data_dir,
            functions,
            reloading: Mutex::default(),
            publishing: Mutex::default(),
        })
    }

    /// Puts a configuration in force, or changes nothing.
    pub async fn adopt(self: &Arc<Self>, config: Arc<Config>) -> Result<(), Error> {
        let _one_at_a_time = self.reloading.lock().await;
        let earlier = self.world.load().links.clone();
        let own_files = config.own_files(&self.data_dir);
        // A server's sandbox masks the files that were Remit's own when it started.
        let has_same_masks = self.world.load().own_files == own_files;
        let mut links = Links::new();
        let adopted = async {
            for (name, reach) in &config.upstreams {
                let kept = earlier.get(name).filter(|link| link.reach == *reach);
                let link = match kept.filter(|_| has_same_masks || !reach.is_sandboxed()) {
                    Some(link) => Arc::clone(link),
                    None => {
                        let link =
                            Link::start(name, reach, self.functions.get(name), &own_files, &self.broker);
                        let link = link.map_err(|cause| {
                            config.locate(Problem::new(cause).under(&[&"upstreams", name]))
                        })?;
                        tokio::spawn(Arc::clone(&link).follow(Arc::downgrade(self)));
                        link
                    }
                };
                links.insert(name.clone(), link);
            }
            let answered = links.iter().map(|(name, link)| async {
                if earlier.get(name.as_str()).is_some_and(|old| Arc::ptr_eq(old, link)) {
                    link.refreshed().await
                } else {
                    link.tried().await
                }
            });
            let _ = tokio::time::timeout(config.limits.startup_wait.duration(), join_all(answered)).await;
            self.publish(Some((Arc::clone(&config), links.clone()))).await
        };
        let outcome = adopted.await;
        if outcome.is_ok() && config.is_observing() {
            tracing::warn!(
                "OBSERVE MODE: the flow rule stops nothing, and only records what it would have stopped"
            );
        }
        let (kept, dropped) = if outcome.is_ok() { (&links, &earlier) } else { (&earlier, &links) };
        for link in dropped.values().filter(|link| !kept.values().any(|other| Arc::ptr_eq(link, other))) {
            let link = Arc::clone(link);
            match outcome {
                Ok(()) => _ = tokio::spawn(async move { link.retire().await }),
                Err(_) => link.stop().await,
            }
        }
        outcome
    }

    /// Called each time an upstream has been asked for its definitions.
    pub async fn upstream_answered(&self, announced: Option<ListKind>) {
        let world = self.world.load_full();
        let behind =
            |(name, link): (&String, &Arc<Link>)| !world.catalog.shows(name, link.offered.load().as_deref());
        // While a configuration is being adopted its links are not in the world yet, so always look then.
        let stale = world.links.iter().any(behind) || self.reloading.try_lock().is_err();
        if (stale || world.catalog.awaits_review().next().is_some())
            && let Err(error) = self.publish(None).await
            && !self.stopped.is_cancelled()
        {
            tracing::error!("cannot bring the tool list up to date: {error}");
        }
        announced.into_iter().for_each(|kind| _ = self.changes.send(kind));
    }

    /// With a new configuration, any problem refuses it. Without, problems only withhold their tools.
    async fn publish(&self, proposed: Option<(Arc<Config>, Links)>) -> Result<(), Error> {
        let mut logged = self.publishing.lock().await;
        let current = self.world.load_full();
        let is_new = proposed.is_some();
        let (config, links) =
            proposed.unwrap_or_else(|| (Arc::clone(&current.config), current.links.clone()));
        let (catalog, problems) = loop {
            let (pins, mut changes) = (self.store.pins().await?, Vec::new());
            let vet = |(name, link): (&String, &Arc<Link>)| {
                let offered = link.offered.load();
                let vetted = match link.reach.toolbox() {
                    Some(_) => pins::own(offered.as_deref()),
                    None => pins::vet(name, offered.as_deref(), &pins, config.lock.as_ref(), &mut changes),
                };
                (name.clone(), vetted)
            };
            let (catalog, problems) =
                Catalog::new(&config.rules, links.iter().map(vet).collect(), &current.catalog);
            if let Some(problem) = problems.first().filter(|_| is_new) {
                return Err(config.locate(problem.clone()).into());
            }
            match if changes.is_empty() { Ok(()) } else { self.store.commit(changes).await } {
                // Another process pinned first. What it saw counts.
                Err(remit_store::Error::Conflict) => {}
                committed => break committed.map(|()| (catalog, problems))?,
            }
        };

        let unreviewed = catalog.awaits_review().map(|(upstream, definition)| {
            let (noun, name) = (definition.surface().noun(), visible(definition.name()));
            format!("{noun} `{name}` of `{upstream}` is new or changed, and withheld; review it with `remit pins list`")
        });
        let warnings: Vec<_> = problems
            .into_iter()
            .map(|problem| format!("withheld: {}", config.locate(problem)))
            .chain(unreviewed)
            .collect();
        warnings
            .iter()
            .filter(|warning| !logged.contains(warning))
            .for_each(|warning| tracing::warn!("{warning}"));
        *logged = warnings;

        let kinds = Surface::ALL.into_iter().zip([ListKind::Tools, ListKind::Prompts, ListKind::Resources]);
        let changed: Vec<_> = kinds
            .filter(|(surface, _)| {
                is_new || catalog.fingerprint(*surface) != current.catalog.fingerprint(*surface)
            })
            .collect();
        let own_files = config.own_files(&self.data_dir);
        self.world.store(Arc::new(World { config, links, catalog, own_files }));
        changed.into_iter().for_each(|(_, kind)| _ = self.changes.send(kind));
        Ok(())
    }
}
