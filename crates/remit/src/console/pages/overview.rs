//! The figures that deserve a look. Each leads to its records.

use maud::{Markup, html};
use remit_gateway::records::{Figure, FigureRow, Filter, Overview, parse_time};

use super::definitions;
use super::records::search_for;
use crate::console::reply::{Answer, address};
use crate::console::view::layout::{self, OVERVIEW};
use crate::console::view::{parts, story, text, words};
use crate::console::visit::Visit;
use crate::http::Refusal;

const PERIODS: [(&str, &str); 3] = [("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days")];

pub async fn show(visit: &Visit) -> Answer {
    let period = Some(visit.fields.get("since")).filter(|since| !since.is_empty()).unwrap_or("7d");
    let filter = Filter { since: Some(parse_time(period).map_err(Refusal::invalid)?), ..Filter::default() };
    let overview = visit.review.records(&visit.viewer).overview(&filter).await?;
    let Overview { denials, cross_tenant, unrequested, prompts, new_destinations, .. } = &overview;
    let unknown = visit.review.unknown(&visit.viewer).await?.len();
    let changed = definitions::changes(visit).await?.len();
    let per_task = overview.prompts_per_task().map_or_else(|| "–".into(), |rate| format!("{rate:.2}"));
    let from_source = |row: &FigureRow| html! { "From " (words::source(&row.by)) };
    let content = html! {
        header.title.split {
            div { h1 { "Overview" } p { "Each figure leads to its records." } }
            nav.periods aria-label="Period" {
                @for (code, name) in PERIODS {
                    a href=(address(OVERVIEW, [("since", code)])) aria-current=[(code == period).then_some("true")] { (name) }
                }
            }
        }
        @if !overview.complete { p.notice.plain { "Not every record was counted, so these are lower bounds. Try a shorter period." } }
        (chore(changed, "tool definition", "withheld until accepted", "definitions"))
        (chore(unknown, "call", "with an unknown outcome", "operations"))
        div.tiles {
            (tile(&words::number(denials.count), "Denials", &search_for(&denials.search)))
            (tile(&words::number(cross_tenant.count), "Cross-tenant attempts", &search_for(&cross_tenant.search)))
            (tile(&words::number(new_destinations.count), "First-seen destinations", "#destinations"))
            (tile(&words::number(unrequested.count), "Privileged, unrequested", &search_for(&unrequested.search)))
            (tile(&per_task, "Prompts per task", &search_for(&prompts.search)))
        }
        div.columns.even {
            div {
                (figure("Denials by action and source", denials, from_source))
                (figure("Cross-tenant attempts", cross_tenant, |row| html! { "For " (parts::whose(&row.by, "")) }))
                (figure("Privileged calls with no request behind them", unrequested, from_source))
                section #destinations.card {
                    h2 { "First-seen destinations" }
                    ul.figures {
                        @for new in &new_destinations.latest {
                            li { a href=(search_for(&new.search)) {
                                span {
                                    b.value { (text::line(&new.destination)) }
                                    small { (text::line(&new.record.action)) " · " (parts::moment(new.record.at)) }
                                }
                                (words::badge(&new.record.outcome))
                            } }
                        }
                    }
                    @if new_destinations.latest.is_empty() { (none()) }
                }
            }
            div {
                (figure("The commonest prompts", prompts, |row| text::line(&words::reason(&row.by))))
                section.card {
                    h2 { "All records" }
                    ul.figures {
                        @for row in &overview.outcomes.rows {
                            li { a href=(search_for(&row.search)) { span { (words::badge(&row.by)) } (share(row, &overview.outcomes)) } }
                        }
                    }
                    @if overview.outcomes.rows.is_empty() { (none()) }
                    p.more { a href=(search_for(&overview.tasks.search)) { (words::counted(overview.tasks.count as usize, "task")) " opened" } }
                }
            }
        }
    };
    Ok(layout::page(visit, OVERVIEW, "Overview", &content))
}

fn chore(count: usize, noun: &str, state: &str, page: &str) -> Markup {
    html! {
        @if count > 0 {
            div.notice.warn.split { p { b { (words::counted(count, noun)) } " " (state) "." } a.button.small href=(page) { "Review" } }
        }
    }
}

fn tile(value: &str, name: &str, address: &str) -> Markup {
    html! { a.card.tile href=(address) { b { (value) } span { (name) } } }
}

fn figure(title: &str, figure: &Figure, describe: impl Fn(&FigureRow) -> Markup) -> Markup {
    html! {
        section.card {
            h2 { (title) }
            ul.figures {
                @for row in &figure.rows {
                    li {
                        a href=(search_for(&row.search)) {
                            span { (parts::action(&row.action)) small { (describe(row)) } }
                            (share(row, figure))
                        }
                        @if row.advice.is_some() || row.by == "tier_3" {
                            div.remedy {
                                small { "If these calls are wanted, what would remove the prompt" }
                                (story::advice(&row.by, row.advice.as_deref()))
                            }
                        }
                    }
                }
            }
            @if figure.rows.is_empty() { (none()) }
        }
    }
}

fn share(row: &FigureRow, of: &Figure) -> Markup {
    let percent = (row.count * 100).div_ceil(of.count.max(1));
    html! {
        span.share {
            svg aria-hidden="true" { rect.track width="100%" height="100%" {} rect width={ (percent) "%" } height="100%" {} }
            b { (words::number(row.count)) }
        }
    }
}

fn none() -> Markup {
    html! { p.quiet { "None in this period." } }
}
