//! The calls that wait. None is answered here, since none is shown whole.

use maud::{Markup, html};
use remit_gateway::{Approval, Object};

use crate::console::reply::{self, Answer, Response, address, page_of};
use crate::console::view::layout::{self, INBOX};
use crate::console::view::parts::{self, PAGE};
use crate::console::view::{text, words};
use crate::console::visit::Visit;

pub async fn show(visit: &Visit) -> Answer {
    let (after, waiting) = (visit.fields.get("after"), &visit.waiting.0);
    let (_, later) = waiting.split_at(waiting.partition_point(|id| id.as_str() <= after));
    let (ids, rest) = later.split_at(later.len().min(PAGE));
    let mut rows = Vec::new();
    for id in ids {
        rows.push(row(&visit.review.approval(&visit.viewer, id).await?));
    }
    let first = (!after.is_empty()).then(|| INBOX.to_owned());
    let next = ids.last().filter(|_| !rest.is_empty()).map(|last| address(INBOX, [("after", last)]));
    let content = html! {
        header.title { h1 { "Inbox" } p { "Calls that wait for a person, oldest first. None of them has run." } }
        form #inbox.card.flush action="batch" {
            // Above the list, which only ever grows downwards.
            div.toolbar {
                button.small { "Review selected" }
                (parts::pager(first, next))
            }
            ul.rows { @for row in rows { (row) } }
            (parts::empty("Nothing is waiting", "A call appears here when Remit needs a person's answer."))
        }
    };
    Ok(layout::page(visit, INBOX, "Inbox", &content))
}

fn row(approval: &Approval) -> Markup {
    let record = approval.record();
    html! {
        li data-id=(approval.id) {
            label.pick {
                input type="checkbox" name="id" value=(approval.id);
                span.unseen { "Select " (parts::call(record)) }
            }
            a.row href=(page_of("approval", &approval.id)) {
                span {
                    span.call { (parts::call(record)) }
                    @if let Some(concern) = approval.concerns().first() {
                        small { (text::line(&words::reason(&concern.code))) }
                    }
                }
                span.aside {
                    span { (parts::whose(&record.principal, &record.tenant)) }
                    small { (parts::moment(record.at)) }
                }
            }
        }
    }
}

/// What an open page asks for, to learn whether it is out of date.
pub fn pulse(visit: &Visit) -> Response {
    let waiting = &visit.waiting.0;
    let all_wait =
        visit.fields.all("id").all(|id| waiting.binary_search_by(|it| it.as_str().cmp(id)).is_ok());
    let pulse = Object::new()
        .with("count", waiting.len() as i64)
        .with("mark", visit.waiting.fingerprint().to_string())
        .with("all_wait", all_wait);
    reply::text("application/json", pulse.to_bytes())
}
