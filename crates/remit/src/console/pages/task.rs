//! One task: its picture, its timeline, and what it may still do.

use maud::{Markup, html};
use remit_gateway::GrantTerms;
use remit_gateway::records::Filter;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::records::{bookmark, pager, search_for};
use super::tasks::Summary;
use super::typed;
use crate::console::reply::{Answer, address, page_of};
use crate::console::view::layout::{self, TASKS};
use crate::console::view::picture::{self, Label};
use crate::console::view::{parts, story, text, words};
use crate::console::visit::Visit;

const RECORDS_A_PAGE: u32 = 60;

#[derive(Deserialize)]
struct Standing {
    exposed_by: Option<String>,
    holds: Vec<Held>,
    grants: Vec<Grant>,
}

#[derive(Deserialize)]
struct Held {
    sensitivity: String,
    audience: Vec<String>,
    from: String,
}

#[derive(Deserialize)]
struct Grant {
    from: String,
    used: u32,
    #[serde(flatten)]
    terms: Map<String, Value>,
}

pub async fn show(visit: &Visit) -> Answer {
    let view = visit.review.task(&visit.viewer, visit.id()).await?;
    let (task, standing): (Summary, Standing) = (typed(&view)?, typed(&view)?);
    let filter = Filter { task: Some(task.id.clone()), ..Filter::default() };
    let (records, after) = (visit.review.records(&visit.viewer), bookmark(visit)?);
    // A local task can last for months, so its first page is its latest.
    let mut page = records.search(&filter, after.as_ref(), RECORDS_A_PAGE).await?;
    page.records.reverse();
    let waiting = visit.review.waiting(&visit.viewer, Some(&task.id)).await?.0;
    let batch = Vec::from_iter(waiting.iter().take(remit_gateway::MOST_IN_BATCH).map(|id| ("id", id)));
    let (steps, labels) = (story::steps(&page.records), standing.labels());
    let content = html! {
        header.title {
            h1 { "Task " (text::short(&task.id)) span.quiet { " for " } (parts::whose(&task.user, &task.tenant)) }
            p { (task.badges()) }
        }
        @if page.records.iter().any(|record| record.erased.is_some()) {
            p.notice.plain { "Some of these steps have had their resources and recipients erased." }
        }
        @if !waiting.is_empty() {
            div.notice.warn.split {
                p { b { (words::counted(waiting.len(), "call")) } " waiting for a person." }
                a.button.small href=(address(if batch.len() == 1 { "approval" } else { "batch" }, batch)) { "Review" }
            }
        }
        div.columns.wide {
            div {
                section.card { h2 { "How data moved" } (picture::draw(&steps, &labels)) }
                section.card {
                    h2 { "Timeline" }
                    @if page.next.is_some() { small.legend { "Earlier steps are on the next page." } }
                    (story::timeline(&steps))
                }
                (pager(&page_of("task", &task.id), after.is_some(), &page))
            }
            div {
                section.card {
                    h2 { "Labels now" }
                    small.legend { "Beside the user, a reader must meet them all." }
                    ul.reasons {
                        @for label in &labels {
                            li { b { (label.says) } p { "From " (text::prose(label.from)) } (audience(label.audience)) }
                        }
                        @if labels.is_empty() { li { p { "None. It has read nothing untrusted or restricted." } } }
                    }
                }
                section.card {
                    h2 { "Grants" }
                    ul.reasons {
                        @for grant in &standing.grants { (grant.show()) }
                        @if standing.grants.is_empty() { li { p { "None of its own." } } }
                    }
                }
                section.card {
                    h2 { "Details" }
                    dl.facts.stacked {
                        dt { "Id" } dd { code { (text::line(&task.id)) } }
                        dt { "View" } dd { (words::sentence(&task.view)) }
                        @if let Some(parent) = &task.parent {
                            dt { "Started by" } dd { a href=(page_of("task", parent)) { "Task " (text::short(parent)) } }
                        }
                    }
                    p.more { a href=(search_for(&filter)) { "Search or export its records" } }
                }
            }
        }
    };
    Ok(layout::page(visit, TASKS, "Task", &content))
}

fn audience(readers: &[String]) -> Markup {
    html! {
        @if readers.len() > 2 {
            details { summary { "All its readers" } @for reader in readers { p { (text::line(reader)) } } }
        }
    }
}

impl Standing {
    fn labels(&self) -> Vec<Label<'_>> {
        let exposed = self.exposed_by.iter().map(|from| Label {
            from,
            audience: &[],
            says: html! { "Exposed to untrusted text" },
        });
        let held = self.holds.iter().map(|Held { sensitivity, audience, from }| {
            // An upstream may always have its own data back, which tells a person nothing.
            let readers = Vec::from_iter(audience.iter().filter(|it| !it.starts_with("upstream:")).cloned());
            let says = html! {
                (words::sentence(sensitivity)) " to "
                @if readers.is_empty() { "the user" } @else { (parts::first_of(&readers)) }
            };
            Label { from, audience, says }
        });
        exposed.chain(held).collect()
    }
}

impl Grant {
    fn show(&self) -> Markup {
        let terms = serde_json::from_value::<GrantTerms>(Value::Object(self.terms.clone()));
        html! {
            @if let Ok(terms) = terms {
                li {
                    b { (text::line(&terms.tool)) }
                    p {
                        (self.used) " used of " (parts::cap(&terms)) ", from "
                        @if self.from == "person" { "a " } @else { "the " } (self.from)
                        @if let Some(life) = terms.expires_in { ", for " (life) }
                    }
                    (parts::scope(&terms))
                }
            }
        }
    }
}
