//! One call, and the answer to it.

use maud::{Markup, html};
use remit_gateway::Approval;

use super::{operations, quote, quoted};
use crate::console::reply::{self, Answer, address, page_of};
use crate::console::view::call::{Call, MOST_SHOWN_BYTES};
use crate::console::view::layout::{self, INBOX};
use crate::console::view::{parts, text, words};
use crate::console::visit::Visit;

pub async fn show(visit: &Visit) -> Answer {
    let approval = visit.review.operation(&visit.viewer, visit.id()).await?;
    let call = Call::load(visit, approval, &mut { MOST_SHOWN_BYTES }).await;
    let (approval, record) = (&call.approval, call.approval.record());
    let status = approval.status();
    let content = html! {
        header.title {
            h1.call { (parts::call(record)) }
            p {
                (words::badge(status)) " Proposed " (parts::time(record.at))
                @if status == "pending" { " · expires " (parts::time(approval.expires_at())) }
            }
        }
        @if !matches!(status, "pending" | "unknown") { (settled(visit, approval)) }
        div.columns {
            div {
                section.card { h2 { "What it does" } (call.what()) }
                section.card { h2 { "The whole content" } (call.content()) }
            }
            div {
                @if !approval.concerns().is_empty() { section.card { h2 { "Why Remit asks" } (call.why()) } }
                section.card {
                    h2 { "Where each value came from" }
                    (call.sources())
                    p.more { a href=(page_of("decision", &record.id)) { "Follow the decision" } }
                }
            }
        }
        // Last, so that nobody comes to the buttons before the end of the content.
        @if status == "pending" { (question(visit, &call)) }
        @if status == "unknown" { (operations::question(visit, &call)) }
    };
    Ok(layout::page(visit, INBOX, "Request", &content))
}

fn settled(visit: &Visit, approval: &Approval) -> Markup {
    let said = match approval.status() {
        "done" => "The call has run.",
        "approved" => "It runs when the agent repeats it.",
        "running" => "The call is running.",
        "repeated" => "A person had it run again.",
        _ => "The call did not run.",
    };
    html! {
        div class={ "notice split " (words::outcome(approval.status()).0) } {
            p {
                b { (said) }
                @if let Some(note) = approval.note().filter(|_| approval.status() != "done") {
                    " " (text::line(&words::sentence(note))) "."
                }
            }
            @match visit.waiting.0.first() {
                Some(next) => a.button.small href=(page_of("approval", next)) { "Next request" },
                None => a.button.small href=(INBOX) { "Back to the inbox" },
            }
        }
    }
}

fn question(visit: &Visit, call: &Call) -> Markup {
    let approval = &call.approval;
    let only_this = quote(&approval.id, &approval.digest);
    let choices = html! {
        @if approval.offers().next().is_none() {
            h2 { "Your answer" }
            p { "It covers this call only. If you approve, it runs once, exactly as shown." }
            input type="hidden" name="call" value=(only_this);
        } @else { fieldset {
            legend { "Your answer" }
            label.choice {
                input type="radio" name="call" value=(only_this) checked;
                span { b { "This call only" } small { "It runs once, exactly as shown." } }
            }
            @for offer in approval.offers() {
                label.choice {
                    input type="radio" name="call" value=(quote(&approval.id, &offer.digest));
                    span {
                        b { @if offer.scope == "task" { "Also more like it, in this task" } @else { "Always, for this project" } }
                        " " span.badge.plain { "Cap: " (parts::cap(offer.terms)) }
                        // Not as prose, which would drop the backticks in a value and so name another.
                        small { (text::line(&offer.rule)) }
                    }
                }
            }
        } }
        (verdicts(call.is_whole(), ""))
    };
    html! { section.card.answer data-waits=(page_of("pulse", &approval.id)) { (visit.form("answer", &choices)) } }
}

pub fn verdicts(may_approve: bool, which: &str) -> Markup {
    html! {
        div.buttons {
            button name="verdict" value="deny" { "Deny" (which) }
            button.primary name="verdict" value="approve" disabled[!may_approve] { "Approve" (which) }
        }
    }
}

pub async fn answer(visit: &Visit) -> Answer {
    let batch = Vec::from_iter(visit.fields.all("call").map(quoted));
    let ids = Vec::from_iter(batch.iter().map(|shown| ("id", &shown.id)));
    // Back to the same calls, where a second click can answer no other.
    let back = address(if ids.len() == 1 { "approval" } else { "batch" }, ids);
    visit.backend.answer(&visit.viewer, visit.fields.choice("verdict")?, batch).await?;
    reply::redirect(&back)
}
