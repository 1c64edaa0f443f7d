//! `remit pins`.

use anyhow::ensure;
use clap::{Args, Subcommand};
use remit_gateway::{LOCK_FILE, PinChange, Review, visible, visible_json};

use super::store::StorePlace;
use super::{confirm, local_approver, show};

#[derive(Args)]
pub struct Pins {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    store: StorePlace,
}

#[derive(Subcommand)]
enum Action {
    /// Show each withheld definition as a diff from the pinned one.
    List,
    /// Pin withheld definitions. With no version, show each and ask.
    Accept {
        /// The versions that `remit pins list` printed.
        versions: Vec<String>,
    },
    /// Print the pinned definitions, to be saved as remit.lock beside remit.toml.
    Export,
}

impl Pins {
    pub async fn run(self) -> anyhow::Result<()> {
        let review = Review::new(self.store.open().await?);
        let changes = review.pin_changes().await?;
        match self.action.unwrap_or(Action::List) {
            Action::Export => show(&visible_json(&review.lock_file().await?))?,
            Action::List if changes.is_empty() => show("No definition is withheld.")?,
            Action::List => changes.iter().try_for_each(describe)?,
            Action::Accept { versions } => {
                for version in &versions {
                    ensure!(
                        changes.iter().any(|change| change.version == *version),
                        "no withheld definition has version {}",
                        visible(version)
                    );
                }
                ensure!(!changes.is_empty(), "no definition is withheld");
                for change in
                    changes.iter().filter(|change| versions.is_empty() || versions.contains(&change.version))
                {
                    if versions.is_empty() {
                        describe(change)?;
                        confirm(
                            "Accept this definition?",
                            "or name its version, as `remit pins list` shows it",
                        )?;
                    }
                    review.accept(&local_approver(), change).await?;
                    show(&format!("Accepted {}.", title(change)))?;
                }
                show(&format!("If you keep a {LOCK_FILE}, save `remit pins export` over it and reload."))?;
            }
        }
        Ok(())
    }
}

fn title(change: &PinChange) -> String {
    visible(&format!("{} of {}", change.name, change.upstream))
}

fn describe(change: &PinChange) -> std::io::Result<()> {
    show(&format!("{}, version {}\n{}\n", title(change), change.version, change.diff))
}
