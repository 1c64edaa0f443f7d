//! The record's codes, in words. One that is not known is shown as it is.

use maud::{Markup, html};

use super::text;

/// The class that colours an outcome or a status, and its name.
pub fn outcome(code: &str) -> (&'static str, String) {
    let (tone, name) = match code {
        "allowed" | "approved" => ("good", code),
        "completed" | "done" => ("good", "ran"),
        "pending" => ("warn", "waiting"),
        "awaiting_approval" => ("warn", "held for approval"),
        "unknown" => ("warn", "outcome unknown"),
        "denied" | "refused" | "answer_refused" => ("bad", code),
        "declined" => ("bad", "denied by a person"),
        _ => ("plain", code),
    };
    (tone, sentence(&name.replace('_', " ")))
}

pub fn badge(code: &str) -> Markup {
    let (tone, name) = outcome(code);
    html! { span class={ "badge " (tone) } { (text::line(&name)) } }
}

pub fn reason(code: &str) -> String {
    match code {
        "not_a_reader" => "It could leak what the task has read",
        "request_not_public" => "It could leak the user's request",
        "upstream_not_reader" => "The server may not have what the task has read",
        "no_grant" => "The task was not asked to do this",
        "out_of_bounds" => "A value is outside its bounds",
        "unvouched" => "Nobody stands behind a value",
        "unvouched_link" => "Nobody stands behind a link",
        "tier_3" => "A person approves each such call",
        "not_as_approved" => "It differs from an approved call",
        "outcome_unknown" => "It may have happened already",
        "other_tenant" => "It belongs to another tenant",
        "not_permitted" => "Policy does not allow it",
        "read_not_permitted" => "Policy does not let the user read it",
        "missing" => "It does not exist",
        "approved" => "A person approved it",
        "permitted" => "Policy allows it",
        "granted" => "A grant covers it",
        "observed" => "It ran only because of observe mode",
        "upstream_answered" => "The server answered",
        "person" => "A person's answer",
        "file" => "It made a change",
        other => return sentence(&other.replace('_', " ")),
    }
    .into()
}

/// What a record's values came from.
pub fn source(code: &str) -> Markup {
    html! {
        @match code {
            "request" | "inference" | "untraced" | "person" => (remit_gateway::origin_text(code)),
            "result" => "an earlier result",
            host if host.starts_with("host:") => (text::line(&remit_gateway::origin_text(host))),
            tool => { "a result of " code { (text::line(tool)) } }
        }
    }
}

pub fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Such as `1 call` and `1,200 calls`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count as u64), if count == 1 { "" } else { "s" })
}

pub fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}
