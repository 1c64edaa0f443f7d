//! Searching and exporting the record.

use std::io;

use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use maud::{Markup, html};
use remit_gateway::format_time;
use remit_gateway::records::{Bookmark, Filter, Format, Page};

use crate::console::reply::{self, Answer, Response, address, page_of};
use crate::console::view::layout::{self, RECORDS};
use crate::console::view::{parts, text, words};
use crate::console::visit::Visit;
use crate::http::Refusal;

const RECORDS_A_PAGE: u32 = 50;
const OUTCOMES: [&str; 9] = [
    "allowed",
    "completed",
    "awaiting_approval",
    "approved",
    "declined",
    "denied",
    "filtered",
    "unavailable",
    "unknown",
];

pub fn search_for(filter: &Filter) -> String {
    address(RECORDS, filter)
}

fn filter(visit: &Visit) -> Result<Filter, Refusal> {
    serde_urlencoded::from_str(&visit.query).map_err(Refusal::invalid)
}

pub fn bookmark(visit: &Visit) -> Result<Option<Bookmark>, Refusal> {
    let after = Some(visit.fields.get("after")).filter(|after| !after.is_empty());
    after
        .map(str::parse)
        .transpose()
        .map_err(|_| Refusal::invalid("this is not the address of a page of records"))
}

fn with(address: &str, name: &str, value: impl std::fmt::Display) -> String {
    format!("{address}{}{name}={value}", if address.contains('?') { '&' } else { '?' })
}

pub fn pager(first: &str, is_later: bool, page: &Page) -> Markup {
    let next = page.next.as_ref().map(|next| with(first, "after", next));
    html! {
        @if let Some(at) = page.stopped_at {
            p.notice.plain { "This page looked as far as " (parts::time(at)) ". The next one goes on from there." }
        }
        @if is_later || next.is_some() { (parts::pager(is_later.then(|| first.to_owned()), next)) }
    }
}

pub async fn search(visit: &Visit) -> Answer {
    let (filter, after) = (filter(visit)?, bookmark(visit)?);
    let page = visit.review.records(&visit.viewer).search(&filter, after.as_ref(), RECORDS_A_PAGE).await?;
    let export = |format| with(&address("export", &filter), "format", format);
    let content = html! {
        header.title { h1 { "Records" } p { "Every decision, newest first. Values match whole, and times are in UTC." } }
        (form(visit, &filter))
        div.card.flush {
            div.toolbar {
                span.quiet { "Export all that match" }
                span.pager {
                    a.button.small href=(export("csv")) { "CSV" }
                    a.button.small href=(export("jsonl")) { "JSON Lines" }
                }
            }
            ul.rows {
                @for record in &page.records {
                    li { a.row.record href=(page_of("decision", &record.id)) {
                        span { (words::badge(&record.outcome)) }
                        span { span.call { (parts::call(record)) } small { (text::line(&words::reason(&record.reason))) } }
                        span.aside {
                            span { (parts::whose(&record.principal, &record.tenant)) }
                            small { (parts::moment(record.at)) }
                        }
                    } }
                }
            }
            (parts::empty("No record matches", "Try fewer conditions, or a longer time."))
        }
        (pager(&search_for(&filter), after.is_some(), &page))
    };
    Ok(layout::page(visit, RECORDS, "Records", &content))
}

fn form(visit: &Visit, filter: &Filter) -> Markup {
    let given = |name: &str| match name {
        "since" => filter.since.map(format_time).unwrap_or_default(),
        "until" => filter.until.map(format_time).unwrap_or_default(),
        _ => visit.fields.get(name).to_owned(),
    };
    let field = |(name, label, hint): (&str, &str, &str)| {
        html! { label { (label) input name=(name) value=(given(name)) placeholder=(hint) autocapitalize="none" spellcheck="false"; } }
    };
    let select = |name: &str, label: &str, codes: &[&str]| {
        let chosen = given(name);
        let other = Some(chosen.as_str()).filter(|code| !code.is_empty() && !codes.contains(code));
        html! {
            label { (label) select name=(name) {
                option value="" { "Any" }
                @for code in codes.iter().copied().chain(other) {
                    option value=(code) selected[code == chosen] { (remit_gateway::visible(&words::outcome(code).1)) }
                }
            } }
        }
    };
    let more = [
        ("until", "Until", "2027-01-31"),
        ("destination", "Destination", ""),
        ("resource", "Resource", "ticket:A1"),
        ("reason", "Reason", "other_tenant"),
        ("source", "Source", "get_ticket"),
        ("tenant", "Tenant", ""),
        ("task", "Task", ""),
        ("id", "Decision", ""),
    ];
    let has_more = more.iter().map(|(name, ..)| *name).chain(["only"]).any(|name| !given(name).is_empty());
    html! {
        form.card.search action=(RECORDS) role="search" {
            div.fields {
                (field(("action", "Action", "send_email")))
                (select("outcome", "Outcome", &OUTCOMES))
                (field(("user", "User", "")))
                (field(("since", "Since", "24h or 7d")))
            }
            details open[has_more] {
                summary { "More conditions" }
                div.fields { @for one in more { (field(one)) } (select("only", "Only", &["prompts", "unrequested"])) }
            }
            div.buttons { a.button href=(RECORDS) { "Clear" } button.primary { "Search" } }
        }
    }
}

pub fn export(visit: &Visit) -> Answer {
    let format: Format = visit.fields.choice("format")?;
    let export = visit.review.records(&visit.viewer).export(filter(visit)?, format);
    let state =
        (export, visit.review.clone(), visit.token.clone(), visit.viewer.own_tenants().map(<[_]>::to_vec));
    // An error breaks the download off, so that half an export cannot pass for a whole one.
    let chunks = futures_util::stream::try_unfold(state, |(mut export, review, token, tenants)| async move {
        let viewer = review.viewer(&token).await.map_err(io::Error::other)?;
        if viewer.is_none_or(|viewer| viewer.own_tenants() != tenants.as_deref()) {
            return Err(io::Error::other("the session has ended"));
        }
        let chunk = export.next_chunk().await.map_err(io::Error::other)?;
        Ok(chunk.map(|bytes| (Frame::data(bytes.into()), (export, review, token, tenants))))
    });
    let download = Response::new(StreamBody::new(chunks).boxed_unsync());
    let name = format!("attachment; filename=\"remit-records.{}\"", format.extension());
    reply::with_header(
        CONTENT_DISPOSITION,
        &name,
        reply::with_header(CONTENT_TYPE, format.content_type(), download)?,
    )
}
