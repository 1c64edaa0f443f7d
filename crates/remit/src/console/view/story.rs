//! Records in the order in which things happened, each decision with what followed from it.

use maud::{Markup, html};
use remit_gateway::{CHANGED, Record};
use remit_json::{Json, Limits};

use super::call::MOST_SHOWN_BYTES;
use super::{content, parts, text, words};

pub struct Step<'a> {
    pub decision: &'a Record,
    pub later: Vec<&'a Record>,
}

pub fn steps(records: &[Record]) -> Vec<Step<'_>> {
    let mut steps: Vec<Step<'_>> = Vec::new();
    for record in records {
        match steps.iter_mut().rfind(|step| step.decision.id == record.id) {
            Some(step) => step.later.push(record),
            None => steps.push(Step { decision: record, later: Vec::new() }),
        }
    }
    steps
}

impl Step<'_> {
    /// The latest word on whether it ran.
    pub fn outcome(&self) -> &str {
        const SETTLING: [&str; 6] = ["approved", "declined", "denied", "completed", "unknown", "unavailable"];
        let last = self.later.iter().rfind(|record| SETTLING.contains(&record.outcome.as_str()));
        &last.unwrap_or(&self.decision).outcome
    }
}

pub fn timeline(steps: &[Step<'_>]) -> Markup {
    html! {
        ol.timeline {
            @for step in steps {
                li class=(words::outcome(step.outcome()).0) {
                    div.head {
                        span { (parts::decision_link(step.decision)) }
                        (words::badge(step.outcome()))
                    }
                    p.quiet { (parts::moment(step.decision.at)) " · " (text::line(&words::reason(&step.decision.reason))) }
                    @for record in step.later.iter().filter(|record| record.outcome != "completed") {
                        p.quiet {
                            "Then " (text::line(&words::outcome(&record.outcome).1.to_lowercase()))
                            @if let Some(detail) = record.detail.as_ref().filter(|_| record.outcome != CHANGED) {
                                ": " (text::prose(detail.lines().next().unwrap_or_default()))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A record's reasons, in full.
pub fn detail(record: &Record) -> Markup {
    let detail = record.detail.as_deref().unwrap_or_default();
    // A file's change is an object. A database's is a sentence, and cannot be undone.
    if record.outcome == CHANGED && detail.starts_with('{') {
        let change = Json::parse(detail, Limits::OWN).ok().filter(|_| detail.len() <= MOST_SHOWN_BYTES);
        return html! {
            @for part in ["hunks", "text"].into_iter().filter_map(|key| change.as_ref()?.get(key)) { (content::value(part)) }
            p { "To take it back, try " code { "remit undo " (text::line(&record.id)) } "." }
        };
    }
    let is_coded = record.outcome == "awaiting_approval" || record.reason == "observed";
    html! {
        ul.reasons {
            @for line in detail.lines().chain(detail.is_empty().then_some("")) {
                @let (code, said) = line.split_once(": ").filter(|_| is_coded).unwrap_or((&record.reason, line));
                li { b { (text::line(&words::reason(code))) } @if !said.is_empty() { p { (text::prose(said)) } } }
            }
        }
    }
}

/// What would let such a call run unasked.
pub fn advice(reason: &str, lines: Option<&str>) -> Markup {
    // Its advice is for its other reasons, and would not remove the prompt.
    let lines = if reason == "tier_3" { Some("nothing, while the call is of tier 3") } else { lines };
    html! {
        ul.advice { @for line in lines.unwrap_or_default().lines() { li { (text::prose(&words::sentence(line))) } } }
    }
}
