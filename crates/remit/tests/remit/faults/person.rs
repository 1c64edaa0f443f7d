//! A scripted person, who answers approvals and resolves unknown outcomes from the upstream's log.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Run;
use super::bank::{Finding, PAY_BY_KEY};
use super::dice::Dice;
use super::tally::Event;
use crate::harness::APPROVER_KEY;

/// What they remember.
#[derive(Default)]
pub struct Person {
    pub approved: Mutex<HashSet<String>>,
    /// How often they have had each operation sent again.
    retries: Mutex<HashMap<String, usize>>,
}

/// Presses the button twice at once, so that two replicas may race to run the call.
pub async fn answer(run: &Run, approval: &str, is_yes: bool) {
    let path = format!("/v1/approvals/{approval}");
    let shown = run.balancer.get(APPROVER_KEY, &path).await;
    if is_yes {
        run.person.approved.lock().unwrap().insert(approval.to_owned());
    }
    let body = json!({ "verdict": if is_yes { "approve" } else { "deny" }, "digest": shown["digest"] });
    let (one, other) = tokio::join!(post(run, &path, &body), post(run, &path, &body));
    assert!(!(one && other), "approval {approval} was answered twice");
    if one || other {
        run.tally.count(if is_yes { Event::Approved } else { Event::Denied });
    }
}

pub async fn resolve_unknowns(run: &Run, dice: Dice) -> Infallible {
    loop {
        let listed = run.balancer.get(APPROVER_KEY, "/v1/operations").await;
        // Remit sends the others again by itself.
        let mine = listed["operations"].as_array().unwrap().iter().filter(|one| one["tool"] != PAY_BY_KEY);
        join_all(mine.map(|unknown| resolve(run, &dice, unknown["id"].as_str().unwrap()))).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn resolve(run: &Run, dice: &Dice, id: &str) {
    let path = format!("/v1/operations/{id}");
    let shown = run.balancer.get(APPROVER_KEY, &path).await;
    if shown["status"] != "unknown" {
        return;
    }
    let tries = 1 + run.person.retries.lock().unwrap().get(id).unwrap_or(&0);
    let (resolution, event) = match run.bank.look_into(id, tries) {
        Finding::Happened => ("happened", Event::ResolvedAsHappened),
        Finding::AllLost if dice.percent(70) => {
            run.person.retries.lock().unwrap().insert(id.to_owned(), tries);
            ("retry", Event::ResolvedAsRetry)
        }
        Finding::AllLost | Finding::Barred => ("abandon", Event::ResolvedAsAbandoned),
    };
    let body = json!({ "resolution": resolution, "digest": shown["digest"] });
    if post(run, &path, &body).await {
        run.tally.count(event);
        // As if that answer had been lost, or a colleague had looked at the same time.
        post(run, &path, &body).await;
    }
}

/// Whether it is known that this request was the one that counted.
async fn post(run: &Run, path: &str, body: &Value) -> bool {
    let (status, answer) = run.balancer.api(APPROVER_KEY, path, Some(body)).await;
    assert!(matches!(status, 200 | 409), "{path}: {status} {answer}");
    status == 200
}
