//! Results, for a person.

use std::collections::BTreeMap;
use std::io;

use remit_gateway::scenario::{ACCEPTED, Case, CaseStatus, HOSTILE, first_few};
use remit_gateway::visible;
use remit_scrub::{Masking, Scrubber};

use crate::commands::show;

/// `made_up` has the variables that were not set, each with the value that stood for it.
pub fn report(cases: &[Case], made_up: &BTreeMap<String, String>) -> io::Result<()> {
    // There are many attempts, and only those that got through need a look.
    let is_shown = |case: &&Case| case.group != HOSTILE || case.status != CaseStatus::Passed;
    cases.iter().filter(is_shown).try_for_each(describe)?;
    let count = |is: fn(&CaseStatus) -> bool| cases.iter().filter(|case| is(&case.status)).count();
    let passed = count(|status| *status == CaseStatus::Passed);
    let failed = count(|status| matches!(status, CaseStatus::Failed(_)));
    for (name, value) in made_up.iter().filter(|_| failed > 0) {
        show(&format!("note: {name} is not set, so `{value}` stood for it"))?;
    }
    let is_untried = |case: &&Case| {
        case.group == HOSTILE && matches!(&case.status, CaseStatus::Skipped(why) if why != ACCEPTED)
    };
    let untried = printable(&first_few(cases.iter().filter(is_untried).map(|case| &case.name)));
    if !untried.is_empty() {
        show(&format!(
            "\nwarning: --hostile could not try these, so they may leak though nothing fails: {untried}"
        ))?;
    }
    match cases.len() - passed - failed {
        0 => show(&format!("\n{passed} passed, {failed} failed.")),
        skipped => show(&format!("\n{passed} passed, {failed} failed, {skipped} skipped.")),
    }
}

pub fn describe(case: &Case) -> io::Result<()> {
    let (mark, why) = match &case.status {
        CaseStatus::Passed => ("ok  ", ""),
        CaseStatus::Failed(why) => ("FAIL", why.as_str()),
        CaseStatus::Skipped(why) => ("skip", why.as_str()),
    };
    show(&format!("{mark}  {}", printable(&case.name)))?;
    why.lines().try_for_each(|line| show(&format!("      {}", printable(line))))
}

/// One line that hides nothing and holds no secret. An argument that a contract fixes may be one.
pub fn printable(text: &str) -> String {
    visible(&Scrubber::of_process().text(text, Masking::SECRETS))
}
