//! Tool definitions that are withheld until a person accepts them.

use maud::html;
use remit_gateway::{Error, LOCK_FILE, PinChange};

use crate::console::reply::{self, Answer, address};
use crate::console::view::call::MOST_SHOWN_BYTES;
use crate::console::view::layout::{self, OVERVIEW};
use crate::console::view::{content, parts, text};
use crate::console::visit::Visit;

/// A definition is every tenant's, so it is for an approver of them all.
pub async fn changes(visit: &Visit) -> Result<Vec<PinChange>, Error> {
    if visit.has_all_tenants() { visit.review.pin_changes().await } else { Ok(Vec::new()) }
}

pub async fn list(visit: &Visit) -> Answer {
    let all = changes(visit).await?;
    let (changes, pager) = parts::paged(visit, "definitions", &all);
    let content = html! {
        header.title {
            h1 { "Changed tool definitions" }
            p { "A model follows what a description says, so a new or changed one is withheld until you accept it." }
        }
        @if !visit.fields.get("accepted").is_empty() {
            p.notice.good {
                b { "Accepted." } " If you keep a " code { (LOCK_FILE) } ", save " code { "remit pins export" }
                " over it and reload."
            }
        }
        @for change in changes {
            section.card {
                h2 { (text::line(&change.name)) span.quiet { " of " } (text::line(&change.upstream)) }
                @if change.diff.len() > MOST_SHOWN_BYTES {
                    p.notice.warn { "It is too large for this page. Run " code { "remit pins accept" } "." }
                } @else {
                    (content::diff(&change.diff))
                    (visit.form("accept", &html! {
                        input type="hidden" name="upstream" value=(change.upstream);
                        input type="hidden" name="version" value=(change.version);
                        div.buttons { button.primary { "Accept this definition" } }
                    }))
                }
            }
        }
        @if all.is_empty() {
            div.card { (parts::empty("Nothing to accept", "Changes appear here for approvers of all tenants.")) }
        }
        (pager)
    };
    Ok(layout::page(visit, OVERVIEW, "Tool definitions", &content))
}

pub async fn accept(visit: &Visit) -> Answer {
    let shown = (visit.fields.get("upstream"), visit.fields.get("version"));
    let change =
        changes(visit).await?.into_iter().find(|change| (&*change.upstream, &*change.version) == shown);
    let gone = || Error::Conflict("that definition no longer waits, or it has changed again".into());
    visit.review.accept(&visit.viewer, &change.ok_or_else(gone)?).await?;
    reply::redirect(&address("definitions", [("accepted", "1")]))
}
