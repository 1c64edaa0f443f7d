//! Asking today's policy and tiers about the calls in the audit record.
//!
//! The record holds no request, result or grant, so the flow rule cannot be asked again.

mod again;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use remit_core::{Cause, Tier};
use remit_store::{Record, Store};

use self::again::{Judge, Ruling};
use super::stage::made_up_value;
use super::{Case, CaseStatus, Hearsay, Props, Stage};
use crate::{Error, format_time};

/// The decisions of one tool that have gone the same way.
struct Tally<'a> {
    count: usize,
    latest: &'a Record,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Differs(String),
    Unknown(String),
    Same,
}

/// Decides the calls among the latest `most` records again. It also gives the variables that were made up.
pub async fn decide_again(
    config: &Path,
    store: &Store,
    most: u32,
) -> Result<(Vec<Case>, BTreeMap<String, String>), Error> {
    let stage = Stage::new(Props::load(config, &BTreeMap::new())?, &Hearsay::default()).await?;
    let (records, mut judge) = (store.latest_records(most).await?, Judge::new(&stage, store));
    let (mut tallies, mut seen) = (BTreeMap::<_, Tally<'_>>::new(), BTreeSet::new());
    // Newest first, since a read may be allowed and then denied, once its result says whose it is.
    for record in records.iter().rev() {
        let Some(then) = ruling_of(record) else { continue };
        // Asking about a call and running it are two decisions.
        if !seen.insert(record.operation.as_ref().unwrap_or(&record.id)) {
            continue;
        }
        let finding = match judge.again(record, &then).await? {
            Err(why) => Finding::Unknown(why),
            Ok(now) if now.is_like(&then) => Finding::Same,
            Ok(now) => Finding::Differs(format!("was {then}, and is now {now}")),
        };
        tallies.entry((&record.action, finding)).or_insert(Tally { count: 0, latest: record }).count += 1;
    }
    let case = |((tool, finding), Tally { count, latest }): ((&String, Finding), Tally<'_>)| {
        let calls = format!("{tool}: {count} {}", if count == 1 { "call" } else { "calls" });
        let on = latest.resource.first().map(|resource| format!(" on {resource}")).unwrap_or_default();
        let (at, Record { id, principal, tenant, .. }) = (format_time(latest.at), latest);
        let example = format!("the latest is decision {id}, by {principal} of {tenant}{on}, at {at}");
        let (name, status) = match finding {
            Finding::Same => (format!("{calls} decided as before"), CaseStatus::Passed),
            Finding::Differs(how) => {
                (format!("{calls} decided otherwise"), CaseStatus::Failed(format!("{how}\n{example}")))
            }
            Finding::Unknown(why) => {
                (format!("{calls} not decided again"), CaseStatus::Skipped(format!("{why}\n{example}")))
            }
        };
        Case { group: "recorded".into(), name, status, took: Duration::ZERO }
    };
    let made_up = stage.props.unset.iter().map(|name| (name.clone(), made_up_value(name)));
    Ok((tallies.into_iter().map(case).collect(), made_up.collect()))
}

/// What policy said, if this is the record of a call that it was asked about.
fn ruling_of(record: &Record) -> Option<Ruling> {
    const OF_POLICY: [Cause; 4] =
        [Cause::NotPermitted, Cause::Unreadable, Cause::RuleFailed, Cause::ReadUndecided];
    record.tool_version.as_ref()?;
    match (record.outcome.as_str(), record.reason.as_str()) {
        ("allowed", "permitted" | "granted" | "approved" | "observed") | ("awaiting_approval", _) => {
            // Only a read runs with no operation. An older record does not give its tier.
            let tier = record.tier.map(i64::from).or(record.operation.is_none().then_some(0));
            Some(Ruling::Permitted(tier.and_then(|tier| Tier::try_from(tier).ok())))
        }
        ("denied", reason) => OF_POLICY.into_iter().find(|cause| cause.code() == reason).map(Ruling::Denied),
        _ => None,
    }
}
