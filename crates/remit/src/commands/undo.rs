//! `remit undo`.

use clap::Args;
use remit_gateway::Review;

use super::{ConfigFile, DataDir, confirm, local_approver, show};

#[derive(Args)]
pub struct Undo {
    /// The decision that allowed the change.
    id: String,
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    data: DataDir,
}

impl Undo {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, review, person) =
            (self.file.load()?, Review::new(self.data.store().await?), local_approver());
        let change = review.change(&person, &self.id).await?;
        show(&format!(
            "{} on {}, for {} of {}",
            change.action,
            change.resource.join(", "),
            change.principal,
            change.tenant
        ))?;
        confirm("Take this change back?", "it cannot be scripted")?;
        Ok(show(&review.undo(&person, &self.id, &config, &self.data.path()?).await?)?)
    }
}
