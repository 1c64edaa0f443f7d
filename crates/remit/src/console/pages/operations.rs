//! Effects whose outcome is unknown.

use maud::{Markup, html};

use super::{quote, quoted};
use crate::console::reply::{self, Answer, page_of};
use crate::console::view::call::Call;
use crate::console::view::layout::{self, OVERVIEW};
use crate::console::view::parts;
use crate::console::visit::Visit;

pub async fn list(visit: &Visit) -> Answer {
    let all = visit.review.unknown(&visit.viewer).await?;
    let (unknown, pager) = parts::paged(visit, "operations", &all);
    let content = html! {
        header.title {
            h1 { "Unknown outcomes" }
            p { "These calls were sent and no answer came. Look at the server, then say what happened." }
        }
        div.card.flush {
            ul.rows {
                @for operation in unknown {
                    @let record = operation.record();
                    li { a.row href=(page_of("approval", &operation.id)) {
                        span.call { (parts::call(record)) }
                        span.aside {
                            span { (parts::whose(&record.principal, &record.tenant)) }
                            small { (parts::moment(record.at)) }
                        }
                    } }
                }
            }
            (parts::empty("Nothing to resolve", "The outcome of every call is known."))
        }
        (pager)
    };
    Ok(layout::page(visit, OVERVIEW, "Unknown outcomes", &content))
}

pub fn question(visit: &Visit, call: &Call) -> Markup {
    let findings = [
        ("happened", "It happened", "A repeat is told so, and does not run."),
        ("abandon", "It did not happen, and is not wanted", "A repeat is a new call."),
        ("retry", "It did not happen: run it again", "It runs once more, exactly as shown."),
    ];
    let choices = html! {
        input type="hidden" name="call" value=(quote(&call.approval.id, &call.approval.digest));
        fieldset {
            legend { "It was sent and no answer came. What did you find at the server?" }
            @for (code, name, effect) in findings {
                label.choice {
                    input type="radio" name="resolution" value=(code) required disabled[code == "retry" && !call.is_whole()];
                    span { b { (name) } small { (effect) } }
                }
            }
        }
        div.buttons { button.primary { "Resolve" } }
    };
    html! { section.card.answer { (visit.form("resolve", &choices)) } }
}

pub async fn resolve(visit: &Visit) -> Answer {
    let shown = quoted(visit.fields.get("call"));
    let back = page_of("approval", &shown.id);
    visit.backend.resolve(&visit.viewer, shown, visit.fields.choice("resolution")?).await?;
    reply::redirect(&back)
}
