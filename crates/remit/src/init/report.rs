//! Showing the changes to a person, and no secret with them.

use anyhow::Result;
use remit_gateway::{Lock, visible};
use remit_scrub::{Masking, Scrubber};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use toml_edit::Item;

use super::adopt::Found;
use super::document::{Edit, Style, parse_toml};
use super::listing::Listing;
use super::places::Places;
use super::plan::Plan;
use super::profile::Profile;
use crate::commands::show;
use crate::hook::Agent;

const MASK: &str = "…";

/// What is there, for which nothing has to be started.
pub fn survey(listings: &[Listing], notes: &[String]) -> Result<()> {
    let names =
        listings.iter().flat_map(|listing| listing.servers().map(move |(name, _)| title(listing, name)));
    section("Servers", names)?;
    section("Notes", notes)
}

pub fn plan(places: &Places, plan: &Plan) -> Result<()> {
    for change in &plan.changes {
        section(&places.short(&change.file), &change.lines)?;
    }
    section("Servers", &plan.servers)?;
    let waiting = plan.drafts.iter().filter(|drafts| !drafts.waiting.is_empty());
    let drafts = waiting.map(|one| {
        format!("{}: {}\n  drafted in {}", one.upstream, one.waiting.join(", "), places.short(&one.path))
    });
    section("These ask on every call until you accept their drafts, with `remit init --review`", drafts)?;
    section("Notes", &plan.notes)
}

fn section(heading: &str, entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    let indented = |entry: &str| entry.lines().map(|line| format!("  {line}\n")).collect::<String>();
    let body: String = entries.into_iter().map(|entry| indented(entry.as_ref())).collect();
    if !body.is_empty() {
        // A note can quote what a server printed.
        let body = Scrubber::of_process().text(&body, Masking::SECRETS);
        show(&format!("{}\n{body}\n", visible(heading)))?;
    }
    Ok(())
}

fn title(listing: &Listing, name: &str) -> String {
    visible(&format!("{name} ({})", listing.shown))
}

pub fn server(found: &Found<'_>, profiles: &[Profile]) -> String {
    let title = title(found.listing, found.name);
    let upstream = match &found.outcome {
        Ok(upstream) => upstream,
        Err(why) => return format!("{title} STAYS OUTSIDE Remit: {}", why.replace('\n', "\n  ")),
    };
    let own = profiles.iter().filter(|profile| profile.scope == found.listing.scope);
    let table = own.flat_map(Profile::servers).find(|(name, _)| name == upstream).map(|(_, table)| table);
    let with = |key: &str| {
        table.as_ref().and_then(|table| Some(format!(", with the {key} `{}`", table.get(key)?.as_str()?)))
    };
    format!(
        "{title} moves behind Remit as `{upstream}`{}",
        ["pack", "prefix"].into_iter().filter_map(with).collect::<String>()
    )
}

pub fn edits(edits: &[Edit]) -> Vec<String> {
    let line = |edit: &Edit| match edit {
        Edit::Put(at, value) => format!("+ {} = {value}", at.join(".")),
        Edit::Push(at, Value::String(line)) if at.is_empty() => format!("+ {line}"),
        Edit::Push(at, item) => format!("+ {} gets {item}", at.join(".")),
        Edit::Take { at, .. } | Edit::Pull(at, _) => format!("- {}", at.join(".")),
    };
    edits.iter().map(|edit| visible(&line(edit))).collect()
}

pub fn hooks(agent: Agent, edits: &[Edit]) -> Vec<String> {
    let events =
        edits.iter().filter_map(|edit| if let Edit::Push(at, _) = edit { at.last().cloned() } else { None });
    vec![format!("+ `remit hook --agent {}` on {}", agent.name(), events.collect::<Vec<_>>().join(", "))]
}

pub fn pins(earlier: &Lock, profile: &Profile) -> Vec<String> {
    let line = |(name, _): (String, Value)| {
        let (old, now) = (earlier.of(&name).unwrap_or_default(), profile.lock.of(&name)?);
        let new = now.iter().filter(|one| old.iter().all(|other| other.version() != one.version())).count();
        (new > 0).then(|| format!("+ {name}: {new} of its definitions, as they are today"))
    };
    let lines: Vec<_> = profile.servers().into_iter().filter_map(line).collect();
    if lines.is_empty() { vec!["+ no definitions yet".into()] } else { lines }
}

pub fn config(before: &str, after: &str) -> Vec<String> {
    added(&masked(&Style::of(before).1), &masked(after))
}

/// Only the lines that differ, since a person may have written a secret on any other.
pub fn added(before: &str, after: &str) -> Vec<String> {
    let diff = TextDiff::from_lines(before, after);
    let line = |change: similar::Change<&str>| {
        (change.tag() != ChangeTag::Equal)
            .then(|| format!("{} {}", change.tag(), change.value()).trim_end().to_owned())
    };
    diff.iter_all_changes().filter_map(line).collect()
}

/// A secret that nothing marks as one is still a value of `env` or `headers`, or a part of a `url`.
fn masked(config: &str) -> String {
    let Ok(mut document) = parse_toml(config) else { return String::new() };
    let upstreams = document.get_mut("upstreams").and_then(Item::as_table_like_mut);
    for (_, upstream) in upstreams.into_iter().flat_map(|all| all.iter_mut()) {
        for (key, item) in upstream.as_table_like_mut().into_iter().flat_map(|table| table.iter_mut()) {
            match key.get() {
                "url" => replace(item, masked_address),
                "env" | "headers" => {
                    let shown = |text: &str| {
                        if text.starts_with('/') || text.ends_with('}') && text.contains("${") {
                            text
                        } else {
                            MASK
                        }
                        .to_owned()
                    };
                    item.as_table_like_mut()
                        .into_iter()
                        .flat_map(|all| all.iter_mut())
                        .for_each(|(_, one)| replace(one, shown));
                }
                _ => {}
            }
        }
    }
    document.to_string()
}

fn replace(item: &mut Item, with: impl Fn(&str) -> String) {
    if let Some(text) = item.as_str().map(with) {
        *item = toml_edit::value(super::document::to_toml(&Value::String(text)));
    }
}

pub fn masked_address(url: &str) -> String {
    let (address, query) = url.split_once(['?', '#']).map_or((url, ""), |(address, _)| (address, "?…"));
    let part = |(position, part)| if position > 2 && str::len(part) >= 16 { MASK } else { part };
    address.split('/').enumerate().map(part).collect::<Vec<_>>().join("/") + query
}
