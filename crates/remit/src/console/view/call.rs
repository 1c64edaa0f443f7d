//! One exact call, as a person must see it before they answer.

use std::collections::BTreeSet;

use maud::{Markup, html};
use remit_gateway::console::Source;
use remit_gateway::{Approval, Record, origin_text};
use remit_json::Json;

use super::{content, parts, text, words};
use crate::console::reply::page_of;
use crate::console::visit::Visit;

/// Of the arguments on one page. Marks can make them thirty times as long.
pub const MOST_SHOWN_BYTES: usize = 512 << 10;

pub struct Call {
    pub approval: Approval,
    /// `None` if they are not shown. It can then be denied here, and not approved.
    arguments: Option<Json>,
    /// The decisions in whose results its values first stood.
    reads: Vec<Record>,
    erasure: Option<Markup>,
}

impl Call {
    /// `room` is what the page has left for arguments.
    pub async fn load(visit: &Visit, approval: Approval, room: &mut usize) -> Self {
        let erasure = parts::erasure(visit, approval.record()).await;
        let arguments = approval.arguments().filter(|_| erasure.is_none());
        let arguments = arguments.filter(|arguments| arguments.raw().len() <= *room);
        *room -= arguments.as_ref().map_or(0, |arguments| arguments.raw().len());
        let origins =
            approval.sources().iter().map(|source| &source.origin).chain([&approval.record().origin]);
        let mut reads = Vec::new();
        for id in BTreeSet::from_iter(origins.filter_map(|origin| origin.strip_prefix("result:"))) {
            // Its record may be past its retention. The call is shown all the same.
            let found = visit.review.explanation(&visit.viewer, id).await;
            reads.extend(found.ok().and_then(|found| found.records.into_iter().next()));
        }
        Self { approval, arguments, reads, erasure }
    }

    pub fn is_whole(&self) -> bool {
        self.arguments.is_some()
    }

    pub fn what(&self) -> Markup {
        let (approval, record) = (&self.approval, self.approval.record());
        html! {
            dl.facts {
                (parts::values("Recipient", &record.destination))
                (parts::values("Resource", &record.resource))
                dt { "Consequence" }
                dd.grave[approval.tier() > 2] { (words::sentence(approval.consequence())) "." }
                dt { "For" }
                dd {
                    (parts::whose(&record.principal, &record.tenant)) ", in "
                    a href=(page_of("task", &approval.task)) { "task " (text::short(&approval.task)) }
                }
                dt { "Tool" }
                dd {
                    (text::line(&record.action)) " on " (text::line(approval.upstream()))
                    span.quiet { " · tier " (approval.tier()) }
                }
            }
        }
    }

    pub fn content(&self) -> Markup {
        html! {
            @match (&self.arguments, &self.erasure) {
                (Some(arguments), _) => {
                    @if content::misleads(arguments.node()) {
                        p.notice.warn { "It has invisible or look-alike characters. Each is marked with its code." }
                    }
                    (content::value(arguments.node()))
                }
                (None, Some(erasure)) => (erasure),
                (None, None) => p.notice.warn {
                    "The content is too large for this page, so it cannot be approved here. "
                    "Open the call by itself, or run " code { "remit approvals show " (self.approval.id) } "."
                },
            }
        }
    }

    pub fn why(&self) -> Markup {
        html! {
            ul.reasons {
                @for concern in self.approval.concerns() {
                    li { b { (text::line(&words::reason(&concern.code))) } p { (text::prose(&concern.explanation)) } }
                }
            }
        }
    }

    pub fn sources(&self) -> Markup {
        html! {
            ul.reasons {
                @for Source { argument, value, origin, field } in self.approval.sources() {
                    li {
                        code { (text::line(argument.as_deref().unwrap_or("link"))) } " "
                        b.value { (text::line(value)) }
                        p { (self.origin(origin, field.as_deref())) }
                    }
                }
                @if self.approval.sources().is_empty() { li { p { (self.origin(&self.approval.record().origin, None)) } } }
            }
        }
    }

    fn origin(&self, origin: &str, field: Option<&str>) -> Markup {
        let read = self.reads.iter().find(|read| origin.strip_prefix("result:") == Some(&read.id));
        html! {
            @match (read, origin) {
                (Some(read), _) => {
                    "First appeared in "
                    @if let Some(field) = field { "the " code { (text::line(field)) } " of " } @else { "the result of " }
                    (parts::decision_link(read))
                }
                (None, "request") => "Named by a person.",
                (None, "inference") => "Not found in anything that the task read.",
                (None, other) => (text::prose(&words::sentence(&origin_text(other)))),
            }
        }
    }
}
