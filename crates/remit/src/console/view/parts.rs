//! Small things that many pages show.

use maud::{Markup, html};
use remit_gateway::{GrantTerms, Millis, Record, format_time};

use super::{text, words};
use crate::console::reply::{address, page_of};
use crate::console::visit::Visit;

pub const PAGE: usize = 25;

pub fn time(at: Millis) -> Markup {
    formatted(at, "%-d %b %Y, %H:%M UTC")
}

/// For a list, where the seconds tell more than the year.
pub fn moment(at: Millis) -> Markup {
    formatted(at, "%-d %b %H:%M:%S")
}

fn formatted(at: Millis, format: &str) -> Markup {
    let shown = jiff::Timestamp::from_millisecond(at).map(|time| time.strftime(format).to_string());
    html! { time datetime=(format_time(at)) title=(format_time(at)) { (shown.unwrap_or_default()) } }
}

/// The first of a list, and how many more there are.
pub fn first_of(values: &[String]) -> Markup {
    html! {
        @if let Some((first, rest)) = values.split_first() {
            span.value { (text::line(first)) }
            @if !rest.is_empty() { span.quiet { " and " (rest.len()) " more" } }
        }
    }
}

/// A name that was no tool's is erased with the rest of a call.
pub fn action(name: &str) -> Markup {
    html! { b { @if name.is_empty() { "An unnamed call" } @else { (text::line(name)) } } }
}

/// A call, in a phrase.
pub fn call(record: &Record) -> Markup {
    html! {
        (action(&record.action))
        @if !record.resource.is_empty() { span.quiet { " on " } (first_of(&record.resource)) }
        @if !record.destination.is_empty() { span.quiet { " to " } (first_of(&record.destination)) }
    }
}

pub fn decision_link(record: &Record) -> Markup {
    html! { a.call href=(page_of("decision", &record.id)) { (call(record)) } }
}

pub fn whose(user: &str, tenant: &str) -> Markup {
    html! { @if user.is_empty() { "someone" } (text::line(user)) @if !tenant.is_empty() { " of " (text::line(tenant)) } }
}

/// A term of a description list, if it has any value.
pub fn values(name: &str, values: &[String]) -> Markup {
    html! {
        @if !values.is_empty() {
            dt { (name) }
            dd { @for value in values { div.value { (text::line(value)) } } }
        }
    }
}

/// Without this, a record that was erased would seem to have had no content.
pub async fn erasure(visit: &Visit, record: &Record) -> Option<Markup> {
    let id = record.erased.as_ref()?;
    // Retention spans tenants, so not every viewer may open its record.
    let opens = visit.review.explanation(&visit.viewer, id).await.is_ok();
    Some(html! {
        p.notice.plain { "Its content was erased. " @if opens { a href=(page_of("decision", id)) { "See the erasure" } } }
    })
}

pub fn empty(title: &str, more: &str) -> Markup {
    html! { div.empty { h2 { (title) } p { (text::prose(more)) } } }
}

/// Both places are always there, so that one coming into use moves nothing.
pub fn pager(first: Option<String>, next: Option<String>) -> Markup {
    html! {
        nav.pager aria-label="Pages" {
            a.button.small href=[first] { "First page" }
            a.button.small href=[next] rel="next" { "Next page" }
        }
    }
}

/// The part of a list that `?page=` asks for, and its pager if there is more than one.
pub fn paged<'a, T>(visit: &Visit, page: &str, all: &'a [T]) -> (&'a [T], Markup) {
    let number =
        visit.fields.get("page").parse().unwrap_or(1_usize).clamp(1, all.len().div_ceil(PAGE).max(1));
    let first = (number > 1).then(|| page.to_owned());
    let next = (number * PAGE < all.len()).then(|| address(page, [("page", number + 1)]));
    (
        all.chunks(PAGE).nth(number - 1).unwrap_or_default(),
        html! { @if all.len() > PAGE { (pager(first, next)) } },
    )
}

/// A grant's cap.
pub fn cap(terms: &GrantTerms) -> String {
    let calls = words::counted(terms.max as usize, "call");
    terms.per.map_or_else(|| calls.clone(), |per| format!("{calls} every {per}"))
}

/// What a grant's calls are limited to.
pub fn scope(terms: &GrantTerms) -> Markup {
    let either = |values: Vec<&String>| {
        html! { @for (place, value) in values.iter().enumerate() { @if place > 0 { " or " } code { (text::line(value)) } } }
    };
    html! {
        ul.scope {
            @for (at, values) in &terms.values {
                li {
                    code { (text::line(&at.to_string())) }
                    @if values.is_empty() { " is left out" }
                    @else { " is " (either(values.iter().map(|value| &value.0).collect())) }
                }
            }
            @for (at, patterns) in &terms.patterns {
                li { code { (text::line(&at.to_string())) } " fits " (either(patterns.iter().collect())) }
            }
            @for (at, most) in &terms.caps {
                li { code { (text::line(&at.to_string())) } " adds up to at most " (text::line(&most.0)) }
            }
        }
    }
}
