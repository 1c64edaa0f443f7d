//! Asking each MCP server what it offers, and holding that against the contracts and the pins.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use remit_auth::Broker;
use remit_core::Surface;
use remit_store::Store;

use super::{Finding, Level, Setting};
use crate::catalog::Catalog;
use crate::pins::{self, Definitions, Vetted};
use crate::scenario::Props;
use crate::scenario::probe::first_few;
use crate::upstream::{Link, Offered};
use crate::{Config, Error, LOCK_FILE};

/// A first `npx` run downloads its package before it answers.
const PATIENCE: Duration = Duration::from_secs(30);

/// Gives the definitions that a gateway would use, for each server of which any are known.
pub(super) async fn ask(
    config: &Config,
    props: &Props,
    setting: &Setting<'_>,
    findings: &mut Vec<Finding>,
) -> Result<BTreeMap<String, Definitions>, Error> {
    let own_files = config.own_files(setting.data_dir);
    let servers = config.upstreams.iter().filter(|(name, reach)| reach.mcp(name, &own_files).is_some());
    let servers = Vec::from_iter(servers.map(|(name, _)| name));
    // Using a login may renew it, and so change the store.
    let (logins, asked): (Vec<_>, Vec<_>) =
        servers.iter().partition(|name| props.written.logins.contains(**name));
    let mut offers = match setting.is_offline {
        true => BTreeMap::new(),
        false => offers(config, props, setting, &asked, findings).await?,
    };
    if !logins.is_empty() && !setting.is_offline {
        let message = format!("not asked, since that would use a person's login: {}", first_few(logins));
        findings.push(Finding::new(Level::Note, "not_asked", message, ""));
    }
    if config.lock.is_none() && !servers.is_empty() {
        let message =
            format!("there is no {LOCK_FILE}, so whatever a server first offers is pinned unreviewed");
        findings.push(Finding::new(
            Level::Note,
            "no_lock",
            message,
            &format!("run `remit pins export > {LOCK_FILE}`"),
        ));
    }
    let mut by_upstream: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    setting.pins.iter().for_each(|pin| by_upstream.entry(&pin.upstream).or_default().push(pin.clone()));
    let (mut vetted, mut usable) = (BTreeMap::new(), BTreeMap::new());
    for name in servers {
        let rows = by_upstream.get(name.as_str()).map_or(&[][..], Vec::as_slice);
        // What would be stored is dropped.
        let one =
            pins::vet(name, offers.remove(name).as_deref(), rows, config.lock.as_ref(), &mut Vec::new());
        findings.extend(unreviewed(name, &one).into_iter().chain(uncontracted(config, name, &one)));
        let all = one.accepted.iter().chain(&one.withheld).chain(&one.gone);
        usable.insert(name.clone(), all.map(|(key, definition)| (key.clone(), definition.clone())).collect());
        vetted.extend(one.offer.is_some().then(|| (name.clone(), one)));
    }
    usable.retain(|_, definitions: &mut Definitions| !definitions.is_empty());
    let (_, problems) = Catalog::new(&config.rules, vetted, &Catalog::default());
    if !problems.is_empty() {
        usable.clear();
    }
    findings.extend(misfits(config, problems));
    Ok(usable)
}

/// Finding a line takes a pass over the file, and one server's upgrade can break every contract.
fn misfits(config: &Config, problems: Vec<remit_core::Problem>) -> Vec<Finding> {
    const MOST_LISTED: usize = 20;
    let more = problems.len().checked_sub(MOST_LISTED).filter(|more| *more > 0);
    let listed = problems.into_iter().take(MOST_LISTED).map(|problem| {
        let mut located = config.locate(problem);
        let fix = located.fix.take().unwrap_or_default();
        located.line.iter_mut().for_each(|(_, text)| text.clear());
        (located.to_string(), fix)
    });
    let all = listed.chain(more.map(|more| (format!("{more} more contracts do not fit"), String::new())));
    all.map(|(message, fix)| Finding::new(Level::Error, "contract_misfit", message, &fix)).collect()
}

async fn offers(
    config: &Config,
    props: &Props,
    setting: &Setting<'_>,
    names: &[&String],
    findings: &mut Vec<Finding>,
) -> Result<BTreeMap<String, Arc<Offered>>, Error> {
    let (folder, own_files) = (props.folder()?, config.own_files(setting.data_dir));
    let store = Store::open(folder.path()).await?;
    // An upstream may know the key with which Remit signs. One that does not exist yet is not made.
    let has_key = setting.data_dir.join(remit_auth::KEY_FILE).is_file();
    let root_key = config.root_key(if has_key && config.signs { setting.data_dir } else { folder.path() })?;
    let broker = Broker::new(store.clone(), root_key);
    let ask = async |name: &str| {
        let reach = config.upstreams.get(name).ok_or("it is not configured")?;
        let link = Link::start(name, reach, None, &own_files, &broker)?;
        let answered = tokio::time::timeout(PATIENCE, link.fetch()).await;
        link.stop().await;
        answered
            .map_err(|_| format!("it did not answer within {PATIENCE:?}"))?
            .map_err(|error| error.to_string())?;
        link.offered.load_full().ok_or_else(|| "it offers nothing".to_owned())
    };
    let mut offers = BTreeMap::new();
    for (name, answer) in names.iter().zip(join_all(names.iter().map(|name| ask(name))).await) {
        match answer {
            Ok(offered) => _ = offers.insert((*name).clone(), offered),
            Err(why) => findings.push(Finding::new(
                Level::Warning,
                "unreachable",
                format!("upstream `{name}` is unavailable, so its contracts were not checked: {why}"),
                "start it or correct its settings; with --offline no upstream is asked",
            )),
        }
    }
    store.close().await?;
    Ok(offers)
}

fn unreviewed(upstream: &str, vetted: &Vetted) -> Vec<Finding> {
    let lists = [
        (
            &vetted.withheld,
            "withheld",
            "new or changed, and so withheld",
            "start Remit, then review them with `remit pins list`",
        ),
        (&vetted.gone, "gone", "pinned, and no longer offered", "check the server's version"),
    ];
    let found = lists.into_iter().filter(|(definitions, ..)| !definitions.is_empty());
    let describe = |(definitions, code, what, fix): (&Definitions, _, &str, _)| {
        let names = first_few(definitions.keys().map(|(_, name)| name));
        Finding::new(Level::Warning, code, format!("{what}, on `{upstream}`: {names}"), fix)
    };
    found.map(describe).collect()
}

fn uncontracted(config: &Config, upstream: &str, vetted: &Vetted) -> Option<Finding> {
    let is_bare = |name: &&String| {
        let public = config.rules.public_name(upstream, Surface::Tool, name);
        public.is_some_and(|public| config.rules.owner(Surface::Tool, &public).is_none())
    };
    let tools = vetted.accepted.keys().filter(|(surface, _)| *surface == Surface::Tool).map(|(_, name)| name);
    let names = Some(first_few(tools.filter(is_bare))).filter(|names| !names.is_empty())?;
    let message = format!("with no contract, and so always asking, on `{upstream}`: {names}");
    Some(Finding::new(
        Level::Note,
        "no_contract",
        message,
        "write contracts for those that are used, and hide the rest",
    ))
}
