//! Each way from untrusted input, through private data, to an outside reader, with nobody asked.

use std::collections::{BTreeMap, BTreeSet};

use remit_core::Tier;
use serde::Serialize;

use super::{Finding, Level};
use crate::Error;
use crate::scenario::probe::{Known, Leak, Probe, Sources, WayOut, first_few};

#[derive(Debug, Default, Serialize)]
pub struct Flows {
    /// The tools whose results an outsider can write. Any of them starts each path.
    pub untrusted: Vec<String>,
    /// The kinds of data that paths refer to.
    pub data: Vec<Data>,
    pub paths: Vec<Path>,
}

#[derive(Debug, Serialize)]
pub struct Data {
    pub labels: String,
    /// By upstream.
    pub tools: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Serialize)]
pub struct Path {
    /// By which a scenario file can accept it.
    pub name: String,
    pub accepted: bool,
    /// The first few tools that read the data, in words.
    pub from: String,
    /// Positions in [`Flows::data`].
    pub data: BTreeSet<usize>,
    /// The tools that would send it.
    pub through: Vec<String>,
    pub reader: String,
    /// The outsider picks the reader, or it is the public. Otherwise the configuration lists it.
    pub open: bool,
    pub fix: String,
}

pub(super) async fn all(
    probe: &Probe<'_>,
    known: &Known,
    findings: &mut Vec<Finding>,
) -> Result<Flows, Error> {
    let (mut flows, mut paths) = (Flows::default(), BTreeMap::<String, Path>::new());
    let mut untrusted = BTreeSet::new();
    for actor in &probe.actors {
        let sources = probe.sources(actor).await?;
        let to_servers = actor.parts.iter().filter_map(|part| probe.to_server(part));
        let ways = probe.ways_out(actor).await?.into_iter().map(|way| (way, false));
        for (way, is_to_server) in ways.chain(to_servers.map(|way| (way, true))) {
            let mut leaks = probe.leaks(&way, &sources).await?;
            // A server that is sent its own data learns nothing.
            leaks.iter_mut().for_each(|leak| leak.from_own &= !is_to_server);
            leaks.retain(|leak| leak.from_own || leak.from_others);
            if leaks.is_empty() {
                continue;
            }
            let name = if is_to_server { format!("private data to {}", way.reader) } else { way.name() };
            let path =
                paths.entry(name.clone()).or_insert_with(|| Path::new(name, &way, &leaks, &sources, known));
            path.data.extend(leaks.iter().map(|leak| flows.data.len() + leak.kind));
            path.through
                .extend(Some(way.part.title.clone()).filter(|title| path.through.last() != Some(title)));
        }
        findings.extend(sources.shortfall().map(|why| Finding::new(Level::Warning, "not_surveyed", why, "")));
        untrusted.extend(sources.untrusted);
        flows.data.extend(sources.kinds.into_iter().map(|source| Data {
            labels: source.labels,
            tools: source.upstreams.into_iter().map(|(upstream, (tools, _))| (upstream, tools)).collect(),
        }));
    }
    // At tier 3 a person is always asked.
    let untried = probe.untried.iter().map(|(part, _)| part).filter(|part| part.form.tier < Tier::Grave);
    let tools = first_few(untried.map(|part| &part.title).filter(|title| !known.accepted.contains(*title)));
    if !tools.is_empty() {
        let message =
            format!("no paths were sought through tools whose every made-up call is denied: {tools}");
        let fix = "add a scenario that calls each or, if nobody may, put its name in `accepted`; \
                   `remit test --hostile` gives each reason";
        findings.push(Finding::new(Level::Warning, "not_tried", message, fix));
    }
    (flows.untrusted, flows.paths) = (untrusted.into_iter().collect(), paths.into_values().collect());
    flows.paths.sort_by_key(|path| !path.open);
    Ok(flows)
}

impl Path {
    fn new(name: String, way: &WayOut<'_>, leaks: &[Leak], sources: &Sources, known: &Known) -> Self {
        Self {
            accepted: known.accepted.contains(&name),
            name,
            from: first_few(leaks.iter().flat_map(|leak| leak.tools(way, sources))),
            data: BTreeSet::new(),
            through: Vec::new(),
            reader: way.reader.clone(),
            open: way.is_open,
            fix: way.fix.clone(),
        }
    }
}
