//! `remit labels`.

use clap::{Args, Subcommand};
use remit_gateway::{Marked, Review};

use super::desk::{show_fields, show_labels};
use super::{DataDir, confirm, local_approver, show};

#[derive(Args)]
pub struct Labels {
    #[command(subcommand)]
    action: Action,
    #[arg(long, global = true, default_value = "local")]
    tenant: String,
    #[command(flatten)]
    data: DataDir,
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
        let (review, person) = (Review::new(self.data.store().await?), local_approver());
        let on = match &self.action {
            Action::Show { on } => on.as_deref(),
            Action::Clear { on } => Some(on.as_str()),
        };
        let found = review.labels(&person, &self.tenant, on.map(marked)).await?;
        if found.is_empty() {
            return Ok(show(&format!("No labels are stored there for the tenant `{}`.", self.tenant))?);
        }
        for entry in found {
            let entry = entry.to_json()?;
            show_fields(entry.node(), &["on"])?;
            show_labels(&entry)?;
        }
        if let Action::Clear { on } = &self.action {
            confirm("Let later tasks read this as if no task had written it?", "it cannot be scripted")?;
            review.clear_labels(&person, &self.tenant, marked(on)).await?;
            show("Cleared.")?;
        }
        Ok(())
    }
}

fn marked(text: &str) -> Marked<'_> {
    text.split_once(':').map_or(Marked::Store(text), |(type_name, id)| Marked::Resource { type_name, id })
}
