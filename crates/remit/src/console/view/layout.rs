//! What surrounds every page.

use hyper::StatusCode;
use maud::{DOCTYPE, Markup, html};

use super::{text, words};
use crate::console::ROOT;
use crate::console::reply::{self, Response};
use crate::console::visit::Visit;
use crate::http::Refusal;

/// Each is the address of its first page.
pub const INBOX: &str = "./";
pub const TASKS: &str = "tasks";
pub const RECORDS: &str = "records";
pub const OVERVIEW: &str = "overview";
pub const RULES: &str = "rules";

pub fn page(visit: &Visit, section: &str, title: &str, content: &Markup) -> Response {
    let sections =
        [(INBOX, "Inbox"), (OVERVIEW, "Overview"), (TASKS, "Tasks"), (RECORDS, "Records"), (RULES, "Rules")];
    let tenants = visit.viewer.own_tenants().map_or_else(|| "all tenants".into(), |own| own.join(", "));
    let is_observing = visit.backend.config().is_some_and(|config| config.is_observing());
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        header.top { div {
            a.brand href=(INBOX) { (brand()) }
            nav aria-label="Sections" {
                @for (address, name) in sections {
                    a href=(address) aria-current=[(address == section).then_some("page")] {
                        (name)
                        @if address == INBOX {
                            @let count = visit.waiting.0.len();
                            span #count.none[count == 0] data-mark=(visit.waiting.fingerprint()) {
                                @if count > 99 { "99+" } @else { (count) }
                            }
                        }
                    }
                }
            }
            div.viewer {
                span { b { (text::line(visit.viewer.name())) } small { (text::line(&tenants)) } }
                (visit.form("sign-out", &html! { button.small { "Sign out" } }))
            }
        } }
        main #main tabindex="-1" {
            @if is_observing { p.notice.warn { "Observe mode is on. The flow rule records, and stops nothing." } }
            (content)
        }
        p #news role="status" {}
    };
    document(title, &body)
}

/// For someone who is not signed in.
pub fn alone(title: &str, content: &Markup) -> Response {
    document(title, &html! { main.alone { p.brand { (brand()) } div.card { (content) } } })
}

pub fn refusal(visit: Option<&Visit>, Refusal(status, why): &Refusal) -> Response {
    let title = match *status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::UNAUTHORIZED => "Signed out",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::CONFLICT => "Nothing was changed",
        StatusCode::SERVICE_UNAVAILABLE => "Unavailable",
        _ => "That did not work",
    };
    let said = html! { h1 { (title) } p { (text::prose(&words::sentence(why))) "." } };
    let response = match visit {
        Some(visit) => page(
            visit,
            "",
            title,
            &html! { div.card.empty { (said) a.button href=(INBOX) { "Back to the inbox" } } },
        ),
        None => alone(title, &html! { (said) a.button href={ (ROOT) "sign-in" } { "Sign in" } }),
    };
    reply::with_status(*status, response)
}

fn brand() -> Markup {
    html! { img src={ (ROOT) "icon.svg" } alt="" width="24" height="24"; "Remit" }
}

fn document(title: &str, body: &Markup) -> Response {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Remit" }
                link rel="icon" href={ (ROOT) "icon.svg" };
                link rel="stylesheet" href={ (ROOT) "console.css" };
                script type="module" src={ (ROOT) "console.js" } {}
            }
            body { (body) }
        }
    };
    reply::text("text/html", document.into_string())
}
