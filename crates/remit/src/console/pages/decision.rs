//! One decision, followed back to its source.

use maud::html;
use remit_gateway::console::Explanation;
use remit_gateway::records::Filter;
use remit_gateway::{Error, Record, origin_text};

use super::records::search_for;
use crate::console::reply::{Answer, page_of};
use crate::console::view::layout::{self, RECORDS};
use crate::console::view::parts::{self, PAGE};
use crate::console::view::{story, text, words};
use crate::console::visit::Visit;

pub async fn show(visit: &Visit) -> Answer {
    let Explanation { records, reads } = visit.review.explanation(&visit.viewer, visit.id()).await?;
    let (decision, later) = records.split_first().ok_or(Error::NotFound("decision"))?;
    let trail = trail(visit, decision).await?;
    let root = &trail.last().unwrap_or(decision).origin;
    let reads =
        Vec::from_iter(reads.iter().filter(|read| records.iter().any(|own| own.reads.contains(&read.id))));
    let own = Filter { id: Some(decision.id.clone()), ..Filter::default() };
    let erasure = parts::erasure(visit, decision).await;
    let operation = match &decision.operation {
        // Retention may have removed it.
        Some(id) => visit.review.operation(&visit.viewer, id).await.ok(),
        None => None,
    };
    let content = html! {
        header.title {
            h1.call { (parts::call(decision)) }
            p { (words::badge(&decision.outcome)) " " (parts::time(decision.at)) }
        }
        @if let Some(erasure) = erasure { (erasure) }
        div.columns.wide {
            div {
                section.card { h2 { "Why" } (story::detail(decision)) }
                section.card {
                    h2 { "Back to the source" }
                    ol.timeline #trail {
                        li class=(words::outcome(&decision.outcome).0) { p.quiet { "This call" } span.call { (parts::call(decision)) } }
                        @for read in &trail {
                            li { p.quiet { "has a value that first appeared in the result of" } (parts::decision_link(read)) }
                        }
                        li {
                            p.quiet { @if trail.is_empty() { "came from" } @else { "which came from" } }
                            (text::prose(&origin_text(root)))
                        }
                    }
                    @if !reads.is_empty() {
                        h3 { @if decision.outcome == Record::ERASURE { "It is part of" } @else { "The reads that restricted the task" } }
                        ul.advice { @for read in reads { li { (parts::decision_link(read)) } } }
                    }
                }
                @if let Some(advice) = &decision.advice {
                    section.card { h2 { "What would allow it" } (story::advice(&decision.reason, Some(advice))) }
                }
                @if !later.is_empty() {
                    section.card {
                        h2 { "What followed" }
                        ol.timeline {
                            @for record in later.iter().take(PAGE) {
                                li class=(words::outcome(&record.outcome).0) {
                                    div.head { span.quiet { (parts::moment(record.at)) } (words::badge(&record.outcome)) }
                                    (story::detail(record))
                                }
                            }
                        }
                        @if later.len() > PAGE { p.more { a href=(search_for(&own)) { "All its records" } } }
                    }
                }
            }
            section.card {
                h2 { "Details" }
                dl.facts.stacked {
                    dt { "For" } dd { (parts::whose(&decision.principal, &decision.tenant)) }
                    @if let Some(task) = &decision.task {
                        dt { "Task" } dd { a href=(page_of("task", task)) { "Task " (text::short(task)) } }
                    }
                    @if let Some(operation) = &operation {
                        dt { "Content" } dd { a href=(page_of("approval", &operation.id)) { "The exact call" } }
                    }
                    (parts::values("Recipient", &decision.destination))
                    (parts::values("Resource", &decision.resource))
                    (parts::values("Policy rules", &decision.rules))
                    @let versions = [("Policy version", Some(&decision.policy_version)), ("Tool version", decision.tool_version.as_ref())];
                    @for (name, value) in [("Decision", Some(&decision.id))].into_iter().chain(versions) {
                        @if let Some(value) = value.filter(|value| !value.is_empty()) { dt { (name) } dd { code { (text::line(value)) } } }
                    }
                }
            }
        }
    };
    Ok(layout::page(visit, RECORDS, "Decision", &content))
}

/// The reads through which a value came, the nearest first. A longer trail goes on from a link.
async fn trail(visit: &Visit, decision: &Record) -> Result<Vec<Record>, Error> {
    const LONGEST: usize = 8;
    let mut trail: Vec<Record> = Vec::new();
    while trail.len() < LONGEST
        && let Some(id) = trail.last().unwrap_or(decision).origin.strip_prefix("result:")
    {
        match visit.review.explanation(&visit.viewer, id).await.map(|found| found.records.into_iter().next())
        {
            Ok(Some(read)) => trail.push(read),
            Ok(None) | Err(Error::NotFound(_)) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(trail)
}
