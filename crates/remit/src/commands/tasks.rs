//! `remit tasks`.

use clap::{Args, Subcommand};
use remit_json::{Json, Object};

use super::desk::{Desk, Whereabouts, field, items, path, show_fields, show_labels, show_line};
use super::{confirm, local_approver, show};

#[derive(Args)]
pub struct Tasks {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Action {
    /// The newest tasks.
    List,
    /// What a task has read, and what it was granted.
    Show { id: String },
    /// Forget what a task has read. Do this only once its model's context is new.
    Reset { id: String },
    /// End a task and its sub-agents at once.
    Revoke { id: String },
}

impl Tasks {
    pub async fn run(self) -> anyhow::Result<()> {
        let (desk, person) = (self.whereabouts.open().await?, local_approver());
        let post = async |remote: &super::remote::Remote, id: &str, verb: &str| {
            remote.send(&format!("{}/{verb}", path("tasks", id)?), Some(Object::new())).await
        };
        let task = match (self.action.unwrap_or(Action::List), &desk) {
            (Action::List, Desk::Remote(remote)) => return list(&remote.send("/v1/tasks", None).await?),
            (Action::List, Desk::Local(review)) => {
                return list(&Object::new().with("tasks", review.tasks(&person).await?).to_json()?);
            }
            (Action::Show { id }, Desk::Remote(remote)) => remote.send(&path("tasks", &id)?, None).await?,
            (Action::Show { id }, Desk::Local(review)) => review.task(&person, &id).await?.to_json()?,
            (Action::Revoke { id }, Desk::Remote(remote)) => post(remote, &id, "revoke").await?,
            (Action::Revoke { id }, Desk::Local(review)) => {
                review.revoke_task(&person, &id).await?.to_json()?
            }
            (Action::Reset { id }, Desk::Remote(remote)) => post(remote, &id, "reset").await?,
            (Action::Reset { id }, Desk::Local(review)) => {
                describe(&review.task(&person, &id).await?.to_json()?)?;
                confirm(
                    "Is the model's context new, so that this can be forgotten?",
                    "a script can use --url",
                )?;
                review.reset_task(&person, &id).await?.to_json()?
            }
        };
        Ok(describe(&task)?)
    }
}

fn list(listed: &Json) -> anyhow::Result<()> {
    let tasks = items(listed, "tasks");
    if tasks.is_empty() {
        show("There are no tasks.")?;
    }
    for task in tasks.iter().map(Json::node) {
        let [id, created, status, user, tenant, view, exposed] =
            ["id", "created_at", "status", "user", "tenant", "view", "exposed"].map(|key| field(task, key));
        let status = status.replace('_', " ");
        let trust = if exposed == "true" { "exposed" } else { "clean" };
        show(&format!("{id}  {created:.19}Z  {status}, {view} view, {trust}  {user} of {tenant}"))?;
    }
    Ok(())
}

fn describe(task: &Json) -> std::io::Result<()> {
    show_fields(task.node(), &["id"])?;
    show_line("status", &field(task.node(), "status").replace('_', " "))?;
    show_fields(task.node(), &["user", "tenant", "parent", "view"])?;
    if field(task.node(), "exposed") == "false" {
        show_line("exposed by", "nothing")?;
    }
    show_labels(task)?;
    items(task, "grants").iter().try_for_each(|grant| {
        let [tool, used, most, from] = ["tool", "used", "max", "from"].map(|key| field(grant.node(), key));
        let narrowed = |key: &&str| grant.get(key).is_some_and(|terms| !matches!(terms.raw(), "{}" | "null"));
        let terms = ["values", "patterns", "caps", "expires_in", "per"].into_iter().filter(narrowed);
        let terms: String = terms
            .filter_map(|key| Some(format!(", {} {}", key.replace('_', " "), grant.get(key)?.raw())))
            .collect();
        show_line("grant", &format!("{tool} from the {from}, {used} of {most} used{terms}"))
    })
}
