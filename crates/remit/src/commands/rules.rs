//! `remit rules`.

use clap::{Args, Subcommand};
use remit_json::{Json, Object};

use super::desk::{Desk, Whereabouts, field, items, path};
use super::{local_approver, show};
use crate::http::views;

#[derive(Args)]
pub struct Rules {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Action {
    /// What people have allowed always for a project.
    List,
    /// Remove a rule, so that such calls are asked about again.
    Remove { id: String },
}

impl Rules {
    pub async fn run(self) -> anyhow::Result<()> {
        let (desk, person) = (self.whereabouts.open().await?, local_approver());
        match (self.action.unwrap_or(Action::List), &desk) {
            (Action::List, Desk::Remote(remote)) => return list(&remote.send("/v1/rules", None).await?),
            (Action::List, Desk::Local(review)) => {
                return list(&views::rules(review.project_rules(&person).await?).to_json()?);
            }
            (Action::Remove { id }, Desk::Remote(remote)) => {
                remote.send(&format!("{}/remove", path("rules", &id)?), Some(Object::new())).await?;
            }
            (Action::Remove { id }, Desk::Local(review)) => review.remove_project_rule(&person, &id).await?,
        }
        Ok(show("Removed.")?)
    }
}

fn list(listed: &Json) -> anyhow::Result<()> {
    let rules = items(listed, "rules");
    if rules.is_empty() {
        show("There are no rules.")?;
    }
    for rule in rules.iter().map(Json::node) {
        let [id, user, tenant, by, text] = ["id", "user", "tenant", "by", "rule"].map(|key| field(rule, key));
        show(&format!("{id}  for {user} of {tenant}, by {by}: {text}"))?;
    }
    Ok(())
}
