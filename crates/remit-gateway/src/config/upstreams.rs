//! From the upstreams and workspaces as they are written to how each is reached and what its tools are.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_core::{Contract, Declared, Problem, Surface, UpstreamTerms};
use remit_tools::{Setting, Toolbox, WorkspaceConfig};

use super::Reach;
use super::file::{File, Upstream};
use super::secrets::Reader;
use crate::packs::{self, Contents};

/// Fills in what each upstream's pack says, wherever the configuration is silent.
pub(super) fn add_packs(file: &mut File) -> Result<(), Problem> {
    let mut types = BTreeMap::new();
    for (name, upstream) in &mut file.upstreams {
        let Some(pack) = &upstream.pack else { continue };
        let place = |problem: Problem| problem.under(&[&"upstreams", name, &"pack"]);
        let mut contents = packs::named(pack).and_then(|pack| pack.contents(name)).map_err(place)?;
        for (type_name, packed) in std::mem::take(&mut contents.resources) {
            let merged = packs::beneath(file.resources.remove(&type_name), packed);
            add_new(&mut types, type_name, merged).map_err(place)?;
        }
        if contents.reaches_files {
            join_workspace(upstream, &file.workspaces).map_err(place)?;
        }
        fill(upstream, contents);
    }
    file.resources.extend(types);
    Ok(())
}

/// A server that opens a workspace's files must not be a way round their labels.
fn join_workspace(
    upstream: &mut Upstream,
    workspaces: &BTreeMap<String, WorkspaceConfig>,
) -> Result<(), Problem> {
    if workspaces.len() > 1 && upstream.store.is_none() {
        return Err(Problem::new("this server opens files, and nothing says which workspace's")
            .fix("set `store` to that workspace's name, or to a new name if it reaches none"));
    }
    let store = upstream.store.clone().or_else(|| workspaces.keys().next().cloned());
    let workspace = store.as_ref().and_then(|name| workspaces.get(name));
    let sensitivity = workspace.map(|workspace| workspace.sensitivity.unwrap_or_default());
    (upstream.store, upstream.sensitivity) = (store, upstream.sensitivity.or(sensitivity));
    Ok(())
}

fn fill(upstream: &mut Upstream, pack: Contents) {
    // Behind a URL there is another party, whatever the server is.
    upstream.internal.get_or_insert(pack.internal && upstream.url.is_none());
    upstream.sensitivity = upstream.sensitivity.or(pack.sensitivity);
    upstream.audience = upstream.audience.take().or(pack.audience);
    upstream.store = upstream.store.take().or(pack.store);
    for (own, packed) in [(&mut upstream.tools, pack.tools), (&mut upstream.resources, pack.uris)] {
        for (name, contract) in packed {
            own.entry(name).or_insert(Contract { packed: true, ..contract });
        }
    }
}

pub(super) fn add_upstream(
    declared: &mut Declared,
    written: Upstream,
    setting: &Setting<'_>,
    reader: &Reader<'_>,
    limits: remit_json::Limits,
) -> Result<Reach, Problem> {
    let built = [
        written.host.as_ref().map(|config| ("host", config.build(setting))),
        written.fetch.as_ref().map(|config| ("fetch", config.build(setting))),
        written.api.as_ref().map(|config| ("api", config.build(setting))),
        written.database.as_ref().map(|config| ("database", config.build(setting))),
        written.smtp.as_ref().map(|config| ("smtp", config.build(setting))),
    ];
    let toolboxes = built.into_iter().flatten().map(|(key, toolbox)| toolbox.map_err(|p| p.under(&[&key])));
    let reach = Reach::new(&written, toolboxes.collect::<Result<_, _>>()?, limits, setting, reader)?;
    let is_local = written.command.is_some() || written.library;
    let Upstream { prefix, internal, trust, sensitivity, audience, store, .. } = written;
    let internal = internal.unwrap_or_default();
    let tables = Surface::ALL.into_iter().zip([written.tools, written.prompts, written.resources]);
    let contracts = tables.flat_map(|(surface, table)| {
        table.into_iter().map(move |(name, contract)| ((surface, name), contract))
    });
    let contracts = contracts.collect();
    let terms = UpstreamTerms { prefix, internal, is_local, trust, sensitivity, audience, store, contracts };
    declare(declared, setting.name, terms, reach.toolbox())?;
    Ok(reach)
}

pub(super) fn add_workspace(
    declared: &mut Declared,
    written: WorkspaceConfig,
    setting: &Setting<'_>,
    reader: &Reader<'_>,
    limits: remit_json::Limits,
) -> Result<Reach, Problem> {
    let reach = Reach::new(&Upstream::default(), vec![written.build(setting)?], limits, setting, reader)?;
    let WorkspaceConfig { prefix, trust, sensitivity, audience, .. } = written;
    let terms =
        UpstreamTerms { prefix, is_local: true, trust, sensitivity, audience, ..UpstreamTerms::default() };
    declare(declared, setting.name, terms, reach.toolbox())?;
    Ok(reach)
}

pub(super) fn add_agent(
    declared: &mut Declared,
    hooks: &crate::hooks::Setup,
    setting: &Setting<'_>,
    reader: &Reader<'_>,
    limits: remit_json::Limits,
) -> Result<Reach, Problem> {
    let mut reach = Reach::new(&Upstream::default(), vec![hooks.toolbox()?], limits, setting, reader)?;
    reach.is_host_run = true;
    let terms = UpstreamTerms { is_local: true, ..UpstreamTerms::default() };
    declare(declared, setting.name, terms, reach.toolbox())?;
    Ok(reach)
}

fn declare(
    declared: &mut Declared,
    name: &str,
    mut terms: UpstreamTerms,
    toolbox: Option<&Arc<dyn Toolbox>>,
) -> Result<(), Problem> {
    if let Some(toolbox) = toolbox {
        let known = &declared.principal.attributes;
        if let Some(unknown) = toolbox.attributes().iter().find(|name| !known.contains_key(*name)) {
            let problem = Problem::new(format!("`principal.{unknown}` is not declared"));
            let names = known.keys().map(String::as_str).chain(["id", "tenant"]);
            return Err(problem.nearest(unknown, names));
        }
        terms.internal |= toolbox.is_internal();
        terms.audience = terms.audience.or_else(|| toolbox.audience());
        for (tool, contract) in
            toolbox.tools().into_iter().filter_map(|tool| Some((tool.name, tool.contract?)))
        {
            terms.contracts.entry((Surface::Tool, tool)).or_insert(contract);
        }
        toolbox
            .resources()
            .into_iter()
            .try_for_each(|(name, resource)| add_new(&mut declared.resources, name, resource))?;
    }
    add_new(&mut declared.upstreams, name.to_owned(), terms)
}

fn add_new<T>(table: &mut BTreeMap<String, T>, name: String, value: T) -> Result<(), Problem> {
    let taken = Problem::new(format!("the name `{name}` is taken")).fix("rename one of the two");
    table.insert(name, value).map_or(Ok(()), |_| Err(taken))
}
