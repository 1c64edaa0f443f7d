//! What people have allowed always for a project.

use maud::html;

use crate::console::reply::{self, Answer};
use crate::console::view::layout::{self, RULES};
use crate::console::view::{parts, text};
use crate::console::visit::Visit;

pub async fn list(visit: &Visit) -> Answer {
    let all = visit.review.project_rules(&visit.viewer).await?;
    let (rules, pager) = parts::paged(visit, RULES, &all);
    let content = html! {
        header.title {
            h1 { "Rules" }
            p { "What people have allowed always for a project. The flow rule still holds within each." }
        }
        @for rule in rules {
            section.card {
                div.head {
                    h2 { (text::line(&rule.grant.tool)) span.quiet { " in " } (text::line(&rule.project)) }
                    (visit.form("remove-rule", &html! { button.small name="id" value=(rule.id()) { "Remove" } }))
                }
                dl.facts {
                    dt { "Cap" } dd { (parts::cap(&rule.grant)) ", in each task" }
                    dt { "Scope" } dd { (parts::scope(&rule.grant)) "Any text" }
                    dt { "For" } dd { (parts::whose(&rule.user, &rule.tenant)) }
                    dt { "Allowed by" } dd { (text::line(&rule.by)) ", until " (parts::time(rule.expires_at)) }
                }
            }
        }
        @if all.is_empty() {
            div.card { (parts::empty("No rules", "Answer a request with “Always, for this project” to make one.")) }
        }
        (pager)
    };
    Ok(layout::page(visit, RULES, "Rules", &content))
}

pub async fn remove(visit: &Visit) -> Answer {
    visit.review.remove_project_rule(&visit.viewer, visit.id()).await?;
    reply::redirect(RULES)
}
