//! Several calls, each shown whole, with one answer for all.

use std::collections::BTreeSet;

use maud::html;
use remit_gateway::MOST_IN_BATCH;

use super::approval::verdicts;
use super::quote;
use crate::console::reply::{Answer, address, page_of};
use crate::console::view::call::{Call, MOST_SHOWN_BYTES};
use crate::console::view::layout::{self, INBOX};
use crate::console::view::{parts, words};
use crate::console::visit::Visit;
use crate::http::Refusal;

pub async fn show(visit: &Visit) -> Answer {
    let ids = BTreeSet::from_iter(visit.fields.all("id"));
    if !(1..=MOST_IN_BATCH).contains(&ids.len()) {
        return Err(Refusal::invalid(format!("select 1 to {MOST_IN_BATCH} calls in the inbox")));
    }
    let (mut calls, mut room) = (Vec::new(), MOST_SHOWN_BYTES);
    for id in ids {
        calls.push(Call::load(visit, visit.review.approval(&visit.viewer, id).await?, &mut room).await);
    }
    let open = Vec::from_iter(calls.iter().filter(|call| call.approval.status() == "pending"));
    let counted = words::counted(open.len(), "call");
    let question = html! {
        h2 { "Your answer" }
        p {
            "It covers the " b { (counted) } " waiting above, once each and exactly as shown, and no other. "
            "All are answered or none. A batch has at most " (MOST_IN_BATCH) "."
        }
        @for Call { approval, .. } in &open {
            input type="hidden" name="call" value=(quote(&approval.id, &approval.digest));
        }
        (verdicts(open.iter().all(|call| call.is_whole()), &format!(" {counted}")))
    };
    let pulse = address("pulse", Vec::from_iter(open.iter().map(|call| ("id", &call.approval.id))));
    let content = html! {
        header.title {
            h1 { "A batch of " (words::counted(calls.len(), "call")) }
            p { @if open.is_empty() { "None of them waits any longer." } @else { "Approved calls run in this order." } }
        }
        @for call in &calls {
            section.card {
                div.head {
                    h2 { a.call href=(page_of("approval", &call.approval.id)) { (parts::call(call.approval.record())) } }
                    (words::badge(call.approval.status()))
                }
                div.columns {
                    div { h3 { "What it does" } (call.what()) h3 { "The whole content" } (call.content()) }
                    div { h3 { "Why Remit asks" } (call.why()) h3 { "Where each value came from" } (call.sources()) }
                }
            }
        }
        @if open.is_empty() { p { a.button href=(INBOX) { "Back to the inbox" } } }
        @else { section.card.answer data-waits=(pulse) { (visit.form("answer", &question)) } }
    };
    Ok(layout::page(visit, INBOX, "Batch", &content))
}
