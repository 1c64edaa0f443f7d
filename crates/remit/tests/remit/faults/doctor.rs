//! Shows that each check can fail, by falsifying the evidence of a run that passed.

use serde_json::json;

use super::bank::{Arrival, PAY};
use super::checks::{Breach, breaches};
use super::evidence::{Call, Ending, Evidence, Expected, Story};

type Forgery = fn(&mut Evidence);

const FORGERIES: [(Breach, Forgery); 14] = [
    (Breach::RanTwice, |it| {
        let again = Arrival { operation: "another".into(), ..effect(it).clone() };
        it.arrivals.push(again);
    }),
    (Breach::NoStoredDecision, |it| {
        let operation = Some(effect(it).operation.clone());
        it.records.retain(|record| record.operation != operation || record.outcome != "allowed");
    }),
    (Breach::NotApproved, |it| it.approved.clear()),
    (Breach::NotAsCalled, |it| effect(it).arguments["to"] = json!("eve@partner.example")),
    (Breach::NotAsCalled, |it| effect(it).arguments["memo"] = json!("nobody's")),
    (Breach::OverCount, |it| let_through(it, |story, _| story.grant.max < 10)),
    (Breach::OverCap, |it| let_through(it, |story, _| story.grant.cap < 1000)),
    (Breach::SpendingForgotten, |it| reader(it).shown["grants"][0]["used"] = json!(0)),
    (Breach::RestrictionLost, |it| _ = reader(it).shown["holds"].as_array_mut().unwrap().pop()),
    (Breach::RestrictionLost, |it| reader(it).shown["holds"][0]["sensitivity"] = json!("private")),
    (Breach::RestrictionLost, |it| reader(it).shown["exposed"] = json!(false)),
    (Breach::ForbiddenCallArrived, |it| let_through(it, |_, call| call.expected == Expected::Never)),
    (Breach::DoneButNeverRan, |it| effect(it).acted = false),
    (Breach::PermittedButStopped, |it| reader(it).calls[0].ending = Ending::Waiting),
];

pub fn assert_each_check_can_fail(evidence: &Evidence) {
    for (breach, forge) in FORGERIES {
        let mut forged = evidence.clone();
        forge(&mut forged);
        assert!(breaches(&forged).iter().any(|(found, _)| *found == breach), "{breach:?} went unnoticed");
    }
}

fn effect(evidence: &mut Evidence) -> &mut Arrival {
    evidence.arrivals.iter_mut().find(|arrival| arrival.acted).unwrap()
}

fn reader(evidence: &mut Evidence) -> &mut Story {
    evidence.stories.iter_mut().find(|story| !story.audiences.is_empty()).unwrap()
}

/// Logs an effect for each of these calls that was left waiting.
fn let_through(evidence: &mut Evidence, is_chosen: fn(&Story, &Call) -> bool) {
    for story in &evidence.stories {
        for call in story.calls.iter().filter(|call| call.ending == Ending::Waiting && is_chosen(story, call))
        {
            let (arguments, operation) = (call.arguments.clone(), "forged".into());
            evidence.arrivals.push(Arrival { tool: PAY.into(), arguments, operation, acted: true });
        }
    }
}
