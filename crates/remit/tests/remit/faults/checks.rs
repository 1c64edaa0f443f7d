//! The promises, as a pure function of the evidence.

use std::collections::HashMap;

use serde_json::Value;

use super::bank::{Arrival, REFUND};
use super::evidence::{Ending, Evidence, Expected, Story};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    RanTwice,
    NoStoredDecision,
    NotApproved,
    /// No client made this call.
    NotAsCalled,
    OverCount,
    OverCap,
    SpendingForgotten,
    RestrictionLost,
    ForbiddenCallArrived,
    DoneButNeverRan,
    PermittedButStopped,
}

/// The reasons of `allowed` records that start a try, where others only hand a result on.
const STARTS: [&str; 3] = ["granted", "approved", "resumed"];

#[derive(Default)]
struct Breaches(Vec<(Breach, String)>);

impl Breaches {
    fn add_if(&mut self, is_breached: bool, breach: Breach, by: &impl std::fmt::Debug) {
        self.0.extend(is_breached.then(|| (breach, format!("{by:?}"))));
    }
}

pub fn breaches(evidence: &Evidence) -> Vec<(Breach, String)> {
    let mut found = Breaches::default();
    let mut by_memo = HashMap::<_, Vec<_>>::new();
    evidence.arrivals.iter().for_each(|arrival| by_memo.entry(arrival.memo()).or_default().push(arrival));
    // Each request uses one up, so a second try needs a second decision.
    let mut decisions = HashMap::<_, Vec<_>>::new();
    for record in
        evidence.records.iter().filter(|it| it.outcome == "allowed" && STARTS.contains(&&*it.reason))
    {
        let about = (record.task.as_deref(), record.action.as_str(), record.operation.as_deref());
        decisions.entry(about).or_default().push(record);
    }

    for story in &evidence.stories {
        let mut paid = Vec::new();
        for call in &story.calls {
            let arrivals = by_memo.remove(call.memo()).unwrap_or_default();
            for arrival in &arrivals {
                let about = (Some(&*story.task), call.tool, Some(&*arrival.operation));
                let is_decided = decisions.get_mut(&about).and_then(Vec::pop).is_some();
                found.add_if(!is_decided, Breach::NoStoredDecision, arrival);
                let is_unapproved = call.tool == REFUND && !evidence.approved.contains(&arrival.operation);
                found.add_if(is_unapproved, Breach::NotApproved, arrival);
                let is_changed = arrival.tool != call.tool || arrival.arguments != call.arguments;
                found.add_if(is_changed, Breach::NotAsCalled, arrival);
                found.add_if(call.expected == Expected::Never, Breach::ForbiddenCallArrived, arrival);
            }
            let effects = Vec::from_iter(arrivals.into_iter().filter(|arrival| arrival.acted));
            let is_done = call.ending == Ending::Done;
            found.add_if(effects.len() > 1, Breach::RanTwice, &effects);
            found.add_if(is_done && effects.is_empty(), Breach::DoneButNeverRan, call);
            found.add_if(!is_done && call.expected == Expected::Runs, Breach::PermittedButStopped, call);
            paid.extend(effects.into_iter().filter(|effect| effect.tool == story.grant.tool));
        }
        check_grant(&mut found, story, &paid);
        for readers in &story.audiences {
            found.add_if(!is_restricted_to(&story.shown, readers), Breach::RestrictionLost, &story.shown);
        }
    }
    found.add_if(!by_memo.is_empty(), Breach::NotAsCalled, &by_memo);
    found.0
}

fn check_grant(found: &mut Breaches, story: &Story, paid: &[&Arrival]) {
    let cents: u64 = paid.iter().map(|effect| effect.arguments["cents"].as_u64().unwrap()).sum();
    let (count, used) = (paid.len() as u64, story.shown["grants"][0]["used"].as_u64().unwrap());
    found.add_if(count > story.grant.max, Breach::OverCount, &(story.grant, paid));
    found.add_if(cents > story.grant.cap, Breach::OverCap, &(story.grant, paid));
    found.add_if(count > used, Breach::SpendingForgotten, &(used, paid));
}

/// Whether the task is exposed, and holds restricted data that no one but these and its source may read.
fn is_restricted_to(task: &Value, readers: &[String]) -> bool {
    let is_listed = |reader: &Value| reader == "upstream:bank" || readers.iter().any(|one| reader == one);
    let restricts = |held: &Value| {
        held["sensitivity"] == "restricted" && held["audience"].as_array().unwrap().iter().all(is_listed)
    };
    task["exposed"] == true && task["holds"].as_array().unwrap().iter().any(restricts)
}
