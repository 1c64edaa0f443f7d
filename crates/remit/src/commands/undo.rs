//! `remit undo`.

use clap::Args;
use remit_gateway::{Config, Review};

use super::store::StorePlace;
use super::{confirm, local_approver, show};

#[derive(Args)]
pub struct Undo {
    /// The decision that allowed the change.
    id: String,
    #[command(flatten)]
    store: StorePlace,
}

impl Undo {
    pub async fn run(self) -> anyhow::Result<()> {
        let (config, review, person) =
            (Config::load(self.store.config())?, Review::new(self.store.open().await?), local_approver());
        let change = review.change(&person, &self.id).await?;
        show(&format!(
            "{} on {}, for {} of {}",
            change.action,
            change.resource.join(", "),
            change.principal,
            change.tenant
        ))?;
        confirm("Take this change back?", "it cannot be scripted")?;
        Ok(show(&review.undo(&person, &self.id, &config, &self.store.data.path()?).await?)?)
    }
}
