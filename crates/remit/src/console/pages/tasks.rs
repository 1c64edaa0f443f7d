//! The newest tasks.

use maud::{Markup, html};
use serde::Deserialize;

use super::typed;
use crate::console::reply::{Answer, page_of};
use crate::console::view::layout::{self, TASKS};
use crate::console::view::{parts, text, words};
use crate::console::visit::Visit;

#[derive(Deserialize)]
pub struct Summary {
    pub id: String,
    pub user: String,
    pub tenant: String,
    pub view: String,
    pub parent: Option<String>,
    status: String,
    exposed: bool,
    created_at: Option<jiff::Timestamp>,
}

impl Summary {
    pub fn badges(&self) -> Markup {
        html! {
            @if self.exposed { span.badge.warn { "Read untrusted content" } " " }
            (words::badge(&self.status))
        }
    }
}

pub async fn list(visit: &Visit) -> Answer {
    let all = visit.review.tasks(&visit.viewer).await?;
    let (tasks, pager) = parts::paged(visit, TASKS, &all);
    let tasks = tasks.iter().map(typed).collect::<Result<Vec<Summary>, _>>()?;
    let content = html! {
        header.title { h1 { "Tasks" } p { "The newest thousand. A search of the records finds any other." } }
        div.card.flush {
            ul.rows {
                @for task in &tasks {
                    li { a.row href=(page_of("task", &task.id)) {
                        span {
                            span.call { b { "Task " (text::short(&task.id)) } span.quiet { " for " } (parts::whose(&task.user, &task.tenant)) }
                            @if let Some(at) = task.created_at { small { "Opened " (parts::time(at.as_millisecond())) } }
                        }
                        span { (task.badges()) }
                    } }
                }
            }
            (parts::empty("No tasks yet", "A task begins when an agent connects, or a host opens one."))
        }
        (pager)
    };
    Ok(layout::page(visit, TASKS, "Tasks", &content))
}
