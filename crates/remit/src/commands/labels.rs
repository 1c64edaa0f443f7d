//! `remit labels`.

use anyhow::ensure;
use clap::{Args, Subcommand};
use remit_json::{Json, Object};

use super::desk::{Desk, Whereabouts, items, show_fields, show_labels};
use super::{confirm, local_approver, show};
use crate::http::marked;

#[derive(Args)]
pub struct Labels {
    #[command(subcommand)]
    action: Option<Action>,
    /// Whose labels. The user of `remit stdio` is in `local`, unless the configuration says otherwise.
    #[arg(long, global = true, default_value = "local")]
    tenant: String,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Action {
    /// The labels on every store, on one, or on one resource.
    Show {
        #[arg(value_name = "STORE or TYPE:ID")]
        on: Option<String>,
    },
    /// Remove labels, once you have looked at what was written and found it harmless.
    Clear {
        #[arg(value_name = "STORE or TYPE:ID")]
        on: String,
    },
}

impl Labels {
    pub async fn run(self) -> anyhow::Result<()> {
        let (desk, tenant) = (self.whereabouts.open().await?, self.tenant.as_str());
        let action = self.action.unwrap_or(Action::Show { on: None });
        let on = match &action {
            Action::Show { on } => on.as_deref(),
            Action::Clear { on } => Some(on.as_str()),
        };
        let found = desk.labels(tenant, on).await?;
        for entry in &found {
            show_fields(entry.node(), &["on"])?;
            show_labels(entry)?;
        }
        let place = on.map(|on| format!(" on `{on}`")).unwrap_or_default();
        let none = format!("the tenant `{tenant}` has no labels{place}; --tenant picks another");
        match &action {
            Action::Show { .. } if found.is_empty() => show(&format!("None: {none}."))?,
            Action::Show { .. } => {}
            Action::Clear { on } => {
                ensure!(!found.is_empty(), none);
                desk.clear_labels(tenant, on).await?;
                show("Cleared.")?;
            }
        }
        Ok(())
    }
}

impl Desk {
    async fn labels(&self, tenant: &str, on: Option<&str>) -> anyhow::Result<Vec<Json>> {
        let found = match self {
            Self::Remote(remote) => remote.send("/v1/labels/show", Some(body(tenant, on))).await?,
            Self::Local(review) => {
                let found = review.labels(&local_approver(), tenant, on.map(marked)).await?;
                Object::new().with("labels", found).to_json()?
            }
        };
        Ok(items(&found, "labels"))
    }

    async fn clear_labels(&self, tenant: &str, on: &str) -> anyhow::Result<()> {
        match self {
            Self::Remote(remote) => {
                remote.send("/v1/labels/clear", Some(body(tenant, Some(on)))).await.map(drop)
            }
            Self::Local(review) => {
                confirm("Let later tasks read this as if no task had written it?", "a script can use --url")?;
                Ok(review.clear_labels(&local_approver(), tenant, marked(on)).await?)
            }
        }
    }
}

fn body(tenant: &str, on: Option<&str>) -> Object {
    Object::new().with("tenant", tenant.to_owned()).with_some("on", on.map(str::to_owned))
}
