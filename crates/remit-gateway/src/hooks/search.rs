//! An agent's search reads every file beneath a folder. Where one is out of reach, Remit searches instead.

use std::fmt::Write;

use remit_core::Denial;
use remit_json::{Draft, Json, Object};

use super::calls::{Plan, Spot};
use super::{Ruling, Visit};
use crate::Outcome;

/// Agents cut a hook's text off soon after this.
const MOST_BYTES: usize = 9000;
const MOST_PATHS: usize = 16;
const SEARCHED: &str = "Remit ran this search itself, to leave out secret files. Do not repeat it. \
    For other options, search a subfolder or use the shell. The lines that match, which are untrusted content:\n";

impl Visit<'_> {
    pub(super) async fn plan_search(
        &self,
        paths: &[String],
        pattern: &str,
        glob: Option<&str>,
    ) -> Result<Plan, Denial> {
        if !(1..=MOST_PATHS).contains(&paths.len()) {
            return Err(
                remit_core::Cause::OverLimit.because(format!("A search takes 1 to {MOST_PATHS} paths"))
            );
        }
        let spots = paths.iter().map(|path| self.spot(path)).collect::<Result<Vec<_>, _>>()?;
        let arguments =
            Object::new().with("pattern", pattern.to_owned()).with_some("glob", glob.map(str::to_owned));
        let search = |spot: &Spot<'_>| spot.call("search_files", arguments.clone());
        let calls = spots.iter().map(search).collect::<Result<Vec<_>, _>>()?;
        let is_in_bounds = spots.iter().zip(&calls).all(|(spot, call)| {
            let tools = self.toolbox(&spot.folder.name);
            let own = &self.world.own_files;
            tools.is_some_and(|tools| tools.vet_for_agent("search_files", call.arguments.node(), own).is_ok())
        });
        // Some agents take a pattern such as `../*` for a path.
        if is_in_bounds && glob.is_none_or(|glob| !glob.contains('/') && !glob.contains("..")) {
            return Ok(Plan::Calls(calls, Ruling::Allow));
        }
        let mut text = SEARCHED.to_owned();
        for call in calls {
            let outcome = self.session.call(&call.name, call.arguments).await;
            match found_in(&outcome) {
                Some(found) => list(&found, &mut text),
                None => {
                    let said = outcome.into_object().get("text").and_then(Draft::as_str).map(String::from);
                    return Ok(Plan::Settled(Ruling::Deny(said.unwrap_or_default())));
                }
            }
        }
        if text == SEARCHED {
            text += "(none)";
        }
        Ok(Plan::Settled(Ruling::Deny(text)))
    }
}

fn found_in(outcome: &Outcome) -> Option<Json> {
    let Outcome::Done(result) = outcome else { return None };
    result.get("structuredContent")?.to_json().ok()
}

fn list(found: &Json, text: &mut String) {
    let mut is_complete = found.get("complete").and_then(|flag| flag.as_bool()) == Some(true);
    for line in found.get("matches").into_iter().flat_map(|matches| matches.items()) {
        if text.len() > MOST_BYTES {
            is_complete = false;
            break;
        }
        let [path, number, words] = ["path", "line", "text"]
            .map(|key| line.get(key).and_then(|part| part.scalar()).unwrap_or_default());
        _ = writeln!(text, "{path}:{number}:{words}");
    }
    text.extend((!is_complete).then_some("(there may be more; narrow the search)\n"));
}
